//! A tab's volatile state.

use std::collections::{BTreeMap, VecDeque};

use super::broadcasts::{Broadcast, Peer};
use super::lease::Hold;
use super::sessions::Next;
use super::{Device, Key, Record};
use crate::{Content, MediaHash, RevisionId, Stamp};

/// A browser tab or an editor window. The driver chooses ids, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TabId(pub u32);

impl TabId {
    /// Drains the outbox while no tab is open.
    pub const BACKGROUND: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tab {
    pub(super) key: Key,
    /// Counts openings, so that a late result can tell that its own has ended.
    pub(super) generation: u32,
    pub(super) content: Content,
    /// What `content` was edited from. The two only ever move together.
    pub(super) base: Base,
    /// It has edits that no save has taken.
    pub(super) dirty: bool,
    pub(super) writing: Option<Writing>,
    /// A save was asked for during a write.
    pub(super) save_again: bool,
    pub(super) save_failed: bool,
    /// Files that it attached, which the next save stores.
    pub(super) staged: Vec<MediaHash>,
    /// What to do once everything is saved.
    pub(super) next: Option<Next>,
    pub(super) frozen: bool,
    pub(super) hold: Hold,
    /// A head on the server that the tab has heard of and not moved to.
    pub(super) newer_head: Option<Stamp>,
    pub(super) inbox: VecDeque<Broadcast>,
    pub(super) peers: BTreeMap<TabId, Peer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Empty,
    Chain {
        id: RevisionId,
        slot: u64,
    },
    /// The tab's own side of a conflict with the device's chain.
    Branch(RevisionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Writing {
    Save,
    Resolution,
}

impl Base {
    pub(super) fn draft_of(record: &Record) -> Self {
        let newest = record.revisions.last_key_value();
        newest.map_or(Self::Empty, |(slot, draft)| Self::Chain { id: draft.id, slot: *slot })
    }

    pub(super) fn id(self) -> Option<RevisionId> {
        match self {
            Self::Empty => None,
            Self::Chain { id, .. } | Self::Branch(id) => Some(id),
        }
    }
}

impl Tab {
    pub(super) fn new(key: Key, generation: u32) -> Self {
        Self {
            key,
            generation,
            content: Content::default(),
            base: Base::Empty,
            dirty: false,
            writing: None,
            save_again: false,
            save_failed: false,
            staged: Vec::new(),
            next: None,
            frozen: false,
            hold: Hold::None(None),
            newer_head: None,
            inbox: VecDeque::new(),
            peers: BTreeMap::new(),
        }
    }

    pub(super) fn is_clean(&self) -> bool {
        !self.dirty && self.writing.is_none()
    }

    pub(super) fn is_resolving(&self) -> bool {
        self.writing == Some(Writing::Resolution) || matches!(self.next, Some(Next::Resolve(..)))
    }

    pub(super) fn show_draft(&mut self, record: &Record) {
        let base = Base::draft_of(record);
        if base != self.base {
            self.newer_head = None;
        }
        self.base = base;
        self.content = record.draft().map(|draft| draft.content.clone()).unwrap_or_default();
    }
}

impl Device {
    /// A tab that is known to be open.
    pub(super) fn tab(&mut self, id: TabId) -> &mut Tab {
        self.tabs.get_mut(&id).expect("a closed tab's calls, timers and writes end with it")
    }

    pub(super) fn tabs_where(&self, keep: impl Fn(&Tab) -> bool) -> Vec<TabId> {
        self.tabs.iter().filter(|(_, tab)| keep(tab)).map(|(id, _)| *id).collect()
    }

    /// Moves a tab to the device's newest revision, unless it has edits of its own to keep.
    pub(super) fn catch_up(&mut self, id: TabId) {
        if let Some(tab) = self.tabs.get_mut(&id)
            && !tab.dirty
            && tab.writing != Some(Writing::Save)
            && !matches!(tab.base, Base::Branch(_))
        {
            tab.show_draft(self.stored.record(&tab.key));
        }
    }
}
