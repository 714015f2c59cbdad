//! Waiting for messages, and keeping those that nobody has waited for yet.

use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::json;

use super::{Control, Entry, Output, Session, SessionError, SessionResult};
use crate::connect::reaper;
use crate::connect::transport::Arrival;
use crate::judge::{Message, Phase};

/// Bounds on unread messages. The oldest are dropped; the judge has seen them.
const INBOX_MESSAGES: usize = 4096;
const INBOX_BYTES: usize = 16 << 20;
/// The heaviest message that is logged whole, and the same once the log is full.
const LOGGED_WHOLE: usize = 1 << 20;
const LOGGED_WHOLE_WHEN_FULL: usize = 8 << 10;

impl Session {
    /// Waits for the reply to the request with this id.
    pub(crate) fn wait(&mut self, id: &Id) -> SessionResult<Message> {
        self.wait_or(id, |_| false)
    }

    /// Waits for the reply to the request with this id, or for a message that `other` picks.
    pub(crate) fn wait_or(
        &mut self,
        id: &Id,
        other: impl Fn(&Message) -> bool,
    ) -> SessionResult<Message> {
        let wanted = |message: &Message| message.replies_to(id) || other(message);
        let can_sync = self.conn().phase == Phase::Ready;
        let seen_through = match self.conn().ledger.waiting(id).cloned() {
            Some(sent) => self.see_through(&sent, |session| session.unread().any(wanted)),
            None => Ok(()),
        };
        let outcome = seen_through.and_then(|()| self.take(wanted).ok_or(SessionError::Unanswered));
        // A replay has to wait here too.
        if outcome.is_err() && can_sync {
            self.log_step(Control::Sync);
        } else if outcome.is_err() {
            let missing = Message { id: Some(id.clone()), value: json!({}), opaque: true };
            self.log.push(Entry::Awaited(missing.into()));
        }
        outcome
    }

    /// Waits up to `patience` for any message that `wanted` picks.
    pub(crate) fn expect(
        &mut self,
        patience: Duration,
        wanted: impl Fn(&Message) -> bool,
    ) -> SessionResult<Message> {
        let (until, done) = (self.now() + patience, |it: &Self| it.unread().any(&wanted));
        self.step_aside(until, done)?;
        self.pump_until(until, done)?;
        self.take(wanted).ok_or(SessionError::Unanswered)
    }

    /// Like [`Self::expect`], for a message that a replay must not insist on.
    pub(crate) fn expect_unrecorded(
        &mut self,
        patience: Duration,
        wanted: impl Fn(&Message) -> bool,
    ) -> SessionResult<Message> {
        self.expect(patience, wanted).inspect(|_| _ = self.log.pop())
    }

    /// The messages that have come during the case, and were not waited for.
    pub(crate) fn unread(&self) -> impl Iterator<Item = &Message> {
        self.inbox.iter().map(|(message, _)| message)
    }

    pub(crate) fn unread_reply(&self, id: &Id) -> Option<&Message> {
        self.unread().find(|message| message.replies_to(id))
    }

    /// Whether a notification with this method is unread.
    pub(crate) fn has_heard(&self, method: &str) -> bool {
        self.unread().any(|message| message.method() == Some(method))
    }

    pub(crate) fn forget_unread(&mut self) {
        self.inbox.clear();
    }

    /// Lets time pass while the judge keeps listening.
    pub(crate) fn pause(&mut self, length: Duration) -> SessionResult {
        self.log_step(Control::Pause(length));
        let until = self.now() + length;
        self.step_aside(until, |_| false)?;
        self.pump_until(until, |_| false).map(drop)
    }

    /// Feeds the judge until `done` holds (true) or the deadline passes (false).
    pub(crate) fn pump_until(
        &mut self,
        deadline: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> SessionResult<bool> {
        let mut expired = false;
        while !done(self) {
            if self.conn().phase == Phase::Over {
                return Err(SessionError::Over);
            }
            if self.is_out_of_time() {
                return Err(SessionError::Interrupted);
            }
            if expired {
                return Ok(false);
            }
            let until = deadline + self.transport.paused();
            let arrival =
                self.transport.next(self.timing.deadline.map_or(until, |end| end.min(until)));
            // After an interrupt the servers are killed, which is no fault of theirs.
            if reaper::interrupted() {
                return Err(SessionError::Interrupted);
            }
            // A flood of messages must not put the deadline off.
            expired = self.now() >= deadline;
            if let Some(arrival) = arrival {
                self.take_arrival(arrival);
            }
        }
        Ok(true)
    }

    /// Shows the judge what came from the transport, and answers or keeps the messages in it.
    pub(crate) fn take_arrival(&mut self, arrival: Arrival) {
        self.report_attempts();
        self.report_exceptions();
        match arrival {
            Arrival::Line(line) => {
                let (messages, weight) = self.judge.received(&line, Instant::now());
                self.deliver(Output::Line(&line), messages, weight);
            }
            Arrival::Http(serial, part) => self.hear(serial, part),
            Arrival::Unfinished(bytes) => {
                self.judge.unframed(Some(&bytes));
                self.deliver(Output::Unfinished(&bytes), Vec::new(), 0);
            }
            Arrival::TooLong => self.judge.unframed(None),
            Arrival::Ended(how) => {
                self.judge.ended(&how);
                self.ending = Some(how);
            }
        }
    }

    /// Answers or keeps messages that take `size` bytes together.
    pub(super) fn deliver(&mut self, output: Output<'_>, mut messages: Vec<Message>, size: usize) {
        let reply = messages.iter().rfind(|message| message.is_reply());
        let has_reply = reply.inspect(|reply| self.watch_after(reply)).is_some();
        for listener in &mut self.listeners {
            listener.received(output, &mut messages, &mut self.judge);
        }
        if has_reply {
            self.note_answer();
            self.report_log();
        }
        let size = size / messages.len().max(1);
        for message in messages {
            self.has_spoken = true;
            if !self.answer_by_default(&message) {
                self.inbox.push_back((message, size));
            }
        }
        while self.inbox.len() > INBOX_MESSAGES {
            self.inbox.pop_front();
        }
        if size > INBOX_BYTES / INBOX_MESSAGES {
            let mut total: usize = self.inbox.iter().map(|(_, size)| size).sum();
            while total > INBOX_BYTES && self.inbox.len() > 1 {
                total -= self.inbox.pop_front().map_or(0, |(_, size)| size);
            }
        }
    }

    fn take(&mut self, wanted: impl Fn(&Message) -> bool) -> Option<Message> {
        let position = self.unread().position(wanted)?;
        let (message, size) = self.inbox.remove(position)?;
        let most = if self.log_is_full() { LOGGED_WHOLE_WHEN_FULL } else { LOGGED_WHOLE };
        let logged = if size > most { message.stub() } else { message.clone() };
        self.log_weight += if size > most { LOGGED_WHOLE_WHEN_FULL } else { size };
        self.log.push(Entry::Awaited(logged.into()));
        Some(message)
    }
}
