//! Turns a run's observations into scenes, which text, Mermaid and HTML then only lay out.

mod action;
mod alarm;
mod device;
mod network;
mod nodes;
mod server;
mod state;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use syncproof_core::Millis;
use syncproof_model::{Act, DeviceId, Frame, Move, Observation, Screen, Step, Tab, UserStep};

pub(crate) use self::nodes::Band;
pub(crate) use self::state::{State, recoverable};
pub(crate) use self::words::Words;
use crate::Run;
use crate::figures::{counted, fold, span};
use crate::verdict::counts;

/// The server's name, as an actor and as a lane.
pub(crate) const SERVER: &str = "server";

/// One step, and what came of it.
#[derive(Default)]
pub(crate) struct Scene {
    /// `3`, or `end`.
    pub(crate) number: String,
    /// Empty if nobody acts.
    pub(crate) who: String,
    pub(crate) action: String,
    pub(crate) began: Millis,
    /// What lasts from the action on.
    pub(crate) bands: Vec<Band>,
    pub(crate) events: Vec<Event>,
    /// What goes wrong in it, in a few words.
    pub(crate) alarm: Option<String>,
}

/// One thing worth telling.
#[derive(Default)]
pub(crate) struct Event {
    pub(crate) time: Millis,
    pub(crate) who: String,
    /// What follows `who` in a sentence. A message that goes without saying has none.
    pub(crate) words: Option<String>,
    pub(crate) message: Option<Message>,
    /// How many more times it happened in this scene.
    pub(crate) repeats: u64,
    /// What lasts from here on.
    pub(crate) bands: Vec<Band>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Message {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) label: String,
    pub(crate) fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Fate {
    Arrives,
    Lost,
    /// It has left, and may arrive in a later scene.
    InFlight,
}

impl Event {
    fn says(who: impl Into<String>, words: impl Into<String>) -> Self {
        Self { who: who.into(), words: Some(words.into()), ..Self::default() }
    }

    /// ` (3 times)`, or nothing.
    pub(crate) fn times(&self) -> String {
        if self.repeats == 0 { String::new() } else { format!(" ({} times)", self.repeats + 1) }
    }
}

impl Scene {
    /// The action and then each consequence, naming an actor or a time when it changes.
    pub(crate) fn clauses(&self) -> Vec<String> {
        let mut told: Vec<_> =
            self.events.iter().filter(|event| event.words.is_some()).map(Ok).collect();
        fold(&mut told, 2, 5, |gone| Err(gone.len()));
        let (mut who, mut time) = (self.who.as_str(), self.began);
        let clauses = told.into_iter().map(|event| {
            let event = match event {
                Ok(event) => event,
                Err(gone) => {
                    who = "";
                    return format!("({gone} more events)");
                }
            };
            let when = match event.time > time {
                true => format!("after {}, ", span(event.time - self.began)),
                false => String::new(),
            };
            let subject = match event.who.as_str() {
                same if same.is_empty() || same == who && when.is_empty() => String::new(),
                SERVER => "the server ".to_owned(),
                other => format!("{other} "),
            };
            (who, time) = (&event.who, event.time);
            format!("{when}{subject}{}{}", event.words.as_deref().unwrap_or(""), event.times())
        });
        [self.action.clone()].into_iter().chain(clauses).collect()
    }
}

/// Walks through a run. Between scenes, `state` is the world as the last one left it.
pub(crate) struct Story<'a> {
    pub(crate) words: Words<'a>,
    pub(crate) state: State,
    run: &'a Run,
    next_frame: usize,
    steps_told: usize,
    manual: bool,
    devices_seen: BTreeSet<DeviceId>,
    /// What the reader knows each tab to show.
    screens_told: BTreeMap<Tab, Screen>,
}

/// An observation in its frame.
struct Sight<'a> {
    step: Option<&'a Step>,
    observation: &'a Observation,
    /// The others of the same instant.
    earlier: &'a [(Millis, Observation)],
    later: &'a [(Millis, Observation)],
    /// Whether a failure was noticed on it.
    fatal: bool,
}

impl Sight<'_> {
    fn fine_move(&self) -> Option<&Move> {
        if let Some(Step::Move(_, fine)) = self.step { Some(fine) } else { None }
    }
}

impl<'a> Story<'a> {
    pub(crate) fn of(run: &'a Run) -> Self {
        Self {
            words: Words::of(&run.trace),
            state: State::default(),
            run,
            next_frame: 0,
            steps_told: 0,
            manual: false,
            devices_seen: BTreeSet::new(),
            screens_told: BTreeMap::new(),
        }
    }

    /// The tabs, with the server between the first half of the devices and the rest.
    pub(crate) fn lanes(&self) -> Vec<String> {
        let tabs = &self.words.tabs;
        let half = tabs.last().map_or(0, |last| last.device.0 / 2);
        let mut lanes: Vec<_> = tabs.iter().map(|tab| self.words.names.tab(*tab)).collect();
        lanes.insert(tabs.iter().filter(|tab| tab.device.0 <= half).count(), SERVER.to_owned());
        lanes
    }

    /// How many frames `state` has taken in.
    pub(crate) fn frames_told(&self) -> usize {
        self.next_frame
    }

    /// The scenes that fit on a screen. One without a number stands for those left out.
    pub(crate) fn abridged(self) -> Vec<Scene> {
        let mut scenes: Vec<_> = self.collect();
        fold(&mut scenes, 6, 24, |gone| {
            let action = format!("({} left out)", counted(gone.len() as u64, "step"));
            Scene { action, ..Scene::default() }
        });
        scenes
    }

