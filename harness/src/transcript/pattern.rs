//! What a message must look like: JSON in which some strings are matchers.

use std::collections::HashMap;
use std::fmt;

use mcp_assay_wire::{Frame, Id, IdKind};
use serde_json::{Value, json};

use super::template::{Bindings, Template, is_name};
use crate::judge::Message;
use crate::spec::pointer::{leaves, nodes, split_first, strings};
use crate::text::{brief, printable_json};
use crate::values::excerpt;
use crate::values::nested::{self, JSON_TEXT};

/// As the last element of an array: any number of further elements.
const MORE: &str = "{more}";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern(pub(super) Value);

#[derive(Debug)]
enum Matcher<'a> {
    Any,
    Absent,
    Type(&'a str),
    Contains(&'a str),
    Lacks(&'a str),
    Capture(&'a str),
    Text(&'a str),
}

/// The outcome of matching: what was captured, or where the message differs.
pub(crate) type Matched = Result<HashMap<String, Value>, String>;

impl Pattern {
    /// Adds the capture of what stands at `pointer` in `message`.
    pub(super) fn capture(&mut self, name: &str, message: &Value, pointer: &str) {
        insert(&mut self.0, message, pointer, format!("{{capture {name}}}"));
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let value: Value = serde_json::from_str(text)
            .map_err(|cause| format!("the pattern is not JSON: {cause}"))?;
        if !matches!(Frame::parse(text.as_bytes()), Frame::Object(_)) {
            return Err("a pattern is a JSON object".into());
        }
        strings(&value).try_for_each(|text| Template::parse(text, false).map(drop))?;
        let pattern = Self(value);
        if let Some(broken) = pattern.expressions().find(|it| excerpt::compile(it).is_err()) {
            return Err(format!("`{}` is not a regular expression", brief(broken)));
        }
        Ok(pattern)
    }

    /// The regular expressions with which it looks into text.
    pub(super) fn expressions(&self) -> impl Iterator<Item = &str> {
        let keys = nodes(&self.0).filter_map(Value::as_object).flat_map(|members| members.keys());
        keys.filter_map(|key| nested::pattern_of(key))
    }

    /// The id of the request whose reply this describes, if it names one.
    pub(crate) fn reply_to(&self) -> Option<Id> {
        let id = self.0.get("id").filter(|_| self.0.get("method").is_none())?;
        let literal = id.as_str().is_none_or(|text| !text.contains('{'));
        Some(Id::from_json(&id.to_string())).filter(|id| literal && id.kind() != IdKind::Null)
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.0["method"].as_str()
    }

    pub(crate) fn matches(&self, message: &Message, bindings: &Bindings<'_>) -> Matched {
        let mut matching = Matching { bindings, captured: HashMap::new() };
        matching.compare(&self.0, Some(&message.value), "")?;
        Ok(matching.captured)
    }

    pub(super) fn uses(&self) -> Vec<String> {
        let templates = strings(&self.0).flat_map(|text| Template::parse(text, false));
        templates.flat_map(|template| template.uses()).collect()
    }

    pub(crate) fn captures(&self) -> Vec<String> {
        self.capture_places().into_iter().map(|(name, _)| name).collect()
    }

    /// The name of each capture, with its pointer into the message.
    pub(crate) fn capture_places(&self) -> Vec<(String, String)> {
        let capture = |(at, leaf): (String, &Value)| match Matcher::read(leaf.as_str()?) {
            Matcher::Capture(name) => Some((name.to_owned(), at)),
            _ => None,
        };
        leaves(&self.0, String::new()).into_iter().filter_map(capture).collect()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The members that say which message this is come first.
        let mut members: Vec<_> = self.0.as_object().into_iter().flatten().collect();
        members.sort_by_key(|(name, _)| !matches!(name.as_str(), "id" | "method"));
        let members = members.into_iter().map(|(name, value)| {
            format!("{}:{}", json_line(&name.as_str().into()), json_line(value))
        });
        write!(f, "{{{}}}", members.collect::<Vec<_>>().join(","))
    }
}

pub(super) fn json_line(value: &Value) -> String {
    printable_json(&value.to_string())
}

impl<'a> Matcher<'a> {
    fn read(text: &'a str) -> Self {
        let inside = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or("");
        match inside.split_once(' ').unwrap_or((inside, "")) {
            ("any", "") => Self::Any,
            ("absent", "") => Self::Absent,
            (name @ ("string" | "number" | "boolean" | "object" | "array"), "") => Self::Type(name),
            ("contains", part) if !part.is_empty() => Self::Contains(part),
            ("lacks", part) if !part.is_empty() => Self::Lacks(part),
            ("capture", name) if is_name(name) => Self::Capture(name),
            _ => Self::Text(text),
        }
    }
}

struct Matching<'a> {
    bindings: &'a Bindings<'a>,
    captured: HashMap<String, Value>,
}

impl Matching<'_> {
    fn compare(&mut self, pattern: &Value, value: Option<&Value>, at: &str) -> Result<(), String> {
        let fits = match (pattern, value) {
            (Value::String(text), _) => self.satisfies(&Matcher::read(text), value)?,
            (Value::Object(wanted), Some(Value::Object(members))) => {
                return wanted.iter().try_for_each(|(name, pattern)| {
                    self.compare(pattern, members.get(name), &format!("{at}/{name}"))
                });
            }
            (Value::Object(wanted), Some(text @ Value::String(_)))
                if !wanted.is_empty() && wanted.keys().all(|key| leads_into_text(key)) =>
            {
                return wanted.iter().try_for_each(|(key, pattern)| {
                    self.compare(
                        pattern,
                        nested::child(text, key).as_deref(),
                        &format!("{at}/{key}"),
                    )
                });
            }
            (Value::Array(wanted), Some(Value::Array(elements))) => {
                let open_ended = wanted.last().is_some_and(|last| last == MORE);
                let wanted = &wanted[..wanted.len() - usize::from(open_ended)];
                for (index, pattern) in wanted.iter().enumerate() {
                    self.compare(pattern, elements.get(index), &format!("{at}/{index}"))?;
                }
                open_ended || elements.len() <= wanted.len()
            }
            (Value::Number(wanted), Some(Value::Number(number))) => {
                wanted.as_f64() == number.as_f64()
            }
            _ => Some(pattern) == value,
        };
        if fits {
            return Ok(());
        }
        let seen = value.map_or("absent".to_owned(), brief);
        Err(format!("{at} is {seen}, not {}", brief(pattern)))
    }

    fn satisfies(&mut self, matcher: &Matcher<'_>, value: Option<&Value>) -> Result<bool, String> {
        let Some(value) = value else {
            return Ok(matches!(matcher, Matcher::Absent | Matcher::Lacks(_)));
        };
        let has = |part: String| strings(value).any(|text| text.contains(&part));
        Ok(match matcher {
            Matcher::Any => true,
            Matcher::Absent => false,
            Matcher::Type("string") => value.is_string(),
            Matcher::Type("number") => value.is_number(),
            Matcher::Type("boolean") => value.is_boolean(),
            Matcher::Type("object") => value.is_object(),
            Matcher::Type(_) => value.is_array(),
            Matcher::Contains(part) => has(self.expand(part)?),
            Matcher::Lacks(part) => !has(self.expand(part)?),
            Matcher::Capture(name) => {
                self.captured.insert((*name).to_owned(), value.clone());
                true
            }
            Matcher::Text(text) if text.starts_with("{json $") => {
                self.expand(text)?.parse::<Value>().is_ok_and(|wanted| wanted == *value)
            }
            Matcher::Text(text) => *value == self.expand(text)?,
        })
    }

    fn expand(&self, text: &str) -> Result<String, String> {
        let bytes = Template::parse(text, false)?.expand_with(self.bindings, str::to_owned)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

fn leads_into_text(key: &str) -> bool {
    key == JSON_TEXT || nested::pattern_of(key).is_some()
}

/// Puts `matcher` at `pointer`, inside objects and arrays that follow those of `value`.
fn insert(pattern: &mut Value, value: &Value, pointer: &str, matcher: String) -> Option<()> {
    let Some((token, rest)) = split_first(pointer) else {
        *pattern = matcher.into();
        return Some(());
    };
    let child = nested::child(value, &token)?;
    if !pattern.is_object() && !pattern.is_array() {
        *pattern = if value.is_array() { json!([MORE]) } else { json!({}) };
    }
    let Value::Array(items) = pattern else {
        return insert(&mut pattern[token], &child, rest, matcher);
    };
    let index: usize = token.parse().ok()?;
    while items.len() <= index + 1 {
        items.insert(items.len() - 1, "{any}".into());
    }
    insert(&mut items[index], &child, rest, matcher)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connect::workspace::Workspace;
    use crate::text::secrets::Secrets;

    fn matched(pattern: Value, value: Value) -> Matched {
        let (workspace, secrets) = (Workspace::create().unwrap(), Secrets::default());
        let captures = HashMap::from([("n".to_owned(), json!(7))]);
        let bindings = Bindings { workspace: &workspace, secrets: &secrets, captures: &captures };
        Pattern(pattern).matches(&Message { id: None, value, opaque: false }, &bindings)
    }

    #[test]
    fn matches_a_subset_and_captures() {
        let pattern = json!({
            "a": ["{string}", "{more}"], "b": "{absent}", "c": "{capture c}", "d": "{json $n}",
            "e": "{contains ell}", "f": "{lacks secret}", "g": "{{}any}",
        });
        let value = json!({"a": ["x", 1], "c": 2, "d": 7, "e": ["hello"], "g": "{any}", "z": 0});
        assert_eq!(matched(pattern, value).unwrap()["c"], 2);
    }

    #[test]
    fn captures_from_inside_prose() {
        let pattern = json!({"t": {r"{match #(\d+)}": "{capture a}", r"{match in (\w+)}": "p2"}});
        assert_eq!(matched(pattern.clone(), json!({"t": "Issue #7 is in p2."})).unwrap()["a"], "7");
        assert!(matched(pattern, json!({"t": "No such project in p2."})).is_err());
        assert!(Pattern::parse(r#"{"t":{"{match (}":"{any}"}}"#).is_err());
    }

    #[test]
    fn says_where_a_message_differs() {
        let differs = matched(json!({"a": {"b": [1]}}), json!({"a": {"b": [2]}}));
        assert_eq!(differs.unwrap_err(), "/a/b/0 is 2, not 1");
        assert!(matched(json!({"a": [1]}), json!({"a": [1, 2]})).is_err());
        assert!(matched(json!({"a": "{any}"}), json!({})).is_err());
    }
}
