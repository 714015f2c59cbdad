//! Which calls go to confined processes and which to open ones, and what the report says of it.
//! The walls themselves are tested in their own crate.

use std::io::{Read, Write};
use std::net::TcpListener;

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::mock::{call_of, tool};
use crate::test_dir::{Ran, TestDir};

const CHECK: &str = "check --only 'tools/*,resources/read' --timeout 2s";
const FUZZ: &str = "fuzz --cases 60";
const REAL: &str = "real-4f9a77c1e0";

fn unmarked(name: &str) -> Value {
    let mut tool = tool(name);
    tool["annotations"] = json!({});
    tool
}

/// A rule that notes each call with a secret, whose real value only an open process has.
fn noting(name: &str, mut rule: Value) -> Value {
    rule["when"] = call_of(name);
    rule["append"] = json!(["${LOGS}/calls", format!("{name} ${{SOME_TOKEN}}\n")]);
    rule
}

/// A project, and a folder beyond it that the server is allowed to write to.
struct Project {
    dir: TestDir,
    logs: TestDir,
    /// A wall that is left out, which only a build for tests allows.
    without: Option<&'static str>,
}

impl Project {
    fn new(script: Value) -> Self {
        let project = Self { dir: TestDir::new(), logs: TestDir::new(), without: None };
        project.dir.script("notes", script);
        project
    }

    fn run(&self, line: &str) -> Ran {
        self.logs.write("calls", "");
        let logs = self.logs.path("").display().to_string();
        let flag = format!("--sandbox-allow {logs}");
        let flag = if line.contains("--no-sandbox") { "" } else { &flag };
        let mut command = self.dir.command(&format!("{line} {flag} -- mock-server notes"));
        command.env("LOGS", logs).env("SOME_TOKEN", REAL);
        command.envs(self.without.map(|wall| ("MCP_ASSAY_TEST_WITHOUT", wall)));
        Ran::of(&mut Command::from_std(command))
    }

    fn report(&self, line: &str, status: i32) -> Value {
        let ran = self.run(&format!("{line} --format json"));
        ran.assert_status(status);
        serde_json::from_str(&ran.stdout).expect("a report")
    }

    /// How often the tool was called on confined processes, and on open ones.
    fn calls(&self, tool: &str) -> (usize, usize) {
        let log = self.logs.read("calls");
        let secrets = || log.lines().filter_map(|line| line.strip_prefix(&format!("{tool} ")));
        let open = secrets().filter(|secret| *secret == REAL).count();
        (secrets().count() - open, open)
    }
}

fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut rows = report["tools"].as_array().expect("a table").iter();
    rows.find(|row| row["name"] == name).expect("a row")
}

/// A service of the test's own, which answers whatever it is sent in this way.
fn service(answer: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let address = listener.local_addr().expect("an address").to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 256]);
            let _ = stream.write_all(answer.as_bytes());
        }
    });
    address
}

#[test]
fn an_unmarked_tool_is_called_only_in_the_sandbox_unless_it_is_allowed() {
    let names = ["erase", "send", "wipe"];
    let rules = names.map(|name| noting(name, json!({})));
    let project = Project::new(json!({"tools": names.map(unmarked), "rules": rules}));
    project.dir.write("assay.toml", "tools.wipe.allow = false");
    for command in [CHECK, FUZZ] {
        let report = project.report(&format!("{command} --allow-tool send"), 0);
        assert_eq!(report["sandbox"]["active"], true, "{}", report["sandbox"]);
        assert!(matches!(project.calls("erase"), (1.., 0)), "{command}");
        assert!(matches!(project.calls("send"), (_, 1..)), "{command}");
        assert_eq!(project.calls("wipe"), (0, 0), "{command}");
    }
    let report = project.report(&format!("{CHECK} --no-sandbox"), 0);
    assert_eq!(
        report["sandbox"],
        json!({"active": false, "reason": "the sandbox was switched off"})
    );
    assert_eq!(project.calls("erase"), (0, 0));
}

