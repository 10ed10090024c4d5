//! Messages in flight.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;
use syncproof_core::message::{Reply, Request};

use super::device::{Sent, Traffic};
use crate::DeviceId;
use crate::fingerprint::Shared;

/// Oldest first. Any may arrive next, so their order is no part of the state.
#[derive(Clone, Default)]
pub(crate) struct Network {
    pub(crate) flights: SmallVec<[Flight; 4]>,
}

/// A request, or the reply to it.
#[derive(Clone)]
pub(crate) struct Flight {
    pub(crate) sent: Shared<Sent>,
    pub(crate) reply: Option<Shared<Reply>>,
    /// Nobody waits for its answer, though it may still take effect.
    pub(crate) is_late: bool,
    pub(crate) has_login: bool,
}

impl Network {
    pub(super) fn carry(&mut self, device: DeviceId, traffic: &Traffic, has_login: bool) {
        match traffic {
            Traffic::Sent(sent) => {
                self.flights.push(Flight {
                    sent: sent.clone(),
                    reply: None,
                    is_late: false,
                    has_login,
                });
            }
            Traffic::Cancelled(lane) => self.flights.retain(|flight| {
                flight.is_late |= flight.sent.tab.device == device && flight.sent.lane == *lane;
                !flight.is_late || flight.can_take_effect()
            }),
        }
    }
}

impl Flight {
    pub(crate) fn can_take_effect(&self) -> bool {
        let request = &self.sent.request;
        self.reply.is_none() && (request.is_change() || matches!(request, Request::Upload(_)))
    }
}

impl Hash for Network {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let sum = self.flights.iter().fold(0_u128, |sum, flight| {
            let flags = u128::from(flight.is_late) << 1 | u128::from(flight.has_login) << 2 | 1;
            let reply = flight.reply.as_ref().map_or(1, |reply| reply.fingerprint() | 1);
            // Multiplying ties a reply and its flags to their own request.
            sum.wrapping_add(
                flight.sent.fingerprint().wrapping_mul(reply).wrapping_mul(flags << 32 | flags),
            )
        });
        hasher.write_u128(sum);
    }
}
