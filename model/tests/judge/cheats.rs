//! Doing nothing breaks no safety property. It must not pass.

use syncproof_model::Property::Drains;
use syncproof_model::judge::Finding::*;
use syncproof_model::{Act, Choice, Holding, LeaseCallKind, Observation, Outcome, TabStatus};

use crate::history::*;

#[test]
fn a_client_that_never_sends_fails() {
    saved().end().breaks(Drains, NeverSent(marks("a")));
}

#[test]
fn a_client_that_keeps_only_a_draft_and_closes_fails() {
    let history = saved().store(A, |holding| holding.outbox = None).close(A);
    history.end().breaks(Drains, NeverSent(marks("a")));
}

#[test]
fn a_client_that_always_says_conflict_fails() {
    saved().park(A, TabStatus::Conflict).end().breaks(Drains, FalseConflict(A.device, plan()));
}

#[test]
fn a_client_that_calls_each_save_a_conflict_between_tabs_fails() {
    let fork = Holding { forks: vec![(None, marks("a"))], ..Holding::default() };
    let history = saved().store(A, |holding| *holding = fork);
    history.end().breaks(Drains, FalseConflict(A.device, plan()));
}

#[test]
fn a_server_that_always_says_conflict_fails() {
    saved().conflict(A, "").end().breaks(Drains, FalseConflict(A.device, plan()));
}

#[test]
fn a_client_that_always_says_rejected_fails() {
    saved().park(A, TabStatus::Rejected).end().breaks(Drains, NeverSent(marks("a")));
}

#[test]
fn a_client_that_sets_everything_aside_fails() {
    saved().set_aside(A, "").end().breaks(Drains, NeverSent(marks("a")));
}

#[test]
fn a_holder_that_backs_everything_up_under_a_live_lease_fails() {
    let history = locked().edit(A, 'a').save(A).set_aside(A, "");
    history.end().breaks(Drains, NeverSent(marks("a")));
}

#[test]
fn one_users_open_cloud_does_not_let_another_device_set_work_aside() {
    let chosen = in_conflict().did(B, Act::Resolve(Choice::OpenCloud, None)).set_aside(B, "a");
    let history = chosen.edit(A, 'c').save(A).set_aside(A, "a");
    history.end().breaks(Drains, NeverSent(marks("c")));
}

#[test]
fn a_server_that_refuses_every_lock_fails() {
    let acquire = LeaseCallKind::Acquire { lease: 0, fence: 0, left: 0 };
    let asked = History::default().open(A, model(), "").did(A, Act::Lock(model()));
    let refused = asked.call(Some(A), acquire, Outcome::Refused);
    let unowned = refused.unowned_files();
    assert_eq!(unowned, [model()], "the judge names the files for a newcomer to try");
    refused.see(Observation::Ended(unowned)).breaks(Drains, LockStuck(model()));
    assert_eq!(locked().unowned_files(), []);
}
