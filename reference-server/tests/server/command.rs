use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::client::*;
use crate::http_client::Http;

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-assay-server"));
    command.current_dir(folder).args(arguments.split(' ')).env_remove("MCP_ASSAY_SERVER_TOKENS");
    command
}

struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    fn line(&mut self) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_flow_begun_on_one_replica_ends_on_another() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("key"), [0xfe; 32]).unwrap();
    let mut servers = ["--http 0 --key-file key", "--http 127.0.0.1:0 --key-file key", "--http :0"]
        .map(|arguments| Running::start(&mut command(folder.path(), arguments)));
    let [first, second, stranger] = servers.each_mut().map(Running::line);
    assert!(first.starts_with("http://127.0.0.1:"));

    let answers = json!({
        "organization": accept(json!({"destination_account_id": "b"})),
        "disclosure": accept(json!({"acknowledged": true})),
    });
    let mut params =
        json!({"name": PROMO, "arguments": organizations(), "inputResponses": answers});
    let call = |url: &str, params: &Value| {
        Http::to(url).modern("tools/call", params.clone()).post().json()
    };
    for url in [&first, &second] {
        params["requestState"] = call(url, &params)["result"]["requestState"].take();
    }
    let reply = call(&second, &params);
    assert_eq!(reply["result"]["structuredContent"]["status"], "approved");
    assert_eq!(call(&first, &params), reply);
    assert_eq!(code(&call(&stranger, &params)), -32602);
}

#[test]
fn tokens_and_hosts_come_from_the_environment_and_the_flags() {
    let mut command = command(Path::new("."), "--http 0 --allow-host mcp.invalid");
    let mut server = Running::start(command.env("MCP_ASSAY_SERVER_TOKENS", "ann=first,bob=second"));
    let request = Http::to(&server.line())
        .modern("tools/list", json!({}))
        .header("host", "mcp.invalid")
        .header("origin", "https://mcp.invalid");
    assert_eq!(request.post().status, 401);
    assert_eq!(request.header("authorization", "Bearer second").post().status, 200);
}

#[cfg(unix)]
#[test]
fn sigterm_ends_the_http_server_cleanly() {
    let mut server = Running::start(&mut command(Path::new("."), "--http 0"));
    server.line();
    Command::new("sh").args(["-c", &format!("kill {}", server.0.id())]).status().unwrap();
    assert!(server.0.wait().unwrap().success());
}

#[test]
fn a_sleeping_call_wakes_while_the_input_is_quiet() {
    let mut server = Running::start(&mut command(Path::new("."), "--fixtures"));
    let meta = json!({VERSION: MODERN, CAPABILITIES: {}});
    let params = json!({"name": "slow_compute", "arguments": {"seconds": 0.01}, "_meta": meta});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    writeln!(server.0.stdin.as_mut().unwrap(), "{request}").unwrap();
    assert_eq!(text(&server.line().parse().unwrap()), "Computed.");
    assert!(server.0.wait().unwrap().success());
}

#[test]
fn a_bad_setting_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("short"), "ann=first\nsecret").unwrap();
    for (arguments, expected) in [
        ("--key-file short", "key file short: a key needs at least 32 bytes"),
        ("--key-file absent", "key file absent: "),
        ("--root short", "root short: "),
        ("--state-ttl 0s", "state lifetime: "),
        ("--http nowhere", "expected a port"),
        ("--http 0 --token-file short", "token file short: line 2: expected NAME=TOKEN"),
    ] {
        let output = command(folder.path(), arguments).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(stderr.contains(expected) && !stderr.contains("secret"), "{stderr}");
    }
}
