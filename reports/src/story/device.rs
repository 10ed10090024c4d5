//! What is worth telling of a device: its tabs' screens and its disk.

use syncproof_model::{
    Act, Call, DeviceId, Fault, Holding, Marks, Move, Observation, Property, Screen, Step, Subject,
    Tab, TabStatus, UserStep,
};

use super::state::recoverable;
use super::{Event, Scene, Sight, Story};
use crate::figures::listed;

const STORES: &str = "stores ";

impl Story<'_> {
    /// What the step's own words leave out of an act.
    pub(super) fn detail(&mut self, tab: Tab, act: &Act) -> Option<String> {
        match act {
            Act::Edit(mark) | Act::Attach(mark) => {
                let told = self.screens_told.get_mut(&tab)?;
                let before = told.marks.clone();
                told.marks.insert(*mark);
                (!before.is_empty()).then(|| format!(" on top of {}", self.words.content(&before)))
            }
            Act::Resolve(_, Some(copy)) => {
                Some(format!(", \"{}\"", self.words.names.subject(copy)))
            }
            _ => None,
        }
    }

    /// Tells only where a screen comes to rest, and not each status on the way.
    pub(super) fn screen(
        &mut self,
        tab: Tab,
        now: Option<&Screen>,
        sight: &Sight,
    ) -> Option<Event> {
        let who = self.words.names.tab(tab);
        let Some(now) = now else {
            let last = self.screens_told.remove(&tab)?;
            let holding = self.state.holding(tab.device, &last.account, &last.subject);
            let unsaved = last.marks.minus(&holding.map(recoverable).unwrap_or_default());
            let words = format!("is gone, and {} was not on disk", self.words.marks(&unsaved));
            return (!unsaved.is_empty()).then(|| Event::says(who, words));
        };
        let changes_again =
            |(_, later): &_| matches!(later, Observation::Shows(same, _) if *same == tab);
        if sight.fatal.is_none() && sight.later.iter().any(changes_again) {
            return None;
        }
        let before = self.screens_told.insert(tab, now.clone());
        let words = self.screen_change(before.as_ref(), now, sight)?;
        Some(Event::says(who, words))
    }

    fn screen_change(
        &self,
        before: Option<&Screen>,
        now: &Screen,
        sight: &Sight,
    ) -> Option<String> {
        let before = before.filter(|was| was.subject == now.subject && was.account == now.account);
        let content = before.map_or(!now.marks.is_empty(), |was| was.marks != now.marks);
        let local = before.map_or(TabStatus::Saved, |was| was.local) != now.local;
        let cloud = before.map_or(TabStatus::Synced, |was| was.cloud) != now.cloud;
        let saved = now.local == TabStatus::Saved;
        let typing =
            matches!(sight.step, Some(Step::User(_, UserStep::Edit(_) | UserStep::Attach(_))));
        // `synced` implies `saved`, and `syncing` comes and goes with every attempt.
        let tell_local = local && !typing && !(saved && now.cloud == TabStatus::Synced);
        let tell_cloud = match now.cloud {
            TabStatus::Syncing => false,
            TabStatus::Synced => saved && (cloud || local),
            _ => cloud,
        };
        let untrue = matches!(sight.fatal, Some(Property::HonestStatus | Property::NoLostEdit));
        let (tell_local, tell_cloud) = match untrue && saved {
            true => (now.cloud != TabStatus::Synced, now.cloud == TabStatus::Synced),
            false => (tell_local, tell_cloud),
        };
        // A tab is read-only while it waits for its lock, which is no news.
        let is_answer = |(_, one): &_| matches!(one, Observation::Received(_, Call::Lock(_), _));
        let waiting = matches!(sight.step, Some(Step::User(_, UserStep::Lock(_))))
            && !sight.earlier.iter().any(is_answer);
        let statuses = [
            Some(now.local).filter(|_| tell_local),
            Some(now.cloud).filter(|_| tell_cloud),
            now.access.filter(|_| !waiting && before.and_then(|was| was.access) != now.access),
        ];
        let statuses = listed(statuses.into_iter().flatten().map(|status| format!("\"{status}\"")));
        let content = (content || untrue)
            .then(|| self.words.content(&now.marks) + &self.words.about("in", &now.subject));
        match (content, statuses.is_empty()) {
            (None, true) => None,
            (None, false) => Some(format!("shows {statuses}")),
            (Some(content), true) => Some(format!("shows {content}")),
            (Some(content), false) => Some(format!("shows {content} as {statuses}")),
        }
    }

    /// The tabs that a failed ending leaves short of `synced`, or behind the server.
    pub(super) fn unsettled(&self) -> Vec<Event> {
        let screens = self.state.screens.iter();
        let stuck = screens.filter(|(_, screen)| {
            let head = self.state.head(&screen.subject);
            screen.cloud != TabStatus::Synced || head.is_some_and(|head| head.marks != screen.marks)
        });
        let told = stuck.map(|(tab, Screen { marks, cloud, .. })| {
            let words = format!("still shows {} as \"{cloud}\"", self.words.content(marks));
            Event::says(self.words.names.tab(*tab), words)
        });
        told.collect()
    }

    pub(super) fn refusal(&self, sight: &Sight) -> Option<Event> {
        let names = self.words.names;
        match sight.observation {
            Observation::Refused(tab, reason) => {
                Some(Event::says(names.tab(*tab), format!("is refused: {reason}")))
            }
            Observation::Fault(Fault::WriteFailed(device)) if sight.fine_move().is_none() => {
                Some(Event::says(names.device(*device), "fails to write to disk"))
            }
            _ => None,
        }
    }

    pub(super) fn disk(
        &mut self,
        (device, account, subject): (DeviceId, &str, &Subject),
        now: &Holding,
        sight: &Sight,
        scene: &mut Scene,
    ) -> Option<Event> {
        let empty = Holding::default();
        let before = self.state.holding(device, account, subject).unwrap_or(&empty);
        let words = self.disk_change(subject, before, now)?;
        let Some(stored) = words.strip_prefix(STORES) else {
            return Some(Event::says(self.writer(device, sight), words));
        };
        self.revision_told = now.draft_id;
        // "saves r1" says as much as "saves; stores r1".
        match (sight.step, scene.events.is_empty() && !scene.action.contains('[')) {
            (Some(Step::User(_, UserStep::Save)), true) => scene.action += &format!(" {stored}"),
            (Some(Step::Move(_, Move::FinishWrite)), true) => {
                scene.action += &format!(": {stored}")
            }
            _ => return Some(Event::says(self.writer(device, sight), words)),
        }
        None
    }

    /// The disk is the device's, but a write reads best as the doing of the tab that asked for it.
    fn writer(&self, device: DeviceId, sight: &Sight) -> String {
        let name = self.words.names.device(device);
        match sight.step {
            Some(Step::User(tab, _)) if tab.device == name => tab.to_string(),
            _ => name.to_owned(),
        }
    }

    fn disk_change(&self, subject: &Subject, before: &Holding, now: &Holding) -> Option<String> {
        let words = &self.words;
        let head = self.state.head(subject);
        let unsent = |marks: &Marks| head.map_or(marks.clone(), |head| marks.minus(&head.marks));
        let from_server = head.is_some_and(|head| head.id == now.draft_id);
        let draft = words.revision(now.draft_id, &now.draft);
        let mut parts = Vec::new();
        if now.draft_id != before.draft_id && now.draft_id.is_some() && !from_server {
            let queued = now.outbox.is_some() || unsent(&now.draft).is_empty();
            parts.push(format!(
                "{STORES}{draft}{}",
                if queued { "" } else { " with no outbox entry" }
            ));
        } else if before.outbox.is_none() && now.outbox.is_some() {
            parts.push(format!("puts {draft} in the outbox"));
        } else if let Some(head) = head
            && now.outbox_parent != before.outbox_parent
            && let Some(parent) = now.outbox_parent.filter(|parent| head.id == Some(*parent))
            && !head.marks.minus(&now.draft).is_empty()
        {
            parts.push(format!("takes {} as its base, without its content", words.id(parent)));
        }
        if let Some((_, fork)) = now.forks.last().filter(|_| now.forks != before.forks) {
            parts.push(format!("keeps {} as a conflicting save", words.content(fork)));
        }
        let aside = now.aside.minus(&before.aside);
        if !aside.is_empty() {
            parts.push(format!("sets {} aside", words.marks(&aside)));
        }
        let gone = recoverable(before).minus(&recoverable(now));
        if !gone.is_empty() {
            parts.push(format!("drops {} from its disk", words.marks(&gone)));
        }
        if let (Some(outbox), None, true) = (&before.outbox, &now.outbox, parts.is_empty())
            && !unsent(outbox).is_empty()
        {
            parts.push(format!("takes {} out of its outbox", words.marks(&unsent(outbox))));
        }
        (!parts.is_empty()).then(|| parts.join(" and ") + &words.about("for", subject))
    }
}
