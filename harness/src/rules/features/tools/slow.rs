//! Finds a call that takes a moment, such as one to cancel while it runs.

use crate::explore::destroys;
use crate::judge::units_per_second;
use crate::rules::prelude::*;

const WANTED: Duration = Duration::from_millis(400);

/// The params of a call that takes a moment, and how long. Its tool has an argument that reads as a
/// duration, or else was slow when first called.
pub(crate) fn slow_call(prober: &mut Prober<'_>) -> Option<(Value, Duration)> {
    let tools = prober.tools(Permission::Unlimited);
    if let Some(params) = tools.into_iter().find_map(|tool| call_that_lasts(prober, tool)) {
        return Some((params, WANTED));
    }
    // The way to a distant server and back is no time in which its tool runs.
    let (calls, least) =
        (prober.first_calls(), WANTED / 2 + prober.plan.timeouts().round_trip() * 2);
    let slow =
        calls.iter().filter(|call| call.is_repeatable() && !call.asked && call.elapsed >= least);
    slow.min_by_key(|call| call.elapsed).map(|call| (call.params(), call.elapsed))
}

/// The name of the argument that says how long the tool takes, and its units per second.
pub(crate) fn duration(schema: &Schema) -> Option<(&String, f64)> {
    let mut properties = schema.source()["properties"].as_object()?.iter();
    properties.find_map(|(name, property)| Some((name, units_per_second(name, property)?)))
}

fn call_that_lasts(prober: &mut Prober<'_>, tool: &Tool) -> Option<Value> {
    // For a destroyer, a duration is more likely the age of what is to go.
    let schema = tool.input_schema().filter(|_| !destroys(tool))?;
    let (name, per_second) = duration(schema)?;
    let mut arguments =
        Generator::new(0).for_tool(&tool.name).minimal(schema).filter(Value::is_object)?;
    // Whatever else it needs, such as an id, comes from a call that has worked.
    if arguments.as_object()?.keys().any(|other| other != name) {
        let first = prober.first_calls().iter().find(|call| call.tool == tool.name)?;
        arguments.clone_from(&first.arguments);
    }
    let exact = WANTED.as_secs_f64() * per_second;
    let lengths = [json!(exact), json!(exact.ceil() as u64)];
    // An integer is tried first where it is exact, since `400.0` is no integer to some parsers.
    let mut lengths = lengths.into_iter().skip(usize::from(exact.fract() == 0.0));
    lengths.find_map(|length| {
        arguments[name] = length;
        schema.accepts(&arguments).then(|| json!({"name": tool.name, "arguments": arguments}))
    })
}
