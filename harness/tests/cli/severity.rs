//! A fault fails only in a revision that has a MUST against it.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

/// The rule's outcome on the mock server, and the run's exit status.
fn verdict(rule: &str, script: Value) -> (String, i32) {
    let dir = TestDir::new();
    let server = dir.mock("server", script);
    let ran = dir.run(&format!("check --only {rule} --format json -- {server}"));
    let report = ran.json();
    (report["results"][0]["outcome"].as_str().expect("text").to_owned(), ran.status)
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
    let dir = TestDir::new();
    // The list of tools is asked for under a name that the server does not know.
    dir.wrap("down", json!({"rules": [{"replace": [r#""tools/list""#, r#""tools/lost""#]}]}));
    let ran = dir.run("check --only 'lifecycle/*' --format json -- mock-server down");
    let found: Vec<_> = ran
        .findings()
        .iter()
        .map(|it| json!([it["rule"], it["revision"], it["outcome"]]))
        .collect();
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

#[test]
fn asking_again_for_one_of_several_answers_is_no_lack_of_consent() {
    let dir = TestDir::new();
    let transcript = |tool: &str| {
        let call = |id: u64, more: Value| {
            let mut params = json!({"name": tool, "arguments": {}, "_meta": {
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}, "roots": {}, "sampling": {}},
                "threadId": "t", "sessionId": "s", "itemId": format!("i{}", id / 10), "callId": format!("c{}", id / 10),
            }});
            if !more.is_null() {
                params["inputResponses"] = more;
                params["requestState"] = format!("{{$s{}}}", id - 1).into();
            }
            let request =
                json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
            let mut awaited = json!({"id": id});
            if id % 10 < 2 {
                awaited["result"] = json!({"requestState": format!("{{capture s{id}}}")});
            }
            format!("> {request}\nawait {awaited}\n")
        };
        let others = json!({
            "client_roots": {"roots": []},
            "greeting": {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi."}},
        });
        let form = |name: Value| json!({"action": "accept", "content": {"name": name}});
        let mut mistyped = others.clone();
        mistyped["user_name"] = form(json!({"a": 1}));
        let flows = [(10, mistyped), (20, others)].map(|(id, first)| {
            let rounds = [Value::Null, first, json!({"user_name": form("Ada".into())})];
            (id..).zip(rounds).map(|(id, answers)| call(id, answers)).collect::<String>()
        });
        format!("mcp-assay transcript 1\nrevision 2026-07-28\nstrict\n\n{}", flows.concat())
    };
    dir.write("again.assay", transcript("test_input_required_result_multiple_inputs"));
    let shown = dir.run("replay again.assay -- mock-server healthy").stdout;
    assert!(shown.contains("0 failed, 0 warned, 1 passed"), "{shown}");
}
