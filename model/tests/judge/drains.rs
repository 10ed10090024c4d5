//! `drains`: what must be true once the faults have ended.

use syncproof_model::Property::Drains;
use syncproof_model::judge::Finding::*;
use syncproof_model::{Act, Answer, Change, Choice, Outcome, TabStatus};

use crate::history::*;
use crate::leases::written;

#[test]
fn an_edit_may_arrive_wait_in_a_true_conflict_or_be_set_aside_by_choice() {
    saved().sync(A).end().upholds(Drains);
    in_conflict().end().upholds(Drains);
    let chosen = in_conflict().did(B, Act::Resolve(Choice::OpenCloud, None));
    chosen.set_aside(B, "a").end().upholds(Drains);
}

#[test]
fn an_outbox_must_empty_even_if_its_edits_arrived() {
    saved().accept(A).end().breaks(Drains, OutboxStuck(A.device, plan()));
}

#[test]
fn rejected_needs_a_permanent_refusal() {
    let parked = |status| saved().receive(A, Answer::Error(status)).park(A, TabStatus::Rejected);
    parked(403).end().upholds(Drains);
    for status in [401, 408, 409, 429, 500] {
        parked(status).end().breaks(Drains, NeverSent(marks("a")));
    }
}

#[test]
fn needs_login_needs_another_account_to_be_logged_in() {
    let waiting = |user: &str| {
        let history = saved().did(A, Act::Login(user.into()));
        history.show(A, |screen| screen.cloud = TabStatus::NeedsLogin).end()
    };
    waiting("eve").upholds(Drains);
    waiting("ann").breaks(Drains, NeverSent(marks("a")));
}

#[test]
fn a_status_must_settle() {
    opened().edit(A, 'a').end().breaks(Drains, StatusStuck(A, TabStatus::Unsaved));
    let history = saved().sync(A).show(A, |screen| screen.cloud = TabStatus::Offline);
    history.end().breaks(Drains, StatusStuck(A, TabStatus::Offline));
}

#[test]
fn a_clean_tab_must_reach_the_head() {
    let behind = || saved().open(B, plan(), "").sync(A);
    behind().open(B, plan(), "a").end().upholds(Drains);
    behind().end().breaks(Drains, StaleTab(B, marks(""), marks("a")));
}

#[test]
fn a_clean_tab_must_get_the_heads_media() {
    let shown = || {
        let sent = opened().attach(A, 'p').media(Some(A), "p").save(A).media(None, "p").sync(A);
        sent.open(B, plan(), "p")
    };
    shown().media(Some(B), "p").end().upholds(Drains);
    shown().end().breaks(Drains, MediaNotRestored(B, marks("p")));
}

#[test]
fn a_backup_may_stay_once_the_lease_is_lost() {
    let saved = || written().turn_read_only(A);
    for lost in [
        saved().at(TTL).receive(A, Answer::Refused("the lease has ended".into())),
        saved().at(TTL).lock(B, 2).record(1, Change::Expiry),
        saved().force_unlock(Outcome::Done).record(1, Change::ForceUnlock),
    ] {
        lost.set_aside(A, "").end().upholds(Drains);
    }
}

#[test]
fn a_refusal_of_one_document_does_not_cover_another() {
    let refused = saved().receive(A, Answer::Error(403)).park(A, TabStatus::Rejected);
    let other = refused.open(A2, notes(), "").edit(A2, 'b').save(A2).park(A2, TabStatus::Rejected);
    other.end().breaks(Drains, NeverSent(marks("b")));
}
