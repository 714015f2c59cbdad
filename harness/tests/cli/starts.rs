//! A check spends processes and calls only where they add evidence.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::TestDir;

fn sent(dir: &TestDir) -> Vec<Value> {
    dir.read("log").lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[test]
fn the_findings_of_an_sdk_are_confirmed_on_one_process_and_replay_alone() {
    let dir = TestDir::new();
    // The mock passes for Node, and its script for a file that imports the SDK.
    let node = crate::sdk::mock_as(&dir, "node");
    std::fs::create_dir_all(dir.path("node_modules/@modelcontextprotocol/sdk")).unwrap();
    dir.write("node_modules/@modelcontextprotocol/sdk/package.json", r#"{"version":"1.32.3"}"#);
    let text = json!({"type": "text", "text": "MCP error -32602: Tool x not found"});
    let rules = json!([
        {"when": {"method": "tools/call"}, "result": {"content": [text], "isError": true}},
        {"line": "*9007199254740993*", "silent": true},
    ]);
    let banner = "@modelcontextprotocol/sdk/server";
    dir.script(
        "server",
        json!({"banner": banner, "tools": [tool("find")], "log": "log", "rules": rules}),
    );
    let server = format!("{node} server");
    let run = |only: &str| {
        dir.write("log", "");
        let flags = "--no-sandbox --jobs 2 --format json";
        let found = dir.run(&format!("check {flags} --only {only} -- {server}")).findings();
        (found, sent(&dir).iter().filter(|it| it["method"] == "initialize").count())
    };
    let (_, for_one) = run("tools/unknown-tool");
    let (found, for_two) = run("tools/unknown-tool,jsonrpc/large-id");
    assert_eq!(each(&found, "origin"), ["sdk", "sdk"]);
    assert_eq!(for_two, for_one);
    for finding in found {
        assert_eq!(finding["repeats"], true, "{finding}");
        dir.run(&format!("replay {} -- {server}", finding["transcript"])).assert_status(1);
    }
}

#[test]
fn an_older_revision_repeats_only_the_calls_that_found_something() {
    let run = |rules: Value| {
        let dir = TestDir::new();
        dir.wrap("server", json!({"log": "log", "rules": rules}));
        let mock = shlex::try_quote(env!("CARGO_BIN_EXE_mock-server")).unwrap();
        let flags = "--no-sandbox --only tools/invalid-arguments --format json";
        let results = dir.run(&format!("check {flags} -- {mock} server")).results();
        let is_older =
            |it: &&Value| it["method"] == "tools/call" && !it.to_string().contains("2026");
        (each(&results, "outcome"), sent(&dir).iter().filter(is_older).count())
    };
    let (sound, few) = run(json!([]));
    let anything = json!({"content": [], "resultType": "complete"});
    let (lax, all) = run(json!([{"when": {"method": "tools/call"}, "result": anything}]));
    assert_eq!(sound, ["pass", "pass"]);
    assert!(lax.len() >= 2 && !lax.contains(&"pass".to_owned()), "{lax:?}");
    assert!(few < all, "{few} {all}");
}

#[test]
fn a_death_in_a_call_is_saved_without_a_pause() {
    let dir = TestDir::new();
    let omitted = json!({"line": r#"*"},"name":"all"}*"#, "exit": 1});
    let mut all = tool("all");
    all["inputSchema"] = json!({"type": "object"});
    let count = json!({"content": [], "structuredContent": {"count": 1}});
    let rules = json!([omitted, {"when": call_of("all"), "result": count}]);
    let server = dir.mock("notes", json!({"tools": [all], "rules": rules}));
    let check = format!("check --only tools/omitted-arguments --format json -- {server}");
    let failures = dir.run(&check).failures();
    let transcript = dir.read(failures[0]["transcript"].as_str().unwrap());
    assert!(!transcript.contains("pause"), "{transcript}");
}

#[test]
fn many_findings_of_one_rule_are_all_confirmed_without_a_start_for_each() {
    let dir = TestDir::new();
    let tools: Vec<_> = (0..80).map(|number| tool(&format!("tool {number}"))).collect();
    let server = dir.mock("server", json!({"tools": tools, "start_ms": 500, "log": "log"}));
    let flags = "--no-sandbox --jobs 2 --only tools/name --skip tools/call --format json";
    let found = dir.run(&format!("check {flags} -- {server}")).findings();
    assert_eq!(found.iter().filter(|it| it["repeats"] == true).count(), 80);
    let starts = sent(&dir).iter().filter(|it| it["method"] == "initialize").count();
    assert!(starts < 50, "{starts}");
}

#[test]
fn a_server_that_missed_its_first_handshake_may_take_the_next_and_keep_to_that_era() {
    let dir = TestDir::new();
    let (handshake, error) =
        (json!({"method": "initialize"}), json!({"code": -32600, "message": "No."}));
    let rules = json!([
        {"when": handshake, "once": "missed", "error": error},
        {"when": handshake, "next": "legacy"},
        {"state": "legacy", "line": "*/protocolVersion*", "error": error},
    ]);
    let wrap = [crate::test_dir::PROGRAM, "reference-server"];
    let server = dir.mock("server", json!({"wrap": wrap, "rules": rules}));
    let flags = "--no-sandbox --only lifecycle/names-versions --format json";
    let report = dir.run(&format!("check {flags} -- {server}")).json();
    assert_eq!(report["revisions"], json!(["2026-07-28"]));
    assert_eq!(report["results"][0]["message"], "the server accepts `initialize`", "{report:#}");
}
