//! What the judge knows of the HTTP exchanges of one connection.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use hyper::Method;
use hyper::header::HeaderValue;
use url::Url;

use super::Sent;
use super::ledger::Ledger;
use crate::spec::http::{Credential, Head, Request};

#[derive(Debug, Default)]
pub(crate) struct Exchanges {
    pub url: Option<Url>,
    /// Whether the server runs on the harness's machine.
    pub is_loopback: bool,
    /// Whether this is the HTTP+SSE transport of 2024-11-05, where replies come on one stream.
    pub deprecated: bool,
    /// Where that transport's `endpoint` event said that messages go.
    pub message_link: Option<String>,
    pub session_id: Option<HeaderValue>,
    /// Whether the server has agreed to end that session.
    pub session_deleted: bool,
    /// The credential that opened the session.
    pub owner: Credential,
    /// `WWW-Authenticate` of the latest 401, or empty if it had none.
    pub challenge: Option<String>,
    /// Whether a request for the protected-resource metadata has been served.
    pub has_metadata: bool,
    /// For how long the client has held requests back, as of the latest response.
    pub paused: Duration,
    /// By the serial of their first input.
    pub open: BTreeMap<u64, Exchange>,
    /// The serials of inputs whose response has ended without their reply.
    pub(super) lost: BTreeSet<u64>,
}

#[derive(Debug)]
pub(crate) struct Exchange {
    /// The latest request: a GET, once the stream has been resumed.
    pub request: Arc<Request>,
    /// The first of `inputs`.
    pub sent: Arc<Sent>,
    /// Several for a batch.
    pub inputs: Vec<Arc<Sent>>,
    /// The head of its event stream.
    pub head: Option<Head>,
    /// How many events and messages that stream has carried.
    pub events: usize,
    pub messages: usize,
    pub has_replied: bool,
    pub last_event_id: Option<String>,
    pub retry: Option<Duration>,
}

/// An outcome that says something of the run and nothing of the server's conformance.
#[derive(Debug)]
pub(crate) enum AccessRefusal {
    /// A status that turned the request away, and whether it makes going on pointless.
    Status { status: u16, is_total: bool },
    /// What this side lacked for sending it.
    Shortage(String),
}

impl Exchanges {
    pub(crate) fn has_lost(&self, sent: &Sent) -> bool {
        self.lost.contains(&sent.serial)
    }
}

impl Exchange {
    /// Whether it is a GET that listens for whatever the server has to say.
    pub(crate) fn is_standalone(&self) -> bool {
        let first = self.sent.input.http.as_deref();
        first.is_some_and(|first| first.method == Method::GET && first.path.is_none())
    }

    pub(crate) fn awaits_reply(&self, ledger: &Ledger) -> bool {
        self.inputs.iter().any(|sent| ledger.is_open(sent))
    }
}
