//! A finding that a minimal server on the same SDK has too is said to be the SDK's.

use std::fs;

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

#[test]
fn findings_about_no_tool_are_in_doubt_if_the_sdk_is_unknown() {
    let dir = TestDir::new();
    let server = server(&dir, "No such thing.", &[json!({"when": call_of("find"), "exit": 1})]);
    let ran = dir.run(&format!("{CHECK} --format json --report text=text -- {server}"));
    assert_eq!(each(&ran.findings(), "origin"), ["server"; 3]);
    for finding in ran.findings() {
        assert_eq!(finding["origin_doubt"].is_string(), finding["tool"].is_null(), "{finding}");
    }
    assert_eq!(dir.read("text").matches("findings about no tool may be the SDK's").count(), 1);
}

/// Puts the mock at this path, so that it passes for an interpreter. Returns it as a shell's word.
pub fn mock_as(dir: &TestDir, path: &str) -> String {
    let mock = env!("CARGO_BIN_EXE_mock-server");
    let program = dir.path(&format!("{path}{}", std::env::consts::EXE_SUFFIX));
    let linked = fs::hard_link(mock, &program);
    linked.or_else(|_| fs::copy(mock, &program).map(drop)).expect("a copy of the mock");
    shlex::try_quote(&program.to_string_lossy()).expect("a plain path").into_owned()
}

/// A mock that passes for a Python with this release of FastMCP.
fn on_fastmcp(dir: &TestDir, version: &str, tools: Value) -> String {
    for folder in ["bin", &format!("lib/python3/site-packages/fastmcp-{version}.dist-info")] {
        fs::create_dir_all(dir.path("env").join(folder)).expect("a folder");
    }
    dir.script("server", json!({"tools": tools}));
    format!("{} server -m fastmcp", mock_as(dir, "env/bin/python"))
}

fn with_meta(name: &str, key: &str) -> Value {
    let mut tool = tool(name);
    tool["_meta"] = json!({key: 1});
    tool
}

#[test]
fn a_fault_of_the_authors_is_not_hidden_behind_the_sdks() {
    for (second_key, origin, status) in [("_fastmcp", "sdk", 0), ("_mine", "server", 1)] {
        let dir = TestDir::new();
        let tools = json!([with_meta("find", "_fastmcp"), with_meta("list", second_key)]);
        let server = on_fastmcp(&dir, "2.14.7", tools);
        let flags = "--no-sandbox --only meta/key --ignore-sdk --format json";
        let ran = dir.run(&format!("check {flags} -- {server}"));
        ran.assert_status(status);
        assert_eq!(each(&ran.findings(), "origin"), [origin]);
        assert!(ran.findings()[0]["origin_doubt"].is_null());
    }
}

#[test]
fn the_summary_of_a_passing_run_says_why_its_failure_does_not_count() {
    let dir = TestDir::new();
    let server = on_fastmcp(&dir, "2.14.7", json!([with_meta("find", "_fastmcp")]));
    dir.run(&format!("check --no-sandbox --only meta/key --ignore-sdk -- {server}"))
        .assert_ends(0, "1 failed (1 ignored as the SDK's), 0 warned");
}

#[test]
fn a_release_that_was_not_run_is_not_said_to_have_been() {
    for (key, saying) in [
        ("_fastmcp", "a minimal server on FastMCP 2.14.7 has this too"),
        ("_mine", "no minimal server on FastMCP 1.0 has been tested on stdio"),
    ] {
        let dir = TestDir::new();
        let server = on_fastmcp(&dir, "1.0", json!([with_meta("find", key)]));
        dir.run(&format!("check --no-sandbox --only meta/key -- {server}")).assert_ends(1, saying);
    }
}
