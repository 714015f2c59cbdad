//! What a run that exits with 2 leaves in the files of its reports.

use serde_json::{Value, json};

use crate::test_dir::TestDir;

const FORMATS: [&str; 6] = ["text", "json", "junit", "sarif", "html", "markdown"];
const EARLIER: &str = "an earlier run passed";

/// The flags for a file of each format, and each file with an earlier report in it.
fn earlier_reports(dir: &TestDir, formats: &[&str]) -> String {
    formats.iter().for_each(|format| dir.write(format, EARLIER));
    formats.iter().map(|format| format!("--report {format}={format} ")).collect()
}

fn parsed(dir: &TestDir, name: &str) -> Value {
    serde_json::from_str(&dir.read(name)).expect("JSON")
}

fn invocation(dir: &TestDir) -> Value {
    parsed(dir, "sarif")["runs"][0]["invocations"][0].take()
}

#[test]
fn every_report_names_the_cause_whatever_it_is() {
    let dir = TestDir::new();
    dir.write("broken.toml", "[server");
    dir.script("dead", json!({"start": {"stderr": "out of cheese\n", "exit": 3}}));
    let causes = [
        ("check", "-- mock-server dead", "out of cheese"),
        ("check", "-- ./absent", "cannot start"),
        ("check", "--config broken.toml --reference", "broken.toml:1"),
        ("check", "--known broken.toml --reference", "broken.toml:1"),
        ("check --colour", "--reference", "unexpected argument"),
        ("check --timeout soon", "--reference", "invalid value"),
        ("check --report text=dead/below", "--only stdio/only-messages --reference", "dead/below"),
        ("replay absent.assay", "--reference", "absent.assay"),
        ("fuzz --cases 1", "-- mock-server dead", "out of cheese"),
        ("tunnel check", "--config broken.toml", "broken.toml:1"),
    ];
    for (command, rest, cause) in causes {
        let ran = dir.run(&format!("{command} {}{rest}", earlier_reports(&dir, &FORMATS)));
        assert_eq!(ran.status, 2, "{command} {rest}: {}", ran.stderr);
        for format in FORMATS {
            let written = dir.read(format);
            assert!(written.contains(cause), "{command} {rest}: {written}");
        }
        assert!(parsed(&dir, "json")["incomplete"].is_string());
        assert!(dir.read("junit").contains(r#"errors="1""#));
        assert!(dir.read("markdown").starts_with("## mcp-assay is incomplete"));
        assert_eq!(invocation(&dir)["executionSuccessful"], false);
    }
}

#[test]
fn an_incomplete_run_keeps_its_results_and_is_marked_in_sarif() {
    let dir = TestDir::new();
    let server = |script: &str| json!({"command": "mock-server", "args": [script]});
    let servers = json!({"mcpServers": {"noisy": server("banner"), "gone": server("absent")}});
    dir.write("servers.json", servers.to_string());
    let reports = earlier_reports(&dir, &FORMATS);
    let line = format!("check {reports} --only stdio/only-messages --servers servers.json");

    assert_eq!(dir.run(&line).status, 2);
    assert_eq!(parsed(&dir, "sarif")["runs"][0]["results"][0]["ruleId"], "stdio/only-messages");
    let stopped = invocation(&dir);
    assert_eq!(stopped["executionSuccessful"], false);
    let cause = stopped["toolExecutionNotifications"][0]["message"]["text"].as_str();
    assert!(cause.is_some_and(|cause| cause.starts_with("gone: ")), "{stopped}");

    assert_eq!(dir.run(&format!("{line} --name noisy")).status, 1);
    assert_eq!(invocation(&dir)["executionSuccessful"], true);
}

#[test]
fn bench_replaces_its_reports_but_not_the_run_that_it_compares_with() {
    let dir = TestDir::new();
    let formats = ["text", "json", "html"];
    let ran = dir.run(&format!("bench {}-- ./absent", earlier_reports(&dir, &formats)));
    assert_eq!(ran.status, 2);
    assert!(formats.iter().all(|format| dir.read(format).contains("cannot start")));
    assert!(parsed(&dir, "json")["ended"].is_string());

    dir.write("saved", EARLIER);
    assert_eq!(dir.run("bench --compare saved --report=json=./saved -- ./absent").status, 2);
    assert_eq!(dir.read("saved"), EARLIER);
}

#[test]
fn a_flag_of_the_server_names_no_report() {
    let dir = TestDir::new();
    assert_eq!(dir.run("check -- ./absent --report json=theirs").status, 2);
    assert!(!dir.path("theirs").exists());
}
