//! What a lease changes in the local store, backups included.

use super::Hold;
use crate::device::chain::Chain;
use crate::device::refresh::Learn;
use crate::device::writes::{Intent, Planned};
use crate::device::{BranchKind, Device, Key, StoredLease, TabId, Timer, Turn};
use crate::message::{Denial, Token};
use crate::{Revision, Safeguard};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::device) enum LeaseWrite {
    Granted {
        lease: StoredLease,
        /// The expired lease whose outbox entries carry on under this one.
        resumes: Option<Token>,
        learn: Box<Learn>,
    },
    /// Send what is left, then release.
    GivenUp(Token),
    /// Back up what is left, then release, which confirms a force-unlock.
    Revoked(Token),
    /// Back up what is left. There is nothing to release.
    Lost(Token),
}

impl Device {
    pub(in crate::device) fn plan_lease(&self, write: &LeaseWrite, chain: &mut Chain) -> Planned {
        let token = match write {
            LeaseWrite::Granted { lease, resumes, learn } => {
                return self.plan_grant(*lease, *resumes, learn, chain);
            }
            LeaseWrite::GivenUp(token) | LeaseWrite::Revoked(token) | LeaseWrite::Lost(token) => {
                token
            }
        };
        let Some(lease) = chain.outbox.lease.as_mut().filter(|lease| lease.token == *token) else {
            return Planned::STALE;
        };
        lease.releasing = true;
        match write {
            LeaseWrite::Lost(_) => chain.outbox.lease = None,
            LeaseWrite::Revoked(_) => self.back_up_unsent(chain),
            _ => {}
        }
        Planned::default()
    }

    fn plan_grant(
        &self,
        lease: StoredLease,
        resumes: Option<Token>,
        learn: &Learn,
        chain: &mut Chain,
    ) -> Planned {
        // Its reply was so slow that another tab has been granted a later lease.
        if chain.outbox.lease.is_some_and(|stored| stored.fence > lease.fence) {
            return Planned::STALE;
        }
        let head = learn.head.as_ref();
        if resumes.is_none() || resumes != chain.outbox.token() {
            self.back_up_unsent(chain);
        } else if !self.has(Safeguard::ReacquireChecksHead) {
            chain.rebase(head);
        }
        // Without a lease for the moment, a head that a restore took away becomes a backup.
        if chain.is_drained() {
            chain.outbox.lease = None;
            self.learn_head(true, learn, chain);
        }
        chain.outbox.lease = Some(lease);
        Planned::default()
    }

    pub(in crate::device) fn lease_written(
        &mut self,
        key: &Key,
        id: Option<TabId>,
        write: &LeaseWrite,
        planned: Option<Planned>,
        turn: &mut Turn,
    ) {
        if let Some(id) = id.filter(|id| self.tabs[id].key == *key) {
            match write {
                LeaseWrite::Granted { lease, .. } => self.grant_written(id, *lease, planned, turn),
                _ => self.refresh(id, turn),
            }
        }
        if planned.is_some() {
            self.wake_now(key, id, turn);
        } else if !matches!(write, LeaseWrite::Granted { .. }) {
            // Until this is written no release goes out, and a restart would renew the lease.
            self.writes.postpone(key.clone(), Intent::Lease(write.clone()));
            self.timers.ensure(Timer::Rewrite, turn.after(self.config.autosave_delay));
        }
    }

    fn grant_written(
        &mut self,
        id: TabId,
        lease: StoredLease,
        planned: Option<Planned>,
        turn: &mut Turn,
    ) {
        let Hold::Acquiring { granted: Some((granted, window)), .. } = self.tabs[&id].hold else {
            return;
        };
        match planned {
            _ if granted != lease => {}
            None => self.lease_call_failed(id, None, turn),
            Some(Planned { is_stale: true, .. }) => {
                self.tab(id).hold = Hold::None(Some(Denial::Ended))
            }
            Some(_) => {
                self.tab(id).hold = Hold::holding(lease, Some(window), None);
                self.catch_up(id);
                self.fetch_media(id, turn);
                self.schedule_renewal(id);
            }
        }
    }

    /// An asset's entries need a lease, and must not hold up its release while they wait for a user.
    pub(in crate::device) fn back_up_if_unsendable(&self, is_asset: bool, chain: &mut Chain) {
        let outbox = &chain.outbox;
        if is_asset && outbox.lease.is_none_or(|lease| lease.releasing && outbox.is_parked()) {
            self.back_up_unsent(chain);
        }
    }

    fn back_up_unsent(&self, chain: &mut Chain) {
        if let Some(newest) = chain.take_unsent() {
            self.back_up(chain, newest);
        }
    }

    pub(in crate::device) fn back_up(&self, chain: &mut Chain, revision: Revision) {
        if self.has(Safeguard::BackupOnLoss) {
            chain.keep(BranchKind::Backup, revision);
        }
    }
}
