//! The judge's own idea of which paths are one file.

use syncproof_model::Property::{OneGrant, OneOwner};
use syncproof_model::Subject;
use syncproof_model::judge::Finding::{TwoGrants, TwoOwners};

use crate::history::*;

const ONE_FILE: [(&str, &str); 8] = [
    ("art/model.blend", "ART/Model.Blend"),
    ("art/model.blend", r"art\model.blend"),
    ("art/model.blend", "/art//./model.blend"),
    ("art/model.blend", "art/old/older/../../model.blend"),
    ("caf\u{e9}", "CAFE\u{301}"),
    ("\u{d55c}.psd", "\u{1112}\u{1161}\u{11ab}.psd"),
    ("οδος", "ΟΔΟΣ"),
    ("\u{212a}ey", "key"),
];

const TWO_FILES: [(&str, &str); 5] =
    [("a/b", "ab"), ("a/b", "b/a"), ("a/b/../c", "a/b/c"), ("cafe", "caf\u{e9}"), ("a/...", "a")];

fn both_open(one: &str, other: &str) -> History {
    History::default().open(A, Subject::file(one), "").open(B, Subject::file(other), "")
}

#[test]
fn two_spellings_of_one_file_may_not_both_be_locked() {
    for (one, other) in ONE_FILE {
        let (file, history) = (Subject::file(one), both_open(one, other));
        let granted = history.clone().grant(A, 1).grant(B, 2);
        granted.breaks(OneGrant, TwoGrants(file.clone(), Some(A), Some(B)));
        history.own(A, 1).own(B, 2).breaks(OneOwner, TwoOwners(file, A, B));
    }
}

#[test]
fn paths_that_only_look_alike_may() {
    for (one, other) in TWO_FILES {
        both_open(one, other).grant(A, 1).grant(B, 2).own(A, 1).own(B, 2).upholds(OneOwner);
    }
}

#[test]
fn a_documents_name_is_not_a_path() {
    assert_ne!(Subject::document("plan"), Subject::document("PLAN"));
    assert_ne!(Subject::document(Subject::file("plan").name()), Subject::file("plan"));
}
