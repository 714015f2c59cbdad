//! Fills an argument with a value that the step before sent or got.

use serde_json::Value;

use super::case::Call;
use crate::values::generate::is_harmless;

const MOST_LENT: usize = 256;
const LONGEST_LENT: usize = 256;

/// The arguments of `call`, with one of the values in `lent` at the pointer `into`.
pub(super) fn arguments(call: &Call, into: &str, pick: usize, lent: &[Value]) -> Value {
    let mut arguments = call.arguments.clone();
    if let Some(place) = arguments.pointer_mut(into) {
        let mut offered = Vec::new();
        lent.iter().for_each(|value| scalars("", value, &mut offered));
        offered.retain(|(_, value)| std::mem::discriminant(value) == std::mem::discriminant(place));
        // `noteId` is most likely to be filled from `id` or `note_id`.
        let wanted = letters(into.trim_end_matches(|c: char| c.is_ascii_digit() || c == '/'));
        let has_like_name = |name: &str| {
            !name.is_empty() && wanted.trim_end_matches('s').ends_with(name.trim_end_matches('s'))
        };
        if !pick.is_multiple_of(4) && offered.iter().any(|(name, _)| has_like_name(name)) {
            offered.retain(|(name, _)| has_like_name(name));
        }
        if !offered.is_empty() {
            *place = offered.swap_remove(pick / 4 % offered.len()).1;
            call.operation.shorten(&mut arguments);
        }
    }
    arguments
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
