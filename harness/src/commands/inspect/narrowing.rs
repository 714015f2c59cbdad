//! Finds the ways in which one JSON Schema may refuse what another accepts.
//!
//! The question is undecidable in general, so a change that is not understood counts as narrowing.

use std::collections::HashSet;

use serde_json::Value;

const LOWER_BOUNDS: [&str; 5] =
    ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] =
    ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// Constraints that are only compared for equality.
const OPAQUE: [&str; 18] = [
    "pattern",
    "format",
    "multipleOf",
    "uniqueItems",
    "prefixItems",
    "contains",
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "patternProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "unevaluatedProperties",
    "unevaluatedItems",
];
/// Enough for any real schema; a stop for one built to explode.
const MOST_STEPS: usize = 100_000;
const MOST_DEPTH: usize = 200;

/// How arguments that suited the `old` input schema may not suit the `new`.
pub(super) fn of_input(old: &Value, new: &Value) -> Vec<String> {
    SchemaComparison::run(old, new, true)
}

/// How results under the `new` output schema may not suit a client written for the `old`.
pub(super) fn of_output(old: &Value, new: &Value) -> Vec<String> {
    SchemaComparison::run(new, old, false)
}

/// Compares the schema of the `writer` of values with that of their `reader`.
struct SchemaComparison<'a> {
    roots: (&'a Value, &'a Value),
    input: bool,
    /// The pairs being compared, by address, so that recursive schemas end.
    open: HashSet<(*const Value, *const Value)>,
    steps: usize,
}

impl<'a> SchemaComparison<'a> {
    fn run(writer: &'a Value, reader: &'a Value, input: bool) -> Vec<String> {
        if writer == reader {
            return Vec::new();
        }
        Self { roots: (writer, reader), input, open: HashSet::new(), steps: 0 }
            .compare(writer, reader, "")
    }

    fn compare(&mut self, writer: &'a Value, reader: &'a Value, at: &str) -> Vec<String> {
        let (writer, reader) = (resolve(self.roots.0, writer), resolve(self.roots.1, reader));
        self.steps += 1;
        if self.steps > MOST_STEPS || self.open.len() > MOST_DEPTH {
            return vec![located(at, "is too complex to compare")];
        }
        let pair = (std::ptr::from_ref(writer), std::ptr::from_ref(reader));
        if *writer == false || !self.open.insert(pair) {
            return Vec::new();
        }
        let found = match (alternatives(writer), alternatives(reader)) {
            (Some(all), _) => all.iter().flat_map(|one| self.compare(one, reader, at)).collect(),
            (_, Some(all)) => self.union(writer, all, at),
            (None, None) => self.keywords(writer, None, reader, at),
        };
        self.open.remove(&pair);
        found
    }

    /// Each type that can be written must suit one member, not necessarily the same one.
    fn union(&mut self, writer: &'a Value, members: &'a [Value], at: &str) -> Vec<String> {
        let mut kinds: Vec<_> = strings(&writer["type"]).map(Some).collect();
        if kinds.is_empty() {
            kinds.push(None);
        }
        let closest = |kind| {
            let tries = members.iter().map(|member| {
                let member = resolve(self.roots.1, member);
                match alternatives(member) {
                    Some(_) => self.compare(writer, member, at),
                    None => self.keywords(writer, kind, member, at),
                }
            });
            tries.min_by_key(Vec::len).unwrap_or_default()
        };
        kinds.into_iter().flat_map(closest).collect()
    }

    /// With a `kind`, only values of that type are in question.
    fn keywords(
        &mut self,
        writer: &'a Value,
        kind: Option<&str>,
        reader: &'a Value,
        at: &str,
    ) -> Vec<String> {
        let input = self.input;
        let changed = |keyword: &str| {
            let shown =
                |schema: &Value| schema.get(keyword).map_or("none".into(), Value::to_string);
            let (old, new) = if input { (writer, reader) } else { (reader, writer) };
            located(at, &format!("{keyword} was {} and is {}", shown(old), shown(new)))
        };
        if *reader == false {
            return vec![located(at, if input { "is no longer allowed" } else { "is now sent" })];
        }
        if !types_fit(writer, kind, reader) {
            return vec![changed("type")];
        }
        let mut found = Vec::new();
        if kind == Some("null") {
            return found;
        }
        if let Some(allowed) = choices(reader)
            && choices(writer).is_none_or(|writer| writer.iter().any(|one| !allowed.contains(one)))
        {
            found.push(changed(if reader.get("const").is_some() { "const" } else { "enum" }));
        }
        for (keywords, sign) in [(LOWER_BOUNDS, 1.0), (UPPER_BOUNDS, -1.0)] {
            let bound = |schema: &Value, key| schema.get(key)?.as_f64().map(|bound| bound * sign);
            let tighter =
                keywords.into_iter().filter(|key| bound(reader, *key) > bound(writer, *key));
            found.extend(tighter.map(changed));
        }
        let others = OPAQUE.into_iter().chain(["$ref", "anyOf", "oneOf"]);
        let differs =
            |key: &&str| reader.get(key).is_some_and(|v| *v != false && *v != writer[key]);
        found.extend(others.filter(differs).map(changed));
        let is_closed = |schema: &Value| schema["additionalProperties"] == false;
        if input && is_closed(reader) && !is_closed(writer) {
            found.push(changed("additionalProperties"));
        }
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if reader[keyword].is_object() {
                let at = format!("{at}{step}");
                found.extend(self.compare(&writer[keyword], &reader[keyword], &at));
            }
        }
        found.extend(self.properties(writer, reader, at));
        found
    }

    fn properties(&mut self, writer: &'a Value, reader: &'a Value, at: &str) -> Vec<String> {
        let inside = |name: &str| if at.is_empty() { name.into() } else { format!("{at}.{name}") };
        let mut found = Vec::new();
        let (old, new) = if self.input { (writer, reader) } else { (reader, writer) };
        let mut removed = HashSet::new();
        for (name, _) in old["properties"].as_object().into_iter().flatten() {
            if new["properties"].get(name).is_none() {
                found.push(located(&inside(name), "was removed"));
                removed.insert(name.as_str());
            } else {
                let (writer, reader) = (&writer["properties"][name], &reader["properties"][name]);
                found.extend(self.compare(writer, reader, &inside(name)));
            }
        }
        let promised: HashSet<_> = strings(&writer["required"]).collect();
        for name in strings(&reader["required"]) {
            if !promised.contains(name) && !removed.contains(name) {
                let what = if self.input { "is now required" } else { "may now be absent" };
                found.push(located(&inside(name), what));
            }
        }
        found
    }
}

