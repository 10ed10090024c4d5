//! When a failed drain is tried again.

use proptest::prelude::*;
use proptest::sample::select;
use syncproof_core::Millis;
use syncproof_core::device::{Action, Cloud, Config, Input, Timer};
use syncproof_core::message::Reply;

use crate::rig::{ONE, Rig, drain, key};
use crate::seeded;
use crate::store::plan;

fn retry() -> Timer {
    Timer::Retry(key(plan()))
}

fn sending() -> Rig {
    let mut rig = Rig::with_tabs(Config::default(), &[ONE]);
    rig.save(ONE, "a");
    rig
}

fn busy(retry_after: Millis) -> Reply {
    Reply::Error { status: 429, message: "busy".into(), retry_after: Some(retry_after) }
}

fn passing_failure() -> impl Strategy<Value = Reply> {
    let errors = [408, 429, 500, 502, 503].map(|status| Reply::error(status, "later"));
    select([&errors[..], &[Reply::Unreachable]].concat())
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn delays_double_from_a_second_to_a_minute_under_any_jitter(
        failures in prop::collection::vec((passing_failure(), 0..=100u64), 1..80),
    ) {
        let mut rig = sending();
        let first = rig.sent.last().cloned().unwrap();
        let mut doubled = 1_000;
        for (reply, jitter_percent) in failures {
            rig.dice.jitter_percent = jitter_percent;
            rig.fail(&reply);
            let delay = rig.delay(&retry()).unwrap();
            prop_assert!((doubled.min(48_000)..=60_000).contains(&delay), "{delay}");
            prop_assert!(delay <= doubled + doubled / 4, "{delay}");
            prop_assert!(rig.calls.is_empty());
            rig.fire(retry());
            prop_assert_eq!(rig.requests(), [&first]);
            doubled = (2 * doubled).min(60_000);
        }
    }

    #[test]
    fn retry_after_is_honoured_up_to_five_minutes(
        asked in prop_oneof![0..400_000u64, Just(0), Just(u64::MAX)],
    ) {
        let mut rig = sending();
        rig.fail(&busy(asked));
        rig.feed(Input::Online);
        rig.save(ONE, "ab");
        prop_assert_eq!(rig.delay(&retry()), Some(asked.clamp(1_000, 300_000)));
        prop_assert!(rig.calls.is_empty());
        rig.restart();
        prop_assert_eq!(rig.delay(&retry()), Some(asked.clamp(1_000, 300_000)));
    }

    #[test]
    fn a_wrong_clock_cannot_lengthen_a_stored_wait(step in -100_000..100_000i64) {
        let mut rig = sending();
        rig.fail(&busy(30_000));
        rig.now.wall = rig.now.wall.saturating_add_signed(step);
        rig.restart();
        let left = (30_000 - step).clamp(0, 30_000).unsigned_abs();
        prop_assert_eq!(rig.delay(&retry()).unwrap_or(0), left);
        prop_assert_eq!(rig.calls.is_empty(), left > 0);
    }
}

#[test]
fn devices_stay_spread_out_at_the_cap() {
    let at_cap = |jitter_percent| {
        let mut rig = sending();
        rig.dice.jitter_percent = jitter_percent;
        for _ in 0..10 {
            rig.fail(&Reply::Unreachable);
            rig.fire(retry());
        }
        rig.fail(&Reply::Unreachable);
        rig.delay(&retry())
    };
    assert_eq!([at_cap(0), at_cap(100)], [Some(48_000), Some(60_000)]);
}

#[test]
fn a_silent_call_times_out_and_the_networks_return_ends_the_wait() {
    let mut rig = sending();
    rig.fire(Timer::Timeout(drain(ONE, plan())));
    assert_eq!((rig.now.monotonic, rig.view(ONE).cloud), (10_000, Cloud::Offline));
    rig.feed(Input::Online);
    rig.settle();
    assert_eq!(rig.view(ONE).cloud, Cloud::Synced);
    rig.save(ONE, "ab");
    rig.fail(&Reply::Unreachable);
    assert_eq!(rig.delay(&retry()), Some(1_000), "a success starts the count again");
}

#[test]
fn an_expired_login_and_a_permanent_refusal_wait_for_a_person() {
    for (status, cloud, cure) in [
        (401, Cloud::NeedsLogin, Input::Login("ann".into())),
        (403, Cloud::Rejected, Input::Tab(ONE, Action::Retry)),
    ] {
        let mut rig = sending();
        rig.fail(&Reply::error(status, "no"));
        rig.wait(600_000);
        assert_eq!((rig.view(ONE).cloud, rig.server.head(&plan())), (cloud, None));
        rig.feed(cure);
        rig.settle();
        assert_eq!(rig.view(ONE).cloud, Cloud::Synced);
    }
}
