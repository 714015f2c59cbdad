use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::test_dir::{PROGRAM, TestDir, steady};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}},"clientInfo":{"name":"t","version":"1"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

struct Client {
    recorder: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn start(dir: &TestDir, line: &str) -> Self {
        let mut command = dir.command(line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut recorder = command.spawn().expect("mcp-assay starts");
        let replies = BufReader::new(recorder.stdout.take().expect("a pipe")).lines();
        Self { recorder, replies }
    }

    fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        writeln!(self.recorder.stdin.as_ref().expect("a pipe"), "{line}").expect("it reads");
        let reply = self.replies.next().expect("a reply").expect("UTF-8");
        serde_json::from_str(&reply).expect("JSON")
    }

    /// Closes its input. Returns its exit status and stderr.
    fn finish(self) -> (Option<i32>, String) {
        let output = self.recorder.wait_with_output().expect("it ends");
        (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

fn modern(id: u64, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn assert_replays(dir: &TestDir, flags: &str) {
    let ran = dir.run(&format!("replay a.assay {flags} -- mock-server healthy"));
    assert!(ran.status == 0 && ran.stdout.contains("pass a.assay"), "{}", ran.said());
}

#[test]
fn bytes_pass_unchanged_in_both_directions() {
    let dir = TestDir::new();
    let input =
        [INITIALIZE.as_bytes(), b" \r\n\n\xff{oops\n", INITIALIZED.as_bytes(), b"\nunended"];
    let ran = dir.run_with_input("record --out a.assay -- mock-server watched", input.concat());
    assert_eq!(std::fs::read(dir.path("seen")).unwrap(), input.concat());
    let mut server = assert_cmd::Command::new(PROGRAM);
    let direct = server.args(["reference-server", "--fixtures"]).write_stdin(input.concat());
    assert_eq!(ran.stdout.as_bytes(), direct.output().unwrap().stdout);
    assert_replays(&dir, "");
}

#[test]
fn state_is_captured_and_secrets_are_hidden_although_the_client_kills_it() {
    let dir = TestDir::new();
    let secret = "--env API_KEY=open-sesame";
    let mut client =
        Client::start(&dir, &format!("record --out a.assay {secret} -- mock-server healthy"));
    let greet = json!({"name": "greet", "arguments": {"name": "open-sesame"}});
    client.ask(modern(1, "tools/call", greet));
    let mut call = json!({"name": "test_input_required_result_request_state"});
    let asked = client.ask(modern(2, "tools/call", call.clone()));
    call["requestState"] = asked["result"]["requestState"].clone();
    client.ask(modern(3, "tools/call", call));
    client.ask(modern(4, "no/such", json!({})));
    client.recorder.kill().unwrap();
    client.finish();
    assert_snapshot!(dir.read("a.assay"));
    assert_replays(&dir, secret);
}

#[test]
fn a_client_that_falls_back_to_the_handshake_draws_no_finding() {
    let dir = TestDir::new();
    let refusal = json!({"times": 1, "error": {"code": -32601, "message": "No."}});
    dir.wrap("legacy", json!({"rules": [refusal]}));
    let mut client = Client::start(&dir, "record --strict --out a.assay -- mock-server legacy");
    client.ask(modern(0, "server/discover", json!({})));
    client.ask(INITIALIZE);
    let params = json!({"name": "choose_openai_api_key_setup", "arguments": {}});
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params});
    let question = client.ask(format!("{INITIALIZED}\n{call}"));
    client.ask(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}));
    assert_eq!(client.finish(), (Some(0), "mcp-assay: recorded 7 steps in a.assay\n".into()));
    assert_snapshot!(dir.read("a.assay"));
    assert_replays(&dir, "");
}

#[test]
fn a_death_goes_to_stderr_and_replays() {
    let dir = TestDir::new();
    let mut client = Client::start(&dir, "record --out a.assay -- mock-server fragile");
    client.ask(INITIALIZE);
    writeln!(client.recorder.stdin.as_ref().unwrap(), "{INITIALIZED}\nnull").unwrap();
    assert!(client.replies.next().is_none());
    let (status, stderr) = client.finish();
    assert_eq!(status, Some(1));
    assert_snapshot!(steady(&stderr));
    assert_eq!(dir.run("replay a.assay -- mock-server fragile").status, 1);
    assert_replays(&dir, "");
}

#[test]
fn a_server_on_http_is_recorded_in_both_eras() {
    let dir = TestDir::new();
    let record = "record --out a.assay --url http://127.0.0.1:{port}/mcp -- mcp-assay reference-server --fixtures --http {port}";
    let greet = json!({"name": "greet", "arguments": {"name": "Ada"}});

    let mut client = Client::start(&dir, record);
    let greeted = client.ask(modern(1, "tools/call", greet.clone()));
    assert_eq!(greeted["result"]["content"][0]["text"], "Hello, Ada!");
    assert_eq!(client.ask(modern(2, "no/such", json!({})))["error"]["code"], -32601);
    assert_eq!(client.finish(), (Some(0), "mcp-assay: recorded 4 steps in a.assay\n".into()));
    assert_replays(&dir, "");
    std::fs::remove_file(dir.path("a.assay")).unwrap();

    let mut client = Client::start(&dir, record);
    client.ask(INITIALIZE);
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": greet});
    let greeted = client.ask(format!("{INITIALIZED}\n{call}"));
    assert_eq!(greeted["result"]["content"][0]["text"], "Hello, Ada!");
    assert_eq!(client.finish(), (Some(0), "mcp-assay: recorded 5 steps in a.assay\n".into()));
    assert_replays(&dir, "");
}

#[test]
fn a_client_that_sends_nothing_leaves_the_file_alone() {
    let dir = TestDir::new();
    dir.write("a.assay", "earlier");
    assert_eq!(dir.run("record --out a.assay --reference").status, 0);
    assert_eq!(dir.read("a.assay"), "earlier");
}
