//! Where a tool's schema may ask for an argument to be repeated in a header.

use hyper::header::HeaderName;

use super::common::MODERN;
use crate::rules::prelude::*;
use crate::spec::http::mirror::ANNOTATION;

pub(super) static GROUP: Group =
    Group::probed::<Annotations>(&[Probe::new("header annotations", &[&VALID], list)]);

static VALID: Rule = Rule {
    id: "http/header-annotation",
    section: &[(V2026_07_28, "basic/transports/streamable-http#schema-extension")],
    summary: "Each `x-mcp-header` is a valid and unique header name, on a string, integer or boolean property that is nested under `properties` only.",
    fix: "Correct or remove the annotation. Until then, HTTP clients hide the tool.",
    needs: Needs::Behaviour("listed a tool with an `x-mcp-header`"),
    ..MODERN
};

/// Keywords that hold a schema or a list of them, and those that hold schemas by name.
const NESTING: [&str; 15] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
const NAMING: [&str; 4] = ["$defs", "definitions", "patternProperties", "dependentSchemas"];

#[derive(Default)]
struct Annotations;

impl Observer for Annotations {
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let applies = conn.transport == TransportKind::Http && conn.revision.is_modern();
        for tool in sent.listed(&TOOLS, reply).iter().filter(|_| applies) {
            let mut names = HashSet::new();
            let name = tool["name"].as_str().unwrap_or_default();
            let checked = check(&tool["inputSchema"], None, &mut names);
            verdicts.about(judge::subject(&TOOLS, name), |verdicts| match checked {
                Ok(()) if names.is_empty() => {}
                Ok(()) => verdicts.held(&VALID),
                Err(fault) => {
                    let name = brief(name);
                    verdicts.broke(&VALID, format!("in `{name}`, the `{ANNOTATION}` {fault}"));
                }
            });
        }
    }
}

fn list(prober: &mut Prober<'_>) {
    if prober.catalog.declares(TOOLS.capability) {
        cases::request(prober, TOOLS.method, json!({}));
    }
}

/// `detour` is the first keyword other than `properties` on the way to `schema`.
fn check(
    schema: &Value,
    detour: Option<&str>,
    names: &mut HashSet<HeaderName>,
) -> Result<(), String> {
    if let Some(annotation) = schema.get(ANNOTATION) {
        let fault = |what: &str| format!("{} {what}", brief(annotation));
        let name = annotation.as_str().and_then(|name| HeaderName::try_from(name).ok());
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), |t| t);
        let mut types = types.iter().filter_map(Value::as_str);
        if !names.insert(name.ok_or_else(|| fault("is not a valid header name"))?) {
            return Err(fault("is used twice"));
        } else if let Some(keyword) = detour {
            return Err(fault(&format!("is under `{keyword}`")));
        } else if let Some(other) = types.find(|it| matches!(*it, "number" | "object" | "array")) {
            return Err(fault(&format!("is on a value of type `{other}`")));
        }
    }
    let named = |keyword| schema[keyword].as_object().into_iter().flat_map(|all| all.values());
    named("properties").try_for_each(|property| check(property, detour, names))?;
    for keyword in NAMING {
        named(keyword).try_for_each(|inner| check(inner, detour.or(Some(keyword)), names))?;
    }
    for (keyword, held) in NESTING.iter().filter_map(|it| Some((*it, schema.get(it)?))) {
        let held = held.as_array().map_or(std::slice::from_ref(held), |all| all);
        held.iter().try_for_each(|inner| check(inner, detour.or(Some(keyword)), names))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_legal_annotations_from_the_rest() {
        let on = |kind: Value, name: &str| json!({"type": kind, ANNOTATION: name});
        let text = |name| on(json!("string"), name);
        for (properties, fault) in [
            (json!({"a": {"properties": {"b": on(json!(["integer", "null"]), "B")}}}), None),
            (json!({ANNOTATION: {"default": text("")}}), None),
            (json!({"a": text("")}), Some("valid header name")),
            (json!({"a": text("a b")}), Some("valid header name")),
            (json!({"a": text("Zone"), "b": text("zone")}), Some("twice")),
            (json!({"a": on(json!("number"), "A")}), Some("`number`")),
            (json!({"a": {"items": {"properties": {"b": text("B")}}}}), Some("`items`")),
            (json!({"a": {"anyOf": [text("A")]}}), Some("`anyOf`")),
        ] {
            let found = check(&json!({"properties": properties}), None, &mut HashSet::new()).err();
            assert_eq!(found.is_some(), fault.is_some(), "{properties}: {found:?}");
            assert!(found.unwrap_or_default().contains(fault.unwrap_or_default()), "{properties}");
        }
    }
}
