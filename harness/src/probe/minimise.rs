//! Finds the smallest part of a log that still shows its violation on a fresh process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::joint::is_confirmed_jointly;
use super::prove::{Finding, Proof, Prover, tools_called};
use super::results::{Bounds, Unconfirmed};
use super::shrink;
use crate::Revision;
use crate::judge::{Delivery, Form, Input, Message, Symptom};
use crate::session::{Control, Entry};
use crate::spec::protocol::meta;

/// Each try starts a process, so shrinking stops after this many.
const TRIES: usize = 24;
/// How long the server is watched after its last reply, for a death that comes late.
const LATE_DEATH_WAIT: Duration = Duration::from_secs(1);

/// What shrinking one finding may cost.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effort {
    pub time: Duration,
    /// So many tries are made however long they take.
    pub at_least: usize,
    /// Whether a repeat on the joint process will do.
    pub is_shared: bool,
}

impl Effort {
    fn tries(self, each: Duration) -> usize {
        let affordable = self.time.as_millis() / each.as_millis().max(1);
        usize::try_from(affordable).unwrap_or(usize::MAX).max(self.at_least)
    }
}

/// The finding for `seen`, with the fewest steps that show it. The last try is its proof.
pub(crate) fn minimise(prover: &Prover<'_>, seen: &Unconfirmed, effort: Effort) -> Finding {
    let Some(Bounds { opening_end, case_start }) = seen.bounds else { return prover.prove(seen) };
    let (opening, rest) = seen.log.split_at(opening_end);
    let (earlier, case) = rest.split_at(case_start - opening_end);
    if (effort.is_shared || is_confirmed_jointly(prover.plan, seen))
        && let Some(finding) = prover.prove_jointly(seen)
    {
        return finding;
    }
    // The modern era has no handshake, so a case stands without the opening if it sets the era.
    let any_sets_era = prover.survey.catalog.era_setter.is_none();
    let has_set_up = prover.plan.config.set_up.is_some();
    let stands_alone = seen.revision.is_modern()
        && !has_set_up
        && case.first().is_some_and(|it| any_sets_era || sets_era(it));
    let mut log = [if stands_alone { &[] } else { opening }, case].concat();
    let began = Instant::now();
    let repeated = match prover.first_try(seen, &log) {
        Proof::Repeated(again) => Some(again),
        Proof::NotRepeated => None,
        Proof::CannotRestart => return prover.finding(seen, &log, Proof::CannotRestart),
    };
    let mut affordable = effort.tries(began.elapsed());
    let suspects = if repeated.is_some() { without_unanswered_end(case) } else { rest };
    if let Some(traced) = trace_late_death(prover, seen, opening, suspects) {
        return minimise(prover, &traced, effort);
    }

    // It may depend on something that the process was sent before the case.
    let needs_history = repeated.is_none() && log.len() < seen.log.len() && seen.is_worth_history();
    let repeated = if needs_history { prover.repeat(seen, &seen.log) } else { repeated };
    let Some(mut again) = repeated else { return prover.finding(seen, &log, Proof::NotRepeated) };
    let mut repeats = |log: &[Entry]| {
        let Some(left) = affordable.checked_sub(1) else { return false };
        affordable = left;
        prover.repeat(seen, log).map(|it| again = it).is_some()
    };
    if needs_history {
        let around = |kept: &[&[Entry]]| [opening, &kept.concat(), case].concat();
        let cases = earlier
            .split_inclusive(|entry| matches!(entry, Entry::Control(Control::Sync)))
            .collect();
        log = around(&shrink::list(cases, TRIES, |kept| repeats(&around(kept))));
    }
    let exchanges = exchanges(case);
    // Of two exchanges the first is a control, unless it is the set-up of another tool.
    let has_spare = exchanges.len() > 2 || tools_called(case, prover.survey).len() > 1;
    // The path property has shrunk its case, and a pass on replay needs the controls in it.
    // A leak is shown by the number of its calls, and its probe has stopped at the fewest.
    let is_measured = case.iter().any(|it| matches!(it, Entry::Control(Control::Measure)));
    if has_spare && !is_measured && !matches!(case.first(), Some(Entry::Control(Control::Plant))) {
        let around = |kept: &[&[Entry]]| [&log[..log.len() - case.len()], &kept.concat()].concat();
        // Calls that hand on values are tried one by one, since few halves of them stand alone.
        let mut tries = if linked_replies(case).next().is_some() { TRIES } else { TRIES / 3 };
        let still_fails = |kept: &[&[Entry]]| {
            let (shorter, may_try) = (around(kept), !kept.is_empty() && tries > 0);
            may_try && keeps_its_sources(&shorter, &log) && {
                tries -= 1;
                repeats(&shorter)
            }
        };
        log = around(&shrink::list(exchanges, TRIES * 4, still_fails));
    }
    if needs_history {
        again.violation.message += ", but only after earlier messages on the same connection";
    }
    prover.finding(seen, &log, Proof::Repeated(again))
}

