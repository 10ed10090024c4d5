//! What a batch remembers of its runs: a fixed amount, the same in whatever order they finish.

use std::collections::BTreeMap;

use syncproof_core::Millis;
use syncproof_model::{Excused, Moments, Property, Scenario};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Ended, Outcome};

/// Shrinking can stop at a poor minimum, so each group keeps a few runs to start from.
const EXAMPLES_MAX: usize = 3;

/// What runs that went wrong in the same way have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Failed(Option<Property>, &'static str),
    Diverged,
    Panicked,
    /// Its steps, replayed, gave other observations.
    Unrepeatable,
}

impl Cause {
    pub(super) fn of(ended: &Ended) -> Option<Self> {
        let Ok(trace) = ended else { return Some(Self::Panicked) };
        let failure = trace.failures.first();
        let failed = failure.map(|failure| Self::Failed(failure.property, failure.cause));
        failed.or(trace.diverged.as_ref().map(|_| Self::Diverged))
    }

    /// A run that its repeat contradicts says nothing, even if both held.
    pub(super) fn of_both(first: &Ended, repeat: Option<&Ended>) -> Option<Self> {
        match repeat.is_some_and(|repeat| repeat != first) {
            true => Some(Self::Unrepeatable),
            false => Self::of(first),
        }
    }
}

#[derive(Default)]
pub(super) struct Group {
    pub(super) runs: u64,
    /// The shortest, each with its seed.
    pub(super) examples: Vec<(u64, Scenario)>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub(super) repeated: u64,
    pub(super) steps: u64,
    pub(super) simulated: Millis,
    pub(super) moments: Moments,
    pub(super) excused: Excused,
    pub(super) digest: u64,
    pub(super) groups: BTreeMap<Cause, Group>,
}

impl Tally {
    pub(super) fn count(&mut self, outcome: Outcome) {
        let Outcome { seed, scenario, trace, cause, is_repeated } = outcome;
        self.repeated += u64::from(is_repeated);
        self.steps += trace.steps_taken as u64;
        self.simulated += trace.simulated;
        self.moments.add(&trace.moments);
        self.excused.unsaved += trace.excused.unsaved;
        self.excused.destroyed += trace.excused.destroyed;
        // A sum, since that does not depend on which thread finishes first.
        self.digest =
            self.digest.wrapping_add(xxh3_64_with_seed(&trace.digest.to_le_bytes(), seed));

        let Some(cause) = cause else { return };
        let group = self.groups.entry(cause).or_default();
        group.runs += 1;
        group.examples.push((seed, scenario));
        group.examples.sort_by_key(|(seed, scenario)| (scenario.steps.len(), *seed));
        group.examples.truncate(EXAMPLES_MAX);
    }
}
