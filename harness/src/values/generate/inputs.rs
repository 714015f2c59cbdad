//! The strings in a tool's arguments that are paths, or might be.

use serde_json::Value;

use super::hints::{self, PathKind, Purpose};
use super::position::Position;
use crate::spec::pointer::child;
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
    let mut found = Vec::new();
    collect(tool, &Position::of(schema), arguments, ("", ""), &mut found);
    found
}

fn collect(
    tool: &str,
    place: &Position,
    value: &Value,
    at: (&str, &str),
    found: &mut Vec<TextInput>,
) {
    let (pointer, name) = at;
    if value.is_string() {
        found.push(TextInput {
            pointer: pointer.into(),
            name: name.into(),
            role: role(place, tool),
        });
    }
    let most = if value.is_array() { 1 } else { usize::MAX };
    for (step, place, inner) in place.children(value).take(most) {
        let name = if value.is_array() { name } else { &step };
        collect(tool, &place, inner, (&child(pointer, &step), name), found);
    }
}

fn role(place: &Position<'_>, tool: &str) -> Role {
    match place.purpose {
        Purpose::Path(_) if !place.is_path() => Role::Other,
        Purpose::Path(PathKind::Root | PathKind::Folder) => Role::Folder,
        Purpose::Path(PathKind::Either) if hints::bare_path(tool) == PathKind::Folder => {
            Role::Folder
        }
        Purpose::Path(_) => Role::File,
        Purpose::Unknown if place.possible.listed("enum").next().is_none() => Role::Unknown,
        _ => Role::Other,
    }
}
