//! Backing up and restoring a server that is serving.

use syncproof_core::message::{Denial, Reply, Request};
use syncproof_core::{Content, Doc};
use syncproof_runtime::wall_clock;

use crate::rig::{Rig, acquire};

#[tokio::test]
async fn a_restore_brings_back_media_and_holds_back_grants_in_every_workspace() {
    let (rig, doc) = (Rig::new().await, Doc::document("d"));
    let tab = rig.device("ana").await.open_tab(doc.clone()).await.unwrap();
    let media = tab.attach(Content::default(), "bytes", "text/plain").await.unwrap();
    tab.save().await.unwrap();
    tab.synced().await.unwrap();
    rig.store.back_up(&rig.path("backup")).unwrap();
    tab.edit("later").await.unwrap();
    tab.save().await.unwrap();
    tab.synced().await.unwrap();
    tab.close().await.unwrap();
    assert!(matches!(rig.call("guest", acquire("a")).await, Reply::Granted(_)));

    rig.store.restore(&rig.path("backup"), wall_clock()).unwrap();
    assert_eq!(rig.call("bo", Request::Revision(doc, 2)).await, Reply::Revision(None));
    assert_eq!(rig.call("bo", Request::Download(media)).await, Reply::Media(true));
    assert_eq!(rig.call("guest", acquire("a")).await, Reply::Denied(Denial::Restored));
}

#[tokio::test]
async fn a_wrong_path_destroys_nothing() {
    let rig = Rig::new().await;
    rig.call("ana", acquire("a")).await;
    let before = rig.store.records("default").unwrap();
    std::fs::write(rig.path("thesis"), "not a store").unwrap();

    assert!(rig.store.back_up(&rig.path("thesis")).unwrap_err().cause.contains("not empty"));
    assert!(rig.store.restore(&rig.path("typo"), 0).unwrap_err().cause.contains("no backup"));
    assert!(rig.store.restore(&rig.path("thesis"), 0).unwrap_err().place.ends_with("thesis"));
    assert_eq!(std::fs::read_to_string(rig.path("thesis")).unwrap(), "not a store");
    assert_eq!(rig.store.records("default").unwrap(), before);
}
