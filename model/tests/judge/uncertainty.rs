//! A history that could be correct raises no alarm, and one that cannot be still does.

use syncproof_model::Outcome::{Done, Unknown};
use syncproof_model::Property::*;
use syncproof_model::judge::Finding::*;
use syncproof_model::{Change, Fault, LeaseCallKind};

use crate::history::*;
use crate::leases::{contended, written};

/// Each span of 0, 1 or 2 ms that starts within 3 ms of `time`.
fn spans_near(time: u64) -> impl Iterator<Item = (u64, u64)> {
    (time - 3..=time + 3).flat_map(|earliest| (0..3).map(move |width| (earliest, earliest + width)))
}

#[test]
fn an_alarm_means_that_no_times_within_the_spans_would_do() {
    for first in spans_near(10) {
        for second in spans_near(10 + TTL) {
            let ready = History::default().open(A, model(), "").open(B, model(), "");
            let granted = ready.between(first.0, first.1).lock(A, 1).edit(A, 'a').save(A);
            let later = granted.between(second.0, second.1);
            let times =
                || (first.0..=first.1).flat_map(|f| (second.0..=second.1).map(move |s| (f, s)));
            let is_quiet = |history: History| history.findings.violations.is_empty();
            let (may_be_over, may_be_live) =
                (times().any(|(f, s)| s >= f + TTL), times().any(|(f, s)| s < f + TTL));
            assert_eq!(is_quiet(later.clone().grant(B, 2)), may_be_over, "{first:?} {second:?}");
            assert_eq!(is_quiet(later.accept(A)), may_be_live, "{first:?} {second:?}");
        }
    }
}

#[test]
fn a_release_near_the_end_may_be_recorded_as_either() {
    for change in [Change::Release, Change::Expiry] {
        let history = locked().turn_read_only(A).between(TTL - 1, TTL + 1).release(A, 1, Done);
        history.record(1, change).end().upholds(Audited);
    }
}

#[test]
fn a_step_of_the_servers_clock_moves_a_leases_end_by_that_much() {
    let ahead = || contended().fault(Fault::ServerClockStepped(100));
    ahead().at(TTL - 100).grant(B, 2).upholds(OneGrant);
    ahead().at(TTL - 101).grant(B, 2).breaks(OneGrant, TwoGrants(model(), Some(A), Some(B)));
    let behind = || written().fault(Fault::ServerClockStepped(-100));
    behind().at(TTL + 99).accept(A).upholds(FencedWrites);
    behind().at(TTL + 100).accept(A).breaks(FencedWrites, UnfencedWrite(A.device, model()));
}

#[test]
fn an_unanswered_release_or_force_unlock_may_or_may_not_have_ended_the_lease() {
    for history in [written().release(A, 1, Unknown), written().force_unlock(Unknown)] {
        history.clone().grant(B, 2).upholds(OneGrant);
        history.clone().accept(A).upholds(FencedWrites);
        history.at(TTL).accept(A).breaks(FencedWrites, UnfencedWrite(A.device, model()));
    }
}

#[test]
fn an_unanswered_renewal_may_or_may_not_have_extended_the_lease() {
    let unanswered = || written().at(100).renew(A, 1, Unknown);
    unanswered().at(TTL).grant(B, 2).upholds(OneGrant);
    unanswered().at(TTL).accept(A).upholds(FencedWrites);
    unanswered().grant(B, 2).breaks(OneGrant, TwoGrants(model(), Some(A), Some(B)));
}

#[test]
fn an_unanswered_acquire_is_no_second_grant() {
    let acquire = LeaseCallKind::Acquire { lease: 2, fence: 2, left: TTL };
    contended().call(Some(B), acquire, Unknown).end().upholds(OneGrant);
}

#[test]
fn an_unanswered_call_that_ended_the_lease_needs_no_expiry_in_the_history() {
    let free = || contended().turn_read_only(A);
    for (history, change) in [
        (free().release(A, 1, Unknown), Change::Release),
        (free().force_unlock(Unknown), Change::ForceUnlock),
    ] {
        history.record(1, change).lock(B, 2).end().upholds(Audited);
    }
}

#[test]
fn an_unanswered_call_may_take_effect_after_a_later_one() {
    contended().release(A, 1, Unknown).renew(A, 1, Done).grant(B, 2).upholds(OneGrant);
    contended().force_unlock(Unknown).renew(A, 1, Done).grant(B, 2).upholds(OneGrant);
    written().renew(A, 1, Unknown).renew(A, 1, Done).at(TTL + 1).accept(A).upholds(FencedWrites);
}
