//! At a URL, other probes go on while one waits for a slow call.

use std::io::Write;
use std::net::TcpStream;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::http::{mock, mock_with_head, send, serve_bare};
use crate::report::each;
use crate::test_dir::{Ran, TestDir};

fn reply(request: &Value, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string()
}

fn opening(request: &Value) -> String {
    let info = json!({"name": "slow", "version": "1"});
    let terms =
        json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info});
    reply(request, terms)
}

/// Its tool keeps a call without `arguments` waiting until a later probe cancels an unknown request.
/// It answers then, if it `survives`. Also says whether that happened.
fn check_slow_server(annotations: Value, survives: bool, flags: &str) -> (Ran, bool) {
    let tool =
        json!({"name": "look", "inputSchema": {"type": "object"}, "annotations": annotations});
    let seen = json!({"content": [{"type": "text", "text": "Seen."}]});
    let (mut held, (overlapped, overlaps)) = (None::<(TcpStream, Value)>, mpsc::channel());
    let url = mock(move |line, request, client| match request["method"].as_str() {
        Some("initialize") => send(client, "200 OK", &opening(request)),
        Some("tools/list") => send(client, "200 OK", &reply(request, json!({"tools": [tool]}))),
        Some("tools/call")
            if request["params"]["name"] == "look"
                && request["params"].get("arguments").is_none()
                && held.is_none() =>
        {
            held = Some((client, request.clone()));
            true
        }
        Some("tools/call") => send(client, "200 OK", &reply(request, seen.clone())),
        Some("notifications/cancelled") => {
            let id = &request["params"]["requestId"];
            held.take_if(|(_, call)| call["id"] == *id);
            match held.take_if(|_| id == "mcp-assay-unknown") {
                Some((waiting, call)) => {
                    let body = reply(&call, seen.clone());
                    overlapped.send(()).expect("the test is waiting");
                    survives && send(waiting, "200 OK", &body) && serve_bare(line, request, client)
                }
                None => serve_bare(line, request, client),
            }
        }
        _ => serve_bare(line, request, client),
    });
    let only = "--only tools/call,tools/omitted-arguments,cancel/unknown --revision 2025-11-25";
    let ran = TestDir::new().run(&format!("check --format json {only} {flags} --url {url}"));
    (ran, overlaps.try_recv().is_ok())
}

fn read_only() -> Value {
    json!({"readOnlyHint": true, "openWorldHint": false})
}

#[test]
fn a_later_probe_runs_while_a_call_is_slow() {
    let (ran, has_overlapped) = check_slow_server(read_only(), true, "");
    assert!(has_overlapped);
    assert_eq!(each(&ran.results(), "outcome"), ["pass"; 3]);
}

#[test]
fn nothing_overlaps_with_one_job_or_with_a_tool_that_writes() {
    for (annotations, flags) in [(read_only(), "--jobs 1"), (json!({}), "--allow-tool look")] {
        let (ran, has_overlapped) =
            check_slow_server(annotations, true, &format!("--timeout 1s {flags}"));
        ran.assert_status(0);
        assert!(!has_overlapped, "{flags}");
    }
}

#[test]
fn a_death_with_two_suspects_is_one_finding_that_blames_neither() {
    let (ran, has_overlapped) =
        check_slow_server(read_only(), false, "--only jsonrpc/answered --timeout 30s");
    assert!(has_overlapped);
    ran.assert_status(1);
    assert_eq!(each(&ran.findings(), "rule"), ["jsonrpc/answered"], "{}", ran.stdout);
    let message = &each(&ran.findings(), "message")[0];
    assert!(message.contains("`look`") && message.contains("notifications/cancelled"), "{message}");
}

#[test]
fn a_server_with_room_for_one_session_gets_one_at_a_time() {
    let mut latest = 0;
    let url = mock_with_head(move |head, request, mut client| {
        if request["method"] == "initialize" {
            latest += 1;
            let (kind, body) = ("content-type: application/json", opening(request));
            let id = format!("mcp-session-id: 7f3a9c1e5b8d4f2a9e6c0b7d1a{latest:06}");
            return write!(client, "HTTP/1.0 200 OK\r\n{kind}\r\n{id}\r\n\r\n{body}").is_ok();
        }
        let id = head.iter().find(|line| line.starts_with("mcp-session-id"));
        match id.is_some_and(|id| id.ends_with(&format!("{latest:06}"))) {
            true if request["method"] == "tools/list" => {
                send(client, "200 OK", &reply(request, json!({"tools": []})))
            }
            true => serve_bare(&head[0], request, client),
            false => send(client, "404 No", ""),
        }
    });
    let ran =
        TestDir::new().run(&format!("check --only lifecycle/*,cancel/* --format json --url {url}"));
    assert!(!ran.stdout.contains("ended the session"), "{}", ran.stdout);
    assert!(each(&ran.results(), "outcome").iter().any(|it| it == "pass"));
}
