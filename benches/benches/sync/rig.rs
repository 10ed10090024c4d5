//! A fresh server and device, and the check that nothing was lost between them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use syncproof_core::Doc;
use syncproof_core::server::{Caller, Config, Key, Value};
use syncproof_runtime::client::{Client, Login, Tab};
use syncproof_runtime::server::{GroupCommit, Identity, RedbStore, Server, TokenTable};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use xxhash_rust::xxh3::xxh3_64;

const BODY_BYTES: usize = 1024;
const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub struct Rig {
    client: Client,
    tabs: Vec<Tab>,
    /// Each document's bodies, in order.
    saved: Vec<Vec<Arc<str>>>,
    store: Arc<RedbStore>,
    server: JoinHandle<std::io::Result<()>>,
    _folder: TempDir,
}

impl Rig {
    /// A device with a tab on each document. Its token is not valid, so its outbox only fills.
    pub async fn logged_out(documents: usize) -> Self {
        // The system's temporary folder may be in memory, where a sync costs nothing.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let store = Arc::new(RedbStore::open(folder.path().join("server.redb")).unwrap());
        let tokens = TokenTable::default();
        tokens.insert("valid", Caller { user: "ana".into(), team: None, admin: false });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Server::new(Config::default(), GroupCommit::new(store.clone()), tokens);
        let server = tokio::spawn(server.listen(listener));

        let client = Client::open(folder.path(), &url, Login::new("ana", "expired")).await.unwrap();
        let mut tabs = Vec::new();
        for number in 0..documents {
            tabs.push(client.open_tab(document(number)).await.unwrap());
        }
        Self { client, tabs, saved: vec![Vec::new(); documents], store, server, _folder: folder }
    }

    /// A new body for a document, which the server must later have.
    pub fn next_edit(&mut self, number: usize) -> (&Tab, Arc<str>) {
        let revision = self.saved[number].len();
        let draw = |word| xxh3_64([number, revision, word].map(usize::to_le_bytes).as_flattened());
        let bytes = (0..BODY_BYTES / 8).flat_map(|word| draw(word).to_le_bytes());
        let body: String = bytes.map(|byte| char::from(BASE64[usize::from(byte % 64)])).collect();
        self.saved[number].push(body.into());
        (&self.tabs[number], self.saved[number][revision].clone())
    }

    pub async fn save_in_each_document(&mut self, revisions: usize) {
        for _ in 0..revisions {
            let bodies: Vec<_> = (0..self.tabs.len()).map(|n| self.next_edit(n).1).collect();
            join_all(self.tabs.iter().zip(bodies).map(|(tab, body)| save(tab, body))).await;
        }
    }

    /// Times the drain, then compares the server's store with every body that was saved.
    pub async fn drain_and_verify(self) -> Duration {
        let records = || self.store.records(Identity::DEFAULT_WORKSPACE).unwrap();
        assert!(records().is_empty(), "something was sent before the clock started");
        let start = Instant::now();
        self.client.login(Login::new("ana", "valid")).unwrap();
        self.client.synced().await.unwrap();
        let took = start.elapsed();

        let records = records();
        for (number, bodies) in self.saved.iter().enumerate() {
            let doc = document(number);
            assert_eq!(records[&Key::Head(doc.clone())], Value::Number(bodies.len() as u64));
            for (revision, body) in (1..).zip(bodies) {
                let stored = &records[&Key::Revision(doc.clone(), revision)];
                let is_same =
                    matches!(stored, Value::Revision(it) if it.revision.content.body == *body);
                assert!(is_same, "revision {revision} of {} is not what was saved", doc.name);
            }
        }
        self.client.close().await.unwrap();
        self.server.abort();
        took
    }
}

pub async fn save(tab: &Tab, body: Arc<str>) {
    tab.edit(body).await.unwrap();
    tab.save().await.unwrap();
}

fn document(number: usize) -> Doc {
    Doc::document(format!("doc-{number}"))
}
