use serde_json::{Value, json};

use crate::test_dir::{TestDir, as_on_windows};

const ASKING: &str = "choose_openai_api_key_setup";
/// However slow the machine, a stage begins as many operations as it keeps in flight.
const SHORT: &str = "--time 1ms --concurrency 100";
const HTTP: &str =
    "--url http://127.0.0.1:{port}/mcp -- mcp-assay reference-server --fixtures --http {port}";

fn figures(dir: &TestDir, line: &str) -> (i32, Value) {
    let ran = dir.run(&format!("bench --format json {line}"));
    (ran.status, ran.json())
}

fn refusal(dir: &TestDir, line: &str) -> String {
    let ran = dir.run(&format!("bench {line}"));
    assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{line}");
    ran.stderr
}

/// Runs a server that does `instead` in place of its fiftieth reply under load.
fn with_fault(mut instead: Value) -> (i32, Value) {
    let dir = TestDir::new();
    instead["line"] = r#"*"id":1000050,*"#.into();
    instead["silent"] = true.into();
    dir.wrap("faulty", json!({"output": [instead]}));
    figures(
        &dir,
        &format!("{SHORT} --timeout 2s --env API_KEY=sk-secret-key -- mock-server faulty"),
    )
}

fn causes(figures: &Value) -> Vec<(&str, u64)> {
    let causes = figures["stages"][0]["causes"].as_array().expect("causes").iter();
    causes.filter_map(|it| it["cause"].as_str().zip(it["count"].as_u64())).collect()
}

#[test]
fn every_operation_runs_clean_in_both_eras_on_both_transports() {
    let dir = TestDir::new();
    for target in ["-- mock-server healthy", HTTP] {
        for revision in ["2025-11-25", "2026-07-28"] {
            for operation in ["", "--call test_simple_text", &format!("--flow {ASKING}")] {
                let flags = format!("{SHORT} --allow-tool * --revision {revision} {operation}");
                let (status, figures) = figures(&dir, &format!("{flags} {target}"));
                let stage = &figures["stages"][0];
                assert_eq!((status, &figures["findings"]), (0, &json!([])), "{figures}");
                assert!(stage["completed"].as_u64() >= Some(100), "{figures}");
                assert!(stage["judged"].as_u64() >= Some(1), "{figures}");
                assert!(figures["startup_ms"].is_number());
                assert_eq!(figures["peak_memory_bytes"].is_u64(), cfg!(target_os = "linux"));
            }
        }
    }
}

#[test]
fn a_flow_answers_the_question_and_a_call_does_not() {
    let dir = TestDir::new();
    let (_, call) = figures(&dir, &format!("{SHORT} --call {ASKING} -- mock-server watched"));
    assert!(call["notes"][0].as_str().unwrap().contains("--flow"));
    assert!(!dir.read("seen").contains("requestState"));
    figures(&dir, &format!("{SHORT} --flow {ASKING} -- mock-server watched"));
    assert!(dir.read("seen").matches("requestState").count() > 50);
}

#[test]
fn a_fixed_rate_begins_exactly_what_is_due() {
    let (status, figures) = figures(&TestDir::new(), "--time 100ms --rate 50,200 --reference");
    let completed = [0, 1].map(|stage| figures["stages"][stage]["completed"].clone());
    assert_eq!((status, completed), (0, [json!(5), json!(20)]));
}

#[test]
fn a_transcript_carries_its_captures_and_is_held_to_its_patterns() {
    let dir = TestDir::new();
    let meta = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{"form":{}}},"threadId":"t"}"#;
    let call = |id: u8, more: &str| {
        format!(
            r#"> {{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{ASKING}","arguments":{{}},{more}{meta}}}}}"#
        )
    };
    let steps = [
        call(1, ""),
        r#"await {"id":1,"result":{"requestState":"{capture state}"}}"#.to_owned(),
        call(2, r#""requestState":"{$state}","inputResponses":{},"#),
    ];
    let text = format!("mcp-assay transcript 1\nrevision 2026-07-28\n{}\n", steps.join("\n"));
    dir.write("flow.assay", &text);
    for target in ["--reference", HTTP] {
        let (status, figures) = figures(&dir, &format!("{SHORT} --transcript flow.assay {target}"));
        assert_eq!(status, 0, "{figures}");
    }
    let line = "--time 1ms --transcript flow.assay --reference";
    dir.write("flow.assay", format!("{text}< {{\"id\":2,\"result\":{{\"a\":1}}}}\n"));
    assert!(refusal(&dir, line).contains("/result/a is absent"));
    dir.write("flow.assay", format!("{text}restart\n"));
    assert!(refusal(&dir, line).contains("`restart` cannot be repeated"));
    dir.write("assay.toml", format!("[tools.{ASKING}]\nallow = false\n"));
    assert!(refusal(&dir, line).contains("forbids"));
}

