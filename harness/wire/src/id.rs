//! Request ids, kept as written and compared by value.

use std::fmt;
use std::hash::{Hash, Hasher};

/// The largest integer that every JSON parser holds exactly.
const MAX_SAFE_INTEGER: u128 = (1 << 53) - 1;

/// The value of an `id` member. Two spellings of one value, such as `"a"` and `"\u0061"`, are equal.
#[derive(Clone, Debug)]
pub struct Id {
    written: Box<str>,
    value: IdValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    String,
    Integer,
    /// An integer that a double cannot hold exactly.
    LargeInteger,
    Null,
    /// A fraction, a boolean, an array or an object.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum IdValue {
    String(String),
    Integer(i128),
    /// The digits of an integer past `i128`.
    Huge(Box<str>),
    Other(Box<str>),
}

impl Id {
    /// Reads the JSON text of an id.
    pub fn from_json(written: &str) -> Self {
        let value = if let Ok(integer) = written.parse() {
            IdValue::Integer(integer)
        } else if let Ok(text) = serde_json::from_str(written) {
            IdValue::String(text)
        } else {
            match written.parse::<f64>() {
                Ok(_) if written.bytes().all(|byte| matches!(byte, b'-' | b'0'..=b'9')) => {
                    IdValue::Huge(written.into())
                }
                Ok(number) if number.fract() == 0.0 => {
                    let digits = format!("{number:.0}");
                    digits.parse().map_or_else(|_| IdValue::Huge(digits.into()), IdValue::Integer)
                }
                _ => IdValue::Other(written.into()),
            }
        };
        Self { written: written.into(), value }
    }

    pub fn as_written(&self) -> &str {
        &self.written
    }

    pub fn kind(&self) -> IdKind {
        match &self.value {
            IdValue::String(_) => IdKind::String,
            IdValue::Integer(n) if n.unsigned_abs() <= MAX_SAFE_INTEGER => IdKind::Integer,
            IdValue::Integer(_) | IdValue::Huge(_) => IdKind::LargeInteger,
            IdValue::Other(text) if &**text == "null" => IdKind::Null,
            IdValue::Other(_) => IdKind::Other,
        }
    }

    /// Whether `other` is this id after a careless conversion: quoted, unquoted, rounded or cut.
    pub fn resembles(&self, other: &Self) -> bool {
        let number = |id: &Self| id.written.trim_matches('"').parse::<f64>().ok();
        match (number(self), number(other)) {
            (Some(own), Some(theirs)) => {
                let exact = self.written.parse::<i64>().ok();
                let narrowed = exact.map(|id| [f64::from(id as i32), f64::from(id as u32)]);
                own.trunc() == theirs.trunc()
                    || narrowed.is_some_and(|ids| ids.contains(&theirs))
                    || own.abs() > MAX_SAFE_INTEGER as f64 && (own / theirs - 1.0).abs() < 1e-9
            }
            _ => self.written.trim_matches('"') == other.written.trim_matches('"'),
        }
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self { written: number.to_string().into(), value: IdValue::Integer(number.into()) }
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compares_by_value() {
        assert_eq!(Id::from_json(r#""é""#), Id::from_json(r#""\u00e9""#));
        assert_eq!(Id::from_json("7.0"), Id::from(7));
        assert_ne!(Id::from_json(r#""7""#), Id::from(7));
    }

    #[test]
    fn an_integer_may_have_any_length() {
        assert_ne!(Id::from_json("1e40"), Id::from_json("2e40"));
        assert_eq!(Id::from_json("1e40"), Id::from_json("1e+40"));
        assert_eq!(Id::from_json(&"9".repeat(400)).kind(), IdKind::LargeInteger);
    }

    #[test]
    fn recognises_careless_conversions() {
        let large = Id::from_json("9007199254740993");
        let rounded = Id::from_json("9007199254740992");
        assert_eq!(large.kind(), IdKind::LargeInteger);
        assert!(large != rounded && large.resembles(&rounded));
        assert!(Id::from(7).resembles(&Id::from_json(r#""7""#)));
        assert!(!Id::from(7).resembles(&Id::from(8)));
    }
}
