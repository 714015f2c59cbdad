//! What cases cost in time, so that a slow server is sent no more than it can work through, and a
//! slow subject does not take the whole run.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::case::{Case, Step};
use super::operation::Subject;

/// A slow subject rests while waiting for it has taken more than this, and a quarter of the run.
const LAG_ALLOWANCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Costs {
    slow: Vec<Slow>,
    /// What any step takes, apart from the wait for a slow subject.
    per_step: Duration,
    /// Whether `per_step` comes from cases that overlapped, which a distant server takes in stride.
    has_overlapped: bool,
    /// The subjects that have had to rest.
    pub rested: BTreeSet<String>,
}

struct Slow {
    subject: Arc<Subject>,
    total: Duration,
    /// The wait for each of its calls, in the last window in which it was slow.
    per_call: Duration,
}

impl Costs {
    /// `window` took `length`, of which `lags` went by in waiting for single calls.
    pub(super) fn note(
        &mut self,
        window: &[Case],
        length: Duration,
        lags: &[(Arc<Subject>, Duration)],
    ) {
        let steps = || window.iter().flatten();
        for (subject, _) in lags {
            if !self.slow.iter().any(|slow| slow.subject.is(subject)) {
                let (subject, none) = (Arc::clone(subject), Duration::ZERO);
                self.slow.push(Slow { subject, total: none, per_call: none });
            }
        }
        let mut rest = length;
        for slow in &mut self.slow {
            let own = lags.iter().filter(|(subject, _)| subject.is(&slow.subject));
            let waited: Duration = own.map(|(_, length)| *length).sum();
            if !waited.is_zero() {
                let calls = steps().filter(|step| slow.is_called_by(step)).count();
                (slow.total, slow.per_call) = (slow.total + waited, waited / calls.max(1) as u32);
                rest = rest.saturating_sub(waited);
            }
        }
        if window.len() > 1 || !self.has_overlapped {
            self.per_step = rest / steps().count().max(1) as u32;
            self.has_overlapped = window.len() > 1;
        }
    }

    /// How many of `cases`, from the first on, it takes to fill `time`.
    pub(super) fn filling(&self, cases: &[Case], time: Duration) -> usize {
        let cost = |step: &Step| {
            let slow = self.slow.iter().find(|slow| slow.is_called_by(step));
            self.per_step + slow.map_or(Duration::ZERO, |slow| slow.per_call)
        };
        let mut total = Duration::ZERO;
        let last = cases.iter().position(|case| {
            total += case.iter().map(cost).sum::<Duration>();
            total >= time
        });
        last.map_or(cases.len(), |last| last + 1)
    }

    /// `elapsed` is the length of the run so far.
    pub(super) fn is_resting(&mut self, case: &Case, elapsed: Duration) -> bool {
        let allowance = LAG_ALLOWANCE.max(elapsed / 4);
        let mut overdrawn = self.slow.iter().filter(|slow| slow.total > allowance);
        let slow = overdrawn.find(|slow| case.iter().any(|step| slow.is_called_by(step)));
        self.rested.extend(slow.map(|slow| slow.subject.label().to_owned()));
        slow.is_some()
    }
}

impl Slow {
    fn is_called_by(&self, step: &Step) -> bool {
        step.call().is_some_and(|call| call.subject.is(&self.subject))
    }
}
