//! The text of what the harness sends as a client.

use std::sync::LazyLock;

use mcp_assay_wire::Id;
use regex::Regex;
use serde_json::{Value, json};

use super::protocol::{code, meta};
use super::revision::Revision;
use crate::text::json_text;

/// A request, or without an id a notification. Null params are left out.
pub(crate) fn envelope(id: Option<&Id>, method: &str, params: &Value) -> String {
    let [id_key, id] = id.map_or([""; 2], |id| [r#""id":"#, id.as_written()]);
    let comma = if id.is_empty() { "" } else { "," };
    let (params_key, params) = match params {
        Value::Null => ("", String::new()),
        params => (r#","params":"#, json_text(params)),
    };
    let method = json_text(method);
    [r#"{"jsonrpc":"2.0","#, id_key, id, comma, r#""method":"#, &method, params_key, &params, "}"]
        .concat()
}

/// A line for people to read, without the metadata that is alike in every request.
pub(crate) fn abridged(line: &str) -> String {
    static IDS: LazyLock<Regex> = LazyLock::new(|| {
        let ids = r#""callId":"call-\d+"|"itemId":"item-\d+"|"sessionId":"session-1"|"threadId":"thread-1""#;
        Regex::new(&format!("(?:{ids})(?:,(?:{ids}|…))*")).expect("a valid pattern")
    });
    let capabilities =
        format!(r#""{}":{},"#, meta::CLIENT_CAPABILITIES, full_capabilities(Revision::MODERN));
    let line =
        line.replace(&format!(r#"{capabilities}"{}":{}"#, meta::CLIENT_INFO, client_info()), "…");
    IDS.replace_all(&line, "…").into_owned()
}

pub(crate) fn full_capabilities(revision: Revision) -> Value {
    if revision.is_modern() {
        json!({"elicitation": {"form": {}, "url": {}}, "roots": {}, "sampling": {}})
    } else {
        json!({"elicitation": {}, "roots": {}, "sampling": {}})
    }
}

pub(crate) fn client_info() -> Value {
    json!({"name": "mcp-assay", "version": env!("CARGO_PKG_VERSION")})
}

pub(crate) fn cancellation(id: &Id) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#
    )
}

/// `member` is `result` or `error`.
pub(crate) fn response_with(id: &Id, member: &str, body: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{body}}}"#)
}

/// A response with this result, or else one that says the method is unknown.
pub(crate) fn response(id: &Id, result: Option<Value>) -> String {
    let member = if result.is_some() { "result" } else { "error" };
    let unknown = || json!({"code": code::METHOD_NOT_FOUND, "message": "Method not found"});
    response_with(id, member, &result.unwrap_or_else(unknown))
}
