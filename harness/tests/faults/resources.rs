use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{complete, edit_entries, edit_result, recode, refuse, remove, rename, replace};
use crate::tap::{die_on, edit};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("resources/list-shape", "has no names", || {
            edit_entries("resources/list", "resources", |resource| _ = remove(resource, "name"));
        }),
        fails("resources/templates-shape", "misnames the array", || {
            edit_result("resources/templates/list", |result| {
                rename(result, "resourceTemplates", "templates");
            });
        }),
        fails("resources/uri", "lists a bare path", || {
            edit_entries("resources/list", "resources", |resource| {
                if resource["name"] == "record-50" {
                    resource["uri"] = "records/50".into();
                }
            });
        }),
        warns("resources/read", "cannot read what it lists", || {
            refuse(-32602, |request| {
                read(request).is_some_and(|uri| uri.starts_with("test://template/"))
            });
        }),
        fails("resources/read-shape", "leaves the URI out", || {
            edit_entries("resources/read", "contents", |contents| _ = remove(contents, "uri"));
        }),
        fails("resources/not-found", "returns no contents", || {
            edit(|request, reply| {
                if read(request).is_some() && reply.get("error").is_some() {
                    let empty = json!({"contents": [], "ttlMs": 0, "cacheScope": "private"});
                    replace(reply, complete(empty));
                }
            });
        }),
        warns("resources/not-found", "reports an internal error", || {
            recode(-32603, |request| read(request).is_some());
        })
        .legacy(),
        fails("resources/bad-uri", "lets the URL parser throw", || {
            die_on(|_, request| read(request).is_some_and(|uri| !uri.contains(':')));
        }),
    ]
}

fn read(request: &Value) -> Option<&str> {
    request["params"]["uri"].as_str().filter(|_| request["method"] == "resources/read")
}
