use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::desk::Desk;
use crate::mock::{call_of, tool};

const NULL_LINE: &str = "check --only jsonrpc/not-an-object --revision 2025-11-25";

#[test]
fn the_reference_server_draws_no_warning() {
    let ran = Desk::new().run("check --strict --reference");
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
    assert!(ran.stdout.contains("0 failed, 0 warned"), "{}", ran.stdout);
}

#[test]
fn the_mock_server_is_legal_until_its_script_says_otherwise() {
    let desk = Desk::new();
    let legal = desk.mock("legal", json!({"tools": [tool("find")]}));
    let ran = desk.run(&format!("check --strict -- {legal}"));
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
    let rules = json!([{"when": call_of("find"), "exit": 1}]);
    let dying = desk.mock("dying", json!({"tools": [tool("find")], "rules": rules}));
    assert_eq!(desk.run(&format!("check --only tools/call -- {dying}")).status, 1);
}

#[test]
fn a_finding_as_text_and_as_a_transcript() {
    let desk = Desk::new();
    assert_snapshot!(desk.show(&format!("{NULL_LINE} -- sh fragile")));
    let saved = desk.read("assay-findings/jsonrpc-not-an-object.2025-11-25.assay");
    assert_snapshot!(crate::desk::steady(&saved));
}

#[test]
fn a_finding_as_json() {
    assert_snapshot!(
        Desk::new().show(&format!("{NULL_LINE} --format json --out found -- sh fragile"))
    );
}

#[test]
fn the_replay_command_of_a_finding_fails_until_the_server_is_mended() {
    let desk = Desk::new();
    let ran = desk.run(&format!("{NULL_LINE} --format json --out 'my findings' -- sh fragile"));
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let replay = report["results"][0]["replay"].as_str().unwrap().trim_start_matches("mcp-assay ");
    assert_eq!(desk.run(replay).status, 1);
    desk.write("fragile", desk.read("healthy"));
    assert_eq!(desk.run(replay).status, 0);
}

#[test]
fn a_warning_fails_the_run_only_with_strict() {
    let desk = Desk::new();
    desk.write("spacious", r#"echo; exec "$ASSAY" reference-server"#);
    let status = |flag| {
        let only = "--only stdio/only-messages --revision 2026-07-28";
        desk.run(&format!("check {only} {flag} -- sh spacious")).status
    };
    assert_eq!((status(""), status("--strict")), (0, 1));
}

#[test]
fn a_skipped_rule_sends_none_of_its_input() {
    let desk = Desk::new();
    let ran = desk.run("check --only 'jsonrpc/not-*' --skip jsonrpc/not-an-object -- sh fragile");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
}

#[test]
fn a_value_from_env_reaches_the_server_and_nothing_else() {
    let desk = Desk::new();
    for (rule, server) in [("stdio/only-messages", "banner"), ("jsonrpc/not-an-object", "fragile")]
    {
        for format in ["text", "json"] {
            let flags = format!("--only {rule} --revision 2026-07-28 --format {format}");
            let ran = desk.run(&format!("check {flags} --env API_KEY=open-sesame -- sh {server}"));
            let saved = format!("assay-findings/{}.2026-07-28.assay", rule.replace('/', "-"));
            let all = ran.stdout + &ran.stderr + &desk.read(&saved);
            assert!(all.contains("{env API_KEY}") && !all.contains("open-sesame"), "{all}");
        }
    }
}
