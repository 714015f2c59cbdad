//! Finds values in what people write: examples, lists of alternatives and docstrings.

use serde_json::Value;

use super::words::{Words, mentions, opening};

const MOST_VALUES: usize = 24;
const LONGEST_VALUE: usize = 400;
const LONGEST_LITERAL: usize = 1_000;
/// What follows one of these is a value, even if it stands alone.
const EXAMPLE_CUES: &[&str] =
    &["e.g.", "eg.", "example", "examples", "such as", "defaults to", "default is", "default:"];
/// What follows one of these may be a list of values.
const LIST_CUES: &[&str] = &["one of", "either", "like", ":", "("];
#[rustfmt::skip]
const FILLER: &[&str] = &[
    "etc", "none", "null", "undefined", "the", "a", "an", "optional", "required", "default", "more",
];

/// What a docstring says of one argument, in Google's, Sphinx's or JSDoc's style or as a bullet.
pub(super) fn entry<'t>(docstring: &'t str, name: &str) -> Option<&'t str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    mentions(docstring, name).find_map(|at| {
        let start = docstring[..at].rfind('\n').map_or(0, |it| it + 1);
        let lead = docstring[start..at].trim_matches([' ', '\t', '-', '*', '•', '`', ':', '@']);
        let rest = docstring[at + name.len()..].trim_start_matches(['`', '*', ' ']);
        let opens = rest.starts_with([':', '(', '-', '–']) && ["", "Args"].contains(&lead);
        if !opens && !lead.starts_with("param") {
            return None;
        }
        let mut lines = rest.split_inclusive('\n');
        let first = lines.next()?;
        let deeper = lines.take_while(|line| {
            !line.trim().is_empty() && indent(line) > indent(&docstring[start..])
        });
        let entry = &rest[..first.len() + deeper.map(str::len).sum::<usize>()];
        // The type in brackets says no more than the schema does.
        let typed = entry.strip_prefix('(').and_then(|it| it.split_once("):"));
        Some(typed.map_or(entry, |it| it.1).trim_start_matches([':', '-', '–', ' ']).trim_end())
    })
}

/// The passages of a tool's description that start where it speaks of an argument.
pub(super) fn passages<'t>(description: &'t str, name: &str, words: &Words) -> Vec<&'t str> {
    let lower = description.split("Args:").next().unwrap_or_default().to_ascii_lowercase();
    let spoken = words.list.join(" ");
    let forms = [name.to_ascii_lowercase(), format!("{spoken}s"), spoken];
    let ends = forms.iter().flat_map(|form| mentions(&lower, form).map(|at| at + form.len()));
    let passage = |end: usize| {
        let rest = opening(&description[end..], LONGEST_VALUE);
        let stops =
            rest.match_indices(". ").map(|it| it.0).find(|at| !rest[..*at].ends_with("e.g"));
        let stop = stops.into_iter().chain(rest.find("\n\n")).chain(rest.find(".\n")).min();
        rest[..stop.unwrap_or(rest.len())].trim_start_matches(['`', '\'', '"'])
    };
    let leads =
        ["=", ":", "(", "like ", "such as", "can be", "is one of", "must be", "are ", "is a"];
    let offers = |it: &&str| leads.iter().any(|lead| it.trim_start().starts_with(lead));
    ends.take(8).map(passage).filter(offers).collect()
}

/// The values that a description offers, the most deliberate first.
pub(super) fn offered(text: &str) -> Vec<Value> {
    let mut values = literals(text);
    // The names and the values in an object are no alternatives.
    let object =
        text.find('{').filter(|_| values.iter().any(|it| it.is_object() || it[0].is_object()));
    let text = &text[..object.unwrap_or(text.len())];
    let lower = text.to_ascii_lowercase();
    let after = |cues: &'static [&str]| {
        let ends = cues.iter().flat_map(|cue| lower.match_indices(cue).map(|it| it.0 + cue.len()));
        ends.take(8).map(|end| listed(&text[end..])).collect::<Vec<_>>()
    };
    let lists = after(LIST_CUES)
        .into_iter()
        .chain([listed(text)])
        .filter(|it| it.len() > 1 && !it.iter().take(2).all(|it| is_type(it)));
    let texts = quoted(text).into_iter().chain(after(EXAMPLE_CUES).concat());
    values.extend(texts.chain(lists.flatten()).chain(bulleted(text)).map(Value::from));
    values.truncate(MOST_VALUES);
    values
}

/// A moment in the layout that the text gives, such as `DD/MM/YYYY` or `%Y-%m-%d %H:%M`.
pub(super) fn moment(text: &str) -> Option<String> {
    #[rustfmt::skip]
    const FIELDS: &[(&str, &str)] = &[
        ("%Y", "2024"), ("%m", "01"), ("%d", "15"), ("%H", "12"), ("%M", "00"), ("%S", "00"),
        ("YYYY", "2024"), ("yyyy", "2024"), ("HH:MM", "12:00"), ("HH:mm", "12:00"),
        ("hh:mm", "12:00"), ("MM", "01"), ("mm", "01"), ("DD", "15"), ("dd", "15"), ("SS", "00"),
        ("ss", "00"),
    ];
    let words = text.split([' ', '\n', '\'', '"', '`', '(', ')', ',']);
    let filled = words.take(200).map(|word| {
        let word = word.trim_end_matches('.');
        let is_layout = ["%", "YY", "yy", ":"].iter().any(|it| word.contains(it));
        let fill = |word: String, (field, value): &(&str, &str)| word.replace(field, value);
        let filled = is_layout.then(|| FIELDS.iter().fold(word.to_owned(), fill))?;
        let is_filled = filled.chars().all(|it| it.is_ascii_digit() || "-/.:TZ".contains(it));
        (filled != word && is_filled).then_some(filled)
    });
    let parts: Vec<_> = filled.skip_while(Option::is_none).map_while(|it| it).collect();
    Some(parts.join(" ")).filter(|it| !it.is_empty())
}

