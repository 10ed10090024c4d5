//! What can go wrong for a user of the client.

use syncproof_core::Name;
use syncproof_core::device::Refused;
use syncproof_core::message::Denial;

use crate::{MEDIA_BYTES_MAX, StoreError};

/// Why the client did not do as asked. No edit is lost by any of these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The protocol does not allow the action now.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// The device's store failed. Unsaved edits stay in their tab, and are saved again later.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The lease was not granted, with the server's reason if it gave one.
    #[error("the lock was not granted{}", held_by(.0))]
    NotGranted(Option<Denial>),
    /// This document cannot sync until its conflict is resolved.
    #[error("{0:?} has a conflict to resolve")]
    Conflict(Name),
    /// The server refused a revision for good.
    #[error("the server rejected {doc:?}: {reason}")]
    Rejected {
        /// The document's id, or the asset's path.
        doc: Name,
        /// The server's words.
        reason: Name,
    },
    /// A file of this many bytes is too large to attach.
    #[error("the file has {0} bytes, and the limit is {MEDIA_BYTES_MAX}")]
    MediaTooLarge(usize),
    /// The file was cleaned up while it was being read, since nothing uses it.
    #[error("the device no longer has this file")]
    NoMedia,
    /// The server's address cannot be used.
    #[error("{url:?} is not a server's URL: {why}")]
    BadUrl {
        /// As it was given.
        url: String,
        /// What is wrong with it.
        why: String,
    },
    /// The client has been closed.
    #[error("the client has stopped")]
    Stopped,
}

fn held_by(denial: &Option<Denial>) -> String {
    match denial {
        Some(Denial::Held(holder)) => format!(": {} holds it", holder.user),
        _ => String::new(),
    }
}
