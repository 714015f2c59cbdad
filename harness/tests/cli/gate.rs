//! A tool that the user has forbidden, in any place, is called by no command.

use serde_json::json;

use crate::mock::tool;
use crate::proof::transcript;
use crate::test_dir::TestDir;

/// A server with the tools `count` and `erase`, and the flags for each way to forbid `erase`.
fn forbidding() -> (TestDir, [String; 3]) {
    let dir = TestDir::new();
    let server = dir.mock("m", json!({"tools": [tool("erase"), tool("count")], "log": "seen"}));
    dir.write("forbids.toml", "tools.erase.allow = false");
    dir.write("allows.toml", "tools.erase.allow = true");
    let program = json!(env!("CARGO_BIN_EXE_mock-server"));
    let entry = format!("[mcp_servers.notes]\ncommand = {program}\nargs = ['m.json']\n");
    dir.write("disabled.toml", format!("{entry}disabled_tools = ['erase']"));
    dir.write("enabled.toml", format!("{entry}enabled_tools = ['count']"));
    let targets = [
        format!("--config forbids.toml -- {server}"),
        "--config allows.toml --servers disabled.toml".to_owned(),
        "--servers enabled.toml".to_owned(),
    ];
    (dir, targets)
}

#[test]
fn check_and_fuzz_call_only_the_other_tools() {
    let (dir, targets) = forbidding();
    for target in &targets {
        for command in ["check --only 'tools/*,jsonrpc/invalid-params'", "fuzz --cases 100"] {
            dir.write("seen", "");
            let ran = dir.run(&format!("{command} --allow-tool '*' {target}"));
            assert!(ran.stdout.contains("forbids calling `erase`"), "{}", ran.said());
            let seen = dir.read("seen");
            assert!(seen.contains(r#""name":"count""#), "{command} {target}");
            assert!(!seen.contains(r#""name":"erase""#), "{command} {target}");
        }
    }
}

#[test]
fn a_command_that_names_the_tool_is_refused() {
    let (dir, targets) = forbidding();
    dir.write("seen", "");
    for target in &targets {
        for command in ["inspect", "inspect --host codex", "bench --allow-tool erase"] {
            let ran = dir.run(&format!("{command} --call erase {target}"));
            assert_eq!(ran.status, 2, "{command} {target}");
            assert!(ran.stderr.contains("forbids calling `erase`"), "{}", ran.stderr);
        }
    }
    assert!(!dir.read("seen").contains("erase"));
}

#[test]
fn a_replay_stops_before_the_call_however_it_is_written() {
    let (dir, targets) = forbidding();
    let call = json!({"name": "erase", "arguments": {"query": "a"}});
    let plain = transcript(["", ""], "tools/call", call);
    let in_pieces = plain.replace(r#"> {"id":2,"#, r#">> {"id":2,"#).replace("erase", "er\n> ase");
    dir.write("seen", "");
    for text in
        [plain.clone() + "tool erase", plain.replace("erase", "{repeat 1 e}rase"), in_pieces, plain]
    {
        dir.write("a.assay", text);
        for target in &targets {
            let ran = dir.run(&format!("replay a.assay --allow-tool '*' {target}"));
            assert_eq!(ran.status, 2, "{target}: {}", ran.stdout);
            assert!(ran.said().contains("forbids calling `erase`"));
        }
    }
    assert!(!dir.read("seen").contains("erase"));
}
