//! A session that carries a real client's lines, and says nothing of its own.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use super::{Sender, Session, SessionResult, fresh_judge};
use crate::Revision;
use crate::judge::Message;
use crate::spec::protocol::code;

/// What the server has sent since the client was last served.
#[derive(Default)]
pub(crate) struct Relayed {
    /// As a client on stdio reads them.
    pub bytes: Vec<u8>,
    pub messages: Vec<Message>,
}

impl Session {
    /// From now on, keeps all that the server sends for [`Self::listen`], and answers none of it.
    pub(crate) fn relay(&mut self) {
        self.relayed = Some(Relayed::default());
    }

    /// Like [`Self::send_bytes`], for a caller that keeps its own log.
    pub(crate) fn pass_on(&mut self, bytes: &[u8]) {
        self.transmit(bytes, Sender::Caller);
    }

    /// The client has given up on its opening, and begins again in `revision`.
    pub(crate) fn switch_to(&mut self, revision: Revision) {
        let fresh = fresh_judge(&self.plan, revision, Arc::default());
        let earlier = std::mem::replace(&mut self.judge, fresh);
        self.judge.succeed(earlier);
        self.client.forget_exchanges();
    }

    pub(crate) fn end_input(&mut self) {
        self.judge.input_closed();
        self.transport.close_input();
    }

    /// The server is still running, well after the end of its input.
    pub(crate) fn outstayed(&mut self) {
        self.judge.outstayed();
    }

    /// Whether a reply is due that can still come.
    pub(crate) fn is_owed(&self) -> bool {
        let conn = self.conn();
        conn.ledger.in_flight().any(|sent| !conn.http.has_lost(sent))
    }

    /// Waits until `deadline` for the server to send something.
    pub(crate) fn listen(&mut self, deadline: Instant) -> SessionResult<Relayed> {
        let has_news =
            |session: &Self| session.relayed.as_ref().is_some_and(|new| !new.bytes.is_empty());
        self.pump_until(deadline - self.transport.paused(), has_news)?;
        Ok(self.relayed.replace(Relayed::default()).unwrap_or_default())
    }
}

impl Relayed {
    /// Writes what came over HTTP as lines. `payload` is the text of `messages`, unless they stand
    /// for an error status or a body that is no message.
    pub(super) fn add_response(&mut self, payload: Option<&[u8]>, messages: &[Message]) {
        if let Some(payload) = payload {
            // In JSON, a line break can only be white space.
            self.bytes.extend(payload.iter().filter(|byte| !b"\r\n".contains(byte)));
            return self.bytes.push(b'\n');
        }
        for message in messages {
            let (Some(id), Some(error)) = (&message.id, message.error()) else { continue };
            let error = match message.code() {
                Some(_) => error.clone(),
                None => json!({"code": code::INTERNAL_ERROR, "message": message.outline()}),
            };
            self.bytes
                .extend(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"error\":{error}}}\n").bytes());
        }
    }
}
