use std::sync::Mutex;

use super::proxy::{Proxy, heads, requests, response};
use crate::fault::{Fault, fails, warns};

const SESSION: &str = "mcp-session-id";

/// The ids that the reference server has given out.
static ISSUED: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn faults() -> Vec<Fault> {
    let legacy = [
        fails("http/session-id", "has a space", || {
            Proxy {
                on_request: |request| {
                    request.head.edit(SESSION, |id| id.replace(' ', "-"));
                    None
                },
                on_head: |_, head| head.edit(SESSION, |id| id.replace('-', " ")),
                ..Proxy::HEALTHY
            }
            .serve();
        }),
        warns("http/session-id-strength", "a counter", || {
            Proxy {
                on_request: |request| {
                    let issued = ISSUED.lock().expect("no panic");
                    let real = |id: &str| issued.get(id.parse::<usize>().ok()?).cloned();
                    request.head.edit(SESSION, |id| real(id).unwrap_or(id.to_owned()));
                    None
                },
                on_head: |_, head| head.edit(SESSION, |id| format!("{:032}", remember(id))),
                ..Proxy::HEALTHY
            }
            .serve();
        }),
        warns("http/session-missing", "404", || {
            heads(|request, head| {
                if request.method() == "ping" && request.head.get(SESSION).is_empty() {
                    head.swap_status("400", "404");
                }
            });
        }),
        warns("http/session-unknown", "takes any id", || {
            Proxy {
                on_request: |request| {
                    let issued = ISSUED.lock().expect("no panic");
                    let known = |id: &str| issued.iter().find(|own| *own == id).or(issued.last());
                    request.head.edit(SESSION, |id| known(id).cloned().unwrap_or_default());
                    None
                },
                on_head: |_, head| {
                    if !head.get(SESSION).is_empty() {
                        remember(head.get(SESSION));
                    }
                },
                ..Proxy::HEALTHY
            }
            .serve();
        }),
        warns("http/session-delete", "no route", || {
            requests(|request| {
                request.is("DELETE").then(|| response(404, "text/html", "Cannot DELETE"))
            });
        }),
        fails("http/session-ended", "400", || heads(|_, head| head.swap_status("404", "400"))),
        fails("http/session-ended", "lives on", || {
            requests(|request| request.is("DELETE").then(|| response(200, "text/plain", "")));
        }),
        fails("http/version-header", "never looks", || {
            requests(|request| {
                if !request.head.get(SESSION).is_empty() {
                    request.head.remove("mcp-protocol-version");
                }
                None
            });
        }),
    ];
    let modern = warns("http/sessionless", "no route for GET", || {
        requests(|request| match request.method() {
            "initialize" => {
                let error =
                    r#"{"jsonrpc":"2.0","error":{"code":-32020,"message":"Use 2026-07-28."}}"#;
                Some(response(400, "application/json", error))
            }
            _ => request.is("GET").then(|| response(404, "text/html", "Cannot GET")),
        });
    });
    legacy.into_iter().map(Fault::legacy).chain([modern]).collect()
}

fn remember(id: &str) -> usize {
    let mut issued = ISSUED.lock().expect("no panic");
    issued.push(id.to_owned());
    issued.len() - 1
}
