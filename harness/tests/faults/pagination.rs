use serde_json::Value;

use crate::fault::{Fault, fails, warns};
use crate::slips::{edit_result, misread, recode, refuse, remove};
use crate::tap::edit;

pub fn faults() -> Vec<Fault> {
    vec![
        fails("pagination/invalid-cursor", "dies on an empty one", || {
            crate::tap::die_on(|_, request| request["params"]["cursor"] == "");
        }),
        warns("pagination/stable-cursor", "uses it up", || {
            let mut last = Value::Null;
            refuse(-32602, move |request| {
                let cursor = request["params"]["cursor"].clone();
                std::mem::replace(&mut last, cursor.clone()) == cursor && cursor.is_string()
            });
        }),
        warns("pagination/next-page", "cannot decode its own cursor", || {
            refuse(-32602, |request| request["params"]["cursor"].is_string());
        }),
        warns("pagination/ends", "never reads the cursor", || {
            misread(|request| _ = request.get_mut("params").and_then(|p| remove(p, "cursor")));
        })
        .also(&["pagination/invalid-cursor"]),
        warns("pagination/no-repeats", "pages overlap by one", || {
            let mut last = None;
            edit_result("resources/list", move |page| {
                let has_more = page["nextCursor"].is_string();
                let Some(entries) = page["resources"].as_array_mut() else { return };
                match has_more {
                    true => last = entries.last().cloned(),
                    false => entries.extend(last.take()),
                }
            });
        }),
        fails("pagination/same-scope", "later pages have another scope", || {
            edit(|request, reply| {
                if request["method"] == "resources/list" && reply.get("result").is_some() {
                    let scope = if has_cursor(request) { "private" } else { "public" };
                    reply["result"]["cacheScope"] = scope.into();
                }
            });
        }),
        warns("pagination/invalid-cursor", "lets the decoder throw", || recode(-32603, has_cursor)),
    ]
}

fn has_cursor(request: &Value) -> bool {
    request["params"]["cursor"].is_string()
}
