//! One fault is one finding, under the rule for the input that caused it.

use serde_json::{Value, json};

use crate::desk::Desk;
use crate::mock::{call_of, tool};

/// The rules that fail in a whole check.
fn failures(desk: &Desk, server: &str) -> Vec<String> {
    let ran = desk.run(&format!("check --format json -- {server}"));
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let results = report["results"].as_array().expect("results").iter();
    let failed = results.filter(|it| it["outcome"] == "fail");
    failed.map(|it| it["rule"].as_str().expect("a rule").to_owned()).collect()
}

#[test]
fn only_survival_is_judged_after_a_second_initialize() {
    let desk = Desk::new();
    let valid = json!({"method": "initialize", "params": {"clientInfo": {}}});
    let second = json!({"when": valid, "after": 1, "result": {"again": true}});
    let server = desk.mock("notes", json!({"tools": [tool("first")], "rules": [second]}));
    // After it, the server also refuses every ping.
    let filter = r#"while IFS= read -r line; do
        case $line in *clientInfo*) count=x$count ;; esac
        case $count$line in xx*'"ping"}') line=${line%ping*}'gone"}' ;; esac
        printf '%s\n' "$line"
    done"#;
    desk.write("sulky", format!("{filter} | {server}"));
    assert_eq!(failures(&desk, "sh sulky"), [""; 0]);
}

#[test]
fn a_reply_to_a_notification_is_not_taken_for_that_of_the_next_request() {
    let desk = Desk::new();
    let answers = json!({"when": {"method": "notifications/initialized"}, "result": 7});
    let server = desk.mock("notes", json!({"tools": [tool("first")], "rules": [answers]}));
    assert_eq!(failures(&desk, &server), ["jsonrpc/notification-silent"]);
}

#[test]
fn a_death_after_the_reply_is_one_finding_of_the_tool_that_caused_it() {
    for exit_ms in [2, 40, 200] {
        let desk = Desk::new();
        let late = json!({"when": call_of("second"), "exit": 1, "exit_ms": exit_ms});
        // The pace of a real server, so that the death falls on later cases.
        let script =
            json!({"tools": [tool("first"), tool("second")], "rules": [late, {"sleep_ms": 2}]});
        let server = desk.mock("notes", script);
        let ran = desk.run(&format!("check --format json -- {server}"));
        let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
        let results = report["results"].as_array().expect("results").iter();
        let failed: Vec<_> = results.filter(|it| it["outcome"] == "fail").collect();
        assert!(!failed.is_empty());
        for result in failed {
            let message = result["message"].as_str().expect("a message");
            assert!(message.ends_with("after `tools/call` of `second`"), "{exit_ms}: {message}");
            let replay = format!("replay {} -- {server}", result["transcript"]);
            assert_eq!(desk.run(&replay).status, 1);
        }
    }
}

#[test]
fn a_server_that_ties_a_process_to_an_era_is_not_sent_a_bare_notification_first() {
    let desk = Desk::new();
    // Unless a modern request follows `server/discover`, the process refuses that from then on.
    let tied = r#"while IFS= read -r line; do
        case $era:$line in
            :*'"server/discover"'*) ;;
            :*'"id"'*'protocolVersion":"2026-07-28"'*) era=modern ;;
            :*) era=legacy ;;
            legacy:*'"server/discover"'*) line=${line%%server/discover*}gone${line#*server/discover} ;;
        esac
        printf '%s\n' "$line"
    done | "$ASSAY" reference-server"#;
    desk.write("tied", tied);
    let ran = desk.run("check --revision 2026-07-28 --only 'cancel/*' --jobs 1 -- sh tied");
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_death_that_no_input_repeats_fails_no_rule_of_an_input() {
    let desk = Desk::new();
    // Only the first process that gets this far dies.
    let filter = r#"while IFS= read -r line; do
        case $line in *notifications/cancelled*) mkdir died 2>/dev/null && break ;; esac
        printf '%s\n' "$line"
    done"#;
    let server = desk.mock("notes", json!({"tools": [tool("first")]}));
    desk.write("once", format!("{filter} | {server}; exit 3"));
    assert_eq!(failures(&desk, "sh once"), ["jsonrpc/answered"]);
}
