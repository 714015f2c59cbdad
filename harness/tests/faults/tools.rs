use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{
    complete, edit_entries, edit_result, elements, misread, refusal, refuse, remove, rename,
    replace, text,
};
use crate::tap::{answer, die_on, edit, error};

/// It has an `outputSchema`.
const STRUCTURED: &str = "choose_openai_api_key_setup";

pub fn faults() -> Vec<Fault> {
    [listing(), results(), arguments()].concat()
}

fn listing() -> Vec<Fault> {
    vec![
        warns("tools/secret-header", "mirrors a key", || {
            edit_entries("tools/list", "tools", |tool| {
                let key = json!({"type": "string", "x-mcp-header": "Key"});
                tool["inputSchema"]["properties"]["apiKey"] = key;
            });
        })
        .also(&["tools/invalid-arguments"]),
        warns("tools/case-sensitive", "lowers the name", || {
            misread(|request| {
                if let Some(Value::String(name)) = request.pointer_mut("/params/name") {
                    name.make_ascii_lowercase();
                }
            });
        }),
        fails("tools/list-shape", "writes a null title", || {
            edit_entries("tools/list", "tools", |tool| tool["title"] = Value::Null);
        }),
        fails("tools/input-schema", "uses a type of its language", || {
            edit_tool("greet", |tool| {
                tool["inputSchema"]["properties"]["name"]["type"] = "str".into();
            });
        }),
        fails("tools/input-schema", "gives an empty schema", || {
            edit_tool("test_simple_text", |tool| tool["inputSchema"] = json!({}));
        }),
        fails("tools/output-schema", "describes an array", || {
            edit_tool(STRUCTURED, |tool| {
                tool["outputSchema"] = json!({"type": ["array", "object"]})
            });
        })
        .legacy(),
        warns("tools/name", "has a space", || {
            add_tool(|| json!({"name": "get weather", "inputSchema": {"type": "object"}}));
        }),
        warns("tools/unique-name", "registers a tool twice", || {
            edit_tools(|tools| tools.push(tools[0].clone()));
        }),
        warns("tools/stable-order", "walks a hash map", || {
            let mut turn = 0;
            edit_tools(move |tools| {
                turn = (turn + 1) % tools.len();
                tools.rotate_left(turn);
            });
        }),
        fails("tools/same-list", "adds a tool after the first listing", || grow_once(false))
            .also(&["notifications/declared"]),
        warns("tools/same-list", "adds one while it declares changes", || grow_once(true)),
    ]
}

fn grow_once(declares_changes: bool) {
    let mut is_warm = false;
    edit(move |_, reply| {
        if let Some(flag) = reply.pointer_mut("/result/capabilities/tools/listChanged") {
            *flag = declares_changes.into();
        }
        if let Some(Value::Array(tools)) = reply.pointer_mut("/result/tools")
            && std::mem::replace(&mut is_warm, true)
        {
            tools.push(json!({"name": "lazy", "inputSchema": {"type": "object"}}));
        }
    });
}

fn results() -> Vec<Fault> {
    vec![
        fails("tools/call", "a tool throws past the loop", || {
            die_on(|_, request| {
                request["params"]["name"] == "test_image_content" && is_plain(request)
            });
        }),
        fails("tools/result-shape", "misnames the media type", || {
            edit_entries("tools/call", "content", |block| rename(block, "mimeType", "mime_type"));
        }),
        fails("tools/structured-output", "a member has another type", || {
            edit_output(|reply| reply["result"]["structuredContent"]["status"] = 200.into());
        }),
        fails("tools/structured-output", "returns text alone", || {
            edit_output(|reply| _ = remove(&mut reply["result"], "structuredContent"));
        }),
        warns("tools/hidden-output-error", "its SDK rejects the output", || {
            edit_output(|reply| {
                replace(reply, modern(refusal("Output validation error: status is required")))
            });
        }),
        warns("tools/text-fallback", "leaves content empty", || {
            edit_output(|reply| reply["result"]["content"] = json!([]));
        }),
        warns("tools/execution-error", "lets the tool throw", || {
            refuse(-32603, |request| {
                request["params"]["name"] == "test_error_handling" && is_plain(request)
            });
        }),
    ]
}

fn arguments() -> Vec<Fault> {
    vec![
        fails("tools/unknown-tool", "calls a handler that is not there", || {
            die_on(|_, request| is_unknown(request));
        }),
        warns("tools/unknown-tool", "reports success", || {
            answer(|request| is_unknown(request).then(|| modern(text("Unknown tool"))));
        }),
        warns("tools/unknown-tool", "reports a failure of the tool", || {
            answer(|request| is_unknown(request).then(|| modern(refusal("Unknown tool"))));
        }),
        warns("tools/invalid-arguments", "never validates", || {
            answer(|request| is_bad_greeting(request).then(|| modern(text("Hello, undefined!"))));
        }),
        fails("tools/invalid-arguments", "calls a method of a number", || {
            die_on(|_, request| is_bad_greeting(request));
        }),
        warns("tools/omitted-arguments", "demands the member", || {
            refuse(-32602, |request| {
                request["method"] == "tools/call" && request["params"].get("arguments").is_none()
            });
        }),
        warns("tools/undeclared-arguments", "loses its properties in conversion", || {
            edit(|request, reply| {
                let tools = reply.get_mut("result").into_iter().flat_map(|r| elements(r, "tools"));
                for tool in tools.filter(|tool| tool["name"] == "greet") {
                    tool["inputSchema"] = json!({"type": "object", "properties": {}});
                }
                if is_bad_greeting(request) {
                    let mut refusal = error(-32602);
                    refusal["error"]["message"] = "Invalid arguments: name is required".into();
                    replace(reply, refusal);
                }
            });
        }),
    ]
}

fn edit_tools(mut change: impl FnMut(&mut Vec<Value>) + Send + 'static) {
    edit_result("tools/list", move |result| {
        result["tools"].as_array_mut().into_iter().for_each(&mut change);
    });
}

fn edit_tool(name: &'static str, change: fn(&mut Value)) {
    edit_tools(move |tools| tools.iter_mut().filter(|tool| tool["name"] == name).for_each(change));
}

fn add_tool(definition: fn() -> Value) {
    edit_tools(move |tools| tools.push(definition()));
}

/// Changes each reply that has `structuredContent`, of one tool.
fn edit_output(change: fn(&mut Value)) {
    edit(move |request, reply| {
        if request["params"]["name"] == STRUCTURED
            && reply["result"]["structuredContent"].is_object()
        {
            change(reply);
        }
    });
}

/// A result of 2026-07-28.
fn modern(mut body: Value) -> Value {
    complete(body["result"].take())
}

/// Whether the call passes validation, and so reaches a tool that takes no arguments.
fn is_plain(request: &Value) -> bool {
    request["params"]["arguments"] == json!({})
}

fn is_unknown(request: &Value) -> bool {
    let name = request["params"]["name"].as_str();
    request["method"] == "tools/call" && name.is_some_and(|name| name.contains("unknown"))
}

fn is_bad_greeting(request: &Value) -> bool {
    let params = &request["params"];
    params["name"] == "greet"
        && params["arguments"].is_object()
        && !params["arguments"]["name"].is_string()
}
