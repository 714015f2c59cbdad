//! A replay passes only if it could have failed.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::{Ran, TestDir};

const OPENING: &str = r#"> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
await {"id":1}
> {"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// A transcript with these header lines, whose request is on line 7.
pub fn transcript(header: [&str; 2], method: &str, params: Value) -> String {
    let request = json!({"jsonrpc": "2.0", "id": 2, "method": method, "params": params});
    let [first, second] = header;
    let steps = format!("{OPENING}\n> {request}\nawait {{\"id\":2}}\n");
    format!("mcp-assay transcript 1\n{first}\n{second}\n{steps}revision 2025-11-25\n")
}

fn counting(guard: &str, query: &str) -> String {
    let call = json!({"name": "count", "arguments": {"query": query}});
    transcript([&format!("guards {guard}"), "tool count"], "tools/call", call)
}

fn with_rule(rule: Value) -> Value {
    json!({"tools": [tool("count")], "rules": [rule]})
}

fn throwing(when: Value) -> Value {
    with_rule(json!({"when": when, "error": {"code": -32603, "message": "x is not a function"}}))
}

fn refusing(when: Value) -> Value {
    let refusal = json!({"content": [{"type": "text", "text": "No."}], "isError": true});
    with_rule(json!({"when": when, "result": refusal}))
}

fn replay(dir: &TestDir, paths: &str, script: Value) -> Ran {
    dir.run(&format!("replay {paths} -- {}", dir.mock("m", script)))
}

#[test]
fn a_file_that_cannot_be_played_gives_exit_2_unless_it_is_for_any_server() {
    let dir = TestDir::new();
    dir.write("played.assay", transcript(["", ""], "ping", json!({})));
    let plain = counting("tools/structured-output", "a");
    let sound = json!({"tools": [tool("count")]});
    for (text, script, cause) in [
        (plain.clone(), json!({}), "the server has no tool `count`"),
        (plain.clone(), json!({"tools": [tool("tally")]}), "the server has no tool `count`"),
        (plain.clone(), throwing(json!({"method": "tools/list"})), "`tools/list` got error -32603"),
        (plain.clone(), throwing(call_of("count")), "line 7: `tools/call` of `count` got error"),
        (plain.clone(), refusing(call_of("count")), "a plain call fails too"),
        (counting("tools/call", "a"), throwing(call_of("count")), "x is not a function"),
        (counting("tools/call", "{env KEY}"), sound.clone(), "line 7: it needs `--env KEY="),
        (
            plain.replace(r#"{"id":2}"#, r#"{"id":2,"result":{"a":1}}"#),
            sound,
            "line 8, `tools/call` of `count`",
        ),
        (transcript(["", ""], "tools/call", json!({"name": "gone"})), json!({}), "no such tool"),
        (
            transcript(["guards tools/input-schema", ""], "tools/list", json!({})),
            json!({}),
            "an empty list",
        ),
        (
            transcript(
                ["guards resources/read-shape", ""],
                "resources/read",
                json!({"uri": "a://b"}),
            ),
            json!({"resources": [{"uri": "a://c", "name": "c"}]}),
            "`resources/read` of `a://b` got error -32002",
        ),
        (
            transcript(["guards resources/read", ""], "resources/list", json!({}))
                + r#"> {"jsonrpc":"2.0","id":3,"method":"resources/read","params":{"uri":"a://b"}}"#
                + "\n",
            throwing(json!({"method": "resources/list"})),
            "`resources/list` got error -32603",
        ),
    ] {
        dir.write("a.assay", &text);
        let ran = replay(&dir, "played.assay a.assay", script.clone());
        ran.assert_ends(2, "could not replay a.assay");
        ran.assert_ends(2, cause);
        dir.write("a.assay", text + "any-server");
        replay(&dir, "played.assay a.assay", script).assert_ends(0, "skip a.assay");
    }
}

#[test]
fn a_call_that_is_now_dropped_proves_nothing() {
    let dir = TestDir::new();
    dir.write("a.assay", counting("tools/structured-output", "a").replace(r#"await {"id":2}"#, ""));
    let dropping = with_rule(json!({"when": call_of("count"), "silent": true}));
    replay(&dir, "a.assay --timeout 1s", dropping).assert_ends(2, "got no reply");
}

#[test]
fn another_revision_or_transport_skips_unless_nothing_is_played() {
    let dir = TestDir::new();
    let played = transcript(["", ""], "ping", json!({}));
    dir.write("old.assay", played.replace("2025-11-25", "2024-11-05"));
    dir.write("http.assay", played.clone() + "transport http");
    dir.write("played.assay", played);
    replay(&dir, "old.assay http.assay played.assay", json!({})).assert_ends(0, "1 passed");
    replay(&dir, "old.assay http.assay", json!({})).assert_ends(2, "no transcript could be");
}

#[test]
fn refusing_the_input_that_showed_the_fault_is_a_fix() {
    let dir = TestDir::new();
    let odd = json!({"params": {"arguments": {"query": ""}}});
    for guard in ["tools/call", "tools/structured-output"] {
        dir.write("a.assay", counting(guard, ""));
        for mended in [refusing(odd.clone()), throwing(odd.clone())] {
            replay(&dir, "a.assay", mended).assert_ends(0, "pass a.assay");
        }
    }
}

#[test]
fn a_crash_that_became_a_refusal_of_every_call_needs_an_example_or_a_step() {
    let dir = TestDir::new();
    let dying = dir.mock("dying", with_rule(json!({"when": call_of("count"), "exit": 1})));
    let found = dir.run(&format!("check --only tools/call --format json -- {dying}"));
    let path = &each(&found.findings(), "transcript")[0];
    let saved = dir.read(path);

    for script in [refusing(call_of("count")), throwing(call_of("count"))] {
        dir.write("a.assay", &saved);
        let ran = replay(&dir, "a.assay", script.clone());
        ran.assert_ends(2, "give it an example that works in assay.toml");
        let step = ran.stderr.split('`').find(|it| it.starts_with("< ")).expect(&ran.stderr);
        let call = saved.lines().rfind(|line| line.starts_with("> ")).expect("a call");
        dir.write("a.assay", saved.replace(call, &format!("{call}\n{step}")));
        replay(&dir, "a.assay", script).assert_ends(0, "pass a.assay");
    }

    // A tool that needs an id never works on generated arguments.
    let mut picky = refusing(call_of("count"));
    let known = json!({"when": {"params": {"arguments": {"query": "note-7"}}}});
    picky["rules"].as_array_mut().expect("rules").insert(0, known);
    replay(&dir, path, picky.clone()).assert_ends(2, "a plain call fails too");
    dir.write("assay.toml", "tools.count.examples = [{ query = 'note-7' }]");
    replay(&dir, path, picky).assert_ends(0, "1 passed");
}

#[test]
fn a_tool_that_was_failing_all_along_does_not_void_the_fix_of_another_fault() {
    let dir = TestDir::new();
    let mended = throwing(call_of("count"));
    let mut noisy = mended.clone();
    noisy["output"] = json!([{"line": "*function*", "stdout": "oops\n"}]);
    dir.script("noisy", noisy);
    let found = dir.run("check --only stdio/only-messages --out found -- mock-server noisy");
    found.assert_ends(1, "stdio/only-messages");
    assert_eq!(dir.run("replay found -- mock-server noisy").status, 1);
    replay(&dir, "found", mended).assert_ends(0, "1 passed");
}

#[test]
fn the_plain_call_needs_the_permission_that_check_needs() {
    let dir = TestDir::new();
    dir.write("a.assay", counting("tools/structured-output", ""));
    let mut script = refusing(json!({"params": {"arguments": {"query": ""}}}));
    (script["tools"][0]["annotations"], script["log"]) = (json!({}), json!("seen"));
    replay(&dir, "a.assay", script.clone()).assert_ends(2, "--allow-tool");
    assert_eq!(dir.read("seen").matches("tools/call").count(), 1);
    replay(&dir, "a.assay --allow-tool count", script).assert_ends(0, "pass a.assay");
}
