//! Works out how each forged state in a log was made from one that the server issued.

use serde_json::Value;

use crate::session::Entry;
use crate::spec::protocol::MADE_UP;
use crate::values::forge::Forgery;

/// How many of the latest states may be the one that was altered, or have given a part.
const LATEST: usize = 8;
const BASES: usize = 3;

pub(super) struct ForgedState {
    /// Of the entry that sends it.
    pub index: usize,
    pub sent: String,
    pub state: String,
    pub recipe: Forgery,
    pub donor: Option<String>,
}

pub(super) fn forged_states(log: &[Entry]) -> Vec<ForgedState> {
    let mut issued: Vec<&str> = Vec::new();
    let mut forged = Vec::new();
    for (index, entry) in log.iter().enumerate() {
        match entry {
            Entry::Awaited(message) => {
                issued.extend(message.value["result"]["requestState"].as_str())
            }
            Entry::Sent(bytes) if !issued.is_empty() => {
                let request: Value = serde_json::from_slice(bytes).unwrap_or_default();
                let sent = request["params"]["requestState"].as_str();
                let sent =
                    sent.filter(|sent| ![MADE_UP, ""].contains(sent) && !issued.contains(sent));
                forged.extend(sent.and_then(|sent| explain(index, sent, &issued)));
            }
            _ => {}
        }
    }
    forged
}

fn explain(index: usize, sent: &str, issued: &[&str]) -> Option<ForgedState> {
    let latest: Vec<&str> = issued.iter().rev().take(LATEST).copied().collect();
    let longest = latest.iter().map(|state| state.len()).max()?;
    // No recipe adds more than a second state could give.
    let bases = latest.iter().take(BASES).filter(|_| sent.len() <= longest * 2 + 8);
    bases.into_iter().find_map(|state| {
        let (recipe, donor) = Forgery::explain(state, &latest, sent)?;
        let donor = donor.map(|position| latest[position].to_owned());
        Some(ForgedState {
            index,
            sent: sent.to_owned(),
            state: (*state).to_owned(),
            recipe,
            donor,
        })
    })
}
