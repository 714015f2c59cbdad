use serde_json::json;

use crate::fault::{Fault, fails, warns};
use crate::slips::{edit_params, edit_result, follow, rename};
use crate::subscriptions::notice;

pub fn faults() -> Vec<Fault> {
    vec![
        fails("notifications/in-revision", "echoes initialized", || {
            follow("initialize", |_| notice("notifications/initialized", json!({})));
        })
        .legacy(),
        warns("notifications/in-revision", "keeps one of an earlier revision", || {
            follow("prompts/list", |_| {
                notice("notifications/elicitation/complete", json!({"elicitationId": "a"}))
            });
        }),
        fails("notifications/shape", "update without a uri", || {
            edit_params("notifications/resources/updated", |params| rename(params, "uri", "url"));
        })
        .legacy(),
        warns("notifications/declared", "no flag", || {
            edit_result("initialize", |result| result["capabilities"]["tools"] = json!({}));
        })
        .legacy(),
        fails("notifications/cancelled", "a request of the client", || {
            follow("prompts/list", |request| {
                notice("notifications/cancelled", json!({"requestId": request["id"]}))
            });
        }),
    ]
}
