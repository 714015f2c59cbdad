use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{
    edit_params, edit_result, follow, has, is_request, lose, misread, recode, refuse, remove,
    rewrite,
};
use crate::tap::{Tap, answer, die_on, edit, error, write};

pub fn faults() -> Vec<Fault> {
    [replies(), envelopes(), ids(), malformed(), unknown()].concat()
}

fn replies() -> Vec<Fault> {
    vec![
        fails("jsonrpc/answered", "a handler forgets to reply", || {
            lose(|_, request| request["method"] == "resources/templates/list");
        }),
        fails("jsonrpc/single-reply", "falls through to the default case", || {
            follow(
                "prompts/list",
                |request| json!({"jsonrpc": "2.0", "id": request["id"], "error": error(-32601)["error"]}),
            );
        }),
        fails("jsonrpc/id-echoed", "a handler turns the id into text", || {
            edit(|request, reply| {
                if request["method"] == "prompts/list" {
                    reply["id"] = reply["id"].to_string().into();
                }
            });
        }),
        fails("jsonrpc/stray-reply", "announces itself with a result", || {
            write(&json!({"jsonrpc": "2.0", "id": "ready", "result": {}}));
            Tap::default().serve();
        }),
        fails("jsonrpc/notification-silent", "refuses unknown notifications", || {
            answer(|message| {
                let unknown = message["method"].as_str()?.contains("unknown");
                (unknown && message.get("id").is_none()).then(|| error(-32601))
            });
        })
        .legacy(),
        warns("jsonrpc/malformed-answered", "drops what fails validation", || {
            lose(|_, message| is_request(message) && message["jsonrpc"] != "2.0");
        }),
    ]
}

fn envelopes() -> Vec<Fault> {
    vec![
        fails("jsonrpc/version-member", "errors lack it", || {
            edit(|_, reply| {
                if reply.get("error").is_some() && reply.get("id").is_some() {
                    remove(reply, "jsonrpc");
                }
            });
        }),
        fails("jsonrpc/result-or-error", "writes a null error", || {
            edit(|_, reply| {
                if reply.get("result").is_some() {
                    reply["error"] = Value::Null;
                }
            });
        }),
        fails("jsonrpc/result-object", "a handler returns nothing", || {
            edit_result("logging/setLevel", |result| *result = Value::Null);
        })
        .legacy(),
        fails("jsonrpc/error-object", "errors have no message", || {
            edit(|_, reply| _ = reply.get_mut("error").and_then(|error| remove(error, "message")));
        }),
        fails("jsonrpc/call-shape", "writes null params", || {
            edit_params("notifications/tools/list_changed", |params| *params = Value::Null);
        })
        .also(&["notifications/shape"])
        .legacy(),
        fails("jsonrpc/server-request-id", "notifications have a null id", || {
            edit(|_, message| {
                if message["method"] == "notifications/tools/list_changed" {
                    message["id"] = Value::Null;
                }
            });
        })
        .legacy(),
        fails("jsonrpc/server-request-id", "every ping has the same id", || {
            rewrite(|request, message| {
                if request["method"] == "tools/call" {
                    write(&json!({"jsonrpc": "2.0", "id": "keep-alive", "method": "ping"}));
                }
                write(&message);
            });
        })
        .legacy(),
    ]
}

fn ids() -> Vec<Fault> {
    vec![
        fails("jsonrpc/string-id", "takes an empty id for none", || {
            lose(|_, request| request["id"] == "");
        }),
        fails("jsonrpc/string-id", "reads digits as a number", || {
            edit(|_, reply| {
                if let Some(number) = reply["id"].as_str().and_then(|id| id.parse::<u32>().ok()) {
                    reply["id"] = number.into();
                }
            });
        }),
        fails("jsonrpc/integer-id", "takes zero for no id", || {
            lose(|_, request| request["id"] == 0);
        }),
        fails("jsonrpc/integer-id", "holds ids in 32 bits", || {
            edit(|_, reply| {
                if let Some(id) = reply["id"].as_i64() {
                    reply["id"] = (id as i32).into();
                }
            });
        })
        .also(&["jsonrpc/large-id"]),
        warns("jsonrpc/large-id", "rounds the id", || {
            edit(|_, reply| {
                if let Some(id) = reply["id"].as_i64() {
                    reply["id"] = (id as f64 as i64).into();
                }
            });
        }),
    ]
}

