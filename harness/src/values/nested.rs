//! JSON pointers that go on inside JSON text and prose, which is how many tools return their results.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::excerpt;
use crate::spec::pointer;

/// The token that leads from a string into the object or array that it holds as text.
pub(crate) const JSON_TEXT: &str = "{json}";
/// Each leaf has a copy of the names above it, and a server may make those very long.
const LONGEST_POINTER: usize = 1024;

/// The object or array that `value` holds as text.
pub(crate) fn parse_text(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?).ok().filter(|it: &Value| it.is_object() || it.is_array())
}

/// The regular expression of a `{match …}` token, which leads from a string to a part of it.
pub(crate) fn pattern_of(token: &str) -> Option<&str> {
    token.strip_prefix("{match ")?.strip_suffix('}')
}

/// A pointer to `text[span]`, where `text` stands at `pointer`. It also leads to the value that
/// takes this one's place in a text that is worded alike.
pub(crate) fn inside_text(pointer: &str, text: &str, span: Range<usize>) -> Option<String> {
    Some(pointer::child(pointer, &format!("{{match {}}}", excerpt::describe(text, span)?)))
}

pub(crate) fn child<'a>(value: &'a Value, token: &str) -> Option<Cow<'a, Value>> {
    match value {
        Value::String(_) if token == JSON_TEXT => parse_text(value).map(Cow::Owned),
        Value::String(text) => Some(Cow::Owned(excerpt::find(text, pattern_of(token)?)?.into())),
        Value::Array(items) => items.get(token.parse::<usize>().ok()?).map(Cow::Borrowed),
        _ => value.get(token).map(Cow::Borrowed),
    }
}

pub(crate) fn get(value: &Value, pointer: &str) -> Option<Value> {
    let Some((token, rest)) = pointer::split_first(pointer) else { return Some(value.clone()) };
    get(&*child(value, &token)?, rest)
}

/// A scalar inside a value.
pub(crate) struct Leaf {
    pub pointer: String,
    /// That of the nearest member which holds it.
    pub name: String,
    pub value: Value,
}

/// The first `most` scalars in `value`, whose own pointer is `at`. `keep` sees every value on the
/// way with its name, and may leave out a whole branch.
pub(crate) fn leaves(
    value: &Value,
    at: &str,
    most: usize,
    keep: &dyn Fn(&str, &Value) -> bool,
) -> Vec<Leaf> {
    let mut walk = LeafWalk { found: Vec::new(), most, keep };
    walk.visit(value, at.to_owned(), "");
    walk.found
}

struct LeafWalk<'a> {
    found: Vec<Leaf>,
    most: usize,
    keep: &'a dyn Fn(&str, &Value) -> bool,
}

impl LeafWalk<'_> {
    fn visit(&mut self, value: &Value, pointer: String, name: &str) {
        if self.found.len() >= self.most || pointer.len() > LONGEST_POINTER {
            return;
        }
        match (value, parse_text(value)) {
            (_, Some(inner)) => self.visit(&inner, format!("{pointer}/{JSON_TEXT}"), name),
            _ if !(self.keep)(name, value) => {}
            (Value::Object(members), _) => members.iter().for_each(|(name, member)| {
                self.visit(member, pointer::child(&pointer, name), name)
            }),
            (Value::Array(items), _) => (items.iter().enumerate())
                .for_each(|(index, item)| self.visit(item, format!("{pointer}/{index}"), name)),
            _ => self.found.push(Leaf { pointer, name: name.to_owned(), value: value.clone() }),
        }
    }
}
