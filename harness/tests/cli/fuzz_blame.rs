//! `fuzz` blames a death on an input only if that input brings it about again.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

const NOBODY: &str = "the server exited with status 3, and no one input was shown to cause it";

fn server(dir: &TestDir, name: &str, rules: Value) -> String {
    let (tools, prompts) = (["first", "second"].map(tool), [json!({"name": "greeting"})]);
    dir.mock(name, json!({"tools": tools, "prompts": prompts, "rules": rules}))
}

/// The findings of a run that fails.
fn findings(dir: &TestDir, flags: &str, server: &str) -> Vec<Value> {
    let ran = dir.run(&format!("fuzz --format json {flags} -- {server}"));
    ran.assert_status(1);
    ran.results().into_iter().filter(|result| result["transcript"].is_string()).collect()
}

fn finding(dir: &TestDir, flags: &str, server: &str) -> Value {
    let mut findings = findings(dir, flags, server);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

fn replay(dir: &TestDir, server: &str) -> i32 {
    dir.run(&format!("replay assay-findings -- {server}")).status
}

#[test]
fn a_death_that_does_not_happen_again_names_no_input() {
    let dir = TestDir::new();
    let rules = json!([{"when": {"method": "prompts/get"}, "once": "died", "exit": 3}]);
    let found = finding(&dir, "--cases 40 --sandbox-allow .", &server(&dir, "server", rules));
    assert_eq!((&found["rule"], &found["message"]), (&json!("jsonrpc/answered"), &json!(NOBODY)));
    assert_eq!((&found["sent"], &found["repeats"]), (&Value::Null, &json!(false)));
}

#[test]
fn a_death_after_so_many_messages_names_none_of_them() {
    let dir = TestDir::new();
    let server = server(&dir, "server", json!([{"after": 20, "exit": 3}]));
    let found = finding(&dir, "--cases 10", &server);
    assert_eq!((&found["rule"], &found["message"]), (&json!("jsonrpc/answered"), &json!(NOBODY)));
    assert_eq!(replay(&dir, &server), 1);
}

#[test]
fn a_late_death_is_blamed_on_its_cause_and_not_on_what_came_next() {
    let dir = TestDir::new();
    let rules = json!([
        {"when": call_of("first"), "exit": 3, "exit_ms": 300},
        // Keeps the run going until the death.
        {"when": call_of("second"), "sleep_ms": 20},
    ]);
    let faulty = server(&dir, "faulty", rules);
    for found in findings(&dir, "--cases 150", &faulty) {
        assert!(found["message"].as_str().expect("a message").contains("`first`"), "{found:#}");
        assert_eq!(found["repeats"], true);
    }
    assert_eq!(replay(&dir, &faulty), 1);
    assert_eq!(replay(&dir, &server(&dir, "fixed", json!([]))), 0);
}

#[test]
fn the_cause_of_a_death_is_found_on_a_distant_server() {
    let dir = TestDir::new();
    let empty = json!({"params": {"name": "second", "arguments": {"query": ""}}});
    let server = server(&dir, "server", json!([{"when": empty, "exit": 3}, {"delay_ms": 40}]));
    let found = finding(&dir, "--cases 150 --timeout 2s", &server);
    assert!(found["sent"].as_str().expect("an input").contains(r#""query":"""#), "{found:#}");
}

#[test]
fn a_call_that_is_dropped_beside_a_crash_fails() {
    let dir = TestDir::new();
    let empty = json!({"params": {"name": "second", "arguments": {"query": ""}}});
    let stderr = "thread 'worker' panicked at src/main.rs:7:9\n";
    let server = server(&dir, "server", json!([{"when": empty, "silent": true, "stderr": stderr}]));
    let found = finding(&dir, "--cases 150 --timeout 1s", &server);
    assert!(found["sent"].as_str().expect("an input").contains(r#""query":"""#), "{found:#}");
}

#[test]
fn a_death_of_overlapping_cancellations_names_no_bystander() {
    let dir = TestDir::new();
    let rules = json!([
        // The same death again, late in the run, which no try repeats, as when a race is lost.
        {"state": "old", "once": "died", "exit": 3},
        {"state": "", "after": 300, "next": "old"},
        {"when": {"method": "tools/call"}, "delay_ms": 30},
        {"when": {"method": "notifications/cancelled"}, "pending": 3, "exit": 3},
    ]);
    let server = server(&dir, "server", rules);
    let found = finding(&dir, "--cases 400 --sandbox-allow .", &server);
    assert_eq!((&found["rule"], &found["sent"]), (&json!("jsonrpc/answered"), &Value::Null));
    assert!(found["message"].as_str().expect("a message").ends_with("overlapped"), "{found:#}");
}
