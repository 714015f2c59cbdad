//! A client that talks to a connection in the same process.

use mcp_assay_server::internals::Connection;
use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";
pub const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY, MODERN];
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";

pub struct Client {
    pub connection: Connection,
    /// Sent with every request.
    pub meta: Value,
}

impl Client {
    /// Declares everything that a client can be asked.
    pub fn new(config: Config, revision: &str) -> Self {
        Self::declaring(config, revision, json!({"elicitation": {}, "sampling": {}, "roots": {}}))
    }

    pub fn declaring(config: Config, revision: &str, capabilities: Value) -> Self {
        let mut client = Self::unopened(config);
        if revision == MODERN {
            client.meta = json!({VERSION: MODERN, CAPABILITIES: capabilities});
        } else {
            let reply = client.request("initialize", initialize(revision, capabilities));
            assert_eq!(reply["result"]["protocolVersion"], revision);
            assert!(client.notify("notifications/initialized", json!({})).is_empty());
        }
        client
    }

    pub fn unopened(config: Config) -> Self {
        Self { connection: Connection::new(&Server::new(config).unwrap()), meta: json!({}) }
    }

    pub fn send(&mut self, line: impl ToString) -> Vec<Value> {
        messages(self.connection.receive(line.to_string().as_bytes()))
    }

    pub fn notify(&mut self, method: &str, params: Value) -> Vec<Value> {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    /// Everything that a request draws at once.
    pub fn start(&mut self, id: i64, method: &str, mut params: Value) -> Vec<Value> {
        params["_meta"] = self.meta.clone();
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    }

    /// The one message that a request draws.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        only(self.start(1, method, params))
    }

    pub fn call(&mut self, name: &str, arguments: &Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// Answers the one question in `asked`, in the way of its era.
    pub fn answer(&mut self, name: &str, arguments: &Value, asked: &Value, answer: Value) -> Value {
        if asked["method"].is_string() {
            return only(self.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": answer})));
        }
        let key = asked["result"]["inputRequests"].as_object().unwrap().keys().next().unwrap();
        let mut params =
            json!({"name": name, "arguments": arguments, "inputResponses": {key: answer}});
        if let Some(state) = asked["result"].get("requestState") {
            params["requestState"] = state.clone();
        }
        self.request("tools/call", params)
    }

    /// Everything that is sent if time runs on until nothing waits.
    pub fn run_clock(&mut self) -> Vec<Value> {
        let mut sent = Vec::new();
        while let Some(deadline) = self.connection.next_deadline() {
            sent.extend(messages(self.connection.advance(deadline)));
        }
        sent
    }
}

pub fn initialize(revision: &str, capabilities: Value) -> Value {
    let info = json!({"name": "test", "version": "1"});
    json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info})
}

pub fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

pub fn messages(output: &[u8]) -> Vec<Value> {
    str::from_utf8(output).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
pub fn only(messages: Vec<Value>) -> Value {
    let [message] = messages.try_into().unwrap();
    message
}

#[track_caller]
pub fn code(reply: &Value) -> i64 {
    reply["error"]["code"].as_i64().unwrap_or_else(|| panic!("not an error: {reply}"))
}

#[track_caller]
pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text: {reply}"))
}

pub const SETUP: &str = "choose_openai_api_key_setup";
pub const DESTINATION: &str = "confirm_openai_api_key_local_destination";
pub const PROMO: &str = "confirm_api_credit_promo_org";

pub fn organizations() -> Value {
    let one = |id| json!({"destination_type": "api_org", "destination_account_id": id, "display_name": "Org"});
    json!({"destinations": [one("a"), one("b")]})
}

/// The field that a message asks for, in either era.
pub fn asked_field(message: &Value) -> Option<&str> {
    let request = match message["result"]["inputRequests"].as_object() {
        Some(requests) => requests.values().next()?,
        None => message,
    };
    request["params"]["requestedSchema"]["required"][0].as_str()
}
