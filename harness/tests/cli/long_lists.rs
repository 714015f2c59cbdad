//! Every entry of a long list is tried, or the report says that it was not.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

const LENGTH: usize = 40;
/// The time for a list follows the timeout, and these tests must not run out of it.
const PATIENT: &str = "--timeout 60s";

fn many(entry: impl Fn(usize) -> Value) -> Vec<Value> {
    (0..LENGTH).map(entry).collect()
}

fn resources() -> Vec<Value> {
    many(|number| json!({"uri": format!("note://n/{number}"), "name": "note"}))
}

/// The one finding of a check of this rule.
fn finding(dir: &TestDir, rule: &str, script: Value) -> Value {
    let server = dir.mock("server", script);
    let ran = dir.run(&format!("check --only {rule} {PATIENT} --format json -- {server}"));
    let report = ran.json();
    assert_eq!(report["notes"], json!([]));
    let result = report["results"][0].clone();
    assert_eq!(result["repeats"], true, "{report:#}");
    result
}

fn names(result: &Value, name: &str) -> bool {
    result["message"].as_str().expect("text").contains(&format!("`{name}`"))
}

#[test]
fn every_resource_is_read_and_a_finding_holds_only_its_own_read() {
    let dir = TestDir::new();
    let rules = json!([{"when": {"params": {"uri": "note://n/37"}}, "result": {"contents": [{"text": 5}]}}]);
    let script = json!({"resources": resources(), "rules": rules});
    let found = finding(&dir, "resources/read-shape", script);
    assert!(found["outcome"] == "fail" && names(&found, "note://n/37"), "{found:#}");
    let transcript = dir.read(found["transcript"].as_str().unwrap());
    assert_eq!(transcript.matches(r#""resources/read""#).count(), 1, "{transcript}");
}

#[test]
fn resources_on_a_later_page_are_read() {
    let page = |uri: &str| json!([{"uri": uri, "name": "note"}]);
    let rules = json!([
        {"when": {"params": {"cursor": "two"}}, "result": {"resources": page("note://gone")}},
        {"when": {"method": "resources/list"}, "result": {"resources": page("note://n/0"), "nextCursor": "two"}},
    ]);
    let script = json!({"resources": resources(), "rules": rules});
    let found = finding(&TestDir::new(), "resources/read", script);
    assert!(names(&found, "note://gone"), "{found:#}");
}

#[test]
fn every_prompt_is_got() {
    let prompts = many(|number| json!({"name": format!("p{number}")}));
    let rules = json!([{"when": {"params": {"name": "p37"}}, "result": {"messages": 5}}]);
    let script = json!({"prompts": prompts, "rules": rules});
    assert!(names(&finding(&TestDir::new(), "prompts/get-shape", script), "p37"));
}

#[test]
fn every_template_is_filled_in() {
    let templates = many(|n| json!({"uriTemplate": format!("note://{n}/{{id}}"), "name": "note"}));
    let rules = json!([{"when": {"params": {"uri": "note://37/1"}}, "error": {"code": -32601, "message": "No."}}]);
    let script = json!({"templates": templates, "rules": rules});
    assert!(names(&finding(&TestDir::new(), "templates/read", script), "note://37/1"));
}

#[test]
fn every_tool_is_called_without_arguments() {
    let tools = many(|number| {
        let mut tool = tool(&format!("t{number}"));
        tool["inputSchema"] = json!({"type": "object"});
        tool
    });
    let mut with_arguments = call_of("t37");
    with_arguments["params"]["arguments"] = json!({});
    let error = json!({"code": -32602, "message": "No arguments."});
    let rules = json!([{"when": with_arguments}, {"when": call_of("t37"), "error": error}]);
    let script = json!({"tools": tools, "rules": rules});
    assert!(names(&finding(&TestDir::new(), "tools/omitted-arguments", script), "t37"));
}

#[test]
fn what_there_was_no_time_for_is_said() {
    let dir = TestDir::new();
    // Reading them all would take twice the budget, on any machine.
    let rules = json!([{"when": {"method": "resources/read"}, "sleep_ms": 200}]);
    let server = dir.mock("server", json!({"resources": resources(), "rules": rules}));
    let flags = "--only resources/read --timeout 2s --report markdown=summary";
    let ran = dir.run(&format!("check {flags} -- {server}"));
    ran.assert_status(0);
    for shown in [ran.stdout, dir.read("summary")] {
        assert!(shown.contains("of 40 resources to read were left, since time ran out"), "{shown}");
    }
}
