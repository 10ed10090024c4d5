//! Take any safeguard away, and the search finds a failure that the real runtime has too.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use strum::IntoEnumIterator;
use syncproof::Safeguard;

use crate::command::{Folder, column};

#[test]
fn each_one_is_necessary() {
    // Goes on past a failure, so that one run names all the safeguards that have one.
    let unproven =
        Safeguard::iter().filter(|safeguard| catch_unwind(|| prove(*safeguard)).is_err());
    assert_eq!(unproven.collect::<Vec<_>>(), []);
}

fn prove(safeguard: Safeguard) {
    let folder = Folder::new();
    let violation = &folder.json(&format!("check --without {safeguard}"), 1)["violations"][0];
    assert_eq!(violation["prevented_by"][0], safeguard.to_string());
    folder.assert_replays(violation);
    folder.run(&format!("replay {} --safeguards-on", violation["scenario"].as_str().unwrap()), 0);
}

#[test]
fn naive_autosave_loses_an_edit_and_overwrites_another() {
    assert_violates("saves tabs --design naive-autosave", ["no-lost-edit", "no-blind-overwrite"]);
}

#[test]
fn naive_locks_give_two_owners_and_lose_an_edit() {
    // Without its safeguards the suite is far larger, and these failures lie early in it.
    let search = "lease-outbox --design naive-locks --max-states 200000";
    assert_violates(search, ["one-owner", "no-lost-edit"]);
}

fn assert_violates(search: &str, properties: [&str; 2]) {
    let folder = Folder::new();
    let violations = &folder.json(&format!("check {search}"), 1)["violations"];
    let found = column(violations, "property");
    assert!(properties.iter().all(|property| found.contains(property)), "{found:?}");
    assert_eq!(BTreeSet::from_iter(column(violations, "scenario")).len(), found.len());
    violations.as_array().unwrap().iter().for_each(|violation| folder.assert_replays(violation));
}
