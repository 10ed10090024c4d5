//! How far a tab has got with its lease, and how long it may trust it.

use crate::device::{LeaseView, StoredLease};
use crate::message::{Denial, Token};
use crate::{Millis, Name, Now, Safeguard, Safeguards};

/// In each state, `asked` is the path as a person spelled it when asking for the lock. While it is
/// set, an ended lease is followed by a new request; otherwise the tab never takes a lock afresh.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::device) enum Hold {
    /// Read-only and not trying, with the last refusal.
    None(Option<Denial>),
    /// Waits for the document's writes, or for the release of the device's last lease.
    Queued { asked: Option<Name> },
    Acquiring {
        /// The same for each retry.
        request_id: Name,
        /// The expired lease that this would take up again.
        previous: Option<StoredLease>,
        asked: Option<Name>,
        failures: u32,
        /// The grant, while it is being stored.
        granted: Option<(StoredLease, Window)>,
    },
    Holding {
        lease: StoredLease,
        /// `None` until a renewal succeeds, for a lease taken from the store.
        window: Option<Window>,
        asked: Option<Name>,
        failures: u32,
        waiting: Option<Name>,
    },
}

impl Hold {
    pub(super) fn holding(lease: StoredLease, window: Option<Window>, asked: Option<Name>) -> Self {
        Self::Holding { lease, window, asked, failures: 0, waiting: None }
    }

    /// The stored lease that the tab's saves belong under.
    pub(in crate::device) fn token(&self) -> Option<Token> {
        match self {
            Self::Holding { lease, .. } => Some(lease.token),
            Self::Acquiring { previous, .. } => previous.map(|lease| lease.token),
            Self::None(_) | Self::Queued { .. } => None,
        }
    }

    /// The newest lease that is the tab's, even if it is still being stored.
    pub(super) fn claim(&self) -> Option<Token> {
        match self {
            Self::Acquiring { granted: Some((lease, _)), .. } => Some(lease.token),
            _ => self.token(),
        }
    }

    /// Makes a lapse final, so that a later step of the wall clock cannot undo it.
    pub(in crate::device) fn note_lapse(&mut self, now: Now) {
        if let Self::Holding { window: Some(window), .. } = self
            && window.left(now) == 0
        {
            window.granted = 0;
        }
    }

    pub(super) fn asked(&mut self) -> Option<&mut Option<Name>> {
        match self {
            Self::None(_) => None,
            Self::Queued { asked }
            | Self::Acquiring { asked, .. }
            | Self::Holding { asked, .. } => Some(asked),
        }
    }

    pub(in crate::device) fn is_owner(&self, now: Now) -> bool {
        matches!(self, Self::Holding { window: Some(window), .. } if window.left(now) > 0)
    }

    /// Whether the tab is waiting to learn if it has the lease.
    pub(in crate::device) fn is_pending(&self) -> bool {
        !matches!(self, Self::None(_) | Self::Holding { window: Some(_), asked: None, .. })
    }

    pub(in crate::device) fn view(&self) -> LeaseView {
        match self {
            Self::None(denial) => LeaseView { denial: denial.clone(), ..LeaseView::default() },
            Self::Queued { .. } | Self::Acquiring { .. } => LeaseView::default(),
            Self::Holding { lease, window, failures, waiting, .. } => LeaseView {
                window: *window,
                at_risk: *failures > 0,
                fence: Some(lease.fence),
                waiting: waiting.clone(),
                denial: None,
            },
        }
    }
}

/// The time for which a holder may be sure of its lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::device) struct Window {
    pub(super) from: Now,
    /// What the server said was left.
    pub(super) granted: Millis,
    safeguards: Safeguards,
}

impl Window {
    /// The server began counting no earlier than `sent`, however long its reply took.
    pub(super) fn new(sent: Now, answered: Now, granted: Millis, safeguards: Safeguards) -> Self {
        let from = if safeguards.has(Safeguard::CountFromSend) { sent } else { answered };
        Self { from, granted, safeguards }
    }

    pub(in crate::device) fn left(&self, now: Now) -> Millis {
        let mut passed = now.monotonic.saturating_sub(self.from.monotonic);
        if self.safeguards.has(Safeguard::BothClocks) {
            passed = passed.max(now.wall.saturating_sub(self.from.wall));
        }
        if self.safeguards.has(Safeguard::DriftMargin) {
            // 1% for the clocks' rates, and a millisecond for rounding their readings.
            passed += self.granted.div_ceil(100) + 1;
        }
        self.granted.saturating_sub(passed)
    }
}
