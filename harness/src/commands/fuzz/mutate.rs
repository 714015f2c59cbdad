//! Mutated envelopes, odd answers and broken lines.

use fastrand::Rng;
use serde_json::{Value, json};

use super::case::{EXTREMES, IdForm, Mutation, form_of, with_extremes};
use super::operation::{NOTE, Operation, OperationKind, Slot};
use crate::Revision;
use crate::judge::Form;
use crate::spec::protocol::{self, MADE_UP, meta};

type Path = &'static [&'static str];

const ENVELOPE: &[Path] = &[&["jsonrpc"], &["id"], &["method"], &["params"], &["params", "_meta"]];
const LEGACY_META: &[Path] = &[&["params", "_meta", "progressToken"], &["params", "_meta", NOTE]];
const MODERN_META: &[Path] = &[
    &["params", "_meta", meta::PROTOCOL_VERSION],
    &["params", "_meta", meta::CLIENT_CAPABILITIES],
    &["params", "_meta", meta::CLIENT_CAPABILITIES, "elicitation"],
    &["params", "_meta", meta::CLIENT_INFO],
    &["params", "_meta", meta::LOG_LEVEL],
];
const NAMED: &[Path] = &[&["params", "name"], &["params", "arguments"]];
const RETRY: &[Path] = &[&["params", "requestState"], &["params", "inputResponses"]];

/// The plainest line of each kind that is no message. They are the first to be sent.
pub(super) const PLAINEST_LINES: [&[u8]; 6] = [b"{", b"null", b"[]", b"{}", b"", b"\xff"];

#[rustfmt::skip]
const FRAGMENTS: &[&[u8]] = &[
    b"{", b"}", b"[", b"]", b"\"", b"\\", b",", b":", b"\0", b"\r", b"\t", b"\xff", b"\xc3",
    b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\\u", b"\\ud800", b"null", b"NaN", b"-", b"1e999", b"//",
    b"\"id\":1,", b"\"result\":{},", b"\"jsonrpc\":\"2.0\",", b"Content-Length: 2\r",
];

/// A mutation that leaves the message legal.
pub(super) fn legal_mutation(rng: &mut Rng) -> Mutation {
    if rng.bool() { Mutation::Watched } else { Mutation::Form(rng.u64(..)) }
}

pub(super) fn mutation(
    rng: &mut Rng,
    operation: &Operation,
    revision: Revision,
) -> Option<Mutation> {
    let works = operation.kind == OperationKind::Usual && protocol::does_work(&operation.method);
    let is_known = works || operation.slot == Slot::Meta;
    let paths = match rng.u8(..16) {
        0 if operation.kind != OperationKind::Notification => {
            return Some(Mutation::Id(rng.choice(IdForm::ALL)?));
        }
        1 => return rng.choice([Mutation::Batched, Mutation::Spaced]),
        2 | 3 if works => return Some(Mutation::Cancelled),
        4..=6 if works => return Some(answer(rng)),
        7 | 8 if operation.slot == Slot::Arguments => NAMED,
        9 if works && revision.is_modern() => RETRY,
        10 | 11 if is_known && revision.is_modern() => MODERN_META,
        12 if is_known => LEGACY_META,
        // Without params it would be wrong twice over.
        _ if !is_known => &ENVELOPE[..3],
        _ => ENVELOPE,
    };
    let path = *rng.choice(paths)?;
    let value = (rng.u8(..8) > 0).then(|| value(rng));
    let is_sound = match (path, &value) {
        // A legal id or token would be used again and again.
        (["id"] | [.., "progressToken"], Some(value)) => {
            !value.is_i64() && *value != MADE_UP && *value != EXTREMES[0] && *value != EXTREMES[1]
        }
        // Without its arguments, a call is no longer aimed at what this run made.
        ([_, "arguments"], _) if operation.aims.is_some() => false,
        // Junk that is an object would be passed on as arguments, unseen by the generator.
        (["params"] | [_, "_meta" | "arguments"], Some(value)) => !value.is_object(),
        _ => true,
    };
    is_sound.then_some(Mutation::Member(path, value))
}

/// A line that is no request or notification. `message` is a correct one that names no tool, prompt
/// or resource, so that even a lenient parser finds nothing to run in what is left of it.
pub(super) fn line(rng: &mut Rng, message: &str, revision: Revision) -> Option<Vec<u8>> {
    let text = match rng.u8(..8) {
        0 => value(rng).to_string(),
        1 => {
            let member = rng.choice(["result", "error"])?;
            json!({"jsonrpc": "2.0", "id": MADE_UP, member: value(rng)}).to_string()
        }
        _ => return damaged(rng, message.as_bytes(), revision),
    };
    Some(with_extremes(text).into_bytes())
}

fn damaged(rng: &mut Rng, message: &[u8], revision: Revision) -> Option<Vec<u8>> {
    let mut line = message.to_vec();
    for _ in 0..rng.u8(1..=3) {
        let start = rng.usize(..=line.len());
        let end = (start + rng.usize(1..8)).min(line.len());
        match rng.u8(..6) {
            0 => line.truncate(start),
            1 => drop(line.drain(start..end)),
            2 => drop(line.splice(start..end, [rng.u8(..)])),
            3 => line.extend_from_within(start..),
            _ => drop(line.splice(start..start, rng.choice(FRAGMENTS)?.iter().copied())),
        }
    }
    line.retain(|byte| *byte != b'\n');
    // What is still a message may have any method, and some member that no rule knows.
    let form = form_of(&line, revision);
    (!matches!(form, Form::Request | Form::Notification | Form::Response)).then_some(line)
}

fn answer(rng: &mut Rng) -> Mutation {
    match rng.u8(..8) {
        0 => Mutation::Answer("result", json!({"action": "decline"})),
        1 => Mutation::Answer("result", json!({"action": "cancel"})),
        2 => Mutation::Answer("result", json!({"action": "accept", "content": value(rng)})),
        3 => Mutation::Answer("result", json!({"action": value(rng)})),
        4 => Mutation::Answer(
            "error",
            json!({"code": protocol::code::INTERNAL_ERROR, "message": "No."}),
        ),
        5 => Mutation::Answer("error", value(rng)),
        _ => Mutation::Answer("result", value(rng)),
    }
}

/// None of these is a name, a prefix of one, or an index at which a lax server would find a tool.
fn value(rng: &mut Rng) -> Value {
    match rng.u8(..24) {
        0..=4 => Value::Null,
        5 | 6 => true.into(),
        7 | 8 => 987_654_321.into(),
        9 => json!(987_654.5),
        10 | 11 => MADE_UP.into(),
        12 | 13 => json!([]),
        14 => json!([null]),
        15 | 16 => json!({}),
        // JavaScript cannot turn it into text, and Python cannot use it as a key.
        17..=19 => json!({"toString": 1}),
        20 => json!({"__proto__": null, "length": -1}),
        pick => EXTREMES[usize::from(pick) % EXTREMES.len()].into(),
    }
}