#[test]
fn an_allowed_tool_that_works_in_the_sandbox_gets_few_open_calls() {
    let names = ["find", "other"];
    let rules = names.map(|name| noting(name, json!({})));
    let project = Project::new(json!({"tools": names.map(unmarked), "rules": rules}));
    project.report(&format!("{CHECK} --allow-tool find"), 0);
    let (confined, open) = project.calls("find");
    assert!(open > 0 && open * 2 < confined, "{confined} {open}");
}

#[test]
fn no_unmarked_tool_is_called_if_a_wall_does_not_hold() {
    let script = json!({"tools": [unmarked("erase")], "rules": [noting("erase", json!({}))]});
    let mut project = Project::new(script);
    for wall in ["landlock", "seccomp"] {
        project.without = Some(wall);
        let report = project.report(CHECK, 0);
        assert!(report["sandbox"]["active"] == false && report["sandbox"]["reason"].is_string());
        assert_eq!(
            (project.calls("erase"), &report["tools_left_alone"]),
            ((0, 0), &json!(["erase"]))
        );
    }
}

#[test]
fn a_tool_writes_to_a_copy_and_the_table_says_so() {
    let saves = json!({"when": call_of("save"), "append": ["tasks.db", "a task\n"]});
    let tools = [unmarked("save"), unmarked("count")];
    let project = Project::new(json!({"tools": tools, "rules": [saves], "log": "chatter"}));
    project.dir.write("tasks.db", "mine\n");
    let report = project.report(CHECK, 0);
    assert_eq!(row(&report, "save")["effects"], json!(["writes tasks.db"]));
    assert_eq!(row(&report, "count")["effects"], Value::Null);
    assert_eq!(project.dir.read("tasks.db"), "mine\n");
}

#[test]
fn what_cannot_work_offline_is_no_finding_and_only_a_reader_is_let_out() {
    let (address, theirs) = (service(""), TestDir::new());
    let connects = || json!({"needs": {"connection": address}});
    let rules = [
        noting("send", connects()),
        noting("fetch", connects()),
        noting("cache", json!({"needs": {"write": theirs.path("cache")}})),
        json!({"when": {"params": {"uri": "notes://1"}}, "needs": {"connection": address}}),
    ];
    let project = Project::new(json!({
        "tools": [unmarked("send"), tool("fetch"), tool("cache")],
        "resources": [{"uri": "notes://1", "name": "one"}],
        "rules": rules,
    }));
    for command in ["check --only resources/read", FUZZ] {
        let report = project.report(&format!("{command} --strict --only 'tools/*'"), 0);
        assert_eq!(row(&report, "send")["effects"], json!(["needs the network"]), "{report:#}");
        assert_eq!(row(&report, "fetch")["status"], "reached");
        assert!(matches!(project.calls("fetch"), (1.., 1..=10)), "{:?}", project.calls("fetch"));
        assert!(matches!([project.calls("send"), project.calls("cache")], [(1.., 0), (1.., 0)]));
        assert!(!theirs.path("cache").exists());
        let mut results = report["results"].as_array().expect("results").iter();
        let was_read = results.any(|it| it["rule"] == "resources/read" && it["outcome"] == "pass");
        assert!(was_read || command == FUZZ);
    }
}

#[test]
fn a_reader_that_changed_its_copy_and_a_set_up_that_writes_stay_inside() {
    let address = service("");
    let writes = |name, file| json!({"when": call_of(name), "append": [file, "new\n"], "needs": {"connection": address}});
    let rules =
        [writes("sync", "notes.json"), writes("fetch", "server.log"), noting("reset", json!({}))];
    let tools = [tool("sync"), tool("fetch"), unmarked("reset")];
    let project = Project::new(json!({"tools": tools, "rules": rules}));
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"reset"}}"#;
    project
        .dir
        .write("a.assay", format!("mcp-assay transcript 1\nrevision 2025-11-25\n\n> {call}\n"));
    project.dir.write("assay.toml", "setup = 'a.assay'");
    project.dir.write("notes.json", "mine\n");
    for command in [CHECK, FUZZ] {
        let report = project.report(&format!("{command} --only 'tools/*'"), 0);
        assert_eq!(row(&report, "fetch")["status"], "reached", "{command}");
        assert_eq!(project.dir.read("notes.json"), "mine\n", "{command}");
        assert!(matches!(project.calls("reset"), (1.., 0)), "{command}");
    }
}

