use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::recode;
use crate::tap::edit;

pub fn faults() -> Vec<Fault> {
    vec![
        fails("errors/reserved-code", "undefined", || recode(-32050, is_bad_completion)),
        fails("errors/reserved-code", "retired", || recode(-32002, is_bad_completion)),
        warns("errors/own-code", "server error", || recode(-32000, is_bad_completion)),
        warns("errors/message", "a stack trace", || {
            edit(|_, reply| {
                if let Some(message) = reply.pointer_mut("/error/message") {
                    *message = "Error: no\n    at handle (a.js:1:1)\n    at run (a.js:2:1)".into();
                }
            });
        }),
        fails("errors/missing-capability", "internal error", || {
            edit(|request, reply| {
                if lacks_for_a_call(request, reply) {
                    reply["error"] = json!({"code": -32603, "message": "A capability is missing."});
                }
            });
        })
        .also(&["tools/execution-error"]),
        fails("errors/missing-capability", "names nothing", || {
            edit(|request, reply| {
                if lacks_for_a_call(request, reply) {
                    reply["error"]["data"]["requiredCapabilities"] = json!({});
                }
            });
        }),
    ]
}

/// No other rule wants a certain code for this.
fn is_bad_completion(request: &Value) -> bool {
    request["params"]["argument"]["value"].is_number()
}

fn lacks_for_a_call(request: &Value, reply: &Value) -> bool {
    request["method"] == "tools/call" && reply["error"]["code"] == -32021
}
