//! The lengths of all waits, from the user's timeout and the server's measured pace.

use std::sync::Arc;
use std::time::Duration;

use crate::connect::pace::Pace;

/// As a multiple of the timeout.
const LONGEST_WAIT: u32 = 4;

#[derive(Clone, Debug)]
pub(crate) struct Timeouts {
    /// How long a reply may take, before allowing for the server's pace.
    pub reply: Duration,
    /// How long the server took to start, once that is known.
    pub startup: Option<Duration>,
    pub pace: Arc<Pace>,
}

impl Timeouts {
    /// How long the first reply may take, which includes starting an interpreter.
    pub(crate) fn first_reply(&self) -> Duration {
        let longest = self.reply.saturating_mul(LONGEST_WAIT);
        self.startup.map_or(longest, |startup| longest.min(self.reply + startup * 4))
    }

    /// How long a reply may take at the server's pace.
    pub(crate) fn patience(&self) -> Duration {
        self.reply + self.latency() + self.pace.warm_up() * 2
    }

    /// The wait after which a call that has not ended is taken to be endless.
    pub(crate) fn longest_wait(&self) -> Duration {
        self.reply.saturating_mul(LONGEST_WAIT - 1) + self.patience()
    }

    /// How long to wait for a reply that may never come, once later requests have been answered.
    pub(crate) fn grace(&self) -> Duration {
        self.reply / 10 + self.latency()
    }

    /// How long a reply that needs no work usually takes, with room to spare.
    pub(crate) fn moment(&self) -> Duration {
        self.reply / 50 + self.latency()
    }

    /// The same, with little to spare.
    pub(crate) fn blink(&self) -> Duration {
        self.reply / 500 + self.latency()
    }

    fn latency(&self) -> Duration {
        self.round_trip() * 2
    }

    /// It has a bound, so that a server which gets ever slower cannot stretch a run for ever.
    pub(crate) fn round_trip(&self) -> Duration {
        let measured = self.pace.round_trip().unwrap_or_default();
        measured.min(self.reply.saturating_mul(LONGEST_WAIT))
    }
}
