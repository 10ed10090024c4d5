//! From groups of runs that went wrong to one short scenario for each.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use syncproof_model::Scenario;
use syncproof_reports::Finding;

use super::shrink::shrink;
use super::tally::{Cause, Group};
use super::{SimulateOptions, rerun};
use crate::Engine;

/// A run, shrunk if it goes wrong in the same way when it is replayed.
struct Example {
    cause: Cause,
    seed: u64,
    scenario: Scenario,
}

impl SimulateOptions {
    /// The violations, and what else keeps the batch from passing.
    pub(super) fn explain(&self, groups: BTreeMap<Cause, Group>) -> (Vec<Finding>, Option<String>) {
        let jobs = groups.iter().flat_map(|(cause, group)| {
            group.examples.iter().map(|(seed, scenario)| (*cause, *seed, scenario, OnceLock::new()))
        });
        let jobs: Vec<_> = jobs.collect();
        self.in_parallel(0..jobs.len() as u64, |index| {
            let (cause, seed, scenario, example) = &jobs[index as usize];
            example.get_or_init(|| self.reduce(*cause, *seed, scenario));
        });
        let mut examples: Vec<_> = jobs.into_iter().filter_map(|job| job.3.into_inner()).collect();
        examples.sort_by_key(|it| (it.cause, it.scenario.steps.len(), it.seed));
        examples.dedup_by_key(|it| it.cause);

        let (mut findings, mut doubts) = (Vec::new(), Vec::new());
        for example in examples {
            match example.cause {
                Cause::Failed(..) => findings.push(self.finding(&groups, example)),
                _ => doubts.push(self.doubt(&example)),
            }
        }
        (findings, (!doubts.is_empty()).then(|| doubts.join("; and ")))
    }

    fn reduce(&self, cause: Cause, seed: u64, scenario: &Scenario) -> Example {
        let fails = |engine, scenario: &_| Cause::of(&rerun(engine, scenario)) == Some(cause);
        // The model is many times faster, so it goes first. The engine that found it has the last word.
        let shrunk = [Engine::Model, self.engine]
            .into_iter()
            .filter(|engine| fails(*engine, scenario))
            .map(|engine| shrink(scenario.clone(), |candidate| fails(engine, candidate)))
            .find(|shrunk| fails(self.engine, shrunk));
        match shrunk {
            Some(scenario) => Example { cause, seed, scenario },
            None => Example { cause: Cause::Unrepeatable, seed, scenario: scenario.clone() },
        }
    }

    fn finding(&self, groups: &BTreeMap<Cause, Group>, example: Example) -> Finding {
        let Example { cause, seed, scenario } = example;
        let mut run = self.engine.explain(scenario);
        if let Some((property, failure)) = run.violation().zip(run.failure()) {
            run.scenario.description = format!(
                "{property}: {}.\nFound by `syncproof simulate --runs 1 --seed {seed}`, and shrunk.",
                failure.sentence
            );
        }
        Finding { run, seed, runs: groups[&cause].runs }
    }

    fn doubt(&self, Example { cause, seed, scenario }: &Example) -> String {
        let what = match (cause, rerun(self.engine, scenario)) {
            (Cause::Unrepeatable, _) => {
                return format!(
                    "the run with seed {seed} did not do the same when it was repeated"
                );
            }
            (_, Err(message)) => format!("panicked ({message})"),
            (_, Ok(trace)) => format!("diverged ({})", trace.diverged.unwrap_or_default().1),
        };
        let steps: Vec<_> = scenario.steps.iter().map(ToString::to_string).collect();
        format!("the run with seed {seed} {what}, as do the steps `{}`", steps.join("; "))
    }
}
