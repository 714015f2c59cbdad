//! A hostile or merely huge server gets a verdict in bounded memory, and leaves no process.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::test_dir::{PROGRAM, TestDir};

/// What a case's script can use. It may define `opened`, `list` and `call` anew before `serve`.
const PRELUDE: &str = r#"
repeat() { yes "$2" | head -n "$1" | tr -d '\n'; }
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
tool() {
  printf '{"name":"%s","description":"%s","annotations":{"readOnlyHint":true},"inputSchema":%s}' \
    "$1" "$2" "${3:-"$object"}"
}
object='{"type":"object"}'
opened() { :; }
list() { reply "\"result\":{\"tools\":[$(tool one)]}"; }
call() { reply '"result":{"content":[]}'; }
serve() {
  while read -r line; do
    id=${line#*'"id":'}; id=${id%%,*}
    case $line in
      *'"initialize"'*) reply '"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}' ;;
      *'"notifications/initialized"'*) opened ;;
      *'"ping"'*) reply '"result":{}' ;;
      *'"tools/list"'*) list ;;
      *'"tools/call"'*) call ;;
      *'"id":'*'"method"'*) reply '"error":{"code":-32601,"message":"Unknown"}' ;;
    esac
  done
}
"#;

const NOTES: &str = r#"yes '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'"#;
const REQUESTS: &str =
    r#"yes "{\"jsonrpc\":\"2.0\",\"id\":\"$(repeat 1000 x)\",\"method\":\"ping\"}""#;
const ENDLESS_LINE: &str = "cat /dev/zero";
const UNJUDGED: &str = "nested too deeply or had too many values";

