//! The reference server with the tasks of 2025-11-25 added, which it does not have itself.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use serde_json::{Value, json};

use crate::slips::is_modern;
use crate::tap::{Tap, error, write};

/// The name of the odd server that is this one without a slip.
pub const NAME: &str = "tasks_of_2025";
pub const TOOL: &str = "report";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// `slip` may change each reply that has to do with tasks, given its request.
pub fn serve(slip: fn(&Value, &mut Value)) {
    let mut statuses = BTreeMap::new();
    let on_input = Box::new(move |line, request: &Value| {
        let is_own =
            !is_modern(request) && request["jsonrpc"] == "2.0" && request["id"].is_number();
        let Some(mut reply) = is_own.then(|| answer(&mut statuses, request)).flatten() else {
            return Some(line);
        };
        slip(request, &mut reply);
        (reply["jsonrpc"], reply["id"]) = ("2.0".into(), request["id"].clone());
        write(&reply);
        None
    });
    let on_output = Box::new(|request: &Value, mut message: Value| {
        if message["result"]["protocolVersion"] == "2025-11-25" {
            message["result"]["capabilities"]["tasks"] =
                json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
        }
        if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools")
            && !is_modern(request)
        {
            tools.push(json!({
                "name": TOOL,
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": true, "openWorldHint": false},
                "execution": {"taskSupport": "required"},
            }));
        }
        write(&message);
    });
    Tap { on_input, on_output, ..Tap::default() }.serve();
}

/// A task works until its result is asked for.
fn answer(statuses: &mut BTreeMap<String, &'static str>, request: &Value) -> Option<Value> {
    let (method, params) = (request["method"].as_str()?, &request["params"]);
    let result = match method {
        "tools/call" => match (params["name"] == TOOL, params["task"].is_object()) {
            (false, false) => return None,
            (true, true) => {
                let id = format!("{:016x}", RandomState::new().hash_one(statuses.len()));
                statuses.insert(id.clone(), "working");
                json!({"task": task(&id, "working")})
            }
            _ => return Some(error(-32601)),
        },
        "tasks/list" if params["cursor"].is_string() => return Some(error(-32602)),
        "tasks/list" => {
            json!({"tasks": statuses.iter().map(|(id, status)| task(id, status)).collect::<Value>()})
        }
        "tasks/get" | "tasks/result" | "tasks/cancel" => {
            let id = params["taskId"].as_str().unwrap_or_default();
            let Some(status) = statuses.get_mut(id) else { return Some(error(-32602)) };
            match (method, *status) {
                ("tasks/get", _) => task(id, status),
                ("tasks/result", "working" | "completed") => {
                    *status = "completed";
                    json!({"content": [], "_meta": {RELATED_TASK: {"taskId": id}}})
                }
                ("tasks/cancel", "working") => {
                    *status = "cancelled";
                    task(id, status)
                }
                _ => return Some(error(-32602)),
            }
        }
        _ => return None,
    };
    Some(json!({"result": result}))
}

fn task(id: &str, status: &str) -> Value {
    let time = "2026-01-01T00:00:00Z";
    json!({"taskId": id, "status": status, "createdAt": time, "lastUpdatedAt": time, "ttl": null})
}
