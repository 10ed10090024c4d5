//! The six safety properties of documents.

use syncproof_model::Property::*;
use syncproof_model::judge::Finding::*;
use syncproof_model::{Act, Answer, Choice, Holding, Marks, Observation, TabStatus};

use crate::history::*;

mod no_lost_edit {
    use super::*;

    #[test]
    fn any_one_place_keeps_a_saved_edit() {
        let empty = Holding::default;
        for only in [
            Holding { draft: marks("a"), ..empty() },
            Holding { outbox: Some(marks("a")), ..empty() },
            Holding { forks: vec![(None, marks("a"))], ..empty() },
            Holding { aside: marks("a"), ..empty() },
        ] {
            saved().store(A, |holding| *holding = only).upholds(NoLostEdit);
        }
        saved().sync(A).store(A, |holding| *holding = empty()).upholds(NoLostEdit);
    }

    #[test]
    fn a_screen_is_no_store() {
        let history = saved().store(A, |holding| *holding = Holding::default());
        history.breaks(NoLostEdit, SavedThenLost(marks("a")));
    }

    #[test]
    fn the_servers_history_is_no_store() {
        let history = saved().sync(A).store(A, |holding| *holding = Holding::default());
        history.head("").breaks(NoLostEdit, SavedThenLost(marks("a")));
    }

    #[test]
    fn a_move_between_stores_must_be_one_step() {
        let leave = |history: History| history.store(A, |holding| *holding = Holding::default());
        let arrive = |history: History| history.store(A, |holding| holding.aside = marks("a"));
        saved().at_once(|history| arrive(leave(history))).upholds(NoLostEdit);
        arrive(leave(saved())).breaks(NoLostEdit, SavedThenLost(marks("a")));
    }

    #[test]
    fn an_unsaved_edit_stays_in_a_live_tab() {
        let typed = || opened().edit(A, 'a');
        typed().open(A, plan(), "").breaks(NoLostEdit, VanishedFromTab(marks("a")));
        typed().open(A, notes(), "").breaks(NoLostEdit, VanishedFromTab(marks("a")));
        typed().close(A).breaks(NoLostEdit, VanishedFromTab(marks("a")));
        typed().store(A, |holding| holding.aside = marks("a")).close(A).upholds(NoLostEdit);
    }

    #[test]
    fn a_reference_does_not_keep_a_file() {
        let attached = || opened().attach(A, 'p').media(Some(A), "p").save(A);
        attached().media(None, "p").media(Some(A), "").upholds(NoLostEdit);
        attached().media(Some(A), "").breaks(NoLostEdit, SavedThenLost(marks("p")));
    }
}

mod no_blind_overwrite {
    use super::*;

    #[test]
    fn a_writer_that_had_the_head_may_replace_it() {
        saved().sync(A).open(B, plan(), "a").edit(B, 'b').save(B).sync(B).upholds(NoBlindOverwrite);
    }

    #[test]
    fn the_last_write_may_not_win() {
        forked().sync(B).breaks(NoBlindOverwrite, Overwritten(marks("a"), B.device));
    }

    #[test]
    fn the_right_parent_without_its_content_is_still_blind() {
        let history = in_conflict().rebase(B, "a").sync(B);
        history.breaks(NoBlindOverwrite, Overwritten(marks("a"), B.device));
    }
}

mod honest_status {
    use super::*;

    #[test]
    fn saved_needs_the_devices_own_store() {
        saved().upholds(HonestStatus);
        let elsewhere = opened().edit(A, 'a').store_in(B, plan(), |held| held.draft = marks("a"));
        let history = elsewhere.show(A, |screen| screen.local = TabStatus::Saved);
        history.breaks(HonestStatus, FalselySaved(A, marks("a")));
    }

    #[test]
    fn a_finished_save_does_not_cover_a_later_edit() {
        let history = saved().edit(A, 'b').show(A, |screen| screen.local = TabStatus::Saved);
        assert_eq!(
            history.findings.violations,
            [FalselySaved(A, marks("b")), SavedThenLost(marks("b"))]
        );
    }

    #[test]
    fn synced_needs_the_server_to_have_accepted() {
        saved().sync(A).upholds(HonestStatus);
        let history = saved().send(A).receive(A, Answer::Ok).acknowledge(A);
        history.breaks(HonestStatus, FalselySynced(A, marks("a")));
    }

