//! One fault is one finding, under the rule for the input that caused it.

use serde_json::{Value, json};

use crate::desk::Desk;
use crate::mock::tool;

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
    let answers = json!({"when": {"method": "notifications/initialized"}, "result": {}});
    let server = desk.mock("notes", json!({"tools": [tool("first")], "rules": [answers]}));
    assert_eq!(failures(&desk, &server), ["jsonrpc/notification-silent"]);
}
