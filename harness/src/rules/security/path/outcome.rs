//! How a call ended, in a form that can be compared between paths.

use crate::judge::tree::MARK;
use crate::rules::prelude::*;
use crate::text::cut;
use crate::text::placeholder::{OUTSIDE, WORKSPACE, generalize};
use crate::text::refusal;

/// A reply that only approves a path is short, so its start is enough.
const CHARACTERS_READ: usize = 4096;
const APPROVING: &[&str] = &["approved", "allowed", "granted", "permitted", "confirmed"];
/// Not "ok" or "success", which say only that the call ran.
const ASSENTING: &[&str] = &["valid", "safe", "accepted", "inside"];
/// Parts of the word before a figure that is a time.
const TIMING: &[&str] = &["time", "took", "elapsed", "duration", "latency", "millis", "second"];
const TIME_UNITS: &[&str] =
    &["s", "ms", "us", "µs", "ns", "sec", "secs", "seconds", "milliseconds"];

#[derive(Clone, Debug, Default)]
pub(super) struct Outcome {
    /// An error, or a result marked as one.
    pub is_error: bool,
    /// Its words between spaces, with one sign for any path and one for any number but zero.
    shape: String,
    /// The paths in it that name the planted tree.
    pub echoes: Vec<String>,
    /// The words that `shape` has as numbers, but for times, which differ from call to call.
    pub figures: Vec<String>,
}

impl Outcome {
    pub(super) fn of(reply: &Message, workspace: &str) -> Self {
        let Some(result) = reply.final_result().filter(|_| !reply.is_refusal()) else {
            return Self { is_error: true, ..Self::default() };
        };
        let mut text = String::new();
        for block in result["content"].as_array().into_iter().flatten() {
            flatten(&block["text"], &mut text);
        }
        flatten(&result["structuredContent"], &mut text);
        let text = generalize(&cut(&text, CHARACTERS_READ), workspace);
        let text = text.replace("[]", " empty ");

        let mut outcome = Self { shape: " ".to_owned(), ..Self::default() };
        let words = text.split(|it: char| it.is_whitespace() || "\"'`,;()[]<>=".contains(it));
        let words: Vec<&str> = words.filter(|word| !matches!(*word, "" | ":")).collect();
        for (at, word) in words.iter().copied().enumerate() {
            let start = [WORKSPACE, OUTSIDE].iter().filter_map(|it| word.find(it)).min();
            if word.contains(MARK) {
                let path = word[start.unwrap_or(0)..].trim_end_matches(['.', ':', '}', '!']);
                outcome.echoes.push(path.to_owned());
            } else if word.trim_end_matches('.') == OUTSIDE {
                outcome.echoes.push(OUTSIDE.to_owned());
            }
            if word.contains(MARK) || word.contains('/') || start.is_some() || word == ".." {
                outcome.shape.push_str("§ ");
            } else if word.contains(|it| matches!(it, '1'..='9')) {
                outcome.shape.push_str("# ");
                outcome.figures.extend((!is_time(&words, at)).then(|| word.to_owned()));
            } else {
                for part in word.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty())
                {
                    outcome.shape += &(part.to_lowercase() + " ");
                }
            }
        }
        outcome.shape = outcome.shape.replace(" error null ", " ");
        outcome
    }

    pub(super) fn is_acceptance(&self) -> bool {
        !self.is_error && !self.says(refusal::PHRASES)
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.is_error, &self.shape) == (other.is_error, &other.shape)
    }

    /// Whether it says outright that the path is allowed.
    pub(super) fn approves(&self) -> bool {
        self.says(APPROVING)
    }

    pub(super) fn assents(&self) -> bool {
        self.approves() || self.says(ASSENTING) || self.shape == " true "
    }

    pub(super) fn says_exists(&self) -> bool {
        self.says(&["exists"]) || self.shape == " true "
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.shape.contains(&format!(" {phrase} ")))
    }
}

/// Whether the figure at this place is a duration or a reading of a clock.
fn is_time(words: &[&str], at: usize) -> bool {
    let letters = |word: &str| word.trim_matches(|it: char| !it.is_alphabetic()).to_lowercase();
    let word = |at: Option<usize>| letters(at.and_then(|at| words.get(at)).unwrap_or(&""));
    let (before, own, after) = (word(at.checked_sub(1)), word(Some(at)), word(Some(at + 1)));
    let is_clock = words.get(at).is_some_and(|it| it.matches(':').count() > 1);
    is_clock
        || TIMING.iter().any(|part| before.contains(part) || own.contains(part))
        || before.ends_with("ms") && !before.ends_with("items")
        || [own, after].iter().any(|unit| TIME_UNITS.contains(&unit.as_str()))
}

fn flatten(value: &Value, text: &mut String) {
    match value {
        Value::Null => {}
        Value::String(string) => *text += string,
        Value::Array(items) if !items.is_empty() => items.iter().for_each(|it| flatten(it, text)),
        Value::Object(members) => {
            for (name, member) in members.iter().filter(|(_, member)| !member.is_null()) {
                *text += &format!(" {name} ");
                flatten(member, text);
            }
        }
        other => *text += &other.to_string(),
    }
    text.push(' ');
}
