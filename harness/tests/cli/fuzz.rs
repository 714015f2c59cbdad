use serde_json::{Value, json};

use crate::test_dir::TestDir;

fn report(dir: &TestDir, line: &str) -> (i32, Value) {
    let ran = dir.run(&format!("fuzz --format json {line}"));
    (ran.status, ran.json())
}

fn findings(report: &Value) -> Vec<&Value> {
    let results = report["results"].as_array().expect("results").iter();
    results.filter(|result| result["transcript"].is_string()).collect()
}

/// The calls among what the `watched` server was sent, without the folder and the ids of its process.
fn calls_seen(dir: &TestDir) -> Vec<Value> {
    let seen = dir.read("seen");
    std::fs::remove_file(dir.path("seen")).expect("a log");
    let folder = regex::Regex::new(r#""[^"]*[/\\]mcp-assay-\w+[/\\]"#).expect("a pattern");
    let seen = folder.replace_all(&seen, "\"WORKSPACE");
    let id = regex::Regex::new(r"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){4}[[:xdigit:]]{8}")
        .expect("a pattern");
    let seen = id.replace_all(&seen, "ID");
    let messages = seen.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.filter(|message| message["method"] == "tools/call").collect()
}

#[test]
fn the_reference_server_gives_no_finding() {
    let (status, report) = report(&TestDir::new(), "--cases 3000 --strict --reference");
    assert_eq!(findings(&report), Vec::<&Value>::new());
    assert_eq!((status, &report["cases"]), (0, &3000.into()));
}

#[test]
fn jobs_share_the_cases_and_report_a_cause_once() {
    let dir = TestDir::new();
    let (_, clean) = report(&dir, "--cases 1001 --jobs 3 --strict --reference");
    assert_eq!((findings(&clean).len(), &clean["cases"]), (0, &1001.into()));
    let (_, noisy) = report(&dir, "--cases 200 --jobs 3 -- mock-server banner");
    let rules: Vec<_> = findings(&noisy).iter().map(|found| &found["rule"]).collect();
    assert_eq!(rules, ["stdio/only-messages"]);
}

#[test]
fn the_seed_and_the_shard_decide_the_cases() {
    let dir = TestDir::new();
    let calls = |flags: &str| {
        report(
            &dir,
            &format!("{flags} --revision 2025-11-25 --sandbox-allow . -- mock-server watched"),
        );
        calls_seen(&dir)
    };
    let first = calls("--seed 1 --cases 300");
    assert!(first.len() > 100);
    assert_eq!(first, calls("--seed 1 --cases 300"));
    assert_ne!(first, calls("--seed 2 --cases 300"));
    assert_ne!(first, calls("--seed 1 --cases 600 --shard 2/2"));
}

#[test]
fn a_recording_lends_its_values_but_no_forbidden_tool_and_no_real_path() {
    let dir = TestDir::new();
    dir.write("assay.toml", "[tools.choose_openai_api_key_setup]\nallow = false\n");
    let call = |name: &str, arguments: &str| {
        format!(
            r#"> {{"id":1,"method":"tools/call","params":{{"name":"{name}","arguments":{arguments}}}}}"#
        )
    };
    let steps = [
        call("choose_openai_api_key_setup", "{}"),
        call(
            "confirm_openai_api_key_local_destination",
            r#"{"workspacePath":"/home/ada","targetPath":"{workspace}/../ada","envName":"RECORDED"}"#,
        ),
    ];
    dir.write(
        "mine.assay",
        format!("mcp-assay transcript 1\nrevision 2025-11-25\n{}", steps.join("\n")),
    );
    report(
        &dir,
        "--cases 1500 --from mine.assay --revision 2025-11-25 --sandbox-allow . -- mock-server watched",
    );

    let seen = dir.read("seen");
    assert!(seen.matches("RECORDED").count() > 3);
    assert!(!seen.contains("choose_openai_api_key_setup") && !seen.contains("/ada"));
}

#[test]
fn bad_flags_are_refused_before_anything_is_sent() {
    for (flags, said) in [
        ("--shard 3/2 --reference", "such as 2/4"),
        ("--time 60 --reference", "with its unit"),
        ("--time 1s --cases 5 --reference", "cannot be used with"),
        ("--from missing.assay --reference", "missing.assay"),
        ("--url https://example.invalid/mcp", "--allow-remote"),
    ] {
        let ran = TestDir::new().run(&format!("fuzz {flags}"));
        assert!(ran.status == 2 && ran.stderr.contains(said), "{flags}: {}", ran.stderr);
    }
}

#[test]
fn a_death_on_an_unreadable_answer_is_blamed_on_that_answer() {
    let dir = TestDir::new();
    let unreadable = r#"{"jsonrpc":"2.0","id":*,"error":null}"#;
    dir.wrap("brittle", json!({"rules": [{"line": unreadable, "exit": 0}]}));
    let (_, report) = report(&dir, "--cases 3000 --revision 2025-11-25 -- mock-server brittle");
    let findings = findings(&report);
    assert!(findings.iter().any(|found| found["rule"] == "elicitation/failed"), "{findings:#?}");
    for found in findings {
        assert!(found["sent"].as_str().expect("an input").ends_with(r#""error":null}"#), "{found}");
    }
}
