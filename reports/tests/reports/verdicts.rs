//! Only a result that ran whole and found nothing is a pass.

use syncproof_core::Safeguard;
use syncproof_model::{Expectation, Moment, Move, Property, Scenario, Step};
use syncproof_reports::{Check, Necessity, Report, Site, SuiteResult, Verdict};

use crate::runs::{edit_and_save, overwrite, replayed, run, steps, tab};

pub fn suite() -> SuiteResult {
    SuiteResult {
        name: "saves".to_owned(),
        bounds: "1 device, 2 edits".to_owned(),
        states: 12_345,
        complete: true,
        collision_chance: 4e-12,
        moments: vec![(Moment::EditDuringSave, 7)],
        ..SuiteResult::default()
    }
}

pub fn checked(suites: Vec<SuiteResult>) -> Report {
    Report::Check(Check { suites, ..Check::default() })
}

#[test]
fn a_pass_states_its_bounds() {
    let report = checked(vec![suite()]);
    assert_eq!(report.verdict(), Verdict::Holds);
    insta::assert_snapshot!(report.text());
}

#[test]
fn a_search_that_falls_short_is_inconclusive() {
    let cut_short = SuiteResult { complete: false, ..suite() };
    let missed = SuiteResult { moments: vec![(Moment::Takeover, 0)], ..suite() };
    let excused = SuiteResult { moments_optional: true, ..missed.clone() };
    for (suites, reason) in [
        (vec![suite(), cut_short], "the search of saves was cut short"),
        (vec![missed], "saves never reached takeover"),
        (vec![], "nothing was run"),
    ] {
        let report = checked(suites);
        assert_eq!(report.verdict(), Verdict::Inconclusive(reason.to_owned()));
        assert!(report.text().contains(&format!("Inconclusive: {reason}.")));
    }
    let report = checked(vec![excused]);
    assert_eq!(report.verdict(), Verdict::Holds);
    assert!(report.text().contains("missed   takeover"));
}

#[test]
fn a_failure_outranks_a_doubt() {
    let failed = SuiteResult { failures: vec![run(overwrite("a", "b", "e1"))], ..suite() };
    let report = checked(vec![SuiteResult { complete: false, ..suite() }, failed]);
    assert_eq!(report.verdict().exit_code(), 1);
}

#[test]
fn an_admitted_limit_must_happen() {
    let violates = vec![Property::OneOwner];
    let held = run(Scenario { violates, steps: edit_and_save("a", "e1"), ..Scenario::default() });
    assert_eq!(held.violation(), Some("expectation"));

    let mut broken = run(overwrite("a", "b", "e1"));
    assert_eq!(broken.violation(), Some("no-blind-overwrite"));
    broken.scenario.violates = vec![Property::NoBlindOverwrite];
    assert_eq!(broken.verdict(), Verdict::Holds);
}

#[test]
fn a_failed_expect_is_a_violation() {
    let wrong = Step::Expect(Expectation::Shows(tab("a"), Vec::new()));
    let failed = steps([edit_and_save("a", "e1"), vec![wrong]].concat());
    assert_eq!((failed.violation(), failed.steps()), (Some("expectation"), 3));
    assert!(failed.text().contains("expect a shows nothing   <- this fails"));
}

#[test]
fn a_divergence_names_its_step() {
    let diverged = steps(vec![Step::Manual, Step::Move(tab("a"), Move::FinishWrite)]);
    assert_eq!(diverged.verdict().exit_code(), 3);
    assert!(diverged.text().starts_with("INCONCLUSIVE: step 1 could not be taken"));
}

#[test]
fn a_site_passes_only_if_each_safeguard_was_shown_necessary() {
    let Report::Replay(library) = replayed("it", steps(edit_and_save("a", "e1"))) else { panic!() };
    let counterexample = Some(("saves".to_owned(), run(overwrite("a", "b", "e1"))));
    let row = Necessity { safeguard: Safeguard::ParentCheck, covered_by: None, counterexample };
    let check = Check { suites: vec![suite()], ..Check::default() };
    let mut site = Site { check, matrix: vec![row], simulation: None, library };
    assert_eq!(site.verdict(), Verdict::Holds);

    let pages = site.pages();
    let names: Vec<_> = pages.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(names, ["index.html", "without-parent-check.html", "scenario-1.html"]);
    assert!(names[1..].iter().all(|name| pages[0].1.contains(&format!("href=\"{name}\""))));

    site.matrix[0].counterexample = None;
    assert_eq!(site.verdict(), Verdict::Inconclusive("nothing failed without parent-check".into()));
}
