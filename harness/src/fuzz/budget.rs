//! How long a run lasts, and how that is shared out.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(crate) enum Budget {
    Time(Duration),
    Cases(u64),
}

/// One of `count` parts that run side by side, numbered from 1.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub number: u64,
    pub count: u64,
}

impl Budget {
    pub(super) fn part(self, Part { number, count }: Part) -> Self {
        match self {
            Self::Cases(cases) => Self::Cases(cases / count + u64::from(number <= cases % count)),
            time => time,
        }
    }

    /// An equal share of what is left, for the next of `shares` campaigns in a row.
    pub(super) fn share(self, sent: u64, began: Instant, shares: usize) -> Self {
        match self {
            Self::Time(time) => Self::Time(time.saturating_sub(began.elapsed()) / shares as u32),
            Self::Cases(cases) => Self::Cases(cases.saturating_sub(sent) / shares as u64),
        }
    }

    /// How many more cases may be sent.
    pub(super) fn room(self, sent: u64, began: Instant) -> usize {
        match self {
            Self::Time(time) if began.elapsed() >= time => 0,
            Self::Time(_) => usize::MAX,
            Self::Cases(cases) => cases.saturating_sub(sent).try_into().unwrap_or(usize::MAX),
        }
    }
}
