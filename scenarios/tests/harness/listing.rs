//! `syncproof list`

use std::collections::BTreeSet;

use strum::IntoEnumIterator;
use syncproof::{Safeguard, library};

use crate::command::{Folder, column};

#[test]
fn every_entry_has_its_own_name_and_a_description() {
    for kind in ["scenarios", "safeguards", "properties", "suites", "designs", "moments"] {
        let folder = Folder::new();
        let rows = folder.json(&format!("list {kind}"), 0);
        let names = column(&rows, "name");
        assert!(names.len() >= 2, "{kind}");
        assert_eq!(BTreeSet::from_iter(&names).len(), names.len(), "{kind}");
        assert!(column(&rows, "about").iter().all(|about| !about.is_empty()), "{kind}");
        let text = folder.run(&format!("list {kind}"), 0).stdout;
        assert!(names.iter().all(|name| text.contains(name)), "{kind}");
    }
}

#[test]
fn the_properties_read_as_promises() {
    insta::assert_snapshot!(Folder::new().run("list properties", 0).stdout);
}

#[test]
fn each_safeguard_is_needed_by_a_built_in_scenario() {
    let needs = library::names().flat_map(|name| library::scenario(name).unwrap().needs);
    assert_eq!(BTreeSet::from_iter(needs), BTreeSet::from_iter(Safeguard::iter()));
}
