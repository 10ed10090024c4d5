//! The two engines, and how a run is made ready to be read.

use syncproof_core::Safeguard;
use syncproof_model::{Property, Pure, Scenario, Settings, Trace, replay};
use syncproof_reports::Run;

use crate::turmoil::Turmoil;

/// What a scenario runs on. Both give the same observations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Engine {
    /// The real client and server, over HTTP and redb, on a simulated network and disk.
    #[default]
    Turmoil,
    /// The protocol core alone, as the model checker runs it.
    Model,
}

impl Engine {
    /// Runs a scenario.
    pub fn run(self, scenario: &Scenario, settings: &Settings) -> Trace {
        match self {
            Self::Turmoil => replay(scenario, Turmoil::new(), settings),
            Self::Model => replay(scenario, Pure, settings),
        }
    }

    /// Runs a scenario and, if it fails, finds the missing safeguards that would have prevented
    /// that. The result has no `path` yet.
    pub fn explain(self, scenario: Scenario) -> Run {
        let trace = self.run(&scenario, &Settings::default());
        let mut run = Run { scenario, trace, ..Run::default() };
        if let Some(property) = run.failure().map(|failure| failure.property) {
            let missing = run.scenario.without.iter().copied();
            run.prevented_by =
                missing.filter(|rule| self.prevents(*rule, property, &run.scenario)).collect();
        }
        run
    }

    fn prevents(self, safeguard: Safeguard, failed: Option<Property>, scenario: &Scenario) -> bool {
        let mut mended = scenario.clone();
        mended.without.retain(|missing| *missing != safeguard);
        // Another property's failure would end the run before this one had its chance.
        if let Some(property) = failed {
            mended.only = vec![property];
        }
        // Skipping passes over each `expect`, so it cannot show that a failed one now holds.
        let settings =
            Settings { unrecorded: true, skip_diverged: failed.is_some(), ..Settings::default() };
        let trace = self.run(&mended, &settings);
        let rerun = Run { scenario: mended, trace, ..Run::default() };
        rerun.failure().is_none() && rerun.trace.diverged.is_none()
    }
}

/// Takes these safeguards away from a scenario too.
pub(crate) fn weaken(scenario: &mut Scenario, without: &[Safeguard]) {
    for safeguard in without {
        if !scenario.without.contains(safeguard) {
            scenario.without.push(*safeguard);
        }
    }
}
