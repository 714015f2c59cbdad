//! Waiting for messages, and keeping those that nobody has waited for yet.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::json;

use super::log::Control;
use super::{Entry, Session, SessionError, SessionResult, fresh_judge};
use crate::connect::transport::{self, Arrival, reaper};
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
            Some(sent) => self.see_through(&sent, |session| session.holds(wanted)),
            None => Ok(()),
        };
        seen_through.and_then(|()| self.take(wanted).ok_or(SessionError::Unanswered)).inspect_err(
            |_| {
                // A replay has to wait here too.
                let missing = Message { id: Some(id.clone()), value: json!({}), opaque: true };
                self.log.push(if can_sync {
                    Entry::Control(Control::Sync)
                } else {
                    Entry::Awaited(missing.into())
                });
            },
        )
    }

    /// Waits up to `patience` for any message that `wanted` picks.
    pub(crate) fn expect(
        &mut self,
        patience: Duration,
        wanted: impl Fn(&Message) -> bool,
    ) -> SessionResult<Message> {
        self.pump_until(self.now() + patience, |session| session.holds(&wanted))?;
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

    /// Whether the reply to this request comes within the grace. It is left unread.
    pub(crate) fn replies_soon(&mut self, id: &Id) -> SessionResult<bool> {
        let has_come = |session: &Self| session.holds(|message| message.replies_to(id));
        self.pump_until(self.now() + self.grace(), has_come)?;
        Ok(has_come(self))
    }

    /// Whether a notification with this method has come during the case, and was not waited for.
    pub(crate) fn has_heard(&self, method: &str) -> bool {
        self.holds(|message| message.method() == Some(method))
    }

    /// How many such messages have come during the case, and were not waited for.
    pub(crate) fn count_heard(&self, wanted: impl Fn(&Message) -> bool) -> usize {
        self.inbox.iter().filter(|(message, _)| wanted(message)).count()
    }

    /// Lets time pass while the judge keeps listening.
    pub(crate) fn pause(&mut self, length: Duration) -> SessionResult {
        self.log.push(Entry::Control(Control::Pause(length)));
        self.pump_until(self.now() + length, |_| false).map(drop)
    }

    /// Closes the server's input, and reads its output to the end.
    pub(crate) fn close(&mut self) -> SessionResult {
        self.log.push(Entry::Control(Control::Close));
        if self.transport.http().is_some() {
            self.stop();
            return Ok(());
        }
        self.judge.input_closed();
        self.transport.close_input();
        let busy = !self.has_spoken || self.conn().ledger.in_flight().next().is_some();
        let patience = if busy { self.patience() } else { self.patience() / 2 };
        match self.pump_until(self.now() + patience, |_| false) {
            Ok(_) => self.judge.outstayed(),
            Err(SessionError::Over) => {}
            Err(halt) => return Err(halt),
        }
        Ok(())
    }

    /// Replaces the server with a new process in the same workspace. Verdicts carry over.
    /// Refused for a server that the harness did not start.
    pub(crate) fn restart(&mut self) -> SessionResult {
        if !self.plan.target.starts_server() {
            return Err(SessionError::Refused);
        }
        self.log.push(Entry::Control(Control::Restart));
        self.transport.stop();
        self.plan.target.stop_host();
        self.reconnect(&Arc::clone(&self.plan))
    }

    pub(super) fn reconnect(&mut self, plan: &crate::probe::Plan) -> SessionResult {
        self.transport.stop();
        let workspace = Some(Arc::clone(&self.workspace));
        (self.transport, _) =
            transport::connect(&plan.target, plan.timeout, plan.startup_timeout(), workspace)
                .map_err(SessionError::Failed)?;
        self.client.forget_exchanges();
        let mut judge = fresh_judge(&self.plan, self.revision(), self.conn().catalog.clone());
        judge.conn.tree = self.judge.conn.tree.take();
        std::mem::swap(judge.verdicts(), self.judge.verdicts());
        judge.inherit(&mut self.judge);
        (self.judge, self.has_spoken, self.ending) = (judge, false, None);
        self.inbox.clear();
        self.timing.restart();
        Ok(())
    }

    /// Feeds the judge until `done` holds (true) or the deadline passes (false).
    pub(super) fn pump_until(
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
            if let Some(relayed) = &mut self.relayed {
                match &arrival {
                    Some(Arrival::Line(line)) => relayed.bytes.extend(line.iter().chain(b"\n")),
                    Some(Arrival::Unfinished(bytes)) => relayed.bytes.extend(bytes),
                    _ => {}
                }
            }
            if let Some(arrival) = arrival {
                self.take_arrival(arrival);
            }
        }
        Ok(true)
    }

    pub(super) fn take_arrival(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Line(line) => self.receive(&line),
            Arrival::Http(serial, part) => self.hear(serial, part),
            Arrival::Unfinished(bytes) => self.judge.unframed(Some(&bytes)),
            Arrival::TooLong => self.judge.unframed(None),
            Arrival::Ended(how) => {
                self.judge.ended(&how);
                self.ending = Some(how);
            }
        }
    }

    fn receive(&mut self, line: &[u8]) {
        let (messages, weight) = self.judge.received(line, Instant::now());
        self.deliver(messages, weight);
    }

    /// Answers or keeps messages that take `size` bytes together.
    pub(super) fn deliver(&mut self, messages: Vec<Message>, size: usize) {
        if let Some(reply) = messages.iter().rfind(|message| message.is_reply()) {
            self.inspect_tree(reply);
            self.note_answer();
        }
        if let Some(relayed) = &mut self.relayed {
            return relayed.messages.extend(messages);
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

    fn holds(&self, wanted: impl Fn(&Message) -> bool) -> bool {
        self.inbox.iter().any(|(message, _)| wanted(message))
    }

    fn take(&mut self, wanted: impl Fn(&Message) -> bool) -> Option<Message> {
        let position = self.inbox.iter().position(|(message, _)| wanted(message))?;
        let (message, size) = self.inbox.remove(position)?;
        let most = if self.log_is_full() { LOGGED_WHOLE_WHEN_FULL } else { LOGGED_WHOLE };
        let logged = if size > most { message.stub() } else { message.clone() };
        self.log_weight += if size > most { LOGGED_WHOLE_WHEN_FULL } else { size };
        self.log.push(Entry::Awaited(logged.into()));
        Some(message)
    }
}
