//! How every run ends: the faults stop, a fair schedule runs, and `drains` is judged.

use syncproof_core::message::{Reply, Request};
use syncproof_core::{Millis, Name};

use super::conditions::Faults;
use super::{Command, Log, Nodes, World};
use crate::{Act, DeviceStep, Fault, Observation, ServerStep, Subject, Tab};

/// One lease's time to live, plus two minutes.
const DRAINS_WITHIN: Millis = 300_000 + 120_000;

impl<N: Nodes> World<N> {
    /// Ends the run. `is_known_good` is shown each quiet state with its deadline, and may cut the
    /// ending short if it has seen it succeed from there.
    pub(crate) fn finish(
        &mut self,
        log: &mut Log,
        mut is_known_good: impl FnMut(&Self, Millis) -> bool,
    ) {
        let deadline = self.now + DRAINS_WITHIN;
        // Were they delivered, a client that never sends anything twice would pass.
        if self.is_manual {
            self.network.flights.clear();
            if is_known_good(self, deadline) {
                return;
            }
        }
        self.heal(log);
        let mut is_known = false;
        let is_drained = self.run_until(deadline, log, |world| {
            is_known = is_known_good(world, deadline);
            is_known || world.judge.is_drained()
        });
        if is_known {
            return;
        }
        let mut unlockable = Vec::new();
        if is_drained {
            // Showing is also how a device finds that a restore took its head, and offers it again.
            for _ in 0..if self.was_restored { self.devices.len() + 2 } else { 1 } {
                self.show_tabs(|_| true, log);
                self.run_until(deadline, log, |world| world.judge.is_drained());
            }
            unlockable = self.unlockable_files(deadline, log);
        }
        self.observe(Observation::Ended(unlockable), log);
    }

    /// No device is told that the network is back: its own timers must find that out.
    fn heal(&mut self, log: &mut Log) {
        self.observe(Observation::Fault(Fault::Healed), log);
        let now = self.now;
        for device in self.device_ids() {
            self.change(device, |conditions| {
                conditions.faults = Faults::default();
                if conditions.clocks.is_asleep || conditions.clocks.drift != 0 {
                    let clocks = conditions.clocks.from(now);
                    (clocks.is_asleep, clocks.drift) = (false, 0);
                }
            });
            if !self.site(device).node.is_up {
                self.befall(device, &DeviceStep::Restart, log);
            }
        }
        self.set_manual(false, log);
        self.move_server(super::ServerMove::Step(ServerStep::Restart), log);
        self.execute(&Command::Server(ServerStep::HoldReplication(false)), log);
        self.show_tabs(|is_frozen| is_frozen, log);
        // Last, since a 401 may have been among the replies that were held.
        for device in self.device_ids() {
            let site = self.site(device);
            if site.conditions.login_expired || site.conditions.needs_login {
                self.befall(device, &DeviceStep::Login(site.node.account.clone()), log);
            }
        }
        self.settle(None, log);
    }

    fn show_tabs(&mut self, is_chosen: impl Fn(bool) -> bool, log: &mut Log) {
        for device in self.device_ids() {
            let site = self.site(device);
            let tabs = site.node.screens.keys().copied();
            for number in
                tabs.filter(|tab| is_chosen(site.conditions.is_frozen(*tab))).collect::<Vec<_>>()
            {
                self.act(Tab { device, number }, &Act::Show, &Name::default(), log);
                self.settle(None, log);
            }
        }
    }

    /// The files that have no owner and that a newcomer cannot lock, now or at the deadline.
    fn unlockable_files(&mut self, deadline: Millis, log: &mut Log) -> Vec<Subject> {
        let mut files: Vec<_> = self.judge.unowned_files().cloned().collect();
        files.retain(|file| !self.try_lock(file, log));
        let is_unowned =
            |world: &Self, file: &Subject| world.judge.unowned_files().any(|f| f == file);
        self.run_until(deadline, log, |world| !files.iter().any(|file| is_unowned(world, file)));
        files.retain(|file| is_unowned(self, file) && !self.try_lock(file, log));
        files
    }

    fn try_lock(&mut self, file: &Subject, log: &mut Log) -> bool {
        let path = Name::from(file.name());
        let acquire =
            Request::Acquire { path: path.clone(), request_id: None, previous_fence: None };
        let reply = self.ask("a newcomer", acquire, log);
        let Some(Reply::Granted(grant)) = reply.as_deref() else { return false };
        self.ask("a newcomer", Request::Release(path, grant.token), log);
        self.settle(None, log);
        true
    }
}
