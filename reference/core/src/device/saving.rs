//! Edits and local saves. Neither waits for the network.

use super::broadcasts::Note;
use super::chain::Chain;
use super::tab::{Base, Writing};
use super::writes::{Intent, Planned};
use super::{
    Activity, Branch, BranchKind, Change, Counter, Device, Key, Purpose, Refused, TabId, Timer,
    Transaction, Turn,
};
use crate::{Content, MediaHash, Revision, RevisionId, Safeguard};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Trigger {
    User,
    Autosave,
}

/// What a save captured when it began.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Save {
    content: Content,
    staged: Vec<MediaHash>,
    trigger: Trigger,
}

impl Device {
    pub(super) fn edit(
        &mut self,
        id: TabId,
        content: Content,
        staged: Option<MediaHash>,
        turn: &mut Turn,
    ) -> Result<(), Refused> {
        self.check_writable(id, turn)?;
        // Typing withdraws a request to go back: the old revision must not replace the new edit.
        self.cancel(id, Purpose::Restore, turn);
        let tab = self.tab(id);
        tab.content = content;
        tab.staged.extend(staged);
        if !std::mem::replace(&mut tab.dirty, true) {
            self.broadcast(id, Note::Doing(Activity::Editing), turn);
        }
        self.timers.ensure(Timer::Autosave(id), turn.after(self.config.autosave_delay));
        Ok(())
    }

    pub(super) fn check_writable(&self, id: TabId, turn: &Turn) -> Result<(), Refused> {
        let tab = &self.tabs[&id];
        if tab.key.doc.is_asset() && !tab.hold.is_owner(turn.now) {
            return Err(Refused::ReadOnly);
        }
        if tab.is_resolving() { Err(Refused::Resolving) } else { Ok(()) }
    }

    pub(super) fn save(&mut self, id: TabId, trigger: Trigger, turn: &mut Turn) {
        let tab = self.tab(id);
        tab.save_again = tab.dirty && tab.writing.is_some();
        if !tab.dirty || tab.writing.is_some() {
            return;
        }
        // From here `dirty` stands only for edits that this save does not have.
        tab.dirty = false;
        tab.writing = Some(Writing::Save);
        let save = Save { content: tab.content.clone(), staged: tab.staged.clone(), trigger };
        let key = tab.key.clone();
        self.writes.push(key, Some(id), Intent::Save(save));
        self.timers.clear(&Timer::Autosave(id));
        if trigger == Trigger::Autosave {
            turn.count(Counter::AutosaveTried);
        }
    }

    pub(super) fn plan_save(
        &self,
        id: Option<TabId>,
        save: &Save,
        chain: &mut Chain,
        transaction: &mut Transaction,
        turn: &mut Turn,
    ) -> Planned {
        let id = id.expect("a dead tab's saves leave the queue");
        let tab = &self.tabs[&id];
        let used = save.content.media.iter().filter(|media| save.staged.contains(&media.hash));
        transaction.extend(used.map(|media| Change::Media(media.hash, true)));

        let draft = Base::draft_of(chain.record).id();
        let is_forked = matches!(tab.base, Base::Branch(_));
        let parent = match tab.base {
            Base::Branch(branch) => chain.record.branches[&branch].revision.parent,
            _ if !self.has(Safeguard::LocalParentCheck) => draft,
            base => base.id(),
        };
        let revision = new_revision(&tab.key, id, parent, save.content.clone(), turn);
        let extends_draft = !is_forked && parent == draft;
        let has_lease = tab.hold.token().is_some()
            && tab.hold.token() == chain.outbox.token()
            && !chain.outbox.is_releasing();

        let mut planned = Planned::default();
        if tab.key.doc.is_asset() && !(extends_draft && has_lease) {
            self.back_up(chain, revision);
        } else if extends_draft {
            planned.base = Some(Base::Chain { id: revision.id, slot: chain.append(revision) });
            self.hand_to_worker(&tab.key, chain);
        } else {
            let branch = if let Base::Branch(branch) = tab.base { branch } else { revision.id };
            chain.put_branch(branch, Some(Branch { kind: BranchKind::Conflict, revision }));
            planned.base = Some(Base::Branch(branch));
            planned.began_conflict = !is_forked;
        }
        planned
    }

    pub(super) fn save_written(
        &mut self,
        key: &Key,
        id: Option<TabId>,
        save: &Save,
        planned: Option<Planned>,
        turn: &mut Turn,
    ) {
        if let Some(id) = id {
            match planned {
                Some(planned) => self.tab_saved(id, save, planned, turn),
                None => self.tab_failed_to_save(id, turn),
            }
        }
        if planned.is_some() {
            self.wake(key, id, turn);
        }
    }

    fn tab_saved(&mut self, id: TabId, save: &Save, planned: Planned, turn: &mut Turn) {
        let counts_edits = self.has(Safeguard::CountEdits);
        let tab = self.tab(id);
        tab.writing = None;
        tab.save_failed = false;
        tab.dirty &= counts_edits;
        tab.staged.drain(..save.staged.len());
        tab.base = planned.base.unwrap_or(tab.base);
        let save_again = tab.save_again;
        if save.trigger == Trigger::Autosave {
            turn.count(Counter::AutosaveDone);
        }
        match planned.base {
            Some(base @ Base::Chain { .. }) => self.broadcast(id, Note::Saved(base), turn),
            Some(_) if planned.began_conflict => self.report_conflict(Some(id), turn),
            Some(_) => {}
            None => self.catch_up(id),
        }
        if save_again {
            self.save(id, save.trigger, turn);
        }
        self.proceed(id, turn);
    }

    fn tab_failed_to_save(&mut self, id: TabId, turn: &mut Turn) {
        let tab = self.tab(id);
        tab.writing = None;
        tab.save_failed = true;
        tab.save_again = false;
        tab.dirty = true;
        if tab.next.take().is_some() {
            turn.refuse(id, Refused::SaveFailed);
        }
        self.timers.ensure(Timer::Autosave(id), turn.after(self.config.autosave_delay));
    }
}

pub(super) fn new_revision(
    key: &Key,
    tab: TabId,
    parent: Option<RevisionId>,
    content: Content,
    turn: &mut Turn,
) -> Revision {
    let id = turn.entropy.id(&(key, tab, parent, &content));
    Revision { id, parent, content, created_at: turn.now.wall }
}
