use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::desk::{Desk, PROGRAM, steady};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}},"clientInfo":{"name":"t","version":"1"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

struct Client {
    recorder: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn start(desk: &Desk, line: &str) -> Self {
        let mut command = desk.command(line);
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

fn assert_replays(desk: &Desk, flags: &str) {
    let ran = desk.run(&format!("replay a.assay {flags} -- sh healthy"));
    assert!(ran.status == 0 && ran.stdout.contains("pass a.assay"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn bytes_pass_unchanged_in_both_directions() {
    let desk = Desk::new();
    let input =
        [INITIALIZE.as_bytes(), b" \r\n\n\xff{oops\n", INITIALIZED.as_bytes(), b"\nunended"];
    let ran = desk.run_with_input("record --out a.assay -- sh watched", input.concat());
    assert_eq!(std::fs::read(desk.path("seen")).unwrap(), input.concat());
    let mut server = assert_cmd::Command::new(PROGRAM);
    let direct = server.args(["reference-server", "--fixtures"]).write_stdin(input.concat());
    assert_eq!(ran.stdout.as_bytes(), direct.output().unwrap().stdout);
    assert_replays(&desk, "");
}

#[test]
fn state_is_captured_and_secrets_are_hidden_although_the_client_kills_it() {
    let desk = Desk::new();
    let secret = "--env API_KEY=open-sesame";
    let mut client = Client::start(&desk, &format!("record --out a.assay {secret} -- sh healthy"));
    let greet = json!({"name": "greet", "arguments": {"name": "open-sesame"}});
    client.ask(modern(1, "tools/call", greet));
    let mut call = json!({"name": "test_input_required_result_request_state"});
    let asked = client.ask(modern(2, "tools/call", call.clone()));
    call["requestState"] = asked["result"]["requestState"].clone();
    client.ask(modern(3, "tools/call", call));
    client.ask(modern(4, "no/such", json!({})));
    client.recorder.kill().unwrap();
    client.finish();
    assert_snapshot!(desk.read("a.assay"));
    assert_replays(&desk, secret);
}

#[test]
fn a_client_that_falls_back_to_the_handshake_draws_no_finding() {
    let desk = Desk::new();
    let refusal = r#"{"jsonrpc":"2.0","id":0,"error":{"code":-32601,"message":"No."}}"#;
    desk.write("legacy", format!("read -r line; echo '{refusal}'; exec sh healthy"));
    let mut client = Client::start(&desk, "record --strict --out a.assay -- sh legacy");
    client.ask(modern(0, "server/discover", json!({})));
    client.ask(INITIALIZE);
    let params = json!({"name": "choose_openai_api_key_setup", "arguments": {}});
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params});
    let question = client.ask(format!("{INITIALIZED}\n{call}"));
    client.ask(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}));
    assert_eq!(client.finish(), (Some(0), "mcp-assay: recorded 7 steps in a.assay\n".into()));
    assert_snapshot!(desk.read("a.assay"));
    assert_replays(&desk, "");
}

#[test]
fn a_death_goes_to_stderr_and_replays() {
    let desk = Desk::new();
    let mut client = Client::start(&desk, "record --out a.assay -- sh fragile");
    client.ask(INITIALIZE);
    writeln!(client.recorder.stdin.as_ref().unwrap(), "{INITIALIZED}\nnull").unwrap();
    assert!(client.replies.next().is_none());
    let (status, stderr) = client.finish();
    assert_eq!(status, Some(1));
    assert_snapshot!(steady(&stderr));
    assert_eq!(desk.run("replay a.assay -- sh fragile").status, 1);
    assert_replays(&desk, "");
}

#[test]
fn a_server_on_http_is_recorded_in_both_eras() {
    let desk = Desk::new();
    desk.write("http", r#"exec "$ASSAY" reference-server --fixtures --http "$1""#);
    let record = "record --out a.assay --url http://127.0.0.1:{port}/mcp -- sh http {port}";
    let greet = json!({"name": "greet", "arguments": {"name": "Ada"}});

    let mut client = Client::start(&desk, record);
    let greeted = client.ask(modern(1, "tools/call", greet.clone()));
    assert_eq!(greeted["result"]["content"][0]["text"], "Hello, Ada!");
    assert_eq!(client.ask(modern(2, "no/such", json!({})))["error"]["code"], -32601);
    assert_eq!(client.finish(), (Some(0), "mcp-assay: recorded 4 steps in a.assay\n".into()));
    assert_replays(&desk, "");
    std::fs::remove_file(desk.path("a.assay")).unwrap();

    let mut client = Client::start(&desk, record);
    client.ask(INITIALIZE);
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": greet});
    let greeted = client.ask(format!("{INITIALIZED}\n{call}"));
    assert_eq!(greeted["result"]["content"][0]["text"], "Hello, Ada!");
    assert_eq!(client.finish(), (Some(0), "mcp-assay: recorded 5 steps in a.assay\n".into()));
    assert_replays(&desk, "");
}

#[test]
fn a_client_that_sends_nothing_leaves_the_file_alone() {
    let desk = Desk::new();
    desk.write("a.assay", "earlier");
    assert_eq!(desk.run("record --out a.assay --reference").status, 0);
    assert_eq!(desk.read("a.assay"), "earlier");
}
