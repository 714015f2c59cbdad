//! Finds a value inside prose again, when another process has worded it alike with other values.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

/// So many words before a value say which it is.
const WORDS_BEFORE: usize = 2;
const LONGEST_LEAD: usize = 60;
/// A value that this many look-alikes precede is not described.
const MOST_ALIKE: usize = 64;

/// Classes such as `\w` are ASCII, which keeps compiling cheap.
pub(crate) fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).build()
}

/// What the pattern's first group matches in `text`, or else the whole pattern.
pub(super) fn find<'a>(text: &'a str, pattern: &str) -> Option<&'a str> {
    text.get(spans(text, &compile(pattern).ok()?).next()?)
}

fn spans<'a>(text: &'a str, regex: &'a Regex) -> impl Iterator<Item = Range<usize>> + 'a {
    regex.captures_iter(text.as_bytes()).filter_map(|it| Some(it.get(1).or(it.get(0))?.range()))
}

/// A pattern with which [`find`] gives `text[span]`. It holds neither that value nor any number.
pub(super) fn describe(text: &str, span: Range<usize>) -> Option<String> {
    let (before, value, after) =
        (text.get(..span.start)?, text.get(span.clone())?, text.get(span.end..)?);
    let lead = lead(before);
    let ranked = shapes(value, after).into_iter().filter_map(|shape| {
        let pattern = format!("{lead}({shape})");
        let regex = compile(&pattern).ok()?;
        let alike = spans(text, &regex).take(MOST_ALIKE).position(|it| it == span)?;
        Some((alike, pattern))
    });
    let mut best: Option<(usize, String)> = None;
    for (alike, pattern) in ranked {
        if alike == 0 {
            return Some(pattern);
        }
        best = best.filter(|it| it.0 <= alike).or(Some((alike, pattern)));
    }
    // A repeated group keeps its last match.
    let pattern = best.map(|(alike, it)| format!("(?:(?s:.*?){it}){{{}}}", alike + 1))?;
    (spans(text, &compile(&pattern).ok()?).next()? == span).then_some(pattern)
}

/// Matches the last few words of `before`, as far as they are likely to stay the same.
fn lead(before: &str) -> String {
    let (mut parts, mut words, mut rest) = (Vec::new(), 0, before);
    let has_secret = crate::text::secrets::hide(before) != before;
    while words < WORDS_BEFORE && before.len() - rest.len() < LONGEST_LEAD {
        let Some(last) = rest.chars().next_back().filter(|it| *it != '\n') else {
            parts.push(if rest.is_empty() { "^" } else { r"\n" }.to_owned());
            break;
        };
        let start = match last {
            // A path differs from process to process, and may have a placeholder here.
            '/' | '\\' | '}' => rest.trim_end_matches(|it: char| !it.is_whitespace()).len(),
            ' ' => rest.trim_end_matches(' ').len(),
            _ if last.is_ascii_alphanumeric() => rest.trim_end_matches(is_in_word).len(),
            _ => rest.len() - last.len_utf8(),
        };
        let run = &rest[start..];
        parts.push(match last {
            '/' | '\\' => format!(r"\S*{}", regex::escape(&last.to_string())),
            '}' => r"\S+".to_owned(),
            ' ' if run.len() > 1 || rest[..start].ends_with('|') => " +".to_owned(),
            _ if run.contains(|it: char| it.is_ascii_digit()) => r"[\w-]+".to_owned(),
            _ if run.len() > LONGEST_LEAD || has_secret && last.is_ascii_alphanumeric() => {
                r"[\w-]+".to_owned()
            }
            _ => regex::escape(run),
        });
        words += usize::from(last.is_ascii_alphanumeric());
        rest = &rest[..start];
    }
    parts.into_iter().rev().collect()
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// Patterns for values like this one, the likeliest first.
fn shapes(value: &str, after: &str) -> Vec<String> {
    let mut marks: Vec<char> = value.chars().filter(|it| !is_in_word(*it)).collect();
    marks.sort_unstable();
    marks.dedup();
    let mut shapes = Vec::new();
    let is_number = value.bytes().all(|it| it.is_ascii_digit());
    // A longer run of digits may be hexadecimal by chance.
    shapes.extend((is_number && value.len() < 4).then(|| r"\d+".to_owned()));
    if marks.is_empty() {
        shapes.extend([r"[\w-]+", r"\w+", r"\d+"].map(str::to_owned));
    } else if marks.iter().all(char::is_ascii_punctuation) {
        let marks = regex::escape(&String::from_iter(marks));
        shapes.extend([format!(r"[\w{marks}-]*\w"), r"\S+".to_owned()]);
    }
    let end = after.chars().next().filter(|it| it.is_ascii_punctuation() || *it == ' ');
    let end = end.map(|it| regex::escape(&it.to_string())).unwrap_or_default();
    shapes.extend([format!(r"[^{end}\r\n]+"), r"[^|\r\n]*[^\s|]".to_owned()]);
    shapes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value stands between `«` and `»`.
    fn split(marked: &str) -> (String, Range<usize>) {
        let (start, end) = (marked.find('«').unwrap(), marked.find('»').unwrap());
        (marked.replace(['«', '»'], ""), start..end - '«'.len_utf8())
    }

    #[test]
    fn finds_the_value_that_another_process_puts_in_the_same_place() {
        for (first, second) in [
            ("«7»", "«12»"),
            ("Created note «note_7».", "Created note «note_1024»."),
            ("Issue #«7» is in project 7", "Issue #«31» is in project 2"),
            ("Issue #7 is in project «7»", "Issue #31 is in project «2»"),
            ("Saved as «0b1e-44» at 10:15", "Saved as «ffee-ab» at 9:01"),
            ("Job 1a2b: «123456»", "Job 99ff: «12ab56»"),
            ("id: 1\nid: 2\nid: «3»\nid: 4", "id: 17\nid: 18\nid: «19»"),
            ("| id | name |\n| «9»  | a |", "| id | name |\n| «10» | a |"),
            ("Wrote {workspace}/«a.txt».", "Wrote /tmp/x1/workspace/«b2.txt»."),
            ("Made \"«Road map»\" today", "Made \"«Café plan 2»\" today"),
            ("已创建：«a1»。", "已创建：«b22»。"),
            ("See «note://x/1», then", "See «note://y/22», then"),
        ] {
            let ((text, span), (other, wanted)) = (split(first), split(second));
            let pattern = describe(&text, span).unwrap_or_else(|| panic!("{first}"));
            assert_eq!(find(&other, &pattern), Some(&other[wanted]), "{pattern}");
        }
    }
}
