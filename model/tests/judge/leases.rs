//! The four safety properties of leases.

use syncproof_model::Outcome::{Done, Refused};
use syncproof_model::Property::*;
use syncproof_model::judge::Finding::*;
use syncproof_model::{Change, Fault, Observation, Subject, TabStatus};

use crate::history::*;

/// Ann has the lease, and Bob has the file open.
pub fn contended() -> History {
    locked().open(B, model(), "")
}

/// Ann has the lease, and a save to send under it.
pub fn written() -> History {
    contended().edit(A, 'a').save(A)
}

mod one_grant {
    use super::*;

    #[test]
    fn the_next_grant_waits_for_the_last_instant() {
        contended().at(TTL).grant(B, 2).upholds(OneGrant);
        contended().at(TTL - 1).grant(B, 2).breaks(OneGrant, TwoGrants(model(), Some(A), Some(B)));
    }

    #[test]
    fn a_release_or_a_force_unlock_ends_a_grant() {
        contended().release(A, 1, Done).grant(B, 2).upholds(OneGrant);
        contended().force_unlock(Done).grant(B, 2).upholds(OneGrant);
    }

    #[test]
    fn a_refusal_or_another_token_ends_nothing() {
        let history = contended().release(A, 1, Refused).force_unlock(Refused).release(B, 7, Done);
        history.grant(B, 2).breaks(OneGrant, TwoGrants(model(), Some(A), Some(B)));
    }

    #[test]
    fn a_renewal_extends_a_grant() {
        let history = contended().at(100).renew(A, 1, Done).at(TTL).grant(B, 2);
        history.breaks(OneGrant, TwoGrants(model(), Some(A), Some(B)));
    }

    #[test]
    fn an_old_token_may_not_be_renewed_after_a_takeover() {
        let history = contended().at(TTL).grant(B, 2).renew(A, 1, Done);
        history.breaks(OneGrant, TwoGrants(model(), Some(B), Some(A)));
    }

    #[test]
    fn a_retry_and_another_file_are_no_second_grant() {
        locked().grant(A, 1).open(B, Subject::file("other"), "").grant(B, 2).upholds(OneGrant);
    }
}

mod one_owner {
    use super::*;

    #[test]
    fn the_old_holder_must_have_stopped_showing_owner() {
        contended().at(TTL).turn_read_only(A).lock(B, 2).upholds(OneOwner);
        contended().at(TTL).lock(B, 2).breaks(OneOwner, TwoOwners(model(), A, B));
    }

    #[test]
    fn at_risk_is_owning() {
        let history = contended().show(A, |screen| screen.access = Some(TabStatus::AtRisk));
        history.at(TTL).lock(B, 2).breaks(OneOwner, TwoOwners(model(), A, B));
    }

    #[test]
    fn two_tabs_of_one_user_are_two_owners() {
        locked().open(A2, model(), "").own(A2, 1).breaks(OneOwner, TwoOwners(model(), A, A2));
    }
}

mod fenced_writes {
    use super::*;

    #[test]
    fn a_write_needs_a_live_lease() {
        written().at(TTL - 1).accept(A).upholds(FencedWrites);
        for history in [
            written().at(TTL).accept(A),
            written().release(A, 1, Done).accept(A),
            written().force_unlock(Done).accept(A),
            written().fault(Fault::Restored).accept(A),
            written().accept_as(A, |write| write.lease = None),
        ] {
            history.breaks(FencedWrites, UnfencedWrite(A.device, model()));
        }
    }

    #[test]
    fn someone_elses_live_lease_does_not_count() {
        let history = written().at(TTL).grant(B, 2).accept(A);
        history.breaks(FencedWrites, UnfencedWrite(A.device, model()));
    }

    #[test]
    fn a_renewal_cannot_revive_a_lease() {
        written().at(TTL - 1).renew(A, 1, Done).at(TTL + 1).accept(A).upholds(FencedWrites);
        let history = written().at(TTL).renew(A, 1, Done).accept(A);
        history.breaks(FencedWrites, UnfencedWrite(A.device, model()));
    }
}

mod audited {
    use super::*;

    #[test]
    fn each_change_of_owner_must_be_in_the_history() {
        let free = || contended().turn_read_only(A);
        for (history, fence, change) in [
            (History::default().open(A, model(), "").grant(A, 1), 1, Change::Grant),
            (free().release(A, 1, Done), 1, Change::Release),
            (free().at(TTL).lock(B, 2), 1, Change::Expiry),
            (free().force_unlock(Done), 1, Change::ForceUnlock),
        ] {
            history.clone().record(fence, change).end().upholds(Audited);
            history.record(fence + 5, change).end().breaks(Audited, Unrecorded(model(), change));
        }
    }

    #[test]
    fn an_entry_must_stay_there() {
        let history = locked().see(Observation::Recorded(model(), 1, Change::Grant, false));
        history.end().breaks(Audited, Unrecorded(model(), Change::Grant));
    }

    #[test]
    fn only_a_person_on_that_device_undoes_a_force_unlock() {
        let revoked = || contended().force_unlock(Done).turn_read_only(A);
        revoked().lock(A, 2).upholds(Audited);
        revoked().grant(A, 2).own(A, 2).breaks(Audited, RevocationUndone(A, model()));
        let asked_by_bob = revoked().lock(B, 2).turn_read_only(B).release(B, 2, Done);
        asked_by_bob.grant(A, 3).own(A, 3).breaks(Audited, RevocationUndone(A, model()));
    }

    #[test]
    fn a_holder_that_has_not_heard_yet_has_undone_nothing() {
        locked().force_unlock(Done).edit(A, 'a').upholds(Audited);
    }
}
