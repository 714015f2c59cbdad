use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};

use crate::report::each;
use crate::test_dir::{PROGRAM, Ran};

const FIXTURES: [&str; 6] =
    ["--", PROGRAM, "reference-server", "--fixtures", "--root", "{workspace}"];

/// The exit status, stdout and stderr of `inspect`.
fn inspect(flags: &[&str], target: &[&str]) -> (i32, String, String) {
    let ran = Ran::of(cargo_bin_cmd!("mcp-assay").arg("inspect").args(flags).args(target));
    (ran.status, ran.stdout, ran.stderr)
}

fn as_json(flags: &[&str], target: &[&str]) -> (i32, Value) {
    let (status, stdout, stderr) = inspect(&[flags, &["--format", "json"]].concat(), target);
    (status, stdout.parse().unwrap_or_else(|_| panic!("no JSON: {stderr}")))
}

fn save(folder: &Path, target: &[&str]) -> String {
    let path = folder.join("snapshot.json");
    std::fs::write(&path, inspect(&["--format", "json"], target).1).expect("a writable folder");
    path.display().to_string()
}

#[test]
fn a_snapshot_has_every_revision_and_page_and_is_the_same_each_time() {
    let (status, snapshot) = as_json(&[], &FIXTURES);
    assert_eq!((status, &snapshot["format"]), (0, &json!(1)));
    let server = &snapshot["servers"][0];
    assert_eq!(server["revisions"].as_array().unwrap().len(), 5);
    assert!(server["resources"].to_string().contains("{workspace}/notes.txt"), "{server}");
    assert_eq!(snapshot, as_json(&[], &FIXTURES).1);
}

#[test]
fn only_a_breaking_change_fails_a_comparison() {
    let folder = tempfile::tempdir().unwrap();
    let (status, shown, _) =
        inspect(&["--compare", &save(folder.path(), &["--reference"])], &FIXTURES);
    assert!(status == 0 && shown.contains("tool greet: added"), "{shown}");
    let (status, shown, _) =
        inspect(&["--compare", &save(folder.path(), &FIXTURES)], &["--reference"]);
    assert!(status == 1 && shown.contains("tool greet: removed"), "{shown}");
}

#[test]
fn a_call_is_seen_through_its_questions_in_both_eras() {
    for revision in ["2026-07-28", "2025-06-18"] {
        for host in [&[][..], &["--host", "codex"]] {
            let flags = [&["--call", "choose_openai_api_key_setup", "--revision", revision], host];
            let (status, outcome) = as_json(&flags.concat(), &["--reference"]);
            assert_eq!((status, &outcome["revision"]), (0, &json!(revision)), "{outcome}");
            assert_eq!(outcome["asked"][0]["answer"]["result"]["action"], "accept");
            assert_eq!(outcome["result"]["structuredContent"]["status"], "selected");
        }
    }
}

#[test]
fn a_refused_read_fails() {
    let (status, outcome) = as_json(&["--read", "test://absent"], &FIXTURES);
    assert_eq!((status, &outcome["error"]["code"]), (1, &json!(-32602)));
}

#[test]
fn a_model_without_images_gets_a_sentence() {
    let call = ["--host", "codex", "--call", "test_image_content"];
    assert_eq!(as_json(&call, &FIXTURES).1["codex"]["direct"], json!([{"image": "image/png"}]));
    let (_, blind) = as_json(&[&call[..], &["--model-input", "text"]].concat(), &FIXTURES);
    assert!(blind["codex"]["direct"][0]["text"].as_str().unwrap().contains("omitted"));
}

#[test]
fn codex_is_shown_for_each_tool() {
    let (_, shown, _) = inspect(&["--host", "codex"], &["--reference"]);
    for expected in ["mcp__mcp_assay_server__read_file", "runs unasked", "prompt asks-always"] {
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn a_secret_that_the_server_repeats_is_hidden() {
    let flags = ["--call", "greet", "--args", r#"{"name": "hunter2"}"#, "--env", "KEY=hunter2"];
    let (_, shown, _) = inspect(&flags, &FIXTURES);
    assert!(shown.contains("{env KEY}") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn host_rules_run_only_under_host_and_pass_on_the_reference_server() {
    let outcomes = |flags: &[&str]| {
        let mut command = cargo_bin_cmd!("mcp-assay");
        command.args(["check", "--reference", "--format", "json", "--only", "host/*,tools/name"]);
        // A busy machine can make any server slow.
        let mut results =
            Ran::of(command.args(["--skip", "host/slow-start"]).args(flags)).results();
        results.retain(|result| result["rule"] != "tools/name");
        each(&results, "outcome")
    };
    assert_eq!(outcomes(&[]), [""; 0]);
    let hosted = outcomes(&["--host", "codex,claude,gemini,vscode", "--allow-tool", "*"]);
    assert_eq!(hosted, ["pass"; 20]);
}
