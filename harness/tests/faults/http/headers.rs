use serde_json::json;

use super::proxy::{Request, bodies, requests, response};
use crate::fault::{Fault, fails, warns};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("http/version-mismatch", "trusts the body", || {
            requests(|request| {
                let pointer = "/params/_meta/io.modelcontextprotocol~1protocolVersion";
                trust_body(request, "mcp-protocol-version", pointer)
            });
        }),
        fails("http/method-header", "ignores case", || {
            requests(|request| {
                request.head.edit("mcp-method", |method| {
                    method.replace("SERVER/DISCOVER", "server/discover")
                });
                None
            });
        }),
        warns("http/method-header", "a gateway refuses without an error", || {
            requests(|request| {
                let differs = request.head.get("mcp-method") == "SERVER/DISCOVER";
                differs.then(|| super::proxy::response(400, "text/plain", "Bad header"))
            });
        }),
        fails("http/name-header", "skips resources", || {
            requests(|request| trust_body(request, "mcp-name", "/params/uri"));
        }),
        fails("http/param-header", "decodes leniently", || {
            requests(|request| {
                request.head.edit("mcp-param-region", |value| value.replace("?!", "?"));
                None
            });
        }),
        fails("http/matching-headers", "does not decode", || {
            requests(|request| {
                request.head.get("mcp-name").starts_with("=?").then(|| mismatch(request))
            });
        }),
        warns("http/numeric-header", "compares text", || {
            requests(|request| {
                request.head.get("mcp-param-shard").contains('.').then(|| mismatch(request))
            });
        }),
        fails("http/header-annotation", "a space in the name", || {
            bodies(|_, body| body.replace(r#""Urgent""#, r#""Very urgent""#));
        })
        .also(&["http/param-header", "http/matching-headers", "http/numeric-header"]),
    ]
}

fn trust_body(request: &mut Request, header: &str, pointer: &str) -> Option<String> {
    let value = request.json.pointer(pointer)?.as_str().filter(|value| value.is_ascii())?;
    request.head.set(header, value);
    None
}

fn mismatch(request: &Request) -> String {
    let error = json!({"code": -32020, "message": "Header mismatch."});
    let reply = json!({"jsonrpc": "2.0", "id": request.json["id"], "error": error});
    response(400, "application/json", &reply.to_string())
}
