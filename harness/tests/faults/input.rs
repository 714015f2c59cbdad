use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{answers, complete, edit_result, refuse, remove};
use crate::tap::{answer, die_on, error};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("input/result-shape", "one key twice", || {
            crate::slips::rewrite(|_, message| {
                let roots = r#""client_roots":{"#;
                let twice = format!(r#"{roots}"method":"roots/list"}},{roots}"#);
                crate::tap::write_bytes(format!("{message}\n").replace(roots, &twice).as_bytes());
            });
        }),
        fails("input/result-shape", "writes a null state", || {
            edit_result("tools/call", |result| {
                if result["resultType"] == "input_required" && result["requestState"].is_null() {
                    result["requestState"] = Value::Null;
                }
            });
        }),
        fails("input/result-shape", "leaves the method out", || {
            edit_result("tools/call", |result| {
                if let Some(request) = result.pointer_mut("/inputRequests/confirmation") {
                    remove(request, "method");
                }
            });
        }),
        fails("input/allowed-methods", "asks for roots before it lists", || {
            answer(|request| {
                let mut body =
                    complete(json!({"inputRequests": {"roots": {"method": "roots/list"}}}));
                body["result"]["resultType"] = "input_required".into();
                (request["method"] == "resources/templates/list").then_some(body)
            });
        }),
        warns("input/retry", "binds its state to the request id", || {
            answer(|request| {
                let mut body = error(-32602);
                body["error"]["message"] = "Invalid requestState.".into();
                request["params"].get("requestState").map(|_| body)
            });
        }),
        warns("input/missing-answer", "refuses the retry", || {
            refuse(-32602, |request| request["params"]["inputResponses"] == json!({}));
        })
        .also(&["tasks/extension-needed"]),
        warns("input/extra-answer", "denies unknown keys", || {
            refuse(-32602, |request| {
                request["params"]["inputResponses"].get("mcp-assay-unknown").is_some()
            });
        })
        .also(&["tasks/input"]),
        fails("input/malformed-answers", "reads the action of null", || {
            die_on(|_, request| answers(request).any(Value::is_null));
        }),
    ]
}