fn malformed() -> Vec<Fault> {
    vec![
        fails("jsonrpc/not-json", "lets the parser throw", || {
            die_on(|line, _| {
                let is_text = str::from_utf8(line).is_ok_and(|text| !text.trim().is_empty());
                is_text && serde_json::from_slice::<IgnoredAny>(line).is_err()
            });
        }),
        fails("jsonrpc/not-an-object", "dies on null", || die_on(|line, _| line == b"null"))
            .legacy(),
        warns("jsonrpc/bad-version", "never looks at it", || {
            misread(|message| message["jsonrpc"] = "2.0".into());
        }),
        fails("jsonrpc/bad-method", "puts the method in a message", || {
            die_on(|_, message| message["method"].is_object());
        }),
        fails("jsonrpc/bad-id", "uses the id as a key", || {
            die_on(|_, message| message["id"].is_object() || message["id"].is_array());
        }),
        fails("jsonrpc/bad-params", "reads a member of null", || {
            die_on(|_, message| message.get("params").is_some_and(Value::is_null));
        }),
        fails("jsonrpc/duplicate-key", "a typed parser panics", || {
            die_on(|line, message| {
                message.is_object() && memchr::memmem::find_iter(line, "\"jsonrpc\"").count() > 1
            });
        }),
        fails("jsonrpc/extreme-json", "overflows its stack", || {
            die_on(|line, _| has(line, &"[".repeat(1_000)));
        }),
        Fault {
            revision: "2025-03-26",
            ..fails("jsonrpc/batch", "serves only the first element", || {
                let on_input = Box::new(|line, message: &Value| match message.get(0) {
                    Some(first) => Some(json!([first]).to_string().into_bytes()),
                    None => Some(line),
                });
                Tap { on_input, ..Tap::default() }.serve();
            })
        },
        Fault {
            revision: "2025-03-26",
            inspect: |transcript| {
                assert!(transcript.contains("got only error -32700"), "{transcript}")
            },
            ..fails("jsonrpc/batch", "takes an array for broken JSON", || {
                answer(|message| message.is_array().then(|| error(-32700)));
            })
            .also(&["jsonrpc/illegal-batch"])
        },
        fails("jsonrpc/illegal-batch", "reads the first element of none", || {
            die_on(|_, message| *message == json!([]));
        }),
    ]
}

fn unknown() -> Vec<Fault> {
    vec![
        fails("jsonrpc/unknown-method", "serves what every object has", || {
            answer(|request| {
                (request["method"] == "constructor").then(|| crate::slips::complete(json!({})))
            });
        }),
        fails("jsonrpc/unknown-response", "takes the id 0 for none", || {
            die_on(|_, message| message.get("result").is_some() && message["id"] == 0);
        }),
        warns("jsonrpc/unknown-method", "wrong code", || {
            answer(|request| (request["method"] == "constructor").then(|| error(-32602)));
        }),
        fails("jsonrpc/unknown-notification", "calls a handler that is not there", || {
            die_on(|line, message| message.get("id").is_none() && has(line, "notifications/mcp"));
        }),
        fails("jsonrpc/unknown-response", "resolves a promise that is not there", || {
            die_on(|_, message| message.get("result").is_some());
        }),
        fails("jsonrpc/unknown-meta", "denies unknown keys", || {
            refuse(-32602, |request| {
                let mut keys = request["params"]["_meta"].as_object().into_iter().flatten();
                keys.any(|(key, _)| key.contains("unknown"))
            });
        }),
        warns("jsonrpc/invalid-params", "the handler throws", || {
            recode(-32603, |request| {
                request["method"] == "resources/read" && !request["params"]["uri"].is_string()
            });
        }),
        fails("jsonrpc/invalid-params", "validates outside the handler", || {
            die_on(|_, request| {
                request["method"] == "tools/call" && request["params"]["arguments"].is_string()
            });
        }),
        fails("jsonrpc/invalid-notification", "reads params that are not there", || {
            die_on(|_, message| {
                message["method"] == "notifications/cancelled" && message["params"].is_null()
            });
        }),
    ]
}
