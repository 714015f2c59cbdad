//! Walks the parts of a JSON Schema that hosts look into.

use serde_json::{Map, Value};

pub(crate) const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
pub(crate) const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// The way from a schema to one directly inside it.
#[derive(Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) keyword: &'static str,
    member: Option<String>,
}

impl Step {
    /// The JSON pointer of the inner schema, given that of the outer.
    pub(crate) fn from(&self, outer: &str) -> String {
        match &self.member {
            Some(member) => {
                let escaped = crate::spec::schema::escape_token(member);
                format!("{outer}/{}/{escaped}", self.keyword)
            }
            None => format!("{outer}/{}", self.keyword),
        }
    }
}

/// The schema and every one inside it, each with its JSON pointer.
pub(crate) fn all(schema: &Value) -> Vec<(String, &Value)> {
    let mut found = vec![("#".to_owned(), schema)];
    let mut next = 0;
    while let Some((at, outer)) = found.get(next).cloned() {
        found.extend(children(outer).map(|(step, inner)| (step.from(&at), inner)));
        next += 1;
    }
    found
}

pub(crate) fn children(schema: &Value) -> impl Iterator<Item = (Step, &Value)> {
    schema.as_object().into_iter().flatten().flat_map(|(keyword, value)| {
        match (holder(keyword, value), value) {
            (Some(Holder::Named(keyword)), Value::Object(all)) => members(keyword, all),
            (Some(Holder::Listed(keyword)), Value::Array(all)) => members(keyword, (0..).zip(all)),
            (Some(Holder::One(keyword)), one) => vec![(Step { keyword, member: None }, one)],
            _ => Vec::new(),
        }
    })
}

pub(crate) fn children_mut(
    schema: &mut Map<String, Value>,
) -> impl Iterator<Item = (Step, &mut Value)> {
    schema.iter_mut().flat_map(|(keyword, value)| match (holder(keyword, value), value) {
        (Some(Holder::Named(keyword)), Value::Object(all)) => members(keyword, all),
        (Some(Holder::Listed(keyword)), Value::Array(all)) => members(keyword, (0..).zip(all)),
        (Some(Holder::One(keyword)), one) => vec![(Step { keyword, member: None }, one)],
        _ => Vec::new(),
    })
}

enum Holder {
    Named(&'static str),
    Listed(&'static str),
    One(&'static str),
}

fn holder(keyword: &str, value: &Value) -> Option<Holder> {
    let among = |known: &[&'static str]| known.iter().copied().find(|known| *known == keyword);
    match keyword {
        "properties" => Some(Holder::Named("properties")),
        "items" => Some(Holder::One("items")),
        // As a boolean it is a switch, which hosts do not treat as a schema.
        "additionalProperties" if !value.is_boolean() => Some(Holder::One("additionalProperties")),
        _ => among(&DEFINITIONS).map(Holder::Named).or(among(&COMBINATORS).map(Holder::Listed)),
    }
}

fn members<V>(
    keyword: &'static str,
    all: impl IntoIterator<Item = (impl ToString, V)>,
) -> Vec<(Step, V)> {
    let step = |member: String| Step { keyword, member: Some(member) };
    all.into_iter().map(|(member, value)| (step(member.to_string()), value)).collect()
}
