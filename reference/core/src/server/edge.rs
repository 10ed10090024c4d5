//! What a cache, a regional edge or a read replica may answer by itself.

use serde::{Deserialize, Serialize};

use super::Lock;
use crate::message::{Denial, Holder, Reply, Request};
use crate::{Millis, Name};

/// How long an edge may act on what it last heard.
pub const EDGE_TRUST: Millis = 1_000;

/// What an edge last heard about one asset. It may be stale, or be forgotten at any time.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Heard {
    /// Who held the asset.
    pub holder: Option<Holder>,
    /// The edge's clock when it heard.
    pub at: Millis,
}

impl Heard {
    /// The news in a lock record that reached the edge at `at`.
    pub fn of(lock: &Lock, at: Millis) -> Self {
        Self { holder: lock.is_live().then(|| lock.lease.holder.clone()), at }
    }

    /// The edge's own answer to a request about this asset, or `None` to pass it to the store.
    ///
    /// It never grants, and never refuses the holder, whose request may be a retry. Nor does it
    /// refuse a resume, since that refusal is final and sets work aside.
    pub fn answer(&self, user: &Name, request: &Request, now: Millis) -> Option<Reply> {
        if !(self.at..self.at + EDGE_TRUST).contains(&now) {
            return None;
        }
        match (request, &self.holder) {
            (Request::Query(_), holder) => Some(Reply::Holder(holder.clone())),
            (Request::Acquire { previous_fence: None, .. }, Some(holder))
                if holder.user != *user =>
            {
                Some(Reply::Denied(Denial::Held(holder.clone())))
            }
            _ => None,
        }
    }
}
