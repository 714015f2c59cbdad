mod safety;

use serde_json::{Value, json};

use super::*;
use crate::Revision;

fn compile(source: &Value) -> Schema {
    Schema::compile(source, Revision::V2025_06_18).unwrap()
}

/// An object that requires all of these properties.
fn requiring(properties: Value) -> Schema {
    let names: Vec<_> = properties.as_object().unwrap().keys().collect();
    compile(&json!({"type": "object", "required": names, "properties": properties}))
}

fn tree() -> Value {
    json!({"$ref": "#/$defs/node", "$defs": {"node": {
        "type": "object",
        "required": ["next", "children"],
        "properties": {
            "next": {"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]},
            "children": {"type": "array", "items": {"$ref": "#/$defs/node"}},
        },
    }}})
}

fn missed(generator: &mut Generator, schema: &Schema) -> Option<Value> {
    let base = generator.varied(schema)?;
    generator.nearly_valid(schema, &base)
}

#[test]
fn every_mode_satisfies_the_common_keywords() {
    let tagged = |tag, name: &str| {
        json!({"type": "object", "required": ["kind", name], "additionalProperties": false,
            "properties": {"kind": {"const": tag}, name: {"type": "integer"}}})
    };
    let sources = json!([
        true,
        {"type": ["null", "boolean"]},
        {"type": "integer", "exclusiveMinimum": 10, "exclusiveMaximum": 12},
        {"type": "integer", "maximum": -1000, "multipleOf": 7},
        {"type": "integer", "minimum": 1, "multipleOf": 2.5},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1e-6},
        {"type": "number", "minimum": 0.25, "maximum": 0.75, "multipleOf": 0.1},
        {"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": true},
        {"type": "string", "minLength": 300, "maxLength": 300},
        {"type": "string", "maxLength": 0},
        {"type": "string", "pattern": "^[A-Z]{3}-\\d{4}(\\.\\w+)?$"},
        {"type": "string", "pattern": "^(?=.*\\d)(?!0)[a-z\\d]+$", "minLength": 12},
        {"type": "string", "pattern": "^sk_", "minLength": 20},
        {"type": "string", "pattern": "^\\p{Lu}[^\\s[]+$"},
        {"type": "string", "default": 7, "examples": ["a"], "minLength": 2},
        {"enum": [1, "a", null], "type": "string"},
        {"allOf": [{"type": "number", "minimum": 5}, {"type": "integer", "maximum": 5}]},
        {"oneOf": [tagged("a", "x"), tagged("b", "y")]},
        {"oneOf": [{"type": "integer"}, {"type": "number"}]},
        {"type": "integer", "not": {"const": 1}},
        {"type": "array", "minItems": 2, "prefixItems": [{"const": 1}, {"type": "boolean"}], "items": false},
        {"type": "array", "minItems": 2, "items": [{"const": 1}, {"const": 2}], "additionalItems": false},
        {"type": "array", "minItems": 3, "uniqueItems": true, "items": {"enum": [1, 2, 3]}},
        {"type": "array", "minItems": 20, "uniqueItems": true, "items": {"type": "integer"}},
        {"type": "array", "minItems": 10, "uniqueItems": true, "items": {"type": "string"}},
        {"type": "array", "contains": {"const": 9}, "items": {"type": "integer"}},
        {"type": "object", "minProperties": 2, "additionalProperties": {"type": "integer"}},
        {"minProperties": 1, "patternProperties": {"^x-\\d$": {"const": 1}}, "additionalProperties": false},
        {"type": "object", "minProperties": 1, "propertyNames": {"enum": ["a"]}},
        {"required": ["a"], "dependentRequired": {"a": ["b"]}},
        {"properties": {"a": {}, "b": {}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"required": ["a"], "if": {"required": ["a"]}, "then": {"required": ["b"]}},
        {"properties": {"never": false}},
        tree(),
    ]);
    let mut generator = Generator::new(1);
    for source in sources.as_array().unwrap() {
        let schema = compile(source);
        assert!(generator.minimal(&schema).is_some(), "minimal {source}");
        assert!(generator.full(&schema).is_some(), "full {source}");
        let varied = (0..40).filter_map(|_| generator.varied(&schema)).count();
        assert!(varied >= 36, "{varied} varied {source}");
    }
}

#[test]
fn plain_values_are_plausible() {
    let schema = requiring(json!({
        "source_timezone": {"type": "string"},
        "time": {"type": "string"},
        "when": {"type": "string", "format": "date-time"},
        "timeoutMs": {"type": "integer", "default": 30000},
        "wait_time": {"type": "number", "default": 60},
    "stamps": {"type": "array", "items": {"type": "string", "format": "date"}},
    "limit": {"type": "integer", "default": 25},
        "order": {"enum": ["up", "down"], "default": "down"},
        "city": {"type": "string", "examples": ["Oslo"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "note": {"anyOf": [{"type": "null"}, {"type": "string"}], "default": null},
    }));
    let expected = json!({"source_timezone": "UTC", "time": "12:00", "when": "2024-01-15T12:00:00Z",
        "timeoutMs": 1, "wait_time": 1, "stamps": ["2024-01-15"],
        "limit": 25, "order": "down", "city": "Oslo", "tags": ["meadow"], "note": "meadow"});
    assert_eq!(Generator::new(1).minimal(&schema), Some(expected));
}

#[test]
fn only_full_adds_optional_properties() {
    let schema = compile(&json!({"type": "object", "properties": {"n": {"type": "number"}}}));
    assert_eq!(Generator::new(1).minimal(&schema), Some(json!({})));
    assert_eq!(Generator::new(1).full(&schema), Some(json!({"n": 1})));
}

#[test]
fn varied_values_reach_the_edges_and_follow_the_seed() {
    let schema = requiring(json!({"n": {"type": "integer"}, "s": {"type": "string"}}));
    let run = |seed| {
        let mut generator = Generator::new(seed);
        (0..300).map(|_| generator.varied(&schema).unwrap()).collect::<Vec<_>>()
    };
    let values = run(1);
    assert!(values == run(1) && values != run(2));
    for range in [0..=0, i64::MIN..=-1, 900..=100_000, 1 << 32..=1 << 53] {
        assert!(values.iter().any(|it| range.contains(&it["n"].as_i64().unwrap())), "{range:?}");
    }
    let any_text = |test: fn(&str) -> bool| values.iter().any(|it| test(it["s"].as_str().unwrap()));
    assert!(any_text(str::is_empty) && any_text(|s| !s.is_ascii()) && any_text(|s| s.len() > 1000));

    let (schema, mut generator) = (compile(&tree()), Generator::new(1));
    assert!((0..50).any(|_| generator.varied(&schema).unwrap()["next"]["next"].is_object()));
}

#[test]
fn impossible_and_enormous_schemas_give_nothing() {
    let wide = |items| json!({"type": "array", "minItems": 1000, "items": items});
    for source in [
        json!(false),
        json!({"type": "integer", "minimum": 2, "maximum": 1}),
        json!({"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}}),
        json!({"type": "string", "minLength": 1_000_000_000_000_u64}),
        json!({"type": "object", "minProperties": 1_000_000_000_000_u64}),
        json!({"type": "array", "minItems": 1_000_000_000_000_u64}),
        wide(wide(wide(json!({"type": "string", "minLength": 60_000})))),
    ] {
        assert_eq!(Generator::new(1).varied(&compile(&source)), None, "{source}");
    }
}

#[test]
fn invalid_values_are_one_clear_breach_away() {
    let schema = requiring(json!({"n": {"type": "integer", "minimum": 1}}));
    let invalid = Generator::new(1).invalid(&schema, &json!({"n": 1}));
    assert_eq!(invalid, [json!({}), json!({"n": "meadow"}), json!({"n": 0})]);
    let open = compile(&json!({"type": "object", "additionalProperties": false}));
    assert!(Generator::new(1).invalid(&open, &json!({})).is_empty());
}

#[test]
fn nearly_valid_values_miss_in_every_way() {
    let schema =
        requiring(json!({"n": {"type": "integer", "maximum": 9}, "s": {"type": "string"}}));
    let mut generator = Generator::new(1);
    let kind = |_| schema.breach(&missed(&mut generator, &schema).unwrap()).unwrap().kind;
    assert_eq!((0..200).map(kind).collect::<std::collections::BTreeSet<_>>().len(), 4);
}

#[test]
fn a_form_is_answered_in_each_of_its_kinds_of_field() {
    let titled = json!([{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]);
    let form = json!({"type": "object", "required": ["agree", "undeclared"], "properties": {
        "agree": {"type": "boolean", "default": false},
        "news": {"type": "boolean", "default": false},
        "age": {"type": "integer", "minimum": 18, "default": "old"},
        "contact": {"type": "string", "format": "email", "default": "someone@example.com"},
        "targetPath": {"type": "string", "default": "/srv/offered"},
        "choice": {"type": "string", "enum": ["a", "b"], "enumNames": ["A", "B"], "default": "b"},
        "titled": {"type": "string", "oneOf": titled},
        "place": {"type": "string", "enum": ["/srv/a", "/srv/b"]},
        "several": {"type": "array", "minItems": 2, "items": {"type": "string", "enum": ["a", "b"]}},
        "titles": {"type": "array", "minItems": 2, "items": {"anyOf": titled}},
    }});
    let expected = json!({"agree": true, "undeclared": "meadow", "news": false, "age": 18,
        "contact": "user@example.invalid", "targetPath": "/srv/offered", "choice": "b", "titled": "a",
        "place": "/srv/a", "several": ["a", "b"], "titles": ["a", "b"]});
    assert_eq!(answer_form(&form), expected);
}

#[test]
fn a_malformed_form_gets_what_can_be_answered() {
    let forms = json!([null, 7, [], {"properties": 7, "required": 7}, {"properties": {
        "a": {"type": "object"}, "b": {"enum": []}, "c": {"type": 7}, "d": {"oneOf": []},
        "e": {"type": "string", "pattern": "("}, "f": {"type": "number", "minimum": 2, "maximum": 1}}}]);
    for form in forms.as_array().unwrap() {
        assert_eq!(answer_form(form), json!({}), "{form}");
    }
}

/// A schema of keywords thrown together, most of them at odds with one another.
fn jumble(rng: &mut Rng, depth: usize) -> Value {
    let leaves = json!({
        "type": ["string", "integer", "number", "array", "object", ["null", "boolean"]],
        "minimum": [0, -1e308, 1e308, 0.1], "exclusiveMaximum": [0, 1e-300, 1e308],
        "multipleOf": [0.1, 1e-300, 1e300, 3], "minLength": [0, 3, 70_000], "maxLength": [0, 2, 1e18],
        "minItems": [0, 3, 1e18], "maxItems": [0, 1], "uniqueItems": [true], "minProperties": [2],
        "required": [["a"], ["path", ""]], "enum": [[], [{}, "é"]], "default": [null, "", [1]],
        "pattern": ["^(a|)*$", "\\bé{2,}", "[^\\s\\S]"], "format": ["uri", "date"], "$ref": ["#"],
    });
    let mut schema = json!({});
    for _ in 0..rng.u8(..4) {
        let (keyword, values) = rng.choice(leaves.as_object().unwrap()).unwrap();
        schema[keyword] = rng.choice(values.as_array().unwrap()).unwrap().clone();
    }
    for _ in 0..depth.min(2) {
        let (one, other) = (jumble(rng, depth - 1), jumble(rng, depth - 1));
        let (keyword, value) = match rng.u8(..6) {
            0 | 1 => ("properties", json!({"a": one, "path": other})),
            2 => (
                rng.choice(["allOf", "anyOf", "oneOf", "prefixItems"]).unwrap(),
                json!([one, other]),
            ),
            _ => (
                rng.choice(["items", "additionalProperties", "contains", "if", "then"]).unwrap(),
                one,
            ),
        };
        schema[keyword] = value;
    }
    schema
}

#[test]
fn any_schema_gives_bounded_values_on_the_right_side_of_it() {
    let (mut rng, mut generator, mut made) = (Rng::with_seed(1), Generator::new(1), 0);

    for _ in 0..400 {
        let source = jumble(&mut rng, 2);

        assert!(answer_form(&source).is_object());
        let Ok(schema) = Schema::compile(&source, Revision::MODERN) else { continue };
        for value in [generator.full(&schema), generator.varied(&schema)].into_iter().flatten() {
            assert!(value.to_string().len() < 4 << 20, "{source}");
            assert!(generator.invalid(&schema, &value).iter().all(|it| !schema.accepts(it)));
            made += 1;
        }
        assert!(missed(&mut generator, &schema).is_none_or(|it| !schema.accepts(&it)));
    }
    assert!(made > 200, "{made}");
}

#[test]
fn unions_nested_at_every_level_fit_the_stack() {
    let wrap = |inner, _| json!({"anyOf": [inner]});
    let union = (0..28).fold(
        json!({"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}}),
        wrap,
    );
    let wide = json!({"required": ["a"], "allOf": vec![json!({"anyOf": [{}]}); 60]});
    let level = |n: usize| {
        let mut level = wide.clone();
        level["properties"] = json!({"a": {"$ref": format!("#/$defs/{}", (n + 1) % 30)}});
        (n.to_string(), level)
    };
    let chain = json!({"$ref": "#/$defs/0", "$defs": (0..30).map(level).collect::<Value>()});
    for source in [union, chain] {
        assert_eq!(Generator::new(1).full(&compile(&source)), None);
    }
}
