//! The judge, the simulated world and the stateright search of syncproof.

mod marks;
mod observation;
pub mod platform;
mod property;
mod step;
mod trace;

pub use marks::{Mark, Marks};
pub use observation::*;
pub use property::{Design, Moment, Moments, Property};
pub use step::*;
pub use trace::{Excused, Failure, Frame, Names, Trace};
