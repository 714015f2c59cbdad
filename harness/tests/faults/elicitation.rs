use serde_json::{Value, json};

use crate::fault::{Fault, fails};
use crate::slips::{CAPABILITIES, answers, edit_params, edit_result, misread, remove};
use crate::tap::die_on;

pub fn faults() -> Vec<Fault> {
    vec![
        fails("elicitation/request-shape", "nests an object in a form", || {
            edit_params("elicitation/create", |params| {
                params["requestedSchema"]["properties"]["address"] = json!({"type": "object"});
            });
        })
        .legacy(),
        fails("elicitation/request-shape", "has no message", || {
            edit_result("tools/call", |result| {
                if let Some(params) = result.pointer_mut("/inputRequests/confirmation/params") {
                    remove(params, "message");
                }
            });
        }),
        fails("elicitation/declared", "ignores the handshake", || {
            misread(|request| {
                if request["params"]["capabilities"].is_object() {
                    request["params"]["capabilities"]["elicitation"] = json!({});
                }
            });
        })
        .legacy(),
        fails("elicitation/declared", "ignores the modes", || {
            misread(|request| {
                if request["params"]["_meta"][CAPABILITIES]["elicitation"].is_object() {
                    request["params"]["_meta"][CAPABILITIES]["elicitation"]["form"] = json!({});
                }
            });
        }),
        fails("elicitation/declined", "reads the content of a refusal", || {
            die_on(|_, message| is_declined(&message["result"]));
        })
        .legacy(),
        fails("elicitation/declined", "reads the content of a refusal in a retry", || {
            die_on(|_, request| answers(request).any(is_declined));
        }),
        fails("elicitation/invalid-answer", "trusts that content is there", || {
            die_on(|_, request| {
                answers(request).any(|answer| *answer == json!({"action": "accept"}))
            });
        })
        .also(&["state/consent"]),
    ]
}

fn is_declined(answer: &Value) -> bool {
    answer["action"] == "decline"
}
