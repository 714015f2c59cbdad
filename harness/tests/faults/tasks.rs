use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{CAPABILITIES, edit_result, misread, recode, refuse, remove, rename};
use crate::tap::{edit, error};
use crate::task_server::{RELATED_TASK, TOOL, serve};

pub fn faults() -> Vec<Fault> {
    let of_2025 =
        of_2025().into_iter().map(|it| Fault { mended: Some(|| serve(|_, _| {})), ..it.legacy() });
    let ignored = warns("tasks/ignored", "refuses", || {
        refuse(-32603, |request| request["params"]["task"].is_object());
    });
    of_2025.chain([ignored.legacy()]).chain(of_the_extension()).collect()
}

fn of_2025() -> Vec<Fault> {
    vec![
        fails("tasks/shape", "a time in words", || {
            serve(|_, reply| set(reply, "/result/task/createdAt", "Thu Jan 01 2026"));
        }),
        fails("tasks/created", "a plain result", || {
            serve(|_, reply| {
                if reply["result"]["task"].is_object() {
                    reply["result"] = json!({"content": []});
                }
            });
        }),
        fails("tasks/terminal", "finishes after its cancellation", || {
            serve(|request, reply| {
                if request["method"] == "tasks/get" && reply["result"]["status"] == "cancelled" {
                    set(reply, "/result/status", "completed");
                }
            });
        }),
        fails("tasks/result", "does not wait", || {
            serve(|_, reply| {
                if reply["result"]["status"] == "completed" {
                    set(reply, "/result/status", "working");
                }
            });
        }),
        fails("tasks/cancel", "still working", || {
            serve(|request, reply| {
                if request["method"] == "tasks/cancel" {
                    set(reply, "/result/status", "working");
                }
            });
        }),
        fails("tasks/related", "a bare result", || {
            serve(|_, reply| _ = reply.get_mut("result").map(|result| remove(result, "_meta")));
        }),
        fails("tasks/listed", "lists none", || serve(|_, it| set(it, "/result/tasks", json!([])))),
        fails("tasks/required", "runs it anyway", || {
            serve(|request, reply| {
                if request["params"]["name"] == TOOL && reply["error"].is_object() {
                    *reply = json!({"result": {"content": []}});
                }
            });
        }),
        warns("tasks/forbidden", "invalid params", || {
            serve(|request, reply| {
                if request["params"]["task"].is_object() && reply["error"].is_object() {
                    *reply = error(-32602);
                }
            });
        }),
        Fault {
            check: &["check", "--only", "tasks/created"],
            inspect: |transcript| {
                assert!(transcript.contains("`_meta` names another"), "{transcript}")
            },
            ..fails("tasks/unknown", "dies on a related task", || {
                serve(|request, _| {
                    if request["params"]["_meta"].get(RELATED_TASK).is_some() {
                        std::process::exit(1);
                    }
                });
            })
        },
        fails("tasks/unknown", "any cursor", || {
            serve(|request, reply| {
                if request["params"]["cursor"].is_string() {
                    *reply = json!({"result": {"tasks": []}});
                }
            });
        }),
    ]
}

fn of_the_extension() -> Vec<Fault> {
    vec![
        fails("tasks/shape", "the older lifetime", || {
            edit_result("tasks/get", |task| rename(task, "ttlMs", "ttl"));
        }),
        fails("tasks/created", "not yet stored", || {
            refuse(-32602, |request| request["method"] == "tasks/get" && has_tasks(request));
        }),
        warns("tasks/id", "counts up", || {
            let mut count = 0;
            edit(move |_, reply| {
                count += usize::from(reply["result"]["resultType"] == "task");
                set(reply, "/result/taskId", format!("task-{count}"));
            });
        })
        .also(&["tasks/created"]),
        fails("tasks/result", "completed without one", || {
            edit_result("tasks/get", |task| _ = remove(task, "result"));
        }),
        warns("tasks/failure", "no message", || {
            edit_result("tasks/get", |task| _ = remove(task, "statusMessage"));
        }),
        fails("tasks/input", "no requests", || {
            edit_result("tasks/get", |task| _ = remove(task, "inputRequests"));
        }),
        fails("tasks/uninvited", "any extension will do", || {
            misread(|request| {
                if request["params"]["_meta"][CAPABILITIES]["extensions"].is_object() {
                    request["params"]["_meta"][CAPABILITIES]["extensions"][EXTENSION] = json!({});
                }
            });
        }),
        fails("tasks/extension-needed", "invalid params", || {
            recode(-32602, |request| request["method"] == "tasks/get");
        }),
    ]
}

const EXTENSION: &str = "io.modelcontextprotocol/tasks";

fn has_tasks(request: &Value) -> bool {
    request["params"]["_meta"][CAPABILITIES]["extensions"][EXTENSION].is_object()
}

/// Replaces the value at `pointer`, if there is one.
fn set(reply: &mut Value, pointer: &str, value: impl Into<Value>) {
    if let Some(own) = reply.pointer_mut(pointer) {
        *own = value.into();
    }
}
