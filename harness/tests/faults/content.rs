use serde_json::json;

use crate::fault::{Fault, fails, warns};
use crate::slips::{edit_entries, edit_result, remove};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("content/mime-type", "no subtype", || {
            edit_entries("prompts/get", "messages", |message| {
                if message["content"]["type"] == "image" {
                    message["content"]["mimeType"] = "png".into();
                }
            });
        }),
        warns("content/uri", "a bare name", || {
            edit_entries("tools/call", "content", |block| {
                if block["type"] == "resource" {
                    block["resource"]["uri"] = "notes.txt".into();
                }
            });
        }),
        warns("content/embedded-capability", "no resources", || {
            edit_result("server/discover", |it| _ = remove(&mut it["capabilities"], "resources"));
        })
        .also(&["lifecycle/undeclared-capability", "notifications/declared"]),
        warns("content/icons", "a local file", || {
            edit_entries("tools/list", "tools", |it| {
                it["icons"] = json!([{"src": "file:///a.png"}])
            });
        }),
        warns("content/icons", "a bare size", || {
            edit_entries("prompts/list", "prompts", |prompt| {
                prompt["icons"] = json!([{"src": "https://a.invalid/a.png", "sizes": ["48"]}]);
            });
        }),
    ]
}
