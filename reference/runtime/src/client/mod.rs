//! The client: one device, its tabs, and the loop that syncs them.
//!
//! ```no_run
//! use syncproof_core::Doc;
//! use syncproof_runtime::client::{Client, Login};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::open("device", "http://127.0.0.1:8080", Login::new("ana", "TOKEN")).await?;
//! let tab = client.open_tab(Doc::document("notes")).await?;
//! tab.edit("hello").await?;
//! tab.save().await?; // Durable on this device, with or without a network.
//! tab.synced().await?; // Acknowledged by the server.
//! client.close().await?;
//! # Ok(())
//! # }
//! ```

mod clock;
mod driver;
mod error;
mod http;
mod redb_store;
mod seams;
mod tab;

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use syncproof_core::device::{Action, Branch, Config, Counter, Input, Status, Stored, TabId};
use syncproof_core::message::Event;
use syncproof_core::{Doc, MediaRef, Name};
use tokio::sync::{mpsc, oneshot};

pub use clock::SystemClock;
pub use error::Error;
pub use http::{HttpTransport, Network, NetworkError};
pub use redb_store::RedbStore;
pub use seams::{Broadcasts, Clock, Seams, Store, Tap, Transport};
pub use tab::Tab;

use crate::storage::off_thread;
use crate::{MEDIA_BYTES_MAX, SystemEntropy, media};
use driver::{Command, Driver, Moment};

/// A user's credentials. They are never written to disk.
#[derive(Clone)]
pub struct Login {
    /// Whose copies of the documents the device shows and sends.
    pub user: Name,
    /// The bearer token.
    pub token: Name,
}

impl Login {
    /// This user, with this bearer token.
    pub fn new(user: impl Into<Name>, token: impl Into<Name>) -> Self {
        Self { user: user.into(), token: token.into() }
    }
}

/// A running device. It runs until it is closed, or all its clones and tabs are dropped.
#[derive(Clone, Debug)]
pub struct Client {
    commands: mpsc::UnboundedSender<Command>,
    /// Weak, so that the folder is free once the loop has ended.
    store: Weak<dyn Store>,
    last_tab: Arc<AtomicU32>,
}

impl Client {
    /// Opens or creates the device in `folder`, and starts sending what its outbox holds.
    pub async fn open(folder: impl AsRef<Path>, url: &str, login: Login) -> Result<Self, Error> {
        Self::open_with(folder, HttpTransport::new(url)?, login, Config::default()).await
    }

    /// Like [`Client::open`], with a transport and settings of your own.
    pub async fn open_with(
        folder: impl AsRef<Path>,
        transport: impl Transport + 'static,
        login: Login,
        config: Config,
    ) -> Result<Self, Error> {
        let file = folder.as_ref().join("device.redb");
        let (store, stored) = off_thread(move || RedbStore::open(file)).await?;
        let seams = Seams {
            clock: Box::new(SystemClock::default()),
            transport: Arc::new(transport),
            store: Arc::new(store),
            broadcasts: Box::new(VecDeque::new()),
            entropy: Box::new(SystemEntropy),
            tap: None,
        };
        let (client, running) = Self::start(config, stored, login, seams);
        tokio::spawn(running);
        Ok(client)
    }

    /// A device on injected parts, from what its store holds. The caller runs the future.
    pub fn start(
        config: Config,
        stored: Stored,
        login: Login,
        seams: Seams,
    ) -> (Self, impl Future<Output = ()> + Send + use<>) {
        let (commands, inbox) = mpsc::unbounded_channel();
        let store = Arc::downgrade(&seams.store);
        let client = Self { commands, store, last_tab: Arc::default() };
        (client, Driver::run(config, stored, login, seams, inbox))
    }

    /// Opens a tab on the device's own copy, without waiting for the server's head.
    pub async fn open_tab(&self, doc: Doc) -> Result<Tab, Error> {
        Tab::new(self.clone(), TabId(self.last_tab.fetch_add(1, Ordering::Relaxed) + 1), doc).await
    }

    /// Queues an action without waiting for its outcome, for callers that number their own tabs.
    pub fn act(&self, tab: TabId, action: Action) -> Result<(), Error> {
        self.feed(Input::Tab(tab, action))
    }

    /// Renews the login, or changes the user. Each user's work waits for that user.
    pub fn login(&self, login: Login) -> Result<(), Error> {
        self.send(Command::Login(login))
    }

