//! The headers that repeat parts of a request's body, from 2026-07-28 on.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub(crate) const METHOD: &str = "Mcp-Method";
pub(crate) const NAME: &str = "Mcp-Name";
const PARAM_PREFIX: &str = "Mcp-Param-";
pub(crate) const ANNOTATION: &str = "x-mcp-header";

const LARGEST_INTEGER: f64 = ((1u64 << 53) - 1) as f64;
const BASE64_PREFIX: &str = "=?base64?";
const BASE64_SUFFIX: &str = "?=";

/// The member of the params that `Mcp-Name` repeats for this method.
pub(crate) fn named_by(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

/// The header's name and the argument, for each annotated property that `arguments` gives.
pub(crate) fn params<'a>(schema: &Value, arguments: &'a Value) -> Vec<(String, &'a Value)> {
    let mut found = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let Some(argument) = arguments.get(name).filter(|value| !value.is_null()) else { continue };
        match property[ANNOTATION].as_str() {
            Some(suffix) => found.push((format!("{PARAM_PREFIX}{suffix}"), argument)),
            None => found.extend(params(property, argument)),
        }
    }
    found
}

/// A value as the text that a header stands for, if it has one.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        // A whole number that the body spells `1.0` is an integer all the same.
        Value::Number(number) => (number.as_f64())
            .filter(|number| number.fract() == 0.0 && number.abs() <= LARGEST_INTEGER)
            .map(|number| number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// `text` as a header's value: as it stands where that is safe.
pub(crate) fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
        && !text.is_empty()
        && text.trim() == text
        && !is_base64(text);
    if is_plain { text.to_owned() } else { to_base64(text) }
}

pub(crate) fn to_base64(text: &str) -> String {
    format!("{BASE64_PREFIX}{}{BASE64_SUFFIX}", BASE64_STANDARD.encode(text))
}

fn is_base64(value: &str) -> bool {
    value.starts_with(BASE64_PREFIX) && value.ends_with(BASE64_SUFFIX)
}

/// The text that a header's value stands for; `None` if the value is not legal.
pub(crate) fn decode(value: &str) -> Option<String> {
    match value.strip_prefix(BASE64_PREFIX).and_then(|rest| rest.strip_suffix(BASE64_SUFFIX)) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => value.is_ascii().then(|| value.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn encodes_only_what_a_header_cannot_carry() {
        assert_eq!(encode("north 2"), "north 2");
        assert_eq!(encode("é"), "=?base64?w6k=?=");
        for text in [" a", "a\nb", "é", "=?base64?a?="] {
            assert_ne!(encode(text), text);
            assert_eq!(decode(&encode(text)).as_deref(), Some(text));
        }
    }

    #[test]
    fn finds_nested_arguments_and_leaves_out_null() {
        let marked = |name| json!({ANNOTATION: name});
        let schema =
            json!({"properties": {"a": marked("A"), "b": {"properties": {"c": marked("C")}}}});
        let arguments = json!({"a": null, "b": {"c": 7}});
        assert_eq!(params(&schema, &arguments), [("Mcp-Param-C".to_owned(), &json!(7))]);
    }
}
