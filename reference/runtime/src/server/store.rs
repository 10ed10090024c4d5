//! The seam between the server and where its records live.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use syncproof_core::message::Request;
use syncproof_core::server::{self, Config, Decision, Records};
use syncproof_core::{Entropy, Millis};

use super::Identity;
use crate::{Parcel, StoreError};

/// Holds the server's records. It has no rule of its own.
pub trait Store: Send + Sync + 'static {
    /// Runs [`Call::decide`] on the caller's workspace, and commits its writes together with an
    /// upload's file. Calls must appear to run one at a time, and be durable before they resolve.
    fn decide(&self, call: Call) -> BoxFuture<'_, Result<Decided, StoreError>>;
}

/// One request, ready to be decided.
pub struct Call {
    /// Who sent it.
    pub identity: Identity,
    /// What was asked.
    pub request: Parcel<Request>,
    pub(super) rules: Arc<Rules>,
}

pub(super) struct Rules {
    pub(super) config: Config,
    pub(super) wall: Box<dyn Fn() -> Millis + Send + Sync>,
    pub(super) entropy: Mutex<Box<dyn Entropy + Send>>,
}

/// Locks the shared source only for a draw, so that readers do not queue behind a long push.
impl Entropy for &Rules {
    fn id(&mut self, basis: &dyn syncproof_core::Basis) -> uuid::Uuid {
        self.entropy.lock().unwrap_or_else(PoisonError::into_inner).id(basis)
    }

    fn secret(&mut self, basis: &dyn syncproof_core::Basis) -> uuid::Uuid {
        self.entropy.lock().unwrap_or_else(PoisonError::into_inner).secret(basis)
    }

    fn jitter(&mut self, max: Millis) -> Millis {
        self.entropy.lock().unwrap_or_else(PoisonError::into_inner).jitter(max)
    }
}

impl Call {
    /// The core's decision. It reads the clock, so call it inside the transaction.
    pub fn decide(&self, records: &dyn Records) -> Decision {
        let (mut rules, caller) = (&*self.rules, &self.identity.caller);
        let (config, wall) = (rules.config, (rules.wall)());
        server::decide(&config, records, caller, &self.request.message, wall, &mut rules)
    }

    /// Whether a snapshot will do, since the decision writes nothing.
    pub fn is_read_only(&self) -> bool {
        use Request::{Download, Heads, Query, Revision};
        matches!(self.request.message, Heads(_) | Revision(..) | Download(_) | Query(_))
    }
}

/// A decision that is durable.
#[derive(Clone, Debug)]
pub struct Decided {
    /// What the core decided.
    pub decision: Decision,
    /// The file that a download asked for, if the server has it.
    pub file: Option<Bytes>,
}
