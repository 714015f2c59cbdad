use mcp_assay_server::Config;
use serde_json::{Value, json};

use crate::client::*;

fn ping(id: i64) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "ping"})
}

#[test]
fn ids_come_back_as_written() {
    let mut client = Client::new(Config::new(), LEGACY);
    for id in ["0", "-1", "9007199254740993", "1e2", r#""""#, r#""\u00e9\ud800""#, &"9".repeat(400)]
    {
        let request = format!(r#"{{"method":"ping","id": {id} ,"jsonrpc":"2.0"}}"#);
        let expected = format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{}}}}\n");
        assert_eq!(client.connection.receive(request.as_bytes()), expected.as_bytes());
    }
}

#[test]
fn broken_messages_get_the_code_that_fits() {
    let mut client = Client::new(Config::new(), LEGACY);
    for (line, expected, id) in [
        ("{", -32700, None),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping"} x"#, -32700, None),
        ("null", -32600, None),
        ("[]", -32600, None),
        (r#"{"id":1,"method":"ping"}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":{"toString":1}}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":3}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#, -32602, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#, -32602, Some(1)),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":""}}"#,
            -32602,
            Some(1),
        ),
        (r#"{"jsonrpc":"2.0","id":1,"method":"prompts/list"}"#, -32601, Some(1)),
    ] {
        let reply = only(client.send(line));
        assert_eq!(
            (code(&reply), reply.get("id").cloned()),
            (expected, id.map(Value::from)),
            "{line}"
        );
    }
    let older = only(Client::new(Config::new(), "2025-06-18").send("{"));
    assert_eq!(older.get("id"), Some(&Value::Null));
}

#[test]
fn notifications_and_responses_get_no_reply() {
    let mut client = Client::new(Config::new(), LEGACY);
    for line in [
        r#"{"jsonrpc":"2.0","method":"tools/list"}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":7}"#,
        r#"{"jsonrpc":"2.0","id":"question-1","result":{}}"#,
        r#"{"error":3}"#,
        " \r",
    ] {
        assert!(client.send(line).is_empty(), "{line}");
    }
}

#[test]
fn an_unknown_version_draws_a_counter_offer() {
    for wanted in ["1999-01-01", MODERN] {
        let reply =
            Client::unopened(Config::new()).request("initialize", initialize(wanted, json!({})));
        assert_eq!(reply["result"]["protocolVersion"], LEGACY);
    }
    let mut client = Client::new(Config::new(), MODERN);
    client.meta[VERSION] = "1999-01-01".into();
    let reply = client.request("server/discover", json!({}));
    assert_eq!(code(&reply), -32022);
    assert_eq!(reply["error"]["data"], json!({"supported": [MODERN], "requested": "1999-01-01"}));
}

#[test]
fn a_modern_request_stands_alone() {
    let mut client = Client::new(Config::new(), MODERN);
    let listing = client.request("tools/list", json!({}))["result"].take();
    assert_eq!(
        (&listing["resultType"], &listing["cacheScope"]),
        (&json!("complete"), &json!("public"))
    );
    assert!(listing["ttlMs"].is_u64());
    assert_eq!(listing["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "mcp-assay-server");
    assert_eq!(code(&client.request("ping", json!({}))), -32601);
    assert!(asked_field(&client.call(SETUP, &json!({}))).is_some());

    for (meta, expected) in [
        (json!({VERSION: MODERN, CAPABILITIES: {}}), -32021),
        (json!({VERSION: MODERN}), -32602),
        (json!({CAPABILITIES: {}}), -32602),
        (json!({}), -32602),
    ] {
        client.meta = meta;
        assert_eq!(code(&client.call(SETUP, &json!({}))), expected);
    }
}

#[test]
fn a_session_lends_nothing_to_a_modern_request() {
    let mut client = Client::new(Config::new(), LEGACY);
    client.meta = json!({VERSION: MODERN, CAPABILITIES: {}});
    assert_eq!(code(&client.call(SETUP, &json!({}))), -32021);
}

#[test]
fn only_one_revision_has_batches() {
    let notification = json!({"jsonrpc": "2.0", "method": "x"});
    let batch = json!([ping(1), notification, 5, ping(2)]);
    for revision in REVISIONS.into_iter().filter(|revision| *revision != "2025-03-26") {
        assert_eq!(code(&only(Client::new(Config::new(), revision).send(&batch))), -32600);
    }
    let mut client = Client::new(Config::new(), "2025-03-26");
    let replies = only(client.send(&batch));
    assert_eq!(
        (&replies[0]["id"], code(&replies[1]), &replies[2]["id"]),
        (&json!(1), -32600, &json!(2))
    );
    assert!(client.send(json!([notification])).is_empty());
    assert_eq!(code(&only(client.send("[]"))), -32600);
}

#[test]
fn a_batch_waits_for_its_slowest_member_unless_that_is_cancelled() {
    let mut client = Client::new(Config::new().fixtures(true), "2025-03-26");
    let slow = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "slow_compute"}});
    assert!(client.send(json!([slow, ping(2)])).is_empty());
    assert_eq!(only(client.run_clock()).as_array().unwrap().len(), 2);

    assert!(client.send(json!([slow, ping(2)])).is_empty());
    let replies = only(client.notify("notifications/cancelled", json!({"requestId": 1})));
    assert_eq!(replies, json!([{"jsonrpc": "2.0", "id": 2, "result": {}}]));
}
