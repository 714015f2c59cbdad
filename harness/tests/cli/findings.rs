//! Each tool, prompt or resource and each cause is a finding of its own, with an entry of its own.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::report::each;
use crate::test_dir::TestDir;

const KNOWN: &str = "assay-known.toml";
const FORMAT_1: &str = include_str!("../fixtures/format-1/assay-known.toml");
const OUTPUT: &str = "check --only tools/structured-output";

fn tools() -> [Value; 3] {
    ["alpha", "beta", "gamma"].map(tool)
}

fn server(dir: &TestDir, rules: &[Value]) -> String {
    dir.mock("server", json!({"tools": tools(), "rules": rules}))
}

fn miscounts(name: &str) -> Value {
    let content = json!([{"type": "text", "text": "many"}]);
    json!({"when": call_of(name), "result": {"content": content, "structuredContent": {"count": "many"}}})
}

/// Every such crash leaves the same trace.
fn dies_on(name: &str, arguments: Value) -> Value {
    let mut when = call_of(name);
    when["params"]["arguments"] = arguments;
    json!({"when": when, "stderr": "panicked at src/main.rs:10:5", "exit": 1})
}

/// The exit status, and the failures and warnings.
fn run(dir: &TestDir, command: &str, server: &str) -> (i32, Vec<Value>) {
    let ran = dir.run(&format!("{command} --format json -- {server}"));
    (ran.status, ran.findings())
}

/// The exit status, and the subjects of the findings that are not known.
fn news(dir: &TestDir, command: &str, server: &str) -> (i32, String) {
    let (status, mut findings) = run(dir, command, server);
    findings.retain(|finding| finding["known"].is_null());
    (status, each(&findings, "subject").join(", "))
}

#[test]
fn each_tool_has_its_own_finding_and_transcript_in_every_format() {
    let dir = TestDir::new();
    let both = server(&dir, &[miscounts("alpha"), miscounts("gamma")]);
    let formats = ["text", "junit", "sarif", "html", "markdown"];
    let reports = formats.map(|format| format!("--report {format}={format}")).join(" ");
    let (_, findings) = run(&dir, &format!("{OUTPUT} {reports}"), &both);
    assert_eq!(each(&findings, "subject"), ["tool alpha", "tool gamma"]);
    for report in formats.map(|format| dir.read(format)) {
        let has = |name| report.contains(&format!("tool {name}, /count"));
        assert!(has("alpha") && has("gamma"), "{report}");
    }
    let files = each(&findings, "transcript");
    assert_eq!(run(&dir, &format!("replay {}", files.join(" ")), &both).1.len(), 2);

    let one = server(&dir, &[miscounts("gamma")]);
    let status = |file| run(&dir, &format!("replay {file}"), &one).0;
    assert_eq!((status(&files[0]), status(&files[1])), (0, 1));
    assert_eq!(each(&run(&dir, OUTPUT, &one).1, "transcript"), files[1..]);
}

#[test]
fn prompts_resources_and_causes_are_told_apart() {
    let dir = TestDir::new();
    let uris = ["note://a/../b", "note://A/../b"];
    let resources = uris.map(|uri| json!({"uri": uri, "name": "note"}));
    let contents = json!([{"uri": "note://a", "text": "A note.", "mimeType": 5}]);
    let said = |role| json!({"role": role, "content": {"type": "text", "text": 5}});
    let get = |name| json!({"method": "prompts/get", "params": {"name": name}});
    let rules = json!([
        {"when": {"method": "resources/read"}, "result": {"contents": contents}},
        {"when": get("one"), "result": {"messages": [said("user"), said("user")]}},
        {"when": get("two"), "result": {"messages": [said("system")]}},
    ]);
    let prompts = json!([{"name": "one"}, {"name": "two"}]);
    let server = dir.mock("s", json!({"resources": resources, "prompts": prompts, "rules": rules}));
    let (_, findings) = run(&dir, "check --only resources/read-shape,prompts/get-shape", &server);
    let [subjects, causes] = ["subject", "cause"].map(|field| each(&findings, field));
    let keys = subjects.iter().map(String::as_str).zip(causes.iter().map(String::as_str));
    assert_eq!(
        keys.collect::<Vec<_>>(),
        [
            ("resource note://A/../b", "/contents/*/mimeType"),
            ("resource note://a/../b", "/contents/*/mimeType"),
            ("prompt one", "/messages/*/content/text"),
            ("prompt two", "/messages/*/content/text"),
            ("prompt two", "/messages/*/role"),
        ]
    );
    let files = each(&findings, "transcript");
    let distinct: BTreeSet<_> = files.iter().map(|file| file.to_lowercase()).collect();
    assert_eq!(distinct.len(), 5);
    assert!(files.iter().all(|file| file.matches(['/', '\\', ':']).count() == 1), "{files:?}");
}

