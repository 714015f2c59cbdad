//! How Codex shortens a long result.
//!
//! It does so twice, when the call ends and when the output enters the conversation. The second
//! pass cuts out the marker of the first, which is why the count that the model reads is tiny.

use serde::{Deserialize, Serialize};

const BYTES_PER_TOKEN: usize = 4;
/// Opens every output, and counts against the budget.
const TIMING: &str = "Wall time: 0.0000 seconds\nOutput:";

/// One part of what the model reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Item {
    Text(String),
    /// With its media type.
    Image(String),
    Audio(String),
}

/// Shortens a list of content items. Also returns the bytes of text lost.
pub(super) fn items(items: Vec<Item>, limit: usize) -> (Vec<Item>, usize) {
    let budget = with_allowance(limit).saturating_sub(tokens(TIMING.len()));
    let (once, lost) = share(items, budget);
    (share(once, budget).0, lost)
}

/// Shortens a result that is a single text.
pub(super) fn whole(text: &str, limit: usize) -> (Vec<Item>, usize) {
    let budget = with_allowance(limit);
    let opening = format!("{TIMING}\n");
    let (once, lost) = cut_middle(&format!("{opening}{text}"), budget);
    let (twice, _) = cut_middle(&once, budget);
    (vec![Item::Text(twice.strip_prefix(&opening).unwrap_or(&twice).into())], lost)
}

fn with_allowance(limit: usize) -> usize {
    limit.saturating_mul(6).div_ceil(5)
}

fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

/// Gives the budget to the texts in order, until it runs out.
fn share(items: Vec<Item>, mut budget: usize) -> (Vec<Item>, usize) {
    let (mut kept, mut lost, mut omitted) = (Vec::new(), 0, 0);
    for item in items {
        match item {
            Item::Text(text) if text.is_empty() => {}
            Item::Text(text) if budget == 0 => {
                omitted += 1;
                lost += text.len();
            }
            Item::Text(text) => {
                let (shortened, cut) = cut_middle(&text, budget);
                budget = budget.saturating_sub(tokens(text.len()));
                lost += cut;
                kept.push(Item::Text(shortened));
            }
            media => kept.push(media),
        }
    }
    if omitted > 0 {
        kept.push(Item::Text(format!("[omitted {omitted} text items ...]")));
    }
    (kept, lost)
}

fn cut_middle(text: &str, budget: usize) -> (String, usize) {
    let room = budget.saturating_mul(BYTES_PER_TOKEN);
    if text.len() <= room {
        return (text.into(), 0);
    }
    let head = (0..=room / 2).rev().find_map(|end| text.get(..end)).unwrap_or_default();
    let tail = (text.len() - room / 2..).find_map(|start| text.get(start..)).unwrap_or_default();
    let marker = format!("…{} tokens truncated…", tokens(text.len() - room));
    (format!("{head}{marker}{tail}"), text.len() - head.len() - tail.len())
}
