//! What the harness reads from a server's text: replies, refusals, OAuth metadata and the agent's channel.

use std::collections::BTreeMap;
use std::io;

use serde_json::Value;
use url::Url;

use crate::Revision;
use crate::connect::agent::Agent;
use crate::spec::http::{self, ResourceMetadata, ServerMetadata};
use crate::spec::schema::Schema;
use crate::values::nested;
use crate::values::read::{self, Hint, Usage};

/// The values in a reply that another call might want. Beside each is what a transcript's capture
/// of it would take from the same reply, if a capture can be written.
pub fn values_in(reply: &Value) -> Vec<(Value, Option<Option<Value>>)> {
    let found = crate::explore::values_in(&reply["result"]).into_iter();
    let captured = found.map(|(value, pointer, span)| {
        let capture = match (span, nested::get(reply, &pointer)) {
            (Some(span), Some(Value::String(text))) => nested::inside_text(&pointer, &text, span),
            _ => Some(pointer),
        };
        (value, capture.map(|capture| nested::get(reply, &capture)))
    });
    captured.collect()
}

pub fn refusal_in(result: &Value) -> Option<String> {
    read::refusal_in(result)
}

/// A tool of a server outside the sandbox.
pub struct Tool(Schema);

/// What a refusal says of one place in the arguments.
pub struct Advice {
    pub pointer: String,
    pub is_missing: bool,
    /// What to send there instead.
    pub values: Vec<Value>,
}

impl Tool {
    pub fn new(schema: &Value) -> Option<Self> {
        Schema::compile(schema, Revision::MODERN).ok().map(Self)
    }

    pub fn advice(&self, refusal: &str, sent: &Value) -> Vec<Advice> {
        let (name, schema) = ("save_note", &self.0);
        let usage =
            Usage { name, description: "", schema, server: "", files: &[], is_confined: false };
        let advice = usage.hints(refusal, sent).into_iter().map(|hint| match hint {
            Hint::Try { pointer, values } => Advice { pointer, is_missing: false, values },
            Hint::Missing { pointer } => Advice { pointer, is_missing: true, values: Vec::new() },
            Hint::Unwanted { pointer } | Hint::Blames { pointer } | Hint::Exists { pointer } => {
                Advice { pointer, is_missing: false, values: Vec::new() }
            }
        });
        advice.collect()
    }
}

pub fn challenge_parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    http::challenge_parameter(challenge, name)
}

/// The paths that are asked of `server` itself after this challenge.
pub fn metadata_paths(challenge: &str, server: &Url) -> Vec<String> {
    http::metadata_paths(Some(challenge), server)
}

/// Whether a token for the resource that this document describes may go to `server`.
pub fn covers(document: &[u8], server: &Url) -> bool {
    ResourceMetadata::read(document).is_some_and(|it| it.covers(server))
}

/// Each issuer that this document names, as a resource's or as its own, and where its metadata is looked for.
pub fn issuers(document: &[u8]) -> Vec<(Url, Vec<Url>)> {
    let named =
        ResourceMetadata::read(document).into_iter().flat_map(|it| it.authorization_servers);
    let own = ServerMetadata::read(document).and_then(|it| it.issuer);
    let issuers = named.chain(own).flat_map(|it| Url::parse(&it));
    issuers.map(|it| (it.clone(), http::server_metadata_urls(&it))).collect()
}

/// What the harness knows once a process has written to the agent's channel.
#[derive(Debug, PartialEq)]
pub struct Heard {
    pub new_lines: usize,
    /// By path: the text, and the lines that count, each with whether it has run.
    pub files: BTreeMap<String, (String, Vec<(u32, bool)>)>,
    /// The message of each.
    pub exceptions: Vec<String>,
    /// The strings of the source that the fuzzer would send.
    pub constants: Vec<String>,
}

pub fn hear(chunks: &[&[u8]]) -> io::Result<Heard> {
    let agent = Agent::default();
    let (new_lines, exceptions) = agent.hear(chunks)?;
    let sources = agent.sources();
    let files = sources.files.iter();
    Ok(Heard {
        new_lines,
        files: files
            .map(|(path, it)| (path.clone(), (it.text.clone(), it.lines().collect())))
            .collect(),
        exceptions: exceptions.into_iter().map(|it| it.message).collect(),
        constants: [sources.constants().strings, sources.guards().strings].concat(),
    })
}
