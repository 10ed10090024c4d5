//! Media is sent first and once, fetched where it is shown, and dropped when nothing needs it.

use syncproof_core::Doc;
use syncproof_core::device::{Action, Cloud, Config, Resolution, TabId};
use syncproof_core::message::{Reply, Request};

use crate::rig::{ONE, Rig, TWO, drain};
use crate::store::{content, file, plan};

/// Saves a snapshot that uses this file alone.
fn attach(rig: &mut Rig, tab: TabId, number: u8) {
    rig.act(tab, Action::Attach(content("text", &[number]), file(number)));
    rig.act(tab, Action::Save);
    rig.commit();
}

fn kept(rig: &Rig) -> Vec<u8> {
    rig.device.stored().media.iter().map(|hash| hash[0]).collect()
}

/// Makes a clean-up run, by putting a file into another document and taking it out again.
fn clean_up(rig: &mut Rig) {
    let (tab, doc) = (TabId(9), Doc::document("scratch"));
    rig.act(tab, Action::Open(doc.clone()));
    attach(rig, tab, 9);
    rig.save(tab, "no file");
    while rig.calls.contains_key(&drain(tab, doc.clone())) {
        rig.answer(&drain(tab, doc.clone()));
        rig.commit();
    }
    assert!(!kept(rig).contains(&9), "the clean-up did not run");
}

#[test]
fn only_files_that_the_server_lacks_are_uploaded() {
    let mut rig = Rig::with_tabs(Config::default(), &[ONE]);
    rig.server.ask("bob", &Request::Upload(file(1)));
    for number in [1, 2, 2] {
        attach(&mut rig, ONE, number);
    }
    rig.settle();
    rig.sent.retain(|request| matches!(request, Request::Upload(_)));
    assert_eq!((rig.view(ONE).cloud, rig.sent), (Cloud::Synced, vec![Request::Upload(file(2))]));
}

#[test]
fn a_tab_fetches_the_files_of_the_head_that_it_shows() {
    let mut rig = Rig::with_tabs(Config::default(), &[ONE]);
    for files in [[1, 2], [2, 3]] {
        rig.server.append(content("bob", &files));
        rig.act(ONE, Action::Show);
        rig.settle();
        assert_eq!(kept(&rig), files);
    }
}

#[test]
fn clean_up_spares_an_unsent_revisions_file_until_it_has_arrived() {
    let mut rig = Rig::with_tabs(Config::default(), &[ONE]);
    attach(&mut rig, ONE, 1);
    rig.save(ONE, "no file");
    clean_up(&mut rig);
    assert_eq!(kept(&rig), [1]);
    rig.settle();
    assert_eq!(kept(&rig), [0; 0]);
    assert_eq!(rig.server.ask("bob", &Request::Download(file(1))), Reply::Media(true));
}

#[test]
fn clean_up_spares_a_set_aside_revisions_file() {
    let mut rig = Rig::with_tabs(Config::default(), &[ONE]);
    rig.server.append(content("bob", &[]));
    attach(&mut rig, ONE, 1);
    attach(&mut rig, ONE, 2);
    rig.settle();
    rig.act(ONE, Action::Resolve(Resolution::OpenCloud));
    rig.settle();
    clean_up(&mut rig);
    let aside = rig.record(plan()).branches.values().map(|branch| &branch.revision.content);
    assert!(aside.eq([&content("text", &[2])]));
    assert_eq!((rig.view(ONE).content, kept(&rig)), (content("bob", &[]), vec![2]));
}

#[test]
fn clean_up_spares_what_an_unsaved_tab_shows() {
    let mut rig = Rig::with_tabs(Config::default(), &[ONE, TWO]);
    attach(&mut rig, ONE, 1);
    rig.settle();
    rig.act(TWO, Action::Edit(content("typing", &[1])));
    rig.save(ONE, "no file");
    rig.settle();
    clean_up(&mut rig);
    assert_eq!(kept(&rig), [1]);
}

#[test]
fn a_revision_whose_file_nobody_has_is_rejected() {
    let mut rig = Rig::with_tabs(Config::default(), &[ONE]);
    rig.act(ONE, Action::Edit(content("text", &[1])));
    rig.wait(5_000);
    assert_eq!((rig.view(ONE).cloud, rig.server.head(&plan())), (Cloud::Rejected, None));
}
