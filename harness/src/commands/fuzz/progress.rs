//! Counts cases, and feeds the live line.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crate::commands::{Event, Watcher};

/// Of all jobs together.
pub(super) struct Totals<'a> {
    began: Instant,
    cases: AtomicU64,
    /// The most of any job, since two may have found the same.
    findings: AtomicUsize,
    watch: Watcher<'a>,
}

/// Of one job.
pub(super) struct Progress<'a> {
    totals: &'a Totals<'a>,
    shown: Instant,
}

impl<'a> Totals<'a> {
    pub(super) fn new(watch: Watcher<'a>) -> Self {
        Self { began: Instant::now(), cases: 0.into(), findings: 0.into(), watch }
    }

    pub(super) fn cases(&self) -> u64 {
        self.cases.load(Relaxed)
    }

    pub(super) fn summary(&self) -> String {
        let (cases, seconds) = (self.cases(), self.began.elapsed().as_secs_f64().max(0.001));
        format!("{cases} cases, {:.0} a second", cases as f64 / seconds)
    }
}

impl<'a> Progress<'a> {
    pub(super) fn new(totals: &'a Totals<'a>) -> Self {
        Self { totals, shown: totals.began }
    }

    pub(super) fn count(&self, cases: usize) {
        self.totals.cases.fetch_add(cases as u64, Relaxed);
    }

    pub(super) fn show(&mut self, findings: usize, doing: Option<&str>) {
        if doing.is_some() || self.shown.elapsed() > Duration::from_millis(100) {
            self.shown = Instant::now();
            let findings = self.totals.findings.fetch_max(findings, Relaxed).max(findings);
            let doing = doing.unwrap_or("fuzzing");
            let name = &format!("{doing}: {}, {findings} found", self.totals.summary());
            (self.totals.watch)(Event::Stage { name, steps: 0 });
        }
    }
}
