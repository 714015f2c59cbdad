//! Finds a call that runs long enough for something to happen during it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::engine::Lab;
use crate::generate::Generator;
use crate::judge::Tool;
use crate::plan::Permission;
use crate::schema::Schema;

const WANTED: Duration = Duration::from_millis(400);

/// The params of a call that takes a moment, and how long. Its tool has an argument that reads as a
/// duration, or else was slow when first called.
pub(crate) fn slow_call(lab: &mut Lab<'_>) -> Option<(Value, Duration)> {
    if let Some(params) = lab.tools(Permission::Freely).into_iter().find_map(lasting) {
        return Some((params, WANTED));
    }
    let slow = lab
        .first_calls()
        .iter()
        .filter(|call| call.is_repeatable() && !call.asked && call.elapsed >= WANTED / 2);
    slow.min_by_key(|call| call.elapsed).map(|call| (call.params(), call.elapsed))
}

pub(super) fn has_duration(schema: &Schema) -> bool {
    duration(schema).is_some()
}

/// The name of the argument that says how long the tool takes, and its units per second.
pub(crate) fn duration(schema: &Schema) -> Option<(&String, f64)> {
    let mut properties = schema.source()["properties"].as_object()?.iter();
    properties.find_map(|(name, property)| Some((name, units_per_second(name, property)?)))
}

fn lasting(tool: &Tool) -> Option<Value> {
    let schema = tool.input_schema()?;
    let (name, per_second) = duration(schema)?;
    let mut arguments =
        Generator::new(0).for_tool(&tool.name).minimal(schema).filter(Value::is_object)?;
    let exact = WANTED.as_secs_f64() * per_second;
    let lengths = [json!(exact), json!(exact.ceil() as u64)];
    // An integer is tried first where it is exact, since `400.0` is no integer to some parsers.
    let mut lengths = lengths.into_iter().skip(usize::from(exact.fract() == 0.0));
    lengths.find_map(|length| {
        arguments[name] = length;
        schema.accepts(&arguments).then(|| json!({"name": tool.name, "arguments": arguments}))
    })
}

/// `None` unless the property says how long the tool takes. A timeout only limits that.
fn units_per_second(name: &str, property: &Value) -> Option<f64> {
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
