//! Runs the campaigns: first on the processes of the plan, and then, if those were confined, on
//! open ones for what is due there.

use std::sync::Arc;

use super::budget::{Budget, Part, Settings};
use super::campaign::CampaignResults;
use super::cause::Causes;
use super::corpus::Corpus;
use super::operation;
use super::progress::Progress;
use crate::commands::results;
use crate::judge::Conduct;
use crate::probe::{self, OpenPass, Plan, Survey, Surveyed};
use crate::text::RunError;
use crate::transcript::Transcript;

/// The most plain cases that one operation gets at the start of a campaign.
const OPENING_CASES: u64 = 3;

#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub transcripts: &'a [Transcript],
    pub corpus: Option<&'a Corpus>,
    pub settings: &'a Settings,
    pub progress: &'a Progress<'a>,
    /// Whether the protocol has had its cases, on confined processes.
    pub is_second_side: bool,
}

#[derive(Default)]
pub(super) struct Totals {
    pub causes: Causes,
    /// One for each survey.
    pub campaigns: Vec<CampaignResults>,
    pub error: Option<RunError>,
}

impl Run<'_> {
    fn jobs(self, plan: &Plan) -> usize {
        if plan.is_rationed { 1 } else { self.settings.jobs.min(plan.jobs) }
    }

    /// Whether so many `further` processes may run beside those of the jobs.
    pub(super) fn has_room(self, plan: &Plan, further: usize) -> bool {
        plan.target.starts_server() && plan.jobs >= self.jobs(plan) + further
    }

    pub(super) fn side(self, plan: &Arc<Plan>, surveys: &[Survey], budget: Budget) -> Totals {
        let count = self.jobs(plan) as u64;
        // Without a clock, the cases must not depend on how many processes the machine can run.
        let aside = budget.time().filter(|_| self.has_room(plan, self.jobs(plan)));
        // The campaigns take over the survey's processes, unless only a new one shows some fault.
        let is_spent = |it: &&Survey| aside.is_none() || !it.has_sound_opening();
        surveys.iter().filter(is_spent).for_each(Survey::release);
        let jobs = probe::in_parallel(count as usize, 1..=count, |_, number| {
            self.job(plan, surveys, budget, Part { number, count }, aside)
        });
        surveys.iter().for_each(Survey::release);
        let mut totals = Totals::default();
        totals.campaigns.resize_with(surveys.len(), CampaignResults::default);
        for (found, campaigns) in jobs {
            totals.causes.join(found);
            campaigns.into_iter().for_each(|(at, campaign)| totals.add(at, campaign));
        }
        totals
    }

    /// Allowed tools get `budget`. Without any, what is due gets only its plainest cases.
    pub(super) fn outside(self, plan: &Plan, surveys: &[Survey], budget: Budget, all: &mut Totals) {
        let inside = all.conduct();
        let goes_on = all.error.is_none() && results::cut_short(plan).is_none();
        let pass = OpenPass::after(plan, surveys, &inside).filter(|_| goes_on);
        let Some(pass) = pass.filter(|it| !it.is_rationed() || self.settings.shard.number == 1)
        else {
            return;
        };
        let Surveyed { plan, surveys: open, .. } = match pass.survey() {
            Ok(surveyed) => surveyed,
            Err(error) => return all.error = Some(error),
        };
        let mut totals = match pass.is_rationed() {
            true => self.handful(&plan, &open),
            false => Self { is_second_side: true, ..self }.side(&plan, &open, budget),
        };
        let outside = totals.conduct();
        all.causes.found.retain(|it| !pass.clears(&it.finding.violation, &inside, &outside));
        all.causes.join(std::mem::take(&mut totals.causes));
        all.error = totals.error;
        for (survey, campaign) in open.iter().zip(totals.campaigns) {
            if let Some(at) = surveys.iter().position(|it| it.revision == survey.revision) {
                all.add(at, campaign);
            }
        }
    }

    /// These cases come on top of those that were asked for, and are not counted.
    fn handful(self, plan: &Arc<Plan>, surveys: &[Survey]) -> Totals {
        let named = surveys.iter().map(|survey| {
            let operations = operation::operations(plan, &survey.catalog, survey.revision);
            operations.iter().filter(|operation| operation.name.is_some()).count() as u64
        });
        let each = (named.max().unwrap_or_default() + 1) * OPENING_CASES;
        let budget = Budget::Cases(each * surveys.len() as u64 * self.settings.shard.count);
        let progress = Progress::new(&|_| {});
        let run = Run {
            transcripts: &[],
            corpus: None,
            settings: self.settings,
            progress: &progress,
            is_second_side: true,
        };
        run.side(plan, surveys, budget)
    }
}

impl Totals {
    fn add(&mut self, survey: usize, campaign: CampaignResults) {
        let total = &mut self.campaigns[survey];
        self.error = self.error.take().or(campaign.error);
        total.notes.extend(campaign.notes);
        total.cases += campaign.cases;
        total.held.extend(campaign.held);
        total.reach.absorb(campaign.reach);
        total.unsent.extend(campaign.unsent);
        total.is_starved |= campaign.is_starved;
    }

    fn conduct(&self) -> Conduct {
        Conduct::of(self.campaigns.iter().map(|it| &it.reach.conduct))
    }
}