    #[test]
    fn both_statuses_cover_media() {
        let attached = || opened().attach(A, 'p');
        attached().media(Some(A), "p").save(A).media(None, "p").sync(A).upholds(HonestStatus);
        let elsewhere = attached().media(Some(B), "p").save(A);
        elsewhere.breaks(HonestStatus, MediaNotStored(A, marks("p")));
        let kept_back = attached().media(Some(A), "p").save(A).sync(A);
        kept_back.breaks(HonestStatus, MediaNotUploaded(A, marks("p")));
    }
}

mod exactly_once {
    use super::*;

    #[test]
    fn a_retry_may_be_answered_again_but_not_applied_again() {
        let unanswered = || saved().send(A).accept(A).receive(A, Answer::Nothing).send(A);
        unanswered().receive(A, Answer::Ok).acknowledge(A).upholds(ExactlyOnce);
        unanswered().accept(A).breaks(ExactlyOnce, AppliedTwice(A.device, marks("a")));
    }

    #[test]
    fn a_new_id_does_not_hide_a_retry() {
        let history = saved().accept(A).accept_as(A, |write| write.id = 1000);
        history.breaks(ExactlyOnce, AppliedTwice(A.device, marks("a")));
    }

    #[test]
    fn a_child_may_not_come_before_its_parent() {
        let history = saved().edit(A, 'b').save(A).accept_as(A, |write| write.parent = id("a"));
        history.breaks(ExactlyOnce, OutOfOrder(A.device, marks("ab")));
    }

    #[test]
    fn nobody_conflicts_with_their_own_save() {
        in_conflict().upholds(ExactlyOnce);
        saved().accept(A).refuse_parent(A).breaks(ExactlyOnce, OwnConflict(A.device, marks("a")));
    }
}

mod isolation {
    use super::*;

    #[test]
    fn an_edit_stays_out_of_other_documents() {
        saved().open(A, notes(), "").edit(A, 'b').save(A).sync(A).upholds(Isolation);
        let stray = || WrongDocument(marks("a"), notes());
        let switched = || saved().open(A, notes(), "");
        switched().show_unsaved(A, |shown| *shown = marks("a")).breaks(Isolation, stray());
        switched().store(A, |holding| holding.draft = marks("a")).breaks(Isolation, stray());
        saved().accept_as(A, |write| write.subject = notes()).breaks(Isolation, stray());
    }

    #[test]
    fn a_duplicate_takes_edits_one_way() {
        let copied = || {
            let chosen = in_conflict().did(B, Act::Resolve(Choice::Duplicate, Some(notes())));
            chosen.store_in(B, notes(), |holding| holding.draft = marks("b"))
        };
        copied().upholds(Isolation);
        let history = copied().open(A, notes(), "").edit(A, 'c');
        let history = history.store_in(A, plan(), |holding| holding.draft = marks("ac"));
        history.breaks(Isolation, WrongDocument(marks("c"), plan()));
    }

    #[test]
    fn an_edit_is_sent_as_the_account_that_typed_it() {
        let history = saved().did(A, Act::Login("eve".into()));
        let history = history.accept_as(A, |write| write.user = "eve".into());
        history.breaks(Isolation, WrongAccount(marks("a"), "eve".into()));
    }

    #[test]
    fn a_late_result_leaves_a_later_opening_alone() {
        let reopened = saved().sync(A).did(A, Act::Restore(0)).open(A, plan(), "a");
        let history = reopened.show_unsaved(A, |shown| *shown = Marks::default());
        history.breaks(Isolation, StaleResult(A, marks("a")));
    }
}

mod single_flight {
    use super::*;
    use syncproof_model::Call;

    #[test]
    fn two_tabs_may_not_send_one_document_at_once() {
        let history = saved().send(A).see(Observation::Sent(A2, Call::Save(plan(), marks("a"))));
        history.breaks(SingleFlight, TwoDrains(A.device, plan()));
    }

    #[test]
    fn a_call_that_was_given_up_is_over() {
        saved().send(A).receive(A, Answer::Nothing).send(A).upholds(SingleFlight);
    }

    #[test]
    fn other_documents_and_devices_may_send_meanwhile() {
        let history = saved().send(A).open(A2, notes(), "").send(A2).open(B, plan(), "").send(B);
        history.upholds(SingleFlight);
    }
}
