//! A device's durable state. These types are a storage format: add variants only at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::message::Token;
use crate::{Doc, Head, MediaHash, Millis, Name, Position, Revision, RevisionId, Stamp};

/// One account's copy of one document. Accounts that share a device share no work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Whose copy it is.
    pub account: Name,
    /// The document, by its canonical name.
    pub doc: Doc,
}

/// Leaves room below, since each restore of the server can put one revision back in the outbox.
const FIRST_SLOT: u64 = 1 << 20;

/// Changes to commit all or nothing.
pub type Transaction = Vec<Change>;

/// Puts or, with `None`, deletes one row. Applying a store's rows in any order rebuilds [`Stored`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Change {
    /// A revision of the local chain, by its slot.
    Revision(Key, u64, Option<Revision>),
    /// Work beside the chain.
    Branch(Key, RevisionId, Option<Branch>),
    /// A document's outbox.
    Outbox(Key, Outbox),
    /// Whether the device has a media file. The driver staged its bytes beforehand.
    Media(MediaHash, bool),
}

/// All that survives a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stored {
    /// The documents. A copy of the whole shares those that neither side changes.
    pub records: BTreeMap<Key, Arc<Record>>,
    /// The media files that the device has.
    pub media: BTreeSet<MediaHash>,
}

impl Stored {
    /// Applies a committed change.
    pub fn apply(&mut self, change: Change) {
        fn put<K: Ord, V>(rows: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
            match value {
                Some(value) => rows.insert(key, value),
                None => rows.remove(&key),
            };
        }
        match change {
            Change::Revision(key, slot, row) => put(&mut self.entry(key).revisions, slot, row),
            Change::Branch(key, id, row) => put(&mut self.entry(key).branches, id, row),
            Change::Outbox(key, outbox) => self.entry(key).outbox = outbox,
            Change::Media(hash, true) => _ = self.media.insert(hash),
            Change::Media(hash, false) => _ = self.media.remove(&hash),
        }
    }

    /// The record under `key`, which is empty if nothing was ever stored there.
    pub fn record(&self, key: &Key) -> &Record {
        static EMPTY: Record =
            Record { revisions: BTreeMap::new(), outbox: Outbox::EMPTY, branches: BTreeMap::new() };
        self.records.get(key).map_or(&EMPTY, Arc::as_ref)
    }

    fn entry(&mut self, key: Key) -> &mut Record {
        Arc::make_mut(self.records.entry(key).or_default())
    }
}

/// What a device keeps of one document. It keeps no history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// The newest acknowledged revision, then those in the outbox, in consecutive slots.
    pub revisions: BTreeMap<u64, Revision>,
    /// Which of them are still to be sent, and how that is going.
    pub outbox: Outbox,
    /// Work beside the chain.
    pub branches: BTreeMap<RevisionId, Branch>,
}

impl Record {
    /// The newest revision, which opening the document shows.
    pub fn draft(&self) -> Option<&Revision> {
        self.revisions.values().next_back()
    }

    /// The revisions in the outbox, oldest first.
    pub fn unsent(&self) -> impl Iterator<Item = &Revision> {
        self.revisions.range(self.outbox.unsent.clone()).map(|(_, revision)| revision)
    }

    /// The acknowledged revision that the device has the content of.
    pub(super) fn acked_stamp(&self) -> Option<Stamp> {
        let has_content = self.revisions.contains_key(&(self.outbox.unsent.start - 1));
        has_content.then(|| self.outbox.acked.stamp())
    }
}

/// A document's outbox. A chain is sent in order, so its first entry's status stands for all.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Outbox {
    /// The slots of the entries. The slot before them holds the acknowledged revision.
    pub unsent: Range<u64>,
    /// Where the entries' parent stands on the server.
    pub acked: Position,
    /// How sending stands.
    pub status: Status,
    /// Set after a failed attempt.
    pub backoff: Option<Backoff>,
    /// The lease under which an asset's entries are sent.
    pub lease: Option<StoredLease>,
}

impl Outbox {
    const EMPTY: Self = Self {
        unsent: FIRST_SLOT..FIRST_SLOT,
        acked: Position { number: 0, branched: Vec::new() },
        status: Status::Pending,
        backoff: None,
        lease: None,
    };

    /// Whether it waits for the user.
    pub(super) fn is_parked(&self) -> bool {
        matches!(self.status, Status::Conflict(_) | Status::Rejected(_))
    }

    pub(super) fn token(&self) -> Option<Token> {
        self.lease.map(|lease| lease.token)
    }

    pub(super) fn is_releasing(&self) -> bool {
        self.lease.is_some_and(|lease| lease.releasing)
    }
}

impl Default for Outbox {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// How sending stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Status {
    /// Nothing to send, or waiting for the next attempt.
    Pending,
    /// Handed to the worker by the transaction that saved it.
    Syncing,
    /// The server's head is this one, and the user must choose.
    Conflict(Head),
    /// The server refused for good, with this message.
    Rejected(Name),
}

/// When to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Backoff {
    /// Failures in a row.
    pub attempts: u32,
    /// By the wall clock, the only one that outlives a restart.
    pub next_attempt_at: Millis,
    /// The whole delay, which bounds the wait if that clock was wrong.
    pub delay: Millis,
}

/// A lease that the device was granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredLease {
    /// Its proof.
    pub token: Token,
    /// Its number.
    pub fence: u64,
    /// It was given up. This is durable before a release is sent, so that a restarted tab cannot
    /// renew a lease that a late release then ends.
    pub releasing: bool,
}

/// Saved work that is not on the way to the server.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Branch {
    /// How it came about.
    pub kind: BranchKind,
    /// Its newest snapshot.
    pub revision: Revision,
}

/// How a [`Branch`] came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BranchKind {
    /// A tab saved on a base that was no longer the device's newest. The user must choose.
    Conflict,
    /// The user chose the other side of a conflict.
    SetAside,
    /// The asset's lease was gone.
    Backup,
}
