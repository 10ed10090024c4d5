//! One writer thread, on which all calls that arrived during a commit share the next.

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;

use super::{Call, Decided, RedbStore, Store};
use crate::StoreError;
use crate::storage::off_thread;

/// Bounds how long the first call of a group waits for the others.
const GROUP_CALLS_MAX: usize = 256;

type Queued = (Call, oneshot::Sender<Result<Decided, StoreError>>);

/// Serves from a [`RedbStore`] without blocking async threads. Reads do not wait for the writer.
pub struct GroupCommit {
    store: Arc<RedbStore>,
    /// Dropped before `_writer`, which is what ends that thread.
    queue: mpsc::Sender<Queued>,
    _writer: Joined,
}

impl GroupCommit {
    /// Starts the writer. Keep a clone of an `Arc<RedbStore>` to take backups while serving.
    pub fn new(store: impl Into<Arc<RedbStore>>) -> Self {
        let (store, (queue, queued)) = (store.into(), mpsc::channel());
        let written = Arc::clone(&store);
        let writer = std::thread::spawn(move || write_groups(&written, &queued));
        Self { store, queue, _writer: Joined(Some(writer)) }
    }
}

fn write_groups(store: &RedbStore, queued: &mpsc::Receiver<Queued>) {
    while let Ok(first) = queued.recv() {
        let group = std::iter::once(first).chain(queued.try_iter()).take(GROUP_CALLS_MAX);
        let (calls, waiters): (Vec<_>, Vec<_>) = group.unzip();
        let results = store.decide_together(&calls);
        let results = results.unwrap_or_else(|error| vec![Err(error); calls.len()]);
        for (waiter, result) in waiters.into_iter().zip(results) {
            // A caller that hung up has a lost reply, which the protocol allows for.
            _ = waiter.send(result);
        }
    }
}

impl Store for GroupCommit {
    fn decide(&self, call: Call) -> BoxFuture<'_, Result<Decided, StoreError>> {
        Box::pin(async move {
            if call.is_read_only() {
                let store = Arc::clone(&self.store);
                return off_thread(move || store.decide(&call)).await;
            }
            let (waiter, result) = oneshot::channel();
            // If the writer is gone, so is the waiter, and the next line says so.
            _ = self.queue.send((call, waiter));
            result.await.map_err(|_| StoreError {
                place: "the store's writer".into(),
                cause: "it has stopped".into(),
            })?
        })
    }
}

/// Waits for its thread, so that the store's file is free once the server is dropped.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        if self.0.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the store's writer panicked");
        }
    }
}