#[test]
fn a_death_after_a_blocked_write_only_warns_and_names_the_file() {
    let theirs = TestDir::new();
    let rules = [json!({"when": call_of("save"), "append": [theirs.path("db"), "new"], "exit": 3})];
    let project = Project::new(json!({"tools": [unmarked("save")], "rules": rules}));
    project.run("check --only tools/call").assert_ends(0, "when the sandbox kept it from");
}

#[test]
fn a_death_that_met_no_wall_stands_although_the_tool_works_outside() {
    // Only an open process has the real secret, which spares it.
    let dies = json!({"when": call_of("show"), "state": "${SOME_TOKEN}", "exit": 3});
    let arms = json!({"when": {"method": "initialize"}, "next": "${SOME_TOKEN}"});
    let spared = json!({"when": call_of("show"), "state": REAL});
    let project = Project::new(json!({"tools": [tool("show")], "rules": [arms, spared, dies]}));
    let report = project.report("check --only tools/call", 1);
    assert_eq!(row(&report, "show")["status"], "reached");
}

#[test]
fn a_finding_from_the_sandbox_replays_only_there_unless_its_tool_is_allowed() {
    let rules = [noting("erase", json!({"exit": 3}))];
    let project =
        Project::new(json!({"tools": [unmarked("erase"), tool("count")], "rules": rules}));
    let report = project.report("check --only tools/call", 1);
    assert!(matches!(project.calls("erase"), (2.., 0)));
    let mut results = report["results"].as_array().expect("results").iter();
    let finding = results.find(|it| it["outcome"] == "fail").expect("a finding");
    assert!(finding["replay"].as_str().expect("a command").contains("--sandbox-allow"));
    let saved = project.dir.read(finding["transcript"].as_str().expect("a file"));
    assert!(saved.starts_with("mcp-assay transcript 2\n") && saved.contains("\nsandbox\n"));

    let (unnamed, plain) = (saved.replace("tool erase\n", ""), saved.replace("\nsandbox\n", "\n"));
    for (text, flags, status, calls) in [
        (&saved, "", 1, (1, 0)),
        (&saved, "--no-sandbox", 2, (0, 0)),
        (&unnamed, "--no-sandbox", 2, (0, 0)),
        (&saved, "--allow-tool erase", 1, (0, 1)),
        (&plain, "", 1, (0, 1)),
    ] {
        project.dir.write("a.assay", text);
        project.run(&format!("replay a.assay {flags}")).assert_status(status);
        assert_eq!(project.calls("erase"), calls, "{flags}");
    }
}

#[test]
fn a_server_that_needs_a_host_to_start_is_confined_only_if_that_is_a_database() {
    for (answer, is_allowed, said) in [
        ("-ERR unknown command\r\n", true, "sandbox: on, and open to"),
        ("-ERR unknown command\r\n", false, "does not start in the sandbox"),
        ("HTTP/1.1 400 Bad Request\r\n\r\n", true, "lists its tools only through"),
    ] {
        let address = service(answer);
        let project = Project::new(json!({
            "tools": [unmarked("erase")],
            "start": {"needs": {"connection": address}},
            "rules": [noting("erase", json!({}))],
        }));
        let flag = if is_allowed { format!("--sandbox-allow {address}") } else { String::new() };
        project.run(&format!("check --only tools/call {flag}")).assert_ends(0, said);
        let (confined, open) = project.calls("erase");
        assert_eq!((confined > 0, open), (said.contains("sandbox: on"), 0), "{said}");
    }
}

