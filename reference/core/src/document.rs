//! Documents, their revisions, and a revision's place in the server's chain.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Millis, Safeguard, Safeguards, path};

/// A user, team, document name or path. Cheap to clone.
pub type Name = smol_str::SmolStr;

/// Made by the client that saves the revision, and kept across retries.
pub type RevisionId = Uuid;

/// The SHA-256 of a media file.
pub type MediaHash = [u8; 32];

/// The two namespaces. No call on a document can reach an asset, and so bypass its lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DocKind {
    /// Anyone may write it; a write on a stale parent is a conflict.
    Document,
    /// Named by a path, and written only under a lease.
    Asset,
}

/// A chain of revisions, by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Doc {
    /// Which namespace the name is in.
    pub kind: DocKind,
    /// The document's id, or the asset's path.
    pub name: Name,
}

impl Doc {
    /// The document with this id.
    pub fn document(id: impl Into<Name>) -> Self {
        Self { kind: DocKind::Document, name: id.into() }
    }

    /// The asset at this path, in any spelling.
    pub fn asset(path: impl Into<Name>) -> Self {
        Self { kind: DocKind::Asset, name: path.into() }
    }

    /// Whether writes need a lease.
    pub fn is_asset(&self) -> bool {
        self.kind == DocKind::Asset
    }

    /// The name under which it is stored. `None` if the name is empty or the path escapes.
    pub fn canonical(&self, safeguards: Safeguards) -> Option<Self> {
        if self.is_asset() && safeguards.has(Safeguard::CanonicalPaths) {
            return path::canonical(&self.name).map(Self::asset);
        }
        (!self.name.is_empty()).then(|| self.clone())
    }
}

/// A snapshot's reference to a media file, which is stored once, apart from any snapshot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MediaRef {
    /// Names the file on every device and on the server.
    pub hash: MediaHash,
    /// Its MIME type.
    pub mime: Name,
    /// Its length in bytes.
    pub size: u64,
}

/// A whole snapshot of a document.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Content {
    /// The application's own text. The protocol never looks inside it.
    pub body: Arc<str>,
    /// The media that the body uses.
    pub media: Vec<MediaRef>,
}

/// One saved snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Revision {
    /// Makes a retry recognisable.
    pub id: RevisionId,
    /// What the writer had when it started editing. Order comes from these links alone.
    pub parent: Option<RevisionId>,
    /// The snapshot.
    pub content: Content,
    /// The writer's wall clock, for display.
    pub created_at: Millis,
}

/// A revision as the server holds it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Head {
    /// What was saved.
    pub revision: Revision,
    /// Where it stands in the chain.
    pub position: Position,
    /// Who sent it.
    pub author: Name,
    /// The server's wall clock when it was accepted.
    pub accepted_at: Millis,
}

/// Names one accepted revision of a document, even across restores from backup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// 1 for the first revision; 0 stands for the empty document.
    pub number: u64,
    /// The server's epoch when it was accepted. Each restore starts a new one.
    pub epoch: u64,
}

/// A revision's number, with enough of its past to tell its ancestors without any history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    /// 1 for the first revision; 0 stands for the empty document.
    pub number: u64,
    /// The first revision that this chain gained in each epoch after the first.
    pub branched: Vec<Stamp>,
}

impl Position {
    /// The short name of this position.
    pub fn stamp(&self) -> Stamp {
        Stamp { number: self.number, epoch: self.epoch_at(self.number) }
    }

    /// Whether `other` is this revision or one of its ancestors.
    pub fn includes(&self, other: &Self) -> bool {
        other.number <= self.number && self.epoch_at(other.number) == other.stamp().epoch
    }

    /// The position of a child accepted in `epoch`.
    pub(crate) fn next(&self, epoch: u64) -> Self {
        let mut next = Self { number: self.number + 1, branched: self.branched.clone() };
        if epoch != self.stamp().epoch {
            next.branched.push(Stamp { number: next.number, epoch });
        }
        next
    }

    fn epoch_at(&self, number: u64) -> u64 {
        self.branched.iter().rfind(|start| start.number <= number).map_or(0, |start| start.epoch)
    }
}
