use serde_json::{Value, json};

use crate::desk::{Desk, as_on_windows};

const ASKING: &str = "choose_openai_api_key_setup";
/// However slow the machine, a stage begins as many operations as it keeps in flight.
const SHORT: &str = "--time 1ms --concurrency 100";
const HTTP: &str = "--url http://127.0.0.1:{port}/mcp -- sh listening {port}";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("listening", r#"exec "$ASSAY" reference-server --fixtures --http "127.0.0.1:$1""#);
    desk
}

fn figures(desk: &Desk, line: &str) -> (i32, Value) {
    let ran = desk.run(&format!("bench --format json {line}"));
    (ran.status, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr)))
}

fn refusal(desk: &Desk, line: &str) -> String {
    let ran = desk.run(&format!("bench {line}"));
    assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{line}");
    ran.stderr
}

/// Runs a server that does `instead` in place of its fiftieth reply under load.
fn with_fault(instead: &str) -> (i32, Value) {
    let desk = desk();
    let filter = format!(
        r#""$ASSAY" reference-server | while IFS= read -r line; do
             case $line in *'"id":1000050,'*) {instead};; *) printf '%s\n' "$line";; esac
           done"#
    );
    desk.write("faulty", filter);
    figures(&desk, &format!("{SHORT} --timeout 2s --env API_KEY=sk-secret-key -- sh faulty"))
}

fn causes(figures: &Value) -> Vec<(&str, u64)> {
    let causes = figures["stages"][0]["causes"].as_array().expect("causes").iter();
    causes.filter_map(|it| it["cause"].as_str().zip(it["count"].as_u64())).collect()
}

