//! Traces a death to a call that was answered, and left something behind that failed later. Such a
//! death falls on whatever the server happens to be sent next.

use std::sync::Arc;
use std::time::Duration;

use super::Survey;
use super::confirm::{SHRINK_TRIES, exchanges, play, shrink, tools_called};
use super::context::Unconfirmed;
use crate::judge::Symptom;
use crate::probe::Plan;
use crate::session::Entry;

/// How long the server is watched after its last reply.
const AFTERMATH: Duration = Duration::from_secs(1);

/// The sighting with only the calls, among `suspects`, that kill a fresh process which is then left
/// alone. `may_try` says whether another process may be started.
pub(super) fn trace(
    plan: &Arc<Plan>,
    survey: &Survey,
    sighting: &Unconfirmed,
    suspects: &[Entry],
    may_try: impl Fn() -> bool,
) -> Option<Unconfirmed> {
    let is_traced = matches!(sighting.log.last(), Some(Entry::Pause(_)));
    if sighting.violation.symptom != Symptom::Death || is_traced {
        return None;
    }
    let mut calls = exchanges(suspects);
    calls.retain(|exchange| !tools_called(exchange, survey).is_empty());
    let is_answer = |entry: &Entry| matches!(entry, Entry::Awaited(reply) if !reply.opaque);
    if !calls.iter().any(|call| call.iter().any(is_answer)) {
        return None;
    }
    let opening = &sighting.log[..sighting.opening];
    let attempt = |calls: &[&[Entry]]| {
        let log = [opening, &calls.concat(), &[Entry::Pause(AFTERMATH)]].concat();
        let mut session = may_try().then(|| play(plan, survey, &log, &sighting.workspace))??;
        let mut violations = session.take_verdicts().violations.into_iter();
        let violation =
            violations.find(|seen| seen.symptom == Symptom::Death && session.has_spoken())?;
        Some(Unconfirmed { violation, log: log.into(), case: opening.len(), ..sighting.clone() })
    };
    let mut traced = attempt(&calls)?;
    shrink(calls, SHRINK_TRIES, |kept| {
        !kept.is_empty() && attempt(kept).map(|shorter| traced = shorter).is_some()
    });
    Some(traced)
}
