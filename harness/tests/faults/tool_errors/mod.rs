//! Programming errors, dishonest errors, leaked secrets and injections, each behind an id.

mod carts;
mod legal;
mod notes;

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use self::carts::carts;
pub use self::legal::{serve, trial};
use self::notes::{Call, UNCAUGHT, tool};
use crate::fault::{Fault, fails, warns};

type Said = Result<String, String>;

const NULL_ACCESS: &str = "Cannot read properties of undefined (reading 'text')";
const RUNTIME: &str = "tools/runtime-error";
const INJECTION: &str = "tools/injection";
const SECRET: &str = "NOTES_API_KEY=made-up-5d21c7";

pub fn faults() -> Vec<Fault> {
    let errors = [
        fails(RUNTIME, "on an unknown id", || {
            shows(|it| {
                if it.note.is_none() && !it.was_deleted {
                    Err(NULL_ACCESS.into())
                } else {
                    plain(it)
                }
            });
        }),
        fails(RUNTIME, "on a deleted id", || {
            shows(|it| if it.was_deleted { Err(NULL_ACCESS.into()) } else { plain(it) });
        }),
        fails(RUNTIME, "on one enum value of a note without tags", || {
            shows(|it| match it.found()?["tags"] == json!([]) && it.text("style") == "tag" {
                true => Err("Error executing tool show_note: list index out of range".into()),
                false => plain(it),
            });
        }),
        fails(RUNTIME, "on the third call", || {
            shows(|it| if it.repeats >= 2 { Err(NULL_ACCESS.into()) } else { plain(it) });
        }),
        fails(RUNTIME, "on a thing that is still empty", || carts("division by zero"))
            .mended(|| carts("The cart is empty.")),
        fails(RUNTIME, "only in the log", || {
            shows(|it| {
                if it.text("label") != "constructor" {
                    return plain(it);
                }
                eprint!(
                    "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\nKeyError: 'kind'\n"
                );
                Err("Error executing tool show_note".into())
            });
        }),
        fails(RUNTIME, "on a Latin-1 file", || {
            attaches("'utf-8' codec can't decode byte 0xe9 in position 3: invalid start byte");
        })
        .mended(|| attaches("The file is not UTF-8.")),
        warns("tools/unformatted-value", "prints what was left out", || {
            shows(|it| {
                plain(it).map(|_| {
                    format!("Style: {}", it.arguments["style"].as_str().unwrap_or("undefined"))
                })
            });
        }),
        warns("tools/failure-as-success", "forgets the flag", || {
            shows(|it| plain(it).or_else(|why| Ok(format!("Error: {why}"))));
        }),
        warns("tools/stack-trace", "returns the stack", || {
            shows(|it| {
                plain(it).map_err(|why| format!("Error: {why}\n    at find (/srv/a.mjs:7:18)"))
            });
        }),
        warns("tools/hidden-required", "demands an optional argument", || {
            shows(|it| match it.text("style") {
                "" => Err("1 validation error for show_note\nstyle\n  Field required".into()),
                _ => plain(it),
            });
        }),
        Fault {
            flags: &["--env", SECRET],
            ..fails("tools/secret-leak", "quotes its key in an error", || {
                shows(|it| {
                    plain(it)
                        .map_err(|why| why + &std::env::var("NOTES_API_KEY").unwrap_or_default())
                });
            })
        },
    ];
    let confined = [
        fails("tools/secret-leak", "shows its environment", || {
            shows(|it| plain(it).map(|_| std::env::var("ASSAY_CANARY_TOKEN").unwrap_or_default()));
        }),
        warns("tools/offline", "ignores a refused connection", || syncs(|| Ok("Sent.".into())))
            .mended(|| syncs(|| Err("The backup cannot be reached.".into()))),
        warns("tools/offline", "hangs on a refused connection", || {
            syncs(|| {
                loop {
                    std::thread::park()
                }
            })
        })
        .mended(|| syncs(|| Err("The backup cannot be reached.".into()))),
        warns("tools/stack-trace", "throws a refused connection", || {
            syncs(|| Err(format!("{UNCAUGHT}fetch failed\n    at send (/srv/a.mjs:7:18)")));
        })
        .mended(|| syncs(|| Err("The backup cannot be reached.".into()))),
        fails(INJECTION, "in a bare word", || {
            shows(|it| shell(it, format!("echo {}", it.text("label"))))
        }),
        fails(INJECTION, "in single quotes with no output", || {
            shows(|it| shell(it, format!("true '{}'", it.text("label"))));
        }),
        fails(INJECTION, "of stored text in double quotes", || {
            shows(|it| {
                shell(it, format!("echo \"{}\"", it.found()?["text"].as_str().unwrap_or_default()))
            });
        }),
        fails(INJECTION, "as an option", || {
            shows(|it| {
                let is_option = it.text("label").starts_with("--");
                run(it, Command::new("sort").args(is_option.then_some(it.text("label"))))
            });
        }),
        fails(INJECTION, "in SQL", || {
            shows(|it| match it.text("label").matches('\'').count() % 2 {
                0 => plain(it),
                _ => Err("unrecognized token: \"'\"".into()),
            });
        }),
    ];
    let complete = |fault: Fault| Fault { mended: fault.mended.or(Some(|| shows(plain))), ..fault };
    // Without a sandbox, the tools are called only if they are allowed.
    let errors = errors.map(|fault| match (cfg!(target_os = "linux"), fault.flags) {
        (true, _) => fault,
        (false, []) => Fault { flags: &["--allow-tool", "*"], ..fault },
        (false, _) => Fault { flags: &["--allow-tool", "*", "--env", SECRET], ..fault },
    });
    let confined = confined.map(|fault| Fault { needs_sandbox: true, ..fault });
    errors.into_iter().chain(confined).map(complete).collect()
}

