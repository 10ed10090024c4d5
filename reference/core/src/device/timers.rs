//! Named timers.

use std::collections::{BTreeMap, BTreeSet};

use super::{Key, Lane, TabId};
use crate::Millis;

/// A timer's name. Setting one again moves it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    /// Set while a tab has edits that no save has taken.
    Autosave(TabId),
    /// Set while a call is open.
    Timeout(Lane),
    /// Set while a document's drain backs off.
    Retry(Key),
    /// Set between a tab's lease calls.
    Lease(TabId),
    /// Set while a tab shares its document with another.
    Presence(TabId),
    /// Set while any tab is open.
    Poll,
    /// Set while the end of a lease could not be written down.
    Rewrite,
}

impl Timer {
    /// The tab whose throttling or freezing delays this timer, if it belongs to one.
    pub fn tab(&self) -> Option<TabId> {
        match self {
            Self::Autosave(tab) | Self::Lease(tab) | Self::Presence(tab) => Some(*tab),
            Self::Timeout(lane) => Some(lane.tab),
            Self::Retry(_) | Self::Poll | Self::Rewrite => None,
        }
    }
}

/// The timers that are set, with their deadlines on the monotonic clock.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timers {
    by_name: BTreeMap<Timer, Millis>,
    by_deadline: BTreeSet<(Millis, Timer)>,
}

impl Timers {
    /// Earliest first.
    pub fn iter(&self) -> impl Iterator<Item = &(Millis, Timer)> {
        self.by_deadline.iter()
    }

    pub(super) fn is_set(&self, timer: &Timer) -> bool {
        self.by_name.contains_key(timer)
    }

    pub(super) fn set(&mut self, timer: Timer, deadline: Millis) {
        self.clear(&timer);
        self.by_name.insert(timer.clone(), deadline);
        self.by_deadline.insert((deadline, timer));
    }

    /// Sets a timer, but never puts it off.
    pub(super) fn ensure(&mut self, timer: Timer, deadline: Millis) {
        if !self.is_set(&timer) {
            self.set(timer, deadline);
        }
    }

    /// Whether it was set.
    pub(super) fn clear(&mut self, timer: &Timer) -> bool {
        let entry = self.by_name.remove_entry(timer);
        entry.is_some_and(|(timer, deadline)| self.by_deadline.remove(&(deadline, timer)))
    }
}
