//! The harness's parser and the reference server's, which share no code, read a line alike.

use mcp_assay_server::internals::{Json, Message, Parser, Reason};
use mcp_assay_wire::{Envelope, Frame, Id, IdKind};
use serde_json::Value;

use crate::jsonrpc::MEMBERS;

pub fn check(line: &[u8]) {
    let frame = Frame::parse(line);
    let mut parser = Parser::default();
    match parser.parse(line) {
        Ok(json) => {
            if let Ok(value) = serde_json::from_slice(line) {
                same_value(json, &value);
            }
            if let Frame::Batch(elements) = &frame {
                assert!(json.is_array());
                assert_eq!(elements.len(), json.items().count());
                elements.iter().zip(json.items()).for_each(|(frame, item)| same_frame(frame, item));
            } else {
                assert!(!json.is_array());
                same_frame(&frame, json);
            }
        }
        Err(refusal) if refusal.reason == Reason::NotJson => {
            assert!(matches!(frame, Frame::Blank | Frame::NotUtf8 | Frame::NotJson), "{frame:?}");
        }
        // The harness has no limits. The server may only answer under an id that was there.
        Err(refusal) => {
            if let (Frame::Object(envelope), Some(id)) = (&frame, refusal.id) {
                assert!(envelope.duplicate().is_some() || envelope.get("id") == Some(id.raw()));
            }
        }
    }
}

fn same_frame(frame: &Frame<'_>, json: Json<'_>) {
    match frame {
        Frame::Object(envelope) if json.is_object() => same_message(envelope, json),
        Frame::NotObject if !json.is_object() => {}
        _ => panic!("the harness read {frame:?} and the server {json:?}"),
    }
}

fn same_message(envelope: &Envelope<'_>, json: Json<'_>) {
    for name in MEMBERS {
        assert_eq!(envelope.get(name), json.get(name).map(Json::raw), "{name}");
    }
    let repeated = |name: &&str| json.members().filter(|(key, _)| key == name).count() > 1;
    assert_eq!(envelope.duplicate(), MEMBERS.into_iter().find(repeated));

    // Half a surrogate pair is a string to the server. The harness lets a server refuse it.
    if json.get("id").is_some_and(|id| id.is_string() && id.raw().parse::<Value>().is_err()) {
        return;
    }
    let legal = |id: &Id| !matches!(id.kind(), IdKind::Null | IdKind::Other);
    let answered_under = match Message::from(json) {
        Message::Request { id, .. } => Some(id),
        Message::Invalid { id, .. } => id,
        Message::Notification { .. } => return assert_eq!(envelope.id(), None),
        Message::Response { .. } => return assert_eq!(envelope.get("method"), None),
    };
    assert_eq!(
        envelope.id().filter(legal).as_ref().map(Id::as_written),
        answered_under.map(Json::raw)
    );
}

/// Below the envelope, the harness reads with serde_json.
fn same_value(json: Json<'_>, value: &Value) {
    match value {
        Value::Object(members) => {
            assert!(json.is_object() && json.members().all(|(key, _)| members.contains_key(&*key)));
            for (key, member) in members {
                same_value(json.get(key).expect("the server finds the member"), member);
            }
        }
        Value::Array(items) => {
            assert!(json.is_array() && json.items().count() == items.len());
            json.items().zip(items).for_each(|(json, item)| same_value(json, item));
        }
        Value::String(text) => assert_eq!(json.as_str().as_deref(), Some(text.as_str())),
        scalar => {
            assert_eq!(json.raw().parse::<Value>().ok().as_ref(), Some(scalar));
            assert_eq!((json.is_number(), json.as_bool()), (scalar.is_number(), scalar.as_bool()));
        }
    }
}
