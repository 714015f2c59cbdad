//! What Codex makes of an input schema before the model sees it.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use crate::hosts::subschemas::{COMBINATORS, DEFINITIONS, children, children_mut};
use crate::spec::pointer::nodes;

/// Bytes of JSON beyond which Codex starts to simplify a schema.
pub(crate) const DEFAULT_BUDGET: usize = 5_000;
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];

/// The keywords that give a schema without a `type` one, in order of precedence.
const TYPE_HINTS: [(&str, &[&str]); 4] = [
    ("object", &["properties", "required", "additionalProperties"]),
    ("array", &["items", "prefixItems"]),
    ("string", &["enum", "format"]),
    ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
];

#[derive(Debug)]
pub(crate) struct Converted {
    pub(crate) schema: Value,
    /// The size before simplification, if that was over the budget.
    pub(crate) oversize: Option<usize>,
}

/// Converts a tool's `inputSchema`, or says why Codex drops the tool.
pub(crate) fn convert(input: &Value, budget: usize) -> Result<Converted, String> {
    let mut schema = input.clone();
    if let Some(root) = schema.as_object_mut()
        && root.get("properties").is_none_or(Value::is_null)
    {
        root.insert("properties".into(), json!({}));
    }
    settle_types(&mut schema);
    forget_unused_definitions(&mut schema);
    keep_known_keywords(&mut schema, "#")?;
    if schema["type"] == "null" {
        return Err("the type of the whole schema is `null`".into());
    }

    let size = |schema: &Value| schema.to_string().len();
    let oversize = Some(size(&schema)).filter(|size| *size > budget);
    let steps: [fn(&mut Value); 4] =
        [drop_descriptions, drop_definitions, drop_deep, drop_combinators];
    for step in steps {
        if size(&schema) > budget {
            step(&mut schema);
        }
    }
    if has_encrypted_field(&schema) {
        return Err("a field is marked `encrypted`, which Codex keeps for its own tools".into());
    }
    Ok(Converted { schema, oversize })
}

fn has_encrypted_field(schema: &Value) -> bool {
    let is_field = |keyword| keyword == "properties" || keyword == "items";
    schema["encrypted"] == true
        || children(schema)
            .any(|(edge, child)| is_field(edge.keyword) && has_encrypted_field(child))
}

fn settle_types(schema: &mut Value) {
    if schema.is_boolean() {
        *schema = json!({"type": "string"});
    }
    let Some(node) = schema.as_object_mut() else { return };
    node.retain(|keyword, value| value.is_object() || !DEFINITIONS.contains(&keyword.as_str()));
    children_mut(node).for_each(|(_, child)| settle_types(child));
    if let Some(only) = node.remove("const") {
        node.insert("enum".into(), json!([only]));
    }

    let has = |keywords: &[&str]| keywords.iter().any(|keyword| node.contains_key(*keyword));
    let named = match node.get("type") {
        Some(Value::Array(names)) => names.iter().collect(),
        one => Vec::from_iter(one),
    };
    let known = |name: &Value| TYPES.into_iter().find(|known| name == known);
    let mut types: Vec<_> = named.into_iter().filter_map(known).collect();
    if types.is_empty() {
        if has(&["$ref"]) || has(&COMBINATORS) {
            return;
        }
        match TYPE_HINTS.iter().find(|(_, hints)| has(hints)) {
            Some((hinted, _)) => types.push(hinted),
            None => return node.clear(),
        }
    }
    if types.contains(&"object") {
        node.entry("properties").or_insert(json!({}));
    }
    if types.contains(&"array") {
        node.entry("items").or_insert(json!({"type": "string"}));
    }
    node.insert("type".into(), if let [one] = types[..] { json!(one) } else { json!(types) });
}

