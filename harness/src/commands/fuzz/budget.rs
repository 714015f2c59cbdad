//! How long a run lasts, and how that is shared out.

use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Once the time is up, what is under way may take this many timeouts more: one to see that the
/// server has stalled, and one to find out why.
const OVERTIME: u32 = 2;
/// How many timeouts of following up new findings stay off the clock. A call that never ends
/// takes about six.
const ALLOWANCE: u32 = 12;
/// A run that is shorter than these has no room for the probes of the tools' behaviour.
const TIME_FOR_PROBES: Duration = Duration::from_secs(10);
const CASES_FOR_PROBES: u64 = 1000;

pub(crate) struct Settings {
    pub budget: Budget,
    pub shard: Part,
    /// How many server processes to use at once, if the server can run that often.
    pub jobs: usize,
    /// Transcripts, or folders of them, whose calls are built on.
    pub recordings: Vec<PathBuf>,
    /// The folder that keeps cases from run to run.
    pub corpus: Option<PathBuf>,
    /// The folder for transcripts that reach every tool.
    pub suite: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) enum Budget {
    Time(Duration),
    Cases(u64),
}

/// One of `count` parts that run side by side, numbered from 1.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub number: u64,
    pub count: u64,
}

/// What the campaigns of one job may spend. They run in a row, and each gets an equal part of what
/// is left.
#[derive(Clone, Copy)]
pub(super) struct JobBudget {
    left: Budget,
    /// How many campaigns are left, with the current one.
    campaigns: u32,
    /// They have it in common, so that none takes time from the next.
    overtime: Duration,
    /// What may still be given back for time spent on findings.
    allowance: Duration,
    /// When the current campaign's server was ready. The time that it took to start is not counted.
    began: Option<Instant>,
    /// How many the current campaign has sent.
    pub cases: u64,
}

impl Budget {
    pub(super) fn time(self) -> Option<Duration> {
        if let Self::Time(time) = self { Some(time) } else { None }
    }

    pub(super) fn affords_probes(self) -> bool {
        match self {
            Self::Time(time) => time >= TIME_FOR_PROBES,
            Self::Cases(cases) => cases >= CASES_FOR_PROBES,
        }
    }

    /// What is left once this much time is spent, which is never less than half.
    pub(super) fn less(self, spent: Duration) -> Self {
        self.time().map_or(self, |time| Self::Time(time - spent.min(time / 2)))
    }

    pub(super) fn halves(self) -> [Self; 2] {
        match self {
            Self::Time(time) => [Self::Time(time / 2); 2],
            cases => [1, 2].map(|number| cases.part(Part { number, count: 2 })),
        }
    }

    pub(super) fn part(self, Part { number, count }: Part) -> Self {
        match self {
            Self::Cases(cases) => Self::Cases(cases / count + u64::from(number <= cases % count)),
            time => time,
        }
    }
}

impl JobBudget {
    pub(super) fn new(budget: Budget, timeout: Duration, campaigns: usize) -> Self {
        let [overtime, allowance] = [OVERTIME, ALLOWANCE].map(|it| timeout.saturating_mul(it));
        let campaigns = campaigns.max(1) as u32;
        Self { left: budget, campaigns, overtime, allowance, began: None, cases: 0 }
    }

    /// No more than `most` is given back for findings.
    pub(super) fn allowing(self, most: Duration) -> Self {
        Self { allowance: self.allowance.min(most), ..self }
    }

    pub(super) fn end_campaign(&mut self) {
        let (spent, given) = (self.elapsed(), self.time().unwrap_or_default());
        self.overtime = self.overtime.saturating_sub(spent.saturating_sub(given));
        self.left = match self.left {
            Budget::Time(time) => Budget::Time(time.saturating_sub(spent.min(given))),
            Budget::Cases(cases) => Budget::Cases(cases.saturating_sub(self.cases)),
        };
        (self.campaigns, self.began, self.cases) = ((self.campaigns - 1).max(1), None, 0);
    }

    /// `warm_up` is what the server has yet to spend on its first listings, as part of its start.
    pub(super) fn begin(&mut self, warm_up: Duration) {
        self.began = Some(Instant::now() + warm_up);
    }

    /// Takes what a finding has cost off the clock, so that it does not starve the other operations.
    pub(super) fn give_back(&mut self, spent: Duration) {
        let given = spent.min(self.allowance);
        self.allowance -= given;
        self.began = self.began.map(|began| began + given);
    }

    /// Whether findings have cost more time than is given back.
    pub(super) fn is_allowance_spent(&self) -> bool {
        self.time().is_some() && self.allowance.is_zero()
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.began.map_or(Duration::ZERO, |began| began.elapsed())
    }

    /// `None` if it is a number of cases.
    pub(super) fn time_left(&self) -> Option<Duration> {
        Some(self.time()?.saturating_sub(self.elapsed()))
    }

    /// How many more cases may be sent.
    pub(super) fn room(&self) -> usize {
        match self.left {
            Budget::Time(_) if self.time_left() == Some(Duration::ZERO) => 0,
            Budget::Time(_) => usize::MAX,
            Budget::Cases(all) => {
                let room = (all / u64::from(self.campaigns)).saturating_sub(self.cases);
                room.try_into().unwrap_or(usize::MAX)
            }
        }
    }

    /// When waiting and shrinking end, whatever is under way.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.began?.checked_add(self.time()?.saturating_add(self.overtime))
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.deadline().is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn time(&self) -> Option<Duration> {
        Some(self.left.time()? / self.campaigns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_campaign_that_runs_over_spends_the_overtime_and_not_the_next_share() {
        let seconds = Duration::from_secs;
        let mut job = JobBudget::new(Budget::Time(seconds(2)), seconds(1), 2);
        job.began = Instant::now().checked_sub(seconds(4));
        assert!(job.room() == 0 && job.is_overdue());
        job.end_campaign();
        assert_eq!((job.time_left(), job.overtime), (Some(seconds(1)), Duration::ZERO));
    }
}
