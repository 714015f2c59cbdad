//! A value that is taken from a reply is found again by the capture that a transcript gets for it.
//! The input is a tool's text and, if it is JSON, also its structured content and its whole result.

use mcp_assay::internals::readers::values_in;
use serde_json::{Value, json};

const MOST_VALUES: usize = 64;
const LONGEST_VALUE: usize = 256;

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    check_result(json!({"content": [{"type": "text", "text": text}]}));
    if let Ok(value) = serde_json::from_str::<Value>(&text) {
        check_result(json!({"content": [], "structuredContent": value}));
        check_result(value);
    }
}

fn check_result(result: Value) {
    let found = values_in(&json!({"id": 1, "result": result}));
    assert!(found.len() <= MOST_VALUES);
    for (value, captured) in found {
        let is_line =
            |text: &str| (1..=LONGEST_VALUE).contains(&text.len()) && !text.contains('\n');
        assert!(value.is_u64() || value.as_str().is_some_and(is_line), "{value}");
        if let Some(captured) = captured {
            assert_eq!(captured, Some(value));
        }
    }
}
