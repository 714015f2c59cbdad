use std::collections::HashSet;

use serde_json::Value;

use crate::fault::{Fault, fails, warns};
use crate::slips::{is_request, lose};
use crate::tap::die_on;

pub fn faults() -> Vec<Fault> {
    vec![
        fails("cancel/unknown", "looks up a task that never was", || {
            let mut seen = HashSet::new();
            die_on(move |_, message| {
                seen.insert(message["id"].to_string());
                cancelled(message).is_some_and(|id| !seen.contains(&id))
            });
        }),
        fails("cancel/finished", "aborts a task that is gone", || {
            let mut finished = HashSet::new();
            die_on(move |_, message| {
                if is_request(message) && message["method"] == "server/discover" {
                    finished.insert(message["id"].to_string());
                }
                cancelled(message).is_some_and(|id| finished.contains(&id))
            });
        }),
        warns("cancel/running", "lets the call finish", || {
            lose(|_, message| cancelled(message).is_some());
        })
        .also(&["subscriptions/cancelled"]),
        warns("cancel/running", "takes the id 0 for none", || {
            lose(|_, message| message["params"]["requestId"] == 0);
        })
        .legacy(),
        warns("cancel/running", "takes an empty id for none", || {
            lose(|_, message| message["params"]["requestId"] == "");
        })
        .also(&["subscriptions/cancelled"]),
        fails("cancel/finished", "asserts that the id is true", || {
            die_on(|_, message| message["params"]["requestId"] == 0);
        })
        .also(&["cancel/running", "subscriptions/cancelled"]),
    ]
}

fn cancelled(message: &Value) -> Option<String> {
    let id = &message["params"]["requestId"];
    (id.is_string() || id.is_number()).then(|| id.to_string())
}
