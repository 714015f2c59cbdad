//! `replay`: plays transcripts, each on a fresh process.

mod again;
mod file;
mod proof;
mod replies;
mod side;
mod update;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use self::again::Again;
use self::file::TranscriptFile;
use self::proof::Replayed;
use self::replies::Mismatch;
use self::side::Sides;
use super::plays::Stage;
use super::results;
use crate::commands::{Event, Watcher};
use crate::judge::{Severity, Symptom, Verdicts, Violation};
use crate::probe::{
    Plan, Survey, Surveyed, in_parallel, survey, survey_confined, survey_locked_out, with_agent,
};
use crate::report::{Evidence, Outcome, Report, RuleResult, SkipKind};
use crate::rules::Skip;
use crate::rules::transcript::EXPECTED;
use crate::session::{Control, Session, SessionError};
use crate::text::RunError;
use crate::transcript::{self, Playback, Played, Step, Transcript, Watching};

/// `paths` are transcripts, or folders of them.
pub(crate) fn replay(
    plan: &Plan,
    paths: &[PathBuf],
    watch: Watcher<'_>,
) -> Result<Report, RunError> {
    for_each(plan, paths, watch, replay_one)
}

/// Writes into each transcript what is stable in its replies.
pub(crate) fn update(
    plan: &Plan,
    paths: &[PathBuf],
    watch: Watcher<'_>,
) -> Result<Report, RunError> {
    // Open processes may share their data, and one play would then be the noise of another.
    let mut report = for_each(&Plan { jobs: 1, ..plan.clone() }, paths, watch, |stage, file| {
        Ok(vec![update::update(stage, file, &|| Ok(play(stage, file, true)?.0))?])
    })?;
    report.tells_passes = true;
    Ok(report)
}

type Outcomes = Result<Vec<RuleResult>, RunError>;

/// Gives `each` the transcripts that can be played.
fn for_each(
    plan: &Plan,
    paths: &[PathBuf],
    watch: Watcher<'_>,
    each: fn(Stage<'_>, &TranscriptFile) -> Outcomes,
) -> Result<Report, RunError> {
    let began = Instant::now();
    let mut transcripts = Vec::new();
    for path in transcript::find(paths)? {
        let (transcript, lines) = Transcript::load_numbered(&path, crate::rules::exists)?;
        let mut guarded = transcript.guards.iter().filter_map(|id| crate::rules::find(id));
        let selected = transcript.guards.is_empty() || guarded.any(|rule| plan.admits(rule));
        if selected && (plan.revisions.is_empty() || plan.revisions.contains(&transcript.revision))
        {
            transcripts.push(TranscriptFile { path, transcript, lines });
        }
    }
    if transcripts.is_empty() {
        return Ok(results::empty_report(plan, &[]));
    }

    watch(Event::Stage { name: "starting the server", steps: 0 });
    let wanted: Vec<_> = transcripts.iter().map(|file| file.transcript.revision).collect();
    let confines = transcripts.iter().any(|file| side::needs_sandbox(plan, &file.transcript));
    let surveyed = if confines {
        survey_confined(plan, &wanted)
    } else {
        with_agent(plan, |plan| survey(plan, &wanted))
    };
    let Surveyed { plan, surveys, .. } = match surveyed {
        Err(error) if transcripts.iter().all(TranscriptFile::needs_no_credential) => {
            survey_locked_out(plan, &wanted, &error)?
        }
        other => other?,
    };
    let sides = Sides::new(&plan, transcripts.iter().map(|file| &file.transcript));
    surveys.iter().for_each(Survey::release);

    watch(Event::Stage { name: "replaying", steps: transcripts.len() });
    let results = in_parallel(sides.jobs, &transcripts, |_, file| {
        watch(Event::StepBegun(&file.path.to_string_lossy()));
        let results = match stage_for(sides.of(&file.transcript), &surveys, file) {
            Ok(stage) => each(stage, file),
            Err(skipped) => Ok(vec![*skipped]),
        };
        watch(Event::StepDone);
        results
    });
    let mut report = results::empty_report(&plan, &surveys);
    for results in results {
        report.results.extend(results?);
    }
    let causes: Vec<_> = report.results.iter().filter_map(unproven).collect();
    let causes = (!causes.is_empty()).then(|| causes.join("\n"));
    report.incomplete = results::cut_short(&plan).or(causes).or_else(|| nothing_played(&report));
    super::origin::mark(&plan, &mut report);
    super::source::mark(&plan, &mut report);
    report.elapsed = began.elapsed();
    Ok(report)
}

/// Why a replay shows nothing, if every transcript was skipped.
pub(crate) fn nothing_played(report: &Report) -> Option<String> {
    let first = report.results.first()?;
    let is_void = report.results.iter().all(|result| result.outcome == Outcome::Skip);
    is_void.then(|| format!("no transcript could be played; {}", with_path(first)))
}

/// Why the transcript proves nothing, if this result of a replay says that it does not.
pub(crate) fn unproven(result: &RuleResult) -> Option<String> {
    let is_untested = result.skip == Some(SkipKind::Untested);
    is_untested.then(|| format!("could not replay {}", with_path(result)))
}

fn with_path(result: &RuleResult) -> String {
    let path = result.transcript.as_deref().unwrap_or(Path::new(""));
    format!("{}: {}", path.display(), result.message)
}

/// Where the transcript is played, or else its skip.
fn stage_for<'a>(
    plan: &'a Arc<Plan>,
    surveys: &'a [Survey],
    file: &TranscriptFile,
) -> Result<Stage<'a>, Box<RuleResult>> {
    let transcript = &file.transcript;
    let survey = fitting_survey(plan, surveys, transcript);
    let survey = survey.map_err(|why| file.skipped(Skip::NotApplicable(why)))?;
    if let Some(why) = results::cut_short(plan) {
        return Err(file.skipped(Skip::Untested(why)).into());
    }
    let barred = |tool: &String| {
        plan.prohibition(tool)
            .or_else(|| proof::missing_tool(survey, tool))
            .or_else(|| side::objection(plan, transcript, tool))
    };
    match transcript.tools.iter().find_map(barred) {
        Some(why) => Err(file.inconclusive(&why).into()),
        None => Ok(Stage { plan, survey }),
    }
}

