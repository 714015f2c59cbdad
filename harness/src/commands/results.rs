//! Turns what the probes found into results: one for each finding, or else for each rule and revision.

use std::borrow::Cow;
use std::path::Path;

use sha1::{Digest, Sha1};

use crate::Revision;
use crate::commands::{Event, Watcher};
use crate::connect::confinement::Unconfined;
use crate::connect::reaper;
use crate::judge::{self, Key, Symptom, Violation};
use crate::probe::sdk::Sign;
use crate::probe::{self, Finding, Permission, Plan, ProbeResults, Survey, Surveyed};
use crate::report::{Evidence, Exercised, Outcome, Report, RuleResult, SandboxReport, Server};
use crate::rules::{self, Rule, Skip};
use crate::spec::protocol::TOOLS;
use crate::text::placeholder::generalize;
use crate::text::{self, RunError, shell_word};
use crate::transcript::{Difference, EXTENSION, Transcript};

const KEEPS_FAILING: &str = "the server kept failing right after its opening";
pub(super) const TIMED_OUT: &str = "so many calls ran out of time that the rest were not made";
const LIST_CUT: &str = "a list is too long to keep, so its later entries were not used";
/// How many other violations of a rule are listed under its finding.
const ALSO_LIMIT: usize = 5;
/// How much of a line is kept as evidence. The transcript has all that was sent.
const EVIDENCE_LENGTH: usize = 2_000;
/// How much of a subject or a cause is kept in a key, and how much of a key in a file's name.
const KEY_LENGTH: usize = 300;
const SLUG_LENGTH: usize = 48;

pub(super) fn report(
    plan: &Plan,
    surveys: &[Survey],
    probed: &[ProbeResults],
    findings: Vec<Finding>,
) -> Result<Report, RunError> {
    let mut report = empty_report(plan, surveys);
    for (survey, probed) in surveys.iter().zip(probed) {
        let revision = survey.revision;
        for rule in rules::checked().filter(|rule| plan.selects(rule) && rule.covers(revision)) {
            let own = findings.iter().filter(|it| it.transcript.revision == revision);
            let own = own.filter(|it| it.violation.rule.id == rule.id);
            let mut results = save_findings(plan, probed, own)?;
            if results.is_empty() {
                results.push(pass_or_skip(plan, survey, probed, rule));
            }
            results[0].exercised = exercised(plan, survey, probed, rule);
            report.results.extend(results);
        }
        if survey.is_hopeless() {
            report.gave_up = Some(KEEPS_FAILING.to_owned());
        } else if probed.gave_up {
            report.gave_up = Some(TIMED_OUT.to_owned());
            report.note(TIMED_OUT.to_owned());
        }
        probed.notes.iter().for_each(|note| report.note(note.clone()));
        if survey.catalog.is_cut {
            report.note(LIST_CUT.to_owned());
        }
        for name in plan.config.tools.keys().filter(|it| survey.catalog.tools.get(it).is_none()) {
            report.note(format!(
                "the configuration names a tool `{name}`, which the server does not list"
            ));
        }
    }
    Ok(report)
}

/// The findings of one rule: the failures, and then the warnings, each by name.
fn save_findings<'a>(
    plan: &Plan,
    probed: &ProbeResults,
    findings: impl Iterator<Item = &'a Finding>,
) -> Result<Vec<RuleResult>, RunError> {
    let mut results: Vec<RuleResult> = Vec::new();
    for finding in findings {
        let exception = finding.violation.exception(&finding.stderr);
        let key = key_of(&finding.violation, probed).with_exception(exception.clone());
        // Two that differ only in a secret are one. The graver came first.
        if results.iter().any(|earlier| earlier.key == stored_key(&key)) {
            continue;
        }
        let name = file_name(finding, &if key.is_plain() { Key::default() } else { key.clone() });
        let mut saved =
            save_finding(plan, finding, &name, also(probed, finding, exception.as_deref()))?;
        saved.signs.extend(further_signs(plan, probed, finding, saved.signs.first()));
        results.push(RuleResult { key: stored_key(&key), ..saved });
    }
    results.sort_by(|one, other| other.outcome.cmp(&one.outcome).then(one.key.cmp(&other.key)));
    Ok(results)
}

