//! Servers that answer 429 or 503.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::http::{mock, send, serve_bare};
use crate::report::each;
use crate::test_dir::TestDir;

const PING: &str = concat!(
    "mcp-assay transcript 1\nrevision 2025-11-25\n",
    r#"> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","#,
    r#""capabilities":{},"clientInfo":{"name":"a","version":"1"}}}"#,
    "\n< {\"id\":1,\"result\":{}}\n",
    "> {\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n",
    "> {\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"ping\"}\n< {\"id\":2,\"result\":{}}\n",
);

/// A bare server that gives `status` to the requests that `refuses` picks, by number and body.
fn limited(status: &'static str, refuses: fn(usize, &Value) -> bool) -> String {
    let mut count = 0;
    mock(move |line, request, client| {
        count += 1;
        match refuses(count, request) {
            true => send(client, status, "<html>"),
            false => serve_bare(line, request, client),
        }
    })
}

fn dir() -> TestDir {
    let dir = TestDir::new();
    dir.write("ping.assay", PING);
    dir
}

#[test]
fn a_limiter_changes_no_verdict() {
    let outcomes = |url: String| {
        let ran = dir().run(&format!("check --format json --only 'jsonrpc/*' --url {url}"));
        (ran.status, ["rule", "outcome"].map(|field| each(&ran.results(), field)))
    };
    let unlimited = outcomes(limited("", |_, _| false));
    for status in ["429 Slow down", "503 Busy\r\nretry-after: 0.01"] {
        assert_eq!(outcomes(limited(status, |count, _| count % 7 == 1)), unlimited, "{status}");
    }
}

#[test]
fn every_command_outlasts_a_limiter() {
    let url = limited("503 Busy\r\nretry-after: 0.01", |count, _| count % 4 == 1);
    for command in ["replay ping.assay", "inspect", "fuzz --cases 40 --only 'jsonrpc/answered'"] {
        let ran = dir().run(&format!("{command} --url {url}"));
        assert_eq!(ran.status, 0, "{command}: {}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn the_wait_that_is_asked_for_is_kept_and_is_no_silence() {
    let until = "date: Tue, 01 Jan 2030 00:00:00 GMT\r\nretry-after: Tue, 01 Jan 2030 00:00:03 GMT";
    let runs = ["retry-after: 3", until].map(|header| {
        std::thread::spawn(move || {
            let ((seen, times), mut is_first) = (mpsc::channel(), true);
            let url = mock(move |line, request, client| {
                let is_awaited = request["method"] == "ping" && request["id"] == 2;
                if is_awaited {
                    let _ = seen.send(Instant::now());
                }
                match is_awaited && std::mem::take(&mut is_first) {
                    true => send(client, &format!("429 Slow down\r\n{header}"), ""),
                    false => serve_bare(line, request, client),
                }
            });
            let ran = dir().run(&format!("replay ping.assay --strict --timeout 2s --url {url}"));
            assert!(ran.status == 0 && ran.stdout.contains("1 passed"), "{}", ran.stdout);
            let times: Vec<_> = times.try_iter().collect();
            assert!(times[1] - times[0] >= Duration::from_secs(3));
        })
    });
    runs.into_iter().for_each(|run| run.join().unwrap());
}

#[test]
fn a_server_that_goes_on_refusing_is_explained_once_and_is_not_green() {
    let always: fn(usize, &Value) -> bool = |_, _| true;
    let later: fn(usize, &Value) -> bool = |count, _| count > 30;
    let (brief, long) = ("503 Busy\r\nretry-after: 0.01", "429 Slow down\r\nretry-after: 86400");
    for (command, status, refuses) in [
        ("check", brief, later),
        ("check", long, later),
        ("fuzz --cases 500", brief, later),
        ("check", brief, always),
        ("fuzz", long, always),
        ("inspect", brief, always),
        ("replay ping.assay", brief, always),
        ("bench", brief, always),
    ] {
        let ran = dir().run(&format!("{command} --url {}", limited(status, refuses)));
        let said = ran.said();
        assert_eq!(ran.status, 2, "{command}: {said}");
        assert!(said.contains(&format!("kept answering with status {}", &status[..3])), "{said}");
    }
}

#[test]
fn an_input_that_is_always_put_off_neither_fails_nor_passes() {
    let url = limited("503 Busy\r\nretry-after: 0.01", |_, request| request["id"] == "");
    let only = "--only jsonrpc/string-id --only jsonrpc/answered";
    let ran = dir().run(&format!("check --format json {only} --url {url}"));
    assert_eq!((ran.status, ran.findings()), (0, vec![]));
    assert!(ran.stdout.contains("status 503 were not judged"), "{}", ran.stdout);

    let url = mock(|line, request, client| match line.starts_with("GET") {
        true => send(client, "503 Busy\r\nretry-after: 0.01", ""),
        false => serve_bare(line, request, client),
    });
    let ran = dir().run(&format!("check --format json --only http/get-stream --url {url}"));
    assert!(ran.stdout.contains(r#""outcome": "skip""#), "{}", ran.said());
}

#[test]
fn a_transcript_whose_request_is_always_put_off_proves_nothing() {
    let get = PING.replace(r#""method":"ping""#, r#""method":"prompts/get","params":{"name":"a"}"#);
    let unawaited = get.replace("< {\"id\":2,\"result\":{}}\n", "");
    for transcript in [PING, &get, &unawaited] {
        let url = limited("429 Slow down\r\nretry-after: 0.01", |_, request| {
            request["id"] == 2 && request["method"] != "initialize"
        });
        let dir = TestDir::new();
        dir.write("put-off.assay", transcript);
        let ran = dir.run(&format!("replay put-off.assay --url {url}"));
        let said = ran.said();
        assert!(ran.status == 2 && said.contains("429") && said.contains("0 failed"), "{said}");
    }
}

#[test]
fn bench_counts_a_refusal_and_keeps_the_pause() {
    // The ids of the load count up from a million, and the warm-up has at least the first.
    let url = limited("429 Slow down\r\nretry-after: 1", |_, request| {
        request["id"].as_u64().is_some_and(|id| (1_000_002..2_000_000).contains(&id))
    });
    let flags = "--transcript ping.assay --time 100ms --concurrency 2 --format json";
    let ran = dir().run(&format!("bench {flags} --url {url}"));
    let figures = ran.json();
    let causes = &figures["stages"][0]["causes"];
    assert_eq!((&causes[0]["cause"], &causes[0]["count"]), (&json!("status 429"), &json!(2)));
    assert_eq!(figures["findings"], json!([]));
}
