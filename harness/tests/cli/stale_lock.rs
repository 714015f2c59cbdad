//! A crash that keeps the server from starting again is still the fault of its input.

use serde_json::{Value, json};

use crate::desk::Desk;
use crate::mock::tool;

fn assert_blames_the_call(command: &str, query: &str) {
    let desk = Desk::new();
    desk.write("assay.toml", "tools.first.examples = [{ query = 'plain' }]");
    let when = json!({"params": {"name": "first", "arguments": {"query": query}}});
    let script = json!({"tools": [tool("first")], "rules": [{"when": when, "exit": 7}]});
    let server = desk.mock("notes", script);
    let refuse = "if [ -e stale ]; then echo 'the lock file exists' >&2; exit 1; fi";
    // Its output stays open until the file is there.
    desk.write("locking", format!("{refuse}\n{server}\n[ $? != 7 ] || {{ : > stale; exit 7; }}"));

    let ran = desk.run(&format!("{command} --format json -- sh locking"));
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let results = report["results"].as_array().expect("results").iter();
    let failed: Vec<_> = results.filter(|it| it["outcome"] == "fail").collect();
    let [crash] = failed[..] else { panic!("{failed:#?}") };
    assert_eq!((ran.status, &crash["rule"]), (1, &json!("tools/call")), "{crash}");
    let message = crash["message"].as_str().expect("a message");
    assert!(message.contains("of `first`, and could not be started again"), "{message}");
    assert_eq!(crash["subject"], "tool first");

    std::fs::remove_file(desk.path("stale")).expect("a stale lock");
    assert_eq!(desk.run(&format!("replay {} -- sh locking", crash["transcript"])).status, 1);
}

#[test]
fn check_reports_the_crash_and_not_the_failed_starts() {
    assert_blames_the_call("check --jobs 1", "plain");
}

#[test]
fn fuzz_names_the_tool() {
    for seed in 1..=4 {
        assert_blames_the_call(&format!("fuzz --cases 2000 --seed {seed}"), "");
    }
}
