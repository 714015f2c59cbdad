//! Draws the cases of a property from the run's seed, and shrinks those that fail.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::rules::prelude::*;

/// How many draws a case may take, where most are discarded.
const DRAWS_PER_CASE: usize = 4;

pub(super) enum CaseResult<F> {
    Passed,
    Failed(F),
    /// It was not worth sending, and another is drawn in its place.
    Discarded,
    /// It killed or stalled the server. Shrinking it would cost a process or a timeout each time.
    Costly,
}

/// The search of one property for failing cases.
pub(super) struct Search<'r> {
    runner: &'r mut TestRunner,
    cases_left: usize,
    draws_left: usize,
    /// The most variants of one case that are tried, itself included.
    shrink_steps: usize,
}

pub(super) fn runner(seed: u64) -> TestRunner {
    TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() })
}

impl<'r> Search<'r> {
    pub(super) fn new(runner: &'r mut TestRunner, cases: usize, shrink_steps: usize) -> Self {
        let draws_left = cases.saturating_mul(DRAWS_PER_CASE);
        Self { runner, cases_left: cases, draws_left, shrink_steps }
    }

    /// Tests cases until one fails, and gives the failure of its smallest form. `None` once the cases
    /// are used up, or when `test` gives `None` to say that no more can be sent.
    pub(super) fn next_failure<S: Strategy, F>(
        &mut self,
        strategy: &S,
        mut test: impl FnMut(S::Value) -> Option<CaseResult<F>>,
    ) -> Option<F> {
        let mut smallest = None;
        while smallest.is_none() && self.cases_left > 0 {
            self.draws_left = self.draws_left.checked_sub(1)?;
            let mut tree = strategy.new_tree(self.runner).ok()?;
            for step in 0..self.shrink_steps {
                let result = test(tree.current())?;
                if step == 0 && !matches!(result, CaseResult::Discarded) {
                    self.cases_left -= 1;
                }
                let goes_on = match result {
                    CaseResult::Failed(failure) => {
                        smallest = Some(failure);
                        tree.simplify()
                    }
                    CaseResult::Costly => false,
                    _ => smallest.is_some() && tree.complicate(),
                };
                if !goes_on {
                    break;
                }
            }
        }
        smallest
    }
}

/// Runs `--cases` generated cases, or else `default_cases`, until the judge fails `rule`. The prober
/// keeps the last trial that failed, which after shrinking is the smallest.
pub(super) fn check<S: Strategy>(
    prober: &mut Prober<'_>,
    rule: &'static Rule,
    default_cases: usize,
    strategy: S,
    mut test: impl FnMut(&mut Prober<'_>, S::Value),
) {
    /// Each step may cost a process, where the fault is a death.
    const SHRINK_STEPS: usize = 25;
    if prober.failures(rule) > 0 {
        return;
    }
    let (mut runner, cases) =
        (runner(prober.plan.seed), prober.plan.cases.unwrap_or(default_cases));
    Search::new(&mut runner, cases, SHRINK_STEPS).next_failure(&strategy, |case| {
        let before = prober.failures(rule);
        test(prober, case);
        let has_failed = prober.failures(rule) > before;
        Some(if has_failed { CaseResult::Failed(()) } else { CaseResult::Passed })
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_the_cases_sent_and_shrinks_a_failure() {
        let (mut runner, mut sent) = (runner(1), 0);
        let failure = Search::new(&mut runner, 20, 64).next_failure(&(0..1000), |number| {
            sent += number % 2;
            Some(if number % 2 == 1 { CaseResult::<()>::Passed } else { CaseResult::Discarded })
        });
        assert_eq!((failure, sent), (None, 20));
        let failure = Search::new(&mut runner, 20, 64).next_failure(&(0..1000), |number| {
            Some(if number >= 37 { CaseResult::Failed(number) } else { CaseResult::Passed })
        });
        assert_eq!(failure, Some(37));
    }
}
