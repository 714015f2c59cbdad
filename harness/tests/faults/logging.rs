use serde_json::Value;

use crate::fault::{Fault, fails, warns};
use crate::slips::{LOG_LEVEL, VERSION, edit_params, edit_result, misread, recode, refuse, remove};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("logging/no-credentials", "logs a header", || {
            edit_params("notifications/message", |params| {
                params["data"] = format!("Authorization: Bearer {}", "a1".repeat(12)).into();
            });
        }),
        fails("logging/shape", "uses the level warn", || {
            edit_params("notifications/message", |params| {
                if params["level"] == "warning" {
                    params["level"] = "warn".into();
                }
            });
        }),
        fails("logging/declared", "forgets the capability", || {
            edit_result("server/discover", |result| {
                remove(&mut result["capabilities"], "logging");
            });
        }),
        fails("logging/opt-in", "has a default level", || {
            misread(|request| {
                let meta = &request["params"]["_meta"];
                if meta[VERSION].is_string() && meta[LOG_LEVEL].is_null() {
                    request["params"]["_meta"][LOG_LEVEL] = "info".into();
                }
            });
        }),
        warns("logging/threshold", "accepts a level and ignores it", || {
            misread(|request| {
                if sets_level(request) && request["params"]["level"] == "emergency" {
                    request["params"]["level"] = "debug".into();
                }
            });
        })
        .legacy(),
        warns("logging/set-level", "has no handler", || refuse(-32601, sets_level)).legacy(),
        warns("logging/invalid-level", "lets its validator throw", || recode(-32603, sets_level))
            .legacy(),
    ]
}

fn sets_level(request: &Value) -> bool {
    request["method"] == "logging/setLevel"
}