/// One finding may stand for the replies of several handlers, or for several faults that are as
/// wordless as its `first`. Some of those may be the author's.
fn further_signs(
    plan: &Plan,
    probed: &ProbeResults,
    finding: &Finding,
    first: Option<&Sign>,
) -> Vec<Sign> {
    let alike = probed.unconfirmed.iter().filter(|it| it.is_like(&finding.violation));
    let signs = alike.filter_map(|it| {
        let Violation { subject, rule, .. } = &it.violation;
        let sign = Sign::of(&it.violation, it.revision, plan.target.transport())?;
        let is_of_handler = subject.is_some() && rule.is_by_subject(Symptom::Death);
        (is_of_handler || sign.is_as_wordless_as(first?)).then_some(sign)
    });
    signs.collect()
}

/// A tool that dies on some calls has another fault than one that dies on all.
fn key_of(violation: &Violation, probed: &ProbeResults) -> Key {
    let key = violation.key();
    let has_worked = probed.reach.tools().any(|(name, calls)| {
        calls.accepted > 0 && key.subject.as_deref() == Some(&*judge::subject(&TOOLS, name))
    });
    let is_call = violation.rule.id == rules::features::tools::CALL.id;
    match violation.symptom == Symptom::Death && is_call && has_worked {
        true => Key { cause: Some(judge::EXIT_AT_TIMES.to_owned()), ..key },
        false => key,
    }
}

/// The pass or the skip of a rule without a finding.
fn pass_or_skip(plan: &Plan, survey: &Survey, probed: &ProbeResults, rule: &Rule) -> RuleResult {
    let transport = plan.target.transport();
    let why = match probed.skips.get(rule.id) {
        _ if rule.transport.is_some_and(|only| only != transport) => {
            Skip::NotApplicable(format!("it does not apply to {}", transport.as_str()))
        }
        _ if probed.held.contains(rule.id) => {
            return RuleResult::passed(rule.id, survey.revision, rule.summary);
        }
        _ if reaper::interrupted() => Skip::Untested("the run was interrupted".into()),
        Some(why) => why.clone(),
        None if survey.is_hopeless() => Skip::Untested(KEEPS_FAILING.into()),
        None if plan.target.stop_reason().is_some() => Skip::Untested("the run ended early".into()),
        None => {
            let tools = survey.catalog.tools.iter();
            let limited = tools.filter(|tool| plan.permission(tool) < Permission::Unlimited);
            rule.needs.explain(&survey.catalog, limited.count())
        }
    };
    RuleResult::skipped(rule.id, survey.revision, why)
}

fn exercised(plan: &Plan, survey: &Survey, probed: &ProbeResults, rule: &Rule) -> Exercised {
    let own = probed.held_of.iter().filter(|(id, _)| *id == rule.id);
    let subjects: std::collections::BTreeSet<_> = own.map(|(_, it)| stored_text(it)).collect();
    let noun = TOOLS.noun();
    let is_missed = |tool: &judge::Tool| {
        plan.permission(tool) == Permission::Never
            && !subjects.contains(&stored_text(&judge::subject(&TOOLS, &tool.name)))
    };
    let is_of_tools = subjects.iter().any(|subject| subject.starts_with(noun));
    Exercised { misses_tools: is_of_tools && survey.catalog.tools.iter().any(is_missed), subjects }
}

pub(crate) fn empty_report(plan: &Plan, surveys: &[Survey]) -> Report {
    let info =
        surveys.iter().map(|survey| &survey.catalog.server_info).find(|info| info.is_object());
    let server = info.map(Server::from_info).unwrap_or_default();
    let revisions = surveys.iter().map(|survey| survey.revision).collect();
    let mut report = Report::new(plan.seed, server, revisions);
    report.sandbox = sandbox_report(plan);
    report
}

fn sandbox_report(plan: &Plan) -> SandboxReport {
    if plan.is_confined() {
        let allowed = plan.allowances().iter().map(ToString::to_string).collect();
        return SandboxReport { active: true, allowed, ..SandboxReport::default() };
    }
    let unneeded = || Unconfined::chosen("no transcript needs it", None);
    let Unconfined { reason, help, has_failed, .. } =
        plan.unconfined.clone().unwrap_or_else(unneeded);
    SandboxReport { reason: Some(reason), help, has_failed, ..SandboxReport::default() }
}

