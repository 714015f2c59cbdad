//! Servers that resemble one with a fault, or whose one fault resembles several.

use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::Duration;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::fault::{LEGACY, findings, report};
use crate::slips::{own_tools, refusal, text};
use crate::subscriptions::notice;
use crate::tap::{Tap, edit, write};

struct Lookalike {
    what: &'static str,
    /// The rules that are checked.
    only: &'static str,
    /// The rule of each finding.
    draws: &'static [&'static str],
    serve: fn(),
}

const ASKS_FOR_ROOTS: Lookalike = Lookalike {
    what: "every_tool_asks_for_roots",
    only: "roots/declared",
    draws: &["roots/declared"],
    serve: || {
        let mut count = 0;
        own_tools(vec![tool("add", json!({})), tool("subtract", json!({}))], move |_| {
            count += 1;
            write(&json!({"jsonrpc": "2.0", "id": count, "method": "roots/list"}));
            text("Done.")
        });
    },
};

const SERVERS: &[Lookalike] = &[
    ASKS_FOR_ROOTS,
    Lookalike {
        what: "throws_whatever_its_arguments",
        only: "tools/invalid-arguments,tools/execution-error",
        draws: &["tools/execution-error"],
        serve: || {
            own_tools(
                vec![tool("get_page", json!({"title": {"type": "string"}}))],
                |_| json!({"error": {"code": -32603, "message": "getaddrinfo EAI_AGAIN a.invalid"}}),
            );
        },
    },
    Lookalike {
        what: "announces_updates_without_subscriptions",
        only: "tools/call,notifications/declared,subscriptions/unsubscribed",
        draws: &["notifications/declared"],
        serve: || {
            own_tools(vec![tool("add", json!({}))], |_| {
                write(&notice("notifications/resources/updated", json!({"uri": "test://sum"})));
                text("Done.")
            });
        },
    },
    Lookalike {
        what: "falls_back_on_a_default",
        only: "tools/failure-as-success,tools/reached",
        draws: &[],
        serve: || {
            own_tools(
                vec![tool("add_paragraph", json!({"style": {"type": "string"}}))],
                |params| {
                    let added = |it| {
                        text(&format!("Style '{it}' not found, paragraph added with default style"))
                    };
                    params["arguments"]["style"].as_str().map_or(refusal("Give a style."), added)
                },
            );
        },
    },
    Lookalike {
        what: "waits_long_unless_it_is_told_otherwise",
        only: "jsonrpc/answered,tools/call,tools/runtime-error",
        draws: &[],
        serve: || {
            let mut waits = tool("run_job", json!({"seconds": {"type": "number", "default": 30}}));
            waits["inputSchema"]["required"] = json!([]);
            own_tools(vec![waits], |params| {
                if params["arguments"].get("seconds").is_none() {
                    sleep(Duration::from_secs(30));
                }
                text("Done.")
            });
        },
    },
    Lookalike {
        what: "lists_its_reasons_on_lines_that_begin_with_at",
        only: "errors/message,jsonrpc/unknown-method",
        draws: &[],
        serve: || {
            edit(|_, reply| {
                if let Some(message) = reply.pointer_mut("/error/message") {
                    *message = "It needs:\n  at least one name\n  at most two paths".into();
                }
            });
        },
    },
    #[cfg(target_os = "linux")]
    Lookalike {
        what: "finishes_its_retries_before_it_exits",
        only: "tools/call,stdio/exit-at-end",
        draws: &[],
        serve: retries,
    },
];

fn tool(name: &str, properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().expect("an object").keys().collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "inputSchema": schema})
}

/// One call tries again and again to reach a port of its own, while the others are served.
fn retries() {
    let (calling, calls) = mpsc::channel::<()>();
    let on_input = Box::new(move |line, request: &Value| {
        if request["params"]["name"] != "test_simple_text" {
            return Some(line);
        }
        let calling = calling.clone();
        spawn(move || {
            let _held = calling;
            let closed = || TcpListener::bind("127.0.0.1:0")?.local_addr();
            while closed().and_then(TcpStream::connect).is_err() {
                sleep(Duration::from_millis(100));
            }
        });
        None
    });
    let tap = Tap { on_input, ..Tap::default() }.editing(|_, reply| {
        if let Some(Value::Array(tools)) = reply.pointer_mut("/result/tools") {
            tools.retain(|it| it["name"] == "test_simple_text" || it["name"] == "greet");
        }
    });
    tap.serve();
    let _ = calls.recv();
}

/// Says whether one of these servers has that name.
pub fn serve(name: &str) -> bool {
    SERVERS.iter().find(|it| it.what == name).map(|it| (it.serve)()).is_some()
}

pub fn trials() -> impl Iterator<Item = Trial> {
    let each = SERVERS.iter().map(|server| {
        Trial::test(format!("lookalike::{}", server.what), || {
            let report = server.check(tempfile::tempdir()?.path());
            let found = findings(&report);
            assert_eq!(Vec::from_iter(found.iter().map(|it| &it.0)), server.draws, "{found:#?}");
            Ok(())
        })
    });
    let known = Trial::test("lookalike::format_1_excuses_the_question_for_roots", || {
        let folder = tempfile::tempdir()?;
        let entry = format!(
            "rule = 'roots/declared'\nrevision = '{LEGACY}'\noutcome = 'fail'\nreason = 'later'"
        );
        std::fs::write(
            folder.path().join("assay-known.toml"),
            format!("format = 1\n[[failure]]\n{entry}"),
        )?;
        let results = &ASKS_FOR_ROOTS.check(folder.path())["results"];
        assert!(results[0]["known"] == "later" && results[1].is_null(), "{results:#}");
        Ok(())
    });
    each.chain([known])
}

impl Lookalike {
    fn check(&self, folder: &std::path::Path) -> Value {
        // Without a sandbox, the tools are called only if they are allowed.
        let allowed: &[_] = if cfg!(target_os = "linux") { &[] } else { &["--allow-tool", "*"] };
        // With one job, the probes share a process.
        let check = ["check", "--jobs", "1", "--only", self.only, "--revision", LEGACY];
        report(folder, &[&check[..], allowed].concat(), self.what)
    }
}
