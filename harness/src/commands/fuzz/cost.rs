//! What cases cost in time, so that a slow server is sent no more than it can work through, and a
//! slow operation does not take the whole run.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::case::{Case, CaseStep};
use super::operation::Operation;

/// A slow operation is throttled while waiting for it has taken more than this, and a quarter of the run.
const LAG_ALLOWANCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Costs {
    slow: Vec<Slow>,
    /// What any step takes, apart from the wait for a slow operation.
    per_step: Duration,
    /// Whether `per_step` comes from cases that overlapped, which a distant server takes in stride.
    has_overlapped: bool,
    /// The operations that have been throttled.
    pub throttled: BTreeSet<String>,
}

struct Slow {
    operation: Arc<Operation>,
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
        lags: &[(Arc<Operation>, Duration)],
    ) {
        let steps = || window.iter().flatten();
        for (operation, _) in lags {
            if !self.slow.iter().any(|slow| slow.operation.is(operation)) {
                let (operation, none) = (Arc::clone(operation), Duration::ZERO);
                self.slow.push(Slow { operation, total: none, per_call: none });
            }
        }
        let mut rest = length;
        for slow in &mut self.slow {
            let own = lags.iter().filter(|(operation, _)| operation.is(&slow.operation));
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
        let cost = |step: &CaseStep| {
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
    pub(super) fn is_throttled(&mut self, case: &Case, elapsed: Duration) -> bool {
        let allowance = LAG_ALLOWANCE.max(elapsed / 4);
        let mut overdrawn = self.slow.iter().filter(|slow| slow.total > allowance);
        let slow = overdrawn.find(|slow| case.iter().any(|step| slow.is_called_by(step)));
        self.throttled.extend(slow.map(|slow| slow.operation.label().to_owned()));
        slow.is_some()
    }
}

impl Slow {
    fn is_called_by(&self, step: &CaseStep) -> bool {
        step.call().is_some_and(|call| call.operation.is(&self.operation))
    }
}
