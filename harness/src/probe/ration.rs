//! Shares the time of a probe among the tools, so that a large or slow server is done in bounded time.

use std::time::{Duration, Instant};

use super::Prober;
use super::backlog::some_of;

/// A run that has selected its rules gives each probe this many times as long.
const FOCUSED: u32 = 8;
/// The same for a run that keeps its cases, each of which is then played several times.
const KEEPING: u32 = 2;
/// A run with a deadline reckons the shares in this part of the time that is left, if that is more.
const PARTS_OF_DEADLINE: u32 = 5;
/// The way to a distant server and back is no work of its tools.
const ROUND_TRIPS: u32 = 200;
/// The first tools also pay for warming the process up, so they may use the parts of so many more.
const HEAD_START: usize = 2;
/// Until the probe has taken this many times its time, each tool gets its first case.
const OVERTIME: f64 = 1.4;
const MORE: &str = "`fuzz` or a longer --timeout gives more";

impl Prober<'_> {
    /// The clock of these limits. It stands still for starts and timeouts, so that one tool which
    /// hangs or dies does not use up the time of the others.
    pub(crate) fn now(&self) -> Instant {
        let now = Instant::now();
        now.checked_sub(self.lost_time).unwrap_or(now)
    }

    /// Whether a probe that `began` then has had its `share`. If so, a note says `what` was cut short.
    pub(crate) fn is_past(&mut self, began: Instant, share: f64, what: &str) -> bool {
        let is_past = self.now() - began > self.time_for(share);
        if is_past {
            self.note(format!("time ran out for {what} of some tools; {MORE}"));
        }
        is_past
    }

    /// How long a probe may spend on the tools, as a `share` of the plan's span. Each share is
    /// several times what a server with ten ordinary tools needs.
    pub(crate) fn time_for(&self, share: f64) -> Duration {
        let plan = self.plan;
        if plan.cases.is_some() {
            return Duration::MAX;
        }
        let left = plan.deadline.map(|it| it.saturating_duration_since(Instant::now()));
        let unfocused = if plan.keeps_cases { KEEPING } else { 1 };
        let span =
            plan.span().saturating_mul(if plan.only.is_empty() { unfocused } else { FOCUSED });
        let span = span.max(left.unwrap_or_default() / PARTS_OF_DEADLINE);
        let span = span.saturating_add(plan.timeouts().round_trip().saturating_mul(ROUND_TRIPS));
        Duration::try_from_secs_f64(span.as_secs_f64() * share).unwrap_or(Duration::MAX)
    }
}

/// The time of one probe. What a tool leaves of its part goes to the next.
pub(crate) struct Ration {
    began: Instant,
    time: Duration,
    tools: usize,
    /// The tool whose turn it is, and how many have had one.
    current: (String, usize),
    cut_short: Vec<String>,
}

impl Ration {
    pub(crate) fn new(prober: &Prober<'_>, share: f64, tools: usize) -> Self {
        let (began, time) = (prober.now(), prober.time_for(share));
        Self { began, time, tools, current: Default::default(), cut_short: Vec::new() }
    }

    pub(crate) fn turn_to(&mut self, tool: &str) {
        self.current = (tool.to_owned(), self.current.1 + 1);
    }

    /// Whether the tool may have a case: its first, or a further one.
    pub(crate) fn allows(&mut self, prober: &Prober<'_>, is_first: bool) -> bool {
        self.allows_after(prober.now() - self.began, is_first)
    }

    fn allows_after(&mut self, spent: Duration, is_first: bool) -> bool {
        let (tool, turn) = &self.current;
        let own = (turn + HEAD_START) as f64 / (self.tools + HEAD_START) as f64;
        let part = if is_first { OVERTIME } else { own };
        let is_in_time = spent.as_secs_f64() < self.time.as_secs_f64() * part;
        if !is_in_time && self.cut_short.last() != Some(tool) {
            self.cut_short.push(tool.clone());
        }
        is_in_time
    }

    /// Names the tools that got fewer of `what` than there are.
    pub(crate) fn finish(self, prober: &mut Prober<'_>, what: &str) {
        let names: Vec<_> = self.cut_short.iter().map(String::as_str).collect();
        if !names.is_empty() {
            let names = some_of(&names);
            prober.note(format!("time ran out for some {what} of {names}; {MORE}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_that_is_behind_gets_its_first_case_and_no_more() {
        let (began, time, seconds) = (Instant::now(), Duration::from_secs(60), Duration::from_secs);
        let mut ration =
            Ration { began, time, tools: 10, current: Default::default(), cut_short: Vec::new() };
        ration.turn_to("first");
        assert!(ration.allows_after(seconds(30), true) && !ration.allows_after(seconds(30), false));
        ["a", "b", "c", "d"].into_iter().for_each(|tool| ration.turn_to(tool));
        assert!(ration.allows_after(seconds(30), false));
        assert_eq!(ration.cut_short, ["first"]);
        assert!(!ration.allows_after(seconds(90), true));
    }
}
