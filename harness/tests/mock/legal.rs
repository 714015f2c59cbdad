//! The replies of a server without a fault.

use serde_json::{Value, json};

use crate::script::Script;

const INVALID_PARAMS: i64 = -32602;

/// `message` is `None` for a line that is not JSON.
pub fn reply(script: &Script, message: Option<&Value>) -> Option<Value> {
    let Some(message) = message else { return Some(refusal(&Value::Null, -32700)) };
    let id = message.get("id").filter(|id| id.is_string() || id.is_i64() || id.is_u64());
    if message.get("method").is_none() && message.get("result").or(message.get("error")).is_some() {
        return None;
    }
    let is_valid = message["jsonrpc"] == "2.0" && id.is_some() == message.get("id").is_some();
    let Some(method) = message["method"].as_str().filter(|_| is_valid) else {
        return Some(refusal(id.unwrap_or(&Value::Null), -32600));
    };
    let (id, none) = (id?, json!({}));
    let outcome = match message.get("params").unwrap_or(&none) {
        params if params.is_object() => result(script, method, params),
        _ => Err(INVALID_PARAMS),
    };
    Some(match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(code) => refusal(id, code),
    })
}

fn refusal(id: &Value, code: i64) -> Value {
    let mut reply = json!({"jsonrpc": "2.0", "error": {"code": code, "message": "Refused."}});
    if !id.is_null() {
        reply["id"] = id.clone();
    }
    reply
}

fn result(script: &Script, method: &str, params: &Value) -> Result<Value, i64> {
    let Script { tools, resources, templates, prompts, .. } = script;
    let offered = [
        ("tools", true),
        ("resources", !resources.is_empty() || !templates.is_empty()),
        ("prompts", !prompts.is_empty()),
    ];
    let areas = offered.iter().filter(|(_, is_offered)| *is_offered).map(|(area, _)| *area);
    let list = |key: &str, items: &[Value]| match params.get("cursor") {
        None => Ok(json!({key: items})),
        Some(_) => Err(INVALID_PARAMS),
    };
    let named = |items: &[Value]| {
        let item = items.iter().find(|item| item["name"] == params["name"]);
        let is_callable = params.get("arguments").is_none_or(Value::is_object);
        item.filter(|_| is_callable).cloned().ok_or(INVALID_PARAMS)
    };
    match method {
        "initialize" => initialize(script, params, areas),
        "ping" => Ok(json!({})),
        _ if !areas.clone().any(|area| method.starts_with(area)) => Err(-32601),
        "tools/list" => list("tools", tools),
        "resources/list" => list("resources", resources),
        "resources/templates/list" => list("resourceTemplates", templates),
        "prompts/list" => list("prompts", prompts),
        "tools/call" => Ok(call(&named(tools)?, &params["arguments"])),
        "prompts/get" => named(prompts)
            .map(|_| json!({"messages": [{"role": "user", "content": text("Hello.")}]})),
        "resources/read" => match params["uri"].as_str().ok_or(INVALID_PARAMS)? {
            uri if resources.iter().any(|resource| resource["uri"] == uri) => {
                Ok(json!({"contents": [{"uri": uri, "mimeType": "text/plain", "text": "A note."}]}))
            }
            _ => Err(-32002),
        },
        _ => Err(-32601),
    }
}

fn initialize<'a>(
    script: &Script,
    params: &Value,
    areas: impl Iterator<Item = &'a str>,
) -> Result<Value, i64> {
    let is_whole = params["protocolVersion"].is_string()
        && params["capabilities"].is_object()
        && params["clientInfo"].is_object();
    let result = json!({
        "protocolVersion": script.revision.as_deref().unwrap_or("2025-11-25"),
        "capabilities": areas.map(|area| (area, json!({}))).collect::<Value>(),
        "serverInfo": {"name": "mock", "version": "1"},
    });
    is_whole.then_some(result).ok_or(INVALID_PARAMS)
}

/// Every tool counts to one, if its arguments fit its schema.
fn call(tool: &Value, arguments: &Value) -> Value {
    let arguments = if arguments.is_null() { &json!({}) } else { arguments };
    if !jsonschema::is_valid(&tool["inputSchema"], arguments) {
        return json!({"content": [text("The arguments do not fit the schema.")], "isError": true});
    }
    let count = json!({"count": 1});
    json!({"content": [text(&count.to_string())], "structuredContent": count})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
