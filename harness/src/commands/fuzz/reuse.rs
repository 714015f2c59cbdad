//! Fills an argument with a value that the step before sent or got.

use std::mem::discriminant;

use serde_json::Value;

use super::case::Call;
use crate::judge::Message;
use crate::values::generate::is_harmless;
use crate::values::nested::{self, Leaf};

const MOST: usize = 256;
const LONGEST: usize = 256;

/// The harmless scalars that a call got and sent. The pointers of the former lead into its reply.
pub(super) fn offered(call: &Call, reply: &Message) -> Vec<Leaf> {
    let keep = |name: &str, value: &Value| {
        !matches!(name, "_meta" | "type" | "resultType")
            && value.as_str().is_none_or(|text| text.len() <= LONGEST && is_harmless(text))
    };
    let mut all = nested::leaves(reply.result().unwrap_or(&Value::Null), "/result", MOST, &keep);
    all.extend(nested::leaves(&call.arguments, "/sent", MOST - all.len(), &keep));
    all
}

/// One of the `offered` values that fits the argument of `call` at the pointer `into`.
pub(super) fn choose<'a>(
    call: &Call,
    into: &str,
    pick: usize,
    offered: &'a [Leaf],
) -> Option<&'a Leaf> {
    let kind = discriminant(call.arguments.pointer(into)?);
    let mut fitting: Vec<_> = offered.iter().filter(|it| discriminant(&it.value) == kind).collect();
    // `noteId` is most likely to be filled from `id` or `note_id`.
    let wanted = letters(into);
    let has_like_name = |leaf: &&Leaf| {
        let name = letters(&leaf.name);
        !name.is_empty() && wanted.trim_end_matches('s').ends_with(name.trim_end_matches('s'))
    };
    if !pick.is_multiple_of(4) && fitting.iter().any(has_like_name) {
        fitting.retain(has_like_name);
    }
    fitting.get((pick / 4).checked_rem(fitting.len())?).copied()
}

fn letters(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphabetic)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}
