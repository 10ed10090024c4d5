//! Fetching the media that a tab shows, and cleaning up what nothing needs.

use super::calls::Context;
use super::writes::Intent;
use super::{Change, Device, Purpose, Status, TabId, Transaction, Turn};
use crate::message::{Reply, Request};
use crate::{Content, MediaHash, MediaRef};

impl Device {
    /// Downloads one file that the tab shows and the device lacks. Storing it asks for the next.
    pub(super) fn fetch_media(&mut self, id: TabId, turn: &mut Turn) {
        let tab = &self.tabs[&id];
        let is_missing = |media: &&MediaRef| {
            !self.stored.media.contains(&media.hash) && !tab.staged.contains(&media.hash)
        };
        if let Some(media) = tab.content.media.iter().find(is_missing).cloned()
            && !tab.frozen
            && !self.is_calling(id, Purpose::Download)
        {
            self.call(id, Context::Download(media.hash), Request::Download(media), turn);
        }
    }

    /// After a failure the next poll or refresh tries again.
    pub(super) fn download_answered(&mut self, id: TabId, hash: MediaHash, reply: &Reply) {
        if *reply == Reply::Media(true) {
            self.writes.push(self.tabs[&id].key.clone(), None, Intent::KeepMedia(hash));
        }
    }

    /// Whether a change removes a snapshot with a file that its document's draft does not use.
    pub(super) fn drops_media(&self, change: &Change) -> bool {
        let (record, old, new) = match change {
            Change::Revision(key, slot, new) => {
                let record = self.stored.record(key);
                (record, record.revisions.get(slot), new.as_ref())
            }
            Change::Branch(key, id, new) => {
                let record = self.stored.record(key);
                let old = record.branches.get(id).map(|branch| &branch.revision);
                (record, old, new.as_ref().map(|branch| &branch.revision))
            }
            Change::Outbox(..) | Change::Media(..) => return false,
        };
        let Some(old) = old else { return false };
        let heir = new.or(record.draft().filter(|draft| draft.id != old.id));
        let mut files = old.content.media.iter();
        files.any(|file| heir.is_none_or(|heir| !heir.content.media.contains(file)))
    }

    /// Spares whatever a revision, a branch, the other side of a conflict or a tab uses.
    pub(super) fn plan_sweep(&self, transaction: &mut Transaction) {
        let mut unused = self.stored.media.clone();
        let mut spare = |content: &Content| {
            content.media.iter().for_each(|media| _ = unused.remove(&media.hash));
        };
        for record in self.stored.records.values() {
            record.revisions.values().for_each(|revision| spare(&revision.content));
            record.branches.values().for_each(|branch| spare(&branch.revision.content));
            if let Status::Conflict(head) = &record.outbox.status {
                spare(&head.revision.content);
            }
        }
        self.tabs.values().for_each(|tab| spare(&tab.content));
        // A tab may have dropped a file again while the save that has it is still in the queue.
        let is_staged = |hash: &MediaHash| self.tabs.values().any(|tab| tab.staged.contains(hash));
        let unused = unused.into_iter().filter(|hash| !is_staged(hash));
        transaction.extend(unused.map(|hash| Change::Media(hash, false)));
    }
}
