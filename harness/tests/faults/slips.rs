//! The common kinds of fault, each a server built on the tap.

use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

use crate::tap::{Tap, answer, edit, error, write};

pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// Changes each result of `method`.
pub fn edit_result(method: &'static str, mut change: impl FnMut(&mut Value) + Send + 'static) {
    edit(move |request, reply| {
        if let Some(result) = reply.get_mut("result").filter(|_| request["method"] == method) {
            change(result);
        }
    });
}

/// Changes each entry of the array `member` in the results of `method`.
pub fn edit_entries(method: &'static str, member: &'static str, change: fn(&mut Value)) {
    edit_result(method, move |result| elements(result, member).for_each(change));
}

/// Changes the params of each request or notification that the server sends with `method`.
pub fn edit_params(method: &'static str, change: fn(&mut Value)) {
    edit(move |_, message| {
        if message["method"] == method {
            change(&mut message["params"]);
        }
    });
}

/// Changes each message of the client before the server reads it.
pub fn misread(mut change: impl FnMut(&mut Value) + Send + 'static) {
    let on_input = Box::new(move |line, message: &Value| {
        let mut read = message.clone();
        if read.is_object() {
            change(&mut read);
        }
        Some(if read == *message { line } else { read.to_string().into_bytes() })
    });
    Tap { on_input, ..Tap::default() }.serve();
}

/// Lets `send` write what it likes for each message of the server, given the request that it answers.
pub fn rewrite(send: impl FnMut(&Value, Value) + Send + 'static) {
    Tap { on_output: Box::new(send), ..Tap::default() }.serve();
}

/// Follows each reply to `method` with `extra`.
pub fn follow(method: &'static str, extra: fn(&Value) -> Value) {
    rewrite(move |request, message| {
        write(&message);
        if request["method"] == method {
            write(&extra(request));
        }
    });
}

/// Reads past each line for which `is_lost` holds, given its bytes and its JSON.
pub fn lose(mut is_lost: impl FnMut(&[u8], &Value) -> bool + Send + 'static) {
    let on_input =
        Box::new(move |line: Vec<u8>, message: &Value| (!is_lost(&line, message)).then_some(line));
    Tap { on_input, ..Tap::default() }.serve();
}

/// Answers each request for which `is_refused` holds with this error.
pub fn refuse(code: i64, mut is_refused: impl FnMut(&Value) -> bool + Send + 'static) {
    answer(move |request| (is_request(request) && is_refused(request)).then(|| error(code)));
}

/// Gives this code to the errors that answer a request for which `applies` holds.
pub fn recode(code: i64, applies: fn(&Value) -> bool) {
    edit(move |request, reply| {
        if let Some(error) = reply.get_mut("error").filter(|_| applies(request)) {
            error["code"] = code.into();
        }
    });
}

/// Puts the `result` or `error` member of `body` in place of the reply's own.
pub fn replace(reply: &mut Value, mut body: Value) {
    (body["jsonrpc"], body["id"]) = ("2.0".into(), reply["id"].take());
    *reply = body;
}

/// A final result of 2026-07-28 with these members, as the body of a reply.
pub fn complete(mut members: Value) -> Value {
    members["resultType"] = "complete".into();
    members["_meta"]["io.modelcontextprotocol/serverInfo"] =
        json!({"name": "faulty", "version": "1"});
    json!({"result": members})
}

/// Serves only these tools. `call` gets the params of each call, and gives the body of its reply.
pub fn own_tools(tools: Vec<Value>, mut call: impl FnMut(&Value) -> Value + Send + 'static) {
    let server = Server::new(Config::new()).expect("the server starts");
    Tap { server, ..Tap::default() }
        .editing(move |request, message| {
            let is_own = tools.iter().any(|it| it["name"] == request["params"]["name"]);
            if message["result"]["tools"].is_array() {
                message["result"]["tools"] = tools.clone().into();
            } else if request["method"] == "tools/call" && is_own {
                let mut body = call(&request["params"]);
                if let Some(result) = body.get_mut("result").filter(|_| is_modern(request)) {
                    body = complete(result.take());
                }
                replace(message, body);
            }
        })
        .serve();
}

/// The body of a reply that is one text.
pub fn text(text: &str) -> Value {
    json!({"result": {"content": [{"type": "text", "text": text}]}})
}

pub fn refusal(why: &str) -> Value {
    json!({"result": {"content": [{"type": "text", "text": why}], "isError": true}})
}

pub fn is_modern(message: &Value) -> bool {
    message["params"]["_meta"].get(VERSION).is_some()
}

pub fn is_request(message: &Value) -> bool {
    message["method"].is_string() && (message["id"].is_string() || message["id"].is_i64())
}

pub fn has(line: &[u8], text: &str) -> bool {
    memchr::memmem::find(line, text.as_bytes()).is_some()
}

pub fn remove(object: &mut Value, member: &str) -> Option<Value> {
    object.as_object_mut()?.remove(member)
}

pub fn rename(object: &mut Value, from: &str, to: &str) {
    if let Some(value) = remove(object, from) {
        object[to] = value;
    }
}

pub fn elements<'a>(
    object: &'a mut Value,
    member: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(member).and_then(Value::as_array_mut).into_iter().flatten()
}

/// The answers that a retry carries.
pub fn answers(request: &Value) -> impl Iterator<Item = &Value> {
    request["params"]["inputResponses"].as_object().into_iter().flat_map(|all| all.values())
}
