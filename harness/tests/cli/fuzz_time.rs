//! `fuzz` keeps to its time, and fails nothing on a server that is only slow.

use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

/// The exit status and the report. The server's input is kept in `seen`.
fn fuzz(dir: &TestDir, flags: &str, mut script: Value) -> (i32, Value) {
    (script["tools"], script["log"]) = (json!([tool("count")]), json!("seen"));
    let server = dir.mock("server", script);
    dir.write("assay.toml", "sandbox.allow = ['.']");
    let ran = dir.run(&format!("fuzz --format json --revision 2025-11-25 {flags} -- {server}"));
    (ran.status, ran.json())
}

fn calls_read(dir: &TestDir) -> usize {
    dir.read("seen").matches(r#""name":"count""#).count()
}

#[test]
fn a_slow_start_takes_none_of_the_time() {
    let (status, report) = fuzz(&TestDir::new(), "--time 2s", json!({"start_ms": 2500}));
    assert!(status == 0 && report["cases"].as_u64() > Some(0), "{report:#}");
}

#[test]
fn a_healthy_server_is_not_started_again_for_false_leads() {
    let starts = |cases: u32| {
        let dir = TestDir::new();
        dir.script(
            "start",
            json!({"tools": [tool("count")], "start": {"append": ["starts", "."]}}),
        );
        assert_eq!(
            dir.run(&format!("fuzz --cases {cases} --sandbox-allow . -- mock-server start")).status,
            0
        );
        dir.read("starts").len()
    };
    assert_eq!(starts(3000), starts(1));
}

#[test]
fn a_run_without_a_case_is_not_green() {
    let (status, report) = fuzz(&TestDir::new(), "--cases 1 --shard 2/2", json!({}));
    assert_eq!((status, &report["cases"]), (2, &json!(0)));
    assert!(report["incomplete"].as_str().expect("a cause").starts_with("no case"));
}

#[test]
fn a_slow_tool_is_sent_no_more_calls_than_fit_into_the_time() {
    let dir = TestDir::new();
    let rules = json!([{"when": call_of("count"), "sleep_ms": 500}]);
    let (status, report) = fuzz(&dir, "--time 3s", json!({"rules": rules}));
    // The first window of a run holds about fifty, and a busy machine only lowers the number.
    assert!(status == 0 && (1..=12).contains(&calls_read(&dir)), "{report:#}");
}

#[test]
fn a_wait_that_outlasts_the_run_is_cut_and_judges_nothing() {
    let dir = TestDir::new();
    // The tool is quick until the first full window, whose calls would take most of a minute.
    let note = ["slow", "${PID} "];
    let rules = json!([{"when": call_of("count"), "after": 1, "sleep_ms": 800, "append": note}]);
    let flags = "--time 2s --timeout 2s --no-sandbox";
    let (status, report) = fuzz(&dir, flags, json!({"rules": rules}));
    // The time and two timeouts hold eight such calls, on each of the processes that run at once.
    let slow = dir.read("slow");
    let pids = || slow.split_whitespace();
    let most = pids().map(|pid| pids().filter(|it| *it == pid).count()).max();
    assert!(status == 0 && matches!(most, Some(1..=16)), "{slow}: {report:#}");
}

#[test]
fn a_distant_or_sequential_server_draws_no_finding() {
    for rule in [json!({"delay_ms": 600}), json!({"sleep_ms": 300})] {
        let dir = TestDir::new();
        let (status, report) = fuzz(&dir, "--time 5s --strict", json!({"rules": [rule]}));
        assert!(status == 0 && calls_read(&dir) > 0, "{rule}: {report:#}");
    }
}

#[test]
fn jobs_do_not_start_a_server_twice_that_allows_one_instance() {
    let free = std::net::UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.local_addr());
    let script = json!({"port": free.expect("a free port").port()});
    let (status, report) = fuzz(&TestDir::new(), "--cases 300 --jobs 2 --strict", script);
    assert_eq!((status, &report["cases"]), (0, &json!(300)), "{report:#}");
}

#[test]
fn a_wrong_reply_is_confirmed_while_the_same_process_goes_on() {
    let dir = TestDir::new();
    let wrong = json!({"content": [], "structuredContent": {"count": "two"}});
    let rules =
        json!([{"when": call_of("count"), "result": wrong, "append": ["calls", "${PID} "]}]);
    let (status, report) = fuzz(&dir, "--time 1s --no-sandbox", json!({"rules": rules}));
    let results = report["results"].as_array().expect("results");
    let found = results.iter().find(|result| result["rule"] == "tools/structured-output");
    assert!(status == 1 && found.is_some_and(|it| it["repeats"] == true), "{report:#}");
    let calls = dir.read("calls");
    let first = calls.split(' ').next();
    let own = calls.split(' ').filter(|pid| Some(*pid) == first).count();
    assert!(own > 1 && own < calls.split_whitespace().count(), "{calls}");
    assert_eq!(dir.run("replay assay-findings -- mock-server server.json").status, 1);
}
