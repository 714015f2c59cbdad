//! Values that come from elsewhere: an earlier step, the user's transcripts, or `assay.toml`.

use std::sync::Arc;

use serde_json::Value;

use super::case::{Call, Case, Step};
use super::subject::{Manner, Slot, Subject};
use crate::generate::{disarmed, is_harmless};
use crate::plan::Plan;
use crate::transcript::Transcript;

/// A recording is cut into cases of at most this many calls.
const RECORDED_STEPS: usize = 8;
const MOST_LENT: usize = 256;
const LONGEST_LENT: usize = 256;

/// The arguments of `call`, with what it borrows from the values in `lent`.
pub(super) fn arguments(call: &Call, lent: &[Value]) -> Value {
    let mut arguments = call.arguments.clone();
    if let Some(borrow) = &call.borrow
        && let Some(place) = arguments.pointer_mut(&borrow.into)
    {
        let mut offered = Vec::new();
        lent.iter().for_each(|value| scalars("", value, &mut offered));
        offered.retain(|(_, value)| std::mem::discriminant(value) == std::mem::discriminant(place));
        // `noteId` is most likely to be filled from `id` or `note_id`.
        let wanted =
            letters(borrow.into.trim_end_matches(|c: char| c.is_ascii_digit() || c == '/'));
        let is_namesake = |name: &str| {
            !name.is_empty() && wanted.trim_end_matches('s').ends_with(name.trim_end_matches('s'))
        };
        if borrow.pick % 4 > 0 && offered.iter().any(|(name, _)| is_namesake(name)) {
            offered.retain(|(name, _)| is_namesake(name));
        }
        if !offered.is_empty() {
            *place = offered.swap_remove(borrow.pick / 4 % offered.len()).1;
            call.subject.shorten(&mut arguments);
        }
    }
    arguments
}

/// The calls in the transcripts and the examples of the configuration, as far as they may be made.
pub(super) fn recorded(
    plan: &Plan,
    transcripts: &[Transcript],
    subjects: &[Arc<Subject>],
) -> Vec<Case> {
    let call = |method: &str, name: &str, arguments: &Value| {
        let subject = subjects.iter().find(|subject| {
            (subject.slot, subject.manner) == (Slot::Arguments, Manner::Usual)
                && (subject.method.as_str(), subject.label()) == (method, name)
        })?;
        let safe = disarmed(&subject.schema, arguments, &subject.full).filter(Value::is_object);
        let mut arguments = safe.unwrap_or(subject.least.clone());
        subject.shorten(&mut arguments);
        Some(Step::Call(Call::new(subject, arguments)))
    };
    let mut cases: Vec<Case> = Vec::new();
    for transcript in transcripts {
        let steps = transcript.steps.iter().filter_map(|step| {
            let message: Value = serde_json::from_str(step.to_string().strip_prefix("> ")?).ok()?;
            let params = &message["params"];
            call(message["method"].as_str()?, params["name"].as_str()?, &params["arguments"])
        });
        cases.extend(steps.collect::<Vec<_>>().chunks(RECORDED_STEPS).map(<[Step]>::to_vec));
    }
    for (name, tool) in &plan.config.tools {
        let examples = tool.examples.iter().map(|example| Value::Object(example.clone()));
        cases
            .extend(examples.filter_map(|example| Some(vec![call("tools/call", name, &example)?])));
    }
    cases
}

/// The harmless scalars in `value`, each with the letters of its name.
fn scalars(name: &str, value: &Value, found: &mut Vec<(String, Value)>) {
    match value {
        _ if found.len() >= MOST_LENT || matches!(name, "_meta" | "type" | "resultType") => {}
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| scalars(name, member, found))
        }
        Value::Array(items) => items.iter().for_each(|item| scalars(name, item, found)),
        Value::String(text) => match serde_json::from_str(text) {
            // Many tools return JSON as text.
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => scalars(name, &inner, found),
            _ if text.len() <= LONGEST_LENT && is_harmless(text) => {
                found.push((letters(name), value.clone()))
            }
            _ => {}
        },
        _ => found.push((letters(name), value.clone())),
    }
}

fn letters(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphabetic)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}
