//! An MCP server with one tool, on stdio.

use std::io::BufRead;

use serde_json::{Value, json};

fn main() {
    for line in std::io::stdin().lock().split(b'\n').map_while(Result::ok) {
        let Ok(request) = serde_json::from_slice::<Value>(&line) else { continue };
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else { continue };
        let reply = match serve(method, &request["params"]) {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err((code, message)) => json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}),
        };
        println!("{reply}");
    }
}

fn serve(method: &str, params: &Value) -> Result<Value, (i32, &'static str)> {
    match method {
        "initialize" => Ok(json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "adder", "version": env!("CARGO_PKG_VERSION")},
        })),
        "ping" => Ok(json!({})),
        "tools/list" => Ok(json!({"tools": [{
            "name": "add",
            "description": "Adds two numbers.",
            "inputSchema": {
                "type": "object",
                "properties": {"a": {"type": "number"}, "b": {"type": "number"}},
                "required": ["a", "b"],
            },
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
        }]})),
        "tools/call" if params["name"] == "add" => Ok(add(&params["arguments"])),
        "tools/call" => Err((-32602, "Unknown tool")),
        _ => Err((-32601, "Method not found")),
    }
}

fn add(arguments: &Value) -> Value {
    let sum = arguments["a"].as_f64().zip(arguments["b"].as_f64()).map(|(a, b)| a + b);
    let text = sum.map_or("`a` and `b` must be numbers".to_owned(), |sum| sum.to_string());
    json!({"content": [{"type": "text", "text": text}], "isError": sum.is_none()})
}
