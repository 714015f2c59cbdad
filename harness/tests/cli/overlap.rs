//! At a URL, other probes go on while one waits for a slow call.

use std::io::Write;
use std::net::TcpStream;
use std::sync::mpsc;
use std::time::Duration;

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

fn seen() -> Value {
    json!({"content": [{"type": "text", "text": "Seen."}]})
}

fn listing(request: &Value, annotations: &Value) -> String {
    let tool =
        json!({"name": "look", "inputSchema": {"type": "object"}, "annotations": annotations});
    reply(request, json!({"tools": [tool]}))
}

/// Its tool keeps a call without `arguments` waiting until a later probe cancels an unknown request.
/// It then gives the `late` result, or dies without one. Also says whether that happened.
fn check_slow_server(annotations: Value, late: Option<Value>, flags: &str) -> (Ran, bool) {
    let mut has_overlapped = false;
    let (mut held, (overlapped, overlaps)) = (None::<(TcpStream, Value)>, mpsc::channel());
    let url = mock(move |line, request, client| match request["method"].as_str() {
        Some("initialize") => send(client, "200 OK", &opening(request)),
        Some("tools/list") => send(client, "200 OK", &listing(request, &annotations)),
        Some("tools/call")
            if request["params"]["name"] == "look"
                && request["params"].get("arguments").is_none()
                && held.is_none()
                && !has_overlapped =>
        {
            held = Some((client, request.clone()));
            true
        }
        Some("tools/call") => send(client, "200 OK", &reply(request, seen())),
        Some("notifications/cancelled") => {
            let id = &request["params"]["requestId"];
            held.take_if(|(_, call)| call["id"] == *id);
            match held.take_if(|_| id == "mcp-assay-unknown") {
                Some((waiting, call)) => {
                    has_overlapped = true;
                    overlapped.send(()).expect("the test is waiting");
                    late.clone().is_some_and(|it| send(waiting, "200 OK", &reply(&call, it)))
                        && serve_bare(line, request, client)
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
    let (ran, has_overlapped) = check_slow_server(read_only(), Some(seen()), "");
    assert!(has_overlapped);
    assert_eq!(each(&ran.results(), "outcome"), ["pass"; 3]);
}

#[test]
fn nothing_overlaps_with_one_job_or_with_a_tool_that_writes() {
    for (annotations, flags) in [(read_only(), "--jobs 1"), (json!({}), "--allow-tool look")] {
        let (ran, has_overlapped) =
            check_slow_server(annotations, Some(seen()), &format!("--timeout 1s {flags}"));
        ran.assert_status(0);
        assert!(!has_overlapped, "{flags}");
    }
}

#[test]
fn a_death_with_two_suspects_is_one_finding_that_blames_neither() {
    let (ran, has_overlapped) =
        check_slow_server(read_only(), None, "--only jsonrpc/answered --timeout 30s");
    assert!(has_overlapped);
    ran.assert_status(1);
    assert_eq!(each(&ran.findings(), "rule"), ["jsonrpc/answered"], "{}", ran.stdout);
    let message = &each(&ran.findings(), "message")[0];
    assert!(message.contains("`look`") && message.contains("notifications/cancelled"), "{message}");
}

#[test]
fn a_rule_that_is_broken_only_in_an_overlap_is_untested() {
    let wrong = Some(json!({"content": "Seen."}));
    let (ran, has_overlapped) = check_slow_server(read_only(), wrong, "--only tools/result-shape");
    assert!(has_overlapped);
    ran.assert_status(0);
    let results = ran.results();
    let own = results.iter().find(|it| it["rule"] == "tools/result-shape").unwrap();
    assert_eq!(own["skip"], "untested", "{own}");
    assert!(own["message"].as_str().unwrap().contains("only while probes overlapped"), "{own}");
}

#[test]
fn a_slow_reply_that_is_wrong_once_fails_if_nothing_ran_beside_it() {
    let mut is_cold = true;
    let url = mock(move |line, request, client| match request["method"].as_str() {
        Some("initialize") => send(client, "200 OK", &opening(request)),
        Some("tools/list") => send(client, "200 OK", &listing(request, &read_only())),
        Some("tools/call") if std::mem::take(&mut is_cold) => {
            let body = reply(request, json!({"content": "Seen."}));
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(900));
                send(client, "200 OK", &body)
            });
            true
        }
        Some("tools/call") => send(client, "200 OK", &reply(request, seen())),
        _ => serve_bare(line, request, client),
    });
    let only = "--only tools/call,tools/result-shape --revision 2025-11-25";
    let ran = TestDir::new().run(&format!("check --format json {only} --url {url}"));
    ran.assert_status(1);
    assert_eq!(each(&ran.findings(), "rule"), ["tools/result-shape"]);
}

/// What a server does about a session for which it has no room.
#[derive(Clone, Copy)]
enum WhenFull {
    EndsTheOldest,
    Refuses,
    Dies,
}

fn check_with_room(room: usize, when_full: WhenFull, takes_delete: bool) -> Ran {
    let (mut open, mut count) = (Vec::new(), 0);
    let url = mock_with_head(move |head, request, mut client| {
        if request["method"] == "initialize" {
            match when_full {
                _ if open.len() < room => {}
                WhenFull::EndsTheOldest => _ = open.remove(0),
                WhenFull::Refuses => {
                    let error = json!({"code": -32000, "message": "Too many sessions."});
                    let body = json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
                    return send(client, "200 OK", &body.to_string());
                }
                WhenFull::Dies => return false,
            }
            count += 1;
            let (kind, body) = ("content-type: application/json", opening(request));
            let id = format!("mcp-session-id: 7f3a9c1e5b8d4f2a9e6c0b7d1a{count:06}");
            open.push(id.clone());
            return write!(client, "HTTP/1.0 200 OK\r\n{kind}\r\n{id}\r\n\r\n{body}").is_ok();
        }
        match open.iter().position(|id| head.contains(id)) {
            Some(at) if takes_delete && head[0].starts_with("DELETE") => {
                open.remove(at);
                send(client, "200 OK", "")
            }
            Some(_) if request["method"] == "tools/list" => {
                send(client, "200 OK", &reply(request, json!({"tools": []})))
            }
            Some(_) => serve_bare(&head[0], request, client),
            None => send(client, "404 No", ""),
        }
    });
    TestDir::new().run(&format!("check --only lifecycle/*,cancel/* --format json --url {url}"))
}

#[test]
fn a_server_with_room_for_one_session_gets_one_at_a_time() {
    let ran = check_with_room(1, WhenFull::EndsTheOldest, true);
    assert!(!ran.stdout.contains("ended the session"), "{}", ran.stdout);
    assert!(each(&ran.results(), "outcome").iter().any(|it| it == "pass"));
}

#[test]
fn sessions_that_cannot_be_ended_are_not_used_up() {
    let ran = check_with_room(16, WhenFull::Refuses, false);
    ran.assert_status(0);
    assert!(!ran.stdout.contains("Too many sessions"), "{}", ran.stdout);
}

#[test]
fn a_death_among_many_sessions_is_not_laid_to_the_handshake() {
    let ran = check_with_room(10, WhenFull::Dies, true);
    ran.assert_ends(2, "the server stopped serving when 10 sessions were open");
}
