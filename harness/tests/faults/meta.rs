use serde_json::json;

use crate::fault::{Fault, fails, warns};
use crate::slips::{edit_entries, edit_result};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("meta/key", "leading underscore", || {
            edit_entries("tools/list", "tools", |tool| tool["_meta"] = json!({"_own": 1}));
        }),
        warns("meta/reverse-dns", "forwards", || {
            edit_result("tools/list", |result| result["_meta"]["example.com/own"] = 1.into());
        }),
        fails("meta/trace-context", "a bare trace id", || {
            edit_result("tools/list", |result| result["_meta"]["traceparent"] = "4bf92f35".into());
        }),
        fails("meta/extension-name", "no prefix", || {
            edit_result("server/discover", |it| {
                it["capabilities"]["extensions"]["own"] = json!({})
            });
        }),
    ]
}
