//! Waiting for the server, and telling a slow reply from a missing one and from a stall.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::json;

use super::{Entry, Flow, Halt, Sender, Session, fresh_judge};
use crate::judge::{Message, Owes, Phase, Sent};
use crate::transport::{self, Arrival, reaper};

/// Bounds on unread messages. The oldest are dropped; the judge has seen them.
const INBOX_MESSAGES: usize = 4096;
const INBOX_BYTES: usize = 16 << 20;
/// The heaviest message that is logged whole, and the same once the log is full.
const LOGGED_WHOLE: usize = 1 << 20;
const LOGGED_WHOLE_WHEN_FULL: usize = 8 << 10;

impl Session {
    /// Waits for the reply to the request with this id.
    pub(crate) fn wait(&mut self, id: &Id) -> Flow<Message> {
        self.wait_or(id, |_| false)
    }

    /// Waits for the reply to the request with this id, or for a message that `other` picks.
    pub(crate) fn wait_or(&mut self, id: &Id, other: impl Fn(&Message) -> bool) -> Flow<Message> {
        let wanted = |message: &Message| message.replies_to(id) || other(message);
        let can_sync = self.peer().phase == Phase::Ready;
        let seen_through = match self.peer().ledger.waiting(id).cloned() {
            Some(sent) => self.see_through(&sent, |session| session.holds(wanted)),
            None => Ok(()),
        };
        seen_through.and_then(|()| self.take(wanted).ok_or(Halt::Unanswered)).inspect_err(|_| {
            // A replay has to wait here too.
            let missing = Message { id: Some(id.clone()), value: json!({}), opaque: true };
            self.log.push(if can_sync { Entry::Sync } else { Entry::Awaited(missing.into()) });
        })
    }

    /// Waits up to `patience` for any message that `wanted` picks.
    pub(crate) fn expect(
        &mut self,
        patience: Duration,
        wanted: impl Fn(&Message) -> bool,
    ) -> Flow<Message> {
        self.pump_until(Instant::now() + patience, |session| session.holds(&wanted))?;
        self.take(wanted).ok_or(Halt::Unanswered)
    }

    /// Like [`Self::expect`], for a message that a replay must not insist on.
    pub(crate) fn expect_unrecorded(
        &mut self,
        patience: Duration,
        wanted: impl Fn(&Message) -> bool,
    ) -> Flow<Message> {
        self.expect(patience, wanted).inspect(|_| _ = self.log.pop())
    }

