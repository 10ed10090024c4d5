//! One file has one lock, however its path is spelled.

use proptest::prelude::*;
use proptest::sample::select;
use syncproof_core::message::{Denial, Reply, Request};
use syncproof_core::{Doc, Safeguards};
use unicode_normalization::UnicodeNormalization;

use crate::seeded;
use crate::store::{Server, acquire};

/// Some spelling of the path with these parts.
fn spelling(parts: &[String]) -> impl Strategy<Value = String> + use<> {
    let part = |name: &String| {
        let cased = select(vec![name.clone(), name.to_uppercase(), name.to_lowercase()]);
        let detour = select(&["", "", "./", "/", "old/../", r"a\b\..\..\"][..]);
        (detour, cased, any::<bool>(), select(&["/", r"\"][..])).prop_map(
            |(detour, name, is_composed, slash)| {
                let name: String =
                    if is_composed { name.nfc().collect() } else { name.nfd().collect() };
                format!("{slash}{detour}{name}")
            },
        )
    };
    (parts.iter().map(part).collect::<Vec<_>>(), 0..2usize)
        .prop_map(|(parts, skip)| parts.concat()[skip..].to_owned())
}

fn two_spellings() -> impl Strategy<Value = (String, String)> {
    prop::collection::vec("[a-cA-CéÅñßẞΣσςΐᾳİǆяЖ한글 _]{1,5}(\\.psd)?", 1..4)
        .prop_flat_map(|parts| (spelling(&parts), spelling(&parts)))
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn every_spelling_is_one_lock_and_the_first_is_shown((first, other) in two_spellings()) {
        let mut server = Server::default();
        let grant = server.grant("ann", &first);
        let refusal = server.ask("bob", &acquire(&other));
        prop_assert!(
            matches!(&refusal, Reply::Denied(Denial::Held(held)) if held.path == first),
            "{refusal:?}"
        );
        server.ask("ann", &Request::Release(other.as_str().into(), grant.token));
        prop_assert_eq!(server.grant("bob", &other).fence, grant.fence + 1);
        let shown = server.ask("eve", &Request::Query(other.into()));
        prop_assert!(
            matches!(&shown, Reply::Holder(Some(held)) if held.path == first && held.user == "bob"),
            "{shown:?}"
        );
    }

    /// A device sends canonical names, and the server folds them again.
    #[test]
    fn folding_twice_changes_nothing(path in "(\\PC|\\p{Cased_Letter}|[\u{300}-\u{36f}/\\\\.]){0,12}") {
        let once = Doc::asset(path).canonical(Safeguards::ALL);
        prop_assert_eq!(once.as_ref().and_then(|doc| doc.canonical(Safeguards::ALL)), once);
    }
}

#[test]
fn paths_that_only_look_alike_are_separate_locks() {
    let mut server = Server::default();
    for path in ["a/b", "ab", "b/a", "a", "a/...", "a/ b", "cafe", "café"] {
        assert_eq!(server.grant("ann", path).fence, 1);
    }
}

#[test]
fn a_path_that_names_nothing_or_leaves_the_workspace_is_refused() {
    let mut server = Server::default();
    for path in ["", "/", ".", "a/..", "../a", r"a\..\..\b"] {
        let message = format!("{path:?} is empty or leads outside the workspace");
        assert_eq!(server.ask("ann", &acquire(path)), Reply::error(400, message));
    }
    assert!(server.records.is_empty());
}
