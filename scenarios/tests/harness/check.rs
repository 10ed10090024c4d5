//! `syncproof check`

use serde_json::Value;

use crate::command::{Folder, column};

fn default_suites(folder: &Folder) -> Vec<String> {
    let suites = folder.json("list suites", 0);
    let default = suites.as_array().unwrap().iter().filter(|suite| suite["deep"] == false);
    default.map(|suite| suite["name"].as_str().unwrap().to_owned()).collect()
}

fn states(result: &Value) -> u64 {
    result["states"].as_u64().unwrap()
}

#[test]
fn the_default_suites_hold_and_are_complete() {
    let folder = Folder::new();
    let result = folder.json("check", 0);
    assert_eq!(result["verdict"], "holds");
    assert_eq!(result["complete"], true);
    assert_eq!(result["violations"], Value::Array(Vec::new()));
    assert_eq!(column(&result["suites"], "name"), default_suites(&folder));
    assert!(!folder.path("failures").exists());
}

#[test]
fn a_search_that_is_cut_short_is_never_a_pass() {
    let result = Folder::new().json("check --max-states 10", 3);
    assert_eq!(result["verdict"], "inconclusive");
    assert_eq!(result["complete"], false);
}

#[test]
fn a_users_own_bounds_are_searched_even_if_they_miss_a_moment() {
    let folder = Folder::new();
    let suite = &default_suites(&folder)[0];
    let whole = folder.json(&format!("check {suite}"), 0);
    let small = folder.json(&format!("check {suite} --edits 0 --faults 0 --crashes 0"), 0);
    assert_eq!(column(&small["suites"], "name"), [suite]);
    assert!(states(&small) < states(&whole), "{small}\n{whole}");
}

#[test]
fn the_first_failure_ends_the_search_and_is_written_in_every_form() {
    let folder = Folder::new();
    let ran = folder.run("check --without parent-check --out found --junit ci/junit.xml", 1);
    assert_eq!(ran.stderr, "", "progress is for terminals");
    assert_eq!(ran.stdout.matches("Replay: ").count(), 1, "{}", ran.stdout);
    assert!(ran.stdout.contains("Prevented by: parent-check\n"), "{}", ran.stdout);
    assert!(ran.stdout.contains("Replay: syncproof replay found/no-blind-overwrite.scenario\n"));
    assert!(folder.read("found/no-blind-overwrite.scenario").contains("\nwithout parent-check\n"));
    assert!(folder.read("found/no-blind-overwrite.html").contains("no-blind-overwrite"));
    assert!(folder.read("found/no-blind-overwrite.mmd").contains("sequenceDiagram"));
    assert!(folder.read("ci/junit.xml").contains("<failure"));
}

#[test]
fn a_site_from_searches_that_were_cut_short_is_written_and_is_no_pass() {
    let folder = Folder::new();
    let ran = folder.attempt("report --out site --max-states 200");
    assert!(matches!(ran.code, 1 | 3), "{ran:?}");
    let index = folder.read("site/index.html");
    assert!(index.contains("parent-check") && index.contains("lost-reply"));
    let links = index.split("href=\"").skip(1).filter_map(|rest| rest.split(['"', '#']).next());
    for link in links.filter(|link| !link.contains(':')) {
        assert!(folder.path("site").join(link).exists(), "{link}");
    }
}
