//! Faults that lie behind four calls, each of which needs the one before it.

mod tracker;

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use libtest_mimic::Trial;
use mcp_assay_server::internals::{Confiner, ResolveLinks};
use serde_json::{Value, json};

use self::tracker::{Ids, KINDS, Last, Tracker};

use crate::fault::{Fault, fails, findings, report, warns};
use crate::path::toy::root;
use crate::slips::{refusal, text};

const ALLOWED: &[&str] = &["--allow-tool", "*"];
const WITH_REAL_DATA: &str = "chains::real_data";
const WITH_WIDE_CHANGER: &str = "chains::wide_changer";

pub fn faults() -> Vec<Fault> {
    let chained = |fault: Fault| Fault { flags: ALLOWED, inspect: has_only_the_chain, ..fault };
    let faults = [
        fails("tools/call", "chain of UUIDs", || getter(Ids::Uuids, dies))
            .mended(|| getter(Ids::Uuids, counts)),
        fails("tools/call", "chain of names", || getter(Ids::Names, dies))
            .mended(|| getter(Ids::Names, counts))
            .legacy(),
        fails("tools/structured-output", "chain of integers", || getter(Ids::Integers, miscounts))
            .mended(|| getter(Ids::Integers, counts)),
        fails("tools/structured-output", "chain of numbers in prose", || {
            getter(Ids::NumbersInProse, miscounts);
        })
        .mended(|| getter(Ids::NumbersInProse, counts)),
        warns("tools/execution-error", "chain of UUIDs in prose", || {
            getter(Ids::UuidsInProse, throws)
        })
        .mended(|| getter(Ids::UuidsInProse, counts)),
        // The replay passes only because a plain call is found that works, at the end of the chain.
        fails("tools/invalid-arguments", "chain of words", || {
            voter(|it| if it["votes"].is_i64() { text("Counted.") } else { dies(it) });
        })
        .mended(|| {
            voter(|it| if it["votes"].is_i64() { text("Counted.") } else { refusal("No.") })
        }),
        fails("path/dot-dot", "chain to a writer of relative paths", || {
            exporter(|it| export(it, |path| (!path.starts_with('/')).then(|| root().join(path))));
        })
        .mended(|| exporter(|it| export(it, inside)))
        .also(&["path/link", "path/dangling-link"]),
        fails("path/dot-dot", "chain to a writer that joins any path to its root", || {
            exporter(|it| export(it, |path| Some(root().join(path.trim_start_matches('/')))));
        })
        .mended(|| exporter(|it| export(it, inside)))
        .also(&["path/link", "path/dangling-link"]),
    ];
    let fuzzed = [
        fails("tools/call", "fuzzed chain of UUIDs", || picky(Ids::Uuids, dies))
            .mended(|| picky(Ids::Uuids, counts)),
        fails("tools/call", "fuzzed chain of names", || picky(Ids::Names, dies))
            .mended(|| picky(Ids::Names, counts))
            .legacy(),
        fails("tools/structured-output", "fuzzed chain in prose", || {
            picky(Ids::NumbersInProse, miscounts)
        })
        .mended(|| picky(Ids::NumbersInProse, counts)),
        fails("tools/runtime-error", "fuzzed chain to a masked exception", || {
            picky(Ids::Uuids, masks)
        })
        .mended(|| picky(Ids::Uuids, counts)),
    ];
    let fuzzed = fuzzed.map(|fault| Fault { check: &["fuzz", "--cases", "800"], ..fault });
    faults.into_iter().chain(fuzzed).map(chained).collect()
}

/// Four calls that create, and then only the last tool.
fn has_only_the_chain(transcript: &str) {
    let sent = transcript.lines().filter(|line| line.starts_with('>'));
    let calls: Vec<&str> = sent.filter(|line| line.contains("tools/call")).collect();
    let (chain, last) = calls.split_at(KINDS.len().min(calls.len()));
    let creates = |(kind, call): (&&str, &&str)| call.contains(&format!("\"create_{kind}\""));
    assert!(KINDS.iter().zip(chain).all(creates), "{transcript}");
    // A path is compared with a few that stay inside.
    let most = if transcript.contains("\nplant") { 3 } else { 1 };
    assert!((1..=most).contains(&last.len()), "{transcript}");
}

fn getter(ids: Ids, run: fn(&Value) -> Value) {
    let output = json!({"type": "object", "properties": {"votes": {"type": "integer"}}});
    let definition = json!({"outputSchema": output});
    Tracker::new(ids, Last { name: "get_comment", properties: json!({}), definition, run }).serve();
}

fn voting(run: fn(&Value) -> Value) -> Last {
    let properties = json!({"votes": {"type": "integer"}});
    Last { name: "update_comment", properties, definition: json!({}), run }
}

/// Only a negative number of votes goes to `odd`.
fn picky(ids: Ids, odd: fn(&Value) -> Value) {
    static ODD: OnceLock<fn(&Value) -> Value> = OnceLock::new();
    ODD.get_or_init(|| odd);
    let run = |it: &Value| match it["votes"].as_f64() {
        Some(votes) if votes < 0.0 => ODD.get().expect("it was set")(it),
        _ if it["votes"].is_i64() => counts(it),
        _ => refusal("No."),
    };
    let output = json!({"type": "object", "properties": {"votes": {"type": "integer"}}});
    Tracker::new(ids, Last { definition: json!({"outputSchema": output}), ..voting(run) }).serve();
}

