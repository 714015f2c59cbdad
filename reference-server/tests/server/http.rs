use mcp_assay_server::internals::MAX_MESSAGE_BYTES;
use serde_json::json;

use crate::client::*;
use crate::http_client::*;

#[test]
fn bad_requests_get_the_status_and_code_that_fit() {
    let server = start(None);
    let http = || Http::to(server.url());
    let call = || http().modern("tools/call", json!({"name": "test_simple_text"}));
    let good = call().header("origin", "http://[::1]:1").header("mcp-session-id", "ignored").post();
    assert!(!good.headers.contains_key("mcp-session-id"));
    assert_eq!(text(&good.json()), "Plain text.");

    let unknown = json!({"_meta": {VERSION: "1", CAPABILITIES: {}}});
    for (index, (request, status, expected)) in [
        (call().header("origin", "http://localhost.site.invalid"), 403, -32600),
        (call().header("origin", "null"), 403, -32600),
        (call().header("host", "site.invalid:80"), 403, -32600),
        (call().header("accept", "text/html"), 406, -32600),
        (call().header("content-type", "text/plain"), 415, -32600),
        (call().body(" ".repeat(MAX_MESSAGE_BYTES + 1)), 413, -32600),
        (call().body("{"), 400, -32700),
        (call().body("[]"), 400, -32600),
        (call().without("mcp-protocol-version"), 400, -32020),
        (call().header("mcp-protocol-version", LEGACY), 400, -32020),
        (call().header("mcp-method", "Tools/call"), 400, -32020),
        (call().without("mcp-name"), 400, -32020),
        (call().request("ping", json!({})), 400, -32602),
        (call().request("tools/list", unknown).header("mcp-protocol-version", "1"), 400, -32022),
        (http().modern("tools/call", json!({"name": "test_missing_capability"})), 400, -32021),
        (http().modern("ping", json!({})), 404, -32601),
        (http().request("ping", json!({})), 400, -32600),
    ]
    .into_iter()
    .enumerate()
    {
        let response = request.post();
        assert_eq!((response.status, code(&response.json())), (status, expected), "case {index}");
    }
    assert_eq!([http().send("GET").status, http().send("DELETE").status], [405; 2]);
}

#[test]
fn parameter_headers_must_mirror_the_arguments() {
    let server = start(None);
    let params =
        json!({"name": "test_header_parameters", "arguments": {"region": "é", "shard": 7}});
    let good = Http::to(server.url())
        .modern("tools/call", params)
        .header("mcp-param-region", "=?base64?w6k=?=")
        .header("mcp-param-shard", "7.0");
    assert_eq!(text(&good.post().json()), "Region: é");
    for bad in [
        good.clone().without("mcp-param-region"),
        good.clone().header("mcp-param-region", "é"),
        good.clone().header("mcp-param-region", "=?base64?w6k?="),
        good.clone().header("mcp-param-shard", "8"),
        good.clone().header("mcp-param-urgent", "true"),
    ] {
        assert_eq!(code(&bad.post().json()), -32020);
    }
}

#[test]
fn a_listener_hears_other_requests_and_is_told_of_the_shutdown() {
    let server = start(None);
    let filter = json!({"notifications": {"toolsListChanged": true}});
    let mut stream = Http::to(server.url()).modern("subscriptions/listen", filter).post();
    assert_eq!(stream.message()["method"], "notifications/subscriptions/acknowledged");
    Http::to(server.url()).modern("tools/call", json!({"name": "test_trigger_tool_change"})).post();
    assert_eq!(stream.message()["method"], "notifications/tools/list_changed");
    drop(server);
    assert_eq!(stream.message()["method"], "notifications/cancelled");
    assert_eq!(stream.message()["result"]["resultType"], "complete");
    assert_eq!(stream.rest(), "");
}

#[test]
fn the_challenge_leads_to_the_metadata() {
    let server = start(Some(TOKENS));
    let request = Http::to(server.url()).modern("tools/list", json!({}));
    assert_eq!(request.clone().header("authorization", "bearer second==").post().status, 200);
    let wrong = request.clone().header("authorization", "Bearer firs").post();
    assert!(wrong.status == 401 && wrong.headers["www-authenticate"].contains("invalid_token"));

    let mut in_query = request;
    in_query.path += "?access_token=first";
    let refusal = in_query.post();
    assert_eq!(refusal.status, 401);
    let url = refusal.headers["www-authenticate"].split('"').nth(1).unwrap();
    assert_eq!(Http::to(url).send("GET").json()["resource"], server.url());
}

#[test]
fn neither_state_nor_a_session_crosses_between_principals() {
    let server = start(Some(TOKENS));
    let ann = Http::to(server.url()).header("authorization", "Bearer first");
    let state = ann.clone().modern("tools/call", json!({"name": SETUP})).post().json()["result"]["requestState"].take();
    let answers = json!({"confirmation": {"action": "cancel"}});
    let retry = ann.clone().modern(
        "tools/call",
        json!({"name": SETUP, "requestState": state, "inputResponses": answers}),
    );
    assert_eq!(retry.post().json()["result"]["structuredContent"]["status"], "not_selected");
    assert_eq!(code(&retry.header("authorization", "Bearer second==").post().json()), -32602);

    let ping = ann.in_session(LEGACY).request("ping", json!({}));
    let as_bob = ping.clone().header("authorization", "Bearer second==");
    assert_eq!(["POST", "GET", "DELETE"].map(|method| as_bob.send(method).status), [404; 3]);
    assert_eq!(ping.post().status, 200);
}
