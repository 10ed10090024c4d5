//! Builds a history. An edit is a letter, a snapshot is a word, and a revision's id is its word.

use std::collections::BTreeMap;

use syncproof_model::judge::{Finding, Findings, Judge};
use syncproof_model::{
    Act, Answer, Call, Change, Choice, DeviceId, Fault, Holding, Id, LeaseCall, LeaseCallKind,
    Mark, Marks, Observation, Outcome, Property, Screen, Span, Subject, Tab, TabStatus, Write,
};

/// Ann's two tabs, and Bob's one on another device.
pub const A: Tab = Tab { device: DeviceId(0), number: 1 };
pub const A2: Tab = Tab { device: DeviceId(0), number: 2 };
pub const B: Tab = Tab { device: DeviceId(1), number: 1 };

/// How long each lease lasts. A lease's id is its fence.
pub const TTL: u64 = 300;

pub fn plan() -> Subject {
    Subject::document("plan")
}

pub fn notes() -> Subject {
    Subject::document("notes")
}

pub fn model() -> Subject {
    Subject::file("art/model.blend")
}

pub fn mark(letter: char) -> Mark {
    Mark(letter as u32 - 'a' as u32)
}

pub fn marks(word: &str) -> Marks {
    word.chars().map(mark).collect()
}

pub fn id(word: &str) -> Option<Id> {
    id_of(&marks(word))
}

fn id_of(marks: &Marks) -> Option<Id> {
    marks.iter().map(|mark| 1 << mark.0).reduce(|id, bit| id | bit)
}

fn user(tab: Tab) -> &'static str {
    ["ann", "bob"][usize::from(tab.device.0)]
}

#[derive(Clone, Default)]
#[must_use = "a history asserts nothing until its verdict is asked for"]
pub struct History {
    judge: Judge,
    pub findings: Findings,
    now: Span,
    is_grouping: bool,
    holdings: BTreeMap<(DeviceId, Subject), Holding>,
}

/// Ann has the plan open, and it is empty.
pub fn opened() -> History {
    History::default().open(A, plan(), "")
}

/// Ann's edit `a` is saved, and waits in her outbox.
pub fn saved() -> History {
    opened().edit(A, 'a').save(A)
}

/// Ann's `a` is the head, and Bob has saved `b` without it.
pub fn forked() -> History {
    saved().open(B, plan(), "").edit(B, 'b').save(B).sync(A)
}

/// The fork, once the server has refused Bob's side and his tab shows Ann's.
pub fn in_conflict() -> History {
    forked().conflict(B, "a")
}

/// Ann has had lease 1 since time 0.
pub fn locked() -> History {
    History::default().open(A, model(), "").lock(A, 1)
}

/// Single observations.
impl History {
    pub fn see(mut self, observation: Observation) -> Self {
        self.judge.observe(self.now, &observation, &mut self.findings);
        if !self.is_grouping {
            self.judge.settle(&mut self.findings);
        }
        self
    }

    /// These steps happen as one.
    pub fn at_once(mut self, steps: impl FnOnce(Self) -> Self) -> Self {
        self.is_grouping = true;
        self = steps(self);
        self.is_grouping = false;
        self.judge.settle(&mut self.findings);
        self
    }

    pub fn at(self, time: u64) -> Self {
        self.between(time, time)
    }

    pub fn between(self, earliest: u64, latest: u64) -> Self {
        Self { now: Span { earliest, latest }, ..self }
    }

    pub fn did(self, tab: Tab, act: Act) -> Self {
        self.see(Observation::Did(tab, act))
    }

    pub fn fault(self, fault: Fault) -> Self {
        self.see(Observation::Fault(fault))
    }

    pub fn show(self, tab: Tab, change: impl FnOnce(&mut Screen)) -> Self {
        let mut screen = self.screen(tab);
        change(&mut screen);
        self.see(Observation::Shows(tab, Some(screen)))
    }

    pub fn close(self, tab: Tab) -> Self {
        self.see(Observation::Shows(tab, None))
    }

    /// Changes what the tab's device holds of the tab's document.
    pub fn store(self, tab: Tab, change: impl FnOnce(&mut Holding)) -> Self {
        let subject = self.screen(tab).subject;
        self.store_in(tab, subject, change)
    }

