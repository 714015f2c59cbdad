//! The strings in a tool's arguments that are paths, or might be.

use serde_json::Value;

use super::hints::{self, Entry, Purpose};
use super::place::Place;
use crate::spec::schema::Schema;

#[derive(Debug)]
pub(crate) struct TextInput {
    pub pointer: String,
    /// The member that holds it, or the list that it is in.
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    File,
    Folder,
    /// Nothing says what it is for.
    Unknown,
    Other,
}

/// Every string in `arguments`, taking only the first item of each list.
pub(crate) fn text_inputs(tool: &str, schema: &Schema, arguments: &Value) -> Vec<TextInput> {
    let root = Place::root(Some(schema), "", schema.source());
    let mut pending = vec![(root, arguments, String::new(), "")];
    let mut inputs = Vec::new();
    while let Some((place, value, pointer, name)) = pending.pop() {
        match value {
            Value::Object(members) => pending.extend(members.iter().rev().map(|(name, member)| {
                let step = crate::spec::schema::escape_token(name);
                (place.member(name), member, format!("{pointer}/{step}"), name.as_str())
            })),
            Value::Array(items) => {
                pending
                    .extend(items.first().map(|item| (place.item(0), item, pointer + "/0", name)));
            }
            Value::String(_) => {
                inputs.push(TextInput { pointer, name: name.to_owned(), role: role(&place, tool) });
            }
            _ => {}
        }
    }
    inputs
}

fn role(place: &Place<'_>, tool: &str) -> Role {
    match place.purpose {
        Purpose::Path(_) if !place.is_path() => Role::Other,
        Purpose::Path(Entry::Root | Entry::Folder) => Role::Folder,
        Purpose::Path(Entry::Either) if hints::subject(tool) == Entry::Folder => Role::Folder,
        Purpose::Path(_) => Role::File,
        Purpose::Unknown if place.possible.listed("enum").next().is_none() => Role::Unknown,
        _ => Role::Other,
    }
}
