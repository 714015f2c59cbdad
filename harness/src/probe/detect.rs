//! Finds out which eras a server speaks, and opens a connection in each revision wanted.
//!
//! Each era gets a process of its own, because a server may tie a process to the era of its first
//! message, ignore the other era's opening, or die on it.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::json;

use super::{Plan, in_parallel};
use crate::Revision;
use crate::judge::Message;
use crate::session::{Session, SessionError};
use crate::spec::TransportKind;
use crate::spec::protocol::code;
use crate::text::{self, RunError, brief};

pub(crate) struct Detected {
    /// One opened session for each revision to test, newest first.
    pub sessions: Vec<Session>,
    pub dual_era: bool,
    /// Whether the server only starts when no other copy of it runs.
    pub single_instance: bool,
    /// The second process that was opened to find that out.
    pub twin: Option<Session>,
    /// The revisions that were asked for and are not spoken.
    pub unsupported: Vec<Revision>,
}

/// Why a process did not open in an era.
struct OpenFailure {
    /// Completes the sentence "the server …".
    what: String,
    /// How it ended, if it did so without an answer.
    ending: Option<String>,
    /// What it wrote instead, and its last stderr lines.
    output: Vec<String>,
    /// Whether it neither answered nor ended.
    was_silent: bool,
    /// Whether it objected to the version, and did not name a modern one instead.
    of_version: bool,
    /// The HTTP status, if that was an error.
    status: Option<u64>,
    /// The process, if it has only refused the modern era and may yet be opened in the other.
    survivor: Option<Box<Session>>,
}

type Attempt = Result<Result<Session, OpenFailure>, RunError>;

pub(crate) fn detect(plan: &Arc<Plan>, wanted: &[Revision]) -> Result<Detected, RunError> {
    let began = Instant::now();
    let mut attempts = open_both(plan)?;
    let plan = &Arc::new(Plan { startup: Some(began.elapsed()), ..Plan::clone(plan) });
    let (mut single_instance, mut twin) = (false, None);
    // A server that takes a lock or a port fails beside its twin and works alone. Which of two
    // processes got there first is chance, so only two that are open at once show anything.
    if plan.target.endpoint.is_none() && attempts.iter().any(Result::is_err) {
        if attempts.iter().all(Result::is_err) {
            drop(survivors(&mut attempts));
            retry_alone(plan, &mut attempts, |failure| !failure.was_silent)?;
            single_instance = attempts.iter().any(Result::is_ok);
        } else if let Some(revision) = attempts.iter().flatten().map(Session::revision).next() {
            twin = match survivors(&mut attempts).pop().and_then(|it| reopen(it, revision)) {
                Some(reopened) => Some(reopened),
                None => open_in(plan, revision)?.ok(),
            };
            single_instance = twin.is_none();
            if single_instance {
                retry_alone(plan, &mut attempts, |_| true)?;
            }
        }
        if single_instance {
            attempts.iter_mut().flatten().for_each(Session::stop);
        }
    }

    let (mut sessions, mut failures) = (Vec::new(), Vec::new());
    for attempt in attempts {
        sessions.extend(attempt.map_err(|failure| failures.push(failure)));
    }
    if sessions.is_empty() {
        sessions.extend(open_deprecated(plan, &failures)?);
    }
    if sessions.is_empty() {
        return Err(explain(plan, &failures));
    }
    let dual_era = sessions.len() == 2;
    let newest_legacy = sessions.iter().map(Session::revision).find(|found| !found.is_modern());
    let mut unsupported = Vec::new();
    if !wanted.is_empty() {
        sessions.retain(|session| wanted.contains(&session.revision()));
    }
    for revision in Revision::ALL.into_iter().rev().filter(|revision| wanted.contains(revision)) {
        if sessions.iter().any(|session| session.revision() == revision) {
            continue;
        }
        let possible = newest_legacy.is_some_and(|newest| revision < newest);
        match possible.then(|| open_in(plan, revision)).transpose()? {
            Some(Ok(mut session)) if session.revision() == revision => {
                if single_instance {
                    session.stop();
                }
                sessions.push(session);
            }
            _ => unsupported.push(revision),
        }
    }
    Ok(Detected { sessions, dual_era, single_instance, twin, unsupported })
}

