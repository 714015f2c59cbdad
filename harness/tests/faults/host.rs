use mcp_assay_server::Server;
use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::tap::{Tap, config};

/// Cargo sets it for every test, and Codex does not pass it on.
const WITHHELD: &str = "CARGO_MANIFEST_DIR";

pub fn faults() -> Vec<Fault> {
    let in_codex = [
        warns("host/server-refused", "a hint is a string", || {
            list(vec![tool("odd", json!({"annotations": {"readOnlyHint": "yes"}}))]);
        })
        .also(&["tools/list-shape"]),
        warns("host/over-limit", "thousands of tools", || many(2_049)),
        warns("host/tool-dropped", "tuple items", || {
            property(json!({"type": "array", "items": [{"type": "string"}]}));
        })
        .legacy()
        .also(&["tools/input-schema"]),
        warns("host/name-collision", "dot and dash", || {
            list(vec![tool("a.b", json!({})), tool("a-b", json!({}))]);
        })
        .legacy(),
        warns("host/name", "long name", || list(vec![tool(&"n".repeat(125), json!({}))])),
        warns("host/constraint-lost", "unstated maximum", || {
            property(json!({"type": "integer", "maximum": 50}));
        }),
        warns("host/form-refused", "form has a title", || {
            edit(|_, message| {
                if let Some(Value::Object(requests)) = message.pointer_mut("/result/inputRequests")
                {
                    requests.values_mut().for_each(add_title);
                }
            });
        }),
        warns("host/form-refused", "legacy form has a title", || {
            edit(|_, message| add_title(message))
        })
        .legacy(),
        warns("host/result-refused", "unknown block", || content(json!({"type": "video"})))
            .also(&["state/consent", "tools/result-shape", "tools/structured-output"]),
        warns("host/result-cut", "long text", || {
            content(json!({"type": "text", "text": "word ".repeat(12_000)}));
        })
        .legacy()
        .also(&["tools/structured-output"]),
        warns("host/slow-start", "ignores discovery", || {
            let on_input = Box::new(|line, request: &Value| {
                (request["method"] != "server/discover").then_some(line)
            });
            Tap { on_input, ..plain() }.serve();
        })
        .legacy(),
        fails("host/environment", "exits without a variable", || {
            if std::env::var_os(WITHHELD).is_some() {
                plain().serve();
            }
        })
        .legacy(),
        warns("host/environment", "calls need a variable", || {
            edit(|request, reply| {
                if request["method"] == "tools/call"
                    && std::env::var_os(WITHHELD).is_none()
                    && reply.pointer("/result/content").is_some()
                {
                    reply["result"]["isError"] = true.into();
                }
            });
        }),
        warns("host/environment", "a tool needs a variable", || {
            list(Vec::from_iter(std::env::var_os(WITHHELD).map(|_| tool("keyed", json!({})))));
        }),
    ];
    let mut faults =
        Vec::from(in_codex.map(|fault| Fault { check: &["check", "--host", "codex"], ..fault }));
    faults.extend([
        Fault {
            check: &["check", "--host", "claude"],
            ..warns("host/server-refused", "root union", || {
                let schema = json!({"type": "object", "oneOf": [{"required": ["a"]}]});
                list(vec![tool("either", json!({"inputSchema": schema}))]);
            })
        },
        Fault {
            check: &["check", "--host", "gemini"],
            ..warns("host/name", "digit first", || list(vec![tool("9lives", json!({}))]))
        },
        Fault {
            check: &["check", "--host", "vscode"],
            ..warns("host/over-limit", "hundreds of tools", || many(129))
        },
    ]);
    faults.into_iter().map(|fault| Fault { mended: Some(|| plain().serve()), ..fault }).collect()
}

/// The reference server without its fixtures, some of which hosts do object to.
fn plain() -> Tap {
    Tap { server: Server::new(config()).expect("the reference server starts"), ..Tap::default() }
}

fn edit(change: impl Fn(&Value, &mut Value) + Send + 'static) {
    plain().editing(change).serve();
}

fn tool(name: &str, mut fields: Value) -> Value {
    fields["name"] = name.into();
    if fields.get("inputSchema").is_none() {
        fields["inputSchema"] = json!({"type": "object"});
    }
    fields
}

/// Lists only these tools.
fn list(tools: Vec<Value>) {
    edit(move |request, reply| {
        if let Some(result) = reply
            .get_mut("result")
            .and_then(Value::as_object_mut)
            .filter(|_| request["method"] == "tools/list")
        {
            result.insert("tools".into(), tools.clone().into());
            result.remove("nextCursor");
        }
    });
}

fn many(count: usize) {
    list((0..count).map(|number| tool(&format!("tool_{number}"), json!({}))).collect());
}

fn property(schema: Value) {
    let schema = json!({"type": "object", "properties": {"value": schema}});
    list(vec![tool("odd", json!({"inputSchema": schema}))]);
}

/// Makes `block` the whole of every tool's result.
fn content(block: Value) {
    edit(move |request, reply| {
        if request["method"] == "tools/call"
            && let Some(Value::Object(result)) = reply.get_mut("result")
            && result.contains_key("content")
        {
            result.insert("content".into(), json!([block]));
            result.remove("structuredContent");
        }
    });
}

fn add_title(request: &mut Value) {
    if let Some(form) = request.pointer_mut("/params/requestedSchema") {
        form["title"] = "Form".into();
    }
}
