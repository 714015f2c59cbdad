//! Other arguments for a request that is known to work.

use super::flow::Request;
use crate::rules::prelude::*;
use crate::spec::pointer::{escape_token, leaves};
use crate::text::placeholder::WORKSPACE;

const MOST_CHANGED: usize = 8;

/// The request with a second element in each list of one, so that a form has something to choose
/// from and a forged index something to point at.
pub(super) fn widened(prober: &Prober<'_>, request: &Request) -> Option<Request> {
    let schema = schema(prober, request)?;
    let mut arguments = request.params["arguments"].clone();
    let names: Vec<String> = arguments.as_object()?.keys().cloned().collect();
    for name in names {
        let Some([only]) = arguments[&name].as_array().map(Vec::as_slice) else { continue };
        let mut wider = arguments.clone();
        wider[&name] = vec![only.clone(); 2].into();
        let second = format!("/{}/1", escape_token(&name));
        wider =
            leaves(&wider[&name][1], second).iter().fold(wider.clone(), |wider, (pointer, _)| {
                changed(&wider, pointer, Some(schema)).unwrap_or(wider)
            });
        if schema.accepts(&wider) {
            arguments = wider;
        }
    }
    (arguments != request.params["arguments"]).then(|| request.with_arguments(arguments))
}

/// The request with every value changed, and with each one changed alone.
pub(super) fn others(prober: &Prober<'_>, request: &Request) -> Vec<Request> {
    let (own, schema) = (&request.params["arguments"], schema(prober, request));
    let pointers: Vec<_> = leaves(own, String::new()).into_iter().map(|(at, _)| at).collect();
    let change_all = |all: Value, pointer: &String| changed(&all, pointer, schema).unwrap_or(all);
    let mut others = vec![pointers.iter().fold(own.clone(), change_all)];
    others.extend(pointers.iter().filter_map(|at| changed(own, at, schema)).take(MOST_CHANGED));
    others.extend(schema.and_then(|schema| generator(prober.plan.seed, request).full(schema)));
    others.dedup();
    others.retain(|other| other != own && other.is_object());
    others.into_iter().map(|other| request.with_arguments(other)).collect()
}

/// The request with arguments from anywhere in its schema's range.
pub(super) fn varied(prober: &Prober<'_>, request: &Request, seed: u64) -> Option<Request> {
    let arguments = generator(seed, request).varied(schema(prober, request)?)?;
    let is_other = arguments.is_object() && arguments != request.params["arguments"];
    is_other.then(|| request.with_arguments(arguments))
}

fn schema<'a>(prober: &Prober<'a>, request: &Request) -> Option<&'a Schema> {
    prober.catalog.tools.get(request.tool()?)?.input_schema()
}

fn generator(seed: u64, request: &Request) -> Generator {
    let mut generator = Generator::new(seed);
    generator.for_tool(request.name());
    generator
}

/// `arguments` with another value at `pointer`, as harmless as the one that was there.
fn changed(arguments: &Value, pointer: &str, schema: Option<&Schema>) -> Option<Value> {
    let mut changed = arguments.clone();
    let value = changed.pointer_mut(pointer)?;
    let is_word = |text: &str| text.chars().all(|c| c.is_alphanumeric() || " -_".contains(c));
    *value = match &*value {
        Value::Number(number) => number.as_i64()?.checked_add(1)?.into(),
        Value::String(text) if text == WORKSPACE => format!("{WORKSPACE}/docs").into(),
        Value::String(text) if text.starts_with(WORKSPACE) => {
            format!("{WORKSPACE}/docs/guide.md").into()
        }
        Value::String(text) if is_word(text) => format!("{text}2").into(),
        _ => return None,
    };
    (changed != *arguments && schema.is_none_or(|schema| schema.accepts(&changed)))
        .then_some(changed)
}
