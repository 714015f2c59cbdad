//! The typed structures into which Codex reads a server's messages.
//!
//! One field of the wrong type makes the whole message unreadable; unknown fields are forgotten.

use serde_json::{Map, Value};

use FieldType::*;

#[derive(Clone, Copy)]
pub(super) enum FieldType {
    Any,
    Text,
    Flag,
    Count,
    Integer,
    Number,
    Object,
    Word(&'static [&'static str]),
    List(&'static FieldType),
    Record(&'static [Field]),
    /// The first that fits.
    Either(&'static [FieldType]),
}

/// A name, with `?` after it if the field may be absent or null, and its type.
pub(super) type Field = (&'static str, FieldType);

const ICON: FieldType = Record(&[
    ("src", Text),
    ("mimeType?", Text),
    ("sizes?", List(&Text)),
    ("theme?", Word(&["light", "dark"])),
]);
pub(super) const ICONS: Field = ("icons?", List(&ICON));
pub(super) const META: Field = ("_meta?", Object);

/// The value as Codex keeps it, or the JSON pointer of what it cannot read.
pub(super) fn read(kind: FieldType, value: &Value) -> Result<Value, String> {
    let fits = match (kind, value) {
        (List(item), Value::Array(items)) => {
            let read = |(index, one)| read(*item, one).map_err(|at| format!("/{index}{at}"));
            return items.iter().enumerate().map(read).collect();
        }
        (Record(fields), Value::Object(object)) => return read_record(fields, object),
        (Either(kinds), _) => {
            return kinds.iter().find_map(|kind| read(*kind, value).ok()).ok_or_else(String::new);
        }
        (List(_) | Record(_), _) => false,
        (Any, _) => true,
        (Text, _) => value.is_string(),
        (Flag, _) => value.is_boolean(),
        (Count, _) => value.is_u64(),
        (Integer, _) => value.is_i64(),
        (Number, _) => value.is_number(),
        (Object, _) => value.is_object(),
        (Word(words), _) => words.iter().any(|word| value == word),
    };
    if fits { Ok(value.clone()) } else { Err(String::new()) }
}

fn read_record(fields: &[Field], object: &Map<String, Value>) -> Result<Value, String> {
    let mut kept = Map::new();
    for (label, kind) in fields {
        let name = label.trim_end_matches('?');
        let value = object.get(name).unwrap_or(&Value::Null);
        if !(value.is_null() && label.ends_with('?')) {
            kept.insert(name.into(), read(*kind, value).map_err(|at| format!("/{name}{at}"))?);
        }
    }
    Ok(kept.into())
}
