//! One job of a run: a campaign for each revision, one after the other. Where it can, a second
//! process takes the protocol's own cases, so that no death or stall of the SDK holds up the tools.

use std::sync::Arc;
use std::time::Duration;

use super::budget::{Budget, JobBudget, Part};
use super::campaign::{self, CampaignResults, Job};
use super::cause::Causes;
use super::feedback::Feedback;
use super::generator::{CaseGenerator, Focus};
use super::leads::Leads;
use super::sides::Run;
use super::tools::ToolCalls;
use super::{operation, recorded};
use crate::judge::Tool;
use crate::probe::{self, Permission, Plan, Survey};

const UNUSED: &str = "the transcripts hold no call that may be made freely";
/// On a process of its own, the protocol gets this fraction of the time. Its findings may take the rest.
const PROTOCOL_SHARE: u32 = 4;
/// Sets the protocol's random numbers apart from the tools'.
const PROTOCOL_STREAM: u64 = 1 << 7;

/// The causes, and each campaign's results with the position of its survey.
type Outcome = (Causes, Vec<(usize, CampaignResults)>);

impl<'a> Run<'a> {
    /// One `part` of the shard. `aside` is its time, if it may use further processes.
    pub(super) fn job(
        self,
        plan: &'a Arc<Plan>,
        surveys: &'a [Survey],
        budget: Budget,
        part: Part,
        aside: Option<Duration>,
    ) -> Outcome {
        let budget = budget.part(self.settings.shard).part(part);
        let whole = JobBudget::new(budget, plan.timeout, surveys.len());
        let tracks = match aside.filter(|_| may_split(plan, surveys)) {
            _ if self.is_second_side && budget.time().is_some() => vec![(Focus::Tools, whole)],
            Some(time) => {
                let own = time / PROTOCOL_SHARE;
                let budget = JobBudget::new(Budget::Time(own), plan.timeout, surveys.len());
                vec![(Focus::Tools, whole), (Focus::Protocol, budget.allowing(time - own))]
            }
            None => vec![(Focus::All, whole)],
        };
        let leads = Leads::new(plan, self.progress, aside);
        let outcomes = leads.during(|| {
            probe::in_parallel(tracks.len(), tracks, |_, (focus, budget)| {
                self.track(plan, surveys, budget, part, focus, &leads)
            })
        });
        let (mut causes, mut all) = (Causes::default(), Vec::new());
        for (found, campaigns) in outcomes {
            causes.join(found);
            all.extend(campaigns);
        }
        causes.join(leads.into_causes());
        (causes, all)
    }

    fn track(
        self,
        plan: &'a Arc<Plan>,
        surveys: &'a [Survey],
        mut budget: JobBudget,
        part: Part,
        focus: Focus,
        leads: &Leads<'a>,
    ) -> Outcome {
        let (shard, is_main) = (self.settings.shard, focus != Focus::Protocol);
        let corpus = self.corpus.filter(|_| is_main);
        // Which job is the first to reach a line is chance, and a number of cases must not depend on that.
        let is_guided = is_main && (budget.time_left().is_some() || part.count == 1);
        let mut feedback = Feedback::new(plan, corpus, is_guided);
        let (mut causes, mut all) = (Causes::default(), Vec::<(usize, CampaignResults)>::new());
        for (position, survey) in surveys.iter().enumerate() {
            let operations = operation::operations(plan, &survey.catalog, survey.revision);
            let mut recorded = recorded::cases(plan, self.transcripts, &operations);
            // Beside a sandbox, the confined processes have had the use of them.
            let is_unused = recorded.is_empty()
                && !self.transcripts.is_empty()
                && (plan.is_confined() || plan.barred.is_empty());
            recorded
                .extend(corpus.into_iter().flat_map(|it| recorded::kept(plan, it, &operations)));

            let stream = shard.number << 32 | (part.number - 1) << 8 | position as u64;
            let stream = if is_main { stream } else { stream | PROTOCOL_STREAM };
            let seed = fastrand::Rng::with_seed(plan.seed).u64(..) ^ stream;
            let is_first = is_main && position == 0 && shard.number == 1 && part.number == 1;
            let tools = ToolCalls::new(plan, &survey.catalog, &operations, seed, is_first);
            let cases =
                CaseGenerator::new(operations, tools, recorded, survey.revision, seed, focus);
            let job = Job {
                causes: &mut causes,
                leads,
                budget: &mut budget,
                feedback: &mut feedback,
                progress: self.progress,
            };
            let mut results = campaign::run(plan, survey, cases, job);
            results.notes.extend(is_unused.then(|| UNUSED.to_owned()));
            all.push((position, results));
            if causes.found.len() + leads.count() == 0 && all.iter().any(|it| it.1.error.is_some())
            {
                break;
            }
        }
        (causes, all)
    }
}

/// Whether there are tools to hold up, and two processes cannot trip over each other's data.
pub(super) fn may_split(plan: &Plan, surveys: &[Survey]) -> bool {
    let tools = surveys.iter().flat_map(|survey| survey.catalog.tools.iter());
    let mut free = tools.filter(|tool| plan.permission(tool) > Permission::Limited).peekable();
    free.peek().is_some() && (plan.is_confined() || free.all(Tool::is_read_only))
}
