//! What the server stores. These types are a storage format: add variants only at the end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::message::{HistoryEntry, Holder, Token};
use crate::{Doc, Head, MediaHash, Millis, Name, RevisionId};

/// Reads one workspace's records inside a transaction.
pub trait Records {
    /// The record under `key`. A store that fails to read must discard the decision.
    fn get(&self, key: &Key) -> Option<Value>;
}

impl Records for BTreeMap<Key, Value> {
    fn get(&self, key: &Key) -> Option<Value> {
        BTreeMap::get(self, key).cloned()
    }
}

/// Names a record. Paths in keys are canonical.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Key {
    /// Holds [`Value::Epoch`]; absent until the first restore.
    Epoch,
    /// Holds the [`Value::Number`] of the document's head.
    Head(Doc),
    /// Holds the [`Value::Revision`] with this number.
    Revision(Doc, u64),
    /// Holds the [`Value::Place`] of the revision with this id.
    RevisionId(RevisionId),
    /// Holds the size of an uploaded file, as a [`Value::Number`].
    Media(MediaHash),
    /// Holds the asset's [`Value::Lock`].
    Lock(Name),
    /// Path, user and request id. Holds the fence that was granted, as a [`Value::Number`].
    Grant(Name, Name, Name),
    /// Holds the asset's nth [`Value::History`], from zero.
    History(Name, u64),
}

/// A record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    /// The current epoch.
    Epoch(Epoch),
    /// A revision number, size or fence.
    Number(u64),
    /// An accepted revision.
    Revision(Head),
    /// A document and a revision number.
    Place(Doc, u64),
    /// An asset's lock.
    Lock(Lock),
    /// A change of owner.
    History(HistoryEntry),
}

/// The span between two restores from backup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epoch {
    /// Zero until the first restore.
    pub number: u64,
    /// The wall clock at the restore, or zero once leases may be granted again.
    pub started_at: Millis,
}

/// An asset that has been locked at least once.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lock {
    /// The newest lease, live or not.
    pub lease: Lease,
    /// How many history entries the asset has.
    pub history_len: u64,
    /// The asset's time at its last change. Keeping it here spares all assets one contended row.
    pub changed_at: Millis,
    /// What is added to the wall clock so that the asset's time never runs backwards.
    pub clock_lead: Millis,
}

/// One grant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lease {
    /// Who has or had it.
    pub holder: Holder,
    /// Its proof.
    pub token: Token,
    /// Its number.
    pub fence: u64,
    /// The epoch that granted it. It is void in any other.
    pub epoch: u64,
    /// When it runs out, in the asset's time.
    pub until: Millis,
    /// How it stands.
    pub state: LeaseState,
    /// Who last asked for the asset in vain.
    pub waiting: Option<Name>,
}

/// How a lease stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LeaseState {
    /// Its holder may write.
    Live,
    /// Force-unlocked: it writes nothing, but blocks the next grant while its holder may not know.
    Revoking,
    /// Force-unlocked, and its holder knows or must have timed out.
    Revoked,
    /// Its holder ended it.
    Released,
    /// It ran out. Only such a lease may be taken up again without a person asking.
    Expired,
}
