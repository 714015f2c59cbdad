//! No secret and no workflow command reaches what a command writes.

use std::fs;

use serde_json::{Value, json};

use crate::http::reference;
use crate::mock::{call_of, tool};
use crate::test_dir::{Ran, TestDir};

const REPORTS: &str = "--report text=out/text --report json=out/json --report junit=out/junit \
    --report sarif=out/sarif --report html=out/html --report markdown=out/markdown --out out";
const QUICK: &str = "--revision 2025-11-25 --only tools/call";
/// Each of its escapes leaves `zq7` and `xv9` as they are.
const SECRET: &str = "zq7w/\"<é>&xv9";

/// Runs the line with these variables in the environment.
fn run(dir: &TestDir, inherited: &[(&str, &str)], line: &str, input: &str) -> Ran {
    let mut command = assert_cmd::Command::from_std(dir.command(line));
    Ran::of(command.envs(inherited.iter().copied()).write_stdin(input))
}

/// Both streams, and the name and text of each file in `out`.
fn written(dir: &TestDir, ran: &Ran) -> String {
    let files = fs::read_dir(dir.path("out")).into_iter().flatten().flatten();
    let files = files.map(|it| {
        format!("{:?}\n{}", it.file_name(), fs::read_to_string(it.path()).expect("text"))
    });
    format!("{}{}{}", ran.stdout, ran.stderr, files.collect::<String>())
}

#[track_caller]
fn assert_hidden(text: &str, name: &str) {
    assert!(text.contains(&format!("{{env {name}")), "no {name} in {text}");
    assert!(!text.contains("zq7") && !text.contains("xv9"), "{text}");
}

/// A server that dies of a call, with these last words.
fn dying(dir: &TestDir, words: &str) -> String {
    let rule = json!({"when": call_of("find"), "stderr": format!("{words}\n"), "exit": 1});
    dir.mock("dying", json!({"tools": [tool("find")], "rules": [rule]}))
}

/// The secret as servers log it, and where a report cuts the line.
fn echoes() -> String {
    let escaped = r#"zq7w\/\"\u003c\u00e9\u003e\u0026xv9 zq7w%2F%22%3C%C3%A9%3e%26xv9"#;
    let cut = [194, 294, 1994].map(|length| format!("{}{SECRET}\n", "-".repeat(length)));
    format!("{SECRET} {} {escaped}\n{}", json!(json!(SECRET).to_string()), cut.concat())
}

#[test]
fn a_secret_from_any_source_reaches_no_format() {
    let quoted = shlex::try_quote(SECRET).unwrap();
    let url = "db://me:zq7w%2F%22%3C%C3%A9%3E%26xv9@db.invalid/notes";
    let sources = [
        (vec![("MY_API_KEY", SECRET)], String::new(), "MY_API_KEY"),
        (vec![("DATABASE_URL", url)], String::new(), "DATABASE_URL"),
        (vec![], format!("--token={quoted}"), "TOKEN"),
        (vec![], format!("--api-key {quoted}"), "API_KEY"),
        (vec![], url.to_owned(), "PASSWORD"),
    ];
    for (inherited, arguments, name) in sources {
        let dir = TestDir::new();
        let server = dying(&dir, &echoes());
        let ran =
            run(&dir, &inherited, &format!("check {QUICK} {REPORTS} -- {server} {arguments}"), "");
        ran.assert_status(1);
        assert_hidden(&written(&dir, &ran), name);
        serde_json::from_str::<Value>(&dir.read("out/sarif")).unwrap();
    }
}

#[test]
fn the_arguments_in_a_hosts_file_are_hidden() {
    let dir = TestDir::new();
    let mut words = shlex::split(&dying(&dir, &echoes())).unwrap();
    words.extend(["--password".to_owned(), SECRET.to_owned()]);
    let servers = json!({"mcpServers": {"notes": {"command": words[0], "args": words[1..]}}});
    dir.write("servers.json", servers.to_string());
    let ran = dir.run(&format!("check {QUICK} {REPORTS} --servers servers.json"));
    assert_hidden(&written(&dir, &ran), "PASSWORD");
}

