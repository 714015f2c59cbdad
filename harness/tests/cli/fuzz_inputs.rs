//! What `fuzz` makes of recordings and of URI templates.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

const PROJECT: &str = "project-2718-2818-2845";

/// Fuzzes from these steps a server whose tool `open` gives an id and a path. Returns its input.
fn sent_from(dir: &TestDir, steps: &[String], flags: &str, fault: Option<Value>) -> String {
    let given = json!({"count": 1, "all": [{"id": PROJECT}], "home": "/home/ada"});
    let result = json!({"content": [{"type": "text", "text": given.to_string()}], "structuredContent": given});
    let rules = [json!({"when": call_of("open"), "result": result})].into_iter().chain(fault);
    let tools = ["open", "idle", "show"].map(tool);
    let script = json!({"tools": tools, "log": "seen", "rules": rules.collect::<Vec<_>>()});
    let server = dir.mock("server", script);
    let text = format!("mcp-assay transcript 1\nrevision 2025-11-25\n{}", steps.join("\n"));
    dir.write("mine.assay", text);
    dir.run(&format!("fuzz --cases 200 --from mine.assay --sandbox-allow . {flags} -- {server}"));
    dir.read("seen")
}

fn call(id: usize, name: &str, query: &str) -> String {
    let params = format!(r#"{{"name":"{name}","arguments":{{"query":{query}}}}}"#);
    format!(r#"> {{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#)
}

fn opening() -> Vec<String> {
    let captures = r#"{"all":[{"id":"{capture id}"},"{more}"],"home":"{capture home}"}"#;
    let reply = format!(r#"< {{"id":1,"result":{{"structuredContent":{captures}}}}}"#);
    vec![call(1, "open", r#""mine""#), reply]
}

#[test]
fn the_placeholders_of_a_recording_are_filled_in() {
    let mut steps = opening();
    // The call that gives the id is far behind those that use it.
    steps.extend((2..20).map(|id| call(id, "idle", r#""nothing""#)));
    let queries = [
        r#""of {$id}""#,
        "{json $id}",
        r#""key {env KEY}""#,
        r#""{repeat 3 ab} {{}$kept}""#,
        r#""{$home}""#,
    ];
    steps.extend((20..).zip(queries).map(|(id, query)| call(id, "show", query)));
    let seen = sent_from(&TestDir::new(), &steps, "--env KEY=hunter2-hunter2", None);

    for query in [&format!("of {PROJECT}"), "key hunter2-hunter2", "ababab {$kept}"] {
        assert!(seen.contains(&format!(r#"{{"query":"{query}"}}"#)), "{query}");
    }
    for unsent in ["{$id}", "{$home}", "{json ", "{env ", "{repeat ", "/home/ada"] {
        assert!(!seen.contains(unsent), "{unsent}");
    }
}

#[test]
fn a_capture_whose_tool_is_forbidden_gives_way_to_a_plain_value() {
    let dir = TestDir::new();
    dir.write("assay.toml", "[tools.open]\nallow = false\n");
    let steps = [opening(), vec![call(2, "show", r#""{$id}""#)]].concat();
    let seen = sent_from(&dir, &steps, "", None);
    assert!(seen.contains(r#""show""#) && !seen.contains(r#""open""#) && !seen.contains("{$"));
}

#[test]
fn a_fault_behind_a_capture_is_found_and_replays() {
    let dir = TestDir::new();
    let arguments = json!({"query": format!("of {PROJECT}")});
    let fault = json!({"when": {"params": {"name": "show", "arguments": arguments}}, "exit": 3});
    let steps = [opening(), vec![call(2, "show", r#""of {$id}""#)]].concat();
    sent_from(&dir, &steps, "", Some(fault));
    let replayed = dir.run("replay assay-findings -- mock-server server.json");
    assert!(replayed.status == 1 && replayed.stdout.contains(PROJECT), "{}", replayed.stdout);
}

#[test]
fn an_id_from_a_reply_replays_against_a_server_that_makes_up_new_ones() {
    for (kind, id, is_text) in [
        ("string", r#""note_${PID}""#, false),
        ("string", r#""note_${PID}""#, true),
        ("integer", "${PID}", false),
        ("integer", "${PID}", true),
    ] {
        let dir = TestDir::new();
        let mut show = tool("show");
        show["inputSchema"]["properties"] = json!({"note_id": {"type": kind}});
        show["inputSchema"]["required"] = json!(["note_id"]);
        let mut result = json!({"content": [], "structuredContent": {"count": 1, "note_id": "ID"}});
        if is_text {
            let content = [json!({"type": "text", "text": format!(r#"{{"note_id":{id}}}"#)})];
            result = json!({"content": content, "structuredContent": {"count": 1}});
        }
        let fault = json!({"params": {"name": "show", "arguments": {"note_id": "ID"}}});
        let rules =
            [json!({"when": call_of("open"), "result": result}), json!({"when": fault, "exit": 3})];
        let server = dir.mock("server", json!({"tools": [tool("open"), show], "rules": rules}));
        dir.write("server.json", dir.read("server.json").replace(r#""ID""#, id));

        let fuzzed =
            dir.run(&format!("fuzz --cases 30 --only tools/call --no-sandbox -- {server}"));
        assert_eq!(fuzzed.status, 1, "{id} {is_text}: {}", fuzzed.stdout);
        let replayed = dir.run(&format!("replay assay-findings -- {server}"));
        assert!(
            replayed.status == 1 && replayed.stdout.contains("status 3"),
            "{id} {is_text}: {}",
            replayed.stdout
        );
    }
}

#[test]
fn check_and_fuzz_fill_in_the_same_templates() {
    let unsafe_ones = ["ssh://{name}", "svn+ssh://{name}", "db://{host}/rows", "docs://{path}"];
    let templates = unsafe_ones.iter().chain(&["notes://{id}"]);
    let templates: Vec<_> = templates.map(|it| json!({"name": it, "uriTemplate": it})).collect();
    for command in ["check --only templates/read", "fuzz --cases 200"] {
        let dir = TestDir::new();
        let server = dir.mock("server", json!({"templates": templates, "log": "seen"}));
        dir.run(&format!("{command} --sandbox-allow . -- {server}"));
        let seen = dir.read("seen");
        assert!(seen.contains(r#""uri":"notes://"#), "{command}");
        for (scheme, _) in unsafe_ones.iter().filter_map(|it| it.split_once(':')) {
            assert!(!seen.contains(&format!(r#""uri":"{scheme}:"#)), "{command}: {scheme}");
        }
    }
}

#[test]
fn a_corpus_holds_captures_and_grows_only_by_what_is_new() {
    let dir = TestDir::new();
    let mut show = tool("show");
    show["inputSchema"]["properties"] = json!({"note_id": {"type": "string"}});
    show["inputSchema"]["required"] = json!(["note_id"]);
    let made = json!({"content": [], "structuredContent": {"count": 1, "note_id": "note_${PID}"}});
    let rules = [json!({"when": call_of("open"), "result": made})];
    let server = dir.mock("server", json!({"tools": [tool("open"), show], "rules": rules}));
    let fuzz = |seed: u8| {
        let flags = format!("--cases 20 --seed {seed} --only tools/call --no-sandbox");
        dir.run(&format!("fuzz {flags} --corpus kept -- {server}"))
    };
    fuzz(1).assert_ends(0, "the corpus had 0 cases, and gained 2");
    fuzz(2).assert_ends(0, "the corpus had 2 cases, and gained 0");
    let files = std::fs::read_dir(dir.path("kept")).expect("a corpus").flatten();
    let texts: String = files.flat_map(|it| std::fs::read_to_string(it.path())).collect();
    assert!(texts.contains(r#""note_id":"{$value}""#), "{texts}");
    dir.run(&format!("replay kept -- {server}")).assert_status(0);
}
