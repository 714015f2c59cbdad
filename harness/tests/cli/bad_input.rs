//! A run that cannot be made exits with 2, and names the cause and the place.

use insta::assert_snapshot;
use serde_json::json;

use crate::test_dir::TestDir;

fn refused(dir: &TestDir, line: &str) -> String {
    let shown = dir.show(line);
    assert!(shown.ends_with("[exit 2]\n\n"), "{shown}");
    shown
}

#[test]
fn servers() {
    let dir = TestDir::new();
    dir.script("broken", json!({"start": {"stderr": "No module named mcp\n", "exit": 7}}));
    let trace = "throw err;\nError: Cannot find module 'a'\n    at load (node:1:2)\nNode.js v20\n";
    dir.script("missing", json!({"start": {"stderr": trace, "exit": 1}}));
    dir.script("asleep", json!({"start": {"hang": true}}));
    dir.script("usage", json!({"start": {"stdout": "Usage: server FOLDER\n", "exit": 0}}));
    let lines = [
        "check",
        "check -- no-such-program",
        "check -- ./healthy",
        "check -- mock-server broken",
        "check -- mock-server missing",
        "check --timeout 100ms -- mock-server asleep",
        "check -- mock-server usage",
    ];
    assert_snapshot!(lines.map(|line| refused(&dir, line)).concat());
}

#[test]
fn flags() {
    let dir = TestDir::new();
    let lines = [
        "check node server.js",
        "check --revision 2025 --reference",
        "check --timeout 5 --reference",
        "check --only tool/call --reference",
        "check --only tools/call --skip 'tools/*' --reference",
        "check --env open-sesame --reference",
        "check --config missing.toml --reference",
        "check --only jsonrpc/not-an-object --revision 2026-07-28 --out healthy -- mock-server fragile",
        "record --out . --reference",
        "record --out healthy/session.assay --reference",
        "record --out session.assay -- no-such-program",
    ];
    assert_snapshot!(lines.map(|line| refused(&dir, line)).concat());
}

#[test]
fn configurations() {
    let dir = TestDir::new();
    let files: [&[u8]; 7] = [
        b"[tools.greet\n",
        b"[tools.greet]\nalow = true\n",
        b"[tools.greet]\n\nexamples = { name = \"Ada\" }\n",
        b"format = 2\n",
        b"[server]\ncommand = \"node server.js\"\n",
        b"[server]\ncommand = []\n",
        b"\xff\xfef\0o\0",
    ];
    let shown = files.map(|contents| {
        dir.write("assay.toml", contents);
        format!("{}\n{}", contents.escape_ascii(), refused(&dir, "check"))
    });
    assert_snapshot!(shown.concat());
}

#[test]
fn transcripts() {
    let dir = TestDir::new();
    let steps = ["> {$state}", "< {\"id\":1", "< []", ">> \\q", "pause soon", "{\"id\":1}", ""];
    let headers = ["", "{}", "mcp-assay transcript 3", "mcp-assay transcript 1\n> null"];
    let files = steps.map(|step| format!("mcp-assay transcript 1\nrevision 2026-07-28\n{step}"));
    let mut shown = String::new();
    for contents in headers.into_iter().chain(files.iter().map(String::as_str)) {
        dir.write("a.assay", contents);
        shown += &format!("{contents:?}\n{}", refused(&dir, "replay a.assay --reference"));
    }
    std::fs::create_dir(dir.path("empty")).unwrap();
    shown += &refused(&dir, "replay empty --reference");
    shown += &refused(&dir, "replay missing.assay --reference");
    assert_snapshot!(shown);
}
