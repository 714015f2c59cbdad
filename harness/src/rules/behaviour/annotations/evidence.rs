//! Tells a change of the data from one of logs, caches, access times, clocks and counters.

use std::collections::BTreeMap;

use super::super::trace::Traced;
use crate::explore::words_of;
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::values::marks::marks_in;
use crate::values::view::{Change, Fact, View};

/// In the name of a tool, a file or a member, these show a record of the server's own activity.
const RECORDS: &str = "log logging audit cache cached trace metric telemetry activity recent \
    recently diagnostic health usage debug";
/// Members that follow each access or each write, whatever it does to the data.
const STAMPS: &str = "accessed atime last viewed hit etag cursor nonce uptime heap rss";
/// Numbers that count requests or time.
const METERS: &str = "request seq sequence serial tick time timestamp clock now age duration quota \
    remaining rate";
/// How a refusal says that a thing is not there, and not that the server is busy.
const ABSENCE: &str = "found find exist such unknown missing enoent";

/// Whether a tool or a file of this name shows what the server has been doing.
pub(super) fn is_record(name: &str) -> bool {
    has_word(name, RECORDS) || has_word(name, "history")
}

pub(super) fn finds_nothing(call: &Traced) -> bool {
    call.refusal.as_deref().is_some_and(|said| has_word(said, ABSENCE))
}

/// A call between two pairs of equal looks. Each pair shows what moves by itself.
pub(super) struct Step<'a> {
    /// All that came before the first look.
    pub earlier: &'a [Traced],
    pub before: &'a Traced,
    pub call: &'a Traced,
    pub after: &'a Traced,
    pub change: Change,
}

impl<'a> Step<'a> {
    /// The one with which `calls` end.
    pub(super) fn ending(calls: &'a [Traced], conn: &Connection) -> Option<Self> {
        let (earlier, [first, before, call, after, last]) = calls.split_last_chunk()?;
        let is_look = |it: &Traced| it.repeats(last) && (it.has_worked || finds_nothing(it));
        let is_controlled = call.tool != last.tool
            && [first, before, after, last].into_iter().all(is_look)
            && first.has_worked == before.has_worked
            && after.has_worked == last.has_worked;
        if !is_controlled || is_record(&last.tool) {
            return None;
        }
        let mut change = change_of_data(&before.view, &after.view, &call.tool)
            .without(&first.view.change_to(&before.view))
            .without(&after.view.change_to(&last.view));
        // Others may be at work on the same data, so only this connection's own things count.
        let is_undisturbed = conn.transport == TransportKind::Stdio
            && change.gone.len() == change.new.len()
            && first.view.marks().eq(last.view.marks())
            && before.view.marks().any(|mark| is_ours(mark, calls));
        if !is_private(conn) && !is_undisturbed && !is_about_own(before, calls) {
            let is_own = |fact: &Fact| marks_in(&fact.text).any(|it| is_ours(it, calls));
            change.gone.retain(is_own);
            change.new.retain(is_own);
        }
        Some(Self { earlier, before, call, after, change })
    }

    /// The marks that the look no longer shows, of those that one of `senders` was sent.
    pub(super) fn lost(&self, senders: &[Traced]) -> Option<&str> {
        let mut gone = self.change.gone.iter().flat_map(|fact| marks_in(&fact.text));
        gone.find(|mark| is_ours(mark, senders) && !self.after.view.contains(mark))
    }

    /// As in "after it, …".
    pub(super) fn outcome(&self) -> String {
        let look = brief(&self.after.tool);
        let told = |facts: &'_ [Fact]| {
            let fact = facts.iter().max_by_key(|it| substance(it).len().min(1))?;
            let name = fact.place.rsplit_once('/').map(|(_, name)| format!("{name}: "));
            let name = name.filter(|_| !fact.place.contains(' ')).unwrap_or_default();
            Some(brief(format!("{name}{}", fact.text)))
        };
        match (told(&self.change.gone), told(&self.change.new)) {
            _ if !self.after.has_worked => format!("`{look}` no longer finds what it found"),
            (Some(old), Some(new)) => format!("`{look}` shows `{new}` where it showed `{old}`"),
            (Some(old), None) => format!("`{look}` no longer shows `{old}`"),
            (None, new) => format!("`{look}` shows a further `{}`", new.unwrap_or_default()),
        }
    }
}

/// Whether no other connection and no other process shares the server's data.
fn is_private(conn: &Connection) -> bool {
    conn.is_confined && conn.transport == TransportKind::Stdio
}

pub(super) fn is_ours(mark: &str, calls: &[Traced]) -> bool {
    calls.iter().any(|call| call.was_sent(mark))
}

