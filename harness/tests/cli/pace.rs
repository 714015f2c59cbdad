//! Servers that are slow, distant or alone, and calls that never end.

use std::net::UdpSocket;

use serde_json::{Value, json};

use crate::desk::{Desk, Ran};
use crate::mock::{call_of, tool};

const PANIC: &str = "thread 'worker' panicked at src/main.rs:10:5:\n";

fn with_rules(desk: &Desk, rules: Value) -> String {
    desk.mock("notes", json!({"tools": [tool("first"), tool("second")], "rules": rules}))
}

/// The outcome and message of each result that fails or warns.
fn findings(ran: &Ran) -> Vec<String> {
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let results = report["results"].as_array().expect("results").iter();
    let found = results.filter(|it| it["outcome"] == "fail" || it["outcome"] == "warn");
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    found.map(|it| [&it["outcome"], &it["rule"], &it["message"]].map(text).join(" ")).collect()
}

fn saved_transcript(ran: &Ran) -> String {
    let report: Value = serde_json::from_str(&ran.stdout).expect("a report");
    let mut results = report["results"].as_array().expect("results").iter();
    results.find_map(|it| it["transcript"].as_str()).expect("a transcript").to_owned()
}

#[test]
fn a_distant_or_lagging_server_is_checked_to_the_end() {
    for delay in ["delay_ms", "sleep_ms"] {
        let desk = Desk::new();
        // Longer than the tenth of the timeout after which a second marker is sent.
        let server = with_rules(&desk, json!([{delay: 150}]));
        let ran =
            desk.run(&format!("check --only cancel/* --timeout 1s --format json -- {server}"));
        assert_eq!((ran.status, findings(&ran)), (0, vec![]), "{delay}");
    }
}

#[test]
fn a_first_listing_may_take_longer_than_the_timeout() {
    let desk = Desk::new();
    let cold = json!([{"when": {"method": "tools/list"}, "times": 1, "sleep_ms": 1500}]);
    let server = with_rules(&desk, cold);
    let only = "--only tools/call --only tools/list*";
    let ran = desk.run(&format!("check {only} --timeout 1s --format json -- {server}"));
    assert_eq!((ran.status, findings(&ran)), (0, vec![]));
}

#[test]
fn a_server_that_allows_one_instance_is_checked_and_inspected() {
    let desk = Desk::new();
    let port =
        UdpSocket::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a port").port();
    let server = desk.mock("notes", json!({"tools": [tool("first")], "port": port}));
    // Which of the first two processes gets the port is chance.
    for _ in 0..6 {
        let ran = desk.run(&format!("check --only lifecycle/* --format json -- {server}"));
        assert_eq!((ran.status, findings(&ran)), (0, vec![]));
        let ran = desk.run(&format!("inspect -- {server}"));
        assert!(ran.status == 0 && ran.stdout.contains("first"), "{}", ran.stderr);
    }
}

#[test]
fn a_server_has_time_to_remove_its_lock_behind_a_launcher() {
    let desk = Desk::new();
    let server = desk.mock("notes", json!({"tools": [tool("first")]}));
    let locked = format!(
        "mkdir lock || exit 1; trap '' PIPE; trap 'sleep 0.5; rmdir lock; exit' TERM EXIT; {server}"
    );
    desk.write("locked", locked);
    desk.write("launcher", "sh locked; exit");
    let ran = desk.run("check --only tools/call --format json -- sh launcher");
    assert_eq!((ran.status, findings(&ran)), (0, vec![]));
}

#[test]
fn a_dropped_call_fails_beside_a_crash_trace_and_else_warns() {
    let desk = Desk::new();
    let check = |stderr: &str| {
        let rules = json!([{"when": call_of("second"), "silent": true, "stderr": stderr}]);
        let server = with_rules(&desk, rules);
        let only = "--only jsonrpc/answered --skip 'stdio/*' --skip 'lifecycle/*'";
        desk.run(&format!("check {only} --timeout 700ms --format json -- {server}"))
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
    let desk = Desk::new();
    let rules = json!([{"when": call_of("second"), "stderr": PANIC, "delay_ms": 1400}]);
    let server = with_rules(&desk, rules);
    let only = "--only jsonrpc/answered --skip 'stdio/*' --skip 'lifecycle/*'";
    let ran = desk.run(&format!("check {only} --timeout 1s --format json -- {server}"));
    assert_eq!(ran.status, 0, "{:?}", findings(&ran));
}

#[test]
fn an_endless_loop_fails_in_check_and_in_replay() {
    let desk = Desk::new();
    let server = with_rules(&desk, json!([{"when": call_of("second"), "hang": true}]));
    let ran =
        desk.run(&format!("check --only tools/call --timeout 700ms --format json -- {server}"));
    let found = "fail tools/call the server stopped answering after `tools/call` of `second`";
    assert_eq!((ran.status, findings(&ran)), (1, vec![found.to_owned()]));
    let replay = format!("replay {} --timeout 700ms", saved_transcript(&ran));
    assert_eq!(desk.run(&format!("{replay} -- {server}")).status, 1);
    assert_eq!(desk.run(&format!("{replay} -- {}", with_rules(&desk, json!([])))).status, 0);
}

#[test]
fn a_blocked_server_only_warns_where_the_call_may_be_honest() {
    let (mut networked, mut timed) = (tool("slow"), tool("slow"));
    networked["annotations"] = json!({"readOnlyHint": true});
    timed["inputSchema"]["properties"]["wait_minutes"] = json!({"type": "string"});
    let (endless, long) = (json!({"hang": true}), json!({"sleep_ms": 1000}));
    for (slow, mut rule) in [(networked, endless.clone()), (timed, endless), (tool("slow"), long)] {
        let desk = Desk::new();
        rule["when"] = call_of("slow");
        let server = desk.mock("notes", json!({"tools": [slow], "rules": [rule]}));
        let ran =
            desk.run(&format!("check --only tools/call --timeout 700ms --format json -- {server}"));
        let found = "warn tools/call the server stopped answering after `tools/call` of `slow`";
        assert_eq!((ran.status, findings(&ran)), (0, vec![found.to_owned()]));
    }
}
