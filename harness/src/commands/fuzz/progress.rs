//! Counts the cases of all jobs, and feeds the live line.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Instant;

use parking_lot::Mutex;

use crate::commands::{Event, Watcher};
use crate::judge::Reach;
use crate::probe::{Finding, Plan};

pub(super) struct Progress<'a> {
    began: Instant,
    pub cases: AtomicU64,
    /// The most of any job, since two may have found the same.
    findings: AtomicUsize,
    /// When the line was last shown, in tenths of a second.
    shown: AtomicU64,
    /// The tools for which a call has succeeded.
    reached: Mutex<BTreeSet<String>>,
    watch: Watcher<'a>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(watch: Watcher<'a>) -> Self {
        Self {
            began: Instant::now(),
            cases: 0.into(),
            findings: 0.into(),
            shown: 0.into(),
            reached: Mutex::default(),
            watch,
        }
    }

    pub(super) fn summary(&self) -> String {
        let cases = self.cases.load(Relaxed);
        let seconds = self.began.elapsed().as_secs_f64().max(0.001);
        format!("{cases} cases, {:.0} a second", cases as f64 / seconds)
    }

    pub(super) fn count_reached(&self, reach: &Reach) {
        let working = reach.tools().filter(|(_, calls)| calls.succeeded > 0);
        self.reached.lock().extend(working.map(|(name, _)| name.to_owned()));
    }

    /// Tells of a finding that the report will show in full. Telling twice does no harm.
    pub(super) fn tell(&self, plan: &Plan, finding: &Finding) {
        let Finding { violation, transcript, .. } = finding;
        if plan.selects(violation.rule) && !plan.is_of_sdk(violation, transcript.revision) {
            (self.watch)(Event::Found(violation));
        }
    }

    pub(super) fn show(&self, findings: usize, doing: Option<&str>) {
        let now = self.began.elapsed().as_millis() as u64 / 100;
        if self.shown.fetch_max(now, Relaxed) < now || doing.is_some() {
            let findings = self.findings.fetch_max(findings, Relaxed).max(findings);
            let reached = self.reached.lock().len();
            let doing = doing.unwrap_or("fuzzing");
            let name =
                &format!("{doing}: {}, {reached} tools reached, {findings} found", self.summary());
            (self.watch)(Event::Stage { name, steps: 0 });
        }
    }
}
