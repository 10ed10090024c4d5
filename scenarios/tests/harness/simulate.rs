//! Random simulation finds what is broken, shrinks it, and gives the same result every time.

use std::num::NonZeroUsize;

use strum::IntoEnumIterator;
use syncproof::{Engine, SimulateOptions, parse, simulate};
use syncproof_core::Safeguard;
use syncproof_model::{Scenario, Settings};
use syncproof_reports::{Report, Simulation};

use crate::command::Folder;

fn on_model(runs: u64, without: &[Safeguard]) -> SimulateOptions {
    let (runs, without) = (Some(runs), without.to_vec());
    SimulateOptions { engine: Engine::Model, runs, without, ..SimulateOptions::default() }
}

fn batch(options: &SimulateOptions) -> Simulation {
    let Report::Simulation(batch) = simulate(options) else { panic!("not a simulation") };
    assert_eq!(batch.inconclusive, None);
    *batch
}

fn cause(scenario: &Scenario) -> Option<&'static str> {
    let trace = Engine::Model.run(scenario, &Settings::default());
    trace.failures.first().map(|failure| failure.cause)
}

#[test]
fn the_whole_protocol_holds_and_every_moment_is_reached() {
    let batch = batch(&on_model(1_000, &[]));
    assert!(batch.findings.is_empty(), "{}", Report::Simulation(Box::new(batch)).text());
    assert_eq!((batch.runs, batch.repeated), (1_000, 50));
    for (moment, count) in batch.moments.iter() {
        assert!(count > 0, "{moment} was never reached");
    }
}

#[test]
fn the_lack_of_each_safeguard_is_found_and_shrunk() {
    for safeguard in Safeguard::iter() {
        let batch = batch(&SimulateOptions { fail_fast: true, ..on_model(5_000, &[safeguard]) });
        let runs = batch.findings.iter().map(|finding| &finding.run);
        let shortest = runs.min_by_key(|run| run.steps());
        let run = shortest.unwrap_or_else(|| panic!("nothing fails without {safeguard}"));
        assert!(run.steps() <= 25, "{}", run.scenario);
        assert_eq!(run.prevented_by, [safeguard], "{}", run.scenario);
    }
}

#[test]
fn failures_are_grouped_by_cause_and_no_step_of_one_can_go() {
    let batch = batch(&on_model(200, &[Safeguard::ParentCheck, Safeguard::FenceWrites]));
    assert_eq!(batch.runs, 200);
    assert!(batch.findings.len() > 1 && batch.findings.iter().any(|finding| finding.runs > 1));
    let mut seen = Vec::new();
    for finding in &batch.findings {
        let failure = finding.run.failure().unwrap();
        assert!(!seen.contains(&(failure.property, failure.cause)));
        seen.push((failure.property, failure.cause));

        let written = parse("finding", &finding.run.scenario.to_string()).unwrap();
        assert_eq!(cause(&written), Some(failure.cause));
        for index in 0..written.steps.len() {
            let mut shorter = written.clone();
            shorter.steps.remove(index);
            assert_ne!(cause(&shorter), Some(failure.cause), "step {index} of\n{written}");
        }
    }
}

#[test]
fn a_findings_seed_repeats_its_run_alone() {
    let without = [Safeguard::TokenCheckedRenewal];
    let found = batch(&on_model(200, &without)).findings.remove(0);
    let alone = batch(&SimulateOptions { seed: found.seed, ..on_model(1, &without) });
    assert_eq!(alone.findings[0].run.scenario, found.run.scenario);
}

#[test]
fn threads_change_nothing_and_the_seed_does() {
    let result = |threads, seed| {
        let threads = NonZeroUsize::new(threads);
        let batch =
            batch(&SimulateOptions { threads, seed, ..on_model(60, &[Safeguard::KeepBoth]) });
        let findings = batch.findings.into_iter().map(|it| (it.seed, it.runs, it.run.scenario));
        (batch.digest, batch.steps, findings.collect::<Vec<_>>())
    };
    assert_eq!(result(1, 7), result(5, 7));
    assert_ne!(result(1, 7).0, result(1, 8).0);
}

#[test]
fn another_process_on_the_other_engine_gives_the_same_digest() {
    let theirs = Folder::new().json("simulate --engine turmoil --runs 30", 0);
    let ours: serde_json::Value = simulate(&on_model(30, &[])).json().parse().unwrap();
    assert!(!ours["digest"].is_null());
    assert_eq!(theirs["digest"], ours["digest"]);
}

#[test]
fn a_failure_is_written_as_a_file_that_replays() {
    let folder = Folder::new();
    let report = folder.json("simulate --runs 10 --without keep-both", 1);
    folder.assert_replays(&report["violations"][0]);
}

#[test]
fn no_runs_is_never_a_pass() {
    assert_eq!(simulate(&on_model(0, &[])).verdict().name(), "inconclusive");
    assert!(Folder::new().run("simulate --runs 0", 2).stderr.contains("--runs"));
}
