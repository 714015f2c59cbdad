//! What a run leaves on disk: the user's files as they were, and a report even if it is stopped.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::desk::Desk;
use crate::mock::{call_of, tool};

#[test]
fn a_later_run_replaces_its_own_finding_and_not_one_that_was_edited() {
    let desk = Desk::new();
    let check = || {
        let line = "check --only jsonrpc/not-an-object --format json --revision 2025-11-25";
        let ran = desk.run(&format!("{line} -- sh fragile"));
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        let finding = &report["results"][0];
        let path = finding["transcript"].as_str().unwrap().to_owned();
        assert!(finding["replay"].as_str().unwrap().contains(&path), "{finding:#}");
        path
    };
    let first = check();
    assert_eq!(check(), first);

    let saved = desk.read(&first);
    for edited in [saved.replace("about ", "about Mine: "), saved.clone() + "# Mine.\n"] {
        desk.write(&first, &edited);
        let second = check();
        assert_eq!(second, first.replace(".assay", ".2.assay"));
        assert_eq!((desk.read(&first), desk.read(&second)), (edited, saved.clone()));
    }
}

#[test]
fn each_recording_gets_a_file_of_its_own() {
    let desk = Desk::new();
    desk.write("a.assay", "Mine.");
    let record = |client: &str| {
        let ping = json!({"jsonrpc": "2.0", "id": client, "method": "ping"});
        desk.run_with_input("record --out a.assay -- sh healthy", format!("{ping}\n")).stderr
    };
    // A host may start its server twice at once.
    let said = std::thread::scope(|scope| {
        let hosts =
            ["one", "two", "three"].map(|client| (client, scope.spawn(move || record(client))));
        hosts.map(|(client, host)| (client, host.join().unwrap()))
    });
    assert_eq!(desk.read("a.assay"), "Mine.");
    for (client, said) in said {
        let text = desk.read(said.split_whitespace().next_back().unwrap());
        assert!(text.contains(&format!(r#"< {{"id":"{client}""#)), "{text}");
    }
    assert!(!desk.path("a.5.assay").exists());
}

#[test]
fn two_signals_in_quick_succession_leave_a_report() {
    let desk = Desk::new();
    let slow = json!({"when": call_of("count"), "delay_ms": 60_000});
    let server = desk.mock("m", json!({"tools": [tool("count")], "rules": [slow], "log": "seen"}));
    for command in ["check", "fuzz --time 5m"] {
        desk.write("seen", "");
        let line = format!("{command} --timeout 60s --only 'tools/*' --format json -- {server}");
        let run = desk.command(&line).stdout(Stdio::piped()).spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(120);
        while !String::from_utf8_lossy(&std::fs::read(desk.path("seen")).unwrap())
            .contains(r#""name":"count""#)
        {
            assert!(Instant::now() < deadline, "no call came");
            std::thread::sleep(Duration::from_millis(20));
        }
        // Two of one kind could merge into one before they are delivered.
        let signals = format!("kill -TERM {0}; kill -INT {0}", run.id());
        Command::new("sh").args(["-c", &signals]).status().unwrap();
        let output = run.wait_with_output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).expect("a report");
        assert_eq!(output.status.code(), Some(130));
        assert_eq!(report["incomplete"], "the run was interrupted");
    }
}
