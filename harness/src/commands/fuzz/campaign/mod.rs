//! Fuzzes one revision: sends the windows of its schedule to one process, and replaces that when it dies.

mod window;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::budget::JobBudget;
use super::case::Case;
use super::cause::{Causes, Signature};
use super::cost::Costs;
use super::feedback::Feedback;
use super::generator::{CaseGenerator, Focus};
use super::leads::Leads;
use super::progress::Progress;
use super::refusals::Refusals;
use super::schedule::{CYCLE, Schedule};
use super::trial::{self, Opened};
use crate::connect::reaper;
use crate::judge::Reach;
use crate::probe::{Plan, Survey};
use crate::text::{RunError, brief};

/// What the campaigns of a job have in common.
pub(super) struct Job<'j, 'a> {
    /// The outages. The `leads` have the wrong replies.
    pub causes: &'j mut Causes,
    pub leads: &'j Leads<'a>,
    pub budget: &'j mut JobBudget,
    pub feedback: &'j mut Feedback<'a>,
    pub progress: &'j Progress<'j>,
}

struct Campaign<'j, 'a> {
    plan: &'a Arc<Plan>,
    survey: &'a Survey,
    schedule: Schedule<'a>,
    job: Job<'j, 'a>,
    live: Option<Opened>,
    history: VecDeque<Case>,
    /// By whether the window was unambiguous, since replies to broken lines may be mismatched.
    tried: HashMap<(Signature, bool), u8>,
    /// How often requests in flight together have brought the server down.
    overlap_outages: usize,
    costs: Costs,
    refusals: Refusals,
    results: CampaignResults,
}

/// What one campaign has shown, apart from its findings.
#[derive(Default)]
pub(super) struct CampaignResults {
    pub cases: u64,
    pub held: BTreeSet<&'static str>,
    pub reach: Reach,
    /// The tools whose first calls were still to come when it ended.
    pub unsent: BTreeSet<String>,
    /// Whether findings took so long that no case was generated.
    pub is_starved: bool,
    pub notes: BTreeSet<String>,
    /// Why it could not go on.
    pub error: Option<RunError>,
}

pub(super) fn run<'a>(
    plan: &'a Arc<Plan>,
    survey: &'a Survey,
    generator: CaseGenerator<'a>,
    job: Job<'_, 'a>,
) -> CampaignResults {
    let mut campaign = Campaign {
        plan,
        survey,
        schedule: Schedule::new(generator),
        job,
        live: None,
        history: VecDeque::new(),
        tried: HashMap::new(),
        overlap_outages: 0,
        costs: Costs::default(),
        refusals: Refusals::default(),
        results: CampaignResults::default(),
    };
    let error = campaign.run().err();
    let slow = |name| format!("`{}` was slow to answer, so it got fewer cases", brief(name));
    campaign.results.notes.extend(campaign.costs.throttled.iter().map(slow));
    let results = CampaignResults { cases: campaign.job.budget.cases, error, ..campaign.results };
    campaign.job.budget.end_campaign();
    results
}

impl Campaign<'_, '_> {
    fn run(&mut self) -> Result<(), RunError> {
        self.start()?;
        self.job.budget.begin(self.plan.target.pace.warm_up());
        self.job.feedback.begin_campaign();
        // The empty case shows what is wrong with the opening itself.
        self.play(vec![Case::new()])?;
        let mut idle = 0;
        while !reaper::interrupted() && idle < CYCLE.len() * 100 {
            if self.live.is_none() && self.job.budget.room() > 0 {
                self.restart()?;
            }
            if self.job.budget.room() == 0 {
                break;
            }
            let (began, window) = (Instant::now(), self.next_window());
            idle = if window.is_empty() && self.schedule.mix.is_some() { idle + 1 } else { 0 };
            let (count, found) = (window.len(), self.found());
            self.play(window)?;
            self.schedule.charge(began.elapsed());
            // A window that was cut short has shown nothing.
            if !self.job.budget.is_overdue() || self.found() > found {
                self.job.budget.cases += count as u64;
                self.job.progress.cases.fetch_add(count as u64, Relaxed);
            }
            self.job.progress.show(self.found(), None);
        }
        if self.schedule.generator.focus != Focus::Protocol {
            self.results.is_starved =
                self.job.budget.is_allowance_spent() && self.schedule.mix.is_none();
            self.results.unsent = self.schedule.unsent();
        }
        Ok(())
    }

    fn next_window(&mut self) -> Vec<Case> {
        let (room, elapsed) = (self.job.budget.room(), self.job.budget.elapsed());
        self.schedule.refill(self.job.budget, self.plan.timeouts().round_trip());
        self.schedule.pending.retain(|case| {
            !self.costs.is_throttled(case, elapsed)
                && !self.job.causes.avoids(case, self.survey.revision)
        });
        let width = self.width(&self.schedule.pending).min(room);
        self.schedule.pending.drain(..width).collect()
    }

    fn found(&self) -> usize {
        self.job.causes.found.len() + self.job.leads.count()
    }

    fn start(&mut self) -> Result<(), RunError> {
        // The tools must not wait for a start.
        let may_take = self.schedule.generator.focus != Focus::Protocol;
        let opened = match may_take.then(|| self.survey.take_idle()).flatten() {
            Some(session) => {
                self.results.held.extend(&self.survey.results.held);
                Opened { opening: session.log().len(), session, is_live: true }
            }
            None => trial::open(self.plan, self.survey, self.job.budget.deadline())?,
        };
        self.schedule.generator.tools.move_to(&opened.session);
        self.schedule.forget_process();
        self.history.clear();
        self.live = Some(Opened { is_live: true, ..opened });
        Ok(())
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.start()?;
        let may_go_on = !self.job.budget.is_overdue() && !reaper::interrupted();
        let failed = self.live.as_ref().filter(|it| may_go_on && !it.session.is_usable());
        failed.map_or(Ok(()), |it| Err(RunError::Restart { log: it.session.stderr_tail() }))
    }

    /// How many of `cases` to send at once. A timed run must not queue more than it can wait for.
    fn width(&self, cases: &[Case]) -> usize {
        match self.job.budget.time_left() {
            _ if self.overlap_outages > 1 => cases.len().min(1),
            Some(left) => self.costs.filling(cases, left.min(self.plan.timeout / 2)),
            None => cases.len(),
        }
    }
}
