use serde_json::Value;

use crate::fault::{Fault, fails, warns};
use crate::slips::{edit_entries, recode, refuse};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("prompts/list-shape", "writes a null description", || {
            edit_entries("prompts/list", "prompts", |prompt| prompt["description"] = Value::Null);
        }),
        warns("prompts/get", "lists a prompt that has no handler", || {
            refuse(-32602, |request| request["params"]["name"] == "test_simple_prompt");
        }),
        fails("prompts/get-shape", "uses the system role", || {
            edit_entries("prompts/get", "messages", |message| message["role"] = "system".into());
        }),
        warns("prompts/unknown-prompt", "throws a plain error", || {
            recode(-32603, |request| got(request).is_some_and(|name| !name.starts_with("test_")));
        }),
        warns("prompts/missing-argument", "reads a key that is not there", || {
            recode(-32603, |request| got(request) == Some("test_prompt_with_arguments"));
        }),
    ]
}

fn got(request: &Value) -> Option<&str> {
    request["params"]["name"].as_str().filter(|_| request["method"] == "prompts/get")
}
