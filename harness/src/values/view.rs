//! What a tool's reply says, in a form that can be compared with another without being fooled by
//! clocks, request ids, counters or the order of a list.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::marks::marks_in;
use super::nested;
use super::noise::{EPOCH, REQUEST_IDS, SPAN, TIMINGS};
use crate::text::text_of;

const MOST_FACTS: usize = 4096;
const MOST_BYTES: usize = 512 << 10;

/// Times of day with their dates, seconds since 1970, and durations.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"([0-9]{4}-[0-9]{2}-[0-9]{2}[T ])?[0-9]{1,2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?";
    Regex::new(&format!("{time}|{EPOCH}|{SPAN}")).expect("it is valid")
});
/// The names of members and labels of lines that are about the request, and not about the data.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?i-u)^[ *-]*({REQUEST_IDS}|{TIMINGS})")).expect("it is valid")
});

/// One value of a reply, or one line of its prose.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fact {
    /// The names that lead to it, without the positions in lists. For a line, its words without
    /// those that hold a digit.
    pub place: String,
    /// With `<time>` for each clock.
    pub text: String,
    pub is_line: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    /// Each string as it was sent, with JSON text taken apart.
    pub strings: Vec<String>,
    pub facts: Vec<Fact>,
    /// Whether the reply held more than this, so that what is missing shows nothing.
    pub is_cut: bool,
}

/// What one view has and another lacks, and the other way round.
#[derive(Clone, Debug, Default)]
pub(crate) struct Change {
    pub gone: Vec<Fact>,
    pub new: Vec<Fact>,
}

impl View {
    /// `result` is that of a tool call.
    pub(crate) fn of(result: &Value) -> Self {
        let blocks = result["content"].as_array().into_iter().flatten();
        let texts = blocks.flat_map(|block| [&block["text"], &block["resource"]["text"]]);
        let mut view = Self::default();
        let (mut bytes, mut seen) = (0, HashSet::new());
        for (index, part) in [&result["structuredContent"]].into_iter().chain(texts).enumerate() {
            let leaves = nested::leaves(part, "", MOST_FACTS, &|_, value| !value.is_null());
            view.is_cut |= leaves.len() == MOST_FACTS;
            for leaf in leaves {
                let text = text_of(&leaf.value);
                bytes += text.len() + leaf.pointer.len();
                if bytes > MOST_BYTES || view.facts.len() >= MOST_FACTS {
                    return Self { is_cut: true, ..view };
                }
                // The text usually repeats the structured content.
                if index == 0 {
                    seen.insert(text.clone());
                } else if seen.contains(&text) {
                    continue;
                }
                view.add(&leaf, text);
            }
        }
        view
    }

    fn add(&mut self, leaf: &nested::Leaf, text: String) {
        let is_name = |step: &&str| step.parse::<usize>().is_err() && *step != nested::JSON_TEXT;
        let place = leaf.pointer.split('/').filter(is_name).collect::<Vec<_>>().join("/");
        let timeless = CLOCK.replace_all(&text, "<time>");
        if text.contains('\n') || leaf.value.is_string() && ["", "result"].contains(&&*leaf.name) {
            let lines = timeless.lines().map(str::trim);
            let mut lines = lines.filter(|line| !line.is_empty() && !PASSING.is_match(line));
            let fact = |line: &str| Fact {
                place: without_digits(line),
                text: line.to_owned(),
                is_line: true,
            };
            self.facts.extend(lines.by_ref().take(MOST_FACTS).map(fact));
            self.is_cut |= lines.next().is_some();
        } else if !PASSING.is_match(&leaf.name) {
            self.facts.push(Fact { place, text: timeless.into_owned(), is_line: false });
        }
        self.strings.extend(leaf.value.is_string().then_some(text));
    }

    pub(crate) fn contains(&self, text: &str) -> bool {
        self.strings.iter().any(|own| own.contains(text))
    }

    pub(crate) fn marks(&self) -> impl Iterator<Item = &str> {
        self.strings.iter().flat_map(|text| marks_in(text))
    }

    /// What has become different in `later`. It is empty if either view is cut.
    pub(crate) fn change_to(&self, later: &Self) -> Change {
        let mut counts: BTreeMap<&Fact, isize> = BTreeMap::new();
        if !self.is_cut && !later.is_cut {
            self.facts.iter().for_each(|fact| *counts.entry(fact).or_default() -= 1);
            later.facts.iter().for_each(|fact| *counts.entry(fact).or_default() += 1);
        }
        let having = |sign: isize| {
            counts.iter().filter(|it| it.1.signum() == sign).map(|it| (*it.0).clone()).collect()
        };
        Change { gone: having(-1), new: having(1) }
    }
}

impl Change {
    pub(crate) fn is_empty(&self) -> bool {
        self.gone.is_empty() && self.new.is_empty()
    }

    /// Without the places that also differ in a `control`: two replies with nothing between them.
    pub(crate) fn without(mut self, control: &Self) -> Self {
        let restless: HashSet<_> = control.facts().map(|fact| &fact.place).collect();
        self.gone.retain(|fact| !restless.contains(&fact.place));
        self.new.retain(|fact| !restless.contains(&fact.place));
        self
    }

    /// Whether something differs, and nothing but numbers.
    pub(crate) fn is_only_counters(&self) -> bool {
        let shapes = |facts: &[Fact]| -> HashSet<(String, String)> {
            let shape = |fact: &Fact| fact.text.replace(|it: char| it.is_ascii_digit(), "");
            facts.iter().map(|fact| (fact.place.clone(), shape(fact))).collect()
        };
        !self.is_empty() && shapes(&self.gone) == shapes(&self.new)
    }

    pub(crate) fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.gone.iter().chain(&self.new)
    }
}

fn without_digits(line: &str) -> String {
    let words = line.split([' ', '=', ':']);
    let plain = words.filter(|word| !word.contains(|it: char| it.is_ascii_digit()));
    plain.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn view(text: impl ToString) -> View {
        View::of(&json!({"content": [{"type": "text", "text": text.to_string()}]}))
    }

    #[test]
    fn clocks_request_ids_and_order_are_no_change() {
        let first = json!({"at": "2026-01-01T10:00:00.1Z", "requestId": "a", "all": ["x", "y"]});
        let second = json!({"at": "2026-01-02T11:00:01.2Z", "requestId": "b", "all": ["y", "x"]});
        assert!(view(first).change_to(&view(second)).is_empty());
        let (first, second) = ("Done in 12 ms\nTrace id: ab", "Done in 9 ms\nTrace id: cd");
        assert!(view(first).change_to(&view(second)).is_empty());
    }

    #[test]
    fn a_control_takes_out_what_moves_by_itself() {
        let read = |views: u8, title: &str| view(format!("Views: {views}\nTitle: {title}"));
        let control = read(1, "a").change_to(&read(2, "a"));
        assert!(control.is_only_counters());
        assert!(read(2, "a").change_to(&read(3, "a")).without(&control).is_empty());
        let change = read(2, "a").change_to(&read(3, "b")).without(&control);
        assert!(change.facts().map(|it| &it.text).eq(["Title: a", "Title: b"]));
        assert!(!change.is_only_counters());
    }
}
