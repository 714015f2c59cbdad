//! What one line of the protocol holds.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Id;

/// One line, classified. Nesting of any depth is read without recursion.
#[derive(Debug)]
pub enum Frame<'a> {
    Blank,
    NotUtf8,
    NotJson,
    /// Valid JSON that is no object, and no array at the top level.
    NotObject,
    Object(Envelope<'a>),
    Batch(Vec<Frame<'a>>),
}

impl<'a> Frame<'a> {
    pub fn parse(line: &'a [u8]) -> Self {
        let Ok(text) = str::from_utf8(line) else { return Self::NotUtf8 };
        let text = text.trim_matches([' ', '\t', '\r', '\n']);
        let parsed = match text.as_bytes().first() {
            None => return Self::Blank,
            Some(b'{') => serde_json::from_str(text).map(Self::Object),
            Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(text)
                .map(|elements| Self::Batch(elements.into_iter().map(Self::element).collect())),
            Some(_) => serde_json::from_str::<&RawValue>(text).map(|_| Self::NotObject),
        };
        parsed.unwrap_or(Self::NotJson)
    }

    fn element(element: &'a RawValue) -> Self {
        serde_json::from_str(element.get()).map_or(Self::NotObject, Self::Object)
    }
}

/// The members of a message, in order and as written.
#[derive(Debug)]
pub struct Envelope<'a> {
    members: Vec<(&'a RawValue, &'a RawValue)>,
}

impl<'a> Envelope<'a> {
    /// The JSON text of a member. Of duplicates, the last counts, as in most parsers.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.all(name).next_back()
    }

    /// `None` when the member is absent; a null id is an [`Id`] like any other.
    pub fn id(&self) -> Option<Id> {
        self.get("id").map(Id::from_json)
    }

    /// The first of JSON-RPC's own members that appears more than once.
    pub fn duplicate(&self) -> Option<&'static str> {
        ["jsonrpc", "id", "method", "params", "result", "error"]
            .into_iter()
            .find(|name| self.all(name).nth(1).is_some())
    }

    /// How many members were written, counting a repeated key each time.
    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &'a str> {
        let named = self.members.iter().filter(move |(key, _)| key_is(key.get(), name));
        named.map(|(_, value)| value.get())
    }
}

fn key_is(key: &str, name: &str) -> bool {
    // An escape takes at least one byte more than its character.
    let may_be_escaped = key.len() > name.len() + 2 && key.as_bytes().contains(&b'\\');
    key.get(1..key.len().saturating_sub(1)) == Some(name)
        || may_be_escaped && serde_json::from_str::<String>(key).is_ok_and(|key| key == name)
}

/// Writes the message back, with only the white space between its members lost.
impl fmt::Display for Envelope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (key, value)) in self.members.iter().enumerate() {
            write!(f, "{}{key}:{value}", if index == 0 { "" } else { "," })?;
        }
        f.write_str("}")
    }
}

impl<'de> Deserialize<'de> for Envelope<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Envelope<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
                let mut members = Vec::with_capacity(4);
                while let Some(member) = map.next_entry()? {
                    members.push(member);
                }
                Ok(Envelope { members })
            }
        }

        deserializer.deserialize_map(Members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::IdKind;

    fn envelope(text: &str) -> Envelope<'_> {
        match Frame::parse(text.as_bytes()) {
            Frame::Object(envelope) => envelope,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn classifies_lines() {
        assert!(matches!(Frame::parse(b" \r"), Frame::Blank));
        assert!(matches!(Frame::parse(b"\xc3\x28"), Frame::NotUtf8));
        assert!(matches!(Frame::parse(b"{oops"), Frame::NotJson));
        assert!(matches!(Frame::parse(b"{} {}"), Frame::NotJson));
        assert!(matches!(Frame::parse(b"null"), Frame::NotObject));
        let Frame::Batch(elements) = Frame::parse(b"[{}, [], 1]") else { panic!() };
        assert!(matches!(elements[..], [Frame::Object(_), Frame::NotObject, Frame::NotObject]));
    }

    #[test]
    fn tells_an_absent_id_from_a_null_one() {
        assert_eq!(envelope("{}").id(), None);
        assert_eq!(envelope(r#"{"id":null}"#).id().unwrap().kind(), IdKind::Null);
    }

    #[test]
    fn keeps_duplicates_and_spelling() {
        let text = r#"{"id":1,"\u0069d":9007199254740993}"#;
        assert_eq!(envelope(text).duplicate(), Some("id"));
        assert_eq!(envelope(text).get("id"), Some("9007199254740993"));
        assert_eq!(envelope(text).to_string(), text);
    }

    #[test]
    fn reads_any_depth() {
        let deep = format!(r#"{{"id":1,"result":{}{}}}"#, "[".repeat(200_000), "]".repeat(200_000));
        assert_eq!(envelope(&deep).get("id"), Some("1"));
    }
}
