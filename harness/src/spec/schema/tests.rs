use serde_json::{Map, Value, json};

use super::BreachKind::{MissingRequired, OutOfRange, Tolerable, WrongType};
use super::*;

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

fn compile(source: &Value) -> Result<Schema, SchemaFault> {
    Schema::compile(source, Revision::MODERN)
}

/// Definitions `d0`…, each made from a reference to the next, ending in a string.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let link = |n| (format!("d{n}"), link(json!({"$ref": format!("#/$defs/d{}", n + 1)})));
    let mut definitions: Map<_, _> = (0..length).map(link).collect();
    definitions.insert(format!("d{length}"), json!({"type": "string"}));
    json!({"$ref": "#/$defs/d0", "$defs": definitions})
}

fn nested(depth: usize, wrap: impl Fn(Value) -> Value, core: Value) -> Value {
    (0..depth).fold(core, |inner, _| wrap(inner))
}

#[test]
fn the_dialect_follows_the_schema_and_then_the_revision() {
    let tuple = json!({"items": [{"type": "string"}]});
    assert!(matches!(compile(&tuple), Err(SchemaFault::Invalid(why)) if why.contains("#/items")));
    let old = Schema::compile(&tuple, Revision::V2025_06_18).unwrap();
    assert!(old.accepts(&json!(["a", 1])) && !old.accepts(&json!([1])));
    assert!(compile(&json!({"$schema": DRAFT_7, "items": [{"type": "string"}]})).is_ok());

    let closed = json!({"prefixItems": [{"type": "string"}], "items": false});
    assert!(Schema::compile(&closed, Revision::OLDEST).unwrap().accepts(&json!(["a"])));
}

#[test]
fn an_invalid_schema_is_told_where() {
    for (source, place) in [
        (json!({"properties": {"a": {"type": "text"}}}), "#/properties/a/type"),
        (json!({"properties": {"a": {"required": true}}}), "#/properties/a/required"),
        (json!({"properties": {"a": {"$ref": "#/$defs/Gone"}}}), "#/properties/a"),
        (json!({"$schema": 7}), "#/$schema"),
        (json!("object"), "#"),
    ] {
        for revision in Revision::ALL {
            let fault = Schema::compile(&source, revision).unwrap_err();
            assert!(
                matches!(&fault, SchemaFault::Invalid(why) if why.contains(place)),
                "{fault:?}"
            );
        }
    }
}

#[test]
fn what_is_beyond_the_harness_is_not_the_servers_fault() {
    let patterns: Vec<_> = (0..200).map(|n| json!({"pattern": format!("a{n}")})).collect();
    for source in [
        json!({"$schema": "https://example.invalid/dialect"}),
        json!({"$ref": "https://example.invalid/schema.json"}),
        json!({"$ref": "other.json#/a"}),
        json!({"pattern": "(?P<python>a)\\Z("}),
        json!({"$schema": DRAFT_7, "pattern": "("}),
        json!({"$schema": DRAFT_7, "patternProperties": {"(": {}}}),
        json!({"pattern": "((a{1000}){1000}){1000}"}),
        json!({"anyOf": patterns}),
        json!({"pattern": "(?=a{9000})".repeat(1000)}),
        json!({"$ref": "#a", "$defs": {"x": {"$anchor": "a"}, "y": {"$anchor": "a"}}}),
        json!({"$ref": "#"}),
        json!({"properties": {"a": {"anyOf": [{"not": {"$ref": "#/properties/a"}}]}}}),
        json!({"enum": vec![0; 200_000]}),
        chain(20, |next| json!({"allOf": [next, next]})),
        chain(5000, |next| next),
        nested(100, |inner| json!({"items": inner}), json!({})),
    ] {
        let outcome = compile(&source).map(|_| ());
        let shown = cut(&source.to_string(), 100);
        assert!(matches!(outcome, Err(SchemaFault::Unjudgeable(_))), "{shown}: {outcome:?}");
    }
}

#[test]
fn references_resolve_by_pointer_anchor_and_id() {
    for (reference, name, target) in [
        ("#/$defs/a%20b", "a b", json!({"type": "integer"})),
        ("#/$defs/a~1b", "a/b", json!({"type": "integer"})),
        ("#count", "a", json!({"$anchor": "count", "type": "integer"})),
        ("Count", "a", json!({"$id": "Count", "type": "integer"})),
    ] {
        let schema = compile(&json!({"$ref": reference, "$defs": {name: target}})).unwrap();
        assert!(schema.accepts(&json!(1)) && !schema.accepts(&json!("a")), "{reference}");
        assert_eq!(schema.referent(schema.source()), Some(&target));
    }
}

