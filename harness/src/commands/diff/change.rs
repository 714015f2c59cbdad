//! Tells one change from another at the same place, such as two in the lines of one text.

use std::collections::BTreeSet;

use crate::transcript::Difference;
use crate::values::generate::WORDS;
use crate::values::marks::marks_in;

/// Stands for each word that depends on the call, and so differs between two sightings of a change.
const DATA: &str = "";

#[derive(Clone, Debug)]
pub(super) struct Change {
    /// The words that only the old side has, and those that only the new one has.
    words: [BTreeSet<String>; 2],
    /// The optional arguments of the call that shows it.
    pub options: BTreeSet<String>,
}

impl Change {
    pub(super) fn new(difference: &Difference, sent: &str, options: BTreeSet<String>) -> Self {
        Self::of_words(difference.wording(), sent, options)
    }

    fn of_words(words: [BTreeSet<String>; 2], sent: &str, options: BTreeSet<String>) -> Self {
        let sent = sent.to_lowercase();
        let class = |word: String| {
            let lower = word.to_lowercase();
            let is_data = word
                .contains(|it: char| !it.is_ascii_alphabetic() && !"._-".contains(it))
                || word.chars().filter(char::is_ascii_uppercase).count() > 1
                || marks_in(&lower).next().is_some()
                || WORDS.iter().any(|it| lower.starts_with(it))
                || sent.split(|it: char| !it.is_alphanumeric()).any(|it| it == lower);
            if is_data { DATA.to_owned() } else { word }
        };
        Self { words: words.map(|side| side.into_iter().map(class).collect()), options }
    }

    pub(super) fn is_worded_as(&self, other: &Self) -> bool {
        self.words == other.words
    }

    /// Whether it has another cause than the one that is `known`.
    pub(super) fn is_apart_from(&self, known: &Self) -> bool {
        let has_data = |it: &Self| it.words.iter().any(|side| side.contains(DATA));
        let sides = || self.words.iter().zip(&known.words);
        // Two that both only lose words, or only gain them, are likely one change on other data.
        let is_unrelated = sides().all(|(own, known)| own.is_disjoint(known))
            && !sides().any(|(own, known)| own.is_empty() && known.is_empty());
        !self.is_worded_as(known)
            && (self.options != known.options || is_unrelated || has_data(self) && !has_data(known))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(gone: &str, new: &str, options: &str) -> Change {
        let set = |text: &str| text.split_whitespace().map(String::from).collect();
        Change::of_words([set(gone), set(new)], r#"{"query":"fox"}"#, set(options))
    }

    #[test]
    fn one_change_on_other_data_is_no_further_change() {
        for (one, other) in [
            (change("fox 12", "No results", ""), change("Sample Add 7", "No results", "")),
            (change("Sample", "", ""), change("Lorem ipsum", "", "")),
            (change("a1b2", "c3d4", ""), change("QUJD", "ff00", "algorithm")),
            (change("fox", "FOX", ""), change("meadow", "MEADOW", "limit")),
        ] {
            assert!(!other.is_apart_from(&one), "{other:?}");
        }
    }

    #[test]
    fn other_words_other_options_and_changed_data_are_further_changes() {
        let known = change("Found", "Got", "");
        for other in [
            change("Nothing", "Empty", ""),
            change("Found Sample", "Got", "since"),
            change("Found 12", "Got 13", ""),
        ] {
            assert!(other.is_apart_from(&known), "{other:?}");
        }
    }
}
