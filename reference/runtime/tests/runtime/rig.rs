//! A server on a port and in a folder of its own.

use std::path::PathBuf;
use std::sync::Arc;

use syncproof_core::message::{Reply, Request};
use syncproof_core::server::{Caller, Config};
use syncproof_runtime::client::{Client, HttpTransport, Login};
use syncproof_runtime::server::{GroupCommit, Identity, RedbStore, Server, TokenTable};
use tempfile::TempDir;
use tokio::net::TcpListener;

/// Each user's token is their name. `root` is an administrator; `guest` has another workspace.
pub struct Rig {
    pub url: String,
    pub server: Server,
    pub store: Arc<RedbStore>,
    folder: TempDir,
}

impl Rig {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(RedbStore::open(folder.path().join("server.redb")).unwrap());
        let tokens = TokenTable::default();
        let caller = |user: &str| Caller {
            user: user.into(),
            team: Some("art".into()),
            admin: user == "root",
        };
        ["ana", "bo", "root"].into_iter().for_each(|user| tokens.insert(user, caller(user)));
        tokens.insert("guest", Identity { workspace: "other".into(), caller: caller("guest") });
        let server = Server::new(Config::default(), GroupCommit::new(store.clone()), tokens);
        let (listener, url) = listen().await;
        tokio::spawn(server.clone().listen(listener));
        Self { url, server, store, folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub async fn device(&self, user: &str) -> Client {
        Client::open(self.path(user), &self.url, Login::new(user, user)).await.unwrap()
    }

    pub async fn call(&self, user: &str, request: Request) -> Reply {
        HttpTransport::new(&self.url).unwrap().request(user, request).await.message
    }
}

pub async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

pub fn acquire(path: &str) -> Request {
    Request::Acquire { path: path.into(), request_id: None, previous_fence: None }
}
