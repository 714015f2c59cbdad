use serde_json::Value;

use crate::desk::Desk;

fn report(desk: &Desk, line: &str) -> (i32, Value) {
    let ran = desk.run(&format!("fuzz --format json {line}"));
    (ran.status, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr)))
}

fn findings(report: &Value) -> Vec<&Value> {
    let results = report["results"].as_array().expect("results").iter();
    results.filter(|result| result["transcript"].is_string()).collect()
}

/// The calls among what the `watched` server was sent, without what names the process's folder.
fn calls_seen(desk: &Desk) -> Vec<Value> {
    let seen = std::fs::read(desk.path("seen")).expect("a log");
    std::fs::remove_file(desk.path("seen")).expect("a log");
    let folder = regex::Regex::new(r#""[^"]*/mcp-assay-\w+/"#).expect("a pattern");
    let seen = String::from_utf8_lossy(&seen);
    let seen = folder.replace_all(&seen, "\"WORKSPACE");
    let messages = seen.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.filter(|message| message["method"] == "tools/call").collect()
}

#[test]
fn the_reference_server_gives_no_finding() {
    let (status, report) = report(&Desk::new(), "--cases 3000 --strict --reference");
    assert_eq!(findings(&report), Vec::<&Value>::new());
    assert_eq!((status, &report["cases"]), (0, &3000.into()));
}

#[test]
fn jobs_share_the_cases_and_report_a_cause_once() {
    let desk = Desk::new();
    let (_, clean) = report(&desk, "--cases 1001 --jobs 3 --strict --reference");
    assert_eq!((findings(&clean).len(), &clean["cases"]), (0, &1001.into()));
    let (_, noisy) = report(&desk, "--cases 200 --jobs 3 -- sh banner");
    let rules: Vec<_> = findings(&noisy).iter().map(|found| &found["rule"]).collect();
    assert_eq!(rules, ["stdio/only-messages"]);
}

#[test]
fn the_seed_and_the_shard_decide_the_cases() {
    let desk = Desk::new();
    let calls = |flags: &str| {
        report(&desk, &format!("{flags} --revision 2025-11-25 -- sh watched"));
        calls_seen(&desk)
    };
    let first = calls("--seed 1 --cases 300");
    assert!(first.len() > 100);
    assert_eq!(first, calls("--seed 1 --cases 300"));
    assert_ne!(first, calls("--seed 2 --cases 300"));
    assert_ne!(first, calls("--seed 1 --cases 600 --shard 2/2"));
}

#[test]
fn a_recording_lends_its_values_but_no_forbidden_tool_and_no_real_path() {
    let desk = Desk::new();
    desk.write("assay.toml", "[tools.choose_openai_api_key_setup]\nallow = false\n");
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
    desk.write(
        "mine.assay",
        format!("mcp-assay transcript 1\nrevision 2025-11-25\n{}", steps.join("\n")),
    );
    report(&desk, "--cases 1500 --from mine.assay --revision 2025-11-25 -- sh watched");

    let seen = String::from_utf8_lossy(&std::fs::read(desk.path("seen")).unwrap()).into_owned();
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
        let ran = Desk::new().run(&format!("fuzz {flags}"));
        assert!(ran.status == 2 && ran.stderr.contains(said), "{flags}: {}", ran.stderr);
    }
}

#[test]
fn a_death_on_an_unreadable_answer_is_blamed_on_that_answer() {
    let desk = Desk::new();
    let server = r#"while IFS= read -r line; do
        case $line in '{"jsonrpc":"2.0","id":'*',"error":null}') break ;; esac
        printf '%s\n' "$line"
    done | "$ASSAY" reference-server"#;
    desk.write("brittle", server);
    let (_, report) = report(&desk, "--cases 3000 --revision 2025-11-25 -- sh brittle");
    let findings = findings(&report);
    assert!(findings.iter().any(|found| found["rule"] == "elicitation/failed"), "{findings:#?}");
    for found in findings {
        assert!(found["sent"].as_str().expect("an input").ends_with(r#""error":null}"#), "{found}");
    }
}
