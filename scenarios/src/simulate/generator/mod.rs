//! Draws one run's steps from its seed, looking at the screens so that most steps apply.

mod dice;
mod faults;
mod shape;
mod users;
mod waits;

use std::collections::{BTreeMap, VecDeque};

use syncproof_core::{Millis, Name};
use syncproof_model::{DeviceStep, Engine, Scenario, Step, TabName};

use dice::Dice;
use shape::Shape;

/// Faults that last may overlap, up to this many steps that would end them.
const ENDINGS_MAX: usize = 4;

pub(super) struct Generator {
    dice: Dice,
    shape: Shape,
    /// The tab that acts, and whose device faults strike.
    focus: TabName,
    /// Steps that come next, whatever happens.
    planned: VecDeque<Step>,
    /// Steps that end a fault, each with the number of steps after which it is due.
    endings: Vec<(usize, Step)>,
    taken: usize,
    marks: u32,
    now: Millis,
    last_fault_at: Millis,
    /// When each file, by its index, was last asked for while no tab showed that it had it.
    asked_at: BTreeMap<usize, Millis>,
    /// Who is logged in, where that is not the device's own user.
    accounts: BTreeMap<Name, Name>,
}

impl Generator {
    pub(super) fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let shape = Shape::draw(&mut dice);
        Self {
            focus: shape.tabs[0].clone(),
            dice,
            shape,
            planned: VecDeque::new(),
            endings: Vec::new(),
            taken: 0,
            marks: 0,
            now: 0,
            last_fault_at: 0,
            asked_at: BTreeMap::new(),
            accounts: BTreeMap::new(),
        }
    }

    /// A scenario with this run's headers and no steps.
    pub(super) fn headers(&self) -> Scenario {
        Scenario { channel: self.shape.channel, ..Scenario::default() }
    }

    /// `None` once the run is long enough. Faults still open then are left to the ending.
    pub(super) fn next(&mut self, engine: &dyn Engine) -> Option<Step> {
        if self.taken == self.shape.steps {
            return None;
        }
        while self.planned.is_empty() {
            self.plan(engine);
        }
        let step = self.planned.pop_front()?;
        self.taken += 1;
        match &step {
            Step::Wait(duration) => self.now += duration,
            Step::Device(device, DeviceStep::Login(user)) => {
                self.accounts.insert(device.clone(), user.clone());
            }
            _ => {}
        }
        Some(step)
    }

    fn plan(&mut self, engine: &dyn Engine) {
        if let Some(index) = self.endings.iter().position(|(due, _)| *due <= self.taken) {
            return self.planned.push_back(self.endings.remove(index).1);
        }
        if self.dice.percent(self.shape.switch_chance) || self.is_stopped(&self.focus.device) {
            self.focus = self.dice.pick(&self.shape.tabs);
        }
        if self.dice.percent(self.shape.fault_chance) && self.endings.len() < ENDINGS_MAX {
            self.last_fault_at = self.now;
            self.plan_fault(engine);
        } else if self.dice.percent(self.shape.wait_chance) {
            self.plan_wait(engine);
        } else if !self.is_stopped(&self.focus.device) || self.dice.percent(10) {
            self.plan_user(engine);
        }
    }

    /// Whether the device is crashed, paused or asleep, so that its user's steps would be refused.
    fn is_stopped(&self, device: &Name) -> bool {
        use DeviceStep::{Restart, Resume, Wake};
        let mut endings = self.endings.iter();
        endings.any(
            |(_, step)| matches!(step, Step::Device(of, Restart | Resume | Wake) if of == device),
        )
    }
}
