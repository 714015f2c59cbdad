//! What `bench` measured, as it is saved.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Outcome;

pub(crate) const FORMAT: u64 = 1;
/// As many as a session has connections over HTTP.
pub(crate) const MOST_IN_FLIGHT: u16 = 512;
pub(crate) const BUCKETS_PER_DECADE: i32 = 8;

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Figures {
    pub format: u64,
    pub server: String,
    pub revision: String,
    pub transport: String,
    pub operation: String,
    pub startup_ms: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    pub stages: Vec<Stage>,
    pub findings: Vec<Finding>,
    /// Against a saved run.
    pub changes: Vec<Delta>,
    /// What ended the run early.
    pub ended: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Load {
    /// This many operations are in flight at all times.
    Concurrency(u16),
    /// This many begin each second, whatever the server does.
    Rate(u32),
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Stage {
    #[serde(rename = "pace")]
    pub load: Load,
    pub seconds: f64,
    pub completed: u64,
    pub per_second: f64,
    pub latency_us: Option<Latency>,
    /// Without the empty buckets.
    pub histogram: Vec<Bucket>,
    pub errors: u64,
    pub causes: Vec<ErrorCount>,
    /// How many operations passed through the judge.
    pub judged: u64,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(crate) struct Latency {
    pub p50: f64,
    pub p99: f64,
    pub p99_9: f64,
    pub max: f64,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Bucket {
    pub from_us: f64,
    pub count: u64,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct ErrorCount {
    pub cause: String,
    pub count: u64,
    pub example: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Finding {
    pub rule: String,
    pub outcome: Outcome,
    pub message: String,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Delta {
    #[serde(rename = "pace")]
    pub load: Load,
    pub measure: String,
    pub before: f64,
    pub after: f64,
    pub regressed: bool,
}

impl Figures {
    pub(crate) fn has_failed(&self) -> bool {
        self.ended.is_some()
            || self.stages.iter().any(|stage| stage.errors > 0)
            || self.findings.iter().any(|finding| finding.outcome == Outcome::Fail)
            || self.changes.iter().any(|change| change.regressed)
    }

    /// The whole decades that hold every latency, as bucket indices.
    pub(crate) fn axis(&self) -> Option<RangeInclusive<i32>> {
        let buckets = self.stages.iter().flat_map(|stage| &stage.histogram);
        let decades = buckets.map(|bucket| bucket.own_index().div_euclid(BUCKETS_PER_DECADE));
        let (first, last) = (decades.clone().min()?, decades.max()?);
        Some(first * BUCKETS_PER_DECADE..=(last + 1) * BUCKETS_PER_DECADE - 1)
    }
}

impl Load {
    /// When the operation with this number is meant to begin.
    pub(crate) fn due(self, number: u64, start: Instant, now: Instant) -> Instant {
        match self {
            Self::Concurrency(_) => now,
            Self::Rate(rate) => start + Duration::from_secs(number) / rate,
        }
    }

    /// How many operations must begin in `time`.
    pub(crate) fn expected_count(self, time: Duration) -> u64 {
        match self {
            Self::Concurrency(_) => 0,
            Self::Rate(rate) => (time * rate).as_secs(),
        }
    }

    pub(crate) fn most_in_flight(self) -> usize {
        match self {
            Self::Concurrency(count) => count.into(),
            Self::Rate(_) => MOST_IN_FLIGHT.into(),
        }
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Concurrency(count) => write!(f, "{count} in flight"),
            Self::Rate(rate) => write!(f, "{rate} a second"),
        }
    }
}

impl Stage {
    /// The height of a bucket from 0 to 1. The square root keeps a thin tail visible.
    pub(crate) fn height(&self, index: i32) -> f64 {
        let most = self.histogram.iter().map(|bucket| bucket.count).max().unwrap_or(1);
        let bucket = self.histogram.iter().find(|bucket| bucket.own_index() == index);
        bucket.map_or(0.0, |bucket| (bucket.count as f64 / most as f64).sqrt())
    }
}

impl Bucket {
    /// Where a latency lies on the logarithmic axis, in buckets from 1 µs.
    pub(crate) fn position(microseconds: f64) -> f64 {
        microseconds.max(1.0).log10() * f64::from(BUCKETS_PER_DECADE)
    }

    pub(crate) fn index(microseconds: f64) -> i32 {
        Self::position(microseconds) as i32
    }

    pub(crate) fn start(index: i32) -> f64 {
        (10f64.powf(f64::from(index) / f64::from(BUCKETS_PER_DECADE)) * 100.0).round() / 100.0
    }

    fn own_index(&self) -> i32 {
        Self::position(self.from_us).round() as i32
    }
}
