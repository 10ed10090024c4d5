//! Where ids, secrets and jitter come from.

use std::hash::{Hash, Hasher};

use uuid::Uuid;

use crate::Millis;

/// Hands the protocol everything that it cannot compute.
///
/// A real source ignores the basis and draws at random. A model checker derives the value from the
/// basis, so that two orders of the same steps reach the same state.
pub trait Entropy {
    /// An id that has never been used for anything else.
    fn id(&mut self, basis: &dyn Basis) -> Uuid;
    /// Like [`Entropy::id`], and also unguessable.
    fn secret(&mut self, basis: &dyn Basis) -> Uuid;
    /// A value from zero to `max`, inclusive.
    fn jitter(&mut self, max: Millis) -> Millis;
}

/// What an id is for. Two uses with an equal basis, in one run of one node, may share an id.
pub trait Basis {
    /// Feeds the basis to a hasher.
    fn feed(&self, hasher: &mut dyn Hasher);
}

impl<T: Hash> Basis for T {
    fn feed(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }
}