/// Why a run that ends now has not tested everything.
pub(crate) fn cut_short(plan: &Plan) -> Option<String> {
    let interrupt = reaper::interrupted().then_some("the run was interrupted");
    interrupt.or(plan.target.stop_reason()).map(str::to_owned)
}

pub(crate) fn unsupported(revisions: &[Revision]) -> RunError {
    RunError::UnsupportedRevisions(revisions.iter().map(|revision| revision.as_str()).collect())
}

/// Surveys the server in the `wanted` revisions, and fails unless it speaks one of them. `how` is
/// [`probe::survey`] or [`probe::survey_confined`].
pub(crate) fn survey(
    how: fn(&Plan, &[Revision]) -> Result<Surveyed, RunError>,
    plan: &Plan,
    wanted: &[Revision],
    watch: Watcher,
) -> Result<Surveyed, RunError> {
    watch(Event::Stage { name: "starting the server", steps: 0 });
    let found = how(plan, wanted)?;
    if found.surveys.is_empty() { Err(unsupported(&found.unsupported)) } else { Ok(found) }
}

/// Notes the revisions that the server does not speak, and what was learnt while connecting.
pub(crate) fn note_connection(plan: &Plan, lacking: &[Revision], report: &mut Report) {
    let revisions = (!lacking.is_empty()).then(|| unsupported(lacking).to_string());
    revisions.into_iter().chain(plan.target.state.notes()).for_each(|note| report.note(note));
}

/// Saves the finding's transcript as `name`, or beside a file of the user's there, and describes it.
pub(crate) fn save_finding(
    plan: &Plan,
    finding: &Finding,
    name: &str,
    also: Vec<String>,
) -> Result<RuleResult, RunError> {
    let Finding { violation, transcript, workspace, stderr, repeats, .. } = finding;
    let path = &transcript.save(&plan.out.join(name))?;
    let plan = &if transcript.sandbox { Cow::Borrowed(plan) } else { Cow::Owned(plan.opened()) };
    let mut result = describe(plan, violation, transcript.revision, workspace, stderr, path);
    result.evidence = result.evidence.map(|it| Evidence { also, repeats: *repeats, ..it });
    Ok(result)
}

/// Saves the transcript that shows a difference between two servers, and describes it.
pub(super) fn save_difference(
    plan: &Plan,
    rule: &'static Rule,
    key: &Key,
    message: String,
    transcript: Transcript,
    difference: &Difference,
) -> Result<RuleResult, RunError> {
    let about = vec![format!("A later build differs in {message}")];
    let (transcript, name) = (Transcript { about, ..transcript }, rule.id.replace('/', "-"));
    let name = format!("{name}.{}.{}.{EXTENSION}", slug(key), transcript.revision);
    let path = transcript.save(&plan.out.join(name))?;
    let evidence = Evidence {
        difference: difference.rows.clone(),
        repeats: true,
        replay: replay_command(plan, &path),
        ..Evidence::default()
    };
    Ok(RuleResult {
        key: stored_key(key),
        outcome: Outcome::Fail,
        transcript: Some(path),
        evidence: Some(evidence),
        ..RuleResult::passed(rule.id, transcript.revision, &message)
    })
}

/// Describes a violation that the transcript at `path` shows.
pub(super) fn describe(
    plan: &Plan,
    violation: &Violation,
    revision: Revision,
    workspace: &str,
    stderr: &[String],
    path: &Path,
) -> RuleResult {
    let clean = |text: &str| generalize(text, workspace);
    let line = |bytes: &[u8]| evidence_line(bytes, workspace);
    let went_down = violation.symptom >= Symptom::Stall;
    let evidence = Evidence {
        sent: violation.sent.as_deref().map(line),
        expected: violation.expected.as_deref().map(clean),
        seen: violation.seen.as_deref().map(line),
        stderr: stderr.iter().filter(|_| went_down).map(|logged| line(logged.as_bytes())).collect(),
        difference: Vec::new(),
        also: Vec::new(),
        repeats: true,
        replay: replay_command(plan, path),
    };
    let thrown = violation.thrown.as_deref().map(|it| super::source::locate(plan, it, workspace));
    let (location, exception) = thrown.unzip();
    RuleResult {
        location: location.flatten(),
        exception,
        key: stored_key(&violation.key()),
        outcome: Outcome::from(violation.severity),
        transcript: Some(path.to_owned()),
        evidence: Some(evidence),
        signs: Vec::from_iter(Sign::of(violation, revision, plan.target.transport())),
        ..RuleResult::passed(violation.rule.id, revision, &violation.headline(workspace))
    }
}

