//! Faults in sampling, roots, and what an elicitation asks.

use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{answers, edit_params, misread, remove};
use crate::subscriptions::notice;
use crate::tap::{Tap, die_on, edit, write};

const SAMPLING: &str = "sampling/createMessage";
const ELICITATION: &str = "elicitation/create";

pub fn faults() -> Vec<Fault> {
    [sampling(), roots(), elicitation()].concat()
}

fn sampling() -> Vec<Fault> {
    vec![
        fails("sampling/request-shape", "no limit", || {
            edit_params(SAMPLING, |params| _ = remove(params, "maxTokens"));
        })
        .legacy(),
        fails("sampling/declared", "assumed", || assume("sampling")),
        fails("sampling/declared", "assumed before 2026", || assume("sampling")).legacy(),
        fails("sampling/declared", "tools assumed", || {
            edit_params(SAMPLING, |params| params["toolChoice"] = json!({"mode": "auto"}));
        })
        .legacy(),
        warns("sampling/context", "assumed", || {
            edit_params(SAMPLING, |params| params["includeContext"] = "thisServer".into());
        })
        .legacy(),
        fails("sampling/tool-results", "mixed with text", || {
            edit_params(SAMPLING, |params| {
                let usage = json!({"type": "tool_use", "id": "a", "name": "add", "input": {}});
                let result = json!({"type": "tool_result", "toolUseId": "a", "content": []});
                params["messages"] = json!([
                    {"role": "assistant", "content": usage},
                    {"role": "user", "content": [result, {"type": "text", "text": "Go on."}]},
                ]);
            });
        })
        .legacy(),
        fails("sampling/refused", "dies on an error", die_on_failure)
            .legacy()
            .also(&["roots/unavailable", "elicitation/failed"]),
    ]
}

fn roots() -> Vec<Fault> {
    vec![
        fails("roots/declared", "assumed", || assume("roots")),
        fails("roots/declared", "asks at once", || {
            let on_input = Box::new(|line, message: &Value| {
                if message["method"] == "notifications/initialized" {
                    let id = format!("roots-{:?}", std::time::Instant::now());
                    write(&json!({"jsonrpc": "2.0", "id": id, "method": "roots/list"}));
                }
                Some(line)
            });
            Tap { on_input, ..Tap::default() }.serve();
        })
        .legacy(),
        fails("roots/unavailable", "takes the first", || {
            die_on(|_, request| answers(request).any(|answer| answer["roots"] == json!([])));
        }),
        fails("roots/changed", "dies", || {
            die_on(|_, message| message["method"] == "notifications/roots/list_changed");
        })
        .legacy(),
    ]
}

fn elicitation() -> Vec<Fault> {
    vec![
        fails("elicitation/no-secrets", "a key", || {
            edit_params(ELICITATION, |params| {
                params["requestedSchema"]["properties"]["apiKey"] = json!({"type": "string"});
            });
        })
        .legacy(),
        warns("elicitation/no-links", "in the message", || {
            edit_params(ELICITATION, |it| it["message"] = "First visit https://a.invalid/.".into());
        })
        .legacy(),
        fails("elicitation/url", "relative", || send_to("/connect")),
        fails("elicitation/url", "signed in", || send_to("https://a.invalid/?access_token=a")),
        warns("elicitation/https", "plain", || send_to("http://connect.example/")),
        fails("elicitation/completed", "of another client", || {
            edit(|request, _| {
                if request["params"]["name"] == "test_elicitation" {
                    write(&notice(
                        "notifications/elicitation/complete",
                        json!({"elicitationId": "a"}),
                    ));
                }
            });
        })
        .legacy(),
        warns("elicitation/validated", "repeats the answer", || {
            edit(|request, reply| {
                let answer = &request["params"]["inputResponses"]["account"]["content"];
                if answer["email"].is_object() {
                    reply["result"]["resultType"] = "complete".into();
                    reply["result"]["content"] =
                        json!([{"type": "text", "text": answer.to_string()}]);
                }
            });
        }),
        fails("elicitation/failed", "dies on an error", die_on_failure)
            .legacy()
            .also(&["roots/unavailable", "sampling/refused"]),
    ]
}

/// Takes every client to have this capability.
fn assume(capability: &'static str) {
    misread(move |request| {
        let places =
            ["/params/capabilities", "/params/_meta/io.modelcontextprotocol~1clientCapabilities"];
        for place in places {
            if let Some(declared) = request.pointer_mut(place).filter(|it| it.is_object()) {
                declared[capability] = json!({});
            }
        }
    });
}

fn die_on_failure() {
    die_on(|_, message| message["error"]["message"] == "The client failed.");
}

/// Has `test_elicitation` send the user to `url`, where the client can take that.
pub fn send_to(url: &'static str) {
    edit(move |request, reply| {
        let declared = &request["params"]["_meta"][crate::slips::CAPABILITIES];
        if let Some(params) = reply.pointer_mut("/result/inputRequests/account/params")
            && declared["elicitation"].get("url").is_some()
        {
            *params = json!({"mode": "url", "message": "Connect your account.", "url": url});
        }
    });
}