/// One opened session, for as few starts as may be. `None` leaves it to [`detect`] to say why not.
pub(super) fn open_any(plan: &Arc<Plan>, wanted: &[Revision]) -> Result<Option<Session>, RunError> {
    let legacy = wanted.iter().copied().filter(|it| !it.is_modern()).max();
    let mut eras = [legacy.unwrap_or(Revision::NEWEST_LEGACY), Revision::MODERN];
    if legacy.is_none() && !wanted.is_empty() {
        eras.reverse();
    }
    let mut failures = Vec::new();
    for era in eras {
        match open_first(plan, era)? {
            Ok(session) => return Ok(Some(session)),
            Err(failure) => failures.push((era, OpenFailure { survivor: None, ..failure })),
        }
    }
    failures.sort_by_key(|(era, _)| !era.is_modern());
    let failures: Vec<_> = failures.into_iter().map(|(_, failure)| failure).collect();
    // Trying again would only double the wait.
    if failures.iter().all(|failure| failure.was_silent) || plan.target.stop_reason().is_some() {
        return Err(explain(plan, &failures));
    }
    open_deprecated(plan, &failures)
}

/// The modern attempt, then the legacy one.
fn open_both(plan: &Arc<Plan>) -> Result<Vec<Result<Session, OpenFailure>>, RunError> {
    let (began, startup) = (Instant::now(), OnceLock::new());
    let attempts =
        in_parallel(plan.jobs, &[Revision::NEWEST_LEGACY, Revision::MODERN], |_, era| {
            if era.is_modern() {
                return open_modern(plan, &startup);
            }
            let attempt = open_first(plan, *era);
            startup.get_or_init(|| began.elapsed());
            attempt
        });
    attempts.into_iter().rev().collect()
}

fn open_first(plan: &Arc<Plan>, era: Revision) -> Attempt {
    if era.is_modern() {
        return open_modern(plan, &OnceLock::from(Duration::ZERO));
    }
    // Some servers answer a version that they do not know with an error and no counter-offer.
    let mut attempt = open_in(plan, era)?;
    for older in Revision::ALL.into_iter().rev().filter(|older| *older < era) {
        if attempt.as_ref().is_err_and(|failure| failure.of_version) {
            attempt = open_in(plan, older)?;
        }
    }
    Ok(attempt)
}

/// Falls back to the HTTP+SSE transport of 2024-11-05, as clients do.
fn open_deprecated(
    plan: &Arc<Plan>,
    failures: &[OpenFailure],
) -> Result<Option<Session>, RunError> {
    let may_be = failures.iter().any(|failure| matches!(failure.status, Some(400 | 404 | 405)));
    if plan.target.endpoint.is_none() || !may_be {
        return Ok(None);
    }
    plan.target.state.set_deprecated(true);
    let session = open_first(plan, Revision::NEWEST_LEGACY)?.ok();
    plan.target.state.note("the server uses the deprecated HTTP+SSE transport".to_owned());
    Ok(session)
}

/// Makes the chosen failed attempts again, each with no other process running.
fn retry_alone(
    plan: &Arc<Plan>,
    attempts: &mut [Result<Session, OpenFailure>],
    is_chosen: fn(&OpenFailure) -> bool,
) -> Result<(), RunError> {
    for (index, era) in [Revision::MODERN, Revision::NEWEST_LEGACY].into_iter().enumerate() {
        if attempts[index].as_ref().is_err_and(is_chosen) {
            attempts.iter_mut().flatten().for_each(Session::stop);
            attempts[index] = open_first(plan, era)?;
            drop(survivors(attempts));
        }
    }
    Ok(())
}

fn survivors(attempts: &mut [Result<Session, OpenFailure>]) -> Vec<Session> {
    attempts.iter_mut().filter_map(|it| Some(*it.as_mut().err()?.survivor.take()?)).collect()
}

