//! `replay --update`: writes what is stable in a transcript's replies into it.

use std::collections::BTreeMap;

use super::file::TranscriptFile;
use crate::commands::plays::Stage;
use crate::report::RuleResult;
use crate::text::{RunError, without_bom};
use crate::transcript::{self, Expectation, Playback, Played, Step};

pub(super) fn update(
    stage: Stage<'_>,
    file: &TranscriptFile,
    play: &dyn Fn() -> Result<Played, RunError>,
) -> Result<RuleResult, RunError> {
    let (mut stable, last) = stage.settle(&file.transcript, play)?;
    let why = match &last.playback {
        Playback::Complete if stable.is_empty() => {
            return Ok(file.passed("not updated, since no `await` or `<` step waits for a call"));
        }
        Playback::Complete => None,
        Playback::Mismatch { cause, .. } => Some(cause.as_str()),
        Playback::Unmet(why) | Playback::Unplayable(why) => Some(why.as_str()),
        Playback::Halted(_) => Some("it could not be played to its end"),
    };
    if let Some(why) = why {
        return Ok(file.inconclusive(&format!("{}: {why}; it was not updated", file.place(&last))));
    }
    // What still holds stays as it is, with any wildcards that the user has put in.
    for (_, drawn) in last.requests.drawn() {
        if let Some(Step::Reply(old)) = file.transcript.steps.get(drawn.step + 1)
            && stable
                .get(&drawn.step)
                .is_some_and(|new| !old.is_recorded && old.covers(new, &drawn.outline))
        {
            stable.remove(&drawn.step);
        }
    }
    if stable.is_empty() {
        return Ok(file.passed("up to date"));
    }
    let text = std::fs::read_to_string(&file.path).map_err(|it| RunError::at(&file.path, it))?;
    let by_line = stable.iter().map(|(step, it)| (file.lines[*step], it)).collect();
    transcript::rewrite(&file.path, &with_expectations(&text, by_line))?;
    let count = stable.len();
    Ok(file.passed(&format!("updated {count} of its {} replies", last.requests.drawn().count())))
}

/// Puts each expectation after the line of its number, in place of any that is there. Comments and
/// line ends stay.
fn with_expectations(text: &str, all: BTreeMap<usize, &Expectation>) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut written, mut is_replaced) = (String::new(), false);
    for (line, number) in text.lines().zip(1..) {
        let sign = without_bom(line).trim_start().chars().next();
        if is_replaced && matches!(sign, Some('=' | '~')) {
            continue;
        }
        is_replaced &= matches!(sign, None | Some('#'));
        written += &(transcript::in_newest_format(line) + end);
        if let Some(expectation) = all.get(&number) {
            written += &(expectation.to_string().replace('\n', end) + end);
            is_replaced = true;
        }
    }
    written
}