    fn scene(&mut self, index: usize, frame: &Frame) -> Scene {
        let step = frame.step.as_ref();
        let (who, action) = action::action(step);
        let mut scene = Scene { who, action, began: self.state.now, ..Scene::default() };
        self.manual |= step == Some(&Step::Manual);

        let (arrival, rest) = frame.observations.split_at(self.arrival(frame));
        for (_, observation) in arrival {
            self.observe(observation);
            self.screens_told = self.state.screens.clone();
        }
        self.state.take(step, &self.words);
        scene.bands = self.bands();

        // What follows a failure would only distract from it.
        let failure = self.run.trace.failures.iter().find(|failure| failure.step == index);
        let fatal = self.run.failure().filter(|failure| failure.step == index);
        let end = fatal.map_or(usize::MAX, |failure| failure.observation + 1);
        let rest = &rest[..end.saturating_sub(arrival.len()).min(rest.len())];
        scene.alarm = failure.map(|failure| self.alarm(failure, None));

        let mut position = arrival.len();
        for instant in rest.chunk_by(|one, other| one.0 == other.0) {
            self.advance(instant[0].0, &mut scene);
            for (at, (_, observation)) in instant.iter().enumerate() {
                let noticed = failure.filter(|failure| failure.observation == position);
                let (earlier, later) = (&instant[..at], &instant[at + 1..]);
                let sight = Sight { step, observation, earlier, later, fatal: noticed.is_some() };
                if let Some(failure) = noticed {
                    scene.alarm = Some(self.alarm(failure, Some(observation)));
                }
                let event = self.tell(&sight, &mut scene);
                self.observe(observation);
                event.into_iter().for_each(|event| self.add(event, &mut scene));
                position += 1;
            }
        }
        if let Some(Step::Wait(time)) = step {
            let end = scene.began + time;
            self.advance(if fatal.is_some() { self.run.trace.simulated } else { end }, &mut scene);
        }
        fold(&mut scene.events, 10, 20, |gone| {
            let last = &gone[gone.len() - 1];
            let words = format!("({} more events)", gone.len());
            Event { time: last.time, bands: last.bands.clone(), ..Event::says("", words) }
        });
        scene
    }

    /// How many of a frame's observations come from an actor's first appearance.
    fn arrival(&self, frame: &Frame) -> usize {
        let mut seen = frame.observations.iter().map(|(_, observation)| observation);
        let is_new = |name: &str| {
            self.words.device_named(name).is_some_and(|id| !self.devices_seen.contains(&id))
        };
        let is_own = |observation: &Observation| match observation {
            Observation::Did(_, act) => !matches!(act, Act::Open(_)),
            other => matches!(other, Observation::Refused(..)),
        };
        match &frame.step {
            Some(Step::User(_, UserStep::Open(_))) => {
                seen.rposition(|one| matches!(one, Observation::Did(_, Act::Open(_)))).unwrap_or(0)
            }
            Some(Step::User(..)) => seen.position(is_own).unwrap_or(0),
            Some(Step::Device(name, _)) if is_new(name) => seen.len(),
            Some(Step::Actors(_) | Step::Expect(_)) => seen.len(),
            _ => 0,
        }
    }

    fn tell(&mut self, sight: &Sight, scene: &mut Scene) -> Option<Event> {
        match sight.observation {
            Observation::Did(tab, act) => {
                scene.action += &self.detail(*tab, act).unwrap_or_default();
                None
            }
            Observation::Shows(tab, screen) => self.screen(*tab, screen.as_ref(), sight),
            _ => self.device(sight).or_else(|| self.network(sight)).or_else(|| self.server(sight)),
        }
    }

    fn observe(&mut self, observation: &Observation) {
        if let Observation::Shows(tab, _) = observation {
            self.devices_seen.insert(tab.device);
        }
        self.state.observe(observation);
    }

    /// Moves the clock. Nobody observes a lease running out, but the reader needs to know.
    fn advance(&mut self, time: Millis, scene: &mut Scene) {
        while let Some(grant) = self.state.expire(time) {
            self.state.now = self.state.now.max(grant.until);
            let (holder, file) =
                (self.words.holder(grant.holder), self.words.about("on", &grant.file));
            self.add(Event::says(SERVER, format!("lets {holder}'s lease{file} expire")), scene);
        }
        self.state.now = self.state.now.max(time);
    }

    fn add(&self, mut event: Event, scene: &mut Scene) {
        // A wait is mostly the same few retries, over and over.
        let retries = scene.events.iter_mut().rev().take_while(|one| one.message.is_some());
        let mut retries = retries.take(12).filter(|one| one.time < self.state.now);
        match retries.find(|one| one.message == event.message && one.words == event.words) {
            Some(first) => first.repeats += 1,
            None => {
                (event.time, event.bands) = (self.state.now, self.bands());
                scene.events.push(event);
            }
        }
    }
}

impl Iterator for Story<'_> {
    type Item = Scene;

    fn next(&mut self) -> Option<Scene> {
        loop {
            let index = self.next_frame;
            let frame = self.run.trace.frames.get(index)?;
            let past_the_end = self.run.failure().is_some_and(|failure| failure.step < index)
                || self.run.trace.diverged.as_ref().is_some_and(|(step, _)| *step <= index);
            if past_the_end {
                return None;
            }
            self.next_frame += 1;
            let scene = self.scene(index, frame);
            match &frame.step {
                None => return Some(Scene { number: "end".to_owned(), ..scene }),
                Some(step) if counts(step) => {
                    self.steps_told += 1;
                    return Some(Scene { number: self.steps_told.to_string(), ..scene });
                }
                Some(_) => {}
            }
        }
    }
}