/// A call may be answered and leave something behind that fails later, and that death falls on
/// whatever is sent next. Gives `seen` with only the calls, among `suspects`, that kill a fresh
/// process which is then left alone.
fn trace_late_death(
    prover: &Prover<'_>,
    seen: &Unconfirmed,
    opening: &[Entry],
    suspects: &[Entry],
) -> Option<Unconfirmed> {
    let is_traced = matches!(seen.log.last(), Some(Entry::Control(Control::Pause(_))));
    if seen.violation.symptom != Symptom::Death || is_traced {
        return None;
    }
    let mut calls = exchanges(suspects);
    calls.retain(|exchange| !tools_called(exchange, prover.survey).is_empty());
    if !calls.iter().any(|call| call.iter().any(is_answer)) {
        return None;
    }
    let bounds = Some(Bounds { opening_end: opening.len(), case_start: opening.len() });
    let attempt = |calls: &[&[Entry]]| {
        let log =
            [opening, &calls.concat(), &[Entry::Control(Control::Pause(LATE_DEATH_WAIT))]].concat();
        let violation = prover.death_from(&prover.steps(seen, &log))?;
        Some(Unconfirmed { violation, log: log.into(), bounds, ..seen.clone() })
    };
    let mut traced = attempt(&calls)?;
    shrink::list(calls, TRIES, |kept| {
        !kept.is_empty()
            && keeps_its_sources(&kept.concat(), suspects)
            && attempt(kept).map(|shorter| traced = shorter).is_some()
    });
    Some(traced)
}

/// A call that the server did not live to answer has caused no late death, though an earlier may have.
fn without_unanswered_end(case: &[Entry]) -> &[Entry] {
    let last = exchanges(case).pop().filter(|last| !last.iter().any(is_answer));
    &case[..case.len() - last.map_or(0, <[Entry]>::len)]
}

fn is_answer(entry: &Entry) -> bool {
    matches!(entry, Entry::Awaited(reply) if !reply.opaque)
}

/// The replies of tools from which the calls in `log` take values.
fn linked_replies(log: &[Entry]) -> impl Iterator<Item = &Arc<Message>> {
    let sources = log.iter().flat_map(Entry::captures).map(|capture| &capture.source);
    let in_output = |pointer: &str| {
        ["/result/content/", "/result/structuredContent"].iter().any(|it| pointer.starts_with(it))
    };
    sources.filter(move |source| in_output(&source.pointer)).map(|source| &source.message)
}

/// Whether `part` has each reply of `whole` that its calls take values from. Without it they would
/// send the ids of a process that is gone, which work only while its data happens to be kept.
pub(crate) fn keeps_its_sources(part: &[Entry], whole: &[Entry]) -> bool {
    let has = |log: &[Entry], reply| {
        log.iter().filter_map(Entry::message).any(|it| Arc::ptr_eq(it, reply))
    };
    linked_replies(part).all(|reply| has(part, reply) || !has(whole, reply))
}

/// Whether this, sent first, tells a server of both eras that the client is modern.
fn sets_era(entry: &Entry) -> bool {
    let Entry::Sent(line, _) = entry else { return false };
    let inputs = Input::read(line.trim_ascii_end(), Delivery::default(), Revision::MODERN);
    inputs.first().is_some_and(|input| {
        input.form == Form::Request
            && input.method != "server/discover"
            && input.meta()[meta::PROTOCOL_VERSION] == Revision::MODERN.as_str()
    })
}

/// Cuts a case before each request that begins something, so that every part can stand alone.
pub(crate) fn exchanges(case: &[Entry]) -> Vec<&[Entry]> {
    let begins = |entry: &Entry| {
        let Entry::Sent(bytes, _) = entry else { return false };
        let has = |text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        has(r#""id""#)
            && has(r#""method""#)
            && !["requestState", "inputResponses", r#""cursor""#].into_iter().any(has)
    };
    case.chunk_by(|last, next| !begins(next) || matches!(last, Entry::Control(Control::Http(_))))
        .collect()
}
