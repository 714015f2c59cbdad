//! Finds the smallest part of a log that still shows its violation on a fresh process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::agent::needs_agent;
use super::prove::{Finding, Proof, Prover, tools_called};
use super::results::{Bounds, LONG_HISTORY, Unconfirmed};
use super::shrink;
use crate::Revision;
use crate::judge::{Delivery, Form, Input, Message, Severity, Symptom};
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
    /// So many tries may go past that time, if none takes longer than it.
    pub at_least: usize,
}

/// What is left of an [`Effort`].
struct Tries {
    effort: Effort,
    began: Instant,
    /// How long the latest took.
    each: Duration,
}

impl Tries {
    fn attempt<T>(&mut self, attempt: impl FnOnce() -> Option<T>) -> Option<T> {
        let Effort { time, at_least, .. } = self.effort;
        if self.each + if at_least > 0 { Duration::ZERO } else { self.began.elapsed() } > time {
            return None;
        }
        self.effort.at_least = at_least.saturating_sub(1);
        self.timed(attempt)
    }

    fn timed<T>(&mut self, attempt: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let outcome = attempt();
        self.each = began.elapsed();
        outcome
    }
}

/// The finding for `seen`, with the fewest steps that show it. The last try is its proof.
pub(crate) fn minimise(prover: &Prover<'_>, seen: &Unconfirmed, effort: Effort) -> Finding {
    let Some(Bounds { opening_end, case_start }) = seen.bounds else { return prover.prove(seen) };
    let (opening, rest) = seen.log.split_at(opening_end);
    let (earlier, case) = rest.split_at(case_start - opening_end);
    // A minimal server on the SDK has shown it already.
    let is_known = prover.plan.is_of_sdk(&seen.violation, seen.revision)
        && seen.violation.symptom != Symptom::Death
        && !seen.violation.timed_out()
        && !needs_agent(&seen.violation);
    if is_known {
        let log = [opening, case].concat().into();
        return prover.accept(&Unconfirmed { log, had_agent: false, ..seen.clone() });
    }
    // The modern era has no handshake, so a case stands without the opening if it sets the era.
    let any_sets_era = prover.survey.catalog.era_setter.is_none();
    let has_set_up = prover.plan.config.set_up.is_some();
    let stands_alone = seen.revision.is_modern()
        && !has_set_up
        && case.first().is_some_and(|it| any_sets_era || sets_era(it));
    let mut log = [if stands_alone { &[] } else { opening }, case].concat();
    let mut tries = Tries { effort, began: Instant::now(), each: Duration::ZERO };
    let repeated = match tries.timed(|| prover.first_try(seen, &log)) {
        Proof::Repeated(again) => Some(again),
        Proof::NotRepeated => None,
        Proof::CannotRestart => return prover.finding(seen, &log, Proof::CannotRestart),
    };
    tries.began = Instant::now();
    let suspects = if repeated.is_some() { without_unanswered_end(case) } else { rest };
    if let Some(traced) = trace_late_death(prover, seen, opening, suspects) {
        return minimise(prover, &traced, effort);
    }

    // This case may have met what others left behind, while another makes all that it needs.
    let mut rivals = seen.rivals.iter().filter(|_| repeated.is_none());
    if let Some(rival) = rivals.find(|rival| repeats_alone(prover, rival)) {
        return minimise(prover, rival, effort);
    }

    // It may depend on something that the process was sent before the case.
    let cases = if repeated.is_some() { Vec::new() } else { history(prover, seen, earlier, case) };
    let around = |kept: &[&[Entry]]| [opening, &kept.concat(), case].concat();
    let needs_history =
        repeated.is_none() && (!cases.is_empty() || stands_alone && !opening.is_empty());
    let repeated = match needs_history {
        true => tries.timed(|| prover.repeat(seen, &around(&cases))),
        false => repeated,
    };
    let Some(mut again) = repeated else { return prover.finding(seen, &log, Proof::NotRepeated) };
    let mut repeats =
        |log: &[Entry]| tries.attempt(|| prover.repeat(seen, log)).map(|it| again = it).is_some();
    if needs_history {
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
    // A race or a leak may stay away once by chance.
    if needs_history && !["concurrency", "leaks"].contains(&seen.violation.rule.area()) {
        again.violation.message += ", but only after earlier messages on the same connection";
    }
    prover.finding(seen, &log, Proof::Repeated(again))
}

/// Whether a fresh process shows the violation when it is sent just the opening and the case.
fn repeats_alone(prover: &Prover<'_>, seen: &Unconfirmed) -> bool {
    seen.bounds.is_some_and(|Bounds { opening_end, case_start }| {
        prover.repeat(seen, &[&seen.log[..opening_end], &seen.log[case_start..]].concat()).is_some()
    })
}

/// The `earlier` cases that are worth playing before `case`. They take as long as they did at
/// first, so of a long history a wrong reply gets only the latest that call the same tools.
/// If there are none, the fault lies in the connection, and it gets the latest of any kind.
fn history<'a>(
    prover: &Prover<'_>,
    seen: &Unconfirmed,
    earlier: &'a [Entry],
    case: &[Entry],
) -> Vec<&'a [Entry]> {
    let cases = earlier.split_inclusive(|entry| matches!(entry, Entry::Control(Control::Sync)));
    if seen.is_worth_history() {
        return cases.collect();
    }
    if seen.violation.severity != Severity::Fail {
        return Vec::new();
    }
    let (own, mut length) = (tools_called(case, prover.survey), 0);
    let is_related =
        |it: &&[Entry]| tools_called(it, prover.survey).iter().any(|tool| own.contains(tool));
    let has_related = cases.clone().any(|it| is_related(&it));
    let fits = |it: &&[Entry]| {
        length += it.len();
        length <= LONG_HISTORY
    };
    let wanted = cases.rev().filter(|it| !has_related || is_related(it));
    let mut latest: Vec<_> = wanted.take_while(fits).collect();
    latest.reverse();
    latest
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
