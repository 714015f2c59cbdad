//! Walks the parts of a JSON Schema that hosts look into.

use serde_json::{Map, Value};

pub(crate) const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
pub(crate) const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// The way from a schema to one directly inside it.
pub(crate) struct Edge<'a> {
    pub(crate) keyword: &'a str,
    member: Option<String>,
}

impl Edge<'_> {
    /// The JSON pointer of the inner schema, given that of the outer.
    pub(crate) fn pointer(&self, outer: &str) -> String {
        let member =
            self.member.iter().map(|name| format!("/{}", crate::spec::pointer::escape_token(name)));
        format!("{outer}/{}{}", self.keyword, member.collect::<String>())
    }
}

/// The schema and every one inside it, each with its JSON pointer.
pub(crate) fn all(schema: &Value) -> Vec<(String, &Value)> {
    let mut found = vec![("#".to_owned(), schema)];
    let mut next = 0;
    while let Some((at, outer)) = found.get(next).cloned() {
        found.extend(children(outer).map(|(edge, inner)| (edge.pointer(&at), inner)));
        next += 1;
    }
    found
}

pub(crate) fn children(schema: &Value) -> impl Iterator<Item = (Edge<'_>, &Value)> {
    schema.as_object().into_iter().flatten().flat_map(|(keyword, value)| match value {
        _ if holds_one(keyword, value) => vec![(Edge { keyword, member: None }, value)],
        Value::Object(all) if holds_named(keyword) => members(keyword, all),
        Value::Array(all) if COMBINATORS.contains(&&**keyword) => members(keyword, (0..).zip(all)),
        _ => Vec::new(),
    })
}

pub(crate) fn children_mut(
    schema: &mut Map<String, Value>,
) -> impl Iterator<Item = (Edge<'_>, &mut Value)> {
    schema.iter_mut().flat_map(|(keyword, value)| match (holds_one(keyword, value), value) {
        (true, one) => vec![(Edge { keyword, member: None }, one)],
        (_, Value::Object(all)) if holds_named(keyword) => members(keyword, all),
        (_, Value::Array(all)) if COMBINATORS.contains(&&**keyword) => {
            members(keyword, (0..).zip(all))
        }
        _ => Vec::new(),
    })
}

fn holds_one(keyword: &str, value: &Value) -> bool {
    // As a boolean it is a switch, which hosts do not treat as a schema.
    keyword == "items" || keyword == "additionalProperties" && !value.is_boolean()
}

fn holds_named(keyword: &str) -> bool {
    keyword == "properties" || DEFINITIONS.contains(&keyword)
}

fn members<V>(
    keyword: &str,
    all: impl IntoIterator<Item = (impl ToString, V)>,
) -> Vec<(Edge<'_>, V)> {
    let edge = |member: String| Edge { keyword, member: Some(member) };
    all.into_iter().map(|(member, value)| (edge(member.to_string()), value)).collect()
}
