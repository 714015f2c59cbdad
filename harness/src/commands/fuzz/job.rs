//! One part of a run, with one server process at a time. Jobs tell each other nothing, so what
//! each sends does not depend on how fast the others are.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::budget::{Budget, JobBudget, Part};
use super::campaign::Campaign;
use super::cause::Causes;
use super::generator::CaseGenerator;
use super::progress::{Progress, Totals};
use super::{operation, recorded};
use crate::judge::Reach;
use crate::probe::Plan;
use crate::probe::Survey;
use crate::text::RunError;
use crate::text::brief;
use crate::transcript::Transcript;

const RAN_OUT: &str =
    "the time ran out while a fault was followed up; a longer run may show more of it";

pub(super) struct Job<'a> {
    pub plan: &'a Arc<Plan>,
    pub surveys: &'a [Survey],
    pub transcripts: &'a [Transcript],
    pub shard: Part,
    /// Its part of the shard.
    pub part: Part,
}

#[derive(Default)]
pub(super) struct JobResults {
    pub causes: Causes,
    /// The rules that held, with the position of their survey.
    pub held: BTreeSet<(usize, &'static str)>,
    /// What each campaign reached, with the position of its survey.
    pub reach: Vec<(usize, Reach)>,
    /// The positions of the surveys in whose revision a case was sent.
    pub fuzzed: BTreeSet<usize>,
    /// The tools that some campaign did not get to.
    pub unsent: BTreeSet<String>,
    pub is_starved: bool,
    pub notes: Vec<String>,
    /// Why a campaign could not go on.
    pub error: Option<RunError>,
}

impl Job<'_> {
    /// `budget` is that of all shards together.
    pub(super) fn run(&self, budget: Budget, totals: &Totals<'_>) -> JobResults {
        let Self { plan, surveys, transcripts, shard, part } = *self;
        let mut job_budget =
            JobBudget::new(budget.part(shard).part(part), plan.timeout, surveys.len());
        let (mut results, mut progress) = (JobResults::default(), Progress::new(totals));
        for (position, survey) in surveys.iter().enumerate() {
            let operations = operation::operations(plan, &survey.catalog, survey.revision);
            let recorded = recorded::cases(plan, transcripts, &operations);
            if recorded.is_empty() && !transcripts.is_empty() {
                results.notes.push("the transcripts hold no call that may be made freely".into());
            }
            let stream = shard.number << 32 | (part.number - 1) << 8 | position as u64;
            let seed = fastrand::Rng::with_seed(plan.seed).u64(..) ^ stream;
            let generator = CaseGenerator::new(operations, recorded, survey.revision, seed);
            let allotted = job_budget.next_campaign();
            let mut campaign =
                Campaign::new(plan, survey, generator, &mut results.causes, allotted);
            let is_first = position == 0 && shard.number == 1 && part.number == 1;
            let outcome = campaign.run(is_first, &mut progress);
            let slow =
                |name| format!("`{}` was slow to answer, so it got fewer cases", brief(name));
            results.notes.extend(campaign.costs.throttled.iter().map(slow));
            job_budget.settle(&campaign.budget);
            results.notes.extend(campaign.ran_out.then(|| RAN_OUT.to_owned()));
            if campaign.budget.cases > 0 {
                results.fuzzed.insert(position);
            }
            results.unsent.extend(campaign.unsent);
            results.is_starved |= campaign.is_starved;
            results.reach.push((position, campaign.reach));
            results.held.extend(campaign.held.into_iter().map(|rule| (position, rule)));
            results.error = results.error.or(outcome.err());
            if results.error.is_some() && results.causes.found.is_empty() {
                break;
            }
        }
        results
    }
}

impl JobResults {
    pub(super) fn join(mut self, other: Self) -> Self {
        self.causes.join(other.causes);
        self.held.extend(other.held);
        self.reach.extend(other.reach);
        self.fuzzed.extend(other.fuzzed);
        self.unsent.extend(other.unsent);
        self.is_starved |= other.is_starved;
        self.notes.extend(other.notes);
        self.error = self.error.or(other.error);
        self
    }
}