#[test]
fn the_path_and_query_of_a_url_are_hidden() {
    let dir = TestDir::new();
    dir.script("deaf", json!({"start": {"stderr": "no route for /zq7w41/mcp?k=xv9\n", "exit": 0}}));
    let url = "http://127.0.0.1:{port}/zq7w41/mcp?k=xv9";
    let ran = dir.run(&format!("check {REPORTS} --url {url} -- mock-server deaf"));
    assert_hidden(&written(&dir, &ran), "URL_PATH}/mcp?k={env K");
    for line in ["check --url localhost/zq7w41/mcp", "check http://me:zq7w41@127.0.0.1/mcp"] {
        assert_hidden(&dir.run(line).stderr, "");
    }
}

#[test]
fn every_other_command_hides_them_too() {
    let dir = TestDir::new();
    let mut described = tool("find");
    described["description"] = "Uses ${MY_API_KEY}".into();
    let error = json!({"code": -32603, "message": "bad key ${MY_API_KEY}"});
    let rule = json!({"when": call_of("find"), "error": error});
    let refusing = dir.mock("refusing", json!({"tools": [described], "rules": [rule]}));
    let dying = dying(&dir, &echoes());
    let run = |line: &str| run(&dir, &[("MY_API_KEY", SECRET)], line, "");
    for line in [
        format!("inspect -- {refusing}"),
        format!("inspect --host codex --format json -- {refusing}"),
        format!("inspect --call find -- {refusing}"),
        format!("inspect --call find -- {dying}"),
        format!("bench --call find --time 50ms --report html=out/html -- {refusing}"),
        format!("fuzz --cases 20 {REPORTS} --known out/known --accept later -- {dying}"),
    ] {
        assert_hidden(&written(&dir, &run(&line)), "MY_API_KEY");
    }
    dir.write("saved", run(&format!("inspect --format json -- {refusing}")).stdout);
    let compared = run(&format!("inspect --compare saved -- {refusing}"));
    assert_eq!(compared.stdout, "0 breaking, 0 harmless\n");
}

