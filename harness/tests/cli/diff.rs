//! `diff`, and the expectations that `replay --update` and `fuzz --save-suite` write.

use serde_json::{Value, json};

use crate::test_dir::{PROGRAM, TestDir, as_on_windows};

const DIFF: &str = "diff --old 'mock-server old'";

fn says(text: impl ToString) -> Value {
    json!({"result": {"content": [{"type": "text", "text": text.to_string()}]}})
}

fn refuses(text: &str) -> Value {
    json!({"result": {"isError": true, "content": [{"type": "text", "text": text}]}})
}

/// Each tool always does what its rule says.
fn serve(dir: &TestDir, script: &str, tools: &[(&str, Value)]) {
    let hints = json!({"readOnlyHint": true, "openWorldHint": false});
    let tool =
        |name| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints});
    let rule = |(name, rule): &(&str, Value)| {
        let mut rule = rule.clone();
        rule["when"] = json!({"method": "tools/call", "params": {"name": name}});
        rule
    };
    let (listed, rules) = (tools.iter().map(|it| tool(it.0)), tools.iter().map(rule));
    dir.script(
        script,
        json!({"tools": Value::from_iter(listed), "rules": Value::from_iter(rules)}),
    );
}

fn search(hits: &[&str]) -> (&'static str, Value) {
    ("search", says(json!({"job": "j${PID}", "hits": hits})))
}

fn failures(dir: &TestDir, line: &str) -> Vec<Value> {
    let ran = dir.run(line);
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let results = report["results"].as_array().expect("results").iter();
    let failures: Vec<_> = results.filter(|it| it["outcome"] == "fail").cloned().collect();
    ran.assert_status(i32::from(!failures.is_empty()));
    failures
}

#[test]
fn noise_and_an_sdks_words_are_no_difference() {
    let dir = TestDir::new();
    let wrapped = refuses("Error executing tool open: no such book");
    serve(
        &dir,
        "old",
        &[search(&["a"]), ("check", refuses("1 validation error")), ("open", wrapped)],
    );
    let error = json!({"error": {"code": -32602, "message": "Bad arguments"}});
    serve(&dir, "new", &[search(&["a"]), ("check", error), ("open", refuses("no such book"))]);
    dir.run(&format!("{DIFF} -- mock-server new")).assert_ends(0, "2 of 3 tools were not compared");
}

