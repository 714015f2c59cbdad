use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{edit_result, recode, refuse, remove};
use crate::tap::{die_on, edit};

const METHOD: &str = "completion/complete";

pub fn faults() -> Vec<Fault> {
    vec![
        warns("completion/complete", "no method", || refuse(-32601, |it| it["method"] == METHOD)),
        fails("completion/complete", "takes the text for a pattern", || {
            die_on(|_, it| {
                it["params"]["argument"]["value"].as_str().is_some_and(|it| it.contains('('))
            });
        }),
        fails("completion/shape", "too many values", || {
            edit_result(METHOD, |result| result["completion"]["values"] = json!(vec!["a"; 101]));
        })
        .legacy(),
        fails("completion/declared", "no capability", || edit_result("server/discover", undeclare)),
        warns("completion/unsupported", "answers with nothing", || {
            edit(|request, reply| match (request["method"].as_str(), reply.get_mut("result")) {
                (Some("server/discover"), Some(result)) => undeclare(result),
                (Some(METHOD), Some(result)) => result["completion"] = json!({"values": []}),
                _ => {}
            });
        }),
        warns("completion/unknown-prompt", "internal error", || {
            recode(-32603, |request| request["params"]["ref"]["name"] == "mcp-assay-unknown");
        }),
        fails("completion/invalid-input", "dies on a number", || {
            die_on(|_, request| request["params"]["argument"]["value"].is_number());
        }),
    ]
}

fn undeclare(result: &mut Value) {
    remove(&mut result["capabilities"], "completions");
}
