//! A fault fails only in a revision that has a MUST against it.

use serde_json::{Value, json};

use crate::desk::Desk;
use crate::mock::{call_of, tool};

/// The rule's outcome on the mock server, and the run's exit status.
fn verdict(rule: &str, script: Value) -> (String, i32) {
    let desk = Desk::new();
    let server = desk.mock("server", script);
    let ran = desk.run(&format!("check --only {rule} --format json -- {server}"));
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    (report["results"][0]["outcome"].as_str().unwrap().to_owned(), ran.status)
}

#[test]
fn a_schema_must_be_valid_in_its_dialect_from_2025_11_25() {
    for (rule, member) in
        [("tools/input-schema", "inputSchema"), ("tools/output-schema", "outputSchema")]
    {
        let mut draft_4 = tool("find");
        draft_4[member]["properties"]["n"] = json!({"minimum": 0, "exclusiveMinimum": true});
        let in_revision =
            |revision| verdict(rule, json!({"revision": revision, "tools": [draft_4]}));
        assert_eq!(in_revision("2025-06-18"), ("warn".into(), 0));
        assert_eq!(in_revision("2025-11-25"), ("fail".into(), 1));
    }
}

#[test]
fn a_schema_must_describe_an_object_in_every_revision() {
    let mut untyped = tool("find");
    untyped["inputSchema"] = json!({});
    let script = json!({"revision": "2024-11-05", "tools": [untyped]});
    assert_eq!(verdict("tools/input-schema", script), ("fail".into(), 1));
}

#[test]
fn a_server_whose_backend_is_down_fails_one_rule_at_most() {
    let desk = Desk::new();
    // The list of tools is asked for under a name that the server does not know.
    let script = r#"while IFS= read -r line; do
          case $line in *'"tools/list"'*) line="${line%%tools/list*}tools/lost${line#*tools/list}";; esac
          printf '%s\n' "$line"
        done | "$ASSAY" reference-server"#;
    desk.write("down", script);
    let ran = desk.run("check --only 'lifecycle/*' --format json -- sh down");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let results = report["results"].as_array().unwrap().iter();
    let found = results.filter(|it| it["outcome"] == "fail" || it["outcome"] == "warn");
    let found: Vec<_> =
        found.map(|it| json!([it["rule"], it["revision"], it["outcome"]])).collect();
    let rule = "lifecycle/declared-capability";
    assert_eq!(found, [json!([rule, "2026-07-28", "fail"]), json!([rule, "2025-11-25", "warn"])]);
}

#[test]
fn a_result_for_any_name_is_one_warning() {
    let text = json!({"content": [{"type": "text", "text": "Unknown tool."}]});
    let rules =
        json!([{"when": call_of("find")}, {"when": {"method": "tools/call"}, "result": text}]);
    let script = json!({"tools": [tool("find")], "rules": rules});
    assert_eq!(verdict("tools/unknown-tool", script.clone()), ("warn".into(), 0));
    assert_eq!(verdict("tools/case-sensitive", script), ("skip".into(), 0));
}
