//! Scripts for the mock server, whose fields `tests/mock/script.rs` explains.

use serde_json::{Value, json};

use crate::test_dir::{PROGRAM, TestDir};

impl TestDir {
    /// Saves a script for `mock-server NAME`.
    pub fn script(&self, name: &str, script: Value) {
        self.write(name, script.to_string());
    }

    /// Saves a script that wraps the reference server.
    pub fn wrap(&self, name: &str, mut script: Value) {
        script["wrap"] = json!([PROGRAM, "reference-server"]);
        self.script(name, script);
    }

    /// Saves the script, and gives the command that starts its server.
    pub fn mock(&self, name: &str, script: Value) -> String {
        self.script(&format!("{name}.json"), script);
        let program = shlex::try_quote(env!("CARGO_BIN_EXE_mock-server")).expect("a plain path");
        format!("{program} {name}.json")
    }
}

/// A tool that is safe to call: it takes the text `query` and gives the number `count`.
pub fn tool(name: &str) -> Value {
    json!({
        "name": name,
        "description": "Counts the notes that match.",
        "inputSchema": {
            "type": "object",
            "properties": {"query": {"type": "string"}},
            "required": ["query"],
            "additionalProperties": false,
        },
        "outputSchema": {
            "type": "object",
            "properties": {"count": {"type": "integer"}},
            "required": ["count"],
        },
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    })
}

/// Fits every call of this tool.
pub fn call_of(name: &str) -> Value {
    json!({"method": "tools/call", "params": {"name": name}})
}
