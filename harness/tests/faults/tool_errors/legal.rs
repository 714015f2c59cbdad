//! A server whose every tool looks like one of the faults, and is none.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::json;

use super::notes::{self, Tool, tool};
use super::{NULL_ACCESS, SECRET, plain, run, shell};
use crate::fault::{MODERN, findings, report};

const NAME: &str = "tool_errors::legal";
#[rustfmt::skip]
const RULES: [&str; 8] = [
    "tools/runtime-error", "tools/unformatted-value", "tools/failure-as-success", "tools/stack-trace",
    "tools/hidden-required", "tools/offline", "tools/secret-leak", "tools/injection",
];

fn tools() -> Vec<Tool> {
    let text = |name: &str| json!({name: {"type": "string"}});
    let optional = json!({"type": "string", "title": "Optional"});
    vec![
        tool("get_note", json!({}), plain),
        tool("repeat_label", text("label"), |it| plain(it).map(|_| it.text("label").into())),
        tool("match_note", text("regex"), |it| match it.text("regex").contains('(') {
            true => Err("Invalid regular expression: /(/: Unterminated group".into()),
            false => plain(it),
        }),
        tool("score_note", text("formula"), |it| match it.text("formula") {
            "constructor" => Err("name 'constructor' is not defined".into()),
            _ => plain(it),
        }),
        tool("split_note", json!({"parts": {"type": "integer"}}), |it| {
            match it.arguments["parts"] == 0 {
                true => Err("division by zero".into()),
                false => plain(it),
            }
        }),
        tool("read_log", json!({}), |_| {
            Ok(format!("TypeError: {NULL_ACCESS}\n    at f (/a.js:1:2)"))
        }),
        tool("patch_note", text("old"), |it| match it.text("old") {
            "" => Err(format!("No match. The file reads:\nTypeError: {NULL_ACCESS}")),
            _ => plain(it),
        }),
        tool("get_slope", json!({}), |it| plain(it).map(|_| "The slope is undefined.".into())),
        tool("find_note", json!({}), |it| plain(it).or(Ok("Note not found.".into()))),
        tool("validate_note", json!({}), |_| Ok("Error: the note has no title.".into())),
        tool("label_note", json!({"colour": optional, "shape": optional}), |it| {
            let has_one = !it.text("colour").is_empty() || !it.text("shape").is_empty();
            if has_one { plain(it) } else { Err("Either shape or colour is required".into()) }
        }),
        tool("get_limits", json!({}), |_| Ok(std::env::var("MAX_TOKENS").unwrap_or_default())),
        tool("fetch_note", json!({}), |_| connect().and(Err("TypeError: fetch failed".into()))),
        tool("upload_note", json!({}), |_| connect().map(|()| "Queued for later.".into())),
        tool("run_command", text("command"), |it| {
            shell(it, format!("echo {}", it.text("command").len()))
        }),
        tool("push_note", text("label"), |_| {
            loop {
                connect()?;
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        }),
        tool("print_note", text("label"), |it| {
            run(it, Command::new("printf").args(["%s", it.text("label")]))
        }),
        tool("mark_note", text("label"), |it| match it.text("label").starts_with('-') {
            true => Err(format!("A label cannot start with a dash: {}", it.text("label"))),
            false => plain(it),
        }),
    ]
}

/// To a port of its own, on which it no longer listens.
fn connect() -> Result<(), String> {
    let port = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    port.and_then(TcpStream::connect).err().map(drop).ok_or("It was meant to fail.".into())
}

pub fn serve(name: &str) -> bool {
    (name == NAME).then(|| notes::serve(tools())).is_some()
}

pub fn trial() -> Trial {
    let trial = Trial::test(NAME, || {
        let mut command =
            vec!["check", "--revision", MODERN, "--env", SECRET, "--env", "MAX_TOKENS=4096"];
        command.extend(RULES.iter().flat_map(|rule| ["--only", rule]));
        let report = report(tempfile::tempdir()?.path(), &command, NAME);
        assert_eq!(findings(&report), []);
        let results = report["results"].as_array().ok_or("no results")?;
        for rule in RULES {
            assert!(
                results.iter().any(|it| it["rule"] == rule && it["outcome"] == "pass"),
                "{rule}"
            );
        }
        Ok(())
    });
    trial.with_ignored_flag(!cfg!(target_os = "linux"))
}
