//! The typed structures into which Codex reads a server's messages.
//!
//! One field of the wrong type makes the whole message unreadable; unknown fields are forgotten.

use serde_json::{Map, Value};

#[derive(Clone, Copy)]
pub(super) enum Form {
    Any,
    Text,
    Flag,
    Count,
    Integer,
    Number,
    Object,
    Word(&'static [&'static str]),
    List(&'static Form),
    Record(&'static [Field]),
    /// The first that fits.
    Either(&'static [Form]),
}

/// A name, with `?` after it if the field may be absent or null, and a form.
pub(super) type Field = (&'static str, Form);

pub(super) const ICONS: Field = (
    "icons?",
    Form::List(&Form::Record(&[
        ("src", Form::Text),
        ("mimeType?", Form::Text),
        ("sizes?", Form::List(&Form::Text)),
        ("theme?", Form::Word(&["light", "dark"])),
    ])),
);
pub(super) const META: Field = ("_meta?", Form::Object);

/// The value as Codex keeps it, or the JSON pointer of what it cannot read.
pub(super) fn read(form: Form, value: &Value) -> Result<Value, String> {
    let fits = match (form, value) {
        (Form::List(item), Value::Array(items)) => {
            let read = |(index, one)| read(*item, one).map_err(|at| format!("/{index}{at}"));
            return items.iter().enumerate().map(read).collect();
        }
        (Form::Record(fields), Value::Object(object)) => return read_record(fields, object),
        (Form::Either(forms), _) => {
            return forms.iter().find_map(|form| read(*form, value).ok()).ok_or_else(String::new);
        }
        (Form::List(_) | Form::Record(_), _) => false,
        (Form::Any, _) => true,
        (Form::Text, _) => value.is_string(),
        (Form::Flag, _) => value.is_boolean(),
        (Form::Count, _) => value.is_u64(),
        (Form::Integer, _) => value.is_i64(),
        (Form::Number, _) => value.is_number(),
        (Form::Object, _) => value.is_object(),
        (Form::Word(words), _) => words.iter().any(|word| value == word),
    };
    if fits { Ok(value.clone()) } else { Err(String::new()) }
}

fn read_record(fields: &[Field], object: &Map<String, Value>) -> Result<Value, String> {
    let mut kept = Map::new();
    for (label, form) in fields {
        let name = label.trim_end_matches('?');
        let value = object.get(name).unwrap_or(&Value::Null);
        if !(value.is_null() && label.ends_with('?')) {
            kept.insert(name.into(), read(*form, value).map_err(|at| format!("/{name}{at}"))?);
        }
    }
    Ok(kept.into())
}
