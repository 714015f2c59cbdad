//! One expected line, which may hold wildcards.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::transcript::outline::place_of;
use crate::values::noise::{ANY, KINDS, NUMBER, UUID, WORD};

/// What a program prints where an id is missing.
const NOTHING: [&str; 5] = ["undefined", "null", "None", "NaN", "<nil>"];

/// A wildcard or a placeholder, a word with the signs that ids and figures have, or one character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let run = "[0-9A-Za-z_+/=~-]+";
    Regex::new(&format!(r"\{{[a-z]+\}}|\{{env [^ }}]+\}}|{run}([.:,]{run})*|(?s:.)"))
        .expect("it is valid")
});

/// Lines are not compiled: one with a time takes milliseconds, and a comparison has thousands.
static WILDCARD: LazyLock<Regex> = LazyLock::new(|| {
    let names = KINDS.iter().map(|it| regex::escape(it.0) + "|");
    Regex::new(&(names.collect::<String>() + r"\{env [^ }]+\}")).expect("it is valid")
});

/// Each wildcard, and all that it stands for. The text around a value shows where that ends.
static VALUES: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let whole = |kind: &str| Regex::new(&format!("^(?:{})$", kind.replace(r"(?-u:\b)", "")));
    KINDS.iter().map(|(name, kind)| (*name, whole(kind).expect("it is valid"))).collect()
});

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Line {
    pub text: String,
}

impl Line {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }

    pub(super) fn matches(&self, seen: &str) -> bool {
        let Some((start, _)) = self.text.split_once('{') else { return self.text == seen };
        if self.text == seen || !seen.starts_with(start) {
            return self.text == seen;
        }
        let has_lost = |it: &&str| seen.contains(*it) && !self.text.contains(*it);
        self.fits(seen)
            && (self.text.contains(ANY)
                || !self.text.contains(WORD)
                || !NOTHING.iter().any(has_lost))
    }

    fn fits(&self, seen: &str) -> bool {
        let mut literals = WILDCARD.split(&self.text);
        let Some(rest) = seen.strip_prefix(literals.next().unwrap_or_default()) else {
            return false;
        };
        // Every place in `rest` up to which the line may have matched so far.
        let mut reached = BTreeSet::from([0]);
        let mut parts = WILDCARD.find_iter(&self.text).zip(literals).peekable();
        while let Some((wildcard, literal)) = parts.next() {
            let Some(&first) = reached.first() else { return false };
            let from = match parts.peek() {
                Some(_) => first,
                None => rest.len().saturating_sub(literal.len()),
            };
            let is_value = stands_for(wildcard.as_str());
            let ends = (from..=rest.len())
                .filter(|end| rest.get(*end..).is_some_and(|it| it.starts_with(literal)))
                .filter(|end| {
                    reached.range(..=end).rev().any(|start| is_value(&rest[*start..*end]))
                });
            reached = ends.map(|end| end + literal.len()).collect();
        }
        reached.contains(&rest.len())
    }

    /// With a wildcard for each word of its value that has a digit.
    pub(super) fn without_figures(&self) -> Self {
        let (place, value) = self.text.split_at(place_of(&self.text).len());
        let widen = |it| if str::contains(it, |it: char| it.is_ascii_digit()) { WORD } else { it };
        Self::new(place.to_owned() + &tokens(value).into_iter().map(widen).collect::<String>())
    }

    /// How much it has in common with a line from the same place.
    pub(super) fn likeness(&self, other: &str) -> Option<usize> {
        shared_place(&self.text, other).map(|_| {
            let own: HashSet<_> = tokens(&self.text).into_iter().collect();
            tokens(other).iter().filter(|it| own.contains(*it)).map(|it| it.len()).sum()
        })
    }

    /// A line that also matches `seen`, which is `masked` with its wildcards. Both have its place.
    pub(super) fn widened(&self, seen: &str, masked: &str) -> Self {
        let place = shared_place(&self.text, masked).unwrap_or(place_of(&self.text).into());
        let [own, masked] =
            [&self.text, masked].map(|it| [&place, &it[place_of(it).len()..]].concat());
        let (head, own) = own.split_at((place.len() + 2).min(own.len()));
        let widened = masked.strip_prefix(head).map(|other| {
            let (own, other) = (tokens(own), tokens(other));
            let tail = by_word(&own, &other).unwrap_or_else(|| match head.ends_with('|') {
                true => around_difference(&own, &other),
                false if own.first() == Some(&"\"") => format!("\"{ANY}\""),
                false => ANY.to_owned(),
            });
            Self::new(format!("{head}{tail}"))
        });
        let widest = || Self::new(format!("{place}{ANY}"));
        widened.filter(|it| it.matches(seen)).unwrap_or_else(widest)
    }
}