fn forget_unused_definitions(schema: &mut Value) {
    let mut pending = Vec::new();
    references_in_use(schema, &mut pending);
    let mut used = BTreeSet::new();
    while let Some((table, name)) = pending.pop() {
        let definition = &schema[table][&name];
        if used.insert((table, name)) {
            pending.extend(nodes(definition).filter_map(referenced));
        }
    }
    let Some(root) = schema.as_object_mut() else { return };
    for table in DEFINITIONS {
        if let Some(Value::Object(entries)) = root.get_mut(table) {
            entries.retain(|name, _| used.contains(&(table, name.clone())));
            if entries.is_empty() {
                root.remove(table);
            }
        }
    }
}

/// A definition: its table and its name.
type Definition = (&'static str, String);

fn references_in_use(schema: &Value, found: &mut Vec<Definition>) {
    found.extend(referenced(schema));
    for (edge, child) in children(schema) {
        if !DEFINITIONS.contains(&edge.keyword) {
            references_in_use(child, found);
        }
    }
}

fn referenced(schema: &Value) -> Option<Definition> {
    let pointer = percent_decode_str(schema["$ref"].as_str()?).decode_utf8().ok()?;
    let mut steps = pointer.strip_prefix("#/")?.split('/');
    let first = steps.next()?;
    let table = DEFINITIONS.into_iter().find(|table| *table == first)?;
    Some((table, steps.next()?.replace("~1", "/").replace("~0", "~")))
}

fn keep_known_keywords(schema: &mut Value, at: &str) -> Result<(), String> {
    let Some(node) = schema.as_object_mut() else {
        return Err(format!("{at} is not a schema"));
    };
    node.retain(|keyword, value| !value.is_null() && readable(keyword, value).is_some());
    if let Some((keyword, _)) = node.iter().find(|(k, v)| readable(k, v) == Some(false)) {
        return Err(format!("Codex cannot read the value of `{keyword}` at {at}"));
    }
    children_mut(node).try_for_each(|(edge, child)| keep_known_keywords(child, &edge.pointer(at)))
}

/// Whether the value has the form that Codex expects; nothing for a keyword that it ignores.
fn readable(keyword: &str, value: &Value) -> Option<bool> {
    let all = |test: fn(&Value) -> bool| value.as_array().is_some_and(|all| all.iter().all(test));
    let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
    Some(match keyword {
        "type" => is_type(value) || all(is_type),
        "$ref" | "description" => value.is_string(),
        "encrypted" => value.is_boolean(),
        "minItems" => value.is_u64(),
        "required" => all(Value::is_string),
        "enum" | "anyOf" | "oneOf" | "allOf" => value.is_array(),
        "items" | "properties" | "$defs" | "definitions" => value.is_object(),
        "additionalProperties" => value.is_boolean() || value.is_object(),
        _ => return None,
    })
}

fn drop_descriptions(schema: &mut Value) {
    if let Some(node) = schema.as_object_mut() {
        node.remove("description");
        children_mut(node).for_each(|(_, child)| drop_descriptions(child));
    }
}

fn drop_definitions(schema: &mut Value) {
    blank_where(schema, 0, &|node, _| referenced(node).is_some());
    if let Some(root) = schema.as_object_mut() {
        root.retain(|keyword, _| !DEFINITIONS.contains(&keyword.as_str()));
    }
}

fn drop_deep(schema: &mut Value) {
    let nests = ["items", "properties", "additionalProperties", "$ref", "anyOf", "oneOf", "allOf"];
    blank_where(schema, 0, &|node, depth| depth >= 3 && has_any(node, &nests));
}

fn drop_combinators(schema: &mut Value) {
    blank_where(schema, 0, &|node, _| has_any(node, &COMBINATORS));
}

fn has_any(schema: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

fn blank_where(schema: &mut Value, depth: usize, test: &dyn Fn(&Value, usize) -> bool) {
    if test(schema, depth) {
        *schema = Value::Object(Map::new());
    } else if let Some(node) = schema.as_object_mut() {
        for (edge, child) in children_mut(node) {
            if !DEFINITIONS.contains(&edge.keyword) {
                blank_where(child, depth + 1, test);
            }
        }
    }
}