#[test]
fn a_fault_of_the_protocol_layer_stays_one_finding() {
    let dir = TestDir::new();
    let rules = [json!({"when": {"method": "tools/call"}, "error": {"code": "none"}})];
    let (_, findings) = run(&dir, "check --only jsonrpc/error-object", &server(&dir, &rules));
    assert_eq!(each(&findings, "subject"), [""]);

    let listed = |nulls: usize| {
        let mut tools = tools();
        tools[..nulls].iter_mut().for_each(|tool| tool["description"] = Value::Null);
        let server = dir.mock("listed", json!({"tools": tools}));
        news(&dir, "check --only tools/list-shape", &server).1
    };
    assert_eq!([listed(2), listed(3)], ["tool alpha, tool beta", "every tool"]);
}

#[test]
fn an_entry_excuses_one_tool_and_expires_with_it() {
    let dir = TestDir::new();
    let accept = format!("{OUTPUT} --accept later");
    assert_eq!(run(&dir, &accept, &server(&dir, &[miscounts("alpha")])).0, 0);
    let both = server(&dir, &[miscounts("alpha"), miscounts("beta")]);
    assert_eq!(news(&dir, OUTPUT, &both), (1, "tool beta".into()));

    let other = server(&dir, &[miscounts("beta")]);
    let (_, findings) = run(&dir, OUTPUT, &other);
    assert_eq!(each(&findings, "subject"), ["tool beta", "tool alpha"]);
    assert!(each(&findings, "message")[1].starts_with("it passes now"));
    assert_eq!(run(&dir, &accept, &other).0, 0);
    assert!(dir.read(KNOWN).contains("tool beta") && !dir.read(KNOWN).contains("alpha"));
}

#[test]
fn a_known_crash_hides_none_in_another_tool() {
    let fuzz = "fuzz --cases 900 --only tools/call";
    for (command, arguments) in [
        ("check --only tools/call", json!({})),
        ("check --only tools/invalid-arguments", json!({"query": {"meadow": true}})),
        (fuzz, json!({"query": ""})),
    ] {
        let dir = TestDir::new();
        let dies = |name| dies_on(name, arguments.clone());
        let one = server(&dir, &[dies("alpha")]);
        assert_eq!(run(&dir, &format!("{command} --accept later"), &one).0, 0);
        if command == fuzz {
            assert_eq!(news(&dir, &format!("{fuzz} --seed 5"), &one), (0, String::new()));
        }
        let both = server(&dir, &[dies("alpha"), dies("gamma")]);
        assert_eq!(news(&dir, command, &both), (1, "tool gamma".into()), "{command}");
    }
}

#[test]
fn a_tool_that_is_slow_at_first_or_always_still_gets_generated_arguments() {
    for times in [json!(1), Value::Null] {
        let dir = TestDir::new();
        let slow = json!({"when": call_of("alpha"), "times": times, "sleep_ms": 150});
        let server = server(&dir, &[dies_on("alpha", json!({"query": ""})), slow]);
        assert_eq!(news(&dir, "check --only tools/call", &server), (1, "tool alpha".into()));
    }
}

