//! Just enough HTTP. It asks for HTTP/1.0, whose bodies end with the connection.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use mcp_assay_server::internals::HttpServer;
use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

use crate::client::*;

pub const TOKENS: &str = "\u{feff}# two people\r\nann = first\r\n\r\nbob=second==\r\n";

pub fn start(tokens: Option<&str>) -> HttpServer {
    HttpServer::start(&Server::new(Config::new().fixtures(true)).unwrap(), tokens).unwrap()
}

#[derive(Clone)]
pub struct Http {
    pub path: String,
    address: String,
    headers: BTreeMap<&'static str, String>,
    body: String,
}

impl Http {
    pub fn to(url: &str) -> Self {
        let (address, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
        Self {
            path: format!("/{path}"),
            address: address.into(),
            headers: BTreeMap::new(),
            body: String::new(),
        }
        .header("host", address)
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    pub fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string(), ..self }
    }

    pub fn request(self, method: &str, params: Value) -> Self {
        self.body(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    /// A modern request with the headers that go with it.
    pub fn modern(self, method: &str, mut params: Value) -> Self {
        params["_meta"] = json!({VERSION: MODERN, CAPABILITIES: {"elicitation": {}}});
        self.header("mcp-protocol-version", MODERN)
            .header("mcp-method", method)
            .header("mcp-name", params["name"].as_str().unwrap_or(""))
            .request(method, params)
    }

    /// Opens a legacy session, which later requests then name.
    pub fn in_session(self, revision: &str) -> Self {
        let opened = self
            .clone()
            .request("initialize", initialize(revision, json!({"elicitation": {}})))
            .post();
        let session = self.header("mcp-session-id", &opened.headers["mcp-session-id"]);
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        assert_eq!(session.clone().body(ready).post().status, 202);
        session
    }

    pub fn post(&self) -> Response {
        self.send("POST")
    }

    pub fn send(&self, method: &str) -> Response {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let Self { path, body, .. } = self;
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head =
            format!("{method} {path} HTTP/1.0\r\n{headers}content-length: {}\r\n\r\n", body.len());
        socket.write_all((head + body).as_bytes()).unwrap();

        let mut reader = BufReader::new(socket);
        let mut status = String::new();
        reader.read_line(&mut status).unwrap();
        Response {
            status: status[9..12].parse().unwrap(),
            headers: read_fields(&mut reader),
            reader,
        }
    }
}

pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    reader: BufReader<TcpStream>,
}

impl Response {
    pub fn json(mut self) -> Value {
        assert_eq!(self.headers["content-type"], "application/json");
        self.rest().parse().unwrap()
    }

    /// The fields of the next event.
    pub fn event(&mut self) -> BTreeMap<String, String> {
        assert_eq!(self.headers["content-type"], "text/event-stream");
        read_fields(&mut self.reader)
    }

    /// The message in the next event that has one.
    pub fn message(&mut self) -> Value {
        loop {
            let event = self.event();
            assert!(!event.is_empty(), "the stream ended");
            if let Some(data) = event.get("data").filter(|data| !data.is_empty()) {
                return data.parse().unwrap();
            }
        }
    }

    pub fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.reader.read_to_string(&mut rest).unwrap();
        rest
    }
}

/// Headers and events are both lines of `name: value` up to an empty one.
fn read_fields(reader: &mut impl BufRead) -> BTreeMap<String, String> {
    let lines = reader.lines().map(Result::unwrap);
    lines
        .map_while(|line| {
            line.split_once(':').map(|(name, value)| (name.into(), value.trim().into()))
        })
        .collect()
}