#[test]
fn every_operation_runs_clean_in_both_eras_on_both_transports() {
    let desk = desk();
    for target in ["-- sh healthy", HTTP] {
        for revision in ["2025-11-25", "2026-07-28"] {
            for operation in ["", "--call test_simple_text", &format!("--flow {ASKING}")] {
                let flags = format!("{SHORT} --allow-tool * --revision {revision} {operation}");
                let (status, figures) = figures(&desk, &format!("{flags} {target}"));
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
    let desk = desk();
    let (_, call) = figures(&desk, &format!("{SHORT} --call {ASKING} -- sh watched"));
    assert!(call["notes"][0].as_str().unwrap().contains("--flow"));
    assert!(!desk.read("seen").contains("requestState"));
    figures(&desk, &format!("{SHORT} --flow {ASKING} -- sh watched"));
    assert!(desk.read("seen").matches("requestState").count() > 50);
}

#[test]
fn a_fixed_rate_begins_exactly_what_is_due() {
    let (status, figures) = figures(&desk(), "--time 100ms --rate 50,200 --reference");
    let completed = [0, 1].map(|stage| figures["stages"][stage]["completed"].clone());
    assert_eq!((status, completed), (0, [json!(5), json!(20)]));
}

#[test]
fn a_transcript_carries_its_captures_and_is_held_to_its_patterns() {
    let desk = desk();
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
    desk.write("flow.assay", &text);
    for target in ["--reference", HTTP] {
        let (status, figures) =
            figures(&desk, &format!("{SHORT} --transcript flow.assay {target}"));
        assert_eq!(status, 0, "{figures}");
    }
    let line = "--time 1ms --transcript flow.assay --reference";
    desk.write("flow.assay", format!("{text}< {{\"id\":2,\"result\":{{\"a\":1}}}}\n"));
    assert!(refusal(&desk, line).contains("/result/a is absent"));
    desk.write("flow.assay", format!("{text}restart\n"));
    assert!(refusal(&desk, line).contains("`restart` cannot be repeated"));
    desk.write("assay.toml", format!("[tools.{ASKING}]\nallow = false\n"));
    assert!(refusal(&desk, line).contains("forbids"));
}

#[test]
fn each_kind_of_error_is_counted_as_one() {
    let reply = |members: &str| format!(r#"echo '{{"jsonrpc":"2.0",{members}}}'"#);
    for (instead, expected) in [
        (reply(r#""id":1000050,"error":{"code":-1,"message":"sk-secret-key"}"#), &["error -1"][..]),
        (reply(r#""id":1000050,"result":{"isError":true}"#), &["`isError`"]),
        (reply(r#""id":"1000050","result":{}"#), &["a reply with a wrong id", "no reply"]),
        (":".to_owned(), &["no reply"]),
    ] {
        let (status, figures) = with_fault(&instead);
        let causes = causes(&figures);
        assert_eq!((status, &figures["ended"]), (1, &Value::Null), "{figures}");
        assert_eq!(causes, Vec::from_iter(expected.iter().map(|cause| (*cause, 1))), "{figures}");
        assert!(!figures.to_string().contains("sk-secret-key"));
    }
}

#[test]
fn a_tool_that_only_fails_is_not_measured() {
    for target in ["-- sh healthy", HTTP] {
        let line = format!("--time 1ms --call test_error_handling --allow-tool * {target}");
        assert!(refusal(&desk(), &line).contains("the first failure: `isError`"));
    }
}

#[test]
fn a_death_or_a_stall_ends_the_run() {
    let (status, died) = with_fault("echo 'out of memory' >&2; kill -9 0");
    let ended = died["ended"].as_str().unwrap();
    assert!(status == 1 && ended.contains("SIGKILL") && ended.contains("out of memory"), "{died}");
    let (status, stalled) = with_fault("sleep 60");
    assert!(status == 1 && stalled["ended"].as_str().unwrap().contains("stopped answering"));
}

#[test]
fn the_judge_sees_what_the_envelope_does_not_show() {
    let desk = desk();
    let filter = r#""$ASSAY" reference-server | while IFS= read -r line; do
        printf '%s\n' "$line" | sed '/"id":1000001,/s/"inputSchema"/"schema"/'; done"#;
    desk.write("faulty", filter);
    let line = "--time 1ms --concurrency 1 -- sh faulty";
    let (status, found) = figures(&desk, line);
    assert_eq!((status, &found["findings"][0]["outcome"]), (1, &json!("fail")), "{found}");
    assert_eq!(figures(&desk, &format!("--skip tools/* {line}")).0, 0);
}

#[test]
fn a_comparison_fails_past_its_threshold() {
    let desk = desk();
    let (_, mut saved) = figures(&desk, &format!("{SHORT} --reference"));
    let mut compare = |per_second: f64, microseconds: f64| {
        saved["stages"][0]["per_second"] = per_second.into();
        for measure in ["p50", "p99"] {
            saved["stages"][0]["latency_us"][measure] = microseconds.into();
        }
        desk.write("saved.json", as_on_windows(&format!("{saved:#}")));
        figures(&desk, "--time 1ms --compare saved.json --threshold 50 --reference").0
    };
    assert_eq!([compare(1e-3, 1e9), compare(1e12, 1e9), compare(1e-3, 1e-3)], [0, 1, 1]);
    let refused = |flags| refusal(&desk, &format!("--compare saved.json {flags} --reference"));
    assert!(refused("--concurrency 7").contains("no figures for 7 in flight"));
    assert!(refused("--revision 2025-11-25").contains("it measured tools/list, 2026-07-28"));
    desk.write("saved.json", r#"{"format": 2}"#);
    assert!(refused("").contains("format 2"));
}

#[test]
fn the_text_and_the_page_have_charts() {
    let desk = desk();
    let ran = desk.run(&format!("bench {SHORT} --report html=out/bench.html --reference"));
    assert!(ran.stdout.contains("p99.9") && ran.stdout.contains('█'), "{}", ran.stdout);
    assert!(desk.read("out/bench.html").contains("<rect"));
}

#[test]
fn what_may_not_be_loaded_is_refused() {
    let desk = desk();
    assert!(refusal(&desk, "--url http://mcp.invalid/mcp").contains("--allow-remote"));
    assert!(refusal(&desk, "--call absent --reference").contains("no tool `absent`"));
    let filter = r#""$ASSAY" reference-server | while IFS= read -r line; do
        printf '%s\n' "$line" | sed 's/"readOnlyHint":true/"readOnlyHint":false/g'; done"#;
    desk.write("writing", filter);
    assert!(refusal(&desk, &format!("--call {ASKING} -- sh writing")).contains("--allow-tool"));
}
