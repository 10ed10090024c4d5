//! What is worth telling of requests, replies and broadcasts.

use syncproof_model::{Answer, Call, Move, Observation, Tab};

use super::{Event, Fate, Message, SERVER, Scene, Sight, Story};

impl Story<'_> {
    pub(super) fn network(&self, sight: &Sight, scene: &mut Scene) -> Option<Event> {
        let words = &self.words;
        // In a counterexample that moves one message at a time, each of them matters.
        let by_hand = self.manual && sight.step.is_some();
        let matters = |call: &Call, answer: Option<&Answer>| match call {
            Call::Poll => sight.fine_move().is_some(),
            Call::Read(_) => by_hand,
            Call::Renew(_) => by_hand || answer.is_some_and(|answer| *answer != Answer::Ok),
            _ => true,
        };
        let is_news = |tab: &Tab, call: &Call| {
            !self.losses_told.iter().any(|(by, lost)| by == tab && lost == call)
        };
        match sight.observation {
            // The ending's own probes of the locks.
            Observation::Answered(None, ..) if sight.step.is_none() => None,
            Observation::Sent(tab, call) if matters(call, None) && !settles(*tab, call, sight) => {
                let told = format!("sends its {}", words.call(call));
                Some(self.request(Some(*tab), call, Fate::InFlight, Some(told)))
            }
            Observation::Answered(tab, call, answer) if matters(call, Some(answer)) => {
                let request = self.request(*tab, call, Fate::Arrives, None);
                let told = self.verdict(*tab, call, answer, sight);
                Some(Event { who: SERVER.to_owned(), words: told, ..request })
            }
            Observation::Received(_, _, Answer::Nothing) => None,
            Observation::Received(tab, call, answer) if matters(call, Some(answer)) => {
                let told = match (answer, sight.fine_move()) {
                    (Answer::Error(status), None) => {
                        Some(format!("gets error {status} for its {}", words.call(call)))
                    }

                    (_, Some(Move::DeliverReply(_))) => {
                        scene.action += &format!(": {}", words.answer(answer));
                        None
                    }
                    _ => None,
                };
                Some(self.reply(*tab, words.answer(answer), Fate::Arrives, told))
            }
            Observation::Dropped(_, Call::Poll | Call::Read(_), _) => None,
            Observation::Dropped(tab, call, false) => {
                let told = is_news(tab, call)
                    .then(|| format!("sends its {}, which is lost", words.call(call)));
                Some(self.request(Some(*tab), call, Fate::Lost, told))
            }
            Observation::Dropped(tab, call, true) => {
                let told = is_news(tab, call)
                    .then(|| format!("never gets the reply to its {}", words.call(call)));
                Some(self.reply(*tab, "reply".to_owned(), Fate::Lost, told))
            }
            Observation::Heard(tab, number) => {
                let (from, to) = (Tab { number: *number, ..*tab }, words.names.tab(*tab));
                let (from, label) = (words.names.tab(from), "broadcast".to_owned());
                let message = Message { from, to, label, fate: Fate::Arrives };
                (message.from != message.to)
                    .then(|| Event { message: Some(message), ..Event::default() })
            }
            _ => None,
        }
    }

    /// What the server said, where no change of its state tells it.
    fn verdict(
        &self,
        by: Option<Tab>,
        call: &Call,
        answer: &Answer,
        sight: &Sight,
    ) -> Option<String> {
        let request = match sight.fine_move() {
            Some(Move::DeliverRequest(_)) => "it".to_owned(),
            _ => format!("{}'s {}", self.words.holder(by), self.words.call(call)),
        };
        match (call, answer) {
            (_, Answer::Refused(reason)) => Some(format!("refuses {request}: {reason}")),
            (_, Answer::Error(_) | Answer::Content(_)) if sight.fine_move().is_some() => {
                Some(format!("answers {}", self.words.answer(answer)))
            }
            (Call::Save(_, marks), Answer::Ok) => {
                let mut nearby = sight.earlier.iter().chain(sight.later);
                let is_new = nearby.any(
                    |(_, one)| matches!(one, Observation::Accepted(write) if write.marks == *marks),
                );
                (!is_new).then(|| format!("acknowledges {request} as a repeat"))
            }
            _ => None,
        }
    }

    fn request(&self, by: Option<Tab>, call: &Call, fate: Fate, words: Option<String>) -> Event {
        let (who, label) = (self.words.holder(by), self.words.call(call));
        let message = by.map(|_| Message { from: who.clone(), to: SERVER.to_owned(), label, fate });
        Event { who, words, message, ..Event::default() }
    }

    fn reply(&self, to: Tab, label: String, fate: Fate, words: Option<String>) -> Event {
        let who = self.words.names.tab(to);
        let message = Some(Message { from: SERVER.to_owned(), to: who.clone(), label, fate });
        Event { who, words, message, ..Event::default() }
    }
}

/// Whether a request is answered or lost in the instant in which it was sent.
fn settles(tab: Tab, call: &Call, sight: &Sight) -> bool {
    sight.later.iter().any(|(_, later)| match later {
        Observation::Answered(Some(by), same, _)
        | Observation::Dropped(by, same, _)
        | Observation::Received(by, same, Answer::Error(_)) => *by == tab && same == call,
        _ => false,
    })
}
