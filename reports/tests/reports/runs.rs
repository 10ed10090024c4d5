//! The runs that the tests report on.

use syncproof_core::Safeguard;
use syncproof_model::{DeviceStep, Pure, Scenario, Settings, Step, TabName, UserStep, replay};
use syncproof_reports::{Replay, Replayed, Report, Run};

pub fn tab(device: &str) -> TabName {
    TabName { device: device.into(), number: 1 }
}

pub fn user(device: &str, step: UserStep) -> Step {
    Step::User(tab(device), step)
}

pub fn edit_and_save(device: &str, mark: &str) -> Vec<Step> {
    vec![user(device, UserStep::Edit(mark.into())), user(device, UserStep::Save)]
}

pub fn run(scenario: Scenario) -> Run {
    let trace = replay(&scenario, Pure, &Settings::default());
    let prevented_by = scenario.without.clone();
    Run { scenario, trace, path: "failures/it.scenario".into(), page: None, prevented_by }
}

pub fn steps(steps: Vec<Step>) -> Run {
    run(Scenario { steps, ..Scenario::default() })
}

pub fn replayed(name: &str, run: Run) -> Report {
    let scenarios = vec![Replayed { name: name.to_owned(), run, ..Replayed::default() }];
    Report::Replay(Replay { engine: "model".to_owned(), scenarios })
}

/// The second device saves over an edit that it never saw.
pub fn overwrite(first: &str, second: &str, mark: &str) -> Scenario {
    let actors = vec![Step::Actors(vec![tab(first), tab(second)])];
    let typing = vec![user(second, UserStep::Edit("e2".into()))];
    let steps = [actors, typing, edit_and_save(first, mark), vec![user(second, UserStep::Save)]];
    Scenario { without: vec![Safeguard::ParentCheck], steps: steps.concat(), ..Scenario::default() }
}

/// A holder is cut off, and its lock is handed on while it still shows `owner`.
pub fn two_owners(path: &str) -> Scenario {
    let steps = vec![
        user("a", UserStep::Lock(path.into())),
        Step::Device("a".into(), DeviceStep::Partition),
        Step::Wait(120_000),
        Step::ForceUnlock(path.into()),
        user("b", UserStep::Lock(path.into())),
    ];
    Scenario { without: vec![Safeguard::RevokeThenWait], steps, ..Scenario::default() }
}

/// One document that grows by an edit every two steps.
pub fn long(length: usize) -> Run {
    steps((1..=length / 2).flat_map(|edit| edit_and_save("a", &format!("e{edit}"))).collect())
}
