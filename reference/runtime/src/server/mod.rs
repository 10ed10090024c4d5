//! The server: HTTP in front of a [`Store`] that makes the core's decisions atomic and durable.

mod auth;
mod backup;
mod group_commit;
mod redb_store;
mod routes;
mod store;

use std::sync::{Arc, Mutex};

use axum::serve::ListenerExt;
use syncproof_core::message::{Event, Reply, Request};
use syncproof_core::server::Config;
use syncproof_core::{Entropy, Millis, Name};
use tokio::net::TcpListener;
use tokio::sync::broadcast;

pub use auth::{Authenticator, Identity, TokenTable};
pub use group_commit::GroupCommit;
pub use redb_store::RedbStore;
pub use store::{Call, Decided, Store};

use crate::{Parcel, SystemEntropy, wall_clock};

/// The most entries in one page of lock history.
pub const HISTORY_PAGE_MAX: u64 = 1_000;

/// How far a listener may fall behind before it misses events.
const EVENTS_BUFFERED: usize = 256;

/// A server. Clones share everything.
#[derive(Clone)]
pub struct Server {
    store: Arc<dyn Store>,
    authenticator: Arc<dyn Authenticator>,
    rules: Arc<store::Rules>,
    events: broadcast::Sender<(Name, Event)>,
}

impl Server {
    /// A server on the machine's own clock and randomness.
    pub fn new(config: Config, store: impl Store, authenticator: impl Authenticator) -> Self {
        Self::with_sources(config, store, authenticator, wall_clock, SystemEntropy)
    }

    /// A server that reads this wall clock and draws its lease tokens from this entropy.
    pub fn with_sources(
        config: Config,
        store: impl Store,
        authenticator: impl Authenticator,
        wall: impl Fn() -> Millis + Send + Sync + 'static,
        entropy: impl Entropy + Send + 'static,
    ) -> Self {
        let (wall, entropy) = (Box::new(wall), Mutex::new(Box::new(entropy) as Box<_>));
        Self {
            store: Arc::new(store),
            authenticator: Arc::new(authenticator),
            rules: Arc::new(store::Rules { config, wall, entropy }),
            events: broadcast::Sender::new(EVENTS_BUFFERED),
        }
    }

    /// The HTTP API, to serve or to nest in a larger application.
    pub fn router(&self) -> axum::Router {
        routes::router(self.clone())
    }

    /// Serves the HTTP API until the future is dropped.
    #[allow(clippy::disallowed_methods, reason = "these are real sockets")]
    pub async fn listen(self, listener: TcpListener) -> std::io::Result<()> {
        // Without it an answer can wait for the peer's delayed acknowledgement.
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, self.router()).await
    }

    /// News from now on, each with its workspace. It is sent after its commit, and may be lost.
    pub fn events(&self) -> broadcast::Receiver<(Name, Event)> {
        self.events.subscribe()
    }

    /// Answers one authenticated request, whose file has been checked against its hash.
    async fn answer(&self, identity: Identity, mut request: Parcel<Request>) -> Parcel<Reply> {
        if let Request::History { limit, .. } = &mut request.message {
            *limit = HISTORY_PAGE_MAX.min(*limit);
        }
        let workspace = identity.workspace.clone();
        match self.store.decide(Call { identity, request, rules: self.rules.clone() }).await {
            Ok(Decided { decision, file }) => {
                for event in decision.events {
                    // It fails only while nobody listens.
                    _ = self.events.send((workspace.clone(), event));
                }
                Parcel { message: decision.reply, file }
            }
            Err(error) => {
                tracing::error!(%error, "the store failed");
                Reply::error(503, "the server's store failed; the request may be repeated").into()
            }
        }
    }
}
