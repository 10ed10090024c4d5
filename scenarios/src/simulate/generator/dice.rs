//! Seeded choices that come out the same on every platform.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// The only source of chance in a run.
pub(super) struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// True this many times in a hundred.
    pub(super) fn percent(&mut self, chance: u32) -> bool {
        self.0.random_ratio(chance, 100)
    }

    /// Both ends included.
    pub(super) fn between(&mut self, least: usize, most: usize) -> usize {
        self.0.random_range(least..=most)
    }

    /// One of a list that is never empty.
    pub(super) fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.0).expect("there is something to pick").clone()
    }

    /// One of a list, each as often as its weight says.
    pub(super) fn weighted<T: Clone>(&mut self, items: &[(T, u32)]) -> T {
        let chosen = items.choose_weighted(&mut self.0, |(_, weight)| *weight);
        chosen.expect("some weight is above zero").0.clone()
    }

    /// Keeps about `chance` in a hundred of a weighted list, and boosts some. A run that does few
    /// kinds of thing often meets orderings that a run which does everything rarely never will.
    pub(super) fn thin<T: Clone>(&mut self, items: &[(T, u32)], chance: u32) -> Vec<(T, u32)> {
        let mut kept = Vec::new();
        for (item, weight) in items {
            if self.percent(chance) {
                kept.push((item.clone(), weight * self.pick(&[1, 1, 2, 4])));
            }
        }
        kept
    }
}