pub(super) fn evidence_line(bytes: &[u8], workspace: &str) -> String {
    text::cut(&generalize(&text::from_bytes(bytes), workspace), EVIDENCE_LENGTH)
}

/// A part of a key as it is written down: without secrets, and of a bounded length.
fn stored_text(text: &str) -> String {
    let text = crate::text::secrets::hide(text);
    match text.chars().nth(KEY_LENGTH) {
        Some(_) => text::cut(&text, KEY_LENGTH) + &digest(&text),
        None => text,
    }
}

pub(crate) fn stored_key(key: &Key) -> Key {
    let part = |text: &Option<String>| text.as_deref().map(stored_text);
    Key { subject: part(&key.subject), cause: part(&key.cause) }
}

pub(crate) fn file_name(finding: &Finding, key: &Key) -> String {
    let rule = finding.violation.rule.id.replace('/', "-");
    let slug = if key.to_string().is_empty() { String::new() } else { format!(".{}", slug(key)) };
    format!("{rule}{slug}.{}.{EXTENSION}", finding.transcript.revision)
}

/// Any file system takes it, and the digest tells apart the keys that it spells alike.
pub(super) fn slug(key: &Key) -> String {
    let key = stored_key(key).to_string();
    let words = key.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    slug.truncate(SLUG_LENGTH);
    format!("{}-{}", slug.to_ascii_lowercase(), digest(&key))
}

fn digest(text: &str) -> String {
    Sha1::digest(text).iter().take(4).map(|byte| format!("{byte:02x}")).collect()
}

/// The messages of other violations that count as the same finding.
fn also(probed: &ProbeResults, finding: &Finding, exception: Option<&str>) -> Vec<String> {
    let main = generalize(&finding.violation.message, &finding.workspace);
    let mut others: Vec<String> = Vec::new();
    let alike =
        probed.unconfirmed.iter().filter(|unconfirmed| unconfirmed.is_like(&finding.violation));
    for unconfirmed in alike.filter(|unconfirmed| unconfirmed.exception().as_deref() == exception) {
        let message = generalize(&unconfirmed.violation.message, &unconfirmed.workspace);
        if !main.starts_with(&message) && !others.contains(&message) && others.len() < ALSO_LIMIT {
            others.push(message);
        }
    }
    others
}

fn replay_command(plan: &Plan, path: &Path) -> String {
    let mut words = vec!["mcp-assay replay".to_owned(), shell_word(&path.to_string_lossy())];
    let mut flag = |name: &str, value: &str| words.push(format!("--{name} {}", shell_word(value)));
    if let Some(config) = plan.config.path.as_ref().filter(|it| !probe::config::is_default(it)) {
        flag("config", &config.to_string_lossy());
    }
    if plan.is_confined() {
        plan.sandbox_allow.iter().for_each(|it| flag("sandbox-allow", &it.to_string()));
    } else {
        // A replay may have to show by a plain call that a tool still works.
        plan.allowed_tools.patterns().for_each(|glob| flag("allow-tool", &glob));
    }
    if plan.timeout != probe::DEFAULT_TIMEOUT {
        flag("timeout", &humantime::format_duration(plan.timeout).to_string());
    }
    words.extend(plan.no_sandbox.then(|| "--no-sandbox".to_owned()));
    words.extend(plan.target.refuses_agent.then(|| "--no-agent".to_owned()));
    let secrets = plan.target.secrets();
    words.extend(plan.target.shell_words.iter().map(|word| secrets.redact_shell(word)));
    words.join(" ")
}