pub(super) fn is_type(word: &str) -> bool {
    let types = "string str number integer int float boolean bool array list object dict";
    types.split(' ').any(|it| it == word)
}

/// Whatever stands between quotes or backticks.
pub(super) fn quoted(text: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(at) = rest.find(['\'', '"', '`']).filter(|_| found.len() < MOST_VALUES) {
        let is_apostrophe = rest[..at].ends_with(char::is_alphanumeric);
        match quotation(&rest[at..]).filter(|_| !is_apostrophe) {
            Some((inner, after)) => {
                found.push(inner);
                rest = after;
            }
            None => rest = &rest[at + 1..],
        }
    }
    found
}

/// The quotation that `text` starts with, and what follows it.
fn quotation(text: &str) -> Option<(&str, &str)> {
    let mark = text.chars().next().filter(|it| ['\'', '"', '`'].contains(it))?;
    let body = if mark == '`' { text.trim_start_matches(mark) } else { &text[1..] };
    let mut ends = opening(body, LONGEST_VALUE).match_indices(mark).map(|it| it.0);
    let end = ends.find(|at| !body[at + 1..].starts_with(char::is_alphanumeric))?;
    let inner = Some(&body[..end]).filter(|it| !it.is_empty() && !it.contains('\n'))?;
    let nested = (mark == '`').then(|| quotation(inner)).flatten().filter(|it| it.1.is_empty());
    Some((nested.map_or(inner, |it| it.0), body[end..].trim_start_matches(mark)))
}

/// An item of two or three capitalised words, if a comma follows.
fn titled(text: &str) -> Option<&str> {
    let (item, _) = opening(text, LONGEST_VALUE).split_once(',')?;
    let is_titled =
        |word: &str| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic);
    ((2..=3).contains(&item.split(' ').count()) && item.split(' ').all(is_titled)).then_some(item)
}

/// The items of the list that `text` starts with, such as `a, 'b c' (the default) or d`.
pub(super) fn listed(text: &str) -> Vec<&str> {
    let mut rest = text.trim_start_matches([' ', ':', ',', '=', '[', '(', '{']);
    let mut items = Vec::new();
    while items.len() < MOST_VALUES {
        let (item, after, is_bare) = match quotation(rest) {
            Some((item, after)) => (item, after, false),
            None => {
                let end = rest.find(|it: char| it.is_whitespace() || ",|;()[]{}".contains(it));
                let end = titled(rest).map(str::len).or(end);
                let word = rest[..end.unwrap_or(rest.len())].trim_end_matches(['.', ':', '?']);
                (word, &rest[word.len()..], true)
            }
        };
        let remark = after.strip_prefix(" (").and_then(|it| it.split_once(')'));
        let after = remark.map_or(after, |it| it.1);
        let joints = [", or ", ", and ", " or ", " and ", ", ", ",", " | ", "|", " / "];
        let next = joints.iter().find_map(|joint| after.strip_prefix(joint));
        // A bare word that a sentence goes on from is no value, unless it ends a list.
        let is_prose = is_bare && next.is_none() && after.starts_with(' ') && items.len() < 2;
        let is_filler = is_bare
            && (item.starts_with(['\'', '"', '`'])
                || FILLER.contains(&item.to_ascii_lowercase().as_str()));
        if !item.is_empty() && item.len() <= LONGEST_VALUE && !is_prose && !is_filler {
            items.push(item);
        }
        match next.filter(|_| !item.is_empty()) {
            Some(next) => rest = next.trim_start(),
            None => break,
        }
    }
    items
}

/// The word that opens each line of a list, as in `- fast: skips the checks`.
pub(super) fn bulleted(text: &str) -> Vec<&str> {
    let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix(['-', '*', '•']));
    let heads = lines.filter_map(|line| line.split(": ").next()?.split(" - ").next());
    heads.filter_map(|head| listed(head).first().copied()).take(MOST_VALUES).collect()
}

/// The lists and objects in the text, as JSON, Python or JavaScript writes them.
pub(super) fn literals(text: &str) -> Vec<Value> {
    let (mut found, mut end) = (Vec::new(), 0);
    for (start, _) in text.match_indices(['[', '{']).take(MOST_VALUES) {
        if start >= end
            && let Some((value, length)) = literal(opening(&text[start..], LONGEST_LITERAL))
        {
            found.push(value);
            end = start + length;
        }
    }
    found
}

fn literal(text: &str) -> Option<(Value, usize)> {
    let (mut json, mut depth, mut rest) = (String::new(), 0, text);
    loop {
        let first = rest.chars().next()?;
        let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        if first == '\'' || first == '"' {
            let (inner, after) = rest[1..].split_once(first)?;
            json += &Value::from(inner).to_string();
            rest = after;
        } else if first.is_alphabetic() {
            let (word, after) = rest.split_at(word);
            json += &match word {
                _ if after.starts_with(':') => format!("\"{word}\""),
                "None" => "null".to_owned(),
                _ => word.to_ascii_lowercase(),
            };
            rest = after;
        } else {
            json.push(first);
            rest = &rest[first.len_utf8()..];
            depth += i32::from("[{".contains(first)) - i32::from("]}".contains(first));
            if depth == 0 {
                return Some((serde_json::from_str(&json).ok()?, text.len() - rest.len()));
            }
        }
    }
}
