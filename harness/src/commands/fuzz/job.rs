//! One share of a run, with one server process at a time. Jobs tell each other nothing, so what
//! each sends does not depend on how fast the others are.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::budget::{Budget, Part, Reserve};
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
        let mut reserve = Reserve::new(budget.part(shard).part(part), plan.timeout, surveys.len());
        let (mut harvest, mut progress) = (JobResults::default(), Progress::new(totals));
        for (position, survey) in surveys.iter().enumerate() {
            let subjects = operation::subjects(plan, &survey.catalog, survey.revision);
            let recorded = recorded::cases(plan, transcripts, &subjects);
            if recorded.is_empty() && !transcripts.is_empty() {
                harvest.notes.push("the transcripts hold no call that may be made freely".into());
            }
            let stream = shard.number << 32 | (part.number - 1) << 8 | position as u64;
            let seed = fastrand::Rng::with_seed(plan.seed).u64(..) ^ stream;
            let dealer = CaseGenerator::new(subjects, recorded, survey.revision, seed);
            let share = reserve.share();
            let mut campaign = Campaign::new(plan, survey, dealer, &mut harvest.causes, share);
            let is_first = position == 0 && shard.number == 1 && part.number == 1;
            let outcome = campaign.run(is_first, &mut progress);
            let slow =
                |name| format!("`{}` was slow to answer, so it got fewer cases", brief(name));
            harvest.notes.extend(campaign.costs.rested.iter().map(slow));
            reserve.settle(&campaign.share);
            harvest.notes.extend(campaign.ran_out.then(|| RAN_OUT.to_owned()));
            if campaign.share.cases > 0 {
                harvest.fuzzed.insert(position);
            }
            harvest.unsent.extend(campaign.unsent);
            harvest.is_starved |= campaign.is_starved;
            harvest.reach.push((position, campaign.reach));
            harvest.held.extend(campaign.held.into_iter().map(|rule| (position, rule)));
            harvest.error = harvest.error.or(outcome.err());
            if harvest.error.is_some() && harvest.causes.found.is_empty() {
                break;
            }
        }
        harvest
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
