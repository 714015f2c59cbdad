//! Calls that wait, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::outbox::{Address, StreamId};
use crate::call::{CallMethod, Position};
use crate::json::Json;
use crate::message::same_id;
use crate::revision::Revision;

const MAX_WAITERS: usize = 4096;
const MAX_WAITING_BYTES: usize = 4 << 20;

/// A call that waits for the answer to a legacy question, or sleeps.
pub struct Waiter {
    /// Tells waiters apart, and orders them by age.
    pub ticket: u64,
    pub id: Box<str>,
    pub stream: StreamId,
    pub revision: Revision,
    pub method: CallMethod,
    /// The request's params, to be read again when the call goes on.
    pub params: Box<str>,
    pub position: Position,
    /// How often the open question has been asked: never, if the call only sleeps.
    pub times_asked: u8,
    pub deadline: Instant,
}

impl Waiter {
    pub fn address(&self) -> Address<'_> {
        Address { id: &self.id, stream: self.stream, revision: self.revision }
    }

    pub fn is_asleep(&self) -> bool {
        self.times_asked == 0
    }

    /// The id of the server's request, as JSON.
    pub fn question_id(&self) -> String {
        format!("\"{QUESTION_PREFIX}{}\"", self.ticket)
    }

    fn bytes(&self) -> usize {
        self.id.len() + self.params.len()
    }
}

const QUESTION_PREFIX: &str = "question-";

#[derive(Default)]
pub struct Waitlist {
    waiters: BTreeMap<u64, Waiter>,
    deadlines: BTreeSet<(Instant, u64)>,
    /// How many things each stream still waits for.
    holds: BTreeMap<StreamId, usize>,
    bytes: usize,
    tickets_issued: u64,
}

impl Waitlist {
    pub fn ticket(&mut self) -> u64 {
        self.tickets_issued += 1;
        self.tickets_issued
    }

    pub fn insert(&mut self, waiter: Waiter) {
        self.hold(waiter.stream);
        self.bytes += waiter.bytes();
        self.deadlines.insert((waiter.deadline, waiter.ticket));
        self.waiters.insert(waiter.ticket, waiter);
    }

    pub fn hold(&mut self, stream: StreamId) {
        *self.holds.entry(stream).or_default() += 1;
    }

    pub fn release(&mut self, stream: StreamId) {
        if let Some(holds @ 2..) = self.holds.remove(&stream) {
            self.holds.insert(stream, holds - 1);
        }
    }

    pub fn is_waiting(&self, stream: StreamId) -> bool {
        self.holds.contains_key(&stream)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub fn take_due(&mut self, now: Instant) -> Option<Waiter> {
        let (_, ticket) = self.deadlines.first().filter(|(deadline, _)| *deadline <= now)?;
        self.take(*ticket)
    }

    pub fn take_oldest(&mut self) -> Option<Waiter> {
        self.take(*self.waiters.keys().next()?)
    }

    /// The oldest waiter while the list is over its limits. The newest may stay, whatever its size.
    pub fn take_excess(&mut self) -> Option<Waiter> {
        let count = self.waiters.len();
        let over = count > MAX_WAITERS || count > 1 && self.bytes > MAX_WAITING_BYTES;
        over.then(|| self.take_oldest()).flatten()
    }

    /// The call that the client sent under `id`.
    pub fn take_request(&mut self, id: Json) -> Option<Waiter> {
        self.take(self.waiters.values().rev().find(|waiter| same_id(id, &waiter.id))?.ticket)
    }

    /// The call whose question the server sent under `id`.
    pub fn take_question(&mut self, id: Json) -> Option<Waiter> {
        let ticket = id.as_str()?.strip_prefix(QUESTION_PREFIX)?.parse().ok()?;
        let waiter = self.waiters.get(&ticket).filter(|waiter| !waiter.is_asleep())?;
        same_id(id, &waiter.question_id()).then(|| self.take(ticket)).flatten()
    }

    fn take(&mut self, ticket: u64) -> Option<Waiter> {
        let waiter = self.waiters.remove(&ticket)?;
        self.deadlines.remove(&(waiter.deadline, ticket));
        self.bytes -= waiter.bytes();
        self.release(waiter.stream);
        Some(waiter)
    }
}
