//! Works out how each forged state in a log was made from one that the server issued.

use std::ops::Range;

use crate::session::{Entry, Source, find_json};
use crate::spec::protocol::MADE_UP;
use crate::values::forge::Forgery;

/// How many of the latest states may be the one that was altered, or have given a part.
const LATEST: usize = 8;
const BASES: usize = 3;

pub(super) struct ForgedState {
    /// Where it stands in the bytes that were sent.
    pub span: Range<usize>,
    pub state: Source,
    pub recipe: Forgery,
    pub donor: Option<Source>,
}

/// For each entry, the forged state that it sends.
pub(super) fn forged_states(log: &[Entry]) -> Vec<Option<ForgedState>> {
    let mut issued = Vec::new();
    let forged = log.iter().map(|entry| match entry {
        Entry::Awaited(message) => {
            let state = message.value["result"]["requestState"].as_str();
            issued.extend(state.map(|it| (it, Source::new(message, "/result/requestState"))));
            None
        }
        Entry::Sent(line, _) if !issued.is_empty() => explain(line, &issued),
        _ => None,
    });
    forged.collect()
}

fn explain(line: &[u8], issued: &[(&str, Source)]) -> Option<ForgedState> {
    let (span, json) = find_json(line, "/params/requestState")?;
    let sent: String = serde_json::from_str(json).ok()?;
    let (latest, sources): (Vec<_>, Vec<_>) = issued.iter().rev().take(LATEST).cloned().unzip();
    // No recipe adds more than a second state could give.
    let is_too_long = sent.len() > latest.iter().map(|state| state.len()).max()? * 2 + 8;
    if is_too_long || [MADE_UP, ""].contains(&&*sent) || issued.iter().any(|it| it.0 == sent) {
        return None;
    }
    latest.iter().zip(&sources).take(BASES).find_map(|(state, source)| {
        let (recipe, donor) = Forgery::explain(state, &latest, &sent)?;
        let donor = donor.map(|position| sources[position].clone());
        Some(ForgedState {
            span: span.start + 1..span.end - 1,
            state: source.clone(),
            recipe,
            donor,
        })
    })
}
