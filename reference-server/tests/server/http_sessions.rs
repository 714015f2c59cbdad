use serde_json::json;

use crate::client::*;
use crate::http_client::*;

#[test]
fn a_session_lasts_until_it_is_deleted() {
    let server = start(None);
    let ping = Http::to(server.url()).in_session(LEGACY).request("ping", json!({}));
    assert_eq!(ping.post().json()["result"], json!({}));
    assert_eq!(ping.clone().request("none", json!({})).post().status, 200);
    assert_eq!(ping.clone().header("mcp-protocol-version", "1").post().status, 400);
    let mut standalone = ping.send("GET");
    assert_eq!(ping.send("DELETE").status, 204);
    assert!(!standalone.rest().contains("jsonrpc"));
    assert_eq!(ping.post().status, 404);
}

#[test]
fn the_idlest_session_makes_room() {
    let server = start(None);
    let open = || Http::to(server.url()).in_session(LEGACY).request("ping", json!({}));
    let (used, idle) = (open(), open());
    used.post();
    let opening = Http::to(server.url()).request("initialize", initialize(LEGACY, json!({})));
    (0..1023).for_each(|_| assert_eq!(opening.post().status, 200));
    assert_eq!((used.post().status, idle.post().status), (200, 404));
}

#[test]
fn a_question_and_its_outcome_share_the_stream_of_their_call() {
    let server = start(None);
    let session = Http::to(server.url()).in_session(LEGACY);
    let mut stream = session.clone().request("tools/call", json!({"name": SETUP})).post();
    let answer =
        json!({"jsonrpc": "2.0", "id": stream.message()["id"], "result": {"action": "cancel"}});
    assert_eq!(session.body(answer).post().status, 202);
    assert_eq!(stream.message()["result"]["structuredContent"]["status"], "not_selected");
    assert_eq!(stream.rest(), "");
}

#[test]
fn a_cancelled_call_ends_its_stream_without_a_reply() {
    let server = start(None);
    let session = Http::to(server.url()).in_session(LEGACY);
    let mut stream = session.clone().request("tools/call", json!({"name": SETUP})).post();
    assert_eq!(stream.message()["method"], "elicitation/create");
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    assert_eq!(session.body(cancel).post().status, 202);
    assert_eq!(stream.message()["method"], "notifications/cancelled");
    assert_eq!(stream.rest(), "");
}

#[test]
fn a_dropped_stream_can_be_resumed() {
    let server = start(None);
    let session = Http::to(server.url()).in_session(LEGACY);
    let call = session.clone().request("tools/call", json!({"name": "test_reconnection"}));
    let priming = call.post().event();
    assert!(priming["data"].is_empty() && priming.contains_key("retry"));
    let mut resumed = session.header("last-event-id", &priming["id"]).send("GET");
    assert_eq!(text(&resumed.message()), "Resumed.");
    assert_eq!(resumed.rest(), "");
}

#[test]
fn a_notification_goes_to_one_stream_only() {
    let server = start(None);
    let session = Http::to(server.url()).in_session(LEGACY);
    let streams = [session.send("GET"), session.send("GET")];
    let trigger =
        session.clone().request("tools/call", json!({"name": "test_trigger_tool_change"}));
    assert_eq!(text(&trigger.post().json()), "Announced.");
    session.send("DELETE");
    assert_eq!(streams.map(|mut stream| stream.rest()).concat().matches("list_changed").count(), 1);
}

#[test]
fn a_batch_is_answered_as_one() {
    let server = start(None);
    let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let batch = json!([ping(1), ping(2)]);
    let post = |revision| Http::to(server.url()).in_session(revision).body(&batch).post();
    assert_eq!(post("2025-03-26").json()[1]["id"], 2);
    assert_eq!(post(LEGACY).status, 400);
}
