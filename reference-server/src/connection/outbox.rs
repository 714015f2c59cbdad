//! Messages on their way to the client.

use crate::call::Topic;
use crate::error::RpcResult;
use crate::message::{Body, ResultKind};
use crate::revision::Revision;

/// Names the line or the HTTP request that a message came from, and that others belong to.
pub type StreamId = u64;

/// The stream of the messages that belong to no request.
pub const STANDALONE: StreamId = 0;

const RETAINED_BYTES: usize = 512 << 10;

/// Messages as lines, ready for stdio, with what HTTP needs to route each.
#[derive(Default)]
pub struct Outbox {
    pub lines: String,
    /// What happened on which stream, in order.
    pub marks: Vec<(StreamId, Mark)>,
    /// The code of the last reply, if that was an error.
    pub error_code: Option<i32>,
    /// For the other connections of the same server to report too.
    pub changes: Vec<Topic>,
}

#[derive(Clone, Copy)]
pub enum Mark {
    /// The next of the lines belongs to this stream.
    Line,
    /// A request has ended without a reply.
    Cancelled,
    Disconnect,
}

impl Outbox {
    pub fn clear(&mut self) {
        self.lines.clear();
        self.lines.shrink_to(RETAINED_BYTES);
        self.marks.clear();
        self.error_code = None;
        self.changes.clear();
    }

    /// Each message with its stream.
    pub fn routed_lines(&self) -> impl Iterator<Item = (StreamId, &str)> {
        let lines = self.marks.iter().filter(|(_, mark)| matches!(mark, Mark::Line));
        lines.map(|(stream, _)| *stream).zip(self.lines.lines())
    }

    pub(super) fn mark(&mut self, stream: StreamId, mark: Mark) {
        self.marks.push((stream, mark));
    }

    pub(super) fn send(&mut self, stream: StreamId, parts: &[&str]) {
        self.lines.extend(parts.iter().copied());
        self.lines.push('\n');
        self.mark(stream, Mark::Line);
    }

    pub(super) fn notify(&mut self, stream: StreamId, method: &str, params: &str) {
        let start = r#"{"jsonrpc":"2.0","method":""#;
        self.send(stream, &[start, method, r#"","params":"#, params, "}"]);
    }

    pub(super) fn request(&mut self, stream: StreamId, id: &str, method: &str, params: &str) {
        let start = r#"{"jsonrpc":"2.0","id":"#;
        self.send(stream, &[start, id, r#","method":""#, method, r#"","params":"#, params, "}"]);
    }

    pub(super) fn reply(&mut self, to: Address, reply: &Reply) {
        self.error_code = reply.as_ref().err().map(|error| error.code);
        write_reply(&mut self.lines, to, reply);
        self.send(to.stream, &[]);
    }
}

/// Where a reply goes, and in which revision's form.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    /// As the client wrote it. Empty if it could not be read.
    pub id: &'a str,
    pub stream: StreamId,
    pub revision: Revision,
}

pub type Reply<'a> = RpcResult<Body<'a>>;

pub const SUBSCRIPTION_ID: &str = r#""io.modelcontextprotocol/subscriptionId":"#;

const SERVER_INFO: &str = concat!(
    r#""io.modelcontextprotocol/serverInfo":{"name":""#,
    env!("CARGO_PKG_NAME"),
    r#"","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}"#
);

pub fn write_reply(out: &mut String, to: Address, reply: &Reply) {
    out.push_str(r#"{"jsonrpc":"2.0""#);
    match to.id {
        // JSON-RPC has a null id here, which the later revisions forbid.
        "" if to.revision >= Revision::V2025_11_25 => {}
        "" => out.push_str(r#","id":null"#),
        id => out.extend([r#","id":"#, id]),
    }
    match reply {
        Ok(body) if to.revision.is_modern() => write_modern_result(out, to.id, body),
        Ok(body) => out.extend([r#","result":"#, &body.object]),
        Err(error) => {
            out.extend([r#","error":"#, &serde_json::to_string(error).unwrap_or_default()])
        }
    }
    out.push('}');
}

fn write_modern_result(out: &mut String, id: &str, body: &Body) {
    let kind = match body.kind {
        ResultKind::Task => r#""task""#,
        ResultKind::Plain | ResultKind::SubscriptionEnd => r#""complete""#,
        ResultKind::Fixed => r#""complete","ttlMs":60000,"cacheScope":"public""#,
        ResultKind::Volatile => r#""complete","ttlMs":0,"cacheScope":"private""#,
        ResultKind::InputRequired => r#""input_required""#,
    };
    out.extend([r#","result":{"resultType":"#, kind, r#","_meta":{"#, SERVER_INFO]);
    if let ResultKind::SubscriptionEnd = body.kind {
        out.extend([",", SUBSCRIPTION_ID, id]);
    }
    match body.object.strip_prefix('{') {
        None | Some("}") => out.push_str("}}"),
        Some(members) => out.extend(["},", members]),
    }
}
