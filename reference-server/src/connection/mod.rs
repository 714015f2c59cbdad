//! The protocol without any I/O: messages in, messages out.
//!
//! A modern request leaves nothing behind here once it is answered. What a connection does keep
//! is a legacy session, and the requests that are still open.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

pub use outbox::{Address, Mark, Outbox, STANDALONE, StreamId, write_reply};

use self::outbox::Reply;
use self::waitlist::Waitlist;
use crate::call::Topic;
use crate::context::Context;
use crate::error::RpcResult;
use crate::json::Json;
use crate::request::{Capabilities, Meta, Request, Terms};
use crate::revision::Revision;

mod calls;
mod dispatch;
mod outbox;
mod subscriptions;
mod waitlist;

pub struct Connection {
    context: Arc<Context>,
    /// Who the client has proved to be; empty if nobody.
    principal: String,
    session: Option<Session>,
    waiting: Waitlist,
    listeners: Vec<Listener>,
    /// The replies so far to each batch that is not finished, joined by commas.
    batches: BTreeMap<StreamId, String>,
    pub outbox: Outbox,
}

/// What `initialize` agreed.
struct Session {
    terms: Terms,
    /// Until the client says so, it may not be sent requests.
    initialized: bool,
    /// Whether it has subscribed to the one resource that ever changes.
    watching: bool,
}

/// An open `subscriptions/listen` request.
struct Listener {
    id: Box<str>,
    stream: StreamId,
    wanted: Vec<Topic>,
}

impl Connection {
    pub fn new(context: Arc<Context>, principal: String) -> Self {
        Self {
            context,
            principal,
            session: None,
            waiting: Waitlist::default(),
            listeners: Vec::new(),
            batches: BTreeMap::new(),
            outbox: Outbox::default(),
        }
    }

    /// Whether more is to come for a request that arrived on `stream`.
    pub fn is_open(&self, stream: StreamId) -> bool {
        self.waiting.is_waiting(stream) || self.listeners.iter().any(|one| one.stream == stream)
    }

    /// When [`Self::advance`] next has something to do.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.waiting.next_deadline()
    }

    /// The revision of the session, or else the modern one.
    pub fn revision(&self) -> Revision {
        self.session.as_ref().map_or(Revision::MODERN, |session| session.terms.revision)
    }

    fn request<'a>(&self, params: Json<'a>, meta: Meta<'a>) -> RpcResult<Request<'a>> {
        let terms = match self.session.as_ref().filter(|_| !meta.is_modern()) {
            Some(session) if session.initialized => session.terms,
            Some(session) => Terms { capabilities: Capabilities::default(), ..session.terms },
            None => meta.terms()?,
        };
        Ok(Request { params, meta, terms })
    }

    fn reply(&mut self, to: Address, reply: &Reply) {
        let Some(replies) = self.batches.get_mut(&to.stream) else {
            return self.outbox.reply(to, reply);
        };
        if !replies.is_empty() {
            replies.push(',');
        }
        write_reply(replies, to, reply);
        self.finish_batch(to.stream);
    }

    /// Sends a batch's replies, unless one is still to come or there are none.
    fn finish_batch(&mut self, stream: StreamId) {
        if !self.waiting.is_waiting(stream)
            && let Some(replies) = self.batches.remove(&stream)
            && !replies.is_empty()
        {
            self.outbox.send(stream, &["[", &replies, "]"]);
        }
    }
}
