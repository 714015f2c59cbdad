use mcp_assay_server::internals::{Json, MAX_DEPTH, Parser, Reason, quote};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use serde_json::value::RawValue;

fn values() -> impl Strategy<Value = Value> {
    let text = "[a\"\\\\/\\x00-\\x1fé😀 ]{0,20}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i16>().prop_map(|number| Value::from(f64::from(number) / 4.0)),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text, inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn to_value(json: Json<'_>) -> Value {
    if json.is_object() {
        json.members().map(|(key, value)| (key, to_value(value))).collect()
    } else if json.is_array() {
        json.items().map(to_value).collect()
    } else {
        json.as_str().map_or_else(|| json.raw().parse().unwrap(), Value::from)
    }
}

fn canonical(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    Parser::default().parse(text.as_bytes()).unwrap().write_canonical(&mut bytes);
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn reads_what_serde_json_writes(value in values()) {
        for text in [format!("{value}"), format!("{value:#}")] {
            prop_assert_eq!(&to_value(Parser::default().parse(text.as_bytes()).unwrap()), &value);
        }
    }

    #[test]
    fn agrees_with_serde_json_on_damaged_text(
        value in values(),
        byte in prop::sample::select(b"\"\\u{}[],:0-.e \t\x00\x1f\xff".as_slice()),
    ) {
        let original = value.to_string().into_bytes();
        for at in 0..original.len() {
            let mut replaced = original.clone();
            replaced[at] = byte;
            for bytes in [&replaced, &original[..at]] {
                let expected = serde_json::from_slice::<&RawValue>(bytes).is_ok();
                prop_assert_eq!(Parser::default().parse(bytes).is_ok(), expected, "{:?}", bytes);
            }
        }
    }

    #[test]
    fn finds_every_member_by_its_key(value in values()) {
        let (text, mut parser) = (value.to_string(), Parser::default());
        let json = parser.parse(text.as_bytes()).unwrap();
        for (key, member) in value.as_object().into_iter().flatten() {
            prop_assert_eq!(&to_value(json.get(key).unwrap()), member);
            prop_assert!(json.get(&(key.clone() + "z")).is_none());
        }
    }

    #[test]
    fn quotes_as_serde_json_does(text in "[a-z]{0,70}[\\x00-\\x7fé]?[a-z]{0,3}") {
        prop_assert_eq!(quote(&text), Value::from(text).to_string());
    }

    #[test]
    fn only_equal_values_share_a_canonical_form(left in values(), right in values()) {
        let same = canonical(&left.to_string()) == canonical(&format!("{right:#}"));
        prop_assert_eq!(same, left == right);
    }
}

#[test]
fn escapes_decode_and_half_a_pair_is_replaced() {
    let mut parser = Parser::default();
    let json = parser.parse(br#""\ud83d\ude00\ud83d\n\udc00\u00e9\/x""#).unwrap();
    assert_eq!(json.as_str().unwrap(), "😀\u{fffd}\n\u{fffd}é/x");
}

#[test]
fn the_depth_limit_is_exact() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Parser::default().parse(nested(MAX_DEPTH).as_bytes()).is_ok());
    let too_deep = nested(MAX_DEPTH + 1);
    assert_eq!(Parser::default().parse(too_deep.as_bytes()).unwrap_err().reason, Reason::TooDeep);
}
