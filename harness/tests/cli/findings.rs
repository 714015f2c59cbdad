//! Each tool, prompt or resource and each cause is a finding of its own, with an entry of its own.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::desk::Desk;
use crate::mock::{call_of, tool};

const KNOWN: &str = "assay-known.toml";
const FORMAT_1: &str = include_str!("../fixtures/format-1/assay-known.toml");
const OUTPUT: &str = "check --only tools/structured-output";

fn tools() -> [Value; 3] {
    ["alpha", "beta", "gamma"].map(tool)
}

fn server(desk: &Desk, rules: &[Value]) -> String {
    desk.mock("server", json!({"tools": tools(), "rules": rules}))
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
fn run(desk: &Desk, command: &str, server: &str) -> (i32, Vec<Value>) {
    let ran = desk.run(&format!("{command} --format json -- {server}"));
    let report: Value =
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr));
    let mut results = report["results"].as_array().expect("results").clone();
    results.retain(|result| result["outcome"] == "fail" || result["outcome"] == "warn");
    (ran.status, results)
}

fn each<'a>(findings: &'a [Value], field: &str) -> Vec<&'a str> {
    findings.iter().map(|finding| finding[field].as_str().unwrap_or_default()).collect()
}

/// The exit status, and the subjects of the findings that are not known.
fn news(desk: &Desk, command: &str, server: &str) -> (i32, String) {
    let (status, mut findings) = run(desk, command, server);
    findings.retain(|finding| finding["known"].is_null());
    (status, each(&findings, "subject").join(", "))
}

#[test]
fn each_tool_has_its_own_finding_and_transcript_in_every_format() {
    let desk = Desk::new();
    let both = server(&desk, &[miscounts("alpha"), miscounts("gamma")]);
    let formats = ["text", "junit", "sarif", "html", "markdown"];
    let reports = formats.map(|format| format!("--report {format}={format}")).join(" ");
    let (_, findings) = run(&desk, &format!("{OUTPUT} {reports}"), &both);
    assert_eq!(each(&findings, "subject"), ["tool alpha", "tool gamma"]);
    for report in formats.map(|format| desk.read(format)) {
        let has = |name| report.contains(&format!("tool {name}, /count"));
        assert!(has("alpha") && has("gamma"), "{report}");
    }
    let files = each(&findings, "transcript");
    assert_eq!(run(&desk, &format!("replay {}", files.join(" ")), &both).1.len(), 2);

    let one = server(&desk, &[miscounts("gamma")]);
    let status = |file| run(&desk, &format!("replay {file}"), &one).0;
    assert_eq!((status(files[0]), status(files[1])), (0, 1));
    assert_eq!(each(&run(&desk, OUTPUT, &one).1, "transcript"), [files[1]]);
}

#[test]
fn prompts_resources_and_causes_are_told_apart() {
    let desk = Desk::new();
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
    let server =
        desk.mock("s", json!({"resources": resources, "prompts": prompts, "rules": rules}));
    let (_, findings) = run(&desk, "check --only resources/read-shape,prompts/get-shape", &server);
    let keys = each(&findings, "subject").into_iter().zip(each(&findings, "cause"));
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
    let desk = Desk::new();
    let rules = [json!({"when": {"method": "tools/call"}, "error": {"code": "none"}})];
    let (_, findings) = run(&desk, "check --only jsonrpc/error-object", &server(&desk, &rules));
    assert_eq!(each(&findings, "subject"), [""]);

    let listed = |nulls: usize| {
        let mut tools = tools();
        tools[..nulls].iter_mut().for_each(|tool| tool["description"] = Value::Null);
        let server = desk.mock("listed", json!({"tools": tools}));
        news(&desk, "check --only tools/list-shape", &server).1
    };
    assert_eq!([listed(2), listed(3)], ["tool alpha, tool beta", "every tool"]);
}

#[test]
fn an_entry_excuses_one_tool_and_expires_with_it() {
    let desk = Desk::new();
    let accept = format!("{OUTPUT} --accept later");
    assert_eq!(run(&desk, &accept, &server(&desk, &[miscounts("alpha")])).0, 0);
    let both = server(&desk, &[miscounts("alpha"), miscounts("beta")]);
    assert_eq!(news(&desk, OUTPUT, &both), (1, "tool beta".into()));

    let other = server(&desk, &[miscounts("beta")]);
    let (_, findings) = run(&desk, OUTPUT, &other);
    assert_eq!(each(&findings, "subject"), ["tool beta", "tool alpha"]);
    assert!(each(&findings, "message")[1].starts_with("it passes now"));
    assert_eq!(run(&desk, &accept, &other).0, 0);
    assert!(desk.read(KNOWN).contains("tool beta") && !desk.read(KNOWN).contains("alpha"));
}