#[test]
fn formats_and_encodings_only_annotate() {
    let source = json!({"$schema": DRAFT_7, "format": "email", "contentEncoding": "base64",
        "contentMediaType": "application/json"});
    assert!(compile(&source).unwrap().accepts(&json!("¿ ?")));
}

#[test]
fn a_value_too_costly_to_judge_is_neither_accepted_nor_in_breach() {
    let twice =
        json!({"anyOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}], "type": "array"});
    let deep = nested(100, |inner| json!([inner]), json!(1));
    let backtracking = json!({"pattern": "^(a|a?)+\\1(?=b)$"});
    for (source, value) in [(twice, deep), (backtracking, json!("a".repeat(60)))] {
        let schema = compile(&source).unwrap();
        assert!(!schema.accepts(&value));
        assert_eq!(schema.breach(&value), None);
    }
}

#[test]
fn the_deepest_schemas_and_values_fit_the_stack() {
    let deep = nested(63, |inner| json!({"items": inner}), json!({"type": "string"}));
    let long = chain(2000, |next| json!({"items": next}));
    let recursive = json!({"type": "array", "items": {"anyOf": [{"$ref": "#"}]}});
    for (source, depth, breaks) in [(deep, 63, true), (long, 127, false), (recursive, 127, true)] {
        let value = nested(depth, |inner| json!([inner]), json!({}));
        assert_eq!(compile(&source).unwrap().breach(&value).is_some(), breaks);
    }
}

#[test]
fn a_large_value_is_judged_and_its_breach_stays_short() {
    let row = json!({"properties": {"a": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}});
    let schema =
        compile(&json!({"items": {"$ref": "#/$defs/row"}, "$defs": {"row": row}})).unwrap();
    let mut rows = vec![json!({"a": 1}); 50_000];
    rows.push(json!({"a": "long ".repeat(100_000)}));
    let breach = schema.breach(&rows.into()).unwrap();
    assert_eq!((breach.pointer.as_str(), breach.kind), ("/50000/a", WrongType));
    assert!(breach.message.len() < 200);
}

#[test]
fn the_gravest_breach_is_reported() {
    let schema = compile(&json!({
        "properties": {
            "n": {"type": "integer", "maximum": 9},
            "flag": {"type": "boolean"},
            "level": {"enum": [1, 2]},
            "list": {"items": {"type": "string"}},
            "empty": {"additionalProperties": false},
            "a/b": {"$ref": "#/$defs/pair"},
            "maybe": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/pair"}]},
        },
        "required": ["n"],
        "additionalProperties": false,
        "$defs": {"pair": {"type": "object", "required": ["x"],
            "properties": {"x": {"type": "number"}, "y": {"type": "number"}}}},
    }))
    .unwrap();
    assert_eq!(schema.breach(&json!({"n": 1.0})), None);
    for (value, pointer, kind) in [
        (json!({"extra": 1, "flag": []}), "/n", MissingRequired),
        (json!({"n": 10, "flag": []}), "/flag", WrongType),
        (json!({"n": 10, "extra": 1}), "/n", OutOfRange),
        (json!({"n": null}), "/n", WrongType),
        (json!({"n": "five"}), "/n", WrongType),
        (json!({"n": "5"}), "/n", Tolerable),
        (json!({"n": 1, "extra": 1}), "", Tolerable),
        (json!({"n": 1, "empty": {"extra": 1}}), "/empty", Tolerable),
        (json!({"n": 1, "flag": 1}), "/flag", Tolerable),
        (json!({"n": 1, "flag": null}), "/flag", Tolerable),
        (json!({"n": 1, "level": "2"}), "/level", Tolerable),
        (json!({"n": 1, "level": 3}), "/level", OutOfRange),
        (json!({"n": 1, "list": [null]}), "/list/0", WrongType),
        (json!({"n": 1, "a/b": null}), "/a~1b", Tolerable),
        (json!({"n": 1, "a/b": {"x": null}}), "/a~1b/x", WrongType),
        (json!({"n": 1, "a/b": {"x": 1, "y": null}}), "/a~1b/y", Tolerable),
        (json!({"n": 1, "maybe": {}}), "/maybe/x", MissingRequired),
        (json!({"n": 1, "maybe": {"x": 1, "y": null}}), "/maybe/y", Tolerable),
        (json!({"n": 1, "maybe": 7}), "/maybe", WrongType),
    ] {
        let breach = schema.breach(&value).unwrap();
        assert_eq!((breach.pointer.as_str(), breach.kind), (pointer, kind), "{value}");
    }
}

#[test]
fn a_schema_can_be_shared_between_threads() {
    let schema = compile(&json!({"type": "null"})).unwrap();
    assert!(std::thread::scope(|scope| scope
        .spawn(|| schema.accepts(&Value::Null))
        .join()
        .unwrap()));
}
