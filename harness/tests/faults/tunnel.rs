use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::tap::{Tap, write};

const PORT: &str = "TUNNELLED_PORT";
const OVER_HTTP: &[&str] =
    &["--url", "http://127.0.0.1:{port}/mcp", "--env", "TUNNELLED_PORT={port}"];

pub fn faults() -> Vec<Fault> {
    let over_http = [
        fails("tunnel/post-only", "waits for a stream", || {
            static HAS_STREAM: AtomicBool = AtomicBool::new(false);
            serve(|line, request| {
                if line.starts_with("GET /mcp") {
                    HAS_STREAM.store(true, Ordering::SeqCst);
                } else if request["method"] == "initialize" {
                    HAS_STREAM.store(false, Ordering::SeqCst);
                } else if request.get("id").is_some() && !HAS_STREAM.load(Ordering::SeqCst) {
                    return Some((400, "open a stream first".into()));
                }
                None
            });
        })
        .legacy(),
        warns("tunnel/initialize", "no handshake", || {
            serve(|_, request| match request["method"].as_str()? {
                "initialize" => Some((400, "no handshake".into())),
                _ => Some(reply(
                    request,
                    json!({
                        "resultType": "complete",
                        "supportedVersions": ["2026-07-28"],
                        "capabilities": {},
                        "ttlMs": 0,
                        "cacheScope": "private",
                    }),
                )),
            });
        }),
        warns("tunnel/well-known", "catch-all page", || {
            serve(|line, _| line.starts_with("GET /.well-known/").then(|| (200, "<html>".into())));
        })
        .legacy(),
        warns("tunnel/well-known", "only POST is routed", || {
            serve(|line, _| line.starts_with("GET").then(|| (405, String::new())));
        })
        .legacy(),
    ];
    let mut faults = Vec::from(over_http.map(|fault| Fault {
        flags: OVER_HTTP,
        mended: Some(serve_healthy),
        ..fault
    }));
    faults.push(warns("tunnel/no-server-requests", "asks for roots", ask_during_calls).legacy());
    faults.into_iter().map(|fault| Fault { check: &["tunnel", "check"], ..fault }).collect()
}

fn serve_healthy() {
    let port = std::env::var(PORT).expect("a port");
    mcp_assay_server::main(["server", "--http", &port].map(std::ffi::OsString::from));
}

/// Lists one tool that needs no answers, and asks a question whenever it is called.
fn ask_during_calls() {
    let on_input = Box::new(|line, request: &Value| {
        if request["method"] == "tools/call" {
            write(&json!({"jsonrpc": "2.0", "id": "question", "method": "roots/list"}));
        }
        (request["id"] != "question").then_some(line)
    });
    let on_output = Box::new(|_: &Value, mut message: Value| {
        if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools") {
            tools.retain(|tool| tool["name"] == "test_simple_text");
        }
        write(&message);
    });
    Tap { on_input, on_output, ..Tap::default() }.serve();
}

/// Gets a request's first line and its body, and gives a status and a body in place of the usual.
type Quirk = fn(&str, &Value) -> Option<(u16, String)>;

/// The least of a legacy server over HTTP.
fn serve(quirk: Quirk) {
    let address = format!("127.0.0.1:{}", std::env::var(PORT).expect("a port"));
    for stream in TcpListener::bind(address).expect("a free port").incoming().flatten() {
        std::thread::spawn(move || respond(&stream, quirk));
    }
}

fn respond(mut stream: &TcpStream, quirk: Quirk) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let request: Value =
        serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    let line = head.first()?;
    let (status, body) =
        quirk(line, &request).unwrap_or_else(|| match request["method"].as_str() {
            Some("initialize") => reply(
                &request,
                json!({
                    "protocolVersion": "2025-11-25",
                    "capabilities": {},
                    "serverInfo": {"name": "tunnelled", "version": "1"},
                }),
            ),
            Some("ping") => reply(&request, json!({})),
            Some("notifications/initialized") => (202, String::new()),
            Some(_) => (400, String::new()),
            None if line.contains(" /mcp ") => (405, String::new()),
            None => (404, String::new()),
        });
    let headers = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
    write!(stream, "HTTP/1.1 {status} \r\n{headers}\r\nConnection: close\r\n\r\n{body}").ok()
}

fn reply(request: &Value, result: Value) -> (u16, String) {
    (200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string())
}