/// Whether the look asks for something, and all that it gets is what `calls` have put there.
pub(super) fn is_about_own(look: &Traced, calls: &[Traced]) -> bool {
    look.arguments.as_object().is_some_and(|it| !it.is_empty())
        && look.view.marks().next().is_some()
        && look.view.marks().all(|mark| is_ours(mark, calls))
}

/// What differs, less the traces that any call of `tool` may leave.
pub(super) fn change_of_data(before: &View, after: &View, tool: &str) -> Change {
    let mut change = before.change_to(after);
    // An entry that names the tool is a record of the call.
    if change.new.iter().any(|fact| fact.text.contains(tool) || fact.place.contains(tool)) {
        return Change::default();
    }
    let is_clock = |fact: &&Fact| fact.text.contains("<time>") && marks_in(&fact.text).count() == 0;
    let clocks: HashSet<_> = change.facts().filter(is_clock).map(|it| it.place.clone()).collect();
    let is_data = |fact: &Fact| {
        !clocks.contains(&fact.place)
            && !has_word(&fact.place, RECORDS)
            && !has_word(&fact.place, STAMPS)
    };
    change.gone.retain(is_data);
    change.new.retain(is_data);
    change
}

/// The words of a fact, without numbers, hashes and made-up ids.
fn substance(fact: &Fact) -> Vec<String> {
    let words = fact.text.split([' ', '=', ':']);
    let plain = words.filter(|word| !word.contains(|it: char| it.is_ascii_digit()));
    plain.flat_map(words_of).chain(marks_in(&fact.text).map(str::to_owned)).collect()
}

/// Whether more than numbers has changed.
pub(super) fn is_substantial(change: &Change) -> bool {
    let mut counts: BTreeMap<Vec<String>, isize> = BTreeMap::new();
    change.gone.iter().for_each(|fact| *counts.entry(substance(fact)).or_default() -= 1);
    change.new.iter().for_each(|fact| *counts.entry(substance(fact)).or_default() += 1);
    counts.iter().any(|(words, count)| !words.is_empty() && *count != 0)
}

/// The place of a number that rises by the same amount in each of the changes.
pub(super) fn counter(changes: &[Change]) -> Option<&str> {
    let numbers = |fact: &Fact| -> Vec<i64> {
        fact.text.split(|it: char| !it.is_ascii_digit()).flat_map(str::parse).collect()
    };
    let rise = |change: &Change, place: &str| {
        let at = |facts: &[Fact]| facts.iter().find(|it| it.place == place).map(numbers);
        let (old, new) = (at(&change.gone)?, at(&change.new)?);
        let rises: Vec<_> = old.iter().zip(&new).map(|(old, new)| new - old).collect();
        rises.iter().any(|rise| *rise > 0).then_some(rises)
    };
    let first = changes.first()?;
    let mut places = first.new.iter().map(|fact| fact.place.as_str()).take(64);
    places.find(|place| {
        let own = rise(first, place).filter(|_| !has_word(place, METERS));
        own.is_some() && changes.iter().all(|change| rise(change, place) == own)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(before: Value, after: Value) -> Change {
        let view = |it: Value| View::of(&json!({"structuredContent": it}));
        change_of_data(&view(before), &view(after), "get_note")
    }

    #[test]
    fn bookkeeping_is_no_change() {
        let before = json!({"opened": "never", "cacheSize": 1, "entries": []});
        let after = json!({"opened": "2026-01-01T10:00:00Z", "cacheSize": 2, "entries": []});
        assert!(change(before, after).is_empty());
        let logged = json!({"entries": [{"what": "get_note", "how": "fine"}]});
        assert!(change(json!({"entries": []}), logged).is_empty());
    }

    #[test]
    fn numbers_alone_are_not_substantial() {
        assert!(!is_substantial(&change(json!({"tag": "a1f0"}), json!({"tag": "b2", "reads": 1}))));
        assert!(is_substantial(&change(json!({"read": false}), json!({"read": true}))));
        assert!(is_substantial(&change(json!({"all": ["a"]}), json!({"all": ["a", "a"]}))));
    }

    #[test]
    fn a_counter_rises_evenly_and_counts_no_requests() {
        let steps = |name: &str, values: [u8; 3]| {
            [0, 1].map(|at| change(json!({name: values[at]}), json!({name: values[at + 1]})))
        };
        assert!(counter(&steps("reads", [1, 2, 3])).is_some());
        assert!(counter(&steps("reads", [1, 2, 7])).is_none());
        assert!(counter(&steps("requestNumber", [1, 2, 3])).is_none());
    }
}
