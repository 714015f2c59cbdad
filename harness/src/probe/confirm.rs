//! Proves a sighting: plays it on a fresh process, and keeps the fewest steps that show it.

use std::sync::Arc;
use std::time::Instant;

use mcp_assay_wire::Frame;

use super::context::Unconfirmed;
use super::{Survey, late_death};
use crate::Revision;
use crate::connect::transport::reaper;
use crate::judge::replies::ANSWERED;
use crate::judge::{Delivery, Form, Input, OTHERS, Severity, Symptom, Violation};
use crate::probe::Plan;
use crate::session::{Entry, Session};
use crate::spec::protocol::meta;
use crate::transcript::{self, Transcript};

/// Each try starts a process, so shrinking stops after this many.
pub(super) const SHRINK_TRIES: usize = 24;

/// A violation as it will be reported.
pub(crate) struct Finding {
    pub violation: Violation,
    pub transcript: Transcript,
    /// Whether the transcript brought it about again on a fresh process.
    pub repeats: bool,
    /// A death after which no process could be started, so that its input was never tried again.
    pub blocks_restart: bool,
    /// Whether the process that first showed it had sent any message.
    pub has_spoken: bool,
    pub workspace: String,
    pub stderr: Vec<String>,
}

/// A violation seen on a fresh process.
struct Repeat {
    has_spoken: bool,
    violation: Violation,
    workspace: String,
    stderr: Vec<String>,
}

pub(crate) fn confirm(plan: &Arc<Plan>, survey: &Survey, sighting: &Unconfirmed) -> Finding {
    confirm_until(plan, survey, sighting, None)
}

/// Starts no process after `until`.
pub(crate) fn confirm_until(
    plan: &Arc<Plan>,
    survey: &Survey,
    sighting: &Unconfirmed,
    until: Option<Instant>,
) -> Finding {
    let may_try = || !reaper::interrupted() && until.is_none_or(|until| Instant::now() < until);
    let attempt = |log: &[Entry]| may_try().then(|| repeat(plan, survey, log, sighting)).flatten();

    let (opening, rest) = sighting.log.split_at(sighting.opening);
    let (earlier, case) = rest.split_at(sighting.case - sighting.opening);
    // The modern era has no handshake, so a case stands without the opening if it sets the era.
    let stands_alone = sighting.revision.is_modern()
        && case.first().is_some_and(|first| survey.catalog.era_setter.is_none() || sets_era(first));
    let mut log = [if stands_alone { &[] } else { opening }, case].concat();
    let mut repeated = attempt(&log);
    // A process that never came up neither repeats a death nor clears its input.
    let blocks_restart = sighting.violation.symptom == Symptom::Death
        && sighting.has_spoken
        && repeated.as_ref().is_none_or(|shown| !shown.has_spoken)
        && may_try()
        && survey.cannot_restart(plan);
    repeated.take_if(|_| blocks_restart);
    let may_try = || !blocks_restart && may_try();
    let suspects = if repeated.is_some() { case } else { rest };
    if let Some(traced) = late_death::trace(plan, survey, sighting, suspects, may_try) {
        return confirm_until(plan, survey, &traced, until);
    }
    let needs_history = repeated.is_none() && !blocks_restart && log.len() < sighting.log.len();
    if needs_history {
        // It depends on something that the process was sent before the case.
        repeated = attempt(&sighting.log).map(|mut shown| {
            let around = |kept: &[&[Entry]]| {
                [&sighting.log[..sighting.opening], &kept.concat(), case].concat()
            };
            let cases: Vec<_> =
                earlier.split_inclusive(|entry| matches!(entry, Entry::Sync)).collect();
            let kept = shrink(cases, SHRINK_TRIES, |kept| {
                attempt(&around(kept)).map(|again| shown = again).is_some()
            });
            log = around(&kept);
            shown
        });
    }

    if let Some(shown) = &mut repeated {
        let (fixed, case) = log.split_at(log.len() - case.len());
        let exchanges = exchanges(case);
        // The path property has shrunk its case, and a pass on replay needs the controls in it.
        if exchanges.len() > 2 && !matches!(case.first(), Some(Entry::Plant)) {
            let around = |kept: &[&[Entry]]| [fixed, &kept.concat()].concat();
            let kept = shrink(exchanges, SHRINK_TRIES / 3, |kept| {
                !kept.is_empty() && attempt(&around(kept)).map(|again| *shown = again).is_some()
            });
            log = around(&kept);
        }
    }

    if let Some(shown) = repeated.as_mut().filter(|_| needs_history) {
        shown.violation.message += ", but only after earlier messages on the same connection";
    }

    let repeats = repeated.is_some();
    let has_spoken = sighting.has_spoken;
    let Repeat { violation, workspace, stderr, .. } = repeated.unwrap_or_else(|| {
        let mut violation = sighting.violation.clone();
        let stays_down = violation.symptom == Symptom::Stall && plan.target.stop_reason().is_some();
        if matches!(violation.symptom, Symptom::Silence | Symptom::Stall) && !stays_down {
            // A wait that ran out once may only show a busy machine.
            violation.severity = Severity::Warn;
        }
        if violation.symptom == Symptom::Death && plan.target.starts_server() && may_try() {
            // The input that came last has been cleared, and so have its rule and its tool.
            (violation.rule, violation.subject) = (&ANSWERED, None);
        }
        if blocks_restart {
            violation.message += ", and could not be started again to confirm the cause";
        }
        Repeat {
            has_spoken,
            violation,
            workspace: sighting.workspace.clone(),
            stderr: sighting.stderr.clone(),
        }
    });
    let about = crate::text::placeholder::generalize(&violation.message, &workspace);
    let tools = tools_called(&log, survey);
    let mut failing = transcript::failing_tools(&log, sighting.revision);
    failing.retain(|tool| tools.contains(tool));
    let transcript = Transcript {
        about: vec![about],
        guards: vec![violation.rule.id.to_owned()],
        subject: listed_entry(&violation).map(|subject| crate::text::secrets::hide(&subject)),
        transport: violation.rule.transport,
        tools,
        failing,
        strict: violation.severity == Severity::Warn,
        ..Transcript::new(
            sighting.revision,
            transcript::steps_from_log(&log, &sighting.workspace, &plan.target.secrets()),
        )
    };
    Finding { violation, transcript, repeats, blocks_restart, has_spoken, workspace, stderr }
}

