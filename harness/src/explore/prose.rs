//! Finds values in text for people: sentences, `key: value` lines, lists and tables.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::harvest::{Around, Harvest};
use super::label::{Kind, Label, words};

const MOST_LINES: usize = 100;
const MOST_TOKENS: usize = 64;
const LONGEST_LINE: usize = 4096;
const QUOTES: [char; 3] = ['"', '\'', '`'];
const MARKUP: [char; 6] = ['"', '\'', '`', '*', ' ', '\t'];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:\{workspace\}/)?[0-9A-Za-z_](?:[0-9A-Za-z_./-]*[0-9A-Za-z_])?";
    Regex::new(pattern).expect("a valid pattern")
});

impl Harvest<'_> {
    pub(super) fn prose(&mut self, text: &str, at: &str, around: &Around) {
        let (mut start, mut header, mut around) = (0, None::<&str>, around.clone());
        let first = self.found.len();
        for whole in text.split_inclusive('\n').take(MOST_LINES) {
            let (line, offset) = (whole.trim_end(), start);
            start += whole.len();
            let is_row = line.matches('|').count() > 1;
            let spans = match header {
                _ if line.len() > LONGEST_LINE => continue,
                Some(header) if is_row => row(line, header, self.noun),
                None if is_row => {
                    header = Some(line);
                    continue;
                }
                _ => {
                    header = None;
                    self.sentence(line, line.len() == text.trim_end().len())
                }
            };
            let mut here = Around { echoes: self.echoes(line), ..around.clone() };
            for (span, label) in spans {
                let next = self.found.len();
                let repeats = self.found[first..].iter().any(|it| it.label == label);
                here.is_listed = around.is_listed || is_row || repeats;
                here.is_bare = may_be_count(line, &span);
                let is_id = label.kind == Kind::Id;
                let (value, span) =
                    (line[span.clone()].into(), span.start + offset..span.end + offset);
                self.add(value, label, at, Some(span), &here);
                if is_id && self.found.len() > next {
                    here.with.push(next);
                    around.with.extend((!here.is_listed).then_some(next));
                }
            }
        }
    }

    fn sentence(&self, line: &str, is_alone: bool) -> Vec<(Range<usize>, Label)> {
        let tokens: Vec<_> = TOKEN.find_iter(line).take(MOST_TOKENS).collect();
        let known = |text: &str| words(text).pop().filter(|word| self.nouns.contains(word));
        let mut found: Vec<(Range<usize>, Label)> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            if found.last().is_some_and(|(span, _)| span.end > token.start()) {
                continue;
            }
            let back = |steps: usize| index.checked_sub(steps).map(|index| tokens[index]);
            let gap = &line[back(1).map_or(0, |it| it.end())..token.start()];
            let (text, rest) = (token.as_str(), &line[token.start()..]);
            let before = back(1).map_or("", |it| it.as_str());
            let is_spaced = |it: &regex::Match| line[it.end()..].starts_with(&format!(" {before}"));
            let owner = back(2).filter(is_spaced).and_then(|it| known(it.as_str()));
            let key = Label::of(before, owner.as_deref().unwrap_or(self.noun));
            let sign = gap.trim_matches(MARKUP);
            let has_key = back(1).is_some() && [":", "=", ": #"].contains(&sign);
            let quoted = gap.chars().next_back().filter(|it| QUOTES.contains(it));
            let quoted = quoted.and_then(|quote| rest.find(quote));
            let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
            let is_adjacent = has_key || ["", "#", "(", "[", "(#"].contains(&sign);
            let named = known(before).filter(|_| is_adjacent);
            let is_marked = gap.ends_with(['#', '[']) || named.is_some();
            let stands_alone = is_alone && text.len() == line.len();

            let (length, label) =
                if key.kind == Kind::Id && (has_key || is_adjacent && has_digit(text)) {
                    (quoted.unwrap_or(text.len()), key)
                } else if text.starts_with('{') {
                    (text.len(), Label::of("path", self.noun))
                } else if is_id(text) || is_number && is_marked || stands_alone {
                    let prefix = text.split(['-', '_']).next().and_then(known);
                    (text.len(), Label::id(prefix.or(named).as_deref().unwrap_or(self.noun)))
                } else if has_key {
                    let end = rest.find([',', ';', '(', ')', '|', '*']).unwrap_or(rest.len());
                    // What follows the colon may be a sentence with an id in it.
                    if quoted.is_none() && rest[..end].split(' ').skip(1).any(has_digit) {
                        continue;
                    }
                    (quoted.unwrap_or(rest[..end].trim_end().len()), key)
                } else if let Some(length) = quoted.filter(|it| !rest[it + 1..].starts_with(':')) {
                    if gap.len() == 1 && back(1).is_some() {
                        continue; // An apostrophe.
                    }
                    (length, Label::name(named.as_deref().unwrap_or(self.noun)))
                } else if index == 0 && gap.trim_start().starts_with(['-', '•']) {
                    match &rest[text.len()..] {
                        "" => (text.len(), Label::name(self.noun)),
                        after if is_number && after.starts_with(':') => {
                            (text.len(), Label::id(self.noun))
                        }
                        _ => continue,
                    }
                } else {
                    continue;
                };
            found.push((token.start()..token.start() + length, label));
        }
        found
    }
}

fn row(line: &str, header: &str, noun: &str) -> Vec<(Range<usize>, Label)> {
    let mut start = 0;
    let cells = line.split('|').zip(header.split('|')).take(MOST_TOKENS);
    let cells = cells.filter_map(|(cell, title)| {
        let from = start + cell.len() - cell.trim_start_matches(MARKUP).len();
        start += cell.len() + 1;
        let text = cell.trim_matches(MARKUP);
        let label = if title.trim() == "#" { Label::id(noun) } else { Label::of(title, noun) };
        text.contains(char::is_alphanumeric).then(|| (from..from + text.len(), label))
    });
    cells.collect()
}

/// A number that stands alone, or after a plural as in `Notes: 3`.
fn may_be_count(line: &str, span: &Range<usize>) -> bool {
    let before = line[..span.start].trim_end_matches([' ', ':', '=', '*', '(', '[']);
    line[span.clone()].bytes().all(|it| it.is_ascii_digit())
        && (span.len() == line.len() || before.ends_with(['s', 'S']))
}

fn has_digit(text: &str) -> bool {
    text.contains(|it: char| it.is_ascii_digit())
}

/// Letters mixed with digits, but no time or measure such as `2024-01-15T12` or `12ms`.
fn is_id(text: &str) -> bool {
    let letters = text.chars().filter(char::is_ascii_alphabetic).count();
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    let is_measure = unit.len() == letters && letters <= 2 && text.len() < 8;
    let is_time = letters == 1 && text.contains(['T', 'Z']) && !text.starts_with('T');
    has_digit(text) && letters > 0 && !is_measure && !is_time
}
