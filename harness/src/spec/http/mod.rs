//! The facts of an HTTP exchange, as the session, the transport and the judge share them.

mod busy;
mod challenge;
mod flaw;
mod metadata;
pub(crate) mod mirror;
mod step;

use std::sync::Arc;

use hyper::header::{AsHeaderName, CONTENT_TYPE, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Method};
use mcp_assay_wire::Event;

pub(crate) use self::challenge::{
    METADATA_PATH, challenge_parameter, metadata_paths, same_origin_path,
};
pub(crate) use self::flaw::Flaw;
pub(crate) use self::metadata::{
    OFFLINE_ACCESS, ResourceMetadata, Scopes, ServerMetadata, resource_metadata_urls,
    server_metadata_urls,
};
pub(crate) use self::step::{Credential, HeaderChange, HttpStep};

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

pub(crate) const SESSION_ID: &str = "mcp-session-id";
pub(crate) const PROTOCOL_VERSION: &str = "mcp-protocol-version";
pub(crate) const LAST_EVENT_ID: &str = "last-event-id";

/// A request without the user's own headers, which the transport adds. It holds no secret.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub method: Method,
    /// The path and query, where they are not the endpoint's.
    pub path: Option<String>,
    pub headers: HeaderMap,
    /// Where `headers` differ from those of a correct client.
    pub changes: Vec<HeaderChange>,
    pub credential: Credential,
    pub body: Arc<[u8]>,
    /// Whether the body lacks a value that a header has to repeat.
    pub mirror_is_partial: bool,
}

#[derive(Debug)]
pub(crate) struct Head {
    pub status: u16,
    pub headers: HeaderMap,
}

/// What arrives for one request: `Whole`, or `Stream` and its events, or `Ended` at any point.
#[derive(Debug)]
pub(crate) enum Part {
    Whole(Head, Vec<u8>),
    Stream(Head),
    Event(Event),
    /// With what the stream left unfinished.
    Ended(Option<Event>),
    /// The body or an event has passed the limit, and the connection was closed.
    TooLong,
    /// The request never left, for want of something on this side. The text says what.
    Unsent(String),
}

impl Request {
    /// What was done to this header: `Some(None)` if it was left out.
    pub(crate) fn changed(&self, name: &str) -> Option<Option<&str>> {
        let change = self.changes.iter().rfind(|change| change.name.eq_ignore_ascii_case(name));
        change.map(|change| change.value.as_deref())
    }

    /// Whether it asks for the protected-resource metadata.
    pub(crate) fn seeks_metadata(&self) -> bool {
        self.method == Method::GET && self.path.is_some()
    }

    /// Whether it is what any client with the user's first credential sends.
    pub(crate) fn is_usual(&self) -> bool {
        self.changes.is_empty() && self.credential == Credential::First
    }

    /// What is unusual about it, to follow its subject in a sentence. Empty if nothing is.
    pub(crate) fn outline(&self) -> String {
        let changes = self.changes.iter().map(|change| match &change.value {
            Some(value) => format!(" with `{}: {}`", change.name, crate::text::brief(value)),
            None => format!(" without `{}`", change.name),
        });
        changes.chain([self.credential.outline().to_owned()]).collect()
    }
}

impl Head {
    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(crate) fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// Every `WWW-Authenticate` header, as one.
    pub(crate) fn challenge(&self) -> Option<String> {
        let all = self.headers.get_all(WWW_AUTHENTICATE).iter();
        let all: Vec<_> = all.map(|value| crate::text::from_bytes(value.as_bytes())).collect();
        (!all.is_empty()).then(|| all.join(", "))
    }

    /// `Content-Type` without its parameters.
    pub(crate) fn media_type(&self) -> Option<&str> {
        self.header(CONTENT_TYPE)?.split(';').next().map(str::trim)
    }

    pub(crate) fn is_of_type(&self, media_type: &str) -> bool {
        self.media_type().is_some_and(|own| own.eq_ignore_ascii_case(media_type))
    }

    /// The response as the object of a sentence.
    pub(crate) fn outline(&self) -> String {
        match self.media_type() {
            Some(media_type) => {
                format!("status {} with `{}`", self.status, crate::text::brief(media_type))
            }
            None => format!("status {}", self.status),
        }
    }
}
