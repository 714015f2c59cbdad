//! Turns the mismatches of the shape tables into verdicts.

use std::collections::HashMap;

use serde_json::Value;

use crate::judge::{self, Connection, Input, Message, Rule, Sent, Subject, Verdicts};
use crate::spec::protocol::List;
use crate::spec::shape::{self, Mismatch};

/// Members of every modern result, which the lifecycle rules judge for all methods alike.
const COMMON_MEMBERS: [&str; 3] = ["/resultType", "/ttlMs", "/cacheScope"];

/// From this many entries, what is wrong with every one of them is the fault of what writes the list.
const MANY: usize = 3;

/// Judges the final result of a legal request by the table of its method.
pub(super) fn result(
    rule: &'static Rule,
    sent: &Sent,
    reply: &Message,
    conn: &Connection,
    verdicts: &mut Verdicts,
) {
    let Some(mismatches) = of_result(sent, reply, conn) else { return };
    let (Some(list), Some(result)) = (List::of(&sent.input.method), reply.result()) else {
        return judge_result(rule, &sent.input, &mismatches, verdicts);
    };
    let whole = format!("the result of {}", sent.input.outline());
    held_of_each(rule, list, list.entries(result), verdicts);
    for (mismatch, owner) in with_owners(list, list.entries(result), &mismatches) {
        let violation = broke(rule, &whole, mismatch, verdicts);
        if let Some(Owner { subject, within, .. }) = owner {
            violation.place(place(within)).subject = Some(subject);
        }
    }
}

/// The entry of a list in which a mismatch lies.
pub(super) struct Owner<'a> {
    pub name: &'a str,
    pub subject: Subject,
    /// The pointer from the entry on.
    pub within: &'a str,
}

pub(super) fn with_owners<'a>(
    list: &List,
    entries: &'a [Value],
    mismatches: &'a [Mismatch],
) -> Vec<(&'a Mismatch, Option<Owner<'a>>)> {
    let locate = |mismatch: &'a Mismatch| {
        let (_, rest) = mismatch.pointer.get(1..)?.split_once('/')?;
        let (index, within) = rest.split_at(rest.find('/')?);
        Some((entries.get(index.parse::<usize>().ok()?)?[list.key].as_str()?, within))
    };
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for (_, within) in mismatches.iter().filter_map(locate) {
        *counts.entry(within).or_default() += 1;
    }
    let owner = |(name, within)| {
        let is_general = entries.len() >= MANY && counts.get(within) >= Some(&entries.len());
        let subject = if is_general { judge::every(list) } else { judge::subject(list, name) };
        Owner { name, subject, within }
    };
    mismatches.iter().map(|mismatch| (mismatch, locate(mismatch).map(owner))).collect()
}

/// The rule has been tried on the list, and on each of its entries.
pub(super) fn held_of_each(
    rule: &'static Rule,
    list: &List,
    entries: &[Value],
    verdicts: &mut Verdicts,
) {
    verdicts.held(rule);
    for name in entries.iter().filter_map(|entry| entry[list.key].as_str()) {
        verdicts.about(judge::subject(list, name), |verdicts| verdicts.held(rule));
    }
}

pub(super) fn judge_result(
    rule: &'static Rule,
    input: &Input,
    mismatches: &[Mismatch],
    verdicts: &mut Verdicts,
) {
    match mismatches {
        [] => verdicts.held(rule),
        _ => judge(rule, &format!("the result of {}", input.outline()), mismatches, verdicts),
    }
}

/// `None` where there is nothing to judge.
pub(super) fn of_result(sent: &Sent, reply: &Message, conn: &Connection) -> Option<Vec<Mismatch>> {
    let result = reply.final_result().filter(|result| result.is_object() && sent.is_legal())?;
    let mut mismatches = shape::result(conn.revision, &sent.input.method, result)?;
    mismatches.retain(|mismatch| !COMMON_MEMBERS.contains(&mismatch.pointer.as_str()));
    Some(mismatches)
}

/// `subject` names the value that the pointers lead into.
pub(super) fn judge(
    rule: &'static Rule,
    subject: &str,
    mismatches: &[Mismatch],
    verdicts: &mut Verdicts,
) {
    if mismatches.is_empty() {
        verdicts.held(rule);
    }
    for mismatch in mismatches {
        broke(rule, subject, mismatch, verdicts);
    }
}

fn broke<'a>(
    rule: &'static Rule,
    subject: &str,
    Mismatch { pointer, expected, seen }: &Mismatch,
    verdicts: &'a mut Verdicts,
) -> &'a mut judge::Violation {
    let message = match pointer.as_str() {
        "" => format!("{subject} is {seen}"),
        _ => format!("in {subject}, `{pointer}` is {seen}"),
    };
    verdicts.broke(rule, message).expected(expected).place(place(pointer))
}

/// The protocol spells its members in letters. Any other step is a key that the server chose.
fn place(pointer: &str) -> String {
    judge::place(pointer, |step| step.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_'))
}
