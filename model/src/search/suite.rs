//! A suite: a small world, what may happen in it, and how often.

use syncproof_core::Name;

use crate::{DeviceStep, Moment, Step, TabName};

/// A world that is small enough to search completely.
#[derive(Clone, Debug)]
pub struct Suite {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it is for, in one line.
    pub about: &'static str,
    /// How much may happen in one run.
    pub bounds: Bounds,
    /// The dangerous moments that it must reach.
    pub moments: Vec<Moment>,
    pub(super) tabs: Vec<TabName>,
    /// Runs to the end before the search begins.
    pub(super) setup: Vec<Step>,
    pub(super) menu: Vec<Offer>,
    /// The statuses with which a proxy may answer.
    pub(super) statuses: Vec<u16>,
    /// Whether a local write may fail.
    pub(super) has_disk_faults: bool,
    /// Whether the autosave and poll timers fire. Without, a user's `save` and `show` stand in.
    pub(super) has_routine_timers: bool,
    /// Devices whose local writes finish in the move that issues them, in suites about other things.
    pub(super) instant_writes: Vec<Name>,
    /// Devices whose calls are answered in the move that makes them, so that no fault hits them.
    pub(super) instant_calls: Vec<Name>,
    /// Tabs that may make only so many of the edits.
    pub(super) edit_shares: Vec<(TabName, u8)>,
    /// Whether an owner renews before its lease has lapsed. That counts as an action.
    pub(super) has_heartbeats: bool,
    /// Whether every other edit attaches a file.
    pub(super) has_media: bool,
}

/// The most that may happen in one run. Saves and deliveries are not limited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds {
    /// Edits, over all tabs.
    pub edits: u8,
    /// Other steps by users, heartbeats and polls.
    pub actions: u8,
    /// Time-outs (a message lost or late), duplicates, error replies and failed writes.
    pub faults: u8,
    /// Crashes, and the other faults of a whole machine.
    pub crashes: u8,
    /// Jumps in time.
    pub waits: u8,
    /// Messages in flight at once.
    pub in_flight: u8,
}

impl Bounds {
    /// How many backoffs may end in a run: one for each fault or crash, and one to spare.
    pub(super) fn retries(self) -> u8 {
        self.faults.saturating_add(self.crashes).saturating_add(1)
    }
}

/// Which bound a move counts against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cost {
    Free,
    Edit,
    Action,
    Fault,
    Crash,
    Wait,
    Retry,
}

/// Something that may happen at any point.
#[derive(Clone, Debug)]
pub(super) struct Offer {
    pub(super) cost: Cost,
    pub(super) what: Offered,
}

#[derive(Clone, Debug)]
pub(super) enum Offered {
    Once(Step),
    /// By any tab.
    AnyTab(crate::UserStep),
    /// To any device. One that crashes restarts at once, since it may then stand still anyway.
    AnyDevice(DeviceStep),
}

