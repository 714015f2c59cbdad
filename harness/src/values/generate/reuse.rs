//! Changing a value that already exists, under the same safety rules as making one.

use serde_json::Value;

use super::position::Position;
use super::safety::{is_harmless, is_inside};
use crate::spec::pointer::child;
use crate::spec::schema::Schema;

/// The pointers of the scalars in `value` that may hold any harmless scalar: those that are no
/// path, address, command or process id.
pub(crate) fn free_scalars(schema: &Schema, value: &Value) -> Vec<String> {
    let mut found = Vec::new();
    collect(&Position::of(schema), value, "", &mut found);
    found
}

/// A value from elsewhere, with whatever is unsafe to send replaced from `plain` or left out.
pub(crate) fn sanitized(schema: &Schema, value: &Value, plain: &Value) -> Option<Value> {
    sanitize(&Position::of(schema), value, Some(plain))
}

fn collect(at: &Position<'_>, value: &Value, pointer: &str, found: &mut Vec<String>) {
    match value {
        _ if at.depth > 0 && at.purpose.is_sensitive() => {}
        Value::Object(_) | Value::Array(_) => {
            let most = if value.is_array() { 4 } else { usize::MAX };
            for (step, at, inner) in at.children(value).take(most) {
                collect(&at, inner, &child(pointer, &step), found);
            }
        }
        _ => found.push(pointer.to_owned()),
    }
}

fn sanitize(at: &Position<'_>, value: &Value, plain: Option<&Value>) -> Option<Value> {
    match value {
        Value::Object(members) => {
            let kept = members.iter().filter(|(name, _)| is_harmless(name));
            let kept = kept.filter_map(|(name, member)| {
                let plain = plain.and_then(|plain| plain.get(name));
                Some((name.clone(), sanitize(&at.member(name), member, plain)?))
            });
            Some(Value::Object(kept.collect()))
        }
        Value::Array(items) => {
            let plain = plain.and_then(|plain| plain.get(0));
            let kept = items.iter().enumerate();
            Some(kept.filter_map(|(index, item)| sanitize(&at.item(index), item, plain)).collect())
        }
        Value::String(text) if at.purpose.is_path() && is_inside(text) => Some(value.clone()),
        _ if at.purpose.is_sensitive() => plain.cloned(),
        Value::String(text) if !is_harmless(text) => plain.cloned(),
        _ => Some(value.clone()),
    }
}
