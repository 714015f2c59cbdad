use std::io::{self, Read};

use mcp_assay_server::internals::MAX_MESSAGE_BYTES;
use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

use crate::client::*;

const PING: &str = r#"{"jsonrpc":"2.0","id":"é","method":"ping"}"#;

fn serve(input: impl Read) -> Vec<Value> {
    let mut output = Vec::new();
    Server::new(Config::new().fixtures(true)).unwrap().serve(input, &mut output).unwrap();
    messages(&output)
}

#[test]
fn lines_are_the_same_wherever_the_input_is_split() {
    let input = format!("\u{feff}{PING}\r\n\r\n\n{PING}\n{PING}").into_bytes();
    for at in 0..input.len() {
        let replies = serve(input[..at].chain(&input[at..]));
        assert_eq!(replies, vec![json!({"jsonrpc": "2.0", "id": "é", "result": {}}); 3]);
    }
}

#[test]
fn input_past_a_limit_is_refused_under_its_id_and_the_next_line_is_served() {
    let start = br#"{"jsonrpc":"2.0","id":5,"method":"ping","params":{"a":"#;
    let many = format!("[{}", "0,".repeat(1 << 20));
    let excesses: [Box<dyn Read>; 3] = [
        Box::new(b"\"".chain(io::repeat(b'x').take(MAX_MESSAGE_BYTES as u64 + 200_000))),
        Box::new(io::repeat(b'[').take(200_000)),
        Box::new(many.as_bytes()),
    ];
    for excess in excesses {
        let replies = serve(start.chain(excess).chain(format!("\n{PING}\n").as_bytes()));
        assert_eq!((replies.len(), code(&replies[0])), (2, -32600));
        assert_eq!((&replies[0]["id"], &replies[1]["id"]), (&json!(5), &json!("é")));
    }
}

#[test]
fn every_request_is_answered_before_the_end() {
    let request = |id, method, params| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let lines = [
        request(1, "initialize", initialize(LEGACY, json!({"elicitation": {}}))),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        request(2, "tools/call", json!({"name": SETUP})),
        request(3, "tools/call", json!({"name": "test_tool_with_logging"})),
    ];
    let sent = serve(lines.map(|line| format!("{line}\n")).concat().as_bytes());
    let mut answered: Vec<_> = sent.iter().filter_map(|message| message["id"].as_i64()).collect();
    answered.sort_unstable();
    assert_eq!(answered, [1, 2, 3]);
}
