//! Servers that are slow, distant or alone, and calls that never end.

use std::net::UdpSocket;

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::{Ran, TestDir};

const PANIC: &str = "thread 'worker' panicked at src/main.rs:10:5:\n";

fn with_rules(dir: &TestDir, rules: Value) -> String {
    dir.mock("notes", json!({"tools": [tool("first"), tool("second")], "rules": rules}))
}

/// The outcome and message of each result that fails or warns.
/// Without the arguments of calls, which are generated.
fn findings(ran: &Ran) -> Vec<String> {
    let arguments = regex::Regex::new(r" with `\{.*\}`").expect("a valid pattern");
    let text =
        |value: &Value| arguments.replace(value.as_str().unwrap_or_default(), "").into_owned();
    ran.findings()
        .iter()
        .map(|it| [&it["outcome"], &it["rule"], &it["message"]].map(text).join(" "))
        .collect()
}

#[test]
fn a_distant_or_lagging_server_is_checked_to_the_end() {
    for delay in ["delay_ms", "sleep_ms"] {
        let dir = TestDir::new();
        // Longer than the tenth of the timeout after which a second marker is sent.
        let server = with_rules(&dir, json!([{delay: 150}]));
        let ran = dir.run(&format!("check --only cancel/* --timeout 1s --format json -- {server}"));
        assert_eq!((ran.status, findings(&ran)), (0, vec![]), "{delay}");
    }
}

#[test]
fn a_first_listing_may_take_longer_than_the_timeout() {
    let dir = TestDir::new();
    let cold = json!([{"when": {"method": "tools/list"}, "times": 1, "sleep_ms": 1500}]);
    let server = with_rules(&dir, cold);
    let only = "--only tools/call --only tools/list*";
    let ran = dir.run(&format!("check {only} --timeout 1s --format json -- {server}"));
    assert_eq!((ran.status, findings(&ran)), (0, vec![]));
}

#[test]
fn a_server_that_allows_one_instance_is_checked_and_inspected() {
    let dir = TestDir::new();
    let port =
        UdpSocket::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a port").port();
    let server = dir.mock("notes", json!({"tools": [tool("first")], "port": port}));
    // Which of the first two processes gets the port is chance.
    for _ in 0..6 {
        let ran = dir.run(&format!("check --only lifecycle/* --format json -- {server}"));
        assert_eq!((ran.status, findings(&ran)), (0, vec![]));
        let ran = dir.run(&format!("inspect -- {server}"));
        assert!(ran.status == 0 && ran.stdout.contains("first"), "{}", ran.stderr);
    }
}

#[cfg(unix)]
#[test]
fn a_server_has_time_to_remove_its_lock_behind_a_launcher() {
    let dir = TestDir::new();
    let server = dir.mock("notes", json!({"tools": [tool("first")]}));
    let locked = format!(
        "mkdir lock || exit 1; trap '' PIPE; trap 'sleep 0.5; rmdir lock; exit' TERM EXIT; {server}"
    );
    dir.write("locked", locked);
    dir.write("launcher", "sh locked; exit");
    let ran = dir.run("check --only tools/call --format json -- sh launcher");
    assert_eq!((ran.status, findings(&ran)), (0, vec![]));
}

#[test]
fn a_dropped_call_fails_beside_a_crash_trace_and_else_warns() {
    let dir = TestDir::new();
    let check = |stderr: &str| {
        let rules = json!([{"when": call_of("second"), "silent": true, "stderr": stderr}]);
        let server = with_rules(&dir, rules);
        let only = "--only jsonrpc/answered --skip 'stdio/*' --skip 'lifecycle/*'";
        dir.run(&format!("check {only} --timeout 700ms --format json -- {server}"))
    };
    let ran = check(PANIC);
    let found = "fail jsonrpc/answered `tools/call` of `second` was never answered, and the server logged a crash";
    assert_eq!((ran.status, findings(&ran)), (1, vec![found.to_owned()]));
    let ran = check("working\n");
    let found = "warn jsonrpc/answered `tools/call` of `second` got no reply in time";
    assert_eq!((ran.status, findings(&ran)), (0, vec![found.to_owned()]));
}

#[test]
fn a_call_that_logs_a_trace_and_then_answers_does_not_fail() {
    let dir = TestDir::new();
    let rules = json!([{"when": call_of("second"), "stderr": PANIC, "delay_ms": 1400}]);
    let server = with_rules(&dir, rules);
    let only = "--only jsonrpc/answered --skip 'stdio/*' --skip 'lifecycle/*'";
    let ran = dir.run(&format!("check {only} --timeout 1s --format json -- {server}"));
    assert_eq!(ran.status, 0, "{:?}", findings(&ran));
}

#[test]
fn an_endless_loop_fails_in_check_and_in_replay() {
    let dir = TestDir::new();
    let server = with_rules(&dir, json!([{"when": call_of("second"), "hang": true}]));
    let ran =
        dir.run(&format!("check --only tools/call --timeout 700ms --format json -- {server}"));
    let found = "fail tools/call the server stopped answering after `tools/call` of `second`";
    assert_eq!((ran.status, findings(&ran)), (1, vec![found.to_owned()]));
    let replay = format!("replay {} --timeout 700ms", each(&ran.findings(), "transcript")[0]);
    assert_eq!(dir.run(&format!("{replay} -- {server}")).status, 1);
    assert_eq!(dir.run(&format!("{replay} -- {}", with_rules(&dir, json!([])))).status, 0);
}

#[test]
fn a_blocked_server_only_warns_where_the_call_may_be_honest() {
    let (mut networked, mut timed) = (tool("slow"), tool("slow"));
    networked["annotations"] = json!({"readOnlyHint": true});
    timed["inputSchema"]["properties"]["wait_minutes"] = json!({"type": "string"});
    let (endless, long) = (json!({"hang": true}), json!({"sleep_ms": 1000}));
    for (slow, mut rule) in [(networked, endless.clone()), (timed, endless), (tool("slow"), long)] {
        let dir = TestDir::new();
        rule["when"] = call_of("slow");
        let server = dir.mock("notes", json!({"tools": [slow], "rules": [rule]}));
        let ran =
            dir.run(&format!("check --only tools/call --timeout 700ms --format json -- {server}"));
        let found = "warn tools/call the server stopped answering after `tools/call` of `slow`";
        assert_eq!((ran.status, findings(&ran)), (0, vec![found.to_owned()]));
    }
}
