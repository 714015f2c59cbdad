//! The counts of one stage, in memory that does not grow with its length.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::reply::{Failure, short};
use crate::report::bench::{Bucket, ErrorCount, Latency, Load, Stage};

/// Further causes are counted together.
const MOST_CAUSES: usize = 8;

#[derive(Clone)]
pub(super) struct Stats {
    start: Instant,
    /// The planned end, or the last completion if that is later.
    end: Instant,
    nanoseconds: Histogram<u64>,
    /// The first failure of each cause, and their number.
    failures: Vec<(Failure, u64)>,
    pub judged: u64,
}

impl Stats {
    pub(super) fn new(start: Instant, time: Duration) -> Self {
        let nanoseconds = Histogram::new(3).expect("three digits are within its range");
        Self { start, end: start + time, nanoseconds, failures: Vec::new(), judged: 0 }
    }

    pub(super) fn completed(&mut self, began: Instant, now: Instant) {
        // It grows to fit any value.
        let _ = self.nanoseconds.record((now - began).as_nanos() as u64);
        self.end = self.end.max(now);
    }

    pub(super) fn failed(&mut self, failure: Failure) {
        self.failed_times(failure, 1);
    }

    pub(super) fn failed_times(&mut self, failure: Failure, times: u64) {
        let known = self.failures.iter().position(|(first, _)| first.cause == failure.cause);
        match self.failures.get_mut(known.unwrap_or(MOST_CAUSES)) {
            Some((_, count)) => *count += times,
            None if times == 0 => {}
            None => {
                let is_full = self.failures.len() == MOST_CAUSES;
                self.failures.push((if is_full { Failure::new("others") } else { failure }, times));
            }
        }
    }

    /// The first failure, if nothing succeeded.
    pub(super) fn total_failure(&self) -> Option<String> {
        let (first, _) = self.failures.first().filter(|_| self.nanoseconds.is_empty())?;
        let example = first.example.iter().map(|example| format!("\n  {}", short(example)));
        Some(first.cause.clone() + &example.collect::<String>())
    }

    pub(super) fn into_stage(self, load: Load) -> Stage {
        let (completed, seconds) = (self.nanoseconds.len(), (self.end - self.start).as_secs_f64());
        let at = |quantile| self.nanoseconds.value_at_quantile(quantile) as f64 / 1e3;
        let mut histogram: Vec<Bucket> = Vec::new();
        for step in self.nanoseconds.iter_recorded() {
            let from_us = Bucket::start(Bucket::index(step.value_iterated_to() as f64 / 1e3));
            match histogram.last_mut().filter(|last| last.from_us == from_us) {
                Some(last) => last.count += step.count_at_value(),
                None => histogram.push(Bucket { from_us, count: step.count_at_value() }),
            }
        }
        let causes = self.failures.iter().map(|(first, count)| ErrorCount {
            cause: first.cause.clone(),
            count: *count,
            example: first.example.as_ref().map(|example| short(example)),
        });
        let latency = Latency { p50: at(0.5), p99: at(0.99), p99_9: at(0.999), max: at(1.0) };
        Stage {
            load,
            seconds,
            completed,
            per_second: completed as f64 / seconds,
            latency_us: (completed > 0).then_some(latency),
            histogram,
            errors: self.failures.iter().map(|(_, count)| count).sum(),
            causes: causes.collect(),
            judged: self.judged,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_and_throughput_leave_errors_out() {
        let start = Instant::now();
        let mut stats = Stats::new(start, Duration::from_secs(2));
        (1..=1000).for_each(|ms| stats.completed(start, start + Duration::from_millis(ms)));
        (0..20).for_each(|code| stats.failed(Failure::new(&format!("error {code}"))));
        let stage = stats.into_stage(Load::Concurrency(1));
        let Latency { p50, p99, p99_9, max } = stage.latency_us.unwrap();
        assert_eq!([p50, p99, p99_9, max].map(|us| (us / 1e3).floor()), [500., 990., 999., 1000.]);
        assert_eq!((stage.per_second, stage.errors, stage.causes.len()), (500., 20, 9));
        assert_eq!(stage.histogram.iter().map(|bucket| bucket.count).sum::<u64>(), 1000);
    }
}
