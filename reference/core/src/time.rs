//! Time, which is always an argument.

/// A duration or a clock reading, in milliseconds.
pub type Millis = u64;

/// One reading of a device's two clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Now {
    /// Never steps, but may stand still while the machine sleeps. Its zero is arbitrary.
    pub monotonic: Millis,
    /// Since the Unix epoch. Runs during sleep, but may step either way.
    pub wall: Millis,
}
