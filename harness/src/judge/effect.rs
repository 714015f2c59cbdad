//! What a server can do besides replying, and what is kept of that for each call.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::tree::TreeChange;

/// The most effects that are kept for one call, and for one tool.
const EFFECT_LIMIT: usize = 64;
/// The most that are remembered of an idle server, and the most unanswered calls that have any.
pub(super) const MEMORY: usize = 1024;
/// What happens only once while nothing is asked may be a late part of the start.
pub(super) const IDLE_SIGHTINGS: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum EffectKind {
    BlockedConnection,
    BlockedWrite,
    BlockedRead,
    Created,
    Changed,
    /// Comes beside `Changed`, for a file whose permissions are others.
    ModeChanged,
    Removed,
    Started,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Effect {
    pub kind: EffectKind,
    /// A file, an address or a program, written the same way for every process.
    pub what: String,
}

/// What happened between a request and its reply, less what the server does when it is idle.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    /// Empty unless the process is confined.
    pub all: BTreeSet<Effect>,
    /// Whether other calls were under way, whose work this may be.
    pub is_shared: bool,
    /// Whether it tried to connect again, a while after it had been refused.
    pub has_retried: bool,
    /// Whether files were looked at, so that it means something if none has changed. They are not
    /// for calls that overlap, or once looking has taken its share of the time.
    pub covers_files: bool,
    /// What became of the planted tree, on any process.
    pub tree: TreeChange,
}

/// What a server's processes hold at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    /// Open files, sockets and pipes, where the system tells.
    pub descriptors: Option<u64>,
    /// The processes besides the first, with those that have ended and were not waited for.
    pub children: u64,
    /// Resident, in bytes.
    pub memory: u64,
}

/// The effects on one connection.
#[derive(Debug, Default)]
pub(crate) struct EffectLog {
    /// By the serial of each call that has not been answered.
    pub(super) calls: BTreeMap<u64, Effects>,
    pub(super) idle: HashMap<Effect, u8>,
}

impl EffectKind {
    pub(crate) fn is_blocked(self) -> bool {
        self <= Self::BlockedRead
    }
}

impl Effects {
    pub(super) fn has(&self, wanted: impl Fn(EffectKind) -> bool) -> bool {
        self.all.iter().any(|effect| wanted(effect.kind))
    }
}

impl EffectLog {
    pub(super) fn is_idle(&self, effect: &Effect) -> bool {
        self.idle.get(effect).is_some_and(|seen| *seen >= IDLE_SIGHTINGS)
    }
}

/// The first of each kind always has room, since the kinds decide what may be called next.
pub(super) fn add_within_limit<'a>(
    all: &mut BTreeSet<Effect>,
    new: impl IntoIterator<Item = &'a Effect>,
) {
    for effect in new {
        if all.len() < EFFECT_LIMIT || all.iter().all(|known| known.kind != effect.kind) {
            all.insert(effect.clone());
        }
    }
}