#[test]
fn a_known_crash_hides_none_in_another_tool() {
    let fuzz = "fuzz --cases 900 --only tools/call";
    for (command, arguments) in [
        ("check --only tools/call", json!({})),
        ("check --only tools/invalid-arguments", json!({"query": {"meadow": true}})),
        (fuzz, json!({"query": ""})),
    ] {
        let desk = Desk::new();
        let dies = |name| dies_on(name, arguments.clone());
        let one = server(&desk, &[dies("alpha")]);
        assert_eq!(run(&desk, &format!("{command} --accept later"), &one).0, 0);
        if command == fuzz {
            assert_eq!(news(&desk, &format!("{fuzz} --seed 5"), &one), (0, String::new()));
        }
        let both = server(&desk, &[dies("alpha"), dies("gamma")]);
        assert_eq!(news(&desk, command, &both), (1, "tool gamma".into()), "{command}");
    }
}

#[test]
fn a_known_crash_hides_no_other_in_the_same_tool() {
    let (desk, check) = (Desk::new(), "check --only tools/call");
    desk.write("assay.toml", "[tools.alpha]\nexamples = [{ query = 'a' }, { query = 'b' }]\n");
    let raises = |arguments, name: &str, line: u8| {
        let mut rule = dies_on("alpha", arguments);
        rule["stderr"] = json!(format!("  File \"m.py\", line {line}, in f\n{name}: {line}"));
        rule
    };
    let old = |line| raises(json!({"query": ""}), "KeyError", line);
    let new = || raises(json!({"query": "b"}), "ValueError", 9);
    assert_eq!(run(&desk, &format!("{check} --accept later"), &server(&desk, &[old(1)])).0, 0);
    assert_eq!(news(&desk, &format!("{check} --seed 4"), &server(&desk, &[old(2)])).0, 0);
    for rules in [vec![new()], vec![old(1), new()]] {
        assert_eq!(news(&desk, check, &server(&desk, &rules)), (1, "tool alpha".into()));
    }
    let (_, both) = run(&desk, check, &server(&desk, &[old(1), new()]));
    let causes = ["KeyError", "ValueError"].map(|it| format!("exit on some arguments ({it})"));
    assert_eq!(each(&both, "cause"), causes);
    let fuzz = "fuzz --cases 900 --only tools/call";
    assert_eq!(news(&desk, fuzz, &server(&desk, &[old(1)])).0, 0);
    let other = raises(json!({"query": ""}), "ValueError", 1);
    assert_eq!(news(&desk, fuzz, &server(&desk, &[other])), (1, "tool alpha".into()));
}

#[test]
fn a_known_hang_does_not_use_up_the_time_of_the_other_tools() {
    let (desk, fuzz) = (Desk::new(), "fuzz --time 3s --timeout 1s --only tools/call");
    let hangs = json!({"when": call_of("alpha"), "hang": true});
    let one = server(&desk, std::slice::from_ref(&hangs));
    assert_eq!(run(&desk, &format!("{fuzz} --accept later"), &one).0, 0);
    let both = server(&desk, &[hangs, dies_on("gamma", json!({"query": ""}))]);
    assert_eq!(news(&desk, fuzz, &both), (1, "tool gamma".into()));
}

#[test]
fn a_known_failure_does_not_excuse_fuzzing_that_missed_a_tool() {
    let desk = Desk::new();
    let server = server(&desk, &[dies_on("alpha", json!({}))]);
    assert_eq!(run(&desk, "check --only tools/call --accept later", &server).0, 0);
    let ran = desk.run(&format!("fuzz --cases 3 --only tools/call -- {server}"));
    assert!(ran.status == 2 && ran.stderr.contains("`beta` was called"), "{}", ran.stdout);
}

#[test]
fn a_crash_on_some_calls_does_not_excuse_one_on_all() {
    let (desk, check) = (Desk::new(), "check --only tools/call --jobs 1");
    desk.write("assay.toml", "[tools.alpha]\nexamples = [{ query = 'a' }, { query = 'b' }]\n");
    let some = server(&desk, &[dies_on("alpha", json!({"query": "b"}))]);
    assert_eq!(run(&desk, &format!("{check} --accept later"), &some).0, 0);
    let all = server(&desk, &[dies_on("alpha", json!({}))]);
    assert_eq!(news(&desk, check, &all), (1, "tool alpha".into()));
}

#[test]
fn the_transcript_of_one_listed_entry_passes_once_that_entry_is_fixed() {
    let desk = Desk::new();
    let listed = |broken: usize| {
        let mut tools = tools();
        tools[..broken].iter_mut().for_each(|it| it["inputSchema"]["required"] = json!(5));
        desk.mock("listed", json!({"tools": tools}))
    };
    let (_, findings) = run(&desk, "check --only tools/input-schema", &listed(2));
    let (files, one) = (each(&findings, "transcript"), listed(1));
    let statuses: Vec<_> =
        files.iter().map(|it| run(&desk, &format!("replay {it}"), &one).0).collect();
    assert_eq!(statuses, [1, 0]);
}

#[test]
fn a_resource_whose_uri_each_process_makes_up_keeps_its_key() {
    let desk = Desk::new();
    let resources = json!([{"uri": "note://${RUN}/draft", "name": "draft"}]);
    let rules = json!([{"when": {"method": "resources/read"}, "result": {"contents": 5}}]);
    let mock = desk.mock("s", json!({"resources": resources, "rules": rules}));
    desk.write("start", format!("RUN=run-$$ exec {mock}"));
    let (_, findings) = run(&desk, "check --only resources/read-shape", "sh start");
    assert_eq!(each(&findings, "subject"), ["resource note://*/draft"]);
    assert_eq!(findings[0]["repeats"], true);
}

