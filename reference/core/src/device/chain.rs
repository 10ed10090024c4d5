//! Planning changes to one record without copying it, since its backlog may be long.

use std::collections::BTreeMap;

use super::{Branch, BranchKind, Change, Key, Outbox, Record, Status, Transaction};
use crate::{Head, Position, Revision, RevisionId};

/// A record with planned changes laid over it.
pub(super) struct Chain<'a> {
    pub(super) record: &'a Record,
    pub(super) outbox: Outbox,
    /// The unsent revisions left the chain, so tabs that show them must move.
    pub(super) was_replaced: bool,
    revisions: BTreeMap<u64, Option<Revision>>,
    branches: BTreeMap<RevisionId, Option<Branch>>,
}

impl<'a> Chain<'a> {
    pub(super) fn new(record: &'a Record) -> Self {
        let (revisions, branches) = Default::default();
        Self { record, outbox: record.outbox.clone(), was_replaced: false, revisions, branches }
    }

    pub(super) fn get(&self, slot: u64) -> Option<&Revision> {
        self.revisions.get(&slot).map_or_else(|| self.record.revisions.get(&slot), Option::as_ref)
    }

    pub(super) fn put(&mut self, slot: u64, revision: Option<Revision>) {
        self.revisions.insert(slot, revision);
    }

    pub(super) fn put_branch(&mut self, id: RevisionId, branch: Option<Branch>) {
        self.branches.insert(id, branch);
    }

    pub(super) fn first_unsent(&self) -> Option<&Revision> {
        self.get(self.outbox.unsent.start)
    }

    pub(super) fn is_drained(&self) -> bool {
        self.outbox.unsent.is_empty()
    }

    /// Adds a revision and its outbox entry, and returns its slot.
    pub(super) fn append(&mut self, revision: Revision) -> u64 {
        let slot = self.outbox.unsent.end;
        self.put(slot, Some(revision));
        self.outbox.unsent.end += 1;
        slot
    }

    /// Removes the entries up to this very revision. Does nothing if it is not in the outbox.
    pub(super) fn acknowledge(&mut self, id: RevisionId, position: Position) {
        let mut slots = self.outbox.unsent.clone();
        let Some(slot) = slots.find(|slot| self.get(*slot).is_some_and(|r| r.id == id)) else {
            return;
        };
        for older in self.outbox.unsent.start - 1..slot {
            self.put(older, None);
        }
        self.outbox.unsent.start = slot + 1;
        self.outbox.acked = position;
        self.outbox.backoff = None;
        if self.is_drained() {
            self.outbox.status = Status::Pending;
        }
    }

    /// Empties the outbox, and returns the newest revision that was in it.
    pub(super) fn take_unsent(&mut self) -> Option<Revision> {
        let newest = self.get(self.outbox.unsent.clone().next_back()?).cloned();
        for slot in self.outbox.unsent.clone() {
            self.put(slot, None);
        }
        self.outbox.unsent.end = self.outbox.unsent.start;
        self.outbox.status = Status::Pending;
        self.outbox.backoff = None;
        self.was_replaced = true;
        newest
    }

    pub(super) fn keep(&mut self, kind: BranchKind, revision: Revision) {
        self.put_branch(revision.id, Some(Branch { kind, revision }));
    }

    /// Makes the server's head the acknowledged revision.
    pub(super) fn adopt(&mut self, head: Option<&Head>) {
        self.put(self.outbox.unsent.start - 1, head.map(|head| head.revision.clone()));
        self.outbox.acked = position_of(head);
    }

    /// Whether a restore from backup has taken the acknowledged revision from the server. A head
    /// that is merely old, because its reply was slow, comes from no later epoch.
    pub(super) fn is_rolled_back(&self, head: Option<&Head>, epoch: u64) -> bool {
        epoch > self.outbox.acked.stamp().epoch && !position_of(head).includes(&self.outbox.acked)
    }

    /// Puts the acknowledged revision back into the outbox. If the server's head is one of its
    /// ancestors it goes on top of that; if not, sending it will be a conflict.
    pub(super) fn offer_again(&mut self, head: Option<&Head>) {
        let slot = self.outbox.unsent.start - 1;
        let acked_id = self.get(slot).map(|revision| revision.id);
        if acked_id.is_some() && acked_id == head.map(|head| head.revision.id) {
            // Another device offered the same revision first.
            return self.adopt(head);
        }
        if acked_id.is_some() {
            self.outbox.unsent.start = slot;
        }
        if self.outbox.acked.includes(&position_of(head)) {
            self.rebase(head);
        } else {
            self.outbox.acked = Position::default();
        }
    }

    /// Makes `head` the parent of the unsent revisions, leaving their content as it is.
    pub(super) fn rebase(&mut self, head: Option<&Head>) {
        if let Some(first) = self.first_unsent() {
            let moved = Revision { parent: head.map(|head| head.revision.id), ..first.clone() };
            self.put(self.outbox.unsent.start, Some(moved));
        }
        self.adopt(head);
    }

    /// Adds what really changed to `transaction`. The outbox comes after the revisions it names.
    pub(super) fn finish(self, key: &Key, transaction: &mut Transaction) {
        for (slot, revision) in self.revisions {
            if self.record.revisions.get(&slot) != revision.as_ref() {
                transaction.push(Change::Revision(key.clone(), slot, revision));
            }
        }
        for (id, branch) in self.branches {
            transaction.push(Change::Branch(key.clone(), id, branch));
        }
        if self.outbox != self.record.outbox {
            transaction.push(Change::Outbox(key.clone(), self.outbox));
        }
    }
}

pub(super) fn position_of(head: Option<&Head>) -> Position {
    head.map(|head| head.position.clone()).unwrap_or_default()
}
