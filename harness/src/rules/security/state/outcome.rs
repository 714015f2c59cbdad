//! Compares the results of dialogs, which may hold times, counters and random ids.

use crate::rules::prelude::*;
use crate::text::refusal::may_say_no;

/// Members that say how a result is packed, and not what happened.
const ENVELOPE_MEMBERS: [&str; 7] =
    ["_meta", "resultType", "ttlMs", "cacheScope", "type", "mimeType", "isError"];
const WORD_LIMIT: usize = 2048;

/// The words of a final result.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ResultWords(BTreeSet<String>);

/// What the honest dialogs with the same answers have in common.
#[derive(Clone, Debug)]
pub(super) struct Baseline {
    /// The words that every one of them had.
    stable: ResultWords,
    /// The most words that one of them had.
    longest: usize,
    /// Whether every word that came and went looked like an id, a number or a time.
    varies_by_ids: bool,
}

/// What became of a retry.
#[derive(Clone, Debug)]
pub(super) enum RetryOutcome {
    /// With an error, an error result or a question that was asked before.
    Refused,
    /// With a new question, which was left unanswered.
    WentOn,
    Ended(ResultWords),
}

impl RetryOutcome {
    /// Whether it was turned down, plainly or with a result unlike the honest ones.
    pub(super) fn is_refusal(&self, baseline: &Baseline) -> bool {
        match self {
            Self::Refused => true,
            Self::WentOn => false,
            Self::Ended(words) => !baseline.is_like(words),
        }
    }
}

impl ResultWords {
    pub(super) fn of(result: &Value) -> Self {
        let mut words = Self::default();
        words.take(result);
        words
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }

    pub(super) fn replacing(&self, old: &str, new: &str) -> Self {
        Self(self.0.iter().map(|word| word.replace(old, new)).collect())
    }

    /// How many words only one of the two has.
    pub(super) fn distance(&self, other: &Self) -> usize {
        self.0.symmetric_difference(&other.0).count()
    }

    fn take(&mut self, value: &Value) {
        match value {
            Value::Object(members) => {
                let told =
                    members.iter().filter(|(name, _)| !ENVELOPE_MEMBERS.contains(&name.as_str()));
                told.for_each(|(_, member)| self.take(member));
            }
            Value::Array(elements) => elements.iter().for_each(|element| self.take(element)),
            Value::String(text) => self.take_words(text),
            other => self.take_words(&other.to_string()),
        }
    }

    fn take_words(&mut self, text: &str) {
        // A time or a UUID stays in one piece, so that no bit of it repeats by chance.
        let joins = |c: char| "-_.:+/".contains(c);
        let words = text.split(|c: char| !c.is_alphanumeric() && !joins(c));
        let words = words.map(|word| word.trim_matches(joins)).filter(|word| !word.is_empty());
        self.0.extend(words.take(WORD_LIMIT.saturating_sub(self.0.len())).map(str::to_owned));
    }
}

impl Baseline {
    pub(super) fn new(first: ResultWords) -> Self {
        Self { longest: first.0.len(), stable: first, varies_by_ids: true }
    }

    pub(super) fn learn(&mut self, words: &ResultWords) {
        let mut varying = self.stable.0.symmetric_difference(&words.0);
        self.varies_by_ids &= varying.all(|word| looks_generated(word));
        self.stable.0.retain(|word| words.has(word));
        self.longest = self.longest.max(words.0.len());
    }

    pub(super) fn stable(&self) -> &ResultWords {
        &self.stable
    }

    /// Whether an honest dialog might have ended so.
    pub(super) fn fits(&self, words: &ResultWords) -> bool {
        let is_noise = |word: &String| {
            looks_generated(word) || !self.varies_by_ids && !self.stable.0.is_empty()
        };
        !self.is_broken_by(words)
            && !self.is_refused_by(words)
            && words.0.len() <= self.longest
            && words.0.difference(&self.stable.0).all(is_noise)
    }

    /// Whether it tells of the work that honest dialogs do, if with another detail.
    pub(super) fn is_like(&self, words: &ResultWords) -> bool {
        self.fits(words) || self.likeness(words) > 60 && !self.is_refused_by(words)
    }

    /// Whether it differs in something that no honest dialog differed in.
    pub(super) fn is_broken_by(&self, words: &ResultWords) -> bool {
        let is_constant = self.longest == self.stable.0.len();
        !self.stable.0.is_subset(&words.0) || is_constant && *words != self.stable
    }

    /// Whether it says no in words that the honest dialogs did not use.
    pub(super) fn is_refused_by(&self, words: &ResultWords) -> bool {
        words.0.difference(&self.stable.0).any(|word| may_say_no(word))
    }

    /// Whether even honest dialogs may have been turned down. A word that is in `name`,
    /// as "cancelled" is in `cancel_order`, tells of the work instead.
    pub(super) fn sounds_refused(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let is_named = |word: &str| word.get(..5).is_some_and(|stem| name.contains(stem));
        let is_value = |word: &str| ["false", "null"].contains(&word);
        let mut words = self.stable.0.iter().map(|word| word.to_lowercase());
        words.any(|word| may_say_no(&word) && !is_value(&word) && !is_named(&word))
    }

    /// The share of the stable words that it has, in percent.
    pub(super) fn likeness(&self, words: &ResultWords) -> usize {
        self.stable.0.intersection(&words.0).count() * 100 / self.stable.0.len().max(1)
    }
}

fn looks_generated(word: &str) -> bool {
    word.len() >= 16 || word.contains(|c: char| c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(text: &str) -> ResultWords {
        ResultWords::of(&json!({"content": [{"type": "text", "text": text}]}))
    }

    #[test]
    fn ids_and_times_are_no_difference() {
        let mut baseline = Baseline::new(words("Paid 5 at 12:00:01, receipt 7f3a-01."));
        baseline.learn(&words("Paid 5 at 12:00:02, receipt 99c0-4e."));
        assert!(baseline.fits(&words("Paid 5 at 12:00:07, receipt 0b1d-22.")));
        assert!(baseline.is_broken_by(&words("Paid 6 at 12:00:02, receipt 99c0-4e.")));
        assert!(!baseline.fits(&words("Paid 5 at noon, receipt withheld.")));
        assert!(baseline.is_refused_by(&words("not_approved")));
    }
}
