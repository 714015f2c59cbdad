//! The harness's JSON-RPC parser writes back what it read, and tells ids apart by their value.

use std::hash::{BuildHasher, RandomState};

use mcp_assay_wire::{Envelope, Frame, Id};
use serde_json::Value;

pub(crate) const MEMBERS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

pub fn check(line: &[u8]) {
    let frame = Frame::parse(line);
    let frames = match &frame {
        Frame::Batch(elements) => elements.as_slice(),
        single => std::slice::from_ref(single),
    };
    let value = serde_json::from_slice::<Value>(line).ok();
    let mut ids = Vec::new();
    for (index, element) in frames.iter().enumerate() {
        let value = value.as_ref().map(|value| value.get(index).unwrap_or(value));
        match element {
            Frame::Object(envelope) => {
                round_trip(envelope, value);
                ids.extend(envelope.id());
            }
            Frame::NotObject => assert!(!value.is_some_and(Value::is_object)),
            _ => assert_eq!(value, None, "JSON was read as {element:?}"),
        }
    }
    for (left, right) in ids.iter().zip(ids.iter().skip(1)) {
        compare(left, right);
    }
}

/// `value` is what serde_json makes of the same text, if it can hold it.
fn round_trip(envelope: &Envelope<'_>, value: Option<&Value>) {
    let written = envelope.to_string();
    let Frame::Object(again) = Frame::parse(written.as_bytes()) else {
        panic!("{written} is no longer an object");
    };
    assert_eq!(again.to_string(), written);
    assert_eq!(again.duplicate(), envelope.duplicate());
    assert_eq!(again.id(), envelope.id());
    for name in MEMBERS {
        assert_eq!(again.get(name), envelope.get(name));
    }
    assert_eq!(envelope.id().as_ref().map(Id::as_written), envelope.get("id"));
    if let Some(value) = value {
        assert_eq!(written.parse::<Value>().ok().as_ref(), Some(value));
        for name in MEMBERS {
            let member = envelope.get(name).and_then(|json| json.parse::<Value>().ok());
            assert_eq!(member.as_ref(), value.get(name));
        }
    }
}

fn compare(left: &Id, right: &Id) {
    let text = |id: &Id| serde_json::from_str::<String>(id.as_written()).ok();
    let number = |id: &Id| id.as_written().parse::<f64>().ok();
    if left == right {
        let hasher = RandomState::new();
        assert_eq!(hasher.hash_one(left), hasher.hash_one(right));
        assert_eq!(left.kind(), right.kind());
        assert_eq!((text(left), number(left)), (text(right), number(right)), "{left} = {right}");
    } else {
        assert_ne!(left.as_written(), right.as_written());
        assert!(text(left).is_none() || text(left) != text(right), "{left} differs from {right}");
    }
}
