use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::tap::edit;

pub fn faults() -> Vec<Fault> {
    vec![
        warns("lists/announced", "adds a prompt in silence", grow_in_silence),
        warns("lists/announced", "adds a prompt in silence before 2026", grow_in_silence).legacy(),
        fails("lists/same-prompts", "drains the list", || drain(false))
            .also(&["notifications/declared"]),
        warns("lists/same-prompts", "drains it while it declares changes", || drain(true)),
        warns("lists/same-resources", "lists what was read", || {
            let mut count = 0;
            edit(move |request, reply| match request["method"].as_str() {
                Some("server/discover") => {
                    if let Some(flag) =
                        reply.pointer_mut("/result/capabilities/resources/listChanged")
                    {
                        *flag = false.into();
                    }
                }
                Some("resources/read") => count += 1,
                Some("resources/list") if request["params"]["cursor"].is_null() => {
                    let uri = format!("test://template/read-{count}/data");
                    add(reply, "resources", json!({"name": "recent", "uri": uri}));
                }
                _ => {}
            });
        })
        .also(&["notifications/declared"]),
        warns("lists/any-client", "hides prompts from strangers", || {
            edit(|request, reply| {
                let client = &request["params"]["_meta"]["io.modelcontextprotocol/clientInfo"];
                if request["method"] == "prompts/list" && client["name"] != "mcp-assay" {
                    reply["result"]["prompts"] = json!([]);
                }
            });
        }),
    ]
}

fn drain(declares_changes: bool) {
    let mut is_first = true;
    edit(move |_, reply| {
        if let Some(flag) = reply.pointer_mut("/result/capabilities/prompts/listChanged") {
            *flag = declares_changes.into();
        }
        if let Some(prompts) = reply.pointer_mut("/result/prompts")
            && !std::mem::take(&mut is_first)
        {
            *prompts = json!([]);
        }
    });
}

/// Greeting adds a prompt. The tool that announces such changes is hidden.
fn grow_in_silence() {
    let mut count = 0;
    edit(move |request, reply| {
        count += usize::from(request["params"]["name"] == "greet");
        if request["method"] == "prompts/list" && count > 0 {
            add(reply, "prompts", json!({"name": format!("greeting_{count}")}));
        }
        if let Some(tools) = reply.pointer_mut("/result/tools").and_then(Value::as_array_mut) {
            tools.retain(|tool| tool["name"] != "test_trigger_prompt_change");
        }
    });
}

fn add(reply: &mut Value, member: &str, entry: Value) {
    if let Some(Value::Array(entries)) = reply.pointer_mut(&format!("/result/{member}")) {
        entries.push(entry);
    }
}
