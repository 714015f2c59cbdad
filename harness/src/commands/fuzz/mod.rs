//! `fuzz`: generated cases against any server, judged by the same rules as `check`.
//! `docs/fuzzing.md` describes it.

mod budget;
mod campaign;
mod case;
mod cause;
mod cost;
mod drive;
mod generator;
mod job;
mod minimise;
mod mutate;
mod operation;
pub(crate) mod pipelining;
mod progress;
mod proof;
mod recorded;
mod reuse;
mod triage;
mod trial;
mod trigger;

use std::path::PathBuf;
use std::time::Instant;

pub(crate) use self::budget::{Budget, Part};
use self::cause::Causes;
use self::job::{Job, JobResults};
use self::progress::Totals;
use crate::commands::{Event, Watcher};
use crate::commands::{reach, results};
use crate::judge::Reach;
use crate::probe::{self, Survey, Surveyed};
use crate::probe::{Permission, Plan};
use crate::report::{Report, RuleResult};
use crate::rules;
use crate::text::RunError;
use crate::text::brief;
use crate::transcript::{self, Transcript};

const NO_CASE: &str = "no case was sent and answered; give a longer --time, or more --cases";
const STARVED: &str = "following up findings left no time to generate cases";

pub(crate) struct Settings {
    pub budget: Budget,
    pub shard: Part,
    /// How many server processes to use at once, if the server can run that often.
    pub jobs: usize,
    /// Transcripts, or folders of them, whose calls are built on.
    pub recordings: Vec<PathBuf>,
}

pub(crate) fn fuzz(
    plan: &Plan,
    settings: &Settings,
    watch: Watcher<'_>,
) -> Result<Report, RunError> {
    let began = Instant::now();
    let paths = transcript::find(&settings.recordings)?;
    let transcripts = paths
        .iter()
        .map(|path| Transcript::load(path, crate::rules::exists))
        .collect::<Result<Vec<_>, _>>()?;
    watch(Event::Stage { name: "starting the server", steps: 0 });
    let Surveyed { plan, surveys, unspoken } = probe::survey(plan, &plan.revisions)?;
    if surveys.is_empty() {
        return Err(results::unsupported(&unspoken));
    }
    surveys.iter().for_each(Survey::release);

    let (totals, jobs) = (Totals::new(watch), settings.jobs.min(plan.jobs));
    let job = |number| Job {
        plan: &plan,
        surveys: &surveys,
        transcripts: &transcripts,
        shard: settings.shard,
        part: Part { number, count: jobs as u64 },
    };
    let numbers: Vec<u64> = (1..=jobs as u64).collect();
    let jobs_results =
        probe::in_parallel(jobs, &numbers, |_, number| job(*number).run(settings.budget, &totals));
    let JobResults { causes, held, reach, fuzzed, unsent, is_starved, notes, error } =
        jobs_results.into_iter().reduce(JobResults::join).unwrap_or_default();

    let mut report = results::empty_report(&plan, &surveys);
    notes.into_iter().for_each(|note| report.note(note));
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
    for (position, survey) in surveys.iter().enumerate() {
        if !fuzzed.contains(&position) {
            report.note(format!("no case was sent in {}", survey.revision));
            continue;
        }
        add_rest(&mut report, &plan, survey, |rule| held.contains(&(position, rule)));
    }
    let mut reached = vec![Reach::default(); surveys.len()];
    reach.into_iter().for_each(|(position, part)| reached[position].absorb(part));
    if let Some(name) = unsent.iter().find(|name| reached.iter().all(|it| it.tool(name).is_none()))
    {
        report.gave_up = Some(format!("the run ended before `{}` was called", brief(name)));
    } else if is_starved {
        report.gave_up = Some(STARVED.to_owned());
    }
    reach::report_reach(&plan, &surveys, &reached, &mut report);
    report
        .notes
        .extend((!unspoken.is_empty()).then(|| results::unsupported(&unspoken).to_string()));
    for note in plan.target.state.notes() {
        report.note(note);
    }
    report.note(totals.summary());
    report.incomplete = report.incomplete.take().or_else(|| results::cut_short(&plan));
    if fuzzed.is_empty() {
        report.incomplete.get_or_insert_with(|| NO_CASE.to_owned());
    }
    (report.cases, report.elapsed) = (Some(totals.cases()), began.elapsed());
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
        let saved = results::save_finding(plan, finding, &plan.out.join(name))?;
        let mut result = RuleResult { key: stored, other_causes, ..saved };
        if let Some(evidence) = &mut result.evidence {
            evidence.also.clone_from(&cause.also);
        }
        report.results.push(result);
    }
    Ok(())
}

/// The rules that held, and the tools that were spared.
fn add_rest(
    report: &mut Report,
    plan: &Plan,
    survey: &Survey,
    held: impl Fn(&'static str) -> bool,
) {
    for rule in rules::checked()
        .filter(|rule| held(rule.id) && plan.selects(rule) && rule.covers(survey.revision))
    {
        // A cause is reported in the first revision that shows it, and avoided in the next.
        if !report.results.iter().any(|result| result.rule == rule.id && result.evidence.is_some())
        {
            report.results.push(RuleResult::passed(rule.id, survey.revision, rule.summary));
        }
    }
    results::name_uncalled_tools(plan, survey, report);
    let tools = survey.catalog.tools.iter();
    let limited = tools.filter(|tool| plan.permission(tool) == Permission::Limited);
    let limited: Vec<_> = limited.map(|tool| tool.name.as_str()).collect();
    if !limited.is_empty() {
        report.note(format!("--allow-tool GLOB lets these be fuzzed, which got only a few calls since they may reach a paid service: {}", limited.join(", ")));
    }
}