    /// Whether the reply to this request comes within the grace. It is left unread.
    pub(crate) fn replies_soon(&mut self, id: &Id) -> Flow<bool> {
        let has_come = |session: &Self| session.holds(|message| message.replies_to(id));
        self.pump_until(Instant::now() + self.grace(), has_come)?;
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

    /// Shows that the server has outlived all that was sent, and waits for the replies it owes.
    pub(crate) fn sync(&mut self) -> Flow {
        if !self.is_usable() {
            return Err(Halt::Over);
        }
        if self.judge.mid_line() {
            self.send_bytes(b"\n");
        }
        if !matches!(self.log.last(), Some(Entry::Sync)) {
            self.log.push(Entry::Sync);
        }
        self.outlive_suspects()?;
        while let Some(sent) = self.peer().ledger.oldest_owed().cloned() {
            self.see_through(&sent, |_| false)?;
        }
        self.outlive_suspects()
    }

    /// Syncs if the connection is in a state where a marker is legal.
    pub(crate) fn settle(&mut self) -> Flow {
        if self.peer().phase == Phase::Ready { self.sync() } else { Ok(()) }
    }

    /// Lets time pass while the judge keeps listening.
    pub(crate) fn pause(&mut self, length: Duration) -> Flow {
        self.log.push(Entry::Pause(length));
        self.pump_until(Instant::now() + length, |_| false).map(drop)
    }

    /// Closes the server's input, and reads its output to the end.
    pub(crate) fn close(&mut self) -> Flow {
        self.log.push(Entry::Close);
        if self.transport.http().is_some() {
            self.stop();
            return Ok(());
        }
        self.judge.input_closed();
        self.transport.close_input();
        let busy = !self.has_spoken || self.peer().ledger.in_flight().next().is_some();
        let patience = if busy { self.patience() } else { self.patience() / 2 };
        match self.pump_until(Instant::now() + patience, |_| false) {
            Ok(_) => self.judge.outstayed(),
            Err(Halt::Over) => {}
            Err(halt) => return Err(halt),
        }
        Ok(())
    }

    /// Replaces the server with a new process in the same workspace. Verdicts carry over.
    /// Refused for a server that the harness did not start.
    pub(crate) fn restart(&mut self) -> Flow {
        if !self.plan.target.starts_server() {
            return Err(Halt::Refused);
        }
        self.log.push(Entry::Restart);
        self.transport.stop();
        self.plan.target.stop_host();
        self.reconnect(&Arc::clone(&self.plan))
    }

    pub(super) fn reconnect(&mut self, plan: &crate::plan::Plan) -> Flow {
        self.transport.stop();
        let workspace = Some(Arc::clone(&self.workspace));
        (self.transport, _) = transport::connect(plan, workspace).map_err(Halt::Failed)?;
        self.client.forget_exchanges();
        let mut judge = fresh_judge(&self.plan, self.revision(), self.peer().offer.clone());
        judge.peer.site = self.judge.peer.site.take();
        std::mem::swap(judge.verdicts(), self.judge.verdicts());
        judge.inherit(&mut self.judge);
        (self.judge, self.has_spoken, self.ending) = (judge, false, None);
        self.inbox.clear();
        Ok(())
    }

    /// Changes how long a reply may take from now on.
    pub(crate) fn set_timeout(&mut self, timeout: Duration) {
        Arc::make_mut(&mut self.plan).timeout = timeout;
    }

    /// How long the next reply may take.
    pub(crate) fn patience(&self) -> Duration {
        if self.has_spoken { self.plan.timeout } else { self.plan.startup_timeout() }
    }

    /// How long to wait for something that may never come.
    pub(crate) fn grace(&self) -> Duration {
        self.plan.grace()
    }

    /// Gives up sooner on replies that may never come, for a caller that confirms what it finds.
    pub(crate) fn hurry(&mut self) {
        self.grace = self.plan.grace() / 5;
    }

    /// Waits until `sent` is answered, given up on, or `enough` holds.
    pub(super) fn see_through(&mut self, sent: &Arc<Sent>, enough: impl Fn(&Self) -> bool) -> Flow {
        let done = |session: &Self| !session.peer().ledger.is_open(sent) || enough(session);
        // Once the HTTP response has ended, only the question whether the server lives is left.
        let hopeless = |session: &Self| done(session) || session.peer().http.has_lost(sent);
        let deadline = Instant::now() + self.patience();
        let can_mark =
            self.has_spoken && self.peer().phase == Phase::Ready && !self.judge.mid_line();
        if can_mark {
            if self.pump_until(Instant::now() + self.plan.grace() / 5, hopeless)? && done(self) {
                return Ok(());
            }
            self.mark(done)?;
        }
        let optional = can_mark && matches!(sent.owes, Owes::Courtesy | Owes::Nothing);
        if self.pump_until(if optional { sent.at + self.grace } else { deadline }, hopeless)?
            && done(self)
        {
            return Ok(());
        }
        if can_mark && !optional {
            // Shows whether the server is still there, now that the time is up.
            self.mark(done)?;
        }
        if !done(self) {
            self.give_up(sent);
        }
        Ok(())
    }

    pub(super) fn give_up(&mut self, sent: &Arc<Sent>) {
        self.judge.gave_up(sent);
        if let (Owes::Work, Some(id), false) = (sent.owes, &sent.input.id, self.judge.mid_line()) {
            let cancellation = self.cancellation(id) + "\n";
            self.transmit(cancellation.as_bytes(), Sender::Reflex);
        }
    }

    pub(super) fn outlive_suspects(&mut self) -> Flow {
        // Each round clears what it can; a server that keeps asking makes new suspects for ever.
        for _ in 0..3 {
            if self.peer().ledger.has_suspects() && !self.peer().http.session_deleted {
                self.mark(|_| false)?;
            }
        }
        Ok(())
    }

    /// One marker round trip, cut short if `enough` holds.
    fn mark(&mut self, enough: impl Fn(&Self) -> bool) -> Flow {
        let (id, deadline) = (self.send_marker(), Instant::now() + self.patience());
        let done = |session: &Self| session.peer().ledger.waiting(&id).is_none() || enough(session);
        let mut nudge = None;
        if !self.pump_until(Instant::now() + self.plan.grace(), done)? {
            // A crashed server whose reader thread is blocked exits only when another line comes.
            nudge = Some(self.send_marker());
            if !self.pump_until(deadline, done)? {
                self.judge.stalled();
            }
        }
        let is_marker = |own: &Id| *own == id || Some(own) == nudge.as_ref();
        self.inbox.retain(|(message, _)| !message.id.as_ref().is_some_and(is_marker));
        if self.peer().phase == Phase::Over { Err(Halt::Over) } else { Ok(()) }
    }

    fn send_marker(&mut self) -> Id {
        let id = Id::from(self.next_marker_id);
        self.next_marker_id += 1;
        let line = self.request_line(&id, self.harmless_method(), json!({})) + "\n";
        self.transmit(line.as_bytes(), Sender::Marker);
        id
    }

    /// Feeds the judge until `done` holds (true) or the deadline passes (false).
    pub(super) fn pump_until(
        &mut self,
        deadline: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> Flow<bool> {
        let mut expired = false;
        while !done(self) {
            if self.peer().phase == Phase::Over {
                return Err(Halt::Over);
            }
            if expired {
                return Ok(false);
            }
            let arrival = self.transport.next(deadline);
            // After an interrupt the servers are killed, which is no fault of theirs.
            if reaper::interrupted() {
                return Err(Halt::Interrupted);
            }
            // A flood of messages must not put the deadline off.
            expired = arrival.is_none() || Instant::now() >= deadline;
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
        let (messages, weight) = self.judge.received(line);
        self.deliver(messages, weight);
    }

    /// Answers or keeps messages that take `size` bytes together.
    pub(super) fn deliver(&mut self, messages: Vec<Message>, size: usize) {
        if let Some(reply) = messages.iter().rfind(|message| message.is_reply()) {
            self.inspect_tree(reply);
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