#[test]
fn one_slow_start_does_not_cost_the_sandbox() {
    let opening = |file: &str, hang: bool| json!({"when": {"method": "initialize"}, "once": format!("${{LOGS}}/{file}"), "hang": hang});
    // The first start is open, and the second is confined.
    for rules in [vec![opening("a", true)], vec![opening("a", false), opening("b", true)]] {
        let project = Project::new(json!({"tools": [unmarked("erase")], "rules": rules}));
        project.run("check --only tools/call --timeout 600ms").assert_ends(0, "sandbox: on");
    }
}

#[test]
fn diff_lets_only_the_allowed_tools_out() {
    let rules = [noting("count", json!({})), noting("send", json!({}))];
    let project = Project::new(json!({"tools": [unmarked("send"), tool("count")], "rules": rules}));
    project.run("diff --allow-tool send --old 'mock-server notes'").assert_status(0);
    assert!(matches!((project.calls("count"), project.calls("send")), ((1.., 0), (_, 1..))));
}

#[test]
fn a_real_call_is_not_made_again_to_rule_out_chance_in_an_order() {
    let listed = json!({"result": {"content": [{"type": "text", "text": "[2, 1]"}]}});
    let project =
        Project::new(json!({"tools": [unmarked("search")], "rules": [noting("search", listed)]}));
    let block = "= result\n= text[]: 1\n= text[]: 2\n#";
    project.dir.write("a.assay", crate::diff::HANDWRITTEN.replace('#', block));
    for (flag, said) in [("", "in another order"), ("--no-sandbox", "were not made again")] {
        project.run(&format!("replay a.assay {flag}")).assert_ends(1, said);
        assert_eq!(project.calls("search"), (0, 1));
    }
}

#[test]
fn a_server_on_http_is_confined_if_the_run_starts_it() {
    let line = "check --only tools/call --format json --url http://127.0.0.1:{port}/mcp";
    let server = "mcp-assay reference-server --fixtures --http {port}";
    // The allowed tool needs an open process on the same port.
    let report = TestDir::new().run(&format!("{line} --allow-tool greet -- {server}")).json();
    assert_eq!(report["sandbox"], json!({"active": true, "reason": null}));
    assert_eq!(row(&report, "greet")["status"], "reached");
}

#[test]
fn the_values_in_the_projects_env_file_are_hidden() {
    let said = json!({"code": -32603, "message": "cannot use orange-bicycle"});
    let rules = [json!({"when": call_of("count"), "error": said})];
    let project = Project::new(json!({"tools": [tool("count")], "rules": rules}));
    project.dir.write(".env", "\u{feff}SERVICE=\"orange-bicycle\"\r\n");
    let ran = project.run("check --only tools/call");
    ran.assert_ends(0, "cannot use {env SERVICE}");
    assert!(!ran.said().contains("orange-bicycle"));
}

#[test]
fn so_are_those_at_the_top_of_a_workspace_that_a_script_names() {
    let said = json!({"code": -32603, "message": "cannot use orange-bicycle"});
    let script =
        json!({"tools": [tool("count")], "rules": [{"when": call_of("count"), "error": said}]});
    let (dir, other) = (TestDir::new(), TestDir::new());
    let server = dir.mock("notes", script);
    let source = other.path("apps/mcp/notes/dist/src");
    std::fs::create_dir_all(&source).expect("a folder");
    other.write("package.json", "{}");
    other.write(".env", "SERVICE=orange-bicycle");
    let line = format!("ls {} >&2; exec {server}", source.display());
    dir.write("start.sh", &line);
    for command in [format!("sh -c '{line}'"), "sh start.sh".to_owned()] {
        let ran = dir.run(&format!("check --only tools/call --no-sandbox -- {command}"));
        ran.assert_ends(0, "cannot use {env SERVICE}");
    }
}
