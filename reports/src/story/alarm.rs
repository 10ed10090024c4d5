//! The few words beside the arrow, at the place where a run goes wrong.

use syncproof_model::{Failure, Observation, Property};

use super::Story;

impl Story<'_> {
    /// `state` is still as it was before the observation.
    pub(super) fn alarm(&self, failure: &Failure, noticed: Option<&Observation>) -> String {
        if let (Some(Property::NoBlindOverwrite), Some(Observation::Accepted(write))) =
            (failure.property, noticed)
            && let Some(head) = self.state.head(&write.subject)
            && let gone = head.marks.minus(&write.marks)
            && !gone.is_empty()
        {
            let verb = if gone.iter().nth(1).is_some() { "leave" } else { "leaves" };
            return format!("{} {verb} the head here", self.words.marks(&gone));
        }
        let words = match failure.property {
            None => "not so",
            Some(Property::NoBlindOverwrite) => "overwritten unseen here",
            Some(Property::NoLostEdit) => "the edit is lost here",
            Some(Property::HonestStatus) => "the status is untrue here",
            Some(Property::ExactlyOnce) => "not exactly once",
            Some(Property::Isolation) => "this was meant for another",
            Some(Property::SingleFlight) => "two drains at once",
            Some(Property::OneGrant) => "two live grants",
            Some(Property::OneOwner) => "two owners at once",
            Some(Property::FencedWrites) => "that lease has ended",
            Some(Property::Audited) => "the record is broken here",
            Some(Property::Drains) => "still stuck",
        };
        words.to_owned()
    }
}
