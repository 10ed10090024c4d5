//! Presence, broadcasts, the three device locks and the counters.

use syncproof_core::Doc;
use syncproof_core::device::{
    Action, Activity, Channel, Cloud, Config, Counter, Input, Local, Refused, Resolution, TabId,
    Timer,
};
use syncproof_core::message::Request;

use crate::rig::{ONE, Rig, TWO, drain};
use crate::store::{content, file, plan};

fn two_tabs() -> Rig {
    Rig::with_tabs(Config::default(), &[ONE, TWO])
}

fn on(channel: Channel) -> Rig {
    Rig::with_tabs(Config { channel, ..Config::default() }, &[ONE, TWO])
}

#[test]
fn tabs_on_one_document_see_what_the_others_do() {
    let mut rig = two_tabs();
    rig.act(TabId(3), Action::Open(Doc::document("notes")));
    let seen = |rig: &mut Rig| {
        rig.hear();
        rig.view(TWO).peers
    };
    assert_eq!(seen(&mut rig), [(ONE, Activity::Viewing)]);
    rig.act(ONE, Action::Edit(content("a", &[])));
    assert_eq!(seen(&mut rig), [(ONE, Activity::Editing)]);
    rig.save(ONE, "a");
    assert_eq!(seen(&mut rig), [(ONE, Activity::Viewing)]);
    assert_eq!(rig.view(TWO).content, content("a", &[]));
    rig.act(ONE, Action::Close);
    assert_eq!(seen(&mut rig), []);
}

#[test]
fn a_live_peer_is_kept_and_a_crashed_one_forgotten_on_either_channel() {
    for channel in [Channel::Broadcast, Channel::StorageEvents] {
        let mut rig = on(channel);
        rig.wait(600_000);
        rig.act(ONE, Action::Crash);
        rig.wait(179_999);
        assert_eq!(rig.view(TWO).peers, [(ONE, Activity::Viewing)]);
        rig.wait(1);
        assert_eq!(rig.view(TWO).peers, []);
        assert_eq!(rig.delay(&Timer::Presence(TWO)), None, "a tab that is alone stays quiet");
    }
}

#[test]
fn the_fallback_drops_a_repeat_but_never_a_save() {
    for (channel, delivered) in [(Channel::Broadcast, 2), (Channel::StorageEvents, 1)] {
        let mut rig = on(channel);
        rig.pass(1);
        rig.act(ONE, Action::Show);
        rig.act(ONE, Action::Show);
        assert_eq!(rig.device.unheard().count(), delivered);
        for body in ["a", "a", "b"] {
            rig.save(ONE, body);
            assert_eq!(rig.hear(), 1);
            assert_eq!(rig.view(TWO).content, content(body, &[]));
        }
    }
}

#[test]
fn the_autosave_lock_guards_the_drain_and_not_the_save() {
    let mut rig = two_tabs();
    rig.save(ONE, "a");
    rig.hear();
    rig.act(ONE, Action::Freeze);
    rig.save(TWO, "ab");
    assert_eq!((rig.view(TWO).local, rig.count(Counter::LockSkip)), (Local::Saved, 1));
    assert!(rig.calls.keys().eq([&drain(ONE, plan())]), "a frozen tab keeps its lock");
    rig.act(ONE, Action::Crash);
    assert!(rig.calls.keys().eq([&drain(TWO, plan())]));
    rig.settle();
    assert_eq!(rig.view(TWO).cloud, Cloud::Synced);
}

#[test]
fn one_tab_polls_for_all_and_the_news_moves_none() {
    let mut rig = two_tabs();
    rig.server.append(content("bob", &[]));
    rig.fire(Timer::Poll);
    rig.act(ONE, Action::Freeze);
    rig.fire(Timer::Poll);
    assert_eq!(rig.requests(), [&Request::Heads(vec![(plan(), None)])]);
    assert_eq!(rig.count(Counter::LockSkip), 1);
    rig.act(ONE, Action::Crash);
    rig.wait(60_000);
    assert_eq!((rig.view(TWO).has_newer_head, rig.view(TWO).content), (true, content("", &[])));
    rig.act(TWO, Action::Show);
    rig.settle();
    assert_eq!((rig.view(TWO).has_newer_head, rig.view(TWO).content), (false, content("bob", &[])));
}

#[test]
fn a_file_that_two_documents_use_is_uploaded_by_one_tab() {
    let mut rig = Rig::new(Config::default());
    for (tab, doc) in [(ONE, plan()), (TWO, Doc::document("notes"))] {
        rig.act(tab, Action::Open(doc.clone()));
        rig.act(tab, Action::Attach(content("a", &[1]), file(1)));
        rig.act(tab, Action::Save);
        rig.commit();
        rig.answer(&drain(tab, doc));
    }
    assert_eq!(rig.count(Counter::LockSkip), 1);
    rig.settle();
    rig.wait(1_000);
    assert_eq!([rig.view(ONE).cloud, rig.view(TWO).cloud], [Cloud::Synced; 2]);
    assert_eq!(rig.sent.iter().filter(|sent| matches!(sent, Request::Upload(_))).count(), 1);
}

#[test]
fn counters_tell_autosaves_tried_from_done_and_leave_out_a_users_saves() {
    let mut rig = two_tabs();
    let counts = |rig: &Rig| {
        [Counter::AutosaveTried, Counter::AutosaveDone, Counter::SavedBroadcast]
            .map(|counter| rig.count(counter))
    };
    rig.act(ONE, Action::Edit(content("a", &[])));
    rig.fire(Timer::Autosave(ONE));
    rig.feed(Input::Written(false));
    assert_eq!((rig.view(ONE).local, counts(&rig)), (Local::SaveFailed, [1, 0, 0]));
    rig.wait(5_000);
    assert_eq!((rig.view(ONE).local, counts(&rig)), (Local::Saved, [2, 1, 1]));
    rig.save(ONE, "ab");
    rig.act(ONE, Action::Hide);
    assert_eq!((rig.now.monotonic, counts(&rig)), (10_000, [2, 1, 2]));
}

#[test]
fn each_conflict_is_counted_once() {
    let mut rig = two_tabs();
    rig.server.append(content("bob", &[]));
    rig.save(ONE, "one");
    rig.save(TWO, "two");
    rig.save(TWO, "two again");
    rig.hear();
    assert_eq!(rig.view(TWO).conflict.unwrap().content, content("one", &[]));
    assert_eq!(rig.count(Counter::Conflict), 1);
    rig.settle();
    rig.save(ONE, "one again");
    rig.wait(120_000);
    assert_eq!(rig.view(ONE).conflict.unwrap().content, content("bob", &[]));
    assert_eq!(rig.count(Counter::Conflict), 2);
}

#[test]
fn a_duplicate_needs_a_name_of_its_own() {
    let mut rig = two_tabs();
    rig.save(ONE, "one");
    rig.save(TWO, "two");
    for name in ["plan", "", "copy"] {
        rig.act(TWO, Action::Resolve(Resolution::Duplicate(name.into())));
        rig.settle();
    }
    assert_eq!(rig.refusals, [Refused::NameTaken, Refused::BadName]);
    let copy = rig.server.head(&Doc::document("copy")).unwrap();
    assert_eq!(copy.revision.content, content("two", &[]));
}
