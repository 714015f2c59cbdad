//! A finding that a minimal server on the same SDK has too is said to be the SDK's.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::TestDir;

const CHECK: &str = "check --only jsonrpc/unknown-method,tools/unknown-tool,tools/call";

/// Answers as version 1 of the Python SDK does, if it `says` what that does.
fn server(dir: &TestDir, says: &str, more: &[Value]) -> String {
    let result = json!({"content": [{"type": "text", "text": says}], "isError": true});
    let error = json!({"code": -32602, "message": "Invalid request parameters"});
    let mut rules = more.to_vec();
    rules.push(json!({"when": call_of("mcp-assay-unknown"), "result": result}));
    // An SDK may word its refusal of another name differently.
    let other = json!({"content": [{"type": "text", "text": "Disabled."}], "isError": true});
    rules.push(json!({"when": call_of("constructor"), "result": other}));
    rules.push(json!({"when": {"method": "mcp-assay-unknown/method"}, "error": error}));
    dir.mock("server", json!({"tools": [tool("find")], "rules": rules}))
}

#[test]
fn its_findings_are_folded_and_can_be_ignored() {
    let dir = TestDir::new();
    let server = server(&dir, "Unknown tool: x", &[]);
    let run = |flags: &str| dir.run(&format!("{CHECK} {flags} -- {server}"));
    let ran = run("--format json --report text=text");
    assert_eq!(ran.json()["server"]["sdk"], json!({"name": "python", "version": null}));
    assert_eq!(each(&ran.findings(), "origin"), ["sdk", "sdk"]);
    let text = dir.read("text");
    assert!(
        text.contains("gone by 2.0.0: jsonrpc/unknown-method") && !text.contains("warn["),
        "{text}"
    );

    run("--strict").assert_status(1);
    let ignoring = run("--strict --ignore-sdk --format json");
    ignoring.assert_status(0);
    assert_eq!(each(&ignoring.findings(), "outcome"), ["warn", "warn"]);
}

#[test]
fn the_same_rules_broken_in_other_words_are_the_servers() {
    let dir = TestDir::new();
    let server = server(&dir, "I have no such thing.", &[]);
    let ran = dir.run(&format!("{CHECK} --strict --ignore-sdk --format json -- {server}"));
    ran.assert_status(1);
    assert_eq!(each(&ran.findings(), "origin"), ["server", "server"]);
}

#[test]
fn a_fault_of_a_tool_is_never_ignored() {
    let dir = TestDir::new();
    let server = server(&dir, "Unknown tool: x", &[json!({"when": call_of("find"), "exit": 1})]);
    let ran = dir.run(&format!("{CHECK} --ignore-sdk --format json -- {server}"));
    ran.assert_status(1);
    let failures = ran.failures();
    assert_eq!((&failures[0]["tool"], &failures[0]["origin"]), (&json!("find"), &json!("server")));
}
