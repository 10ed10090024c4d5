//! The losses that are no violation, and where each excuse stops.

use syncproof_model::Property::*;
use syncproof_model::judge::Finding::*;
use syncproof_model::{Act, Choice, Excused, Fault, Holding};

use crate::history::*;

fn empty(holding: &mut Holding) {
    *holding = Holding::default();
}

mod keep_local {
    use super::*;

    #[test]
    fn drops_what_the_user_was_shown() {
        let history = in_conflict().keep_local(B, "a").sync(B).open(A, plan(), "b").end();
        history.upholds(NoBlindOverwrite);
        history.upholds(NoLostEdit);
    }

    #[test]
    fn does_not_cover_what_arrived_after_the_showing() {
        let history = in_conflict().edit(A, 'c').save(A).sync(A).keep_local(B, "ac").sync(B);
        history.breaks(NoBlindOverwrite, Overwritten(marks("c"), B.device));
    }

    #[test]
    fn does_not_cover_another_device() {
        let history = in_conflict().keep_local(B, "a");
        let history = history.accept_as(B, |write| write.device = A.device);
        history.breaks(NoBlindOverwrite, Overwritten(marks("a"), A.device));
    }

    #[test]
    fn does_not_cover_a_later_save() {
        let resolved = in_conflict().keep_local(B, "a").sync(B);
        let brought_back =
            resolved.edit(A, 'c').save(A).conflict(A, "b").keep_local(A, "b").sync(A);
        let history = brought_back.edit(B, 'd').save(B).rebase(B, "ac").sync(B);
        history.breaks(NoBlindOverwrite, Overwritten(marks("ac"), B.device));
    }

    #[test]
    fn is_the_only_resolution_that_drops_anything() {
        let chosen = || in_conflict().did(B, Act::Resolve(Choice::OpenCloud, None));
        chosen().store(B, empty).breaks(NoLostEdit, SavedThenLost(marks("b")));
        let history = chosen().rebase(B, "a").sync(B);
        history.breaks(NoBlindOverwrite, Overwritten(marks("a"), B.device));
    }
}

mod going_back {
    use super::*;

    fn two_revisions() -> History {
        saved().sync(A).edit(A, 'b').save(A).sync(A)
    }

    #[test]
    fn drops_what_was_on_screen() {
        let history = two_revisions().go_back(A, "a").accept_as(A, |write| write.id = 1000);
        history.acknowledge(A).end().upholds(NoLostEdit);
    }

    #[test]
    fn does_not_cover_an_edit_that_the_tab_never_showed() {
        let ahead = two_revisions().open(B, plan(), "ab").edit(B, 'c').save(B).sync(B);
        let history = ahead.go_back(A, "a").accept_as(A, |write| write.id = 1000);
        history.breaks(NoBlindOverwrite, Overwritten(marks("c"), A.device));
    }

    #[test]
    fn does_not_cover_an_edit_typed_since_asking() {
        let typed = two_revisions().did(A, Act::Restore(1)).edit(A, 'c');
        let history = typed.show_unsaved(A, |shown| *shown = marks("a"));
        history.breaks(NoLostEdit, VanishedFromTab(marks("c")));
    }

    #[test]
    fn covers_one_step_back() {
        let history = two_revisions().go_back(A, "a").show_unsaved(A, |shown| *shown = marks(""));
        history.breaks(Isolation, StaleResult(A, marks("a")));
    }

    #[test]
    fn does_not_cover_another_tab() {
        let asked = two_revisions().open(B, plan(), "ab").did(A, Act::Restore(1));
        let history = asked.show_unsaved(B, |shown| *shown = marks("a"));
        history.breaks(Isolation, StaleResult(B, marks("b")));
    }
}

mod wipe {
    use super::*;

    fn wipe(history: History) -> History {
        history.at_once(|history| history.fault(Fault::Wiped(A.device)).store(A, empty))
    }

    #[test]
    fn counts_only_last_copies() {
        let history = wipe(saved().sync(A).edit(A, 'b').save(A));
        history.upholds(NoLostEdit);
        assert_eq!(history.findings.excused, Excused { unsaved: 0, destroyed: 1 });
    }

    #[test]
    fn does_not_cover_a_later_loss_on_any_device() {
        wipe(forked()).store(B, empty).breaks(NoLostEdit, SavedThenLost(marks("b")));
        let history = wipe(opened()).edit(A, 'a').save(A).store(A, empty);
        history.breaks(NoLostEdit, SavedThenLost(marks("a")));
    }
}

mod restore {
    use super::*;

    fn restore(history: History) -> History {
        history.at_once(|history| history.fault(Fault::Restored).head(""))
    }

    #[test]
    fn counts_what_only_the_server_had() {
        let history = restore(saved().sync(A).store(A, empty));
        history.upholds(NoLostEdit);
        assert_eq!(history.findings.excused, Excused { unsaved: 0, destroyed: 1 });
    }

    #[test]
    fn does_not_cover_a_device_that_follows_the_server_back() {
        let history = restore(saved().sync(A)).open(A, plan(), "");
        history.breaks(NoLostEdit, SavedThenLost(marks("a")));
    }

    #[test]
    fn lets_a_revision_take_effect_once_more() {
        let offered = || restore(saved().sync(A)).accept(A);
        offered().end().upholds(ExactlyOnce);
        offered().accept(A).breaks(ExactlyOnce, AppliedTwice(A.device, marks("a")));
    }

    #[test]
    fn does_not_cover_a_blind_overwrite() {
        let history = restore(forked()).sync(B).accept(A);
        history.breaks(NoBlindOverwrite, Overwritten(marks("b"), A.device));
    }
}

mod crash {
    use super::*;

    fn crash(history: History) -> History {
        history.at_once(|history| history.fault(Fault::TabCrashed(A)).close(A))
    }

    #[test]
    fn counts_unsaved_edits() {
        let history = crash(saved().edit(A, 'b').edit(A, 'c'));
        history.upholds(NoLostEdit);
        assert_eq!(history.findings.excused, Excused { unsaved: 2, destroyed: 0 });
    }

    #[test]
    fn does_not_cover_saved_edits() {
        let history = crash(saved()).store_in(A, plan(), empty);
        history.breaks(NoLostEdit, SavedThenLost(marks("a")));
    }

    #[test]
    fn does_not_cover_another_tab() {
        let history = crash(opened().open(A2, plan(), "").edit(A2, 'a')).close(A2);
        history.breaks(NoLostEdit, VanishedFromTab(marks("a")));
    }

    #[test]
    fn does_not_cover_an_edit_that_is_shown_as_saved_afterwards() {
        let committed = crash(opened().edit(A, 'a')).open(A, plan(), "");
        let shown = committed.show_unsaved(A, |shown| *shown = marks("a")).save(A);
        shown.store(A, empty).breaks(NoLostEdit, SavedThenLost(marks("a")));
    }
}
