//! A crash that keeps the server from starting again is still the fault of its input.

use serde_json::json;

use crate::mock::tool;
use crate::test_dir::TestDir;

fn assert_blames_the_call(command: &str, query: &str) {
    let dir = TestDir::new();
    // In the sandbox, each process starts without the files of the one before.
    dir.write(
        "assay.toml",
        "tools.first.examples = [{ query = 'plain' }]\nsandbox.enabled = false",
    );
    let when = json!({"params": {"name": "first", "arguments": {"query": query}}});
    let dies = json!({"when": when, "append": ["stale", ""], "exit": 7});
    let script = json!({"tools": [tool("first")], "rules": [dies], "stale_lock": "stale"});
    dir.script("locking", script);

    let ran = dir.run(&format!("{command} --format json -- mock-server locking"));
    let failed = ran.failures();
    let [crash] = &failed[..] else { panic!("{failed:#?}") };
    assert_eq!((ran.status, &crash["rule"]), (1, &json!("tools/call")), "{crash}");
    let message = crash["message"].as_str().expect("a message");
    let cause = format!("of `first` with `{}`, and could not be started", json!({"query": query}));
    assert!(message.contains(&cause), "{message}");
    assert_eq!(crash["subject"], "tool first");

    std::fs::remove_file(dir.path("stale")).expect("a stale lock");
    assert_eq!(
        dir.run(&format!("replay {} -- mock-server locking", crash["transcript"])).status,
        1
    );
}

#[test]
fn check_reports_the_crash_and_not_the_failed_starts() {
    assert_blames_the_call("check --jobs 1", "plain");
}

#[test]
fn fuzz_names_the_tool() {
    // In the longer runs, the probes of behaviour meet the crash before any case does.
    for (cases, seed) in [(900, 1), (900, 2), (900, 3), (900, 4), (2000, 1), (2000, 2)] {
        assert_blames_the_call(&format!("fuzz --cases {cases} --seed {seed}"), "");
    }
}