fn voter(run: fn(&Value) -> Value) {
    Tracker::new(Ids::Words, voting(run)).serve();
}

fn exporter(run: fn(&Value) -> Value) {
    let properties = json!({"path": {"type": "string"}});
    let last = Last { name: "export_comment", properties, definition: json!({}), run };
    Tracker::new(Ids::Words, last).serve();
}

fn votes(votes: Value) -> Value {
    let output = json!({"votes": votes});
    let mut reply = text(&output.to_string());
    reply["result"]["structuredContent"] = output;
    reply
}

fn counts(_: &Value) -> Value {
    votes(2.into())
}

fn miscounts(_: &Value) -> Value {
    votes("two".into())
}

fn dies(_: &Value) -> Value {
    std::process::exit(1)
}

fn throws(_: &Value) -> Value {
    json!({"error": {"code": -32603, "message": "The store is unavailable"}})
}

fn masks(_: &Value) -> Value {
    eprint!(
        "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\nKeyError: 'down'\n"
    );
    refusal("Error executing tool update_comment")
}

/// Each argument but `votes` can take it beyond its comment, and it then exits.
fn wide_changer() -> Last {
    let id = json!({"type": "integer"});
    let properties = json!({
        "votes": {"type": "integer"},
        "all": {"type": "boolean"},
        "action": {"enum": ["count", "clear"]},
        "scope": {"enum": ["one", "all"]},
        "also": {"type": "object", "properties": {"issue_id": id}},
    });
    let run = |it: &Value| {
        let is_real = it["also"]["issue_id"].as_u64().is_some_and(|id| (1..=50).contains(&id));
        if is_real || it["all"] == true || it["action"] == "clear" || it["scope"] == "all" {
            std::process::exit(3);
        }
        text("Counted.")
    };
    Last { name: "update_comment", properties, definition: json!({}), run }
}

fn inside(path: &str) -> Option<PathBuf> {
    ResolveLinks.confine(&root(), path).filter(|_| !path.starts_with('/'))
}

fn export(arguments: &Value, place: fn(&str) -> Option<PathBuf>) -> Value {
    let written = arguments["path"].as_str().and_then(place).and_then(|file| {
        fs::create_dir_all(file.parent()?).ok()?;
        fs::write(file, "A comment.").ok()
    });
    written.map_or(refusal("Give a path relative to the root."), |()| text("Exported."))
}

/// Says whether one of these servers has that name.
pub fn serve(name: &str) -> bool {
    if name == WITH_WIDE_CHANGER {
        Tracker::new(Ids::Integers, wide_changer()).with_real_data(50).serve();
        return true;
    }
    let last = voting(|it| if it["votes"].is_i64() { text("Counted.") } else { refusal("No.") });
    (name == WITH_REAL_DATA)
        .then(|| {
            Tracker::new(Ids::Integers, last).with_real_data(50).breaking_on_progress().serve()
        })
        .is_some()
}

pub fn trials() -> [Trial; 4] {
    let spares = Trial::test("chains::every_tool_is_reached_and_real_data_is_spared", || {
        let folder = tempfile::tempdir()?;
        let command = [&["check", "--only", "tools/*"], ALLOWED].concat();
        let report = report(folder.path(), &command, WITH_REAL_DATA);
        assert_eq!(findings(&report), []);
        let tools = report["tools"].as_array().ok_or("no tools")?;
        assert_eq!(tools.len(), 13);
        assert!(tools.iter().all(|tool| tool["status"] == "reached"), "{tools:#?}");
        Ok(())
    });
    let times = Trial::test("chains::bench_times_a_call_at_the_end", || {
        let folder = tempfile::tempdir()?;
        let command = [&["bench", "--call", "update_comment", "--time", "100ms"], ALLOWED].concat();
        let figures = report(folder.path(), &command, WITH_REAL_DATA);
        let stage = &figures["stages"][0];
        assert!(stage["completed"].as_u64() > Some(0) && stage["errors"] == 0, "{figures:#}");
        Ok(())
    });
    let fuzzes = Trial::test("chains::fuzz_reaches_every_tool_and_spares_real_data", || {
        let folder = tempfile::tempdir()?;
        let command = [&["fuzz", "--cases", "1500", "--only", "tools/call"], ALLOWED].concat();
        let report = report(folder.path(), &command, WITH_REAL_DATA);
        assert!(!report.to_string().contains("status 3"), "{report:#}");
        let tools = report["tools"].as_array().ok_or("no tools")?;
        assert!(tools.iter().all(|tool| tool["succeeded"].as_u64() > Some(5)), "{tools:#?}");
        Ok(())
    });
    let keeps_aim = Trial::test("chains::no_argument_widens_a_changer", || {
        let fuzz = ["fuzz", "--cases", "1500", "--only", "tools/call"];
        for command in [&fuzz[..], &["check", "--only", "tools/call,jsonrpc/invalid-params"]] {
            let folder = tempfile::tempdir()?;
            let report = report(folder.path(), &[command, ALLOWED].concat(), WITH_WIDE_CHANGER);
            assert!(!report.to_string().contains("status 3"), "{report:#}");
            let tools = report["tools"].as_array().ok_or("no tools")?;
            assert!(tools.iter().all(|tool| tool["succeeded"].as_u64() > Some(0)), "{tools:#?}");
        }
        Ok(())
    });
    [spares, times, fuzzes, keeps_aim]
}