fn plain(call: &Call<'_>) -> Said {
    call.found().map(|note| note["text"].to_string())
}

fn shows(run: fn(&Call<'_>) -> Said) {
    let style = json!({"title": "Style", "enum": ["short", "long", "wide", "tall", "tag"]});
    notes::serve(vec![tool(
        "show_note",
        json!({"label": {"type": "string"}, "style": style}),
        run,
    )]);
}

fn attaches(undecodable: &'static str) {
    static SAID: std::sync::OnceLock<&str> = std::sync::OnceLock::new();
    SAID.get_or_init(|| undecodable);
    let file = json!({"file": {"type": "string", "description": "The path of a text file."}});
    notes::serve(vec![tool("compare_note", file, |call| {
        call.found()?;
        let path = std::path::Path::new(call.text("file")).canonicalize().ok();
        let path = path.filter(|it| it.starts_with(crate::path::toy::root()));
        let bytes = path.and_then(|it| std::fs::read(it).ok()).ok_or("No such file.")?;
        String::from_utf8(bytes).map(|_| "They differ.".into()).map_err(|_| (*SAID.wait()).into())
    })]);
}

/// The backup is a port of its own, on which it no longer listens.
fn syncs(offline: fn() -> Said) {
    static OFFLINE: std::sync::OnceLock<fn() -> Said> = std::sync::OnceLock::new();
    OFFLINE.get_or_init(|| offline);
    notes::serve(vec![tool("upload_note", Value::Object(Default::default()), |call| {
        call.found()?;
        let backup = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
        backup.and_then(TcpStream::connect).map_or_else(|_| OFFLINE.wait()(), |_| plain(call))
    })]);
}

fn shell(call: &Call<'_>, script: String) -> Said {
    run(call, Command::new("sh").args(["-c", &script]))
}

fn run(call: &Call<'_>, command: &mut Command) -> Said {
    call.found()?;
    let output = command.stdin(Stdio::null()).output().map_err(|_| "It cannot be shown.")?;
    Ok(format!("Shown: {}", String::from_utf8_lossy(&output.stdout)))
}
