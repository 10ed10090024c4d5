//! The server, as a pure decision over the few records that one request touches.
//!
//! A store has one job: to make [`decide`]'s reads and writes atomic and durable before the reply
//! leaves.

mod edge;
mod leases;
mod records;
mod revisions;

use std::collections::BTreeMap;

pub use edge::{EDGE_TRUST, Heard};
pub use records::{Epoch, Key, Lease, LeaseState, Lock, Records, Value};

use crate::message::{Event, News, Reply, Request};
use crate::{Doc, Entropy, Millis, Name, Safeguard, Safeguards};

/// The server's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Config {
    /// How long a lease lasts without a heartbeat.
    pub lease_ttl: Millis,
    /// The rules in force.
    pub safeguards: Safeguards,
}

impl Default for Config {
    fn default() -> Self {
        Self { lease_ttl: 300_000, safeguards: Safeguards::ALL }
    }
}

/// Who is calling, as authentication established it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caller {
    /// The user.
    pub user: Name,
    /// The user's team.
    pub team: Option<Name>,
    /// Whether the user may force-unlock.
    pub admin: bool,
}

/// What one request comes to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decision {
    /// To commit together, before anything below is sent.
    pub writes: Vec<(Key, Value)>,
    /// For the caller.
    pub reply: Reply,
    /// For whoever listens.
    pub events: Vec<Event>,
}

/// Decides one request at the wall-clock time `wall`.
pub fn decide(
    config: &Config,
    records: &dyn Records,
    caller: &Caller,
    request: &Request,
    wall: Millis,
    entropy: &mut dyn Entropy,
) -> Decision {
    let mut turn =
        Turn { config, records, caller, wall, writes: BTreeMap::new(), events: Vec::new() };
    let reply = turn.answer(request, entropy).unwrap_or_else(|BadName(name)| {
        Reply::error(400, format!("{name:?} is empty or leads outside the workspace"))
    });
    Decision { writes: turn.writes.into_iter().collect(), reply, events: turn.events }
}

/// The record to write into a store that was just restored from a backup.
///
/// It voids every token, puts later fences above any issued, and holds back grants for one TTL.
/// `newest` is the highest epoch known: that of the store being replaced if it can be read, or
/// else the backup's. The clock covers for an epoch that was lost with its store.
pub fn start_epoch(newest: u64, wall: Millis) -> (Key, Value) {
    let number = (newest + 1).max(wall / 1000);
    (Key::Epoch, Value::Epoch(Epoch { number, started_at: wall.max(1) }))
}

struct BadName(Name);

/// One request's view of the records, with its own writes laid over them.
struct Turn<'a> {
    config: &'a Config,
    records: &'a dyn Records,
    caller: &'a Caller,
    wall: Millis,
    writes: BTreeMap<Key, Value>,
    events: Vec<Event>,
}

impl Turn<'_> {
    fn answer(&mut self, request: &Request, entropy: &mut dyn Entropy) -> Result<Reply, BadName> {
        Ok(match request {
            Request::Push { doc, token, revisions } => {
                self.push(&self.canonical(doc)?, *token, revisions)
            }
            Request::Heads(known) => self.heads(known)?,
            Request::Revision(doc, number) => {
                Reply::Revision(self.revision(&self.canonical(doc)?, *number))
            }
            Request::Upload(media) => {
                if !self.has_media(media) {
                    self.writes.insert(Key::Media(media.hash), Value::Number(media.size));
                }
                Reply::Media(true)
            }
            Request::Download(media) => Reply::Media(self.has_media(media)),
            Request::Acquire { path, request_id, previous_fence } => {
                let asset = self.asset(path)?;
                self.acquire(&asset, path, request_id.as_ref(), *previous_fence, entropy)
            }
            Request::Renew(path, token) => self.renew(&self.asset(path)?, *token),
            Request::Release(path, token) => self.release(&self.asset(path)?, *token),
            Request::Query(path) => self.query(&self.asset(path)?),
            Request::ForceUnlock { path, reason } => self.force_unlock(&self.asset(path)?, reason),
            Request::History { path, from, limit } => {
                self.history(&self.asset(path)?, *from, *limit)
            }
        })
    }

    fn canonical(&self, doc: &Doc) -> Result<Doc, BadName> {
        doc.canonical(self.config.safeguards).ok_or_else(|| BadName(doc.name.clone()))
    }

    fn asset(&self, path: &Name) -> Result<Doc, BadName> {
        self.canonical(&Doc::asset(path.clone()))
    }

    fn has(&self, safeguard: Safeguard) -> bool {
        self.config.safeguards.has(safeguard)
    }

    fn get(&self, key: &Key) -> Option<Value> {
        self.writes.get(key).cloned().or_else(|| self.records.get(key))
    }

    fn epoch(&self) -> Epoch {
        match self.get(&Key::Epoch) {
            Some(Value::Epoch(epoch)) => epoch,
            _ => Epoch::default(),
        }
    }

    fn number(&self, key: &Key) -> Option<u64> {
        match self.get(key)? {
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    fn tell(&mut self, doc: &Doc, news: News) {
        self.events.push(Event { doc: doc.clone(), news });
    }
}
