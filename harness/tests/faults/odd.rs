//! Servers that are odd but legal. A whole check of each finds only what is listed beside it.

use std::io::Write;
use std::net::UdpSocket;
use std::sync::mpsc;
use std::thread::sleep;
use std::time::Duration;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::fault::{LEGACY, MODERN, findings, report};
use crate::slips::{is_modern, is_request, lose, remove, rewrite};
use crate::tap::{Tap, answer, die_on, edit, error, write, write_bytes};

const BOTH: &[&str] = &[MODERN, LEGACY];
/// Names a free port, which a server can hold to keep its twins out.
const ADDRESS_FILE: &str = "address";

struct Odd {
    what: &'static str,
    /// The revisions that a check must find.
    speaks: &'static [&'static str],
    /// The rules that may warn of it or, for a death, fail it.
    deserves: &'static [&'static str],
    serve: fn(),
}

const fn legal(what: &'static str, serve: fn()) -> Odd {
    Odd { what, speaks: BOTH, deserves: &[], serve }
}

const SERVERS: &[Odd] = &[
    legal("replies_out_of_order", out_of_order),
    Odd { deserves: &["cancel/running"], ..legal("sequential_and_slow", sequential) },
    legal("silent_on_bad_lines", || lose(|_, message| !message.is_object())),
    Odd {
        speaks: &[LEGACY],
        ..legal("asks_for_roots_to_serve_an_early_request", || {
            let mut has_begun = false;
            answer(move |request| {
                has_begun |= request["params"]["capabilities"].is_object();
                if request["method"] == "tools/list" && !has_begun && !is_modern(request) {
                    write(&json!({"jsonrpc": "2.0", "id": "early", "method": "roots/list"}));
                }
                is_modern(request).then(|| error(-32601))
            });
        })
    },
    legal("null_id_for_bad_lines", || {
        edit(|_, reply| {
            if reply.get("error").is_some() && reply.get("id").is_none() {
                reply["id"] = Value::Null;
            }
        });
    }),
    Odd {
        speaks: &[LEGACY],
        ..legal("ignores_discovery", || lose(|_, message| is_modern(message)))
    },
    Odd {
        speaks: &[LEGACY],
        deserves: &["lifecycle/discover-first"],
        ..legal("dies_on_discovery", || die_on(|_, message| is_modern(message)))
    },
    legal(crate::task_server::NAME, || crate::task_server::serve(|_, _| {})),
    legal("refuses_members_that_a_task_method_lacks", || {
        crate::slips::refuse(-32602, |request| {
            let takes_none =
                request["method"] == "tasks/get" || request["method"] == "tasks/cancel";
            takes_none && request["params"].get("inputResponses").is_some()
        });
    }),
    legal("elicits_by_url", || crate::questions::send_to("http://localhost:8080/connect?state=a")),
    legal("icons_and_own_metadata", || {
        crate::slips::edit_entries("tools/list", "tools", |tool| {
            tool["icons"] =
                json!([{"src": "data:image/png;base64,AA==", "sizes": ["48x48", "any"]}]);
            tool["_meta"] = json!({"vendor/hint": {"_inner": 1}, "com.example/a.b": 1});
        });
    }),
    legal("locked_to_one_era", locked_to_one_era),
    Odd { speaks: &["2024-11-05"], ..legal("oldest_only", oldest_only) },
    Odd { speaks: &[MODERN], ..legal("modern_only", modern_only) },
    legal("slow_to_start", || {
        sleep(Duration::from_millis(500));
        Tap::default().serve();
    }),
    legal("refuses_long_lines", || {
        let on_input = Box::new(|line: Vec<u8>, _: &Value| {
            if line.len() > 100_000 {
                write(&json!({"jsonrpc": "2.0", "id": null, "error": error(-32600)["error"]}));
                return None;
            }
            Some(line)
        });
        Tap { on_input, ..Tap::default() }.serve();
    }),
    legal("chatty_on_stderr", || {
        let noise = "ERROR \u{1b}[31mnot really\u{1b}[0m\n".repeat(300);
        edit(move |_, _| _ = std::io::stderr().write_all(noise.as_bytes()));
    }),
    legal("pings_of_its_own", || {
        let mut count = 0;
        rewrite(move |request, message| {
            // Its ids collide with the client's, which is legal: each side has its own.
            if request["method"] == "tools/call" && !is_modern(request) {
                count += 1;
                write(&json!({"jsonrpc": "2.0", "id": 100 + count, "method": "ping"}));
            }
            write(&message);
        });
    }),
    legal("single_instance", || {
        let address = std::fs::read_to_string(ADDRESS_FILE).expect("an address");
        let Ok(_held) = UdpSocket::bind(address) else {
            eprintln!("Another instance is running.");
            std::process::exit(1);
        };
        Tap::default().serve();
    }),
    legal("writes_in_pieces_with_crlf", || {
        rewrite(|_, message| {
            let line = format!(" {message}\r\n");
            line.as_bytes().chunks(line.len().div_ceil(3)).for_each(write_bytes);
        });
    }),
    legal("adds_members_of_its_own", || {
        edit(|request, reply| {
            if let Some(result) = reply.get_mut("result").filter(|result| result.is_object()) {
                result["_meta"]["com.example/trace"] = json!([1]);
                if request["method"] != "ping" {
                    result["vendor"] = json!({"a": null});
                }
            }
        });
    }),
];

