//! The machine's own clock and randomness. Nothing else in this crate reads either.

use std::time::{SystemTime, UNIX_EPOCH};

use syncproof_core::{Basis, Entropy, Millis};
use uuid::Uuid;

/// The machine's wall clock.
#[allow(clippy::disallowed_methods, reason = "this is the real clock")]
pub fn wall_clock() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// Draws from the operating system: UUID v7 for ids, which keeps indexes compact, and v4 for
/// secrets.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn id(&mut self, _: &dyn Basis) -> Uuid {
        Uuid::now_v7()
    }

    fn secret(&mut self, _: &dyn Basis) -> Uuid {
        Uuid::new_v4()
    }

    fn jitter(&mut self, max: Millis) -> Millis {
        (Uuid::new_v4().as_u128() % (u128::from(max) + 1)) as Millis
    }
}
