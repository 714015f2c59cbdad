//! Puts a fault between the reference server and its stdio.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::{Arc, Mutex};

use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

/// Gets a line of the client and its JSON (null if it has none). Returns what the server is to read.
type OnInput = Box<dyn FnMut(Vec<u8>, &Value) -> Option<Vec<u8>> + Send>;
/// Gets the request that a message answers (null if none), and the message. Writes what it likes.
type OnOutput = Box<dyn FnMut(&Value, Value) + Send>;

pub struct Tap {
    pub server: Server,
    pub on_input: OnInput,
    pub on_output: OnOutput,
}

impl Default for Tap {
    fn default() -> Self {
        Self {
            server: Server::new(config().fixtures(true)).expect("the reference server starts"),
            on_input: Box::new(|line, _| Some(line)),
            on_output: Box::new(|_, message| write(&message)),
        }
    }
}

/// Serves the workspace, which is the last argument.
pub fn config() -> Config {
    Config::new().root(std::env::args().next_back().expect("a workspace"))
}

impl Tap {
    /// Changes each message of the server, given the request that it answers.
    pub fn editing(self, mut change: impl FnMut(&Value, &mut Value) + Send + 'static) -> Self {
        let on_output = Box::new(move |request: &Value, mut message: Value| {
            change(request, &mut message);
            write(&message);
        });
        Self { on_output, ..self }
    }

    pub fn serve(self) {
        self.serve_lines(BufReader::new(io::stdin()).split(b'\n').map_while(Result::ok));
    }

    /// Serves what a faulty reader makes of stdin.
    pub fn serve_lines(self, lines: impl Iterator<Item = Vec<u8>> + Send + 'static) {
        let Self { server, mut on_input, mut on_output } = self;
        let (server_input, mut to_server) = io::pipe().expect("a pipe");
        let (from_server, server_output) = io::pipe().expect("a pipe");
        let requests = Arc::new(Mutex::new(HashMap::new()));
        let filed = Arc::clone(&requests);
        std::thread::spawn(move || server.serve(server_input, server_output));
        std::thread::spawn(move || {
            for line in lines {
                let message: Value = serde_json::from_slice(&line).unwrap_or_default();
                if let (Some(id), Some(_)) = (message.get("id"), message.get("method")) {
                    filed.lock().expect("no panic").insert(id.to_string(), message.clone());
                }
                if let Some(line) = on_input(line, &message) {
                    let _ = to_server.write_all(&[&line[..], b"\n"].concat());
                }
            }
        });
        for line in BufReader::new(from_server).lines().map_while(Result::ok) {
            let message: Value =
                serde_json::from_str(&line).expect("the reference server writes JSON");
            let id = message.get("id").filter(|_| message.get("method").is_none());
            let request =
                id.and_then(|id| requests.lock().expect("no panic").remove(&id.to_string()));
            on_output(&request.unwrap_or_default(), message);
        }
    }
}

pub fn write(message: &Value) {
    write_bytes(format!("{message}\n").as_bytes());
}

pub fn write_bytes(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

pub fn edit(change: impl FnMut(&Value, &mut Value) + Send + 'static) {
    Tap::default().editing(change).serve();
}

/// Answers the requests for which `body` gives a `result` or `error` member, without the server.
pub fn answer(mut body: impl FnMut(&Value) -> Option<Value> + Send + 'static) {
    let on_input = Box::new(move |line, request: &Value| {
        let Some(mut reply) = body(request) else { return Some(line) };
        (reply["jsonrpc"], reply["id"]) = ("2.0".into(), request["id"].clone());
        write(&reply);
        None
    });
    Tap { on_input, ..Tap::default() }.serve();
}

/// Exits on a line for which `is_fatal` holds, given its bytes and its JSON.
pub fn die_on(mut is_fatal: impl FnMut(&[u8], &Value) -> bool + Send + 'static) {
    let on_input = Box::new(move |line: Vec<u8>, message: &Value| match is_fatal(&line, message) {
        true => std::process::exit(1),
        false => Some(line),
    });
    Tap { on_input, ..Tap::default() }.serve();
}

pub fn error(code: i64) -> Value {
    json!({"error": {"code": code, "message": "Refused."}})
}
