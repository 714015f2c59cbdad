use serde_json::json;

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::TestDir;

/// Its banner is markup of every kind that a report is written in.
const HOSTILE: &str =
    "<script>alert(1)</script> ]]> ``` [x](http://a.invalid) {0} \x1b[2J \u{ffff}\n";

#[test]
fn one_run_writes_every_format_and_server_text_stays_text() {
    let dir = TestDir::new();
    dir.wrap("hostile", json!({"start": {"stdout": HOSTILE}}));
    let formats = ["text", "json", "junit", "sarif", "html", "markdown"];
    let reports = formats.map(|format| format!("--report {format}=out/{format}")).join(" ");
    let ran = dir.run(&format!(
        "check --revision 2026-07-28 --only stdio/only-messages {reports} -- mock-server hostile"
    ));
    ran.assert_status(1);
    let [text, json, junit, sarif, html, markdown] =
        formats.map(|format| dir.read(&format!("out/{format}")));

    assert_eq!(text, ran.stdout);
    for written in [&text, &json, &junit, &sarif, &html, &markdown] {
        assert!(written.contains("alert(1)") && !written.contains('\u{1b}'), "{written}");
    }
    for markup in [&junit, &html] {
        assert!(
            !markup.contains("<script") && !markup.contains("]]>") && !markup.contains('\u{ffff}'),
            "{markup}"
        );
    }
    assert!(
        junit.contains(r#"name="2026-07-28" tests="1" skipped="0" errors="0" failures="1""#),
        "{junit}"
    );
    assert!(markdown.contains("````text\nfail[stdio/only-messages]"), "{markdown}");
    let sarif: serde_json::Value = serde_json::from_str(&sarif).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&"stdio/only-messages".into(), &"error".into())
    );
    let location =
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert!(dir.path(location).exists());
}

#[test]
fn sarif_counts_paths_from_the_top_of_the_repository() {
    let dir = TestDir::new();
    std::fs::create_dir_all(dir.path("inner")).unwrap();
    dir.write(".git", "");
    let line = "check --revision 2026-07-28 --only stdio/only-messages --format sarif \
        -- mock-server ../banner";
    let output = dir.command(line).current_dir(dir.path("inner")).output().unwrap();
    let sarif: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    let path = place["artifactLocation"]["uri"].as_str().unwrap();
    assert!(path.starts_with("inner/") && dir.path(path).is_file(), "{path}");
}

#[test]
fn a_report_without_a_format_is_refused_before_the_run() {
    let ran = TestDir::new().run("check --report out.xml -- mock-server healthy");
    assert!(ran.status == 2 && ran.stderr.contains("junit"), "{}", ran.stderr);
}

#[test]
fn completions_know_the_flags() {
    assert!(TestDir::new().run("completions bash").stdout.contains("--allow-tool"));
}

#[test]
fn a_death_or_silence_is_headed_by_its_input() {
    let dir = TestDir::new();
    let rules = json!([
        {"line": "*\"id\":9007199254740993*", "silent": true},
        {"when": {"method": "tools/list", "params": {"cursor": "mcp-assay-unknown cursor"}}, "exit": 1},
        {"when": call_of("a`<b>"), "exit": 1},
    ]);
    let mut odd = tool("a`<b>");
    odd["inputSchema"]["properties"]["query"] = json!({"const": "x"});
    let server = dir.mock("notes", json!({"tools": [odd], "rules": rules}));
    let only = "--only jsonrpc/large-id --only pagination/invalid-cursor --only tools/call";
    let reports = "--report html=html --report markdown=markdown --format json";
    let ran = dir.run(&format!("check {only} --timeout 1s {reports} -- {server}"));
    assert_eq!(
        each(&ran.findings(), "message"),
        [
            "`ping` with the id 9007199254740993 was never answered",
            r#"the server exited with status 1 after `tools/call` of `a`<b>` with `{"query":"x"}`"#,
            r#"the server exited with status 1 after `tools/list` with `"mcp-assay-unknown cursor"` as `cursor`"#,
        ]
    );
    for page in [dir.read("html"), dir.read("markdown")] {
        assert!(page.contains("<code>ping</code> with the id 9007199254740993"), "{page}");
        assert!(
            page.contains("<code>tools/call</code> of <code>a`&lt;b&gt;</code> with"),
            "{page}"
        );
    }
}

#[test]
fn later_warnings_of_a_rule_are_only_named() {
    let dir = TestDir::new();
    let tools = ["a 1", "a 2", "a 3", "a 4", "a 5"].map(tool);
    let server = dir.mock("notes", json!({"tools": tools}));
    let text = |flags| dir.run(&format!("check --only tools/name {flags} -- {server}")).stdout;
    let (brief, verbose) = (text(""), text("--verbose"));
    assert!(brief.contains("warn[tools/name]: also a 4, a 5; --verbose shows them"), "{brief}");
    assert_eq!([brief, verbose].map(|it| it.matches("mcp-assay replay").count()), [3, 5]);
}
