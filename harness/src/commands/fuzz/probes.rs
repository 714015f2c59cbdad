//! Fits the probes of the tools' behaviour into a run: beside the campaigns where that is safe, and
//! otherwise before them.

use std::sync::Arc;
use std::time::Instant;

use super::budget::Budget;
use super::cause::{Cause, Causes, Identity};
use super::job::may_split;
use super::sides::{Run, Totals};
use crate::commands::check::behaviour::probe_behaviour;
use crate::probe::{Plan, Survey};
use crate::text::RunError;

impl Run<'_> {
    pub(super) fn side_with_probes(
        self,
        plan: &Arc<Plan>,
        surveys: &[Survey],
        budget: Budget,
    ) -> Result<Totals, RunError> {
        let Some(newest) = surveys.first().filter(|_| self.settings.budget.affords_probes()) else {
            return Ok(self.side(plan, surveys, budget));
        };
        let (probed, mut totals) = match budget.time() {
            Some(time) if self.has_room(plan, 1) && may_split(plan, surveys) => {
                let own: Vec<_> = surveys.iter().map(Survey::split).collect();
                surveys[1..].iter().for_each(Survey::release);
                std::thread::scope(|scope| {
                    // The rest of the time is for confirming what they find.
                    let probes = scope.spawn(|| probe_behaviour(plan, newest, Some(time / 2)));
                    let totals = self.side(plan, &own, budget);
                    (probes.join().unwrap_or_else(|it| std::panic::resume_unwind(it)), totals)
                })
            }
            time => {
                let began = Instant::now();
                let probed = probe_behaviour(plan, newest, time.map(|time| time / 3))?;
                (Ok(probed), self.side(plan, surveys, budget.less(began.elapsed())))
            }
        };
        newest.release();
        let ((results, findings), mut causes) = (probed?, Causes::default());
        for finding in findings {
            if let Some(identity) = Identity::of_probed(&finding) {
                causes.add(Cause { identity, finding, also: Vec::new() });
            }
        }
        totals.causes.join(causes);
        if let Some(newest) = totals.campaigns.first_mut() {
            newest.held.extend(results.held);
            newest.notes.extend(results.notes);
            newest.reach.absorb(results.reach);
        }
        Ok(totals)
    }
}