/// The long probes, which have legal servers of their own.
const LONG_PROBES: [&str; 8] = [
    "state/*",
    "path/*",
    "data/*",
    "annotations/*",
    "concurrency/*",
    "leaks/*",
    "tools/runtime-error",
    "tools/injection",
];

pub fn trials() -> impl Iterator<Item = Trial> {
    SERVERS.iter().flat_map(|odd| {
        let skips: Vec<_> = LONG_PROBES.iter().flat_map(|rule| ["--skip", rule]).collect();
        let quick = Trial::test(format!("odd::{}", odd.what), move || draws_nothing(odd, &skips));
        let whole = Trial::test(format!("alone::odd::{}", odd.what), || draws_nothing(odd, &[]));
        [quick, whole.with_ignored_flag(true)]
    })
}

fn draws_nothing(odd: &Odd, flags: &[&str]) -> Result<(), libtest_mimic::Failed> {
    let folder = tempfile::tempdir()?;
    let free = UdpSocket::bind("127.0.0.1:0")?.local_addr()?;
    std::fs::write(folder.path().join(ADDRESS_FILE), free.to_string())?;
    let check = [&["check", "--allow-tool", "*", "--timeout", "5s"], flags].concat();
    let report = report(folder.path(), &check, odd.what);
    let mut undeserved = findings(&report);
    undeserved.retain(|(rule, _)| !odd.deserves.contains(&rule.as_str()));
    assert!(undeserved.is_empty(), "{undeserved:#?}");
    assert_eq!(report["revisions"], json!(odd.speaks));
    let results = report["results"].as_array().into_iter().flatten();
    // Some fixtures fail on purpose, and each of those has a skip of its own.
    let of_all = results.filter(|result| result["tool"].is_null());
    let calls: Vec<_> = of_all.filter(|result| result["rule"] == "tools/call").collect();
    assert!(calls.iter().all(|result| result["outcome"] == "pass"), "{calls:#?}");
    Ok(())
}

pub fn serve(name: &str) {
    let odd = SERVERS.iter().find(|odd| odd.what == name);
    (odd.unwrap_or_else(|| panic!("no server is called {name}")).serve)();
}

/// Each reply waits a moment, and any that is ready by then overtakes it.
fn out_of_order() {
    let (queue, ready) = mpsc::channel::<Value>();
    let writer = std::thread::spawn(move || {
        while let Ok(first) = ready.recv() {
            let is_reply = |message: &Value| message.get("method").is_none();
            let wait = Duration::from_millis(if is_reply(&first) { 2 } else { 0 });
            match ready.recv_timeout(wait) {
                Ok(second) if is_reply(&first) && is_reply(&second) => {
                    [second, first].iter().for_each(write)
                }
                second => [Some(first), second.ok()].iter().flatten().for_each(write),
            }
        }
    });
    rewrite(move |_, message| _ = queue.send(message));
    writer.join().expect("no panic");
}

/// Reads nothing more while a call runs, unless that call waits for the client.
fn sequential() {
    let (finished, resume) = mpsc::channel();
    let on_input = Box::new({
        let mut is_busy = false;
        move |line, message: &Value| {
            if std::mem::take(&mut is_busy) {
                let _ = resume.recv_timeout(Duration::from_secs(1));
            }
            resume.try_iter().for_each(drop);
            is_busy = is_request(message) && message["method"] == "tools/call";
            Some(line)
        }
    });
    let on_output = Box::new(move |request: &Value, message: Value| {
        sleep(Duration::from_millis(1));
        write(&message);
        if request["method"] == "tools/call" || is_request(&message) {
            let _ = finished.send(());
        }
    });
    Tap { on_input, on_output, ..Tap::default() }.serve();
}

fn locked_to_one_era() {
    let mut era = None;
    answer(move |request| {
        let opens =
            is_request(request) && (is_modern(request) || request["method"] == "initialize");
        let is_other = opens && *era.get_or_insert(is_modern(request)) != is_modern(request);
        is_other.then(|| error(-32600))
    });
}

fn oldest_only() {
    let on_input = Box::new(|line, message: &Value| {
        if !is_modern(message) && !message["params"]["protocolVersion"].is_string() {
            return Some(line);
        }
        let mut message = message.clone();
        match message["params"].get_mut("protocolVersion") {
            Some(version) => *version = "2024-11-05".into(),
            None => _ = remove(&mut message["params"], "_meta"),
        }
        Some(message.to_string().into_bytes())
    });
    Tap { on_input, ..Tap::default() }.serve();
}

fn modern_only() {
    answer(|request| {
        let mut refusal = error(-32602);
        refusal["error"]["message"] = format!("Only {MODERN} is served.").into();
        (is_request(request) && !is_modern(request)).then_some(refusal)
    });
}
