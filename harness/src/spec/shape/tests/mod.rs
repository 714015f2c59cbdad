mod official;

use serde_json::{Value, json};

use super::*;
use crate::Revision::{V2024_11_05, V2025_06_18, V2025_11_25, V2026_07_28};

fn pointers(mismatches: impl Into<Option<Vec<Mismatch>>>) -> Vec<String> {
    mismatches.into().unwrap().into_iter().map(|mismatch| mismatch.pointer).collect()
}

fn call_with(revision: Revision, block: &Value) -> Vec<String> {
    pointers(result(revision, "tools/call", &json!({"content": [block]})))
}

#[test]
fn a_mismatch_names_the_member_and_both_sides() {
    let list = json!({"tools": [{"name": 7, "inputSchema": {}}]});
    let mismatch = |pointer: &str, expected: &str, seen: &str| Mismatch {
        pointer: pointer.into(),
        expected: expected.into(),
        seen: seen.into(),
    };
    assert_eq!(
        result(V2025_06_18, "tools/list", &list).unwrap(),
        [
            mismatch("/tools/0/name", "a string", "7"),
            mismatch("/tools/0/inputSchema/type", "\"object\"", "absent")
        ]
    );
}

#[test]
fn members_and_methods_belong_to_their_revisions() {
    let list = json!({"tools": [], "unknown": 1});
    assert!(pointers(result(V2025_11_25, "tools/list", &list)).is_empty());
    let missing = pointers(result(V2026_07_28, "tools/list", &list));
    assert_eq!(missing, ["/resultType", "/ttlMs", "/cacheScope"]);
    assert_eq!(result(V2026_07_28, "ping", &json!({})), None);
    assert_eq!(server_request(V2026_07_28, "roots/list", None), None);
    let audio = json!({"type": "audio", "data": "", "mimeType": "audio/wav"});
    assert_eq!(call_with(V2024_11_05, &audio), ["/content/0/type"]);
    assert!(call_with(V2025_06_18, &audio).is_empty());
}

#[test]
fn a_union_is_reported_against_the_variant_that_was_meant() {
    let embedded = |resource| json!({"type": "resource", "resource": resource});
    let found = |resource| call_with(V2025_11_25, &embedded(resource));
    assert_eq!(found(json!({"uri": "a:b", "blob": "?"})), ["/content/0/resource/blob"]);
    assert_eq!(found(json!({"uri": "a:b"})), ["/content/0/resource/text"]);
    assert_eq!(pointers(result(V2025_11_25, "tools/call", &json!({}))), ["/content"]);
    let asked = json!({"resultType": "input_required", "inputRequests": {"a/b":
        {"method": "elicitation/create", "params": {"mode": "url", "url": "a:b"}}}});
    assert_eq!(pointers(input_required(&asked)), ["/inputRequests/a~1b/params/message"]);
}

#[test]
fn binary_members_are_base64() {
    let is_fine = |data| {
        call_with(V2025_06_18, &json!({"type": "image", "data": data, "mimeType": "a/b"}))
            .is_empty()
    };
    for data in ["", "AA==", "AAA=", "AA", "AAAA\r\n+/+/\n"] {
        assert!(is_fine(data), "{data}");
    }
    for data in ["A", "AA=", "AAAA=", "AA==AAAA", "-_-_", "data:image/png;base64,AAAA", "éé"] {
        assert!(!is_fine(data), "{data}");
    }
}

#[test]
fn params_may_be_absent_only_where_nothing_is_required() {
    assert!(
        pointers(notification(V2025_06_18, "notifications/tools/list_changed", None)).is_empty()
    );
    assert_eq!(pointers(notification(V2025_06_18, "notifications/progress", None)), [""]);
}

#[test]
fn some_error_codes_need_data() {
    let unsupported = json!({"code": -32022, "message": "", "data": {"supported": []}});
    assert_eq!(pointers(error(V2026_07_28, &unsupported)), ["/data/requested"]);
    assert!(error(V2025_11_25, &unsupported).is_empty());
    assert_eq!(pointers(error(V2026_07_28, &json!({"code": -32021}))), ["/message", "/data"]);
}

#[test]
fn a_report_stays_short() {
    let list = json!({"tools": vec!["long ".repeat(100); 1000]});
    let mismatches = result(V2025_06_18, "tools/list", &list).unwrap();
    assert_eq!(mismatches.len(), 20);
    assert!(mismatches.iter().all(|mismatch| mismatch.seen.len() < 60));
}
