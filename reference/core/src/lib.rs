//! Outbox sync, revision conflicts and lease locks as pure state machines.
//!
//! Nothing here does I/O, reads a clock or draws a random number. A [`device::Device`] takes the
//! time and one input and returns effects; [`server::decide`] takes records, a request and the
//! time and returns writes, a reply and events. The runtime, the simulator and the model checker
//! all drive this same code.

pub mod device;
mod document;
mod entropy;
pub mod message;
mod path;
mod safeguard;
pub mod server;
mod time;

pub use document::{
    Content, Doc, DocKind, Head, MediaHash, MediaRef, Name, Position, Revision, RevisionId, Stamp,
};
pub use entropy::{Basis, Entropy};
pub use safeguard::{Safeguard, Safeguards};
pub use time::{Millis, Now};
