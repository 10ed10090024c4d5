//! Exhaustive search, suite by suite.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use syncproof_core::Safeguard;
use syncproof_model::search::{self, Suite};
use syncproof_model::{Property, Scenario};
use syncproof_reports::{Check, Report, Run, SuiteResult};

use crate::engine::weaken;
use crate::language::unknown;
use crate::{Engine, Error};

/// What to [`check`].
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The suites to search, by name. If there are none, the default suites.
    pub suites: Vec<String>,
    /// Adds the larger suites to the default ones.
    pub deep: bool,
    /// Safeguards to take away.
    pub without: Vec<Safeguard>,
    /// Reports each property that fails in each suite, instead of stopping at the first.
    pub all: bool,
    /// Gives up on a suite after this many states, which is inconclusive.
    pub max_states: Option<u64>,
    /// Bounds to use instead of each suite's own.
    pub bounds: CustomBounds,
}

/// Bounds that replace a suite's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Bounds (each replaces the suite's own)")]
pub struct CustomBounds {
    /// Devices. Those that a suite's own steps name always stay.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=8))]
    pub devices: Option<u8>,
    /// Edits in a run.
    #[arg(long, value_name = "N")]
    pub edits: Option<u8>,
    /// Other steps by users in a run.
    #[arg(long, value_name = "N")]
    pub actions: Option<u8>,
    /// Faults in a run, crashes apart.
    #[arg(long, value_name = "N")]
    pub faults: Option<u8>,
    /// Crashes in a run.
    #[arg(long, value_name = "N")]
    pub crashes: Option<u8>,
    /// Times that the clock moves on in a run.
    #[arg(long, value_name = "N")]
    pub waits: Option<u8>,
    /// Messages in flight at once.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub in_flight: Option<u8>,
}

impl CustomBounds {
    fn apply(self, suite: &mut Suite) {
        if let Some(devices) = self.devices {
            suite.set_devices(devices);
        }
        let bounds = &mut suite.bounds;
        bounds.edits = self.edits.unwrap_or(bounds.edits);
        bounds.actions = self.actions.unwrap_or(bounds.actions);
        bounds.faults = self.faults.unwrap_or(bounds.faults);
        bounds.crashes = self.crashes.unwrap_or(bounds.crashes);
        bounds.waits = self.waits.unwrap_or(bounds.waits);
        bounds.in_flight = self.in_flight.unwrap_or(bounds.in_flight);
    }
}

/// How far a search has got, for another thread to read.
#[derive(Default)]
pub(crate) struct Progress {
    suite: Mutex<String>,
    states: Arc<AtomicU64>,
}

impl Progress {
    pub(crate) fn line(&self) -> String {
        let states = self.states.load(Ordering::Relaxed);
        format!("{}: {states} states", self.suite.lock().expect("no holder panics"))
    }

    fn begin(&self, suite: String) {
        *self.suite.lock().expect("no holder panics") = suite;
        self.states.store(0, Ordering::Relaxed);
    }
}

/// Searches every run within each suite's bounds, from the smallest suite up.
pub fn check(options: &CheckOptions) -> Result<Report, Error> {
    options.search(&Progress::default()).map(Report::Check)
}

impl CheckOptions {
    /// The suites that these options ask for, smallest first and with their bounds set.
    pub(crate) fn selected(&self) -> Result<Vec<Suite>, Error> {
        let mut suites = search::suites(self.deep || !self.suites.is_empty());
        let is = |suite: &Suite, name: &str| suite.name.eq_ignore_ascii_case(name);
        if let Some(name) = self.suites.iter().find(|name| !suites.iter().any(|it| is(it, name))) {
            return Err(Error::Input(unknown("suite", name, suites.iter().map(|it| it.name))));
        }
        suites.retain(|it| self.suites.is_empty() || self.suites.iter().any(|name| is(it, name)));
        suites.iter_mut().for_each(|suite| self.bounds.apply(suite));
        Ok(suites)
    }

    pub(crate) fn search(&self, progress: &Progress) -> Result<Check, Error> {
        let suites = self.selected()?;
        let mut check = Check { without: self.without.clone(), suites: Vec::new() };
        for (suite, number) in suites.iter().zip(1..) {
            progress.begin(format!("{} ({number} of {})", suite.name, suites.len()));
            let result = self.search_one(suite, progress);
            let is_last = !self.all && !result.failures.is_empty();
            check.suites.push(result);
            if is_last {
                break;
            }
        }
        Ok(check)
    }

    fn search_one(&self, suite: &Suite, progress: &Progress) -> SuiteResult {
        #[expect(clippy::disallowed_methods, reason = "the time is only reported")]
        let started = Instant::now();
        let options = search::Options {
            without: self.without.clone(),
            every_property: self.all,
            max_states: self.max_states,
            progress: progress.states.clone(),
        };
        let searched = search::check(suite, &options);
        let failures = searched.counterexamples.into_iter();
        SuiteResult {
            name: suite.name.to_owned(),
            about: suite.about.to_owned(),
            bounds: suite.describe(),
            states: searched.states,
            complete: searched.complete,
            wall: started.elapsed(),
            collision_chance: searched.collision_chance,
            moments: suite.moments.iter().map(|it| (*it, searched.moments.get(*it))).collect(),
            // A suite promises its moments only for its own bounds and the whole protocol.
            moments_optional: !self.without.is_empty() || self.bounds != CustomBounds::default(),
            failures: failures.map(|(property, it)| self.explain(suite, property, it)).collect(),
        }
    }

    fn explain(&self, suite: &Suite, property: Property, mut scenario: Scenario) -> Run {
        weaken(&mut scenario, &self.without);
        let mut run = Engine::Model.explain(scenario);
        let failure = run.failure().filter(|failure| failure.property == Some(property));
        let Some(failure) = failure else {
            panic!(
                "a run that violated {property} in the search does not replay:\n{}",
                run.scenario
            )
        };
        run.scenario.description = format!(
            "{property}: {}.\nFound by `syncproof check` in the suite {}.",
            failure.sentence, suite.name
        );
        run
    }
}