fn play(
    stage: Stage<'_>,
    file: &TranscriptFile,
    watches: bool,
) -> Result<(Played, Session), RunError> {
    let (Stage { plan, survey }, transcript) = (stage, &file.transcript);
    let mut session = if watches { stage.start() } else { survey.start(plan) }?;
    let guard = |lines: &[u8]| {
        plan.prohibition_in(lines).or_else(|| side::objection_to(plan, transcript, lines))
    };
    let watching =
        watches.then_some(Watching { entry: transcript.subject.as_deref(), goes_on: false });
    let (steps, secrets) = (&transcript.steps, plan.target.secrets());
    Ok((transcript::play_watching(steps, &mut session, &secrets, &guard, watching), session))
}

/// One result for each rule that the transcript breaks, and one if it proves nothing. Or else a pass.
fn replay_one(stage: Stage<'_>, file: &TranscriptFile) -> Outcomes {
    let (Stage { plan, survey }, transcript) = (stage, &file.transcript);
    let (played, mut session) = play(stage, file, transcript.expects_replies())?;
    let verdicts = session.take_verdicts();
    let guards = &transcript.guards;
    let held = guards.is_empty()
        || transcript.expects_replies()
        || guards.iter().any(|id| verdicts.held.contains(id.as_str()));
    let violations = with_mismatch(counted(plan, transcript, verdicts), file, &played, &session);
    let (workspace, stderr) = (session.workspace().path().to_owned(), session.stderr_tail());
    let describe = |violation: &Violation| {
        results::describe(plan, violation, transcript.revision, &workspace, &stderr, &file.path)
    };
    let mut results: Vec<_> = violations.iter().map(describe).collect();
    // A death or a `<` step that was not met has been told already.
    let is_told =
        violations.iter().any(|it| it.symptom >= Symptom::Stall || it.rule.id == EXPECTED.id);
    let mut place = None;
    let mut again = || {
        session.stop();
        let place = match &mut place {
            Some(known) => known,
            unknown => unknown.insert(Again::of(stage, file, &played)?),
        };
        place.as_ref().map(|it| Ok(play(it.stage(stage), file, true)?.0)).transpose()
    };
    if !is_told
        && let Some(Mismatch { violation, difference, also }) =
            replies::mismatch(file, &played, &mut again)?
    {
        let mut result = describe(&violation);
        result.evidence =
            result.evidence.map(|it| Evidence { difference: difference.rows, also, ..it });
        results.push(result);
    }
    if results.iter().any(|result| result.outcome == Outcome::Fail) {
        return Ok(results);
    }

    // A warning of a rule that the file guards shows that it got as far as that rule.
    let held = held || !results.is_empty();
    let replayed = Replayed { plan, survey, transcript, requests: &played.requests.all, held };
    let conclusion = conclude(file, &played, &replayed, &mut session)?;
    if results.is_empty() || conclusion.outcome == Outcome::Skip {
        results.push(conclusion);
    }
    Ok(results)
}

