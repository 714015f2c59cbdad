//! `replay --update`: writes what is stable in a transcript's replies into it.

use std::collections::BTreeMap;

use super::file::TranscriptFile;
use crate::commands::plays::Stage;
use crate::report::RuleResult;
use crate::text::RunError;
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
            && let Some(new) = stable.remove(&drawn.step)
            && (old.is_recorded || !old.covers(&new, &drawn.outline))
        {
            stable.insert(drawn.step, new.keeping(old));
        }
    }
    if stable.is_empty() {
        return Ok(file.passed("up to date"));
    }
    let text = std::fs::read_to_string(&file.path).map_err(|it| RunError::at(&file.path, it))?;
    let by_line = stable.iter().map(|(step, it)| (file.lines[*step], it)).collect();
    transcript::rewrite(&file.path, &with_expectations(&text, by_line))?;
    let mut done =
        format!("updated {} of its {} replies", stable.len(), last.requests.drawn().count());
    let void = stable.values().filter(|it| it.is_void()).count();
    done.extend(
        (void > 0).then(|| format!("; in {void} nothing is stable, so nothing is checked")),
    );
    Ok(file.passed(&done))
}

/// Puts each expectation after the line of its number, in place of any that is there. Comments and
/// line ends stay, and so does each line that is the same.
fn with_expectations(text: &str, all: BTreeMap<usize, &Expectation>) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (lines, mut written, mut at) = (Vec::from_iter(text.lines()), Vec::new(), 0);
    while let Some(line) = lines.get(at) {
        written.push(transcript::in_newest_format(line));
        at += 1;
        let Some(expectation) = all.get(&at) else { continue };
        let block =
            lines[at..].iter().take_while(|it| matches!(sign(it), None | Some('#' | '=' | '~')));
        let length =
            block.enumerate().filter(|it| is_expected(it.1)).last().map_or(0, |it| it.0 + 1);
        written.extend(merged(&lines[at..at + length], &expectation.to_string()));
        at += length;
    }
    written.join(end) + end
}

/// The lines of `new`, among the comments of the `block` that they replace.
fn merged(block: &[&str], new: &str) -> Vec<String> {
    let gist = |line: &str| (sign(line), line.trim()[1..].trim_start().to_owned());
    let new = Vec::from_iter(new.lines());
    let before: Vec<_> = block.iter().filter(|it| is_expected(it)).map(|it| gist(it)).collect();
    let after: Vec<_> = new.iter().map(|it| gist(it)).collect();
    let (mut rest, mut written) = (block.iter().peekable(), Vec::new());
    for change in similar::capture_diff_slices(similar::Algorithm::Myers, &before, &after) {
        let (tag, gone, added) = change.as_tag_tuple();
        let mut added = new[added].iter();
        for _ in gone {
            written.extend(std::iter::from_fn(|| rest.next_if(|it| !is_expected(it))));
            let (own, fresh) = (rest.next(), added.next());
            written.extend(if tag == similar::DiffTag::Equal { own } else { fresh });
        }
        written.extend(added);
    }
    written.into_iter().map(|it: &&str| (*it).to_owned()).collect()
}

fn sign(line: &str) -> Option<char> {
    line.trim_start().chars().next()
}

fn is_expected(line: &str) -> bool {
    matches!(sign(line), Some('=' | '~'))
}
