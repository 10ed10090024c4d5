//! A property that nothing could have broken is not reported as checked.

use strum::IntoEnumIterator;
use syncproof_model::Property::{self, *};

use crate::history::*;

fn checked(history: &History) -> Vec<Property> {
    Property::iter().filter(|property| history.findings.was_checked(*property)).collect()
}

#[test]
fn an_empty_history_checks_nothing() {
    assert_eq!(checked(&History::default().at_once(|history| history)), []);
}

#[test]
fn each_step_of_a_save_adds_its_own_properties() {
    assert_eq!(checked(&opened().edit(A, 'a')), [HonestStatus, Isolation]);
    assert_eq!(checked(&saved()), [NoLostEdit, HonestStatus, Isolation]);
    assert_eq!(checked(&saved().send(A)), [NoLostEdit, HonestStatus, Isolation, SingleFlight]);
    assert_eq!(
        checked(&saved().sync(A).end()),
        [NoBlindOverwrite, NoLostEdit, HonestStatus, ExactlyOnce, Isolation, SingleFlight, Drains]
    );
}

#[test]
fn a_lock_with_no_write_says_nothing_of_fencing() {
    assert_eq!(checked(&locked()), [HonestStatus, Isolation, OneGrant, OneOwner, Audited]);
}

#[test]
fn a_locked_save_that_arrives_checks_everything() {
    let history = locked().edit(A, 'a').save(A).sync(A).end();
    Property::iter().for_each(|property| history.upholds(property));
}
