use std::io::Write;
use std::net::TcpStream;
use std::sync::Mutex;
use std::time::Duration;

use super::proxy::{Proxy, Request, bodies, heads, requests, response};
use crate::fault::{Fault, fails, warns};

/// The latest GET stream of each proxy that keeps one.
static LISTENER: Mutex<Option<TcpStream>> = Mutex::new(None);

pub fn faults() -> Vec<Fault> {
    vec![
        fails("http/event-framing", "no blank line at the end", || {
            bodies(
                |_, body| if body.contains(r#""result""#) { body.trim_end().into() } else { body },
            );
        }),
        warns("http/event-framing", "a notification under a name of its own", || {
            bodies(|_, body| {
                let beat = r#"{"jsonrpc":"2.0","method":"notifications/beat"}"#;
                if body.starts_with("data:") {
                    format!("event: beat\ndata: {beat}\n\n{body}")
                } else {
                    body
                }
            });
        }),
        fails("http/own-stream", "replies on the GET stream", || {
            with_listener(|request, body| {
                if request.method() == "prompts/list" {
                    tell_listener(&format!("data: {}\n\n", body.trim()));
                    std::thread::sleep(Duration::from_millis(200));
                    return String::new();
                }
                body
            });
        })
        .legacy(),
        fails("http/one-stream", "broadcasts progress", || {
            with_listener(|_, body| {
                let progress = body.lines().filter(|line| line.contains("notifications/progress"));
                progress.for_each(|line| tell_listener(&format!("{line}\n\n")));
                body
            });
        })
        .legacy()
        .also(&["progress/increases", "progress/stops"]),
        warns("http/stream-ends", "drips for ever", || {
            let at_end = |request: &Request, client: &mut TcpStream| {
                while request.json["params"]["_meta"]["progressToken"] == "drained"
                    && client.write_all(b":\n\n").is_ok()
                {
                    std::thread::sleep(Duration::from_millis(10));
                }
            };
            Proxy { at_end, ..Proxy::HEALTHY }.serve();
        }),
        warns("http/no-buffering", "no header", || {
            heads(|_, head| head.remove("x-accel-buffering"))
        }),
        fails("http/get-stream", "no route", || {
            requests(|request| request.is("GET").then(|| response(404, "text/html", "Cannot GET")));
        })
        .also(&["tools/call"])
        .legacy(),
        fails("http/event-ids", "one id for all", || {
            bodies(|request, body| match body.split_once('\n') {
                Some((id, rest)) if id.starts_with("id:") && !reconnects(request) => {
                    format!("id: 1\n{rest}")
                }
                _ => body,
            });
        })
        .legacy(),
        warns("http/priming-event", "none", || {
            bodies(|request, body| {
                if body.ends_with("data:\n\n") && !reconnects(request) {
                    String::new()
                } else {
                    body
                }
            });
        })
        .legacy(),
        warns("http/retry-field", "none", || bodies(|_, body| body.replace("retry: 100\n", "")))
            .legacy(),
        fails("http/disconnect", "dies on resumption", || {
            static LAST_TOOL: Mutex<String> = Mutex::new(String::new());
            requests(|request| {
                let mut last = LAST_TOOL.lock().expect("no panic");
                if let Some(name) = request.json["params"]["name"].as_str() {
                    *last = name.to_owned();
                } else if !request.head.get("last-event-id").is_empty()
                    && *last != "test_reconnection"
                {
                    std::process::exit(1);
                }
                None
            });
        })
        .legacy(),
    ]
}

/// Whether the reference server will close this stream, and need its own ids to resume it.
fn reconnects(request: &Request) -> bool {
    request.json["params"]["name"] == "test_reconnection" || request.is("GET")
}

fn with_listener(on_body: fn(&Request, String) -> String) {
    Proxy {
        on_request: |request| {
            let listens = request.is("GET") && request.head.get("last-event-id").is_empty();
            let is_plain = request.head.get("origin").is_empty();
            (listens && is_plain).then(|| response(200, "text/event-stream", ""))
        },
        on_body,
        at_end: |request, client| {
            if request.is("GET") && request.head.get("last-event-id").is_empty() {
                *LISTENER.lock().expect("no panic") = client.try_clone().ok();
            }
        },
        ..Proxy::HEALTHY
    }
    .serve();
}

fn tell_listener(event: &str) {
    if let Some(listener) = &mut *LISTENER.lock().expect("no panic") {
        let _ = listener.write_all(event.as_bytes());
    }
}
