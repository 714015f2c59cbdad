//! A filtered list is a part of the whole one.
//!
//! The two may be laid out differently, the whole one may be paged, and a filter may bring out what
//! is hidden by default. What none of that explains is a value under another's label.

use super::calls::{Calls, conclude, name_at, quoted};
use super::rules::FILTER;
use crate::rules::behaviour::purpose::has_word;
use crate::rules::behaviour::trace::Traced;
use crate::rules::prelude::*;

/// The words of arguments that keep what is later than a time, earlier, or only so many.
pub(super) const SINCE: &str = "since after from start begin min";
pub(super) const UNTIL: &str = "until before to end max";
pub(super) const TIMES: &str = "since after until before date time timestamp day";
pub(super) const LIMITS: &str = "limit count result size top";
pub(super) const SELECTING: &str = "filter tag label category author owner search query keyword \
    contain prefix name title priority type kind";
const PAGING: &[&str] =
    &["limit", "page", "cursor", "offset", "max", "count", "recent", "latest", "top"];
const SHORTEST_ID: usize = 7;

pub(super) fn judge(calls: &Calls<'_>, verdicts: &mut Verdicts) {
    let part = calls.last();
    let earlier = calls.before(part).take_while(|it| calls.reads(it));
    let mut wholes = earlier.filter(|it| it.tool == part.tool && it.has_worked && !it.view.is_cut);
    let Some((whole, filter)) = wholes.find_map(|it| Some((it, filter_between(it, part)?))) else {
        return;
    };
    let (all, some) = (labelled(whole), labelled(part));
    let (tool, filter) = (quoted(part), brief(filter));
    let has_label = |among: &[(&str, &str)], label: &str| among.iter().any(|it| it.0 == label);
    let misplaced = some.iter().filter(|it| is_an_id(it.1)).find_map(|(label, value)| {
        let homes: Vec<_> = all.iter().filter(|it| it.1.contains(value)).map(|it| it.0).collect();
        let home = *homes.first().filter(|_| !homes.contains(label))?;
        // An id that also stands where it belongs is a reference to another entry.
        let is_at_home = some.iter().any(|it| it.0 == home && it.1.contains(value));
        let is_odd = all.iter().all(|it| it.0 != *label || !is_an_id(it.1));
        (has_label(&all, label) && has_label(&some, home) && is_odd && !is_at_home).then(|| {
            let [label, value, home] = [*label, value, home].map(brief);
            format!(
                "with `{filter}`, {tool} gives {value} as `{label}`, and without it as `{home}`"
            )
        })
    });
    let count = |read| labelled(read).iter().filter(|it| is_id_label(it.0)).count();
    // A list may be cut to a page without a word, but not while the same tool gives longer ones.
    let is_complete = || {
        let mut others = calls.all.iter().filter(|it| it.tool == part.tool && it.has_worked);
        !calls.speaks_of(part, PAGING) && others.any(|it| count(it) > count(whole))
    };
    let fault = misplaced.map(|message| (Severity::Fail, message)).or_else(|| {
        // A search may add excerpts to its entries, so only the entries' own ids count.
        let is_new = |it: &&(&str, &str)| {
            is_id_label(it.0) && has_label(&all, it.0) && !part.was_sent(it.1) && !all.contains(it)
        };
        let is_about_state =
            has_word(&filter, "type kind category since after until before date time");
        let (_, id) = some.iter().find(is_new).filter(|_| is_complete() && !is_about_state)?;
        let message = format!("with `{filter}`, {tool} lists {}, and without it not", brief(id));
        Some((Severity::Warn, message))
    });
    if fault.is_some() || some.iter().any(|it| all.iter().any(|own| own.0 == it.0)) {
        conclude(verdicts, &FILTER, part, fault);
    }
}

/// The one argument that `part` has beyond those of `whole`, if that is a filter.
fn filter_between<'a>(whole: &Traced, part: &'a Traced) -> Option<&'a str> {
    let (fewer, more) = (whole.arguments.as_object()?, part.arguments.as_object()?);
    let is_within = fewer.iter().all(|(name, value)| more.get(name) == Some(value));
    let added = more.keys().find(|name| !fewer.contains_key(*name))?;
    let is_filter = [TIMES, LIMITS, SELECTING].iter().any(|words| has_word(added, words));
    (is_within && more.len() == fewer.len() + 1 && is_filter && part.has_worked).then_some(added)
}

/// Each value of JSON with its place, and each line such as `Author: someone` in its two parts.
fn labelled(read: &Traced) -> Vec<(&str, &str)> {
    let facts = read.view.facts.iter().take(512);
    let pairs = facts.filter_map(|fact| match fact.is_line {
        true => fact.text.split_once(':').filter(|it| it.0.len() < 24),
        false => Some((&*fact.place, &*fact.text)),
    });
    pairs.map(|(label, value)| (label, value.trim_matches([' ', '\'', '"', '`']))).collect()
}

/// Whether it is a word that stands for one thing only, such as a hash or a UUID.
fn is_an_id(value: &str) -> bool {
    let has = |kind: fn(&u8) -> bool| value.as_bytes().iter().any(kind);
    value.len() >= SHORTEST_ID
        && value.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-' || it == b'_')
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
}

fn is_id_label(label: &str) -> bool {
    name_at(label).eq_ignore_ascii_case("id")
}