#[test]
fn a_crash_that_check_accepted_is_known_in_fuzz() {
    let desk = Desk::new();
    let server = server(&desk, &[dies_on("alpha", json!({}))]);
    assert_eq!(run(&desk, "check --only tools/call --accept later", &server).0, 0);
    let (status, findings) = run(&desk, "fuzz --cases 200 --only tools/call", &server);
    assert_eq!((status, each(&findings, "known")), (0, vec!["later"]));
}

#[test]
fn an_entry_that_was_not_reached_does_not_pass() {
    let desk = Desk::new();
    run(&desk, &format!("{OUTPUT} --accept later"), &server(&desk, &[miscounts("alpha")]));
    let saved = desk.read(KNOWN);
    let refuses = json!({"when": call_of("alpha"), "result": {"content": [], "isError": true}});
    let ran = desk.run(&format!("{OUTPUT} --accept other -- {}", server(&desk, &[refuses])));
    assert!(ran.status == 0 && ran.stdout.contains("nor shown to be gone"), "{}", ran.stdout);
    assert_eq!(desk.read(KNOWN), saved);

    let healthy = server(&desk, &[]);
    assert_eq!(run(&desk, &format!("{OUTPUT} --seed 3"), &healthy).0, 0);
    desk.write("assay.toml", "[tools.alpha]\nallow = false\n");
    for entries in [&saved, FORMAT_1] {
        desk.write(KNOWN, entries);
        assert_eq!(run(&desk, OUTPUT, &healthy).0, 0, "{entries}");
    }
}

#[test]
fn a_known_failure_does_not_excuse_a_run_that_gave_up() {
    let desk = Desk::new();
    let rules = json!([{"when": {"method": "notifications/initialized"}, "exit": 1}]);
    let server = desk.mock("server", json!({"tools": tools(), "rules": rules}));
    assert_eq!(desk.run(&format!("check -- {server}")).status, 1);
    for flags in ["--accept later", ""] {
        let ran = desk.run(&format!("check {flags} -- {server}"));
        assert!(ran.status == 2 && ran.stderr.contains("does not excuse"), "{}", ran.stdout);
    }
}

#[test]
fn an_entry_of_format_1_covers_the_first_finding_by_name() {
    let desk = Desk::new();
    desk.write(KNOWN, FORMAT_1);
    let broken = [miscounts("beta"), miscounts("alpha")];
    let mut listed = tools();
    listed.reverse();
    let both = desk.mock("both", json!({"tools": listed, "rules": broken}));
    assert_eq!(news(&desk, OUTPUT, &both), (1, "tool beta".into()));
    assert_eq!(desk.read(KNOWN), FORMAT_1);

    assert_eq!(run(&desk, &format!("{OUTPUT} --accept new"), &both).0, 0);
    insta::assert_snapshot!(desk.read(KNOWN));
    let crashing = server(&desk, &[dies_on("gamma", json!({"query": ""}))]);
    let (status, findings) = run(&desk, "fuzz --cases 900 --only tools/call", &crashing);
    assert_eq!((status, each(&findings, "known")), (0, vec!["an empty query is rare"]));
}

#[test]
fn accepting_keeps_comments() {
    let desk = Desk::new();
    let entry = |rule| {
        format!(
            "[[failure]]\nrule = '{rule}' # beside\nrevision = \"2025-11-25\"\n# within\noutcome = \"fail\"\nreason = \"old\"\n"
        )
    };
    let (fixed, open) = (entry("stdio/blank-line"), entry("tools/structured-output"));
    desk.write(
        KNOWN,
        format!("# top\nformat = 1 # version\n\n# heading\n\n# on the fixed one\n{fixed}\n# above\n{open}\n# end\n"),
    );
    let server = server(&desk, &[miscounts("alpha"), miscounts("beta")]);
    assert_eq!(run(&desk, &format!("{OUTPUT},stdio/blank-line --accept new"), &server).0, 0);
    insta::assert_snapshot!(desk.read(KNOWN));
}

#[test]
fn findings_past_the_time_for_confirming_are_still_reported() {
    let desk = Desk::new();
    let mut tools: Vec<_> = (0..300).map(|number| tool(&format!("tool {number}"))).collect();
    tools.iter_mut().for_each(|tool| tool["annotations"] = json!({}));
    // Confirming each on a process of its own would take more than a minute.
    let server = desk.mock("server", json!({"tools": tools, "start_ms": 250}));
    let (_, findings) = run(&desk, "check --only tools/name --jobs 1 --timeout 1s", &server);
    assert_eq!((findings.len(), each(&findings, "subject")[0]), (257, "others"));
    let confirmed = findings.iter().filter(|finding| finding["repeats"] == true).count();
    assert!((1..20).contains(&confirmed), "{confirmed}");
    assert!(each(&findings, "transcript").iter().all(|file| desk.path(file).is_file()));
}
