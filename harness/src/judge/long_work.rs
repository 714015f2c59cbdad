//! Which calls may honestly take any time.

use serde_json::Value;

use super::Tool;

/// Past these, an argument could be the size of some work, even of work that grows steeply.
const SMALL_NUMBER: f64 = 16.0;
const SHORT_TEXT: usize = 1024;
const FEW_ITEMS: usize = 64;
const WORDS_OF_TIME: [&str; 9] =
    ["duration", "delay", "sleep", "wait", "timeout", "interval", "seconds", "minutes", "hours"];
const WORDS_OF_WAITING: [&str; 5] = ["delay", "sleep", "wait", "watch", "poll"];

/// Whether a call could have been asked for long work, or could be waiting for a network.
pub(super) fn may_take_long(tool: &Tool, arguments: &Value) -> bool {
    let has_word =
        |name: &str, words: &[&str]| words.iter().any(|word| name.to_lowercase().contains(word));
    let schema = &tool.definition["inputSchema"];
    let mut declared = tool.properties();
    let mut given = arguments.as_object().into_iter().flatten();
    let is_brief = |name: &str, property: &Value| {
        let in_milliseconds = units_per_second(name, property) == Some(1000.0);
        arguments[name].as_f64().is_some_and(|it| it == 0.0 || in_milliseconds && it <= 1000.0)
    };
    let is_told_to_be_brief = declared.clone().any(|(name, property)| is_brief(name, property));
    tool.hint("openWorldHint") != Some(false)
        || has_word(&tool.name, &WORDS_OF_WAITING) && !is_told_to_be_brief
        || declared.any(|(name, property)| {
            (has_word(name, &WORDS_OF_TIME) || units_per_second(name, property).is_some())
                && !is_brief(name, property)
        })
        || given.any(|(name, value)| {
            let property = &schema["properties"][name];
            is_large(value) && *value != property["default"] && !is_brief(name, property)
        })
}

fn is_large(value: &Value) -> bool {
    let is_large_number = |number: f64| number.abs() > SMALL_NUMBER;
    match value {
        Value::Number(number) => number.as_f64().is_none_or(is_large_number),
        Value::String(text) => text.len() > SHORT_TEXT || text.parse().is_ok_and(is_large_number),
        Value::Array(items) => items.len() > FEW_ITEMS || items.iter().any(is_large),
        Value::Object(members) => members.len() > FEW_ITEMS || members.values().any(is_large),
        Value::Null | Value::Bool(_) => false,
    }
}

/// `None` unless the property says how long the tool takes. A timeout only limits that.
pub(crate) fn units_per_second(name: &str, property: &Value) -> Option<f64> {
    let name = name.to_lowercase();
    let said =
        format!("{name} {}", property["description"].as_str().unwrap_or_default().to_lowercase());
    let is_duration =
        matches!(name.as_str(), "ms" | "millis" | "milliseconds" | "s" | "secs" | "seconds")
            || ["duration", "delay", "sleep", "wait"].iter().any(|word| name.contains(word));
    let in_milliseconds = name.ends_with("ms") || said.contains("milli") || said.contains(" ms");
    let is_number = property["type"] != "string" && property["type"] != "boolean";
    (is_duration && is_number).then_some(if in_milliseconds { 1000.0 } else { 1.0 })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Revision;

    #[test]
    fn long_work_needs_a_reason_in_the_arguments() {
        let may = |name: &str, properties: Value, arguments: Value| {
            let definition = json!({
                "name": name,
                "inputSchema": {"type": "object", "properties": properties},
                "annotations": {"openWorldHint": false},
            });
            may_take_long(&Tool::new(definition, Revision::MODERN), &arguments)
        };
        let (count, limit) = (json!({"n": {"type": "integer"}}), json!({"n": {"default": 50}}));
        assert!(!may("fibonacci", count.clone(), json!({"n": 1})));
        assert!(may("fibonacci", count, json!({"n": 50})));
        assert!(!may("search", limit, json!({"n": 50})));
        assert!(may("split", json!({}), json!({"parts": [{"text": "a".repeat(5000)}]})));
        let millis = json!({"ms": {"type": "number"}});
        assert!(!may("sleep", millis.clone(), json!({"ms": 400})));
        assert!(may("nap", millis, json!({})));
        assert!(may("wait_for_change", json!({}), json!({})));
    }
}