    pub fn store_in(mut self, tab: Tab, doc: Subject, change: impl FnOnce(&mut Holding)) -> Self {
        let holding = self.holdings.entry((tab.device, doc.clone())).or_default();
        change(holding);
        holding.draft_id = id_of(&holding.draft);
        let holding = holding.clone();
        self.see(Observation::Holds(tab.device, user(tab).into(), doc, holding))
    }

    /// `None` is the server.
    pub fn media(self, owner: Option<Tab>, files: &str) -> Self {
        self.see(Observation::HasMedia(owner.map(|tab| tab.device), marks(files)))
    }

    pub fn send(self, tab: Tab) -> Self {
        let call = self.save_call(tab);
        self.see(Observation::Sent(tab, call))
    }

    pub fn receive(self, tab: Tab, answer: Answer) -> Self {
        let call = self.save_call(tab);
        self.see(Observation::Received(tab, call, answer))
    }

    /// The server accepts what the tab shows, on the parent that its outbox has.
    pub fn accept(self, tab: Tab) -> Self {
        self.accept_as(tab, |_| {})
    }

    pub fn accept_as(self, tab: Tab, change: impl FnOnce(&mut Write)) -> Self {
        let mut write = self.write(tab);
        change(&mut write);
        self.see(Observation::Accepted(write))
    }

    pub fn refuse_parent(self, tab: Tab) -> Self {
        let write = self.write(tab);
        self.see(Observation::Conflicted(write))
    }

    pub fn head(self, word: &str) -> Self {
        self.see(Observation::Head(plan(), id(word), marks(word)))
    }

    pub fn call(self, by: Option<Tab>, kind: LeaseCallKind, outcome: Outcome) -> Self {
        let file = by.map_or_else(model, |tab| self.screen(tab).subject);
        self.see(Observation::Lease(LeaseCall { file, by, kind, outcome }))
    }

    pub fn record(self, fence: u64, change: Change) -> Self {
        self.see(Observation::Recorded(model(), fence, change, true))
    }

    pub fn end(self) -> Self {
        self.fault(Fault::Healed).see(Observation::Ended(Vec::new()))
    }

    fn screen(&self, tab: Tab) -> Screen {
        self.judge.screen(tab).expect("the tab is open").clone()
    }

    fn save_call(&self, tab: Tab) -> Call {
        let Screen { subject, marks, .. } = self.screen(tab);
        Call::Save(subject, marks)
    }

    fn write(&self, tab: Tab) -> Write {
        let Screen { subject, marks, account, fence, .. } = self.screen(tab);
        let parent = self.holdings[&(tab.device, subject.clone())].outbox_parent;
        let id = id_of(&marks).unwrap_or(0);
        Write { subject, device: tab.device, user: account, id, parent, marks, lease: fence }
    }
}

/// What a correct client and server do.
impl History {
    /// The tab shows this acknowledged content.
    pub fn open(self, tab: Tab, subject: Subject, word: &str) -> Self {
        let screen = Screen {
            subject: subject.clone(),
            account: user(tab).into(),
            marks: marks(word),
            local: TabStatus::Saved,
            cloud: TabStatus::Synced,
            access: subject.is_file().then_some(TabStatus::ReadOnly),
            fence: None,
            theirs: None,
        };
        self.did(tab, Act::Open(subject.clone()))
            .store_in(tab, subject, |holding| holding.draft = marks(word))
            .see(Observation::Shows(tab, Some(screen)))
    }

    pub fn edit(self, tab: Tab, letter: char) -> Self {
        self.did(tab, Act::Edit(mark(letter))).show_unsaved(tab, |shown| shown.insert(mark(letter)))
    }

    pub fn attach(self, tab: Tab, letter: char) -> Self {
        self.did(tab, Act::Attach(mark(letter)))
            .show_unsaved(tab, |shown| shown.insert(mark(letter)))
    }

    pub fn show_unsaved(self, tab: Tab, change: impl FnOnce(&mut Marks)) -> Self {
        self.show(tab, |screen| {
            change(&mut screen.marks);
            (screen.local, screen.cloud) = (TabStatus::Unsaved, TabStatus::Syncing);
        })
    }