    /// Says that the network is back or the machine woke, so that retries need not wait.
    pub fn online(&self) -> Result<(), Error> {
        self.feed(Input::Online)
    }

    /// Hands over news from the server, which the device would otherwise learn by polling.
    pub fn notice(&self, event: Event) -> Result<(), Error> {
        self.feed(Input::Notice(event))
    }

    /// Stores a file for an [`Action::Attach`] to use. [`Tab::attach`] does both.
    pub async fn stage(&self, bytes: Bytes, mime: impl Into<Name>) -> Result<MediaRef, Error> {
        if bytes.len() > MEDIA_BYTES_MAX {
            return Err(Error::MediaTooLarge(bytes.len()));
        }
        let media = media::describe(&bytes, mime.into());
        let staged = self.store.upgrade().ok_or(Error::Stopped)?.stage(media.hash, bytes);
        Ok(staged.await.map(|()| media)?)
    }

    /// A file's bytes, once the device has them. It downloads the files that its tabs show.
    pub async fn media(&self, media: &MediaRef) -> Result<Bytes, Error> {
        let hash = media.hash;
        let read = || Ok::<_, Error>(self.store.upgrade().ok_or(Error::Stopped)?.media(hash));
        if let Some(bytes) = read()?.await? {
            return Ok(bytes);
        }
        let has = move |at: &Moment| at.device.stored().media.contains(&hash).then_some(());
        self.until(None, has).await?;
        read()?.await?.ok_or(Error::NoMedia)
    }

    /// Waits until the server has acknowledged all that this user saved, in any document. If some
    /// of it needs the user, that is the error, once the rest is sent.
    pub async fn synced(&self) -> Result<(), Error> {
        let outcome = |moment: &Moment| {
            let mut outcome = Ok(());
            for (key, record) in &moment.device.stored().records {
                let doc = || key.doc.name.clone();
                match &record.outbox.status {
                    _ if key.account != *moment.account || record.outbox.unsent.is_empty() => {}
                    Status::Pending | Status::Syncing => return None,
                    Status::Conflict(_) => outcome = Err(Error::Conflict(doc())),
                    Status::Rejected(why) => {
                        outcome = Err(Error::Rejected { doc: doc(), reason: why.clone() });
                    }
                }
            }
            Some(outcome)
        };
        self.until(None, outcome).await?
    }

    /// This user's saved work that is not on its way to the server: conflicts between tabs, work
    /// that was set aside, and backups of assets whose lease was lost.
    pub async fn branches(&self) -> Result<Vec<(Doc, Branch)>, Error> {
        let list = |moment: &Moment| {
            let records = moment.device.stored().records.iter();
            let own = records.filter(|(key, _)| key.account == *moment.account);
            let branches = own.flat_map(|(key, record)| {
                record.branches.values().map(|branch| (key.doc.clone(), branch.clone()))
            });
            Some(branches.collect())
        };
        self.until(None, list).await
    }

    /// The totals since the device started. One that is absent is zero.
    pub async fn counters(&self) -> Result<BTreeMap<Counter, u64>, Error> {
        self.until(None, |moment| Some(moment.counters.clone())).await
    }

    /// Saves and closes every tab, then stops and frees the folder. What is still unsent goes at
    /// the next start. If a save fails, the device keeps running with the edits in their tab.
    pub async fn close(&self) -> Result<(), Error> {
        let tabs: Vec<_> = self.until(None, |at| Some(at.device.tabs().collect())).await?;
        for id in tabs {
            tab::close(self, id).await?;
        }
        self.send(Command::Stop)?;
        self.commands.closed().await;
        Ok(())
    }

    fn send(&self, command: Command) -> Result<(), Error> {
        self.commands.send(command).map_err(|_| Error::Stopped)
    }

    fn feed(&self, input: Input) -> Result<(), Error> {
        self.send(Command::Feed(Some(input.into()), None))
    }

    /// Feeds the input, if any, and waits for the first moment in which `find` finds something.
    async fn until<T: Send + 'static>(
        &self,
        input: Option<Input>,
        mut find: impl FnMut(&Moment) -> Option<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, found) = oneshot::channel();
        let mut sender = Some(sender);
        let watcher = move |moment: &Moment| {
            if let Some(value) = find(moment) {
                _ = sender.take().map(|sender| sender.send(value));
            }
            sender.as_ref().is_some_and(|sender| !sender.is_closed())
        };
        self.send(Command::Feed(input.map(Box::new), Some(Box::new(watcher))))?;
        found.await.map_err(|_| Error::Stopped)
    }
}
