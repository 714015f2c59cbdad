//! Turns what a run gathered into one result for each rule and revision.

use std::path::{Path, PathBuf};

use super::Survey;
use super::confirm::Finding;
use super::lab::Gathered;
use crate::Revision;
use crate::error::RunError;
use crate::judge::{Symptom, Violation};
use crate::plan::{Permission, Plan};
use crate::report::{Evidence, Outcome, Report, RuleResult, Server};
use crate::rules::{self, Rule, Skip};
use crate::text::{self, shell_word};
use crate::transport::reaper;

/// How many other sightings of a rule are listed under its finding.
const ALSO_LIMIT: usize = 5;
/// How much of a line is kept as evidence. The transcript has all that was sent.
const EVIDENCE_LENGTH: usize = 2_000;

pub(super) fn report(
    plan: &Plan,
    surveys: &[Survey],
    gathered: &[Gathered],
    findings: Vec<Finding>,
) -> Result<Report, RunError> {
    let mut report = empty_report(plan, surveys);
    for (survey, gathered) in surveys.iter().zip(gathered) {
        let tools = || survey.offer.tools.iter();
        let limited = tools().filter(|tool| plan.permission(tool) < Permission::Freely).count();
        for rule in
            rules::checked().filter(|rule| plan.selects(rule) && rule.covers(survey.revision))
        {
            let finding = findings.iter().find(|finding| {
                finding.violation.rule.id == rule.id
                    && finding.transcript.revision == survey.revision
            });
            report.results.push(match finding {
                Some(finding) => {
                    let mut result = saved(plan, finding, &file_for(plan, rule, survey.revision))?;
                    if let Some(evidence) = &mut result.evidence {
                        evidence.also = also(plan, gathered, rule, &result.message);
                    }
                    result
                }
                None if rule.transport.is_some_and(|only| only != plan.target.transport()) => {
                    let why = format!("it does not apply to {}", plan.target.transport().as_str());
                    RuleResult::skipped(rule.id, survey.revision, Skip::NotApplicable(why))
                }
                None if gathered.held.contains(rule.id) => {
                    RuleResult::passed(rule.id, survey.revision, rule.summary)
                }
                None => {
                    let why = match gathered.skips.get(rule.id) {
                        _ if reaper::interrupted() => {
                            Skip::Untested("the run was interrupted".into())
                        }
                        Some(why) => why.clone(),
                        None if survey.is_hopeless() => {
                            Skip::Untested("the server kept failing right after its opening".into())
                        }
                        None if plan.target.obstacle().is_some() => {
                            Skip::Untested("the run ended early".into())
                        }
                        None => rule.needs.explain(&survey.offer, limited),
                    };
                    RuleResult::skipped(rule.id, survey.revision, why)
                }
            });
        }
        for note in &gathered.notes {
            report.note(plan.target.secrets().redact(note));
        }
        if survey.offer.is_cut {
            report
                .note("a list is too long to keep, so its later entries were not used".to_owned());
        }
        name_uncalled_tools(plan, survey, &mut report);
        for name in plan.config.tools.keys().filter(|name| survey.offer.tools.get(name).is_none()) {
            report.note(format!(
                "the configuration names a tool `{name}`, which the server does not list"
            ));
        }
    }
    Ok(report)
}

pub(crate) fn empty_report(plan: &Plan, surveys: &[Survey]) -> Report {
    let info = surveys.iter().map(|survey| &survey.offer.server_info).find(|info| info.is_object());
    let member = |name: &str| Some(plan.target.secrets().redact(info?[name].as_str()?));
    let server = Server { name: member("name"), version: member("version") };
    Report::new(plan.seed, server, surveys.iter().map(|survey| survey.revision).collect())
}

/// Why a run that ends now has not tested everything.
pub(crate) fn cut_short(plan: &Plan) -> Option<String> {
    let interrupt = reaper::interrupted().then_some("the run was interrupted");
    interrupt.or(plan.target.obstacle()).map(str::to_owned)
}

pub(crate) fn unspoken_note(unspoken: &[Revision]) -> String {
    let names: Vec<_> = unspoken.iter().map(|revision| revision.as_str()).collect();
    format!("the server does not speak {}", names.join(" or "))
}

