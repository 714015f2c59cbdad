//! Keeps all that a server sends for a real client, so that the session answers none of it.

use std::time::Duration;

use serde_json::json;

use crate::judge::{Judge, Message};
use crate::session::{Listener, Output, Session, SessionResult};
use crate::spec::client::response_with;
use crate::spec::protocol::code;

/// What the server has sent since the client was last served.
#[derive(Default)]
pub(super) struct Relayed {
    /// As a client on stdio reads them.
    pub bytes: Vec<u8>,
    pub messages: Vec<Message>,
}

impl Listener for Relayed {
    fn received(&mut self, output: Output<'_>, messages: &mut Vec<Message>, _: &mut Judge) {
        match output {
            Output::Line(line) => self.bytes.extend(line.iter().chain(b"\n")),
            Output::Unfinished(bytes) => self.bytes.extend(bytes),
            // In JSON, a line break can only be white space.
            Output::Http(Some(text)) => {
                self.bytes.extend(text.iter().filter(|byte| !b"\r\n".contains(byte)).chain(b"\n"));
            }
            Output::Http(None) => self.add_errors(messages),
        }
        self.messages.append(messages);
    }
}

impl Relayed {
    /// Waits up to `patience` for the server to send something, and takes what there is.
    pub(super) fn take(session: &mut Session, patience: Duration) -> SessionResult<Self> {
        let has_news =
            |session: &Session| session.listener().is_some_and(|new: &Self| !new.bytes.is_empty());
        session.pump_until(session.now() + patience, has_news)?;
        Ok(session.listener_mut().map(std::mem::take).unwrap_or_default())
    }

    /// Writes HTTP errors as the JSON-RPC errors that a client on stdio can read.
    fn add_errors(&mut self, messages: &[Message]) {
        for message in messages {
            let (Some(id), Some(error)) = (&message.id, message.error()) else { continue };
            let error = match message.code() {
                Some(_) => error.clone(),
                None => json!({"code": code::INTERNAL_ERROR, "message": message.outline()}),
            };
            self.bytes.extend((response_with(id, "error", &error) + "\n").bytes());
        }
    }
}
