//! `check`: survey, probe, confirm.

use std::sync::Arc;
use std::time::Instant;

use super::confirm::confirm;
use super::lab::{Gathered, Lab, Probe, Sighting};
use super::survey::{Surveyed, survey};
use super::{Event, Survey, Watcher, in_parallel, tally};
use crate::error::RunError;
use crate::plan::Plan;
use crate::report::Report;
use crate::rules;

/// Each probe numbers its requests from its own multiple of this.
const IDS_PER_PROBE: u64 = 100;

pub(crate) fn check(plan: &Plan, watch: Watcher<'_>) -> Result<Report, RunError> {
    let began = Instant::now();
    if !rules::checked().any(|rule| plan.selects(rule)) {
        return Err(RunError(
            "--only and --skip leave no rule; `mcp-assay rules` lists them".into(),
        ));
    }
    watch(Event::Stage { name: "starting the server", steps: 0 });
    let Surveyed { plan, surveys, unspoken } = survey(plan, &plan.revisions)?;
    if surveys.is_empty() {
        return Err(RunError(tally::unspoken_note(&unspoken)));
    }

    let gathered = probe(&plan, &surveys, watch)?;
    let to_confirm: Vec<(&Survey, &Sighting)> = (surveys.iter().zip(&gathered))
        .flat_map(|(survey, gathered)| {
            gravest(&plan, gathered).into_iter().map(move |s| (survey, s))
        })
        .collect();
    watch(Event::Stage { name: "confirming", steps: to_confirm.len() });
    let findings = in_parallel(plan.jobs, &to_confirm, |_, (survey, sighting)| {
        watch(Event::StepBegun(sighting.violation.rule.id));
        let finding = confirm(&plan, survey, sighting);
        watch(Event::StepDone);
        finding
    });

    let mut report = tally::report(&plan, &surveys, &gathered, findings)?;
    report.notes.extend((!unspoken.is_empty()).then(|| tally::unspoken_note(&unspoken)));
    report.elapsed = began.elapsed();
    Ok(report)
}

/// Runs the probes, and returns what they showed for each survey.
fn probe(
    plan: &Arc<Plan>,
    surveys: &[Survey],
    watch: Watcher<'_>,
) -> Result<Vec<Gathered>, RunError> {
    let watches_all = rules::checked().any(|rule| plan.selects(rule) && rules::is_passive(rule));
    let is_wanted = |probe: &Probe, survey: &Survey| {
        let mut applicable = probe.rules.iter().filter(|rule| {
            rule.covers(survey.revision)
                && rule.transport.is_none_or(|only| only == plan.target.transport())
        });
        // A skipped rule's inputs are never sent: they may be the ones that harm the server.
        applicable.any(|rule| plan.selects(rule) || watches_all && !plan.skip.matches(rule.id))
    };
    let mut work: Vec<(usize, u64, &Probe)> = Vec::new();
    for (which, survey) in surveys.iter().enumerate() {
        let wanted = (1..).zip(rules::probes()).filter(|(_, probe)| is_wanted(probe, survey));
        work.extend(wanted.map(|(position, probe)| (which, position * IDS_PER_PROBE + 1, probe)));
    }
    if plan.jobs > 1 {
        // Side by side, the revisions need one process each rather than one for every lane.
        work.sort_by_key(|(_, first_id, _)| *first_id);
    }

    watch(Event::Stage { name: "probing", steps: work.len() });
    let shown = in_parallel(plan.jobs, &work, |_, (which, first_id, probe)| {
        watch(Event::StepBegun(probe.name));
        if plan.jobs == 1 {
            surveys[..*which].iter().for_each(Survey::release);
        }
        let gathered = Lab::run(plan, &surveys[*which], probe, *first_id);
        watch(Event::StepDone);
        gathered
    });
    in_parallel(plan.jobs, surveys, |_, survey| survey.release());

    let mut gathered: Vec<Gathered> =
        surveys.iter().map(|survey| survey.gathered.clone()).collect();
    for ((which, ..), shown) in work.iter().zip(shown) {
        gathered[*which].absorb(shown);
    }
    gathered.iter().find_map(|gathered| gathered.error.clone()).map_or(Ok(gathered), Err)
}

/// For each selected rule that was broken, the first of its gravest sightings.
fn gravest<'a>(plan: &Plan, gathered: &'a Gathered) -> Vec<&'a Sighting> {
    let of_rule = |id: &str| {
        let sightings =
            gathered.sightings.iter().filter(|sighting| sighting.violation.rule.id == id);
        sightings.rev().max_by_key(|sighting| sighting.violation.gravity())
    };
    rules::checked().filter(|rule| plan.selects(rule)).filter_map(|rule| of_rule(rule.id)).collect()
}
