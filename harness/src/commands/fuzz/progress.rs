//! Counts the cases of all jobs, and feeds the live line.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Instant;

use crate::commands::{Event, Watcher};

pub(super) struct Progress<'a> {
    began: Instant,
    pub cases: AtomicU64,
    /// The most of any job, since two may have found the same.
    findings: AtomicUsize,
    /// When the line was last shown, in tenths of a second.
    shown: AtomicU64,
    watch: Watcher<'a>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(watch: Watcher<'a>) -> Self {
        Self { began: Instant::now(), cases: 0.into(), findings: 0.into(), shown: 0.into(), watch }
    }

    pub(super) fn summary(&self) -> String {
        let cases = self.cases.load(Relaxed);
        let seconds = self.began.elapsed().as_secs_f64().max(0.001);
        format!("{cases} cases, {:.0} a second", cases as f64 / seconds)
    }

    pub(super) fn show(&self, findings: usize, doing: Option<&str>) {
        let now = self.began.elapsed().as_millis() as u64 / 100;
        if self.shown.fetch_max(now, Relaxed) < now || doing.is_some() {
            let findings = self.findings.fetch_max(findings, Relaxed).max(findings);
            let doing = doing.unwrap_or("fuzzing");
            let name = &format!("{doing}: {}, {findings} found", self.summary());
            (self.watch)(Event::Stage { name, steps: 0 });
        }
    }
}
