use insta::assert_snapshot;
use serde_json::json;

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

const NULL_LINE: &str = "check --only jsonrpc/not-an-object --revision 2025-11-25";

#[test]
fn the_reference_server_draws_no_warning() {
    let ran = TestDir::new().run("check --strict --reference");
    ran.assert_status(0);
    assert!(ran.stdout.contains("0 failed, 0 warned"), "{}", ran.stdout);
}

#[test]
fn the_mock_server_is_legal_until_its_script_says_otherwise() {
    let dir = TestDir::new();
    let legal = dir.mock("legal", json!({"tools": [tool("find")]}));
    let ran = dir.run(&format!("check --strict -- {legal}"));
    ran.assert_status(0);
    let rules = json!([{"when": call_of("find"), "exit": 1}]);
    let dying = dir.mock("dying", json!({"tools": [tool("find")], "rules": rules}));
    assert_eq!(dir.run(&format!("check --only tools/call -- {dying}")).status, 1);
}

#[test]
fn a_finding_as_text_and_as_a_transcript() {
    let dir = TestDir::new();
    assert_snapshot!(dir.show(&format!("{NULL_LINE} -- mock-server fragile")));
    let saved = dir.read("assay-findings/jsonrpc-not-an-object.2025-11-25.assay");
    assert_snapshot!(crate::test_dir::steady(&saved));
}

#[test]
fn a_finding_as_json() {
    assert_snapshot!(
        TestDir::new()
            .show(&format!("{NULL_LINE} --format json --out found -- mock-server fragile"))
    );
}

#[test]
fn the_replay_command_of_a_finding_fails_until_the_server_is_mended() {
    let dir = TestDir::new();
    let ran =
        dir.run(&format!("{NULL_LINE} --format json --out 'my findings' -- mock-server fragile"));
    let report = ran.json();
    let replay = report["results"][0]["replay"].as_str().unwrap().trim_start_matches("mcp-assay ");
    assert_eq!(dir.run(replay).status, 1);
    dir.write("fragile", dir.read("healthy"));
    assert_eq!(dir.run(replay).status, 0);
}

#[test]
fn a_warning_fails_the_run_only_with_strict() {
    let dir = TestDir::new();
    dir.wrap("spacious", json!({"start": {"stdout": "\n"}}));
    let status = |flag| {
        let only = "--only stdio/only-messages --revision 2026-07-28";
        dir.run(&format!("check {only} {flag} -- mock-server spacious")).status
    };
    assert_eq!((status(""), status("--strict")), (0, 1));
}

#[test]
fn a_skipped_rule_sends_none_of_its_input() {
    let dir = TestDir::new();
    let ran =
        dir.run("check --only 'jsonrpc/not-*' --skip jsonrpc/not-an-object -- mock-server fragile");
    ran.assert_status(0);
}

#[test]
fn a_value_from_env_reaches_the_server_and_nothing_else() {
    let dir = TestDir::new();
    for (rule, server) in [("stdio/only-messages", "banner"), ("jsonrpc/not-an-object", "fragile")]
    {
        for format in ["text", "json"] {
            let flags = format!("--only {rule} --revision 2026-07-28 --format {format}");
            let ran = dir
                .run(&format!("check {flags} --env API_KEY=open-sesame -- mock-server {server}"));
            let saved = format!("assay-findings/{}.2026-07-28.assay", rule.replace('/', "-"));
            let all = ran.stdout + &ran.stderr + &dir.read(&saved);
            assert!(all.contains("{env API_KEY}") && !all.contains("open-sesame"), "{all}");
        }
    }
}
