//! What people do in their tabs.

use smol_str::format_smolstr;
use syncproof_core::Name;
use syncproof_model::{Choice, Engine, Screen, Step, TabStatus, UserStep};

use super::Generator;
use super::dice::Dice;

/// A kind of thing that a user does.
#[derive(Clone, Copy)]
pub(super) enum Habit {
    Edit,
    Save,
    EditAndSave,
    Attach,
    /// Opens any document, or locks any file.
    Switch,
    Reopen,
    /// Opens what another tab has open, which may be a duplicate.
    Join,
    Unlock,
    Restore,
    Retry,
    Hide,
    Show,
    Close,
}

impl Habit {
    /// Every run types and saves.
    pub(super) fn mix(dice: &mut Dice) -> Vec<(Self, u32)> {
        use Habit::*;
        let optional = [
            (Attach, 2),
            (Reopen, 2),
            (Join, 1),
            (Unlock, 3),
            (Restore, 2),
            (Retry, 1),
            (Hide, 1),
            (Show, 3),
            (Close, 1),
        ];
        let mut habits = dice.thin(&[(Edit, 5), (Save, 3), (EditAndSave, 5), (Switch, 2)], 100);
        habits.extend(dice.thin(&optional, 50));
        habits
    }
}

impl Generator {
    /// Plans something for the tab in focus to do.
    pub(super) fn plan_user(&mut self, engine: &dyn Engine) {
        let Some(screen) = engine.screen(&self.focus) else { return self.plan_switch(engine) };
        let file = self.file_on(screen);
        let is_read_only = screen.access == Some(TabStatus::ReadOnly);
        if screen.cloud == TabStatus::Conflict && self.dice.percent(self.shape.resolve_chance) {
            let choices = [(Choice::KeepLocal, 3), (Choice::OpenCloud, 3), (Choice::Duplicate, 1)];
            let choice = self.dice.weighted(&choices);
            return self.user(UserStep::Resolve(choice));
        }
        if screen.cloud == TabStatus::Rejected && self.dice.percent(20) {
            return self.user(UserStep::Retry);
        }
        let is_astray = file.is_none() && self.shape.documents.is_empty();
        if (is_read_only || is_astray) && self.dice.percent(60) {
            return self.plan_switch(engine);
        }
        match (self.dice.weighted(&self.shape.habits), file) {
            (Habit::Edit, _) => self.plan_edit(),
            (Habit::Save, _) => self.user(UserStep::Save),
            (Habit::EditAndSave, _) => {
                self.plan_edit();
                self.user(UserStep::Save);
            }
            (Habit::Attach, _) => {
                let media = self.new_mark('m');
                self.user(UserStep::Attach(media));
            }
            (Habit::Switch, _) => self.plan_switch(engine),
            (Habit::Reopen, _) => self.plan_open(screen, engine),
            (Habit::Join, _) => {
                let other = self.dice.pick(&self.shape.tabs);
                self.plan_open(engine.screen(&other).unwrap_or(screen), engine);
            }
            (Habit::Unlock, Some(file)) => self.plan_unlock(file),
            (Habit::Unlock, None) => {}
            (Habit::Restore, _) => {
                let number = self.dice.pick(&[1, 1, 1, 2, 3, 8]);
                self.user(UserStep::Restore(number));
                if self.dice.percent(30) {
                    self.plan_open(screen, engine);
                }
            }
            (Habit::Retry, _) => self.user(UserStep::Retry),
            (Habit::Hide, _) => self.user(UserStep::Hide),
            (Habit::Show, _) => self.user(UserStep::Show),
            (Habit::Close, _) => self.user(UserStep::Close),
        }
    }

    pub(super) fn plan_edit(&mut self) {
        let mark = self.new_mark('e');
        self.user(UserStep::Edit(mark));
    }

    pub(super) fn plan_switch(&mut self, engine: &dyn Engine) {
        let documents = self.shape.documents;
        let index = self.dice.between(0, documents.len() + self.shape.files.len() - 1);
        match documents.get(index) {
            Some(document) => self.user(UserStep::Open((*document).into())),
            None => self.plan_lock(index - documents.len(), engine),
        }
    }

    fn plan_open(&mut self, screen: &Screen, engine: &dyn Engine) {
        match self.file_on(screen) {
            Some(file) => self.plan_lock(file, engine),
            None => self.user(UserStep::Open(screen.subject.name().into())),
        }
    }

    pub(super) fn plan_lock(&mut self, file: usize, engine: &dyn Engine) {
        if self.holder_of(file, engine).is_none() {
            self.asked_at.insert(file, self.planned_time());
        }
        let path = self.spell(file);
        self.user(UserStep::Lock(path));
    }

    fn plan_unlock(&mut self, file: usize) {
        let path = self.spell(file);
        self.user(UserStep::Unlock(path));
    }

    /// Another device, if there is one, asks for the file and may take a turn with it.
    pub(super) fn plan_rival(&mut self, file: usize, engine: &dyn Engine) {
        let others = self.shape.tabs.iter().filter(|tab| tab.device != self.focus.device);
        let others: Vec<_> = others.cloned().collect();
        self.focus = self.dice.pick(if others.is_empty() { &self.shape.tabs } else { &others });
        self.plan_lock(file, engine);
        if self.dice.percent(50) {
            self.plan_work(file);
        }
    }

    /// An edit to a file, which is then saved, handed in or left unsaved.
    pub(super) fn plan_work(&mut self, file: usize) {
        self.plan_edit();
        match self.dice.between(0, 2) {
            0 => self.user(UserStep::Save),
            1 => self.plan_unlock(file),
            _ => {}
        }
    }

    /// The index of the tab that shows that it has this file's lease.
    pub(super) fn holder_of(&self, file: usize, engine: &dyn Engine) -> Option<usize> {
        self.shape.tabs.iter().position(|tab| {
            engine.screen(tab).is_some_and(|screen| {
                screen.fence.is_some() && screen.subject == self.shape.files[file].subject
            })
        })
    }

    pub(super) fn any_file(&mut self) -> usize {
        self.dice.between(0, self.shape.files.len() - 1)
    }

    pub(super) fn spell(&mut self, file: usize) -> Name {
        self.dice.pick(self.shape.files[file].spellings).into()
    }

    pub(super) fn user(&mut self, step: UserStep) {
        self.planned.push_back(Step::User(self.focus.clone(), step));
    }

    fn file_on(&self, screen: &Screen) -> Option<usize> {
        self.shape.files.iter().position(|file| file.subject == screen.subject)
    }

    fn new_mark(&mut self, letter: char) -> Name {
        self.marks += 1;
        format_smolstr!("{letter}{}", self.marks)
    }
}
