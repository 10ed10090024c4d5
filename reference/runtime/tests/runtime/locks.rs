//! Leases through the client library, and under contention.

use futures_util::future::join_all;
use syncproof_core::Doc;
use syncproof_core::device::{Access, Refused};
use syncproof_core::message::{News, Reply, Request};

use crate::rig::{Rig, acquire};

#[tokio::test]
async fn a_lock_passes_on_after_a_force_unlock_that_its_holder_hears_of() {
    let rig = Rig::new().await;
    let (ana, bo) = (rig.device("ana").await, rig.device("bo").await);
    let holder = ana.open_tab(Doc::asset("hero.psd")).await.unwrap();
    let asker = bo.open_tab(Doc::asset("hero.psd")).await.unwrap();
    holder.lock("hero.psd").await.unwrap();
    holder.edit("painted").await.unwrap();
    holder.save().await.unwrap();
    holder.synced().await.unwrap();
    let refusal = asker.lock("HERO.psd").await.unwrap_err();
    assert_eq!(refusal.to_string(), "the lock was not granted: ana holds it");
    assert_eq!(asker.edit("mine").await, Err(Refused::ReadOnly.into()));

    let mut events = rig.server.events();
    let force = Request::ForceUnlock { path: "hero.psd".into(), reason: "on leave".into() };
    assert_eq!(rig.call("root", force).await, Reply::Done);
    let (_, event) = events.recv().await.unwrap();
    assert!(matches!(event.news, News::Revoked { .. }), "{event:?}");
    ana.notice(event).unwrap();
    holder.wait_for(|view| view.lease.as_ref().unwrap().denial.is_some()).await.unwrap();
    assert_eq!(holder.access().await, Ok(Access::ReadOnly));

    // The old holder confirms in the background.
    while asker.lock("hero.psd").await.is_err() {}
    assert_eq!(&*asker.view().await.unwrap().content.body, "painted");
    asker.unlock().await.unwrap();
    assert_eq!(asker.access().await, Ok(Access::ReadOnly));
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_share_a_commit_get_one_grant_in_each_workspace() {
    let rig = Rig::new().await;
    let users = ["ana", "bo", "guest"].into_iter().cycle().take(48);
    let replies = join_all(users.map(|user| rig.call(user, acquire("hero.psd")))).await;
    let granted = replies.iter().filter(|reply| matches!(reply, Reply::Granted(_))).count();
    let denied = replies.iter().filter(|reply| matches!(reply, Reply::Denied(_))).count();
    assert_eq!((granted, denied), (2, 46));
}