/// Falls back to the handshake as a client of both eras does, which saves starting a process.
fn reopen(mut session: Session, revision: Revision) -> Option<Session> {
    session.start_over(revision);
    let has_opened = session.open().is_ok_and(|reply| reply.result().is_some());
    (has_opened && session.revision() == revision).then_some(session)
}

/// Opens a process in a legacy revision, or in the modern one if the server is known to speak it.
fn open_in(plan: &Arc<Plan>, revision: Revision) -> Attempt {
    let mut session = Session::start(plan.session_options(), revision, Arc::default())?;
    let method = if revision.is_modern() { "server/discover" } else { "initialize" };
    match session.open() {
        Ok(reply) if revision.is_modern() || reply.result().is_some() => Ok(Ok(session)),
        outcome => failure(session, method, outcome),
    }
}

/// `startup` is set to how long the other era took to open, which tells slowness from silence.
fn open_modern(plan: &Arc<Plan>, startup: &OnceLock<Duration>) -> Attempt {
    let began = Instant::now();
    let mut session = Session::start(plan.session_options(), Revision::MODERN, Arc::default())?;
    let discover = session.begin("server/discover", json!({}));
    let answers = |id| move |message: &Message| message.replies_to(id);
    let is_overdue =
        |startup: &Duration| began.elapsed() > *startup * 3 / 2 + plan.timeouts().grace();
    let mut outcome = Err(SessionError::Unanswered);
    while matches!(outcome, Err(SessionError::Unanswered)) && !startup.get().is_some_and(is_overdue)
    {
        outcome = session.expect(plan.timeouts().grace() / 5, answers(&discover));
    }
    let mut sent_initialize = false;
    if matches!(outcome, Err(SessionError::Unanswered)) {
        // It is slow to start, or it ignores `server/discover`. An answer to this tells which.
        sent_initialize = true;
        session.begin_initialize(Revision::NEWEST_LEGACY.as_str(), json!({}));
        outcome = session.expect(plan.timeouts().first_reply(), Message::is_reply);
        if outcome.as_ref().is_ok_and(|first| !answers(&discover)(first)) {
            outcome = session.expect(plan.timeouts().grace(), answers(&discover));
        }
    }
    let lists_modern = |result: &serde_json::Value| match result["supportedVersions"].as_array() {
        Some(versions) => versions.iter().any(|version| version == Revision::MODERN.as_str()),
        None => result.get("capabilities").is_some() && result.get("protocolVersion").is_none(),
    };
    let is_modern = match &outcome {
        Ok(reply) if reply.code() == Some(code::METHOD_NOT_FOUND) && !sent_initialize => {
            // A modern server that lacks only `server/discover` still marks its results.
            let listed = session.begin("tools/list", json!({}));
            let listed =
                session.expect(plan.timeouts().grace() + began.elapsed(), answers(&listed));
            listed.is_ok_and(|reply| {
                reply.result().is_some_and(|result| result["resultType"].is_string())
            })
        }
        Ok(reply) => reply.result().is_some_and(lists_modern),
        Err(_) => false,
    };
    if !is_modern {
        return failure(session, "server/discover", outcome);
    }
    if sent_initialize {
        drop(session);
        return open_in(plan, Revision::MODERN);
    }
    Ok(Ok(session))
}

