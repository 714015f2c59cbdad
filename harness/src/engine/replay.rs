//! `replay`: plays transcripts, each on a fresh process.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::survey::{Surveyed, survey};
use super::{Event, Survey, Watcher, in_parallel, tally};
use crate::error::RunError;
use crate::judge::{Severity, Symptom, Verdicts, Violation};
use crate::plan::Plan;
use crate::report::{Report, RuleResult};
use crate::rules::{Skip, transcript::EXPECTED};
use crate::session::Halt;
use crate::text::brief;
use crate::transcript::{self, Playback, Step, Transcript};

/// `paths` are transcripts, or folders of them.
pub(crate) fn replay(
    plan: &Plan,
    paths: &[PathBuf],
    watch: Watcher<'_>,
) -> Result<Report, RunError> {
    let began = Instant::now();
    let mut transcripts = Vec::new();
    for path in transcript::find(paths)? {
        let transcript = Transcript::load(&path)?;
        let mut guarded = transcript.guards.iter().filter_map(|id| crate::rules::find(id));
        let selected = transcript.guards.is_empty() || guarded.any(|rule| plan.admits(rule));
        if selected && (plan.revisions.is_empty() || plan.revisions.contains(&transcript.revision))
        {
            transcripts.push((path, transcript));
        }
    }
    if transcripts.is_empty() {
        return Ok(tally::empty_report(plan, &[]));
    }

    watch(Event::Stage { name: "starting the server", steps: 0 });
    let wanted: Vec<_> = transcripts.iter().map(|(_, transcript)| transcript.revision).collect();
    let Surveyed { plan, surveys, .. } = survey(plan, &wanted)?;
    surveys.iter().for_each(Survey::release);

    watch(Event::Stage { name: "replaying", steps: transcripts.len() });
    let results = in_parallel(plan.jobs, &transcripts, |_, (path, transcript)| {
        watch(Event::StepBegun(&path.to_string_lossy()));
        let results = replay_one(&plan, &surveys, path, transcript);
        watch(Event::StepDone);
        results
    });
    let mut report = tally::empty_report(&plan, &surveys);
    for results in results {
        report.results.extend(results?);
    }
    (report.incomplete, report.elapsed) = (tally::cut_short(&plan), began.elapsed());
    Ok(report)
}

/// One result for each rule that the transcript breaks, or else one that stands for it all.
fn replay_one(
    plan: &Arc<Plan>,
    surveys: &[Survey],
    path: &Path,
    transcript: &Transcript,
) -> Result<Vec<RuleResult>, RunError> {
    let subject = transcript.guards.first().map_or(EXPECTED.id, String::as_str);
    let about =
        |result: RuleResult| Ok(vec![RuleResult { transcript: Some(path.to_owned()), ..result }]);
    let skipped = |why: Skip| about(RuleResult::skipped(subject, transcript.revision, why));
    let survey = match fitting_survey(plan, surveys, transcript) {
        Ok(survey) => survey,
        Err(why) => return skipped(Skip::NotApplicable(why)),
    };

    if let Some(obstacle) = plan.target.obstacle() {
        return skipped(Skip::Untested(obstacle.to_owned()));
    }
    let secrets = plan.target.secrets();
    let mut session = survey.start(plan)?;
    let playback = transcript::play(&transcript.steps, &mut session, &secrets);
    let verdicts = session.take_verdicts();
    // A refusal may cut the steps short, and a server without a boundary may play them all.
    let is_confined = (subject.starts_with("path/") && transcript.steps.contains(&Step::Plant))
        .then(|| verdicts.held.contains(subject));
    // A server that refuses bad state asks none of the questions that used to follow it.
    let refused_state = subject.starts_with("state/") && verdicts.held.contains(subject);
    let mut violations = counted(plan, transcript, verdicts);
    if let Playback::Mismatch { step, cause, seen } = &playback
        && violations.iter().all(|violation| violation.symptom < Symptom::Stall)
    {
        let rule = crate::rules::find(subject).unwrap_or(&EXPECTED);
        let mut verdicts = Verdicts::default();
        let mismatch = verdicts.broke(rule, cause.clone()).severity(Severity::Fail).expected(step);
        mismatch.seen = seen.as_ref().map(|message| message.value.to_string().as_bytes().into());
        violations.retain(|violation| violation.rule.id != rule.id);
        violations.extend(verdicts.violations);
    }
    if !violations.is_empty() {
        let (workspace, stderr) = (session.workspace().path(), session.stderr_tail());
        let describe = |violation| {
            tally::broken(plan, violation, transcript.revision, workspace, &stderr, path)
        };
        return Ok(violations.iter().map(describe).collect());
    }
    match playback {
        Playback::Unplayable(_) if is_confined == Some(true) => {
            about(RuleResult::passed(subject, transcript.revision, "the path was refused"))
        }
        Playback::Complete if is_confined == Some(false) => skipped(Skip::Untested(
            "it needs a server that claims a boundary and accepts the path inside it".into(),
        )),
        Playback::Unplayable(_) if refused_state => {
            about(RuleResult::passed(subject, transcript.revision, "refused before its end"))
        }
        Playback::Unplayable(why) => skipped(Skip::Untested(secrets.redact(&why))),
        Playback::Halted(Halt::Failed(error)) => Err(error),
        Playback::Halted(_) => skipped(Skip::Untested("it could not be played to its end".into())),
        _ => about(RuleResult::passed(subject, transcript.revision, "played to its end")),
    }
}

/// The survey to play the transcript against, or what the server lacks.
fn fitting_survey<'a>(
    plan: &Plan,
    surveys: &'a [Survey],
    transcript: &Transcript,
) -> Result<&'a Survey, String> {
    let survey = surveys.iter().find(|survey| survey.revision == transcript.revision);
    let survey = survey.ok_or_else(|| tally::unspoken_note(&[transcript.revision]))?;
    if let Some(needed) =
        transcript.needed_transport().filter(|needed| *needed != plan.target.transport())
    {
        return Err(format!("it needs the {} transport", needed.as_str()));
    }
    match transcript.tools.iter().find(|tool| survey.offer.tools.get(tool).is_none()) {
        Some(tool) => Err(format!("the server has no tool `{}`", brief(tool))),
        None => Ok(survey),
    }
}

/// The gravest violation of each rule that counts against this transcript.
fn counted(plan: &Plan, transcript: &Transcript, verdicts: Verdicts) -> Vec<Violation> {
    let counts = |violation: &Violation| match transcript.guards.as_slice() {
        _ if violation.symptom >= Symptom::Stall => true,
        [] => plan.admits(violation.rule),
        guards => guards.iter().any(|id| id == violation.rule.id),
    };
    let mut violations: Vec<_> = verdicts.violations.into_iter().filter(counts).collect();
    violations.sort_by_key(|violation| (violation.rule.id, std::cmp::Reverse(violation.gravity())));
    violations.dedup_by_key(|violation| violation.rule.id);
    for violation in violations.iter_mut().filter(|_| transcript.strict) {
        violation.severity = Severity::Fail;
    }
    violations
}