/// Whether this, sent first, tells a server of both eras that the client is modern.
fn sets_era(entry: &Entry) -> bool {
    let Entry::Sent(line) = entry else { return false };
    let inputs = Input::read(line.trim_ascii_end(), Delivery::default(), Revision::MODERN);
    inputs.first().is_some_and(|input| {
        input.form == Form::Request
            && input.method != "server/discover"
            && input.meta()[meta::PROTOCOL_VERSION] == Revision::MODERN.as_str()
    })
}

/// The entry that is at fault, if the violation is in a list, which shows the faults of others too.
fn listed_entry(violation: &Violation) -> Option<String> {
    let sent: serde_json::Value = serde_json::from_slice(violation.sent.as_deref()?).ok()?;
    crate::spec::protocol::List::of(sent["method"].as_str()?)?;
    violation.key().subject.filter(|subject| !crate::judge::is_collective(subject))
}

/// Cuts a case before each request that begins something, so that every part can stand alone.
pub(super) fn exchanges(case: &[Entry]) -> Vec<&[Entry]> {
    let begins = |entry: &Entry| {
        let Entry::Sent(bytes) = entry else { return false };
        let has = |text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        has(r#""id""#)
            && has(r#""method""#)
            && !["requestState", "inputResponses", r#""cursor""#].into_iter().any(has)
    };
    case.chunk_by(|last, next| !begins(next) || matches!(last, Entry::Http(_))).collect()
}

/// Removes ever smaller runs of `items` while `still_fails` holds, in at most `tries` tries.
pub(crate) fn shrink<T: Clone>(
    mut items: Vec<T>,
    mut tries: usize,
    mut still_fails: impl FnMut(&[T]) -> bool,
) -> Vec<T> {
    let mut run = items.len().div_ceil(2);
    while run > 0 {
        let mut start = 0;
        while start < items.len() && tries > 0 {
            tries -= 1;
            let without = [&items[..start], &items[(start + run).min(items.len())..]].concat();
            if still_fails(&without) {
                items = without;
            } else {
                start += run;
            }
        }
        run = if run == 1 { 0 } else { run.div_ceil(2) };
    }
    items
}

/// Plays `log`, which was made in `workspace`, on a fresh process.
pub(super) fn play(
    plan: &Arc<Plan>,
    survey: &Survey,
    log: &[Entry],
    workspace: &str,
) -> Option<Session> {
    let (mut session, secrets) = (survey.start(plan).ok()?, plan.target.secrets());
    transcript::play(&transcript::steps_from_log(log, workspace, &secrets), &mut session, &secrets);
    Some(session)
}

fn repeat(
    plan: &Arc<Plan>,
    survey: &Survey,
    log: &[Entry],
    sighting: &Unconfirmed,
) -> Option<Repeat> {
    let (mut session, wanted) =
        (play(plan, survey, log, &sighting.workspace)?, &sighting.violation);
    let (verdicts, key) = (session.take_verdicts(), wanted.key());
    let same = (verdicts.violations.into_iter())
        .filter(|seen| seen.rule.id == wanted.rule.id && seen.severity >= wanted.severity)
        .filter_map(|mut seen| {
            if key.subject.as_deref() == Some(OTHERS) {
                seen.count_among_others();
            } else if key
                .subject
                .as_deref()
                .is_some_and(|it| crate::judge::stands_for(it, seen.subject.as_deref()))
            {
                seen.subject.clone_from(&wanted.subject);
            }
            seen.key().is_like(&key).then_some(seen)
        });
    let violation = same.rev().max_by_key(Violation::gravity)?;
    Some(Repeat {
        has_spoken: session.has_spoken(),
        violation,
        workspace: session.workspace().path().to_owned(),
        stderr: session.stderr_tail(),
    })
}

/// The listed tools that `log` calls.
pub(crate) fn tools_called(log: &[Entry], survey: &Survey) -> Vec<String> {
    let name = |entry: &Entry| {
        let Entry::Sent(bytes) = entry else { return None };
        let Frame::Object(envelope) = Frame::parse(bytes) else { return None };
        let params =
            envelope.get("params").filter(|_| envelope.get("method") == Some("\"tools/call\""))?;
        let params: serde_json::Value = serde_json::from_str(params).ok()?;
        Some(survey.catalog.tools.get(params["name"].as_str()?)?.name.clone())
    };
    log.iter().filter_map(name).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinks_to_the_items_that_matter() {
        let kept =
            shrink((0..20).collect(), 100, |items| items.contains(&3) && items.contains(&17));
        assert_eq!(kept, [3, 17]);
    }
}