fn located(at: &str, what: &str) -> String {
    if at.is_empty() { what.into() } else { format!("`{at}` {what}") }
}

fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let target = |schema: &&'a Value| root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
    std::iter::successors(Some(schema), target).take(32).last().unwrap_or(schema)
}

/// The members of a schema that is nothing but a union.
fn alternatives(schema: &Value) -> Option<&Vec<Value>> {
    let plain = ["type", "properties"].iter().all(|keyword| schema.get(keyword).is_none());
    schema["anyOf"].as_array().or(schema["oneOf"].as_array()).filter(|_| plain)
}

fn choices(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
}

fn types_fit(writer: &Value, kind: Option<&str>, reader: &Value) -> bool {
    let allowed: Vec<_> = strings(&reader["type"]).collect();
    let fits = |kind| allowed.contains(&kind) || (kind == "integer" && allowed.contains(&"number"));
    match kind {
        _ if allowed.is_empty() => true,
        Some(kind) => fits(kind),
        None => writer.get("type").is_some() && strings(&writer["type"]).all(fits),
    }
}

/// A string, or those of an array.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(property: &Value) -> Value {
        json!({"type": "object", "properties": {"p": property}})
    }

    #[test]
    fn narrowing_breaks_inputs_and_widening_breaks_outputs() {
        let string = json!({"type": "string"});
        for (wide, narrow) in [
            (json!({"type": "number"}), json!({"type": "integer"})),
            (json!({"type": ["string", "null"]}), string.clone()),
            (json!({"anyOf": [string, {"type": "null"}]}), string.clone()),
            (json!({}), string.clone()),
            (string.clone(), json!({"type": "string", "pattern": "^a"})),
            (json!({"enum": ["a", "b"]}), json!({"const": "a"})),
            (json!({"maximum": 9}), json!({"maximum": 5})),
            (json!({}), json!({"minItems": 1})),
            (json!({"items": {"minimum": -1}}), json!({"items": {"minimum": 0}})),
            (
                object(&string),
                json!({"type": "object", "properties": {"p": string}, "required": ["p"]}),
            ),
        ] {
            let (wide, narrow) = (object(&wide), object(&narrow));
            assert_eq!(of_input(&wide, &narrow).len(), 1, "{wide} to {narrow}");
            assert_eq!(of_input(&narrow, &wide), [""; 0]);
            assert_eq!(of_output(&narrow, &wide).len(), 1, "{narrow} to {wide}");
            assert_eq!(of_output(&wide, &narrow), [""; 0]);
        }
    }

    #[test]
    fn a_new_property_is_harmless_and_a_lost_one_is_not() {
        let closed = |properties| json!({"properties": properties, "additionalProperties": false});
        let (less, more) = (closed(json!({})), closed(json!({"p": {}})));
        for compare in [of_input, of_output] {
            assert_eq!(compare(&less, &more), [""; 0]);
            assert_eq!(compare(&more, &less), ["`p` was removed"]);
        }
    }

    #[test]
    fn two_spellings_of_nullable_are_the_same() {
        let listed = json!({"type": ["object", "null"], "properties": {"p": {}}});
        let union = json!({"anyOf": [object(&json!({})), {"type": "null"}]});
        assert_eq!(of_input(&listed, &union), [""; 0]);
    }

    #[test]
    fn references_are_followed_and_recursion_ends() {
        let tree = |name: &str, kind: &str| {
            let node = json!({"$ref": format!("#/$defs/{name}")});
            let definition = json!({"properties": {"next": node, "value": {"type": kind}}});
            json!({"properties": {"root": node}, "$defs": {name: definition}})
        };
        assert_eq!(of_input(&tree("A", "string"), &tree("B", "string")), [""; 0]);
        assert_eq!(
            of_input(&tree("A", "string"), &tree("A", "integer")),
            [r#"`root.value` type was "string" and is "integer""#]
        );
    }
}
