//! Which cases a campaign sends next: the opening, and then a cycle of windows.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::budget::JobBudget;
use super::case::{Case, CaseStep};
use super::drive::MARKERS;
use super::generator::{CaseGenerator, Focus, Mix};

/// How many cases are in flight at once.
const WINDOW: usize = 64;
/// The windows of a cycle. A malformed case goes alone now and then, since the reply to a broken line
/// can be judged only while no other is open.
#[rustfmt::skip]
pub(super) const CYCLE: &[(Mix, usize)] = &[
    (Mix::Valid, WINDOW), (Mix::Mutated, WINDOW), (Mix::Malformed, 1), (Mix::Mutated, WINDOW),
    (Mix::Malformed, WINDOW), (Mix::Malformed, 1), (Mix::Mutated, WINDOW), (Mix::Malformed, WINDOW),
];
/// Where they share a process and a clock with the tools, malformed cases get this fraction of the time.
const MALFORMED_SHARE: u32 = 8;
/// About how many calls the search makes to a tool.
const CALLS_PER_TOOL: usize = 4;

pub(super) struct Schedule<'a> {
    pub generator: CaseGenerator<'a>,
    /// What is left of the current window.
    pub pending: Vec<Case>,
    /// Of the current window. `None` during the opening.
    pub mix: Option<Mix>,
    /// Cases to send again by themselves, once the opening and the current window are over.
    pub alone: VecDeque<Case>,
    /// What is left of the current part of the opening.
    plainest: VecDeque<Case>,
    /// The next window, if it was chosen while the server was at work.
    ahead: Option<(Mix, Vec<Case>)>,
    turn: usize,
    /// How long the malformed cases have taken.
    malformed: Duration,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(generator: CaseGenerator<'a>) -> Self {
        Self {
            generator,
            pending: Vec::new(),
            mix: None,
            alone: VecDeque::new(),
            plainest: VecDeque::new(),
            ahead: None,
            turn: 0,
            malformed: Duration::ZERO,
        }
    }

    /// Makes the next cases pending, unless some still are.
    pub(super) fn refill(&mut self, budget: &JobBudget, round_trip: Duration) {
        if self.pending.is_empty() && self.mix.is_none() {
            self.pending = self.next_plainest(budget.time_left(), round_trip);
        }
        if self.pending.is_empty() && self.mix.is_some() {
            self.pending.extend(self.alone.pop_front());
        }
        if self.pending.is_empty() {
            let (mix, cases) = self.ahead.take().unwrap_or_else(|| self.choose(budget, false));
            (self.mix, self.pending) = (Some(mix), cases);
        }
    }

    /// Whether the next window may be chosen before the replies to `window` are known. That saves
    /// time but not cases, and what comes after a deletion has to know of it.
    pub(super) fn may_choose_during(&self, window: &[Case], budget: &JobBudget) -> bool {
        let mut calls = window.iter().flatten().filter_map(CaseStep::call);
        budget.time_left().is_some()
            && self.mix.is_some_and(|mix| mix != Mix::Malformed)
            && self.pending.is_empty()
            && self.alone.is_empty()
            && self.ahead.is_none()
            && !calls.any(|call| self.generator.tools.destroys(call))
    }

    pub(super) fn choose_ahead(&mut self, budget: &JobBudget) {
        self.ahead = Some(self.choose(budget, true));
    }

    /// The cases of the current window have taken this long.
    pub(super) fn charge(&mut self, length: Duration) {
        if self.mix == Some(Mix::Malformed) {
            self.malformed += length;
        }
    }

    /// Drops the cases that are about something which the last process had made.
    pub(super) fn forget_process(&mut self) {
        self.pending.retain(is_independent);
        self.plainest.retain(is_independent);
        self.alone.retain(is_independent);
        self.ahead.iter_mut().for_each(|(_, cases)| cases.retain(is_independent));
    }

    /// The tools whose first calls may still be to come.
    pub(super) fn unsent(&self) -> BTreeSet<String> {
        let calls = self.plainest.iter().chain(&self.pending).flatten().filter_map(CaseStep::call);
        let waiting = calls.filter_map(|call| call.operation.tool().map(str::to_owned));
        waiting.chain(self.generator.tools.unsent()).collect()
    }

    fn choose(&mut self, budget: &JobBudget, is_ahead: bool) -> (Mix, Vec<Case>) {
        let has_had_enough =
            budget.time_left().is_some() && self.malformed > budget.elapsed() / MALFORMED_SHARE;
        let is_due = |mix: Mix| match self.generator.focus {
            Focus::All => mix != Mix::Malformed || !has_had_enough,
            Focus::Tools => mix != Mix::Malformed,
            Focus::Protocol => mix == Mix::Malformed,
        };
        let mut turns = (self.turn..).take(CYCLE.len());
        let turn = turns.find(|turn| is_due(CYCLE[turn % CYCLE.len()].0)).unwrap_or(self.turn);
        let (mix, size) = CYCLE[turn % CYCLE.len()];
        self.turn = turn + 1;
        (mix, self.generator.window(mix, budget.room().min(size), is_ahead))
    }

    /// The next cases of the opening. They go one by one, unless that would take much of the time.
    fn next_plainest(&mut self, left: Option<Duration>, round_trip: Duration) -> Vec<Case> {
        let Self { generator, plainest, .. } = self;
        let (tools, one) = (generator.tools.count(), round_trip.saturating_mul(MARKERS + 1));
        let is_pressed =
            |cases: usize| left.is_some_and(|it| one.saturating_mul(cases as u32) > it / 4);
        if plainest.is_empty() {
            let width = if is_pressed(tools * CALLS_PER_TOOL) { tools.clamp(1, WINDOW) } else { 1 };
            plainest.extend(generator.opening(width));
        }
        let is_pressed = is_pressed(plainest.len().max(tools * CALLS_PER_TOOL));
        let may_overlap = |case: &&Case| {
            is_pressed && case.iter().all(|step| step.is_unambiguous() && !step.is_limited())
        };
        let count = plainest.iter().take(WINDOW).take_while(may_overlap).count();
        plainest.drain(..count.max(1).min(plainest.len())).collect()
    }
}

/// Whether it is about nothing that a process has made, and so may go to the next.
pub(super) fn is_independent(case: &Case) -> bool {
    !case.iter().any(CaseStep::depends)
}
