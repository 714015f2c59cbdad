//! Text as the words in it, to be searched for cues.
//!
//! A list of cues has spaces between them. Each is in lower case and in the singular, and is one
//! word or two that `_` joins. Digits are a word of their own, so Base64 is `base_64`.

use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Words {
    pub list: Vec<String>,
    /// Where each word, and each pair of neighbours, first stands.
    positions: BTreeMap<String, usize>,
}

impl Words {
    /// A name, in which a capital also starts a word.
    pub(crate) fn of_name(name: &str) -> Self {
        Self::split(name, true, 16)
    }

    /// The first `most` words.
    pub(crate) fn of_prose(text: &str, most: usize) -> Self {
        Self::split(text, false, most)
    }

    fn split(text: &str, at_humps: bool, most: usize) -> Self {
        let mut spaced = String::new();
        let mut previous = b' ';
        for byte in text.bytes().take(most * 16) {
            let is_hump = at_humps && byte.is_ascii_uppercase() && previous.is_ascii_lowercase();
            if is_hump || byte.is_ascii_digit() != previous.is_ascii_digit() {
                spaced.push(' ');
            }
            let lower = char::from(byte.to_ascii_lowercase());
            spaced.push(if byte.is_ascii_alphanumeric() { lower } else { ' ' });
            previous = byte;
        }
        let list: Vec<_> = spaced.split_ascii_whitespace().take(most).map(singular).collect();
        let mut positions = BTreeMap::new();
        for (at, word) in list.iter().enumerate().rev() {
            positions.insert(word.clone(), at);
            positions.extend(list.get(at + 1).map(|next| (format!("{word}_{next}"), at)));
        }
        Self { list, positions }
    }

    pub(crate) fn has(&self, cues: &str) -> bool {
        self.find(cues).is_some()
    }

    /// Where the first of the cues stands.
    pub(crate) fn find(&self, cues: &str) -> Option<usize> {
        if self.list.is_empty() {
            return None;
        }
        cues.split_ascii_whitespace().filter_map(|cue| self.positions.get(cue).copied()).min()
    }

    /// Whether a name ends in one of the cues, not counting a number or a letter that follows.
    pub(crate) fn ends_in(&self, cues: &str) -> bool {
        let is_counter = |word: &&String| word.len() == 1;
        let counters = self.list.iter().skip(1).rev().take_while(is_counter).count();
        let end = self.list.len() - counters;
        cues.split_ascii_whitespace().any(|cue| {
            self.positions.get(cue).is_some_and(|at| at + 1 + usize::from(cue.contains('_')) == end)
        })
    }
}

fn singular(word: &str) -> String {
    let is_whole = word.len() < 3 || ["ss", "us", "is"].iter().any(|end| word.ends_with(end));
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) if stem.len() > 2 => format!("{stem}y"),
        (_, Some(stem)) if !is_whole => stem.to_owned(),
        _ => word.to_owned(),
    }
}

/// At most the first `most` bytes.
pub(super) fn opening(text: &str, most: usize) -> &str {
    let end = (0..=most.min(text.len())).rfind(|at| text.is_char_boundary(*at));
    &text[..end.unwrap_or(0)]
}

/// Where `token` stands in `text` without being part of a longer name.
pub(super) fn mentions<'t>(text: &'t str, token: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_joined = |it: char| it.is_alphanumeric() || it == '_';
    let starts = memchr::memmem::find_iter(text.as_bytes(), token).filter(|_| !token.is_empty());
    starts.filter(move |at| {
        !text[..*at].ends_with(is_joined) && !text[at + token.len()..].starts_with(is_joined)
    })
}
