//! Names for messages and timers, by their meaning.

use syncproof_core::device::Timer;

use super::Player;
use crate::world::{Fine, Nodes, World, lens};
use crate::{Call, DeviceId, Move, Names, Step, Tab, TabName};

impl<N: Nodes> Player<N> {
    /// The move that a step names, or why there is none.
    pub(super) fn find_move(&self, tab: &TabName, wanted: &Move) -> Result<Fine, String> {
        let statuses =
            if let Move::Answer(status, _) = wanted { vec![*status] } else { Vec::new() };
        let wanted = Step::Move(tab.clone(), wanted.clone()).to_string();
        let mut possible = Vec::new();
        self.world.fine_moves(&statuses, |step| {
            possible.push((self.world.step_for(&step, self.names()).to_string(), step));
        });
        let lower = wanted.to_lowercase();
        let exact = possible.iter().find(|(text, _)| *text == wanted);
        if let Some((_, step)) =
            exact.or(possible.iter().find(|(text, _)| text.to_lowercase() == lower))
        {
            return Ok(step.clone());
        }
        let verb = wanted.split(' ').next().unwrap_or_default();
        let alike = possible.iter().filter(|(text, _)| text.starts_with(verb));
        let alike: Vec<_> = alike.take(6).map(|(text, _)| format!("`{text}`")).collect();
        Err(match alike.is_empty() {
            true => format!("there is nothing to {verb}"),
            false => format!("it is not possible here; these are: {}", alike.join(", ")),
        })
    }
}

impl<N: Nodes> World<N> {
    /// The step that makes this move.
    pub(crate) fn step_for(&self, step: &Fine, names: &Names) -> Step {
        let name = |device: DeviceId, number: u32| TabName {
            device: names.device(device).into(),
            number: number.max(1),
        };
        let message = |index: usize, kind: &dyn Fn(smol_str::SmolStr) -> Move| {
            let Tab { device, number } = self.network.flights[index].sent.tab;
            Step::Move(name(device, number), kind(self.message_label(index, names).into()))
        };
        match step {
            Fine::Deliver(index) if self.network.flights[*index].reply.is_some() => {
                message(*index, &Move::DeliverReply)
            }
            Fine::Deliver(index) => message(*index, &Move::DeliverRequest),
            Fine::Copy(index) => message(*index, &Move::CopyRequest),
            Fine::Answer(index, status) => message(*index, &|label| Move::Answer(*status, label)),
            Fine::Hear(device, tab, from) => {
                Step::Move(name(*device, tab.0), Move::DeliverBroadcast(from.0))
            }
            Fine::FinishWrite(device) => Step::Move(name(*device, 1), Move::FinishWrite),
            Fine::FailWrite(device) => Step::Move(name(*device, 1), Move::FailWrite),
            Fine::Fire(device, timer) => {
                let tab = name(*device, timer.tab().map_or(1, |tab| tab.0));
                Step::Move(tab, Move::Fire(self.timer_label(*device, timer, names).into()))
            }
        }
    }

    /// Where two messages mean the same, the younger ones are numbered.
    fn message_label(&self, index: usize, names: &Names) -> String {
        let flights = &self.network.flights;
        let meaning = |index: usize| {
            let flight = &flights[index];
            (names.tab(flight.sent.tab), &flight.sent.call, flight.is_late, flight.reply.is_some())
        };
        let late = if flights[index].is_late { "late " } else { "" };
        let label = format!("{late}{}", call_label(&flights[index].sent.call, names));
        match (0..index).filter(|older| meaning(*older) == meaning(index)).count() {
            0 => label,
            older => format!("{label} ({})", older + 1),
        }
    }

    fn timer_label(&self, device: DeviceId, timer: &Timer, names: &Names) -> String {
        match timer {
            Timer::Autosave(_) => "autosave".to_owned(),
            Timer::Timeout(lane) => {
                let call = self.site(device).node.call_on(lane);
                format!(
                    "timeout of {}",
                    call.map_or("a call".to_owned(), |call| call_label(call, names))
                )
            }
            Timer::Retry(key) if key.account != self.site(device).node.account => {
                format!("retry of {} as {}", names.subject(&lens::subject(&key.doc)), key.account)
            }
            Timer::Retry(key) => format!("retry of {}", names.subject(&lens::subject(&key.doc))),
            Timer::Lease(_) => "lease timer".to_owned(),
            Timer::Presence(_) => "presence".to_owned(),
            Timer::Poll => "poll".to_owned(),
            Timer::Rewrite => "rewrite".to_owned(),
        }
    }
}

fn call_label(call: &Call, names: &Names) -> String {
    match call {
        Call::Save(doc, marks) => format!("save {} [{}]", names.subject(doc), names.marks(marks)),
        Call::Read(doc) => format!("read {}", names.subject(doc)),
        Call::Poll => "poll".to_owned(),
        Call::Revision(doc, number) => format!("revision {number} of {}", names.subject(doc)),
        Call::Upload(file) => format!("upload {}", names.mark(*file)),
        Call::Download(file) => format!("download {}", names.mark(*file)),
        Call::Lock(file) => format!("lock {}", names.subject(file)),
        Call::Relock(file) => format!("relock {}", names.subject(file)),
        Call::Renew(file) => format!("renew {}", names.subject(file)),
        Call::Unlock(file) => format!("unlock {}", names.subject(file)),
        Call::ForceUnlock(file) => format!("force-unlock {}", names.subject(file)),
    }
}
