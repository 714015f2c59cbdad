//! Runs a property: on the cases that are always worth trying, and then on generated ones.

use std::cell::RefCell;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use crate::probe::Prober;
use crate::rules::Rule;

/// Each try may cost a process, where the fault is a death.
const SHRINK_TRIES: u32 = 24;

/// Runs `--cases` generated cases, or else `quick` of them, until the judge fails `rule`. The case
/// is then shrunk, and the smallest is the one that the lab keeps.
pub(super) fn generate<S: Strategy>(
    prober: &mut Prober<'_>,
    rule: &'static Rule,
    quick: usize,
    cases: S,
    test: impl FnMut(&mut Prober<'_>, S::Value),
) {
    if prober.failures(rule) > 0 {
        return;
    }
    let mut runner = TestRunner::new(Config {
        cases: prober.plan.cases.unwrap_or(quick).try_into().unwrap_or(u32::MAX),
        rng_seed: RngSeed::Fixed(prober.plan.seed),
        max_shrink_iters: SHRINK_TRIES,
        failure_persistence: None,
        verbose: 0,
        ..Config::default()
    });
    let both = RefCell::new((prober, test));
    // The verdict is the judge's, and the lab has it already.
    let _ = runner.run(&cases, |case| {
        let (prober, test) = &mut *both.borrow_mut();
        let before = prober.failures(rule);
        test(prober, case);
        if prober.failures(rule) > before { Err(TestCaseError::fail(rule.id)) } else { Ok(()) }
    });
}
