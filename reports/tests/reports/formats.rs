//! JSON, JUnit, Mermaid and HTML carry the result.

use serde_json::{Value, json};
use syncproof_reports::{Entry, Finding, Report, Simulation, SuiteResult, list_json, list_text};

use crate::runs::{long, overwrite, replayed, run, two_owners};
use crate::verdicts::{checked, suite};

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn json_has_the_fields_that_scripts_rely_on() {
    let failure = run(overwrite("a", "b", "e1"));
    let digest = format!("{:016x}", failure.trace.digest);
    let check = checked(vec![SuiteResult { failures: vec![failure.clone()], ..suite() }]);
    let findings = vec![Finding { run: failure.clone(), seed: 7, runs: 3 }];
    let batch = Simulation { runs: 10, digest: 255, findings, ..Simulation::default() };
    let reports = [check, replayed("it", failure), Report::Simulation(Box::new(batch))];
    let [check, replay, simulation] = reports.map(|report| parsed(&report.json()));

    for report in [&check, &replay, &simulation] {
        assert_eq!(report["verdict"], "violated");
        let violation = &report["violations"][0];
        assert_eq!(violation["property"], "no-blind-overwrite");
        assert_eq!(violation["steps"], 4);
        assert_eq!(violation["scenario"], "failures/it.scenario");
    }
    assert_eq!((&check["states"], &check["complete"]), (&json!(12_345), &json!(true)));
    assert_eq!(replay["digest"], digest);
    assert_eq!(simulation["digest"], "00000000000000ff");
}

#[test]
fn junit_counts_an_inconclusive_suite_as_an_error() {
    let failed = SuiteResult { failures: vec![run(overwrite("a", "b", "e1"))], ..suite() };
    let xml = checked(vec![suite(), failed, SuiteResult { complete: false, ..suite() }]).junit();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let totals = ["tests", "failures", "errors"].map(|key| document.root_element().attribute(key));
    assert_eq!(totals, [Some("3"), Some("1"), Some("1")]);
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let outcomes = cases.map(|case| case.first_element_child().unwrap().tag_name().name());
    assert_eq!(outcomes.collect::<Vec<_>>(), ["system-out", "failure", "error"]);
}

#[test]
fn mermaid_draws_the_messages() {
    insta::assert_snapshot!(run(overwrite("a", "b", "e1")).mermaid());
}

#[test]
fn a_page_marks_two_owners_and_not_one() {
    let overlaps = |page: String| page.matches("class=\"bar overlap").count();
    let mut scenario = two_owners("Hero.uasset");
    assert_eq!(overlaps(run(scenario.clone()).html()), 2);
    scenario.without.clear();
    assert_eq!(overlaps(run(scenario).html()), 0);
}

#[test]
fn a_page_grows_in_step_with_its_run() {
    let (short, long) = (long(500).html().len(), long(2000).html().len());
    assert!(long < short * 9 / 2, "{short} bytes, then {long}");
}

#[test]
fn a_list_shows_only_the_details_that_are_set() {
    let entry = |name: &str, partner| Entry {
        name: name.to_owned(),
        about: "A rule.".to_owned(),
        details: vec![("covered_by", partner)],
    };
    let entries = [entry("one", json!("other")), entry("other", Value::Null)];
    assert_eq!(list_text(&entries), "one    A rule.\n       covered by: other\nother  A rule.\n");
    let first = json!({ "name": "one", "about": "A rule.", "covered_by": "other" });
    assert_eq!(parsed(&list_json(&entries))[0], first);
}
