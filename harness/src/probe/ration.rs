//! Shares the time of a probe among the tools, so that a large or slow server is done in bounded time.

use std::time::{Duration, Instant};

use super::Prober;
use super::backlog::some_of;

/// A run that has selected its rules gives each probe this many times as long.
const FOCUSED: f64 = 8.0;
/// The same for a run that keeps its cases, each of which is then played several times.
const KEEPING: f64 = 2.0;
/// A run with a deadline reckons the shares in this part of the time that is left, if that is more.
const PARTS_OF_DEADLINE: f64 = 5.0;
/// The way to a distant server and back is no work of its tools.
const ROUND_TRIPS: f64 = 200.0;
/// The first tools also pay for warming the process up, so they may use the parts of so many more.
const HEAD_START: usize = 2;
/// Until the probe has taken this many times its time, each tool gets its first case.
const OVERTIME: f64 = 1.4;
/// The shares are whole if exploring took at most this part of the span for each job.
const ROOM: f64 = 0.14;
const TIGHTEST: f64 = 0.3;
/// Tools that a newer revision has cleared get this part of the time, except for the first few.
const PART_FOR_CLEARED: u32 = 8;
const CLEARED_AT_LEAST: usize = 4;
/// Why a rule is untested if its probe [is past](Prober::is_past) its time.
pub(crate) const LATE: &str = "time ran out; a longer --timeout gives more";
const MORE: &str = "`fuzz` or a longer --timeout gives more";

impl Prober<'_> {
    /// The clock of these limits. It stands still for starts and timeouts, so that one tool which
    /// hangs or dies does not use up the time of the others.
    pub(crate) fn now(&self) -> Instant {
        let now = Instant::now();
        now.checked_sub(self.lost_time + self.queued).unwrap_or(now)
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
        let times = match (plan.only.is_empty(), plan.keeps_cases) {
            (false, _) => FOCUSED,
            (true, true) => KEEPING,
            (true, false) => self.squeeze(),
        };
        let mut span = plan.span().as_secs_f64() * times;
        span = span.max(left.unwrap_or_default().as_secs_f64() / PARTS_OF_DEADLINE);
        if !plan.is_confined() {
            span += plan.timeouts().round_trip().as_secs_f64() * ROUND_TRIPS;
        }
        Duration::try_from_secs_f64(span * share).unwrap_or(Duration::MAX)
    }

    /// On a server with many slow tools nearly every probe uses its whole share, so each gets less.
    fn squeeze(&self) -> f64 {
        let work = self.survey.exploration().map_or(Duration::ZERO, |explored| explored.work);
        let room = self.plan.span().as_secs_f64() * ROOM * self.plan.jobs.max(2) as f64;
        // A busy machine slows the start as much as the calls, and must not cost the inputs twice.
        let room = room.max(self.plan.startup.unwrap_or_default().as_secs_f64());
        (room / work.as_secs_f64()).clamp(TIGHTEST, 1.0)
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
        let ((tool, turn), spent) = (&self.current, prober.now() - self.began);
        let is_spare = prober.cleared.contains(tool) && *turn > CLEARED_AT_LEAST;
        !(is_spare && spent > self.time / PART_FOR_CLEARED) && self.allows_after(spent, is_first)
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