#[test]
fn each_difference_is_saved_once_and_can_be_accepted() {
    let dir = TestDir::new();
    let same = ("same", says("Fine."));
    serve(
        &dir,
        "old",
        &[search(&["a", "b"]), ("open", says("Open.")), ("gone", says(1)), same.clone()],
    );
    serve(&dir, "new", &[search(&[]), ("open", refuses("No.")), same]);
    let found = failures(&dir, &format!("{DIFF} --format json -- mock-server new"));
    let mut named: Vec<_> =
        found.iter().map(|it| format!("{} {}", it["rule"], it["tool"])).collect();
    named.sort();
    let wanted =
        [r#""diff/listing" "gone""#, r#""diff/outcome" "open""#, r#""diff/result" "search""#];
    assert_eq!(named, wanted);
    dir.run("replay assay-findings -- mock-server old").assert_ends(0, "3 passed");
    dir.run("replay assay-findings -- mock-server new").assert_ends(1, "3 failed");
    let accepted = dir.run(&format!("{DIFF} --accept meant -- mock-server new"));
    accepted.assert_ends(0, "3 known");
    dir.run("check --only tools/call -- mock-server new").assert_status(0);
}

#[test]
fn a_server_that_dies_differs_and_its_other_tools_are_still_compared() {
    let dir = TestDir::new();
    serve(&dir, "old", &[("get_a", says("A")), ("get_b", says("B"))]);
    serve(&dir, "new", &[("get_a", json!({"exit": 3})), ("get_b", says("C"))]);
    let ran = dir.run(&format!("{DIFF} -- mock-server new"));
    ran.assert_ends(1, "`get_a`: no reply in place of a result");
    ran.assert_ends(1, "`get_b`: `text | C` in place of `text | B`");
}

#[cfg(target_os = "linux")]
#[test]
fn a_set_up_that_is_refused_or_kills_hides_no_difference_behind_it() {
    let dir = TestDir::new();
    let tool = |name: &str, more: &str| {
        let inputs = json!({"title": {"type": "string"}, more: {"type": "integer"}});
        let schema = json!({"type": "object", "properties": inputs, "required": ["title"]});
        json!({"name": name, "inputSchema": schema})
    };
    let tools = [tool("create_note", "rank"), tool("get_note", "width")];
    let rule = |name: &str, mut rule: Value, member: &str, value: &str| {
        rule["when"] = json!({"method": "tools/call", "params": {"name": name}});
        rule[member] = value.into();
        rule
    };
    for (script, creation, odd) in [
        ("old", says("Made."), refuses("Too narrow.")),
        ("refusing", refuses("No."), says("Fine.")),
        ("dying", json!({"exit": 3}), says("Fine.")),
    ] {
        let rules = [
            rule("create_note", creation, "next", "made"),
            rule("get_note", odd, "line", r#"*"width":-*"#),
            rule("get_note", says("A note."), "state", "made"),
            rule("get_note", refuses("Note not found."), "line", "*"),
        ];
        dir.script(script, json!({"tools": tools, "rules": rules}));
    }
    for new in ["refusing", "dying"] {
        let ran = dir.run(&format!("{DIFF} -- mock-server {new}"));
        ran.assert_ends(1, "`get_note`: a result in place of a refusal");
        ran.assert_ends(1, "2 failed");
        ran.assert_ends(1, "not compared, since they build on a call that came out otherwise");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_no_longer_written_is_a_difference() {
    let dir = TestDir::new();
    let mut saves = says("Saved.");
    serve(&dir, "new", &[("save", saves.clone())]);
    saves["append"] = json!(["${1}/store.txt", "a"]);
    serve(&dir, "old", &[("save", saves)]);
    let line = "diff --old 'mock-server old {workspace}' --format json -- mock-server new";
    let found = failures(&dir, line);
    assert!(found.len() == 1 && found[0]["rule"] == "diff/files", "{found:?}");
}

#[test]
fn a_run_that_has_compared_no_tool_is_no_pass() {
    let dir = TestDir::new();
    let unmarked = json!({"name": "erase", "inputSchema": {"type": "object"}});
    let resources = json!([{"uri": "note://a", "name": "a"}]);
    dir.script("old", json!({"tools": [unmarked], "resources": resources}));
    let line = format!("{DIFF} --no-sandbox -- mock-server old");
    dir.run(&line).assert_ends(2, "no tool was compared");
    dir.run(&format!("{DIFF} --only tools/* -- mock-server old")).assert_ends(2, "no `diff/` rule");
}

#[test]
fn an_era_in_which_no_tool_works_gives_way_to_the_other() {
    let dir = TestDir::new();
    let modern = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    let mut works = says("Done.");
    works["when"] = json!({"method": "tools/call"});
    let error = json!({"code": -32600, "message": "Shake hands first"});
    let refuses = json!({"when": {"method": "tools/call", "params": modern}, "error": error});
    let tools = json!({"tools": [{"name": "look", "inputSchema": {"type": "object"}}]});
    let lists = json!({"when": {"method": "tools/list"}, "result": tools});
    // Its prompts and resources work in both eras.
    let wrap = [PROGRAM, "reference-server", "--fixtures"];
    dir.script("old", json!({"wrap": wrap, "rules": [refuses, works, lists]}));
    dir.run(&format!("{DIFF} -- mock-server old")).assert_ends(0, "so 2025-11-25 was compared");
}

#[cfg(target_os = "linux")]
#[test]
fn tools_that_are_left_alone_since_a_server_lost_its_sandbox_are_no_pass() {
    let (dir, beyond) = (TestDir::new(), TestDir::new());
    let tools =
        json!([crate::mock::tool("count"), {"name": "erase", "inputSchema": {"type": "object"}}]);
    dir.script("old", json!({"tools": tools}));
    dir.script("new", json!({"tools": tools, "start": {"needs": {"write": beyond.path("lock")}}}));
    let ran = dir.run(&format!("{DIFF} -- mock-server new"));
    ran.assert_ends(2, "1 of 2 tools was not compared");
    ran.assert_ends(2, "did not come up in the sandbox");
    dir.run(&format!("{DIFF} --no-sandbox -- mock-server new")).assert_status(0);
}

#[test]
fn a_change_of_wording_hides_no_change_that_needs_an_argument() {
    let dir = TestDir::new();
    let mut tool = crate::mock::tool("get_log");
    tool["inputSchema"] = json!({"type": "object", "properties": {"brief": {"type": "boolean"}}});
    for (script, plain, brief) in
        [("old", "Log\nfirst", "Log\nfirst"), ("new", "History\nfirst", "History\nnothing")]
    {
        let (mut plain, mut brief) = (says(plain), says(brief));
        plain["when"] = json!({"method": "tools/call"});
        brief["line"] = r#"*"brief":*"#.into();
        brief["when"] = plain["when"].clone();
        dir.script(script, json!({"tools": [tool], "rules": [brief, plain]}));
    }
    let found = failures(&dir, &format!("{DIFF} --format json -- mock-server new"));
    let shows_it = |it: &&Value| it.to_string().contains("text | nothing");
    assert_eq!((found.len(), found.iter().filter(shows_it).count()), (2, 1), "{found:?}");
    dir.run(&format!("{DIFF} --accept meant -- mock-server new")).assert_ends(0, "2 known");
}

#[test]
fn a_change_that_breaks_clients_is_no_noise_whatever_it_looks_like() {
    let dir = TestDir::new();
    for (script, choices) in [("old", ["30s", "60s"]), ("new", ["5s", "10s"])] {
        let mut tool = crate::mock::tool("get_a");
        tool["inputSchema"] = json!({"type": "object", "properties": {"every": {"enum": choices}}});
        dir.script(script, json!({"tools": [tool]}));
    }
    let found = failures(&dir, &format!("{DIFF} --format json -- mock-server new"));
    let is_it = |it: &Value| it["rule"] == "diff/listing" && it["transcript"].is_string();
    assert!(found.iter().any(is_it), "{found:?}");
}

#[test]
fn outside_the_sandbox_a_tool_must_be_safe_on_both_servers() {
    let dir = TestDir::new();
    serve(&dir, "old", &[search(&[])]);
    let unmarked = json!({"name": "search", "inputSchema": {"type": "object"}});
    dir.script("new", json!({"tools": [unmarked], "log": "seen"}));
    dir.run(&format!("{DIFF} --no-sandbox -- mock-server new"))
        .assert_ends(1, "incomplete: no call");
    assert!(!dir.read("seen").contains("tools/call"));
}

pub const HANDWRITTEN: &str = r#"mcp-assay transcript 1
revision 2025-11-25
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
await {"id":1}
> {"jsonrpc":"2.0","method":"notifications/initialized"}
> {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"search"}}
await {"id":2}
# The end.
"#;

#[test]
fn an_update_writes_what_is_stable_and_leaves_the_rest_of_the_file() {
    let dir = TestDir::new();
    serve(&dir, "old", &[search(&["a"])]);
    serve(&dir, "new", &[search(&[])]);
    dir.write("a.assay", as_on_windows(HANDWRITTEN));
    dir.run("replay --update a.assay -- mock-server old").assert_ends(0, "updated 1 of");
    let block = "= result\n=   text.hits[]: \"a\"\n=   text.job: \"{word}\"\n# The";
    let wanted = HANDWRITTEN.replace("# The", block).replace("transcript 1", "transcript 2");
    assert_eq!(dir.read("a.assay"), as_on_windows(&wanted));
    dir.run("replay a.assay -- mock-server old").assert_status(0);
    let ran = dir.run("replay a.assay -- mock-server new");
    ran.assert_ends(1, "line 8, `tools/call` of `search`");
    ran.assert_ends(1, "- text.hits[]: \"a\"");
    ran.assert_ends(1, "+ text.hits: []");

    dir.write("a.assay", wanted.replace("\"a\"", "{any}"));
    dir.run("replay --update a.assay -- mock-server old").assert_ends(0, "up to date");
    dir.run("replay --update a.assay -- mock-server new").assert_status(0);
    assert_eq!(dir.read("a.assay"), wanted.replace("hits[]: \"a\"", "hits: []"));
}

#[test]
fn an_update_keeps_the_wildcards_and_comments_beside_a_line_that_changes() {
    let dir = TestDir::new();
    serve(&dir, "new", &[("search", says(json!({"build": "abc", "count": 2, "host": "mine"})))]);
    let block = "= result\n= text.build: {any}\n# Counted.\n=   text.count: 1\n# Mine.\n=   text.host: {any}\n#";
    let text = HANDWRITTEN.replace('#', block).replace("transcript 1", "transcript 2");
    dir.write("a.assay", &text);
    dir.run("replay --update a.assay -- mock-server new").assert_ends(0, "updated 1 of");
    assert_eq!(dir.read("a.assay"), text.replace("count: 1", "count: 2"));
}

#[test]
fn an_expectation_that_no_reply_is_held_to_is_no_pass() {
    let dir = TestDir::new();
    serve(&dir, "old", &[search(&[])]);
    dir.write("a.assay", HANDWRITTEN.replace("await {\"id\":1}", "await {\"id\":1}\n= refusal"));
    dir.run("replay a.assay -- mock-server old").assert_ends(2, "line 5: `=` lines check only");
}

#[test]
fn an_order_fails_only_if_it_is_always_another() {
    let dir = TestDir::new();
    let block = "= result\n= text[]: 1\n= text[]: 2\n#";
    dir.write("a.assay", HANDWRITTEN.replace('#', block));
    serve(&dir, "turned", &[("search", says("[2, 1]"))]);
    dir.run("replay a.assay -- mock-server turned").assert_ends(1, "in another order");
    let mut once = says("[2, 1]");
    once["once"] = "turned-once".into();
    serve(&dir, "restless", &[("search", once), ("search", says("[1, 2]"))]);
    dir.run("replay a.assay --only transcript/* -- mock-server restless").assert_status(0);
}

#[test]
fn a_reply_that_was_only_recorded_warns_when_its_words_change() {
    let dir = TestDir::new();
    serve(&dir, "old", &[search(&["a"])]);
    serve(&dir, "new", &[search(&[])]);
    let sent = HANDWRITTEN.lines().filter_map(|line| line.strip_prefix("> "));
    let input: String = sent.map(|line| format!("{line}\n")).collect();
    dir.run_with_input("record --out a.assay -- mock-server old", input).assert_status(0);
    dir.run("replay --strict a.assay -- mock-server old").assert_status(0);
    dir.run("replay a.assay -- mock-server new").assert_ends(0, "warn[transcript/expected]");
}

#[test]
fn a_saved_suite_reaches_every_tool_and_notices_a_change() {
    let dir = TestDir::new();
    serve(&dir, "old", &[search(&["a"]), ("get_b", says("B"))]);
    serve(&dir, "new", &[search(&["a"]), ("get_b", says("C"))]);
    let ran = dir.run("fuzz --cases 20 --only tools/call --save-suite suite -- mock-server old");
    ran.assert_ends(0, "reaches 2 tools");
    dir.run("replay suite -- mock-server old").assert_status(0);
    dir.run("replay suite -- mock-server new").assert_ends(1, "1 failed, 0 warned, 1 passed");
}
