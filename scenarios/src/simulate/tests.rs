//! What the generator promises, and the ways in which a batch refuses to pass.

use std::collections::BTreeSet;

use syncproof_model::{DeviceStep, ServerStep, Step, UserStep};

use super::*;

fn options() -> SimulateOptions {
    SimulateOptions { engine: Engine::Model, ..SimulateOptions::default() }
}

fn scenarios() -> impl Iterator<Item = Scenario> {
    (0..300).map(|index| options().run_one(index).scenario)
}

#[test]
fn runs_use_every_kind_of_step_and_can_be_read_back() {
    let mut lines = BTreeSet::new();
    for scenario in scenarios() {
        assert_eq!(crate::parse("run", &scenario.to_string()).unwrap(), scenario);
        lines.extend(scenario.to_string().lines().map(str::to_owned));
    }
    let kinds = "a open,a.3 edit,h edit,a attach,a save,a resolve keep-local,a resolve open-cloud,\
        a resolve duplicate,a restore,a retry,a hide,a show,a freeze,a close,a login b,\
        a lock Art\\,a unlock,admin force-unlock,partition a,partition from,partition to,heal,\
        hold requests,hold replies,hold broadcasts,hold writes,hold replication,replicate,\
        lose request,lose reply,duplicate request,fail request,crash a.2,crash b,crash server,\
        restart a,restart server,tear,pause,sleep,expire-login,wait,clock a +,clock a -,\
        clock server,drift,disk a full,wipe,backup server,restore server,failover,route a edge,\
        channel storage-events";
    for kind in kinds.split(',') {
        assert!(lines.iter().any(|line| line.starts_with(kind)), "no run has `{kind}`");
    }
}

#[test]
fn runs_keep_to_the_assumptions_about_clocks() {
    for scenario in scenarios() {
        let [mut sleep, mut lock, mut step_back] = [const { BTreeSet::new() }; 3];
        for step in &scenario.steps {
            match step {
                Step::Server(ServerStep::Clock(by)) => assert!(*by < 0),
                Step::Device(_, DeviceStep::Drift(ppm)) => assert!(ppm.abs() <= 9_000),
                Step::Device(device, DeviceStep::Sleep) => _ = sleep.insert(device),
                Step::Device(device, DeviceStep::Clock(..0)) => _ = step_back.insert(device),
                Step::User(tab, UserStep::Lock(_)) => _ = lock.insert(&tab.device),
                _ => {}
            }
        }
        assert!((&sleep & &lock).is_disjoint(&step_back), "{scenario}");
    }
}

#[test]
fn a_repeat_that_differs_and_a_panic_are_both_noticed() {
    let held = Ok(Trace::default());
    let other = Ok(Trace { digest: 1, ..Trace::default() });
    assert_eq!(Cause::of_both(&held, Some(&held)), None);
    assert_eq!(Cause::of_both(&held, Some(&other)), Some(Cause::Unrepeatable));

    let panicked = caught(|| panic!("broken at {}", held.is_ok()));
    assert_eq!(panicked, Err("broken at true".to_owned()));
    assert_eq!(Cause::of(&panicked), Some(Cause::Panicked));
}

#[test]
fn a_run_that_does_not_go_wrong_again_leaves_the_batch_in_doubt() {
    for cause in [Cause::Unrepeatable, Cause::Panicked, Cause::Failed(None, "once only")] {
        let scenario = crate::parse("run", "a edit e1").unwrap();
        let mut tally = Tally::default();
        let (trace, cause) = (Trace::default(), Some(cause));
        tally.count(Outcome { seed: 42, scenario, trace, cause, is_repeated: false });
        let (findings, doubt) = options().explain(tally.groups);
        assert!(findings.is_empty());
        assert!(doubt.unwrap().contains("seed 42"));
    }
}
