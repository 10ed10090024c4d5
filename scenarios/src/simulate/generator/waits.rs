//! How time passes. Waits gather around the protocol's own deadlines, where orderings change.

use syncproof_core::{Millis, device, server};
use syncproof_model::{Engine, Step};

use super::Generator;

/// Around the first backoff, the autosave, the time-out, `Retry-After`, a heartbeat and the lease.
const WAITS: [(Millis, u32); 12] = [
    (1, 1),
    (500, 2),
    (1_000, 6),
    (3_000, 3),
    (5_000, 8),
    (9_000, 3),
    (10_000, 4),
    (11_000, 4),
    (30_000, 2),
    (61_000, 3),
    (150_000, 1),
    (301_000, 1),
];

impl Generator {
    pub(super) fn plan_wait(&mut self, engine: &dyn Engine) {
        let is_troubled = !self.endings.is_empty();
        if is_troubled && !self.shape.files.is_empty() && self.dice.percent(30) {
            let file = self.any_file();
            return self.plan_outlast(file, engine);
        }
        let duration = self.dice.weighted(&WAITS);
        self.planned.push_back(Step::Wait(duration));
    }

    /// Waits until about when the lease ends if the last fault silenced its holder. Then,
    /// usually, some tab asks for it.
    pub(super) fn plan_outlast(&mut self, file: usize, engine: &dyn Engine) {
        let (ttl, interval) =
            (server::Config::default().lease_ttl, device::Config::default().renew_interval);
        let asked_at = self.asked_at.get(&file).copied().unwrap_or(self.now);
        let renewals = self.last_fault_at.saturating_sub(asked_at) / interval;
        let offset = self.dice.pick(&[-4_000, -1, 0, 0, 0, 1_000, 1_000, 5_000]);
        let end = (asked_at + renewals * interval + ttl).saturating_add_signed(offset);
        let start = self.planned_time();
        self.planned.push_back(Step::Wait(if end > start { end - start } else { ttl }));
        if self.dice.percent(80) {
            self.asked_at.insert(file, self.planned_time());
            self.plan_rival(file, engine);
        }
    }

    /// The time once the planned steps are taken.
    pub(super) fn planned_time(&self) -> Millis {
        self.planned.iter().fold(self.now, |time, step| match step {
            Step::Wait(duration) => time + duration,
            _ => time,
        })
    }
}