/// Runs `check`, and asserts on its status and on what it says. On Linux, asking for more than
/// 256 MiB aborts it. Every process that it starts inherits the output as descriptor 9, so the
/// output ends only when the last of them has.
#[track_caller]
fn assert_check(dir: &TestDir, flags: &str, status: i32, said: &str) {
    let script = format!(r#"ulimit -d 262144; exec "$0" check --jobs 2 {flags} 2>&1 9>&1"#);
    let mut run = dir
        .program("sh")
        .args(["-c", &script, PROGRAM])
        .stdout(Stdio::piped())
        .spawn()
        .expect("a shell");
    let (mut output, (closed, all_closed)) = (run.stdout.take().expect("a pipe"), mpsc::channel());
    thread::spawn(move || closed.send(io::read_to_string(&mut output)));
    let code = run.wait().expect("it ends").code();
    let shown =
        all_closed.recv_timeout(Duration::from_secs(10)).expect("no process outlives the run");
    let shown = shown.expect("text");
    assert!(code == Some(status) && shown.contains(said), "{flags}\n{shown}");
}

#[track_caller]
fn assert_verdict(script: &str, flags: &str, status: i32, said: &str) {
    let dir = TestDir::new();
    dir.write("mock", format!("{PRELUDE}{script}"));
    assert_check(&dir, &format!("{flags} -- sh mock"), status, said);
}

#[test]
fn a_server_that_never_opens_is_refused() {
    assert_verdict("exit 3", "", 2, "exited with status 3");
    assert_verdict("kill -9 $$", "", 2, "SIGKILL");
    assert_verdict(ENDLESS_LINE, "", 2, "more than 32 MiB");
    for script in ["sleep 60", "yes junk", "yes log >&2", NOTES, REQUESTS] {
        assert_verdict(script, "--timeout 50ms", 2, "did not answer `initialize`");
    }
}

#[test]
fn a_server_that_goes_bad_after_its_handshake_fails() {
    for script in ["sleep 60", "yes junk", "yes log >&2", NOTES, REQUESTS] {
        let script = format!("list() {{ {script}; }}; serve");
        let flags = "--only lifecycle/declared-capability --timeout 400ms";
        assert_verdict(&script, flags, 1, "stopped answering after `tools/list`");
    }
}

#[test]
fn a_server_that_fails_in_every_opening_is_soon_left_alone() {
    assert_verdict("opened() { exit 3; }; serve", "", 1, "kept failing right after its opening");
}

#[test]
fn an_endless_line_is_cut_off() {
    let script = format!("opened() {{ {ENDLESS_LINE}; }}; serve");
    assert_verdict(&script, "--only stdio/message-size", 0, "more than 32 MiB in one piece");
}

#[test]
fn long_lines_of_junk_are_not_kept() {
    let script = "list() { for _ in $(seq 16); do head -c 20000000 /dev/zero; echo; done; exit; }";
    let flags = "--only lifecycle/declared-capability --timeout 30s";
    assert_verdict(&format!("{script}; serve"), flags, 1, "exited with status 0");
}

#[test]
fn a_message_that_is_too_deep_or_has_too_many_values_is_noted() {
    let results = [
        r#"reply "\"result\":{\"tools\":$(repeat 200000 [)$(repeat 200000 ])}""#,
        r#"reply "\"result\":{\"tools\":[$(repeat 500000 '{"a":0},')0]}""#,
        r#"echo "[$(repeat 500000 '{"id":0},')0]"; reply '"result":{"tools":[]}'"#,
    ];
    for result in results {
        assert_verdict(&format!("list() {{ {result}; }}; serve"), "--only tools/name", 0, UNJUDGED);
    }
}

#[test]
fn a_list_without_an_end_is_left() {
    // The size of each page's description and cursor.
    for (description, cursor) in [(0, 0), (1_000_000, 0), (0, 100_000)] {
        let script = format!(
            r#"text=$(repeat {description} x); padding=$(repeat {cursor} x)
               list() {{
                 printf '{{"jsonrpc":"2.0","id":%s,"result":{{"tools":[' "$id"; tool "t$id" "$text"
                 printf '],"nextCursor":"%s"}}}}\n' "$id-$padding"
               }}
               serve"#
        );
        assert_verdict(&script, "--only pagination/ends", 0, "`tools/list` has not ended after");
    }
}

#[test]
fn a_schema_that_explodes_is_not_applied() {
    let twice = |n: u32| {
        let next = serde_json::json!({"$ref": format!("#/$defs/{}", n + 1)});
        (n.to_string(), serde_json::json!({"allOf": [next, next]}))
    };
    let last = ("40".to_owned(), true.into());
    let definitions: serde_json::Map<_, _> = (0..40).map(twice).chain([last]).collect();
    let schema = serde_json::json!({"type": "object", "$ref": "#/$defs/0", "$defs": definitions});
    let script =
        format!(r#"list() {{ reply "\"result\":{{\"tools\":[$(tool one '' '{schema}')]}}"; }}"#);
    assert_verdict(
        &format!("{script}; serve"),
        "--only tools/input-schema",
        0,
        "cannot be applied",
    );
}

#[test]
fn a_server_that_ignores_sigterm_is_killed_with_its_children() {
    let script = "trap '' TERM; sleep 60 & serve; wait";
    assert_verdict(script, "--only lifecycle/ping", 0, "1 passed");
}

#[test]
fn two_thousand_tools_and_large_results_work() {
    let many = r#"tools=$(for n in $(seq 1999); do tool "t$n"; printf ,; done; tool last)
                  list() { reply "\"result\":{\"tools\":[$tools]}"; }; serve"#;
    assert_verdict(many, "--only tools/name --strict --timeout 30s", 0, "1 passed");
    let large = r#"text=$(head -c 8388608 /dev/zero | tr '\0' x)
                   call() { reply "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$text\"}]}"; }; serve"#;
    assert_verdict(large, "--only tools/call --strict --timeout 30s", 0, "1 passed");
}

#[test]
fn a_stream_that_drips_does_not_put_off_the_timeout() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--timeout 100ms --url http://{}/mcp", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let mut next = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: ";
                while stream.write_all(next.as_bytes()).is_ok() {
                    next = " ";
                    thread::sleep(Duration::from_millis(10));
                }
            });
        }
    });
    assert_check(&TestDir::new(), &flags, 2, "did not answer `initialize` in time");
}
