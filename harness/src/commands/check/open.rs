//! The part of a check that runs outside the sandbox, after the part that ran inside it.

use std::collections::BTreeSet;

use super::findings::confirm_all;
use super::probing::probe;
use crate::commands::{Event, Watcher};
use crate::judge::Conduct;
use crate::probe::{Finding, OpenPass, Plan, Probe, ProbeResults, Survey, Surveyed, Unconfirmed};
use crate::text::RunError;

/// The areas whose probes read resources and get prompts.
const OTHER_AREAS: [&str; 2] = ["resources", "prompts"];

/// What the open processes have shown, by revision.
#[derive(Default)]
pub(super) struct OpenResults {
    probed: Vec<(crate::Revision, ProbeResults)>,
    findings: Vec<Finding>,
}

/// Probes what is due on open processes, and takes from `confined` what they show to be the
/// sandbox's doing.
pub(super) fn check(
    plan: &Plan,
    surveys: &[Survey],
    confined: &mut [ProbeResults],
    watch: Watcher<'_>,
) -> Result<OpenResults, RunError> {
    let inside = conduct(confined);
    let is_whole = crate::commands::results::cut_short(plan).is_none();
    let Some(pass) = OpenPass::after(plan, surveys, &inside).filter(|_| is_whole) else {
        return Ok(OpenResults::default());
    };
    watch(Event::Stage { name: "starting the server outside the sandbox", steps: 0 });
    let Surveyed { plan, surveys: open_surveys, .. } = pass.survey()?;
    let tool_users: BTreeSet<_> = confined.iter().flat_map(|it| &it.tool_users).collect();
    let is_due = |probe: &Probe| {
        pass.has_tools && tool_users.contains(&probe.name)
            || pass.has_others && probe.rules.iter().any(|it| OTHER_AREAS.contains(&it.area()))
    };
    let mut probed = probe(&plan, &open_surveys, &is_due, watch)?;

    let outside = conduct(&probed);
    for (survey, open) in open_surveys.iter().zip(&mut probed) {
        let position = surveys.iter().position(|it| it.revision == survey.revision);
        let Some(confined) = position.map(|at| &mut confined[at]) else { continue };
        // One fault is confirmed once: that of an allowed tool outside, and any other inside.
        confined.unconfirmed.retain(|it| {
            !(pass.clears(&it.violation, &inside, &outside)
                || pass.is_of_allowed_tool(&it.violation) && is_among(it, &open.unconfirmed))
        });
        open.unconfirmed.retain(|it| !is_among(it, &confined.unconfirmed));
        // What a few calls could not test says less than what the sandbox could not.
        open.skips.clear();
        open.notes.retain(|_| !pass.is_rationed());
    }
    let (findings, untried) = confirm_all(&plan, &open_surveys, &mut probed, plan.span(), watch);
    probed.iter_mut().for_each(|it| it.notes.extend(untried.clone()));
    let probed = open_surveys.iter().map(|survey| survey.revision).zip(probed).collect();
    Ok(OpenResults { probed, findings })
}

impl OpenResults {
    pub(super) fn add_to(self, surveys: &[Survey], all: &mut [ProbeResults]) -> Vec<Finding> {
        for (revision, probed) in self.probed {
            if let Some(at) = surveys.iter().position(|survey| survey.revision == revision) {
                all[at].absorb(probed);
            }
        }
        self.findings
    }
}

fn conduct(probed: &[ProbeResults]) -> Conduct {
    Conduct::of(probed.iter().map(|it| &it.reach.conduct))
}

fn is_among(seen: &Unconfirmed, others: &[Unconfirmed]) -> bool {
    others.iter().any(|other| {
        other.is_like(&seen.violation)
            && other.exception() == seen.exception()
            && other.violation.seriousness() >= seen.violation.seriousness()
    })
}
