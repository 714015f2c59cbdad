//! Holds the replies of a playback to the expectations in its transcript.

use std::collections::BTreeMap;

use super::file::TranscriptFile;
use crate::judge::{Severity, Verdicts, Violation};
use crate::rules::transcript::EXPECTED;
use crate::text::RunError;
use crate::transcript::{Difference, Played, Step};
use crate::values::noise::{UUID, WORD};

/// An order that is left to chance seldom comes out the same so often.
const PLAYS_FOR_ORDER: usize = 12;
const OTHERS_NAMED: usize = 5;
const NO_OUTLINE: &str = "`=` lines check only a call, a prompt, a resource, or the `subject` in a \
    list; use a `<` step for any other reply";
const SEEN_ONCE: &str =
    "the reply as it was recorded, once; `replay --update` learns what is stable in it";
const PLAYED_ONCE: &str = "the order in the file; its calls have real effects and were not made \
    again, so add `, in any order` if the order is left to chance";

/// The first reply that is not as expected.
pub(super) struct Mismatch {
    pub violation: Violation,
    pub difference: Difference,
    /// What is wrong with later replies.
    pub also: Vec<String>,
}

/// The first expectation that no reply was held to, and why.
pub(super) fn unchecked(file: &TranscriptFile, played: &Played) -> Option<(usize, String)> {
    let is_drawn = |at: usize| played.requests.drawn().any(|it| it.1.step + 1 == at);
    let mut steps = file.transcript.steps.iter().enumerate();
    let (at, _) = steps.find(|(at, step)| matches!(step, Step::Reply(_)) && !is_drawn(*at))?;
    Some((at, NO_OUTLINE.to_owned()))
}

/// Two plays may have agreed on an order by chance. So if nothing else differs, it plays `again`
/// to see whether the order is always this one. That gives nothing where it would not be safe.
pub(super) fn mismatch(
    file: &TranscriptFile,
    played: &Played,
    again: &mut dyn FnMut() -> Result<Option<Played>, RunError>,
) -> Result<Option<Mismatch>, RunError> {
    let (steps, sent) = (&file.transcript.steps, file.transcript.sent());
    let mut all = BTreeMap::new();
    for (request, drawn) in played.requests.drawn() {
        let Some(Step::Reply(expected)) = steps.get(drawn.step + 1) else { continue };
        let difference = match expected.is_recorded {
            true => {
                expected.loosened().difference(&drawn.outline, &sent).filter(|it| !it.is_of_order())
            }
            false => expected.difference(&drawn.outline, &sent),
        };
        let found = difference.map(|it| (it, request, expected.is_recorded));
        all.extend(found.map(|it| (drawn.step, it)));
    }
    let mut is_unproven = false;
    for _ in 1..PLAYS_FOR_ORDER {
        if all.is_empty() || all.values().any(|it| !it.0.is_of_order()) {
            break;
        }
        let next = again()?;
        let mut has_told = false;
        for (_, drawn) in next.iter().flat_map(|it| it.requests.drawn()) {
            let Some(Step::Reply(expected)) = steps.get(drawn.step + 1) else { continue };
            let Some((first, ..)) = all.get(&drawn.step) else { continue };
            match expected.difference(&drawn.outline, &sent) {
                // Other lines say nothing of the order of these.
                Some(other) if !other.is_of_order() => continue,
                Some(other) if other.rows == first.rows => {}
                _ => _ = all.remove(&drawn.step),
            }
            has_told = true;
        }
        if !has_told {
            is_unproven = true;
            break;
        }
    }
    // A failure comes before a warning, and chance has not been ruled out for an order beside it.
    let mut all = Vec::from_iter(all);
    all.sort_by_key(|(_, it)| (it.2, it.0.is_of_order()));
    let mut told = all.into_iter().map(|(step, (difference, request, is_recorded))| {
        let place = format!("line {}, {}", file.lines[step + 1], request.input.outline());
        (format!("{place}: {difference}"), difference, request, is_recorded)
    });
    let Some((message, difference, request, is_recorded)) = told.next() else { return Ok(None) };
    let mut verdicts = Verdicts::default();
    let violation = verdicts.broke(&EXPECTED, message);
    violation.sent = Some(request.input.line.clone());
    let doubtful = if file.transcript.strict { Severity::Fail } else { Severity::Warn };
    if is_recorded {
        (violation.severity, violation.expected) = (doubtful, Some(SEEN_ONCE.into()));
    } else if is_unproven {
        violation.expected = Some(PLAYED_ONCE.into());
        // Things with random ids may well be sorted by them.
        let shown = || difference.rows.iter().flat_map(|row| &row.old);
        if shown().any(|line| line.contains(UUID) || line.contains(WORD)) {
            violation.severity = doubtful;
        }
    }
    let also = told.take(OTHERS_NAMED).map(|it| it.0).collect();
    Ok(verdicts.violations.pop().map(|violation| Mismatch { violation, difference, also }))
}