fn failure(mut session: Session, method: &str, outcome: Result<Message, SessionError>) -> Attempt {
    let reply = outcome.as_ref().ok();
    let error = reply.and_then(Message::error).map(ToString::to_string).unwrap_or_default();
    let of_version =
        error.to_lowercase().contains("version") && !error.contains(Revision::MODERN.as_str());
    let status = reply.and_then(Message::status);
    let ending = session.ending().filter(|_| outcome.is_err()).map(str::to_owned);
    let was_silent = outcome.is_err() && ending.is_none();
    let what = match (outcome, session.ending()) {
        (Err(SessionError::Failed(error)), _) => return Err(error),
        (Err(SessionError::Interrupted), _) => return Err(RunError::Interrupted),
        (Ok(reply), _) if error.is_empty() => {
            format!("answered `{method}` with {}", reply.outline())
        }
        (Ok(reply), _) => {
            format!("answered `{method}` with {}: {}", reply.outline(), text::cut(&error, 300))
        }
        (Err(_), Some(how)) => format!("{how} before it answered `{method}`"),
        (Err(_), None) => format!("did not answer `{method}` in time; --timeout sets the wait"),
    };
    let violations = session.take_verdicts().violations;
    let mut wrong =
        violations.iter().filter(|violation| violation.symptom == crate::judge::Symptom::Wrong);
    let mut output = Vec::new();
    if let Some(violation) = wrong.next() {
        let seen = violation.seen.as_deref().map(|seen| brief(text::from_bytes(seen)) + " ");
        output.push(format!("stdout: {}({})", seen.unwrap_or_default(), violation.message));
    }
    output.extend(
        session.stderr_tail().iter().map(|line| format!("stderr: {}", text::cut(line, 300))),
    );
    let has_survived = session.revision().is_modern()
        && session.conn().transport == TransportKind::Stdio
        && session.is_usable()
        && session.conn().ledger.in_flight().next().is_none();
    let survivor = has_survived.then(|| Box::new(session));
    Ok(Err(OpenFailure { what, ending, output, was_silent, of_version, status, survivor }))
}

fn explain(plan: &Plan, failures: &[OpenFailure]) -> RunError {
    if let Some(stop_reason) = plan.target.stop_reason() {
        return RunError::Incomplete(stop_reason.to_owned());
    }
    let has_status = |statuses: &[u64]| {
        failures.iter().any(|failure| failure.status.is_some_and(|own| statuses.contains(&own)))
    };
    if let Some(refusal) = failures.iter().find_map(|it| plan.target.refusal(it.status?)) {
        return refusal;
    }
    let output = failures.last().into_iter().flat_map(|last| &last.output);
    // A line end in what the server sent must not pass for one of the message's own.
    let output: Vec<_> = output.map(|line| text::printable(line)).collect();
    let endings: Option<Vec<_>> = failures.iter().map(|it| it.ending.as_ref()).collect();
    if let (None, Some([.., how])) = (&plan.target.endpoint, endings.as_deref()) {
        let said = telling_line(output.iter().map(String::as_str));
        let said = said.map(|line| format!(" ({line})")).unwrap_or_default();
        let log = if output.len() > 1 { output } else { Vec::new() };
        return RunError::Server { what: format!("{how} before its first answer{said}"), log };
    }
    let cause = match &plan.target.endpoint {
        Some(endpoint) if has_status(&[401, 403]) && endpoint.first.is_empty() => {
            "the server wants a credential; run `mcp-assay login`, or give one with --token-env or --header"
        }
        Some(_) if has_status(&[401, 403]) => "the server refuses the credential",
        Some(_) if has_status(&[301, 302, 303, 307, 308]) => {
            "the server redirects, and only a 307 or 308 within the origin is followed; give the final URL"
        }
        Some(_) if plan.target.state.has_refused_certificate() => {
            "the server's certificate is not trusted; --ca names it or its authority"
        }
        Some(_) => "no MCP server answers at this URL",
        None if failures.iter().all(|failure| failure.was_silent) => {
            "the server answers nothing on stdio; if it serves HTTP, add its --url"
        }
        None => "the server speaks no revision of MCP that mcp-assay knows",
    };
    let answers = failures.iter().map(|failure| text::printable(&format!("it {}", failure.what)));
    RunError::Handshake { summary: cause, attempts: answers.chain(output).collect() }
}

/// The line of a log that best says what went wrong. Runtimes print a stack or a version after it.
pub(super) fn telling_line<'a>(lines: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(error|exception|fatal|panic)( \[\w+\])?: ").expect("a valid pattern")
    });
    lines.max_by_key(|line| ERROR.is_match(line)).map(str::trim)
}