    pub fn save(self, tab: Tab) -> Self {
        let shown = self.screen(tab).marks;
        self.store(tab, |holding| {
            if holding.outbox.is_none() {
                holding.outbox_parent = holding.draft_id;
            }
            holding.outbox.get_or_insert_default().add(&shown);
            holding.draft = shown;
        })
        .show(tab, |screen| screen.local = TabStatus::Saved)
    }

    pub fn sync(self, tab: Tab) -> Self {
        self.send(tab).accept(tab).receive(tab, Answer::Ok).acknowledge(tab)
    }

    pub fn acknowledge(self, tab: Tab) -> Self {
        self.store(tab, |holding| (holding.outbox, holding.outbox_parent) = (None, None))
            .show(tab, |screen| screen.cloud = TabStatus::Synced)
    }

    pub fn park(self, tab: Tab, status: TabStatus) -> Self {
        self.store(tab, |holding| holding.parked = Some(status))
            .show(tab, |screen| screen.cloud = status)
    }

    pub fn conflict(self, tab: Tab, head: &str) -> Self {
        self.refuse_parent(tab)
            .park(tab, TabStatus::Conflict)
            .show(tab, |screen| screen.theirs = Some(marks(head)))
    }

    /// Puts the tab's outbox on this head, leaving its content as it is.
    pub fn rebase(self, tab: Tab, head: &str) -> Self {
        self.store(tab, |holding| (holding.parked, holding.outbox_parent) = (None, id(head)))
            .show(tab, |screen| (screen.cloud, screen.theirs) = (TabStatus::Syncing, None))
    }

    pub fn keep_local(self, tab: Tab, head: &str) -> Self {
        self.did(tab, Act::Resolve(Choice::KeepLocal, None)).rebase(tab, head)
    }

    /// Moves the tab's draft out of the outbox and beside the chain, and shows this head.
    pub fn set_aside(self, tab: Tab, head: &str) -> Self {
        let subject = self.screen(tab).subject;
        self.store(tab, |holding| {
            *holding = Holding { aside: holding.all(), ..Holding::default() };
        })
        .open(tab, subject, head)
    }

    pub fn go_back(self, tab: Tab, word: &str) -> Self {
        self.did(tab, Act::Restore(1)).show_unsaved(tab, |shown| *shown = marks(word)).save(tab)
    }

    pub fn grant(self, tab: Tab, fence: u64) -> Self {
        let grant = LeaseCallKind::Acquire { lease: fence, fence, left: TTL };
        self.call(Some(tab), grant, Outcome::Done)
    }

    pub fn own(self, tab: Tab, fence: u64) -> Self {
        self.show(tab, |s| (s.access, s.fence) = (Some(TabStatus::Owner), Some(fence)))
    }

    pub fn lock(self, tab: Tab, fence: u64) -> Self {
        let file = self.screen(tab).subject;
        self.did(tab, Act::Lock(file))
            .grant(tab, fence)
            .record(fence, Change::Grant)
            .own(tab, fence)
    }

    pub fn turn_read_only(self, tab: Tab) -> Self {
        self.show(tab, |screen| (screen.access, screen.fence) = (Some(TabStatus::ReadOnly), None))
    }

    pub fn renew(self, tab: Tab, lease: Id, outcome: Outcome) -> Self {
        self.call(Some(tab), LeaseCallKind::Renew { lease, left: TTL }, outcome)
    }

    pub fn release(self, tab: Tab, lease: Id, outcome: Outcome) -> Self {
        self.call(Some(tab), LeaseCallKind::Release { lease }, outcome)
    }

    pub fn force_unlock(self, outcome: Outcome) -> Self {
        self.call(None, LeaseCallKind::ForceUnlock, outcome)
    }
}

/// Verdicts.
impl History {
    pub fn unowned_files(&self) -> Vec<Subject> {
        self.judge.unowned_files().cloned().collect()
    }

    /// Nothing failed, and this property had the chance to.
    #[track_caller]
    pub fn upholds(&self, property: Property) {
        assert_eq!(self.findings.violations, []);
        assert!(self.findings.was_checked(property), "{property} was not checked");
    }

    /// This is the one thing that the judge found.
    #[track_caller]
    pub fn breaks(&self, property: Property, finding: Finding) {
        assert_eq!(finding.property(), property);
        assert_eq!(self.findings.violations, [finding]);
    }
}