#[test]
fn a_finding_that_sends_a_secret_replays_with_another() {
    let dir = TestDir::new();
    let uri = "db://me:${2}@db.invalid/notes";
    let rule = json!({"when": {"method": "resources/read", "params": {"uri": uri}}, "exit": 1});
    let script = json!({"resources": [{"uri": uri, "name": "notes"}], "rules": [rule]});
    dir.script("server", script);
    let flags = "--revision 2025-11-25 --only resources/read";
    let ran = dir.run(&format!("check {flags} {REPORTS} -- mock-server server --password zq7w41"));
    assert_hidden(&written(&dir, &ran), "PASSWORD");
    assert!(
        ran.stdout.contains(r#"mock-server server --password "${PASSWORD:?}""#),
        "{}",
        ran.stdout
    );
    assert_eq!(dir.run("replay out -- mock-server server --password other-one").status, 1);

    let known = "--known out/known";
    let ran = dir.run(&format!(
        "check {flags} {known} --accept later -- mock-server server --password zq7w41"
    ));
    assert_hidden(&written(&dir, &ran), "PASSWORD");
    assert_eq!(
        dir.run(&format!("check {flags} {known} -- mock-server server --password other-one"))
            .status,
        0
    );
}

#[test]
fn a_recording_hides_what_the_client_sends_and_still_replays() {
    let dir = TestDir::new();
    let banner = "\tkey ${MY_API_KEY}\n ::warning::a\n";
    let server =
        dir.mock("notes", json!({"tools": [tool("find")], "log": "seen", "banner": banner}));
    let client = json!({"name": "client", "version": "1"});
    let opening =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let query = format!("{SECRET} zq7w%2F%22%3C%C3%A9%3E%26xv9");
    let call = json!({"name": "find", "arguments": {"query": query}});
    let input = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    let input = input.map(|line| format!("{line}\n"));
    let inherited = [("MY_API_KEY", SECRET)];
    let ran =
        run(&dir, &inherited, &format!("record --out out/a.assay -- {server}"), &input.concat());
    assert!(ran.stderr.contains("\tkey {env MY_API_KEY}\n \\u{3a}:warning::a\n"), "{}", ran.stderr);
    assert_hidden(&written(&dir, &Ran { stdout: String::new(), ..ran }), "MY_API_KEY");

    dir.write("seen", "");
    let ran = run(&dir, &inherited, &format!("replay out -- {server}"), "");
    ran.assert_status(0);
    assert!(dir.read("seen").contains(&input[2]));
}

#[test]
fn replay_takes_a_value_for_a_server_at_a_url() {
    let dir = TestDir::new();
    let server = reference(None);
    let client = json!({"name": "{env KEY}", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let opening = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let steps = format!("> {opening}\n< {}\n", json!({"id": 1, "result": {}}));
    dir.write("a.assay", format!("mcp-assay transcript 1\nrevision 2025-11-25\n\n{steps}"));
    let line = format!("replay a.assay --url {}", server.url());
    assert_eq!(dir.run(&line).status, 2);
    let ran = dir.run(&format!("{line} --env KEY=zq7w41"));
    ran.assert_status(0);
}

#[test]
fn ordinary_values_are_shown() {
    let dir = TestDir::new();
    let line = "/home/ann /usr/bin:/bin true 8080 /mcp";
    let settings = "--env PORT=8080 --env ROUTE=/mcp --env PATH=/usr/bin:/bin";
    let command =
        format!("check {QUICK} {REPORTS} {settings} -- {} --port 8080", dying(&dir, line));
    let ran = run(&dir, &[("HOME", "/home/ann"), ("USE_AUTH", "true")], &command, "");
    assert!(ran.stdout.contains(line) && !written(&dir, &ran).contains("{env"), "{}", ran.stdout);
}

#[test]
fn server_text_is_no_workflow_command() {
    let dir = TestDir::new();
    let commands = "first\n::warning::a\n \u{a0}::error::b\nsee ##[error]c\r::notice::d";
    let mut described = tool("::warning::e");
    described["description"] = "::warning::f ##[error]g".into();
    let listing = dir.mock("listing", json!({"tools": [described]}));
    let dying = dying(&dir, commands);
    for line in [
        format!("check {QUICK} {REPORTS} -- {dying}"),
        format!("inspect --call find -- {dying}"),
        format!("inspect -- {listing}"),
        format!("inspect --format json -- {listing}"),
    ] {
        let text = written(&dir, &dir.run(&line));
        let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(text.contains(":warning::") && !text.split(['\r', '\n']).any(is_command), "{text}");
    }
}

#[test]
fn a_password_behind_a_short_flag_is_hidden() {
    for (arguments, name) in [
        ("-p zq7retPw9", "PASSWORD"),
        ("-Pzq7retPw9", "PASSWORD"),
        ("-k=zq7retPw9", "KEY"),
        ("-t zq7retPw9", "TOKEN"),
    ] {
        let dir = TestDir::new();
        let server = dying(&dir, "denied: zq7retPw9");
        let ran = run(&dir, &[], &format!("check {QUICK} {REPORTS} -- {server} {arguments}"), "");
        let text = written(&dir, &ran);
        assert_hidden(&text, name);
        assert!(text.contains(&format!("\"${{{name}:?}}\"")), "{text}");
    }
}

#[test]
fn an_ordinary_value_behind_a_short_flag_stays() {
    let dir = TestDir::new();
    let server = dying(&dir, "");
    dir.write("Key2.pem", "");
    let arguments = "-p 8080:80 -P5432 -t strict -k Key2.pem -t 500ms -transport sse -p /api/mcp";
    let ran = dir.run(&format!("check {QUICK} -- {server} {arguments}"));
    assert!(ran.status == 1 && !ran.stdout.contains(":?}"), "{}", ran.stdout);
}
