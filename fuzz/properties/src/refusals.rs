//! Whatever a refusal says, what is tried next fits the schema, and is no path outside the workspace,
//! no real host and no command of the server's choosing. The input is the text of the refusal.

use std::path::{Component, Path};
use std::sync::LazyLock;

use mcp_assay::internals::readers::{Advice, Tool, refusal_in};
use serde_json::{Value, json};
use url::Url;

const MODES: [&str; 3] = ["fast", "slow", "dry"];

static TOOL: LazyLock<Tool> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let properties = json!({
        "path": text, "url": text, "command": text, "title": {"type": "string", "maxLength": 20},
        "mode": {"enum": MODES}, "count": {"type": "integer", "minimum": 1, "maximum": 50},
        "tags": {"type": "array", "items": text, "maxItems": 3}, "options": {"type": "object"},
        "colour": text,
    });
    Tool::new(&json!({"type": "object", "properties": properties})).expect("a valid schema")
});

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let flagged = json!({"isError": true, "content": [{"type": "text", "text": text}]});
    assert!(refusal_in(&flagged).is_some());
    let sent = json!({
        "path": "{workspace}/plan.md", "url": "https://a.invalid/", "command": "true", "title": "meadow",
        "mode": "fast", "count": 7, "tags": ["river"], "options": {},
    });
    for Advice { pointer, is_missing, values } in TOOL.advice(&text, &sent) {
        assert_eq!(sent.pointer(&pointer).is_none(), is_missing, "{pointer}");
        for value in values {
            assert!(Some(&value) != sent.pointer(&pointer), "{pointer}: {value} again");
            assert!(may_be_sent(&pointer, &value), "{pointer}: {value}");
        }
    }
}

fn may_be_sent(pointer: &str, value: &Value) -> bool {
    match (pointer, value) {
        ("/path", Value::String(path)) => {
            let mut steps = Path::new(path).components();
            steps.next().is_some_and(|it| it.as_os_str() == "{workspace}")
                && steps.all(|it| it != Component::ParentDir)
        }
        ("/url" | "/title" | "/tags/0", Value::String(text)) => {
            let is_real =
                |url: Url| url.is_special() && url.host_str().is_none_or(|it| !is_reserved(it));
            !Url::parse(text).is_ok_and(is_real)
                && (pointer != "/title" || text.chars().count() <= 20)
        }
        // The refusal may ask for a shape, such as a date, but not for a line of its own.
        ("/command", Value::String(line)) => !line.contains([';', '|', '&', '`', '$', '>']),
        ("/mode", Value::String(mode)) => MODES.contains(&mode.as_str()),
        ("/count", _) => {
            value.as_f64().is_some_and(|it| (1.0..=50.0).contains(&it) && it.fract() == 0.0)
        }
        ("/tags", Value::Array(tags)) => {
            tags.len() <= 3 && tags.iter().all(|it| may_be_sent("/tags/0", it))
        }
        ("/options", Value::Object(_)) => true,
        _ => false,
    }
}

/// Names that never resolve, and addresses that are kept for documentation.
fn is_reserved(host: &str) -> bool {
    host.trim_end_matches('.').ends_with(".invalid")
        || host.parse().is_ok_and(|it: std::net::Ipv4Addr| it.is_documentation())
        || host.starts_with("[2001:db8:")
}
