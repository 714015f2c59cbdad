//! What a run leaves on disk: the user's files as they were, and a report even if it is stopped.

use serde_json::json;

use crate::test_dir::TestDir;

#[test]
fn a_later_run_replaces_its_own_finding_and_not_one_that_was_edited() {
    let dir = TestDir::new();
    let check = || {
        let line = "check --only jsonrpc/not-an-object --format json --revision 2025-11-25";
        let ran = dir.run(&format!("{line} -- mock-server fragile"));
        let report = ran.json();
        let finding = &report["results"][0];
        let path = finding["transcript"].as_str().unwrap().to_owned();
        assert!(finding["replay"].as_str().unwrap().contains(&path), "{finding:#}");
        path
    };
    let first = check();
    assert_eq!(check(), first);

    let saved = dir.read(&first);
    for edited in [saved.replace("about ", "about Mine: "), saved.clone() + "# Mine.\n"] {
        dir.write(&first, &edited);
        let second = check();
        assert_eq!(second, first.replace(".assay", ".2.assay"));
        assert_eq!((dir.read(&first), dir.read(&second)), (edited, saved.clone()));
    }
}

#[test]
fn each_recording_gets_a_file_of_its_own() {
    let dir = TestDir::new();
    dir.write("a.assay", "Mine.");
    let record = |client: &str| {
        let ping = json!({"jsonrpc": "2.0", "id": client, "method": "ping"});
        dir.run_with_input("record --out a.assay -- mock-server healthy", format!("{ping}\n"))
            .stderr
    };
    // A host may start its server twice at once.
    let said = std::thread::scope(|scope| {
        let hosts =
            ["one", "two", "three"].map(|client| (client, scope.spawn(move || record(client))));
        hosts.map(|(client, host)| (client, host.join().unwrap()))
    });
    assert_eq!(dir.read("a.assay"), "Mine.");
    for (client, said) in said {
        let text = dir.read(said.split_whitespace().next_back().unwrap());
        assert!(text.contains(&format!(r#"< {{"id":"{client}""#)), "{text}");
    }
    assert!(!dir.path("a.5.assay").exists());
}

#[cfg(unix)]
#[test]
fn two_signals_in_quick_succession_leave_a_report() {
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};

    use crate::mock::{call_of, tool};

    let dir = TestDir::new();
    let slow = json!({"when": call_of("count"), "delay_ms": 60_000});
    let server = dir.mock("m", json!({"tools": [tool("count")], "rules": [slow], "log": "seen"}));
    dir.write("assay.toml", "sandbox.allow = ['.']");
    for command in ["check", "fuzz --time 5m"] {
        dir.write("seen", "");
        let line = format!("{command} --timeout 60s --only 'tools/*' --format json -- {server}");
        let run = dir.command(&line).stdout(Stdio::piped()).spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(120);
        while !dir.read("seen").contains(r#""name":"count""#) {
            assert!(Instant::now() < deadline, "no call came");
            std::thread::sleep(Duration::from_millis(20));
        }
        // Two of one kind could merge into one before they are delivered.
        let signals = format!("kill -TERM {0}; kill -INT {0}", run.id());
        Command::new("sh").args(["-c", &signals]).status().unwrap();
        let output = run.wait_with_output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).expect("a report");
        assert_eq!(output.status.code(), Some(130));
        assert_eq!(report["incomplete"], "the run was interrupted");
    }
}

#[test]
fn paths_may_have_accents_and_spaces() {
    let dir = TestDir::new();
    let temporary = dir.path("Zoë's brouillons");
    std::fs::create_dir(&temporary).unwrap();
    dir.write("mon assay é.toml", "server.command = ['mock-server', 'fragile']");
    let run = |line: &str| {
        dir.command(line).envs(["TMPDIR", "TMP"].map(|name| (name, &temporary))).output().unwrap()
    };
    let config = "--config 'mon assay é.toml'";
    let only = "--only jsonrpc/not-an-object --revision 2025-11-25";
    assert_eq!(run(&format!("check {only} {config} --out 'à voir'")).status.code(), Some(1));
    assert_eq!(run(&format!("replay 'à voir' {config}")).status.code(), Some(1));
    let paths = run("check --reference --strict --only 'path/*' --revision 2026-07-28");
    let shown = String::from_utf8_lossy(&paths.stdout);
    assert!(paths.status.success() && !shown.contains(" 0 passed"), "{shown}");
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}
