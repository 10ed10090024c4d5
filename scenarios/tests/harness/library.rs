//! A test for each built-in scenario, named after it.

use syncproof::{Engine, Run, Scenario, Verdict, library};

include!(concat!(env!("OUT_DIR"), "/library_tests.rs"));

fn verify(name: &str) {
    let scenario = library::scenario(name).unwrap();
    assert!(!scenario.description.is_empty(), "an opening comment says what it shows");

    let run = on_both_engines(&scenario);
    assert_eq!(run.verdict(), Verdict::Holds, "{}", run.text());

    for safeguard in &scenario.needs {
        let mut weakened = scenario.clone();
        weakened.without.push(*safeguard);
        let run = on_both_engines(&weakened);
        assert_eq!(run.verdict(), Verdict::Violated, "without {safeguard}: {}", run.text());
    }
}

fn on_both_engines(scenario: &Scenario) -> Run {
    let [model, turmoil] = [Engine::Model, Engine::Turmoil].map(|it| it.explain(scenario.clone()));
    for (ours, theirs) in model.trace.frames.iter().zip(&turmoil.trace.frames) {
        assert_eq!(ours, theirs, "the engines differ without {:?}", scenario.without);
    }
    assert_eq!(model.trace, turmoil.trace);
    turmoil
}
