use std::time::Duration;

use super::proxy::{bodies, heads, requests, response};
use crate::fault::{Fault, fails, warns};

const HUGE: &str = "application/json\r\ncontent-length: 1000000000";

pub fn faults() -> Vec<Fault> {
    vec![
        fails("http/origin", "never looks", || {
            requests(|request| {
                request.head.remove("origin");
                None
            });
        }),
        fails("http/origin", "trusts how it begins", || {
            requests(|request| {
                if request.head.get("origin").starts_with("http://localhost") {
                    request.head.remove("origin");
                }
                None
            });
        }),
        fails("http/origin", "guards only POST", || {
            requests(|request| {
                if request.is("GET") {
                    request.head.remove("origin");
                }
                None
            });
        })
        .legacy(),
        fails("http/origin", "wrong status", || heads(|_, head| head.swap_status("403", "400"))),
        warns("http/host", "never looks", || {
            requests(|request| {
                request.head.set("host", "localhost");
                None
            });
        }),
        fails("http/content-type", "plain text", || {
            heads(|_, head| {
                head.edit("content-type", |it| it.replace("application/json", "text/plain"))
            });
        }),
        fails("http/only-messages", "text for a reply", || {
            requests(|request| {
                (request.method() == "prompts/list")
                    .then(|| response(200, "application/json", "OK"))
            });
        }),
        warns("http/only-messages", "a heartbeat as data", || {
            bodies(
                |_, body| {
                    if body.starts_with("data:") { format!("data: beat\n\n{body}") } else { body }
                },
            );
        }),
        fails("http/accepted", "204", || heads(|_, head| head.swap_status("202", "204"))).legacy(),
        fails("http/accepted", "never responds", || {
            requests(|request| {
                if request.method().starts_with("notifications/") {
                    std::thread::sleep(Duration::from_secs(60));
                }
                None
            });
        }),
        fails("http/error-status", "200 for an unknown method", || {
            heads(|_, head| head.swap_status("404", "200"));
        }),
        warns("http/message-size", "a gigabyte", || {
            requests(|request| {
                (request.method() == "prompts/list").then(|| response(200, HUGE, "["))
            });
        }),
        // The rules that know no transport, with the symptoms that HTTP gives their faults.
        fails("jsonrpc/not-an-object", "dies on null over HTTP", || {
            requests(|request| if request.body == b"null" { std::process::exit(1) } else { None });
        }),
        warns("jsonrpc/not-json", "500", || {
            requests(|request| {
                (request.body == b"{oops").then(|| response(500, "text/html", "Oops"))
            });
        }),
        fails("jsonrpc/integer-id", "202 for the id 0", || {
            requests(|request| (request.json["id"] == 0).then(|| response(202, "text/plain", "")));
        }),
        fails("jsonrpc/unknown-method", "wrong code over HTTP", misname_the_error),
        warns("jsonrpc/unknown-method", "wrong code over HTTP in a session", misname_the_error)
            .legacy(),
        fails("jsonrpc/unknown-method", "drops the connection", || {
            requests(|request| (request.method() == "constructor").then(String::new));
        })
        .legacy(),
    ]
}

fn misname_the_error() {
    bodies(|request, body| match request.method() {
        "constructor" => body.replace("-32601", "-32602"),
        _ => body,
    });
}
