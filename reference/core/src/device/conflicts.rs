//! Resolving a conflict, with the server's head or with another tab's save.

use super::broadcasts::Note;
use super::chain::Chain;
use super::saving::new_revision;
use super::tab::{Base, Writing};
use super::writes::{Intent, Planned};
use super::{
    Activity, BranchKind, Counter, Device, Key, Refused, Resolution, Status, TabId, Transaction,
    Turn,
};
use crate::{Doc, Revision, RevisionId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Resolve {
    tab: TabId,
    resolution: Resolution,
    /// The other side as the user saw it. Nothing else may be replaced.
    shown: Option<RevisionId>,
}

impl Resolve {
    pub(super) fn copy_key(&self, key: &Key) -> Option<Key> {
        let Resolution::Duplicate(name) = &self.resolution else { return None };
        Some(Key { account: key.account.clone(), doc: Doc::document(name.clone()) })
    }
}

impl Device {
    pub(super) fn report_conflict(&mut self, tab: Option<TabId>, turn: &mut Turn) {
        turn.count(Counter::Conflict);
        if let Some(tab) = tab {
            self.broadcast(tab, Note::Doing(Activity::InConflict), turn);
        }
    }

    pub(super) fn resolve(&mut self, id: TabId, resolution: Resolution, shown: Option<RevisionId>) {
        let tab = self.tab(id);
        tab.writing = Some(Writing::Resolution);
        let key = tab.key.clone();
        self.writes.push(key, Some(id), Intent::Resolve(Resolve { tab: id, resolution, shown }));
    }

    pub(super) fn plan_resolve(
        &self,
        key: &Key,
        resolve: &Resolve,
        chain: &mut Chain,
        transaction: &mut Transaction,
        turn: &mut Turn,
    ) -> Planned {
        if self.objection(key, resolve).is_some() {
            return Planned::STALE;
        }
        let local = take_local_side(self.tabs[&resolve.tab].base, chain);
        match resolve.copy_key(key) {
            Some(copy) => {
                let mut new_chain = Chain::new(self.stored.record(&copy));
                new_chain.append(new_revision(&copy, resolve.tab, None, local.content, turn));
                new_chain.finish(&copy, transaction);
            }
            None if resolve.resolution == Resolution::KeepLocal => {
                chain.append(new_revision(key, resolve.tab, resolve.shown, local.content, turn));
            }
            None => chain.keep(BranchKind::SetAside, local),
        }
        Planned::default()
    }

    fn objection(&self, key: &Key, resolve: &Resolve) -> Option<Refused> {
        let Some(other) = self.other_side(&self.tabs[&resolve.tab]) else {
            return Some(Refused::NoConflict);
        };
        match resolve.copy_key(key) {
            _ if other.id != resolve.shown => Some(Refused::ConflictChanged),
            Some(copy) if copy.doc.name.is_empty() => Some(Refused::BadName),
            Some(copy) if self.stored.records.contains_key(&copy) => Some(Refused::NameTaken),
            _ => None,
        }
    }

    pub(super) fn resolve_written(
        &mut self,
        key: &Key,
        id: Option<TabId>,
        resolve: &Resolve,
        planned: Option<Planned>,
        turn: &mut Turn,
    ) {
        let copy = resolve.copy_key(key);
        if let Some(id) = id {
            self.tab(id).writing = None;
            match planned {
                None => turn.refuse(id, Refused::SaveFailed),
                Some(Planned { is_stale: true, .. }) => {
                    turn.refuse(id, self.objection(key, resolve).unwrap_or(Refused::NoConflict));
                }
                Some(_) => self.tab_resolved(id, resolve, copy.as_ref(), turn),
            }
            self.proceed(id, turn);
        }
        self.wake(copy.as_ref().unwrap_or(key), id, turn);
    }

    fn tab_resolved(&mut self, id: TabId, resolve: &Resolve, copy: Option<&Key>, turn: &mut Turn) {
        self.tab(id).base = Base::Empty;
        self.catch_up(id);
        let base = self.tabs[&id].base;
        self.broadcast(id, Note::Saved(base), turn);
        match copy {
            Some(copy) => self.open(id, copy.doc.clone(), None, turn),
            None if resolve.resolution == Resolution::OpenCloud => self.refresh(id, turn),
            None => {}
        }
    }
}

/// Removes the tab's side of its conflict, leaving the other side as the newest revision.
fn take_local_side(base: Base, chain: &mut Chain) -> Revision {
    if let Base::Branch(branch) = base {
        chain.put_branch(branch, None);
        return chain.record.branches[&branch].revision.clone();
    }
    let newest = chain.take_unsent().expect("only an outbox with entries is in conflict");
    if let Status::Conflict(head) = &chain.record.outbox.status {
        chain.adopt(Some(head));
    }
    newest
}
