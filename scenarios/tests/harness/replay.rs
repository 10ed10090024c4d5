//! `syncproof replay`

use crate::command::{ENGINES, Folder, column};

const OVERWRITE: &str = "without parent-check\n\
    actors a b\npartition b\nb edit e1\nb save\na edit e2\na save\nheal b\nwait 1m\n";

/// The digest changes with any change to the protocol's messages, which these tests are not about.
fn without_digest(text: &str) -> &str {
    text.split_once(" (digest ").expect("the last line gives the digest").0
}

#[test]
fn a_pass_says_what_ran() {
    let folder = Folder::with("mine.scenario", "a edit e1\nlose reply a\na save\nwait 1m\n");
    insta::assert_snapshot!(without_digest(&folder.run("replay mine.scenario", 0).stdout));
}

#[test]
fn a_failure_reads_on_one_screen() {
    let folder = Folder::with("mine.scenario", OVERWRITE);
    insta::assert_snapshot!(without_digest(&folder.run("replay mine.scenario", 1).stdout));
}

#[test]
fn a_walk_shows_each_node_after_each_step() {
    let folder = Folder::with("mine.scenario", "a edit e1\na save\n");
    insta::assert_snapshot!(without_digest(&folder.run("replay mine.scenario --step", 0).stdout));
}

#[test]
fn a_failed_expect_is_a_violation() {
    let folder = Folder::with("mine.scenario", "a edit e1\nexpect server has e1\n");
    let violation = &folder.json("replay mine.scenario", 1)["violations"][0];
    assert_eq!(violation["property"], "expectation");
    assert_eq!(violation["scenario"], "mine.scenario");
    folder.assert_replays(violation);
}

#[test]
fn a_step_that_cannot_be_taken_is_inconclusive() {
    let folder =
        Folder::with("mine.scenario", "manual\na edit e1\ndeliver reply a save doc [e1]\n");
    for engine in ENGINES {
        let result = folder.json(&format!("replay mine.scenario --engine {engine}"), 3);
        assert_eq!(result["verdict"], "inconclusive");
    }
}

#[test]
fn an_admitted_limit_passes_only_if_just_that_happens() {
    let both = "violates no-blind-overwrite no-lost-edit";
    for (text, code) in [
        (format!("{both}\n{OVERWRITE}"), 0),
        (format!("violates no-blind-overwrite\n{OVERWRITE}"), 1),
        (format!("{both} one-owner\n{OVERWRITE}"), 1),
        (format!("{both}\n{OVERWRITE}expect server has e2\n"), 1),
        (format!("{both}\na edit e1\n"), 1),
    ] {
        Folder::with("limit.scenario", text).run("replay limit.scenario", code);
    }
}

#[test]
fn a_failure_passes_with_the_safeguards_back_on() {
    let folder = Folder::with("mine.scenario", format!("{OVERWRITE}expect server has e1\n"));
    folder.run("replay mine.scenario --safeguards-on", 0);
}

#[test]
fn only_the_safeguard_that_matters_is_said_to_prevent_a_failure() {
    let folder = Folder::with("mine.scenario", OVERWRITE);
    let ran = folder.run("replay mine.scenario --without canonical-paths", 1);
    assert!(ran.stdout.contains("Prevented by: parent-check\n"), "{}", ran.stdout);
}

#[test]
fn a_failure_under_flags_replays_without_them_and_spares_its_source() {
    let text = OVERWRITE.replace("without parent-check", "# Mine.");
    let folder = Folder::with("failures/mine.scenario", &text);
    let result = folder.json("replay failures/mine.scenario --without parent-check", 1);
    folder.assert_replays(&result["violations"][0]);
    assert_eq!(folder.read("failures/mine.scenario"), text);
}

#[test]
fn a_folder_is_run_to_its_end_past_a_failure() {
    let folder = Folder::with("mine/1.scenario", OVERWRITE);
    folder.write("mine/2.scenario", "a edit e1\n");
    folder.write("mine/3.scenario", "a edit e1\nexpect a is synced\nexpect a is saved\n");
    folder.write("mine/notes.txt", "not a scenario");
    let result = folder.json("replay mine lost-reply", 1);
    assert_eq!(column(&result["violations"], "property"), ["no-blind-overwrite", "expectation"]);
    assert_eq!(result["scenarios"].as_array().unwrap().len(), 4);
}

#[test]
fn the_digest_is_the_same_in_another_process_and_differs_for_another_run() {
    let digest = |name| Folder::new().json(&format!("replay {name}"), 0)["digest"].clone();
    assert_eq!(digest("lost-reply"), digest("lost-reply"));
    assert_ne!(digest("lost-reply"), digest("lost-request"));
}
