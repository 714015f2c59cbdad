//! A run that never got into the tools says so, and so does a setting that leads nowhere.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::TestDir;

const FORMATS: [&str; 6] = ["text", "json", "junit", "sarif", "html", "markdown"];
/// Only without the sandbox is a tool ever left alone.
const ONLY: &str = "--only 'tools/*' --no-sandbox";

fn unannotated(name: &str) -> Value {
    let mut tool = tool(name);
    tool["annotations"] = json!({});
    tool
}

fn refusing(when: Value) -> Value {
    let result = json!({"content": [{"type": "text", "text": "Log in first."}], "isError": true});
    json!({"when": when, "result": result})
}

fn report(dir: &TestDir, command: &str, server: &str) -> Value {
    let ran = dir.run(&format!("{command} --format json -- {server}"));
    ran.assert_status(0);
    ran.json()
}

/// Each result of the rule, as its outcome and its message.
fn results(report: &Value, rule: &str) -> Vec<String> {
    let own = report["results"].as_array().expect("results").iter().filter(|it| it["rule"] == rule);
    let text = |value: &Value| value.as_str().expect("text").to_owned();
    own.map(|it| format!("{}: {}", text(&it["outcome"]), text(&it["message"]))).collect()
}

fn assert_leads_every_format(script: Value, headline: &str) {
    let dir = TestDir::new();
    let server = dir.mock("server", script);
    let files = FORMATS.map(|format| format!("--report {format}={format}")).join(" ");
    let report = report(&dir, &format!("check {ONLY} {files}"), &server);
    assert_eq!(report["headline"], headline);
    assert!(results(&report, "tools/reached")[0].starts_with(&format!("warn: {headline}")));
    assert!(results(&report, "tools/call")[0].starts_with("skip"), "{report:#}");

    let [text, _, junit, sarif, html, markdown] = FORMATS.map(|format| dir.read(format));
    assert!(text.lines().last().expect("a line").starts_with(headline), "{text}");
    assert!(junit.contains(&format!(r#"<testsuites name="mcp-assay: {headline}""#)), "{junit}");
    assert_eq!(markdown.lines().next().expect("a line"), format!("## mcp-assay: {headline}"));
    assert!(
        html.contains(&format!(r#"<span class="badge warn">warn</span> {headline}"#)),
        "{html}"
    );
    let sarif: Value = serde_json::from_str(&sarif).expect("a report");
    assert_eq!(sarif["runs"][0]["automationDetails"]["description"]["text"], headline);
    assert_eq!(dir.run(&format!("check {ONLY} --strict -- {server}")).status, 1);
}

#[test]
fn that_no_tool_was_called_leads_every_format() {
    assert_leads_every_format(json!({"tools": [unannotated("find")]}), "no tool was called");
}

#[test]
fn that_no_call_succeeded_leads_every_format() {
    let script = json!({"tools": [tool("find")], "rules": [refusing(call_of("find"))]});
    assert_leads_every_format(script, "no tool call succeeded");
}

#[test]
fn full_success_or_no_tool_at_all_needs_no_headline() {
    let dir = TestDir::new();
    for (script, outcome) in [(json!({"tools": [tool("a")]}), "pass"), (json!({}), "skip")] {
        let report = report(&dir, &format!("check --strict {ONLY}"), &dir.mock("server", script));
        assert_eq!(report.get("headline"), None);
        for rule in ["tools/call", "tools/reached"] {
            assert!(results(&report, rule)[0].starts_with(outcome), "{report:#}");
        }
    }
}

#[test]
fn every_format_has_the_table_of_tools() {
    let dir = TestDir::new();
    let tools = [tool("good"), tool("log in"), unannotated("erase"), tool("barred")];
    let server =
        dir.mock("server", json!({"tools": tools, "rules": [refusing(call_of("log in"))]}));
    dir.write("assay.toml", "tools.barred.allow = false");
    let files = FORMATS.map(|format| format!("--report {format}={format}")).join(" ");
    let report = report(&dir, &format!("check {ONLY} {files}"), &server);
    let rows = report["tools"].as_array().expect("tools");
    assert_eq!(each(rows, "status"), ["reached", "never-succeeded", "left-alone", "forbidden"]);
    assert!(rows[0]["succeeded"].as_u64() > Some(0) && rows[0]["why"].is_null());
    assert!(rows[1]["calls"].as_u64() > Some(0) && rows[1]["succeeded"] == 0);
    assert_eq!(report["headline"], "1 of 4 tools never succeeded, and 1 was not called");
    assert_eq!(report["tools_left_alone"], json!(["erase"]));
    let all = report["results"].as_array().expect("results");
    let own: Vec<_> =
        all.iter().filter(|it| it["tool"] == "log in" && it["outcome"] != "warn").collect();
    assert!(!own.is_empty() && own.iter().all(|it| it["skip"] == "untested"), "{own:?}");
    for format in FORMATS {
        let written = dir.read(format);
        assert!(
            written.contains("Log in first.") && written.contains("examples = [{ query"),
            "{written}"
        );
    }
    assert!(dir.read("text").starts_with("tool    calls  succeeded\nlog in "));

    // The lines that it offers are ones that it reads.
    dir.write("assay.toml", each(rows, "help").join("\n"));
    let helped = self::report(&dir, "check --only tools/call", &server);
    assert_eq!(helped["tools"][2]["status"], "reached");
}

#[test]
fn a_long_table_shows_first_what_was_not_reached() {
    let dir = TestDir::new();
    let tools: Vec<_> = (0..50).map(|number| tool(&format!("t{number}"))).collect();
    let server = dir.mock("server", json!({"tools": tools, "rules": [refusing(call_of("t49"))]}));
    let text =
        dir.run(&format!("check --only tools/reached --revision 2025-11-25 -- {server}")).stdout;
    assert!(text.lines().nth(1).is_some_and(|row| row.starts_with("t49 ")), "{text}");
    assert!(text.contains("and 10 more, of which 10 succeeded"), "{text}");
}

#[test]
fn a_listing_that_fails_is_in_the_headline() {
    let dir = TestDir::new();
    let rule =
        json!({"when": {"method": "tools/list"}, "error": {"code": -32603, "message": "Down."}});
    let server = dir.mock("server", json!({"tools": [tool("find")], "rules": [rule]}));
    let report = report(&dir, "check --only tools/reached", &server);
    assert_eq!(report["headline"], "no tool was called");
}

#[test]
fn each_revision_needs_a_success_of_its_own() {
    let dir = TestDir::new();
    // Only calls of the newest revision carry its version, and the server does not know their tool.
    let line = r#"*"tools/call"*protocolVersion*"#;
    dir.wrap(
        "half",
        json!({"rules": [{"line": line, "replace": [r#""name":""#, r#""name":"gone_"#]}]}),
    );
    let report = report(&dir, "check --only tools/call --allow-tool '*'", "mock-server half");
    assert_eq!(report["headline"], "no tool call succeeded in 2026-07-28");
    let outcomes: Vec<_> =
        results(&report, "tools/call").iter().map(|it| it[..4].to_owned()).collect();
    assert_eq!(outcomes, ["skip", "pass"]);
}

#[test]
fn fuzz_says_so_too() {
    let dir = TestDir::new();
    let script = json!({"tools": [tool("find")], "rules": [refusing(call_of("find"))]});
    let report = report(&dir, "fuzz --cases 200 --jobs 1", &dir.mock("server", script));
    assert_eq!(report["headline"], "no tool call succeeded");
    assert!(results(&report, "tools/reached")[0].contains("`find` said: Log in first."));
    for rule in ["tools/call", "tools/invalid-arguments"] {
        assert!(results(&report, rule).iter().all(|it| it.starts_with("skip")), "{report:#}");
    }
}

#[test]
fn a_pattern_that_matches_no_tool_warns() {
    let dir = TestDir::new();
    let server = dir.mock("server", json!({"tools": [unannotated("find")]}));
    let command = "check --only tools/allowed --allow-tool 'f*' --allow-tool 'serach_*'";
    let found = results(&report(&dir, command, &server), "tools/allowed");
    assert_eq!(found, ["warn: --allow-tool `serach_*` matches no listed tool"]);
}

#[test]
fn among_several_servers_a_pattern_needs_a_match_on_one() {
    let dir = TestDir::new();
    let entry = |name: &str| {
        let words = shlex::split(&dir.mock(name, json!({"tools": [unannotated(name)]}))).unwrap();
        json!({"command": words[0], "args": [dir.path(&words[1])]})
    };
    dir.write("hosts.json", json!({"mcpServers": {"a": entry("a"), "b": entry("b")}}).to_string());
    let flags = "--servers hosts.json --allow-tool a --allow-tool c --format json";
    let report = dir.run(&format!("check {ONLY} {flags}")).json();
    let found = results(&report, "tools/allowed");
    assert!(found.len() == 2 && found.iter().all(|it| it.contains("`c`")), "{found:?}");
    assert_eq!(report["headline"], "no tool call succeeded on 1 of 2 servers");
}

#[test]
fn an_example_that_fails_or_no_longer_fits_warns() {
    let dir = TestDir::new();
    let gone = json!({"method": "tools/call", "params": {"arguments": {"query": "gone"}}});
    let mut once = refusing(json!({"params": {"arguments": {"query": "once"}}}));
    once["after"] = 1.into();
    let server =
        dir.mock("server", json!({"tools": [tool("find")], "rules": [refusing(gone), once]}));
    let warnings = |config: &str| {
        dir.write("assay.toml", config);
        results(&report(&dir, &format!("check {ONLY}"), &server), "tools/example")
    };
    for good in ["once", "{workspace}/a"] {
        let found = warnings(&format!("tools.find.examples = [{{ query = '{good}' }}]"));
        assert!(found[0].starts_with("pass"), "{found:?}");
    }
    let found = warnings(
        "tools.find.examples = [{ query = 'a' }, { query = 'gone' }, { query = 7 }]\n\
         tools.search.examples = [{}]",
    );
    assert_eq!(found.len(), 3, "{found:?}");
    assert_eq!(found[0], "warn: example 2 of `find` failed: Log in first.");
    assert!(found[1].starts_with("warn: example 3 of `find` does not fit its schema"));
    assert_eq!(found[2], "warn: `search` has examples, and the server does not list it");
}

#[test]
fn an_accepted_example_excuses_no_other() {
    let dir = TestDir::new();
    let server = dir.mock("server", json!({"tools": [tool("find")]}));
    let status = |examples: &str, flags: &str| {
        dir.write("assay.toml", format!("tools.find.examples = [{examples}]"));
        dir.run(&format!("check --only tools/example --strict {flags} -- {server}")).status
    };
    assert_eq!(status("{ query = 1 }", "--accept later"), 0);
    assert_eq!(status("{ query = 1 }", ""), 0);
    assert_eq!(status("{ query = 1 }, { query = 2 }", ""), 1);
}

#[test]
fn no_example_is_asked_of_a_tool_that_a_reported_bug_keeps_from_working() {
    let dir = TestDir::new();
    let mut throwing = refusing(call_of("broken"));
    throwing["result"]["content"][0]["text"] =
        "Cannot read properties of null (reading 'a')".into();
    let tools = [tool("broken"), tool("locked"), tool("good")];
    let rules = [throwing, refusing(call_of("locked"))];
    let server = dir.mock("server", json!({"tools": tools, "rules": rules}));
    let report = dir.run(&format!("check {ONLY} --format json -- {server}")).json();
    assert_eq!(report["tools"][0].get("help"), None, "{report:#}");
    assert!(report["tools"][1]["help"].is_string());
    let calls = results(&report, "tools/call");
    for skip in [
        "skip: `broken` never succeeded; fix the reported failure first",
        "skip: `locked` never succeeded; give example arguments in assay.toml",
    ] {
        assert!(calls.iter().any(|it| it == skip), "{calls:?}");
    }
}

#[test]
fn a_refusal_in_words_is_one_finding_and_no_acceptance() {
    let dir = TestDir::new();
    let content = json!([{"type": "text", "text": "Error: the query is no text"}]);
    let rule = json!({"line": r#"*"query":{*"#, "result": {"content": content}});
    let server = dir.mock("server", json!({"tools": [tool("find")], "rules": [rule]}));
    let only = "--only tools/invalid-arguments --only tools/failure-as-success";
    let report = report(&dir, &format!("check {only} --no-sandbox"), &server);
    let accepted = results(&report, "tools/invalid-arguments");
    assert!(accepted.iter().all(|it| !it.contains("not of type")), "{accepted:?}");
    let told = "warn: `find` failed without `isError`: Error: the query is no text";
    assert_eq!(results(&report, "tools/failure-as-success"), [told]);
}

#[test]
fn a_rule_that_no_working_tool_suits_does_not_ask_for_examples() {
    let dir = TestDir::new();
    let server = dir.mock("server", json!({"tools": [tool("find")]}));
    let report = report(&dir, "check --only 'concurrency/*' --no-sandbox", &server);
    for rule in ["concurrency/lost-write", "concurrency/crossed-reply"] {
        let told = &results(&report, rule)[0];
        assert!(told.starts_with("skip") && told.contains("the server never"), "{told}");
    }
}
