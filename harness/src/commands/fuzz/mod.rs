//! `fuzz`: generated cases against any server, judged by the same rules as `check`.
//! `docs/fuzzing.md` describes it.

mod bend;
mod budget;
mod campaign;
mod case;
mod cause;
mod chain;
mod corpus;
mod cost;
mod dictionary;
mod drive;
mod feedback;
mod generator;
mod job;
mod leads;
mod minimise;
mod mutate;
mod operation;
pub(crate) mod pipelining;
mod probes;
mod progress;
mod proof;
mod recorded;
mod refusals;
mod schedule;
mod sides;
mod suite;
mod tools;
mod triage;
mod trial;
mod trigger;

use std::collections::BTreeSet;
use std::time::Instant;

pub(crate) use self::budget::{Budget, Part, Settings};
use self::cause::Causes;
use self::corpus::Corpus;
use self::progress::Progress;
use self::sides::{Run, Totals};
use crate::commands::{Watcher, reach, results};
use crate::judge::Conduct;
use crate::probe::{self, OpenPass, Permission, Plan, Survey, Surveyed};
use crate::report::{Report, RuleResult};
use crate::rules;
use crate::text::{RunError, brief};
use crate::transcript::{self, Transcript};

const NO_CASE: &str = "no case was sent and answered; give a longer --time, or more --cases";
const STARVED: &str = "following up findings left no time to generate cases";

pub(crate) fn fuzz(
    plan: &Plan,
    settings: &Settings,
    watch: Watcher<'_>,
) -> Result<Report, RunError> {
    let began = Instant::now();
    let paths = transcript::find(&settings.recordings)?;
    let loaded = paths.iter().map(|path| Transcript::load(path, rules::exists));
    let transcripts = loaded.collect::<Result<Vec<_>, _>>()?;
    let corpus = settings.corpus.as_deref().map(Corpus::open).transpose()?;
    let Surveyed { plan, surveys, unsupported } =
        results::survey(probe::survey_confined, plan, &plan.revisions, watch)?;

    let progress = Progress::new(watch);
    let run = Run {
        transcripts: &transcripts,
        corpus: corpus.as_ref(),
        settings,
        progress: &progress,
        is_second_side: false,
    };
    // The tools that are allowed get half of the run, on open processes.
    let is_shared =
        OpenPass::after(&plan, &surveys, &Conduct::default()).is_some_and(|it| !it.is_rationed());
    let [inside, outside] = settings.budget.halves();
    let mut whole =
        run.side_with_probes(&plan, &surveys, if is_shared { inside } else { settings.budget })?;
    run.outside(&plan, &surveys, outside, &mut whole);
    let Totals { mut causes, campaigns: totals, error } = whole;
    if causes.found.iter().any(|it| it.finding.blocks_restart && it.finding.has_spoken) {
        // The processes that failed to start after that death show no fault of their own.
        causes.found.retain(|it| it.finding.has_spoken);
    }
    let mut report = results::empty_report(&plan, &surveys);
    surveys.iter().flat_map(|it| &it.results.notes).for_each(|note| report.note(note.clone()));
    totals.iter().flat_map(|total| &total.notes).for_each(|note| report.note(note.clone()));
    corpus.into_iter().for_each(|corpus| report.note(corpus.close()));
    match error {
        Some(error) if causes.found.is_empty() => return Err(error),
        Some(error) => {
            let note = format!("the run ended early: {}", error.on_one_line());
            report.incomplete = Some(note.clone());
            report.note(note);
        }
        None => {}
    }
    add_findings(&mut report, &plan, &causes, settings.shard)?;
    for (survey, total) in surveys.iter().zip(&totals) {
        match total.cases {
            0 => report.note(format!("no case was sent in {}", survey.revision)),
            _ => add_rest(&mut report, &plan, survey, &total.held),
        }
    }
    let reached: Vec<_> = totals.iter().map(|total| total.reach.clone()).collect();
    let unsent = totals.iter().flat_map(|total| &total.unsent);
    if let Some(name) = unsent.filter(|name| reached.iter().all(|it| it.tool(name).is_none())).min()
    {
        report.gave_up = Some(format!("the run ended before `{}` was called", brief(name)));
    } else if totals.iter().any(|total| total.is_starved) {
        report.gave_up = Some(STARVED.to_owned());
    }
    reach::report_reach(&plan, &surveys, &reached, &mut report);
    super::origin::mark(&plan, &mut report);
    super::source::mark(&plan, &mut report);
    results::note_connection(&plan, &unsupported, &mut report);
    report.note(progress.summary());
    report.incomplete = report.incomplete.take().or_else(|| results::cut_short(&plan));
    if let Some(folder) = settings.suite.as_deref().filter(|_| report.incomplete.is_none()) {
        suite::save(&plan, folder, &mut report, watch)?;
    }
    let cases = progress.cases.into_inner();
    if cases == 0 {
        report.incomplete.get_or_insert_with(|| NO_CASE.to_owned());
    }
    (report.cases, report.elapsed) = (Some(cases), began.elapsed());
    Ok(report)
}

fn add_findings(
    report: &mut Report,
    plan: &Plan,
    causes: &Causes,
    shard: Part,
) -> Result<(), RunError> {
    let selected = causes.found.iter().filter(|cause| plan.selects(cause.finding.violation.rule));
    let mut selected: Vec<_> = selected.collect();
    selected.sort_by_key(|cause| std::cmp::Reverse(cause.finding.violation.severity));
    for cause in selected {
        let (finding, (key, other_causes)) = (&cause.finding, cause.keys());
        let stored = results::stored_key(&key);
        let rule = finding.violation.rule.id;
        if report.results.iter().any(|graver| graver.rule == rule && graver.key == stored) {
            continue;
        }
        // Shards may share a folder.
        let prefix =
            if shard.count > 1 { format!("fuzz-{}", shard.number) } else { "fuzz".to_owned() };
        let name = format!("{prefix}-{}", results::file_name(finding, &key));
        let saved = results::save_finding(plan, finding, &name, cause.also.clone())?;
        report.results.push(RuleResult { key: stored, other_causes, ..saved });
    }
    Ok(())
}

/// The rules that held, and the tools that were spared.
fn add_rest(report: &mut Report, plan: &Plan, survey: &Survey, held: &BTreeSet<&str>) {
    for rule in rules::checked()
        .filter(|rule| held.contains(rule.id) && plan.selects(rule) && rule.covers(survey.revision))
    {
        // A cause is reported in the first revision that shows it, and avoided in the next.
        if !report.results.iter().any(|result| result.rule == rule.id && result.evidence.is_some())
        {
            report.results.push(RuleResult::passed(rule.id, survey.revision, rule.summary));
        }
    }
    let tools = survey.catalog.tools.iter();
    let limited = tools.filter(|tool| plan.permission(tool) == Permission::Limited);
    let limited: Vec<_> = limited.map(|tool| tool.name.as_str()).collect();
    if !limited.is_empty() {
        report.note(format!("--allow-tool GLOB lets these be fuzzed, which got only a few calls since they may reach a paid service: {}", limited.join(", ")));
    }
}
