//! How a command tells of its progress.

use crate::judge::Violation;

/// Progress, for whoever watches. The outcome is the report that a run returns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event<'a> {
    /// A stage of this many steps begins.
    Stage {
        name: &'a str,
        steps: usize,
    },
    StepBegun(&'a str),
    StepDone,
    /// A finding in the server's own code has been confirmed.
    Found(&'a Violation),
}

pub(crate) type Watcher<'a> = &'a (dyn Fn(Event<'_>) + Sync);
