//! Holds the replies of a playback to the expectations in its transcript.

use std::collections::BTreeMap;

use super::file::TranscriptFile;
use crate::judge::{Severity, Verdicts, Violation};
use crate::rules::transcript::EXPECTED;
use crate::text::RunError;
use crate::transcript::{Difference, Played, Step};

/// An order that is left to chance seldom comes out the same so often.
const PLAYS_FOR_ORDER: usize = 12;
const OTHERS_NAMED: usize = 5;

/// The first reply that is not as expected.
pub(super) struct Mismatch {
    pub violation: Violation,
    pub difference: Difference,
    /// What is wrong with later replies.
    pub also: Vec<String>,
}

/// Two plays may have agreed on an order by chance. So if nothing else differs, it plays `again`
/// to see whether the order is always this one.
pub(super) fn mismatch(
    file: &TranscriptFile,
    played: &Played,
    again: &mut dyn FnMut() -> Result<Played, RunError>,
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
    for _ in 1..PLAYS_FOR_ORDER {
        if all.is_empty() || all.values().any(|it| !it.0.is_of_order()) {
            break;
        }
        for (_, drawn) in again()?.requests.drawn() {
            let Some(Step::Reply(expected)) = steps.get(drawn.step + 1) else { continue };
            let is_same = |first: &Difference| {
                expected.difference(&drawn.outline, &sent).is_some_and(|it| it.rows == first.rows)
            };
            if all.get(&drawn.step).is_some_and(|it| !is_same(&it.0)) {
                all.remove(&drawn.step);
            }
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
    if is_recorded {
        violation.severity = if file.transcript.strict { Severity::Fail } else { Severity::Warn };
        violation.expected = Some(
            "the reply as it was recorded, once; `replay --update` learns what is stable in it"
                .into(),
        );
    }
    let also = told.take(OTHERS_NAMED).map(|it| it.0).collect();
    Ok(verdicts.violations.pop().map(|violation| Mismatch { violation, difference, also }))
}
