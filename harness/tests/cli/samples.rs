//! Sample files in the workspace: ours, which appear when they are named, and the user's.

use std::fs;

use serde_json::json;

use crate::test_dir::TestDir;

/// Writes a transcript in which reading each path gives a result like the pattern beside it.
fn reading(dir: &TestDir, expectations: &[(&str, &str)]) {
    let mut text = "mcp-assay transcript 1\nrevision 2025-11-25\n\n".to_owned();
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let opening = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    let opened = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    text += &format!("> {opening}\n< {{\"id\":0}}\n> {opened}\n");
    for ((path, result), id) in expectations.iter().zip(1..) {
        let params = json!({"name": "read_file", "arguments": {"path": path}});
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        text += &format!("> {call}\n< {{\"id\":{id},\"result\":{result}}}\n");
    }
    dir.write("reading.assay", text);
}

const REFUSED: &str = r#"{"isError":true}"#;
const OWN: &str = r#"{"content":[{"text":"my own"}]}"#;

fn with_samples() -> TestDir {
    let dir = TestDir::new();
    fs::create_dir_all(dir.path("my samples/deep")).expect("a folder");
    dir.write("my samples/deep/own.txt", "my own");
    dir
}

#[test]
fn a_transcript_gets_the_sample_that_it_names() {
    let dir = TestDir::new();
    let log = r#"{"content":[{"text":"meadow\norchid\njuniper\nquartz\nvelvet\n"}]}"#;
    reading(&dir, &[("assay-sample-repo/log.txt", log), ("assay-sample.exe", REFUSED)]);
    dir.run("replay reading.assay --reference").assert_status(0);
}

#[test]
fn the_users_samples_are_in_the_workspace_of_a_replay() {
    let dir = with_samples();
    dir.write("secret.txt", "not a sample");
    #[cfg(unix)]
    std::os::unix::fs::symlink(dir.path("secret.txt"), dir.path("my samples/out.txt")).unwrap();
    reading(&dir, &[("deep/own.txt", OWN), ("out.txt", REFUSED)]);
    dir.run("replay reading.assay --reference").assert_status(1);
    dir.run("replay reading.assay --reference --workspace-from 'my samples'").assert_status(0);

    fs::create_dir(dir.path("settings")).unwrap();
    dir.write("settings/assay.toml", "workspace_from = '../my samples'");
    dir.run("replay reading.assay --reference --config settings/assay.toml").assert_status(0);
}

#[test]
fn a_server_changes_only_the_copy_and_the_replay_command_names_the_folder() {
    let dir = with_samples();
    let start = json!({"append": ["${1}/deep/own.txt", "!"], "stdout": "Starting\n"});
    dir.wrap("writing", json!({"start": start}));
    let flags = "--only 'stdio/*' --revision 2025-11-25 --workspace-from 'my samples'";
    let ran = dir.run(&format!("check {flags} -- mock-server writing {{workspace}}"));
    ran.assert_ends(1, "--workspace-from='my samples' -- mock-server");
    assert_eq!(dir.read("my samples/deep/own.txt"), "my own");
}

#[test]
fn says_why_a_folder_cannot_be_copied() {
    let dir = with_samples();
    let check = |folder| dir.run(&format!("check --reference --workspace-from '{folder}'"));
    check("nowhere").assert_ends(2, "no such folder");
    dir.write("my samples/docs", "a file");
    check("my samples").assert_ends(2, "rename the sample");
    fs::File::create(dir.path("my samples/docs")).unwrap().set_len(33 << 20).unwrap();
    check("my samples").assert_ends(2, "at most 32 MiB");
}