/// Adds the `<` step that was not met, unless the server's going down explains it.
fn with_mismatch(
    mut violations: Vec<Violation>,
    file: &TranscriptFile,
    played: &Played,
    session: &Session,
) -> Vec<Violation> {
    let Playback::Mismatch { step, cause, seen } = &played.playback else { return violations };
    if let Some(down) = violations.iter_mut().find(|it| it.symptom >= Symptom::Stall) {
        down.message = format!("{}: {}", file.place(played), down.message);
        return violations;
    }
    let rule = crate::rules::find(file.subject()).unwrap_or(&EXPECTED);
    let mut verdicts = Verdicts::default();
    let message = format!("{}: {cause}", file.place(played));
    let mismatch = verdicts.broke(rule, message).severity(Severity::Fail).expected(step);
    mismatch.thrown = seen.as_ref().and_then(|reply| session.judge.thrown_behind(reply));
    mismatch.seen = seen.as_ref().map(|message| message.value.to_string().as_bytes().into());
    violations.retain(|violation| violation.rule.id != rule.id);
    violations.extend(verdicts.violations);
    violations
}

/// The result of a playback in which nothing failed.
fn conclude(
    file: &TranscriptFile,
    played: &Played,
    replayed: &Replayed<'_>,
    session: &mut Session,
) -> Result<RuleResult, RunError> {
    let Replayed { plan, transcript, held, .. } = *replayed;
    let tests_path = file.subject().starts_with("path/")
        && transcript.steps.contains(&Step::Control(Control::Plant));
    let stopped = |why: &str| file.inconclusive(&format!("{}: {why}", file.place(played)));
    Ok(match &played.playback {
        // A refusal may cut the steps short, and a server without a boundary may play them all.
        Playback::Unmet(_) if tests_path && held => file.passed("the path was refused"),
        Playback::Complete if tests_path && !held => file.inconclusive(
            "it needs a server that claims a boundary and accepts the path inside it",
        ),
        // A server that refuses bad state asks none of the questions that used to follow it.
        Playback::Unmet(_) if file.subject().starts_with("state/") && held => {
            file.passed("refused before its end")
        }
        Playback::Unmet(why) | Playback::Unplayable(why) => stopped(why),
        Playback::Halted(SessionError::Failed(error)) => return Err(error.clone()),
        Playback::Halted(_) | Playback::Mismatch { .. } => match results::cut_short(plan) {
            Some(why) => file.skipped(Skip::Untested(why)),
            None => stopped("it could not be played to its end"),
        },
        Playback::Complete if plan.is_locked_out && !held => {
            file.inconclusive("the rule was not exercised")
        }
        Playback::Complete => match replayed.gap(session)?.or(replies::unchecked(file, played)) {
            Some((step, why)) => file.inconclusive(&format!("line {}: {why}", file.lines[step])),
            None => file.passed("played to its end"),
        },
    })
}

/// The survey to play the transcript against, unless it is for another revision or transport.
fn fitting_survey<'a>(
    plan: &Plan,
    surveys: &'a [Survey],
    transcript: &Transcript,
) -> Result<&'a Survey, String> {
    let survey = surveys.iter().find(|survey| survey.revision == transcript.revision);
    let survey = survey.ok_or_else(|| results::unsupported(&[transcript.revision]).to_string())?;
    match transcript.needed_transport().filter(|needed| *needed != plan.target.transport()) {
        Some(needed) => Err(format!("it needs the {} transport", needed.as_str())),
        None => Ok(survey),
    }
}

/// The gravest violation of each finding that counts against this transcript.
fn counted(plan: &Plan, transcript: &Transcript, verdicts: Verdicts) -> Vec<Violation> {
    // A list shows the faults of all its entries. If its own is gone, another may be its new name.
    let own = transcript.subject.as_deref().filter(|own| {
        let broken = verdicts.violations.iter().filter_map(|it| it.subject.as_ref());
        broken.chain(verdicts.held_of.iter().map(|(_, it)| it)).any(|it| **it == **own)
    });
    let is_of_another = |violation: &Violation| {
        let subject = violation.key().subject.filter(|it| !crate::judge::is_collective(it));
        own.zip(subject).is_some_and(|(own, subject)| own != subject)
    };
    let counts = |violation: &Violation| match transcript.guards.as_slice() {
        _ if violation.symptom >= Symptom::Stall => true,
        _ if is_of_another(violation) => false,
        [] => plan.admits(violation.rule),
        guards => guards.iter().any(|id| id == violation.rule.id),
    };
    let mut violations: Vec<_> = verdicts.violations.into_iter().filter(counts).collect();
    violations.sort_by_cached_key(|violation| {
        let key = violation.key();
        let cause = key.cause.filter(|_| key.subject.is_some());
        (violation.rule.id, key.subject, cause, std::cmp::Reverse(violation.seriousness()))
    });
    violations
        .dedup_by(|next, kept| next.rule.id == kept.rule.id && next.key().is_like(&kept.key()));
    for violation in violations.iter_mut().filter(|_| transcript.strict) {
        violation.severity = Severity::Fail;
    }
    violations
}