#[test]
fn a_failure_is_saved_with_the_case_that_shows_it_alone() {
    let dir = TestDir::new();
    dir.write("assay.toml", "[tools.alpha]\nexamples = [{ query = 'a' }, { query = 'b' }]\n");
    let fails = |query: &str, state: Value, count: Value| {
        let mut rule = miscounts("alpha");
        rule["when"]["params"]["arguments"] = json!({"query": query});
        (rule["state"], rule["result"]["structuredContent"]["count"]) = (state, count);
        rule
    };
    // The first sighting needs the listing that came long before it.
    let listed = json!({"when": {"method": "tools/list"}, "next": "listed"});
    let rules =
        [listed, fails("a", "listed".into(), "many".into()), fails("b", Value::Null, true.into())];
    let (_, findings) = run(&dir, OUTPUT, &server(&dir, &rules));
    let [message] = &each(&findings, "message")[..] else { panic!("{findings:?}") };
    assert!(!message.contains("only after earlier messages"), "{message}");
    assert!(dir.read(&each(&findings, "transcript")[0]).contains(r#""query":"b""#));
}

#[test]
fn a_known_crash_hides_no_other_in_the_same_tool() {
    let (dir, check) = (TestDir::new(), "check --only tools/call");
    dir.write("assay.toml", "[tools.alpha]\nexamples = [{ query = 'a' }, { query = 'b' }]\n");
    let raises = |arguments, name: &str, line: u8| {
        let mut rule = dies_on("alpha", arguments);
        rule["stderr"] = json!(format!("  File \"m.py\", line {line}, in f\n{name}: {line}"));
        rule
    };
    let old = |line| raises(json!({"query": ""}), "KeyError", line);
    let new = || raises(json!({"query": "b"}), "ValueError", 9);
    assert_eq!(run(&dir, &format!("{check} --accept later"), &server(&dir, &[old(1)])).0, 0);
    assert_eq!(news(&dir, &format!("{check} --seed 4"), &server(&dir, &[old(2)])).0, 0);
    for rules in [vec![new()], vec![old(1), new()]] {
        assert_eq!(news(&dir, check, &server(&dir, &rules)), (1, "tool alpha".into()));
    }
    let (_, both) = run(&dir, check, &server(&dir, &[old(1), new()]));
    let causes = ["KeyError", "ValueError"].map(|it| format!("exit on some arguments ({it})"));
    assert_eq!(each(&both, "cause"), causes);
    let fuzz = "fuzz --cases 900 --only tools/call";
    assert_eq!(news(&dir, fuzz, &server(&dir, &[old(1)])).0, 0);
    let other = raises(json!({"query": ""}), "ValueError", 1);
    assert_eq!(news(&dir, fuzz, &server(&dir, &[other])), (1, "tool alpha".into()));
}

#[test]
fn a_known_hang_does_not_use_up_the_time_of_the_other_tools() {
    let (dir, fuzz) = (TestDir::new(), "fuzz --time 3s --timeout 1s --only tools/call");
    let hangs = json!({"when": call_of("alpha"), "hang": true});
    let one = server(&dir, std::slice::from_ref(&hangs));
    assert_eq!(run(&dir, &format!("{fuzz} --accept later"), &one).0, 0);
    let both = server(&dir, &[hangs, dies_on("gamma", json!({"query": ""}))]);
    assert_eq!(news(&dir, fuzz, &both), (1, "tool gamma".into()));
}

#[test]
fn a_known_failure_does_not_excuse_fuzzing_that_missed_a_tool() {
    let dir = TestDir::new();
    let server = server(&dir, &[dies_on("alpha", json!({}))]);
    assert_eq!(run(&dir, "check --only tools/call --accept later", &server).0, 0);
    let ran = dir.run(&format!("fuzz --cases 3 --only tools/call -- {server}"));
    assert!(ran.status == 2 && ran.stderr.contains("`beta` was called"), "{}", ran.stdout);
}

#[test]
fn a_crash_on_some_calls_does_not_excuse_one_on_all() {
    let (dir, check) = (TestDir::new(), "check --only tools/call --jobs 1");
    dir.write("assay.toml", "[tools.alpha]\nexamples = [{ query = 'a' }, { query = 'b' }]\n");
    let some = server(&dir, &[dies_on("alpha", json!({"query": "b"}))]);
    assert_eq!(run(&dir, &format!("{check} --accept later"), &some).0, 0);
    let all = server(&dir, &[dies_on("alpha", json!({}))]);
    assert_eq!(news(&dir, check, &all), (1, "tool alpha".into()));
}

#[test]
fn the_transcript_of_one_listed_entry_passes_once_that_entry_is_fixed() {
    let dir = TestDir::new();
    let listed = |broken: usize| {
        let mut tools = tools();
        tools[..broken].iter_mut().for_each(|it| it["inputSchema"]["required"] = json!(5));
        dir.mock("listed", json!({"tools": tools}))
    };
    let (_, findings) = run(&dir, "check --only tools/input-schema", &listed(2));
    let (files, one) = (each(&findings, "transcript"), listed(1));
    let statuses: Vec<_> =
        files.iter().map(|it| run(&dir, &format!("replay {it}"), &one).0).collect();
    assert_eq!(statuses, [1, 0]);
}

#[test]
fn a_resource_whose_uri_each_process_makes_up_keeps_its_key() {
    let dir = TestDir::new();
    let resources = json!([{"uri": "note://run-${PID}/draft", "name": "draft"}]);
    let rules = json!([{"when": {"method": "resources/read"}, "result": {"contents": 5}}]);
    let server = dir.mock("s", json!({"resources": resources, "rules": rules}));
    let (_, findings) = run(&dir, "check --only resources/read-shape", &server);
    assert_eq!(each(&findings, "subject"), ["resource note://*/draft"]);
    assert_eq!(findings[0]["repeats"], true);
}

#[test]
fn a_crash_that_check_accepted_is_known_in_fuzz() {
    let dir = TestDir::new();
    let server = server(&dir, &[dies_on("alpha", json!({}))]);
    assert_eq!(run(&dir, "check --only tools/call --accept later", &server).0, 0);
    let (status, findings) = run(&dir, "fuzz --cases 200 --only tools/call", &server);
    assert_eq!((status, each(&findings, "known")), (0, vec!["later".into()]));
}

#[test]
fn an_entry_that_was_not_reached_does_not_pass() {
    let dir = TestDir::new();
    run(&dir, &format!("{OUTPUT} --accept later"), &server(&dir, &[miscounts("alpha")]));
    let saved = dir.read(KNOWN);
    let refuses = json!({"when": call_of("alpha"), "result": {"content": [], "isError": true}});
    let ran = dir.run(&format!("{OUTPUT} --accept other -- {}", server(&dir, &[refuses])));
    assert!(ran.status == 0 && ran.stdout.contains("did not test enough"), "{}", ran.stdout);
    assert_eq!(dir.read(KNOWN), saved);

    let healthy = server(&dir, &[]);
    assert_eq!(run(&dir, &format!("{OUTPUT} --seed 3"), &healthy).0, 0);
    dir.write("assay.toml", "[tools.alpha]\nallow = false\n");
    for entries in [&saved, FORMAT_1] {
        dir.write(KNOWN, entries);
        assert_eq!(run(&dir, OUTPUT, &healthy).0, 0, "{entries}");
    }
}

#[test]
fn a_known_failure_does_not_excuse_a_run_that_gave_up() {
    let dir = TestDir::new();
    let rules = json!([{"when": {"method": "notifications/initialized"}, "exit": 1}]);
    let server = dir.mock("server", json!({"tools": tools(), "rules": rules}));
    assert_eq!(dir.run(&format!("check -- {server}")).status, 1);
    for flags in ["--accept later", ""] {
        let ran = dir.run(&format!("check {flags} -- {server}"));
        assert!(ran.status == 2 && ran.stderr.contains("does not excuse"), "{}", ran.stdout);
    }
}

#[test]
fn an_entry_of_format_1_covers_the_first_finding_by_name() {
    let dir = TestDir::new();
    dir.write(KNOWN, FORMAT_1);
    let broken = [miscounts("beta"), miscounts("alpha")];
    let mut listed = tools();
    listed.reverse();
    let both = dir.mock("both", json!({"tools": listed, "rules": broken}));
    assert_eq!(news(&dir, OUTPUT, &both), (1, "tool beta".into()));
    assert_eq!(dir.read(KNOWN), FORMAT_1);

    assert_eq!(run(&dir, &format!("{OUTPUT} --accept new"), &both).0, 0);
    insta::assert_snapshot!(dir.read(KNOWN));
    let crashing = server(&dir, &[dies_on("gamma", json!({"query": ""}))]);
    let (status, findings) = run(&dir, "fuzz --cases 900 --only tools/call", &crashing);
    assert_eq!((status, each(&findings, "known")), (0, vec!["an empty query is rare".into()]));
}

#[test]
fn accepting_keeps_comments() {
    let dir = TestDir::new();
    let entry = |rule| {
        format!(
            "[[failure]]\nrule = '{rule}' # beside\nrevision = \"2025-11-25\"\n# within\noutcome = \"fail\"\nreason = \"old\"\n"
        )
    };
    let (fixed, open) = (entry("stdio/blank-line"), entry("tools/structured-output"));
    dir.write(
        KNOWN,
        format!("# top\nformat = 1 # version\n\n# heading\n\n# on the fixed one\n{fixed}\n# above\n{open}\n# end\n"),
    );
    let server = server(&dir, &[miscounts("alpha"), miscounts("beta")]);
    assert_eq!(run(&dir, &format!("{OUTPUT},stdio/blank-line --accept new"), &server).0, 0);
    insta::assert_snapshot!(dir.read(KNOWN));
}

#[test]
fn findings_past_the_time_for_confirming_are_still_reported() {
    let dir = TestDir::new();
    let mut tools: Vec<_> = (0..300).map(|number| tool(&format!("tool {number}"))).collect();
    tools.iter_mut().for_each(|tool| tool["annotations"] = json!({}));
    // Confirming each on a process of its own would take more than a minute.
    let server = dir.mock("server", json!({"tools": tools, "start_ms": 250}));
    let (_, findings) = run(&dir, "check --only tools/name --jobs 1 --timeout 1s", &server);
    assert_eq!((findings.len(), &*each(&findings, "subject")[0]), (257, "others"));
    let confirmed = findings.iter().filter(|finding| finding["repeats"] == true).count();
    assert!((1..findings.len()).contains(&confirmed), "{confirmed}");
    assert!(each(&findings, "transcript").iter().all(|file| dir.path(file).is_file()));
}