#[test]
fn each_kind_of_error_is_counted_as_one() {
    let reply = |members: &str| json!({"stdout": format!("{{\"jsonrpc\":\"2.0\",{members}}}\n")});
    for (instead, expected) in [
        (reply(r#""id":1000050,"error":{"code":-1,"message":"sk-secret-key"}"#), &["error -1"][..]),
        (reply(r#""id":1000050,"result":{"isError":true}"#), &["`isError`"]),
        (reply(r#""id":"1000050","result":{}"#), &["a reply with a wrong id", "no reply"]),
        (json!({}), &["no reply"]),
    ] {
        let (status, figures) = with_fault(instead);
        let causes = causes(&figures);
        assert_eq!((status, &figures["ended"]), (1, &Value::Null), "{figures}");
        assert_eq!(causes, Vec::from_iter(expected.iter().map(|cause| (*cause, 1))), "{figures}");
        assert!(!figures.to_string().contains("sk-secret-key"));
    }
}

#[test]
fn a_tool_that_only_fails_is_not_measured() {
    for target in ["-- mock-server healthy", HTTP] {
        let line = format!("--time 1ms --call test_error_handling --allow-tool * {target}");
        assert!(refusal(&TestDir::new(), &line).contains("the first failure: `isError`"));
    }
}

#[test]
fn a_death_or_a_stall_ends_the_run() {
    let (status, died) = with_fault(json!({"stderr": "out of memory\n", "exit": 9}));
    let ended = died["ended"].as_str().unwrap();
    assert!(status == 1 && ended.contains("status 9") && ended.contains("out of memory"), "{died}");
    let (status, stalled) = with_fault(json!({"hang": true}));
    assert!(status == 1 && stalled["ended"].as_str().unwrap().contains("stopped answering"));
}

#[test]
fn the_judge_sees_what_the_envelope_does_not_show() {
    let dir = TestDir::new();
    let rule = json!({"line": r#"*"id":1000001,*"#, "replace": ["inputSchema", "schema"]});
    dir.wrap("faulty", json!({"output": [rule]}));
    let line = "--time 1ms --concurrency 1 -- mock-server faulty";
    let (status, found) = figures(&dir, line);
    assert_eq!((status, &found["findings"][0]["outcome"]), (1, &json!("fail")), "{found}");
    assert_eq!(figures(&dir, &format!("--skip tools/* {line}")).0, 0);
}

#[test]
fn a_comparison_fails_past_its_threshold() {
    let dir = TestDir::new();
    let (_, mut saved) = figures(&dir, &format!("{SHORT} --reference"));
    let mut compare = |per_second: f64, microseconds: f64| {
        saved["stages"][0]["per_second"] = per_second.into();
        for measure in ["p50", "p99"] {
            saved["stages"][0]["latency_us"][measure] = microseconds.into();
        }
        dir.write("saved.json", as_on_windows(&format!("{saved:#}")));
        figures(&dir, "--time 1ms --compare saved.json --threshold 50 --reference").0
    };
    assert_eq!([compare(1e-3, 1e9), compare(1e12, 1e9), compare(1e-3, 1e-3)], [0, 1, 1]);
    let refused = |flags| refusal(&dir, &format!("--compare saved.json {flags} --reference"));
    assert!(refused("--concurrency 7").contains("no figures for 7 in flight"));
    assert!(refused("--revision 2025-11-25").contains("it measured tools/list, 2026-07-28"));
    dir.write("saved.json", r#"{"format": 2}"#);
    assert!(refused("").contains("format 2"));
}

#[test]
fn the_text_and_the_page_have_charts() {
    let dir = TestDir::new();
    let ran = dir.run(&format!("bench {SHORT} --report html=out/bench.html --reference"));
    assert!(ran.stdout.contains("p99.9") && ran.stdout.contains('█'), "{}", ran.stdout);
    assert!(dir.read("out/bench.html").contains("<rect"));
}

#[test]
fn what_may_not_be_loaded_is_refused() {
    let dir = TestDir::new();
    assert!(refusal(&dir, "--url http://mcp.invalid/mcp").contains("--allow-remote"));
    assert!(refusal(&dir, "--call absent --reference").contains("no tool `absent`"));
    let hints = [r#""readOnlyHint":true"#, r#""readOnlyHint":false"#];
    dir.wrap("writing", json!({"output": [{"replace": hints}]}));
    assert!(
        refusal(&dir, &format!("--call {ASKING} -- mock-server writing")).contains("--allow-tool")
    );
}