impl Suite {
    /// Its actors, bounds and faults, in one line.
    pub fn describe(&self) -> String {
        let Bounds { edits, actions, faults, crashes, waits, in_flight } = self.bounds;
        let tabs: Vec<_> = self.tabs.iter().map(ToString::to_string).collect();
        let mut kinds = vec!["lost".to_owned(), "late".to_owned(), "duplicated".to_owned()];
        kinds.extend(self.statuses.iter().map(ToString::to_string));
        kinds.extend(self.has_disk_faults.then(|| "failed write".to_owned()));
        let shares = self.edit_shares.iter().map(|(tab, share)| format!("{share} by {tab}"));
        let mut steps = self.offered(Cost::Action);
        steps.extend(self.moments.contains(&Moment::Resolution).then(|| "resolve".to_owned()));
        steps.extend(self.has_heartbeats.then(|| "heartbeat".to_owned()));
        steps.extend(self.has_routine_timers.then(|| "poll".to_owned()));
        let limits = [
            (edits, "edit", "edits", shares.collect()),
            (actions, "action", "actions", steps),
            (faults, "fault", "faults", kinds),
            (crashes, "outage", "outages", self.offered(Cost::Crash)),
            (waits, "wait", "waits", self.offered(Cost::Wait)),
            (self.bounds.retries(), "retry", "retries", Vec::new()),
            (in_flight, "message in flight", "messages in flight", Vec::new()),
        ];
        let limits =
            limits.into_iter().filter(|(count, ..)| *count > 0).map(|(count, one, many, kinds)| {
                let kinds = if kinds.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", kinds.join(", "))
                };
                format!("{count} {}{kinds}", if count == 1 { one } else { many })
            });
        let instant: String =
            [("local writes", &self.instant_writes), ("calls", &self.instant_calls)]
                .into_iter()
                .filter(|(_, devices)| !devices.is_empty())
                .map(|(what, devices)| format!("; {what} are instant on {}", devices.join(" ")))
                .collect();
        format!("tabs {}; up to {}{instant}", tabs.join(" "), limits.collect::<Vec<_>>().join(", "))
    }

    /// Adds or removes devices, from the last. Those that the suite's own steps name always stay,
    /// and a new one may do what `b` may.
    pub fn set_devices(&mut self, count: u8) {
        let names: Vec<Name> =
            ('a'..='h').take(count.into()).map(|name| name.to_string().into()).collect();
        let once = |offer: &Offer| match &offer.what {
            Offered::Once(step) => Some((offer.cost, step.clone())),
            _ => None,
        };
        let offers: Vec<_> = self.menu.iter().filter_map(once).collect();
        let is_named = |name: &Name| {
            offers.iter().map(|(_, step)| step).chain(&self.setup).any(|step| match step {
                Step::User(TabName { device, .. }, _) | Step::Device(device, _) => device == name,
                _ => false,
            })
        };
        self.tabs.retain(|tab| names.contains(&tab.device) || is_named(&tab.device));
        for device in names {
            if self.tabs.iter().any(|tab| tab.device == device) {
                continue;
            }
            let new = TabName { device, number: 1 };
            self.menu.extend(offers.iter().filter_map(|(cost, step)| match step {
                Step::User(tab, step) if tab.device == "b" => Some(Offer {
                    cost: *cost,
                    what: Offered::Once(Step::User(new.clone(), step.clone())),
                }),
                _ => None,
            }));
            self.tabs.push(new);
        }
    }

    /// The steps that an offer stands for, as one list for each choice of actor.
    pub(super) fn choices(&self, offered: &Offered) -> Vec<Vec<Step>> {
        let first_tabs = self.tabs.iter().filter(|tab| tab.number == 1);
        let steps: Vec<_> = match offered {
            Offered::Once(step) => vec![step.clone()],
            Offered::AnyTab(step) => {
                self.tabs.iter().map(|tab| Step::User(tab.clone(), step.clone())).collect()
            }
            Offered::AnyDevice(step) => {
                first_tabs.map(|tab| Step::Device(tab.device.clone(), step.clone())).collect()
            }
        };
        let with_restart = |step: Step| match &step {
            Step::Device(name, DeviceStep::Crash) => {
                vec![step.clone(), Step::Device(name.clone(), DeviceStep::Restart)]
            }
            Step::Server(crate::ServerStep::Crash) => {
                vec![step, Step::Server(crate::ServerStep::Restart)]
            }
            _ => vec![step],
        };
        steps.into_iter().map(with_restart).collect()
    }

    fn offered(&self, cost: Cost) -> Vec<String> {
        let any = TabName { device: "any".into(), number: 1 };
        let text = |offer: &Offer| match &offer.what {
            Offered::Once(step) => step.to_string().replace("wait ", ""),
            Offered::AnyTab(crate::UserStep::Crash) => "crash any tab".to_owned(),
            Offered::AnyTab(step) => {
                Step::User(any.clone(), step.clone()).to_string().replacen("any ", "", 1)
            }
            Offered::AnyDevice(step) => {
                Step::Device("any".into(), step.clone()).to_string().replace("any", "any device")
            }
        };
        self.menu.iter().filter(|offer| offer.cost == cost).map(text).collect()
    }
}
