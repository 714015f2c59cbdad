//! The mock server plays the agent's part. `.ci/agents/run` tries the real agents.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

const CHECK: &str = "check --no-sandbox --revision 2025-11-25 --only 'tools/*' --report json=json";
const SOURCE: &str = "password = 'hunter2hunter'\n@tool\ndef find(query):\n    return {}['<b>']\n    print('<script>')\n";

/// A server that tells of its source, and treats a call of `find` by this rule.
fn server(dir: &TestDir, mut rule: Value) {
    let file = json!({"file": {"path": "s.py", "text": SOURCE, "statements": [[1, 1], [3, 3], [4, 4], [5, 5]]}});
    let ran = json!({"ran": {"path": "s.py", "lines": [1, 3, 4]}});
    rule["when"] = call_of("find");
    let start = json!({"tell": format!("{file}\n{ran}\n")});
    dir.script("s", json!({"tools": [tool("find")], "start": start, "rules": [rule]}));
}

fn findings(dir: &TestDir) -> (Value, Vec<Value>) {
    let report: Value = serde_json::from_str(&dir.read("json")).expect("JSON");
    let failed =
        report["results"].as_array().expect("results").iter().filter(|it| it["outcome"] == "fail");
    let failed = failed.cloned().collect();
    (report, failed)
}

fn sarif_place(dir: &TestDir) -> Value {
    let sarif: Value = serde_json::from_str(&dir.read("sarif")).expect("JSON");
    let results = sarif["runs"][0]["results"].as_array().expect("results");
    let result = results.iter().find(|it| it["level"] == "error").expect("an error");
    assert!(result["message"]["text"].as_str().expect("a message").contains("mcp-assay replay"));
    let place = &result["locations"][0]["physicalLocation"];
    json!([place["artifactLocation"]["uri"], place["region"]["startLine"]])
}

#[test]
fn a_finding_shows_its_line_and_the_reports_show_coverage() {
    let dir = TestDir::new();
    let frames = json!([{"path": "s.py", "line": 4, "function": "find"}]);
    let thrown = json!({"exception": {"type": "KeyError", "message": "'<b>'", "raiser": "runtime", "escaped": true, "frames": frames}});
    // The block lacks its type, which is the finding.
    let result = json!({"isError": true, "content": [{"text": "'<b>'"}]});
    server(&dir, json!({"tell": format!("{thrown}\n"), "result": result}));
    let reports = "--report sarif=sarif --report html=html --report lcov=lcov";
    let ran = dir.run(&format!("{CHECK} {reports} -- mock-server s"));
    ran.assert_ends(1, "4 | return {}['<b>']");
    assert!(ran.stdout.contains("75% of the server's own lines ran (3 of 4)"), "{}", ran.stdout);

    let (report, failed) = findings(&dir);
    assert_eq!((&failed[0]["location"]["line"], &failed[0]["repeats"]), (&json!(4), &json!(true)));
    assert_eq!(failed[0]["exception"]["type"], "KeyError");
    assert_eq!(report["coverage"]["files"][0]["unreached"], json!([5]));
    assert_eq!(sarif_place(&dir), json!(["s.py", 4]));
    let lcov = "TN:\nSF:s.py\nDA:1,1\nDA:3,1\nDA:4,1\nDA:5,0\nLF:4\nLH:3\nend_of_record\n";
    assert_eq!(dir.read("lcov"), lcov);
    let html = dir.read("html");
    assert!(
        html.contains("<mark>    5      print('&lt;script&gt;')</mark>") && !html.contains("<b>")
    );
}

#[test]
fn without_an_exception_sarif_points_at_the_tool() {
    let dir = TestDir::new();
    server(&dir, json!({"exit": 1}));
    dir.run(&format!("{CHECK} --report sarif=sarif -- mock-server s")).assert_status(1);
    assert_eq!(sarif_place(&dir), json!(["s.py", 3]));
}

#[test]
fn a_fault_that_needs_the_agent_is_no_finding() {
    let dir = TestDir::new();
    server(&dir, json!({"once": "${PYTHONPATH}/../up/once", "exit": 1}));
    dir.run(&format!("{CHECK} -- mock-server s")).assert_ends(0, "only with the agent loaded");
}

#[test]
fn a_panic_is_located_from_stderr_without_the_agent() {
    let dir = TestDir::new();
    dir.write("main.rs", "fn main() {\n    let key = \"\"; key[1..].len();\n}\n");
    let stderr = "thread 'main' panicked at main.rs:2:19:\nout of bounds\n";
    server(&dir, json!({"stderr": stderr, "exit": 101}));
    dir.run(&format!("{CHECK} --no-agent -- mock-server s")).assert_ends(1, "2 | let key");
    let (report, failed) = findings(&dir);
    assert_eq!(
        (&failed[0]["location"]["file"], &report["coverage"]),
        (&json!("main.rs"), &Value::Null)
    );
}
