//! One fault is one finding, under the rule for the input that caused it.

use serde_json::json;

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::TestDir;

/// The rules that fail in a whole check.
fn failures(dir: &TestDir, server: &str) -> Vec<String> {
    each(&dir.run(&format!("check --format json -- {server}")).failures(), "rule")
}

#[test]
fn only_survival_is_judged_after_a_second_initialize() {
    let dir = TestDir::new();
    let valid = json!({"method": "initialize", "params": {"clientInfo": {}}});
    let second = json!({"when": valid, "after": 1, "result": {"again": true}, "next": "sulky"});
    let refuses_pings = json!({"state": "sulky", "replace": [r#""ping"}"#, r#""gone"}"#]});
    let script = json!({"tools": [tool("first")], "rules": [second, refuses_pings]});
    assert_eq!(failures(&dir, &dir.mock("notes", script)), [""; 0]);
}

#[test]
fn a_reply_to_a_notification_is_not_taken_for_that_of_the_next_request() {
    let dir = TestDir::new();
    let answers = json!({"when": {"method": "notifications/initialized"}, "result": 7});
    let server = dir.mock("notes", json!({"tools": [tool("first")], "rules": [answers]}));
    assert_eq!(failures(&dir, &server), ["jsonrpc/notification-silent"]);
}

#[test]
fn a_death_after_the_reply_is_one_finding_of_the_tool_that_caused_it() {
    for exit_ms in [2, 40, 200] {
        let dir = TestDir::new();
        let late = json!({"when": call_of("second"), "exit": 1, "exit_ms": exit_ms});
        // The pace of a real server, so that the death falls on later cases.
        let script =
            json!({"tools": [tool("first"), tool("second")], "rules": [late, {"sleep_ms": 2}]});
        let server = dir.mock("notes", script);
        let failed = dir.run(&format!("check --format json -- {server}")).failures();
        assert!(!failed.is_empty());
        for result in failed {
            let message = result["message"].as_str().expect("a message");
            assert!(
                message.contains("after `tools/call` of `second` with `{"),
                "{exit_ms}: {message}"
            );
            let replay = format!("replay {} -- {server}", result["transcript"]);
            assert_eq!(dir.run(&replay).status, 1);
        }
    }
}

#[test]
fn a_run_does_not_end_before_a_late_death_can_show() {
    let dir = TestDir::new();
    let late = json!({"when": call_of("first"), "exit": 1, "exit_ms": 200});
    let server = dir.mock("notes", json!({"tools": [tool("first")], "rules": [late]}));
    assert_eq!(dir.run(&format!("check --only tools/call -- {server}")).status, 1);
}

#[test]
fn a_server_that_ties_a_process_to_an_era_is_not_sent_a_bare_notification_first() {
    let dir = TestDir::new();
    // Unless a modern request follows `server/discover`, the process refuses that from then on.
    let rules = json!([
        {"state": "", "when": {"method": "server/discover"}},
        {"state": "", "line": r#"*"id"*protocolVersion":"2026-07-28"*"#, "next": "modern"},
        {"state": "", "next": "legacy"},
        {"state": "legacy", "replace": ["server/discover", "gone"]},
    ]);
    dir.wrap("tied", json!({"rules": rules}));
    let ran = dir.run("check --revision 2026-07-28 --only 'cancel/*' --jobs 1 -- mock-server tied");
    ran.assert_status(0);
}

#[test]
fn a_death_that_no_input_repeats_fails_no_rule_of_an_input() {
    let dir = TestDir::new();
    // Only the first process that gets this far dies, so they must share the file that says so.
    dir.write("assay.toml", "sandbox.allow = ['.']");
    let dies = json!({"when": {"method": "notifications/cancelled"}, "once": "died", "exit": 3});
    let server = dir.mock("notes", json!({"tools": [tool("first")], "rules": [dies]}));
    assert_eq!(failures(&dir, &server), ["jsonrpc/answered"]);
}
