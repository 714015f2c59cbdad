//! Whatever is sent to the reference server, the judge finds nothing wrong with its replies.
//!
//! The first byte picks the revision. Lines are sent as they stand, but for a shorthand that lets
//! mutations land inside valid messages:
//!
//! - `METHOD PARAMS` gets an envelope, an id unless it is a notification, and the usual `_meta`.
//! - `open` is the revision's opening, and `wait` lets the server's next timer run out.
//! - `$id`, `$state` and `$task` are the last of their kind from the server, and `$workspace` is a
//!   folder that does not exist.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use mcp_assay::Revision;
use mcp_assay::internals::Judge;
use mcp_assay_server::internals::Connection;
use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

const REVISIONS: [Revision; 5] = [
    Revision::V2024_11_05,
    Revision::V2025_03_26,
    Revision::V2025_06_18,
    Revision::V2025_11_25,
    Revision::V2026_07_28,
];

thread_local! {
    /// For each revision, a judge that has seen the lists and so knows the schemas.
    static SURVEYED: [Judge; 5] = REVISIONS.map(|revision| {
        let mut client = Client::new(revision, Judge::new(revision));
        client.play(b"open\ntools/list {}\nprompts/list {}\nresources/list {}\nresources/templates/list {}");
        client.judge
    });
}

static WORKSPACE: LazyLock<String> =
    LazyLock::new(|| std::env::temp_dir().join("mcp-assay-absent").display().to_string());

pub fn check(input: &[u8]) {
    let Some((first, script)) = input.split_first() else { return };
    if may_leave_workspace(script) {
        return;
    }
    let index = usize::from(first.wrapping_sub(b'0')) % REVISIONS.len();
    let mut client = Client::new(REVISIONS[index], SURVEYED.with(|all| all[index].reconnect()));
    client.play(script);
    let last_words = client.connection.close().to_vec();
    client.take(&last_words);
    let findings = client.judge.finish();
    let log = String::from_utf8_lossy(&client.log);
    assert!(findings.is_empty(), "{findings:#?} in {}:\n{log}", REVISIONS[index]);
}

/// One tool looks up the paths that it is given. The `paths` target has a tree for those.
fn may_leave_workspace(script: &[u8]) -> bool {
    let script = String::from_utf8_lossy(script);
    ["..", "\"/", r"\/", r"\u002"].iter().any(|part| script.contains(part))
}

struct Client {
    revision: Revision,
    connection: Connection,
    judge: Judge,
    last_id: u64,
    placeholders: BTreeMap<&'static str, String>,
    log: Vec<u8>,
}

impl Client {
    fn new(revision: Revision, judge: Judge) -> Self {
        // Tasks outlive a connection, so a shared server would let one input affect the next.
        let server = Server::new(Config::new().fixtures(true)).expect("a server");
        let workspace = WORKSPACE.escape_default().to_string();
        Self {
            revision,
            connection: Connection::new(&server),
            judge,
            last_id: 0,
            placeholders: BTreeMap::from([("$workspace", workspace)]),
            log: Vec::new(),
        }
    }

    fn play(&mut self, script: &[u8]) {
        for line in script.split(|byte| *byte == b'\n') {
            match str::from_utf8(line) {
                Ok("open") => self.open(),
                Ok("wait") => self.wait(),
                Ok(text) => self.say(text),
                Err(_) => self.send(line),
            }
        }
    }

    fn open(&mut self) {
        if self.is_modern() {
            return self.call("server/discover", json!({}));
        }
        let params = json!({
            "protocolVersion": self.revision.as_str(),
            "capabilities": capabilities(),
            "clientInfo": {"name": "fuzz", "version": "1"},
        });
        self.call("initialize", params);
        self.call("notifications/initialized", json!({}));
    }

    fn wait(&mut self) {
        if let Some(deadline) = self.connection.next_deadline() {
            let output = self.connection.advance(deadline).to_vec();
            self.take(&output);
        }
    }

    fn say(&mut self, text: &str) {
        let filled = self.placeholders.iter();
        let text = filled.fold(text.to_owned(), |text, (name, value)| text.replace(name, value));
        match text.split_once(' ').map(|(method, params)| (method, params.parse::<Value>())) {
            Some((method, Ok(params))) => self.call(method, params),
            _ => self.send(text.as_bytes()),
        }
    }

    fn call(&mut self, method: &str, mut params: Value) {
        let mut message = json!({"jsonrpc": "2.0", "method": method});
        if !method.starts_with("notifications/") {
            self.last_id += 1;
            message["id"] = self.last_id.into();
            if let Some(members) = params.as_object_mut().filter(|_| self.is_modern())
                && let Some(meta) = members.entry("_meta").or_insert(json!({})).as_object_mut()
            {
                meta.entry("io.modelcontextprotocol/protocolVersion")
                    .or_insert(self.revision.as_str().into());
                meta.entry("io.modelcontextprotocol/clientCapabilities").or_insert(capabilities());
            }
        }
        message["params"] = params;
        self.send(message.to_string().as_bytes());
    }

    fn send(&mut self, line: &[u8]) {
        self.log.extend([b"> ", line, b"\n"].concat());
        self.judge.sent(&[line, b"\n"].concat());
        let output = self.connection.receive(line).to_vec();
        self.take(&output);
    }

    fn take(&mut self, output: &[u8]) {
        for line in output.split_inclusive(|byte| *byte == b'\n') {
            self.log.extend([b"< ", line].concat());
            self.judge.received(line.strip_suffix(b"\n").expect("a whole line"));
            let message: Value = serde_json::from_slice(line).unwrap_or_default();
            for (name, value) in [
                ("$id", message.get("method").and(message.get("id"))),
                ("$state", message["result"].get("requestState")),
                ("$task", message["result"].get("taskId")),
            ] {
                self.placeholders.extend(value.map(|value| (name, value.to_string())));
            }
        }
    }

    fn is_modern(&self) -> bool {
        self.revision >= Revision::V2026_07_28
    }
}

fn capabilities() -> Value {
    json!({"elicitation": {}, "roots": {}, "sampling": {}})
}