fn stands_for(wildcard: &str) -> impl Fn(&str) -> bool {
    let kind = VALUES.iter().find(|it| it.0 == wildcard);
    move |value| match kind {
        _ if wildcard == ANY || wildcard == value => true,
        Some((_, kind)) => kind.is_match(value),
        // Another machine may give the variable a value that is no secret.
        None => !value.is_empty(),
    }
}

pub(super) fn tokens(text: &str) -> Vec<&str> {
    TOKEN.find_iter(text).map(|it| it.as_str()).collect()
}

/// The place of both lines, with a wildcard for each member that is named by an id.
fn shared_place<'a>(own: &'a str, other: &str) -> Option<Cow<'a, str>> {
    let (own, other) = (place_of(own), place_of(other));
    if own == other {
        return Some(own.into());
    }
    let is_id = |it: &str| it.starts_with('{') || it.contains(|it: char| it.is_ascii_digit());
    let merge = |(own, other): (&str, &str)| {
        let [name, other_name] = [own, other].map(|it| it.trim_end_matches("[]"));
        let is_alike =
            own[name.len()..] == other[other_name.len()..] && !other.contains([' ', '"']);
        match own == other {
            true => Some(own.to_owned()),
            false => (is_alike && (is_id(own) || is_id(other)))
                .then(|| [WORD, &own[name.len()..]].concat()),
        }
    };
    let is_as_deep = own.matches('.').count() == other.matches('.').count();
    let names = own.split('.').zip(other.split('.')).map(merge);
    Some(is_as_deep.then(|| names.collect::<Option<Vec<_>>>())??.join(".").into())
}

/// If the two differ only in ids and figures.
fn by_word(own: &[&str], other: &[&str]) -> Option<String> {
    let is_text = own.len() > 1;
    let is_figure = |it: &str| it == NUMBER || it.parse::<f64>().is_ok_and(f64::is_finite);
    let is_id = |it: &str| {
        [WORD, UUID, NUMBER].contains(&it) || it.contains(|it: char| it.is_ascii_digit())
    };
    let is_word = |it: &str| is_id(it) || it.contains(|it: char| it.is_ascii_alphabetic());
    let merge = |(own, other): (&&str, &&str)| match (*own, *other) {
        (own, other) if own == other => Some(own.to_owned()),
        // In text, an id may have only digits by chance.
        (own, other) if is_figure(own) && is_figure(other) && !is_text => Some(NUMBER.into()),
        (own, other) if [own, other].iter().any(|it| it.starts_with('{') && !is_id(it)) => None,
        (own, other) => {
            (is_word(own) && is_word(other) && (is_id(own) || is_id(other))).then(|| WORD.into())
        }
    };
    own.iter().zip(other).map(merge).collect::<Option<_>>().filter(|_| own.len() == other.len())
}

fn around_difference(own: &[&str], other: &[&str]) -> String {
    let start = own.iter().zip(other).take_while(|(own, other)| own == other).count();
    let rests = own[start..].iter().rev().zip(other[start..].iter().rev());
    let end = rests.take_while(|(own, other)| own == other).count();
    [&own[..start].concat(), ANY, &own[own.len() - end..].concat()].concat()
}