/// Saves the finding's transcript at `path`, or beside a file of the user's there, and describes it.
pub(crate) fn saved(plan: &Plan, finding: &Finding, path: &Path) -> Result<RuleResult, RunError> {
    let path = &finding.transcript.save(path)?;
    let Finding { violation, workspace, stderr, .. } = finding;
    let mut result = broken(plan, violation, finding.transcript.revision, workspace, stderr, path);
    if let Some(evidence) = &mut result.evidence {
        evidence.repeats = finding.repeats;
    }
    Ok(result)
}

/// Describes a violation that the transcript at `path` shows, with secrets hidden.
pub(super) fn broken(
    plan: &Plan,
    violation: &Violation,
    revision: Revision,
    workspace: &str,
    stderr: &[String],
    path: &Path,
) -> RuleResult {
    let clean = |text: &str| clean(plan, text, workspace);
    let line = |bytes: &[u8]| text::cut(&clean(&text::from_bytes(bytes)), EVIDENCE_LENGTH);
    let went_down = violation.symptom >= Symptom::Stall;
    let evidence = Evidence {
        sent: violation.sent.as_deref().map(line),
        expected: violation.expected.as_deref().map(clean),
        seen: violation.seen.as_deref().map(line),
        stderr: stderr.iter().filter(|_| went_down).map(|logged| line(logged.as_bytes())).collect(),
        also: Vec::new(),
        repeats: true,
        replay: replay_command(plan, path),
    };
    RuleResult {
        outcome: Outcome::from(violation.severity),
        transcript: Some(path.to_owned()),
        evidence: Some(evidence),
        ..RuleResult::passed(violation.rule.id, revision, &clean(&violation.message))
    }
}

fn clean(plan: &Plan, text: &str, workspace: &str) -> String {
    plan.target.secrets().redact(&crate::workspace::generalize(text, workspace))
}

fn file_for(plan: &Plan, rule: &Rule, revision: Revision) -> PathBuf {
    plan.out.join(format!(
        "{}.{revision}.{}",
        rule.id.replace('/', "-"),
        crate::transcript::EXTENSION
    ))
}

fn also(plan: &Plan, gathered: &Gathered, rule: &Rule, main: &str) -> Vec<String> {
    let mut others: Vec<String> = Vec::new();
    for sighting in
        gathered.sightings.iter().filter(|sighting| sighting.violation.rule.id == rule.id)
    {
        let message = clean(plan, &sighting.violation.message, &sighting.workspace);
        if !main.starts_with(&message) && !others.contains(&message) && others.len() < ALSO_LIMIT {
            others.push(message);
        }
    }
    others
}

fn replay_command(plan: &Plan, path: &Path) -> String {
    let mut words = vec!["mcp-assay replay".to_owned(), shell_word(&path.to_string_lossy())];
    if let Some(config) = plan.config.path.as_ref().filter(|path| !crate::config::is_default(path))
    {
        words.push(format!("--config {}", shell_word(&config.to_string_lossy())));
    }
    // A replay may have to show by a plain call that a tool still works.
    words.extend(
        plan.allowed_tools.patterns().map(|glob| format!("--allow-tool {}", shell_word(&glob))),
    );
    if plan.timeout != crate::plan::DEFAULT_TIMEOUT {
        words.push(format!(
            "--timeout {}",
            shell_word(&humantime::format_duration(plan.timeout).to_string())
        ));
    }
    words.extend(
        plan.target.shell_words.iter().map(|word| plan.target.secrets().redact_shell(word)),
    );
    words.join(" ")
}

pub(crate) fn name_uncalled_tools(plan: &Plan, survey: &Survey, report: &mut Report) {
    let tools = survey.offer.tools.iter();
    for tool in tools.filter(|tool| plan.permission(tool) == Permission::Never) {
        let name = plan.target.secrets().redact(&tool.name);
        match plan.prohibition(&tool.name) {
            Some(prohibition) => report.note(plan.target.secrets().redact(&prohibition)),
            None => _ = report.tools_left_alone.insert(name),
        }
    }
}
