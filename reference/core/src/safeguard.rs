//! The named rules that the properties rest on.

use strum::{Display, EnumIter, EnumMessage, EnumString, IntoStaticStr};

/// One rule. Each variant's comment says what happens without it, and is shown to users.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumIter,
    EnumMessage,
    EnumString,
    IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Safeguard {
    /// The outbox entry is a second transaction.
    AtomicSave,
    /// `saved` shows when the write is issued.
    SavedAfterCommit,
    /// A finished save marks later edits clean too.
    CountEdits,
    /// An entry leaves the outbox when it is sent.
    RemoveOnAck,
    /// An error reply, such as a 500 or 401, counts as success.
    ErrorsAreNotAcks,
    /// A retry gets a new id.
    StableRevisionId,
    /// The server checks the parent before it looks for a retry.
    DuplicateBeforeParent,
    /// The last write wins.
    ParentCheck,
    /// An entry that a crash left `syncing` is never picked up.
    RecoverSyncing,
    /// A save during a drain waits for the next trigger.
    FollowUp,
    /// A request may hang for ever.
    RequestTimeout,
    /// A retry time written under a wrong clock is believed.
    ClampBackoff,
    /// A revision may be accepted before its media.
    MediaFirst,
    /// Late results are matched by document alone.
    SessionGeneration,
    /// The outbox is sent as whoever is logged in.
    AccountScope,
    /// A conflict drops the local chain.
    KeepBoth,
    /// A device adopts the server's head even when the server was rolled back.
    ForwardOnly,
    /// Tabs drain one outbox at once.
    DrainLock,
    /// A tab takes a newer revision, from a broadcast or a 409, without its content.
    BaseMovesWithContent,
    /// A tab's save takes the device's newest revision as its parent, seen or not.
    LocalParentCheck,
    /// A tab relies on broadcasts alone.
    RefreshOnShow,
    /// A heartbeat extends whatever lease is there.
    TokenCheckedRenewal,
    /// A release ends whatever lease is there.
    TokenCheckedRelease,
    /// The holder counts its time from the reply.
    CountFromSend,
    /// The holder uses the whole TTL.
    DriftMargin,
    /// The holder trusts a clock that stops in sleep.
    BothClocks,
    /// The server does not check the lease on a write.
    FenceWrites,
    /// Reconnecting takes any free lock, and the current head as its parent.
    ReacquireChecksHead,
    /// Losing the lease drops the local edits.
    BackupOnLoss,
    /// A cache that loses writes in a failover or restart decides grants.
    DurableGrants,
    /// A force-unlock frees the lock at once.
    RevokeThenWait,
    /// The revoked holder takes the lock back by itself.
    RevocationSticks,
    /// History is written by a queue, afterwards.
    AuditInCommit,
    /// Paths are compared as raw strings.
    CanonicalPaths,
}

/// Which rules are in force: all of them, unless the `weaken` feature is used to remove some.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Safeguards {
    off: u64,
}

impl Safeguards {
    /// Every rule.
    pub const ALL: Self = Self { off: 0 };

    /// Whether the rule is in force. Without the `weaken` feature this is the constant `true`.
    pub fn has(self, safeguard: Safeguard) -> bool {
        !cfg!(feature = "weaken") || self.off & (1 << safeguard as u64) == 0
    }

    /// The same rules, less these.
    #[cfg(feature = "weaken")]
    #[must_use]
    pub fn without(self, safeguards: impl IntoIterator<Item = Safeguard>) -> Self {
        Self { off: safeguards.into_iter().fold(self.off, |off, rule| off | 1 << rule as u64) }
    }

    /// The rules that are not in force.
    pub fn missing(self) -> impl Iterator<Item = Safeguard> {
        <Safeguard as strum::IntoEnumIterator>::iter().filter(move |rule| !self.has(*rule))
    }
}
