//! The one judge. Every byte of every mode passes through it, and it does no I/O.
//!
//! It reads what was sent as well as what came back, so it needs no word from the sender on what a
//! line was meant to test: a probe, a transcript, a fuzzer and a real client are judged alike.

mod attribution;
mod authority;
mod catalog;
mod claim;
mod conduct;
mod connection;
mod crash;
mod declarations;
mod effect;
mod effects;
mod exception;
mod exchanges;
mod headline;
mod http;
mod input;
mod key;
mod ledger;
mod long_work;
mod message;
mod observer;
mod outages;
mod pager;
mod reach;
pub(crate) mod replies;
mod rule;
mod scope;
mod thrown;
mod trace;
pub(crate) mod tree;

mod verdicts;

use std::borrow::Cow;
use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use mcp_assay_wire::{Frame, Line, LineSplitter};

pub(crate) use self::authority::Authority;
pub(crate) use self::catalog::{Catalog, ENTRY_LIMIT, Listing, Tool};
pub(crate) use self::claim::{Claim, Concern, Due, Expects, Oddity, Priority, Sent};
pub(crate) use self::conduct::Conduct;
pub(crate) use self::connection::{Connection, Phase};
pub(crate) use self::crash::has_trace;
pub(crate) use self::declarations::{Binding, Declarations, StateConfig, ToolConfig};
use self::effect::EffectLog;
pub(crate) use self::effect::{Effect, EffectKind, Effects, Usage};
use self::exception::Exceptions;
pub(crate) use self::exception::{Exception, Raiser, StackFrame, said_in};
pub(crate) use self::exchanges::{AccessRefusal, Exchange};
pub(crate) use self::input::{Defect, Delivery, Form, Input};
pub(crate) use self::key::{
    EXIT, EXIT_AT_TIMES, Key, MOST_KEYS, NO_ANSWER, OTHERS, Subject, every, family, is_collective,
    place, split_cause, stands_for, subject,
};
use self::ledger::{Closure, Match};
pub(crate) use self::long_work::units_per_second;
pub(crate) use self::message::{Message, holds_message, id_of};
pub(crate) use self::observer::{Call, Observer, Piece, Response};
pub(crate) use self::pager::{NextPage, Pager};
pub(crate) use self::reach::Reach;
pub(crate) use self::replies::Wait;
pub(crate) use self::rule::{Level, Needs, Rule, Section, Severity, Skip, Symptom};
pub(crate) use self::verdicts::{Verdicts, Violation};
use crate::Revision;
use crate::spec::json_size::JsonSize;
use crate::spec::{MESSAGE_LIMIT, TransportKind};

/// A byte that is not UTF-8 decodes to three, so a longer line could outgrow the limit on messages.
const LONGEST_DECODED: usize = MESSAGE_LIMIT / 3;

/// Judges one connection.
pub(crate) struct Judge {
    pub conn: Connection,
    verdicts: Verdicts,
    observers: Vec<Box<dyn Observer>>,
    /// Those that [`Self::leave_to`] has replaced. They still judge how a pipe is framed and closed.
    set_aside: Vec<Box<dyn Observer>>,
    written: LineSplitter,
    effects: EffectLog,
    exceptions: Exceptions,
    /// Once only survival is left to judge: how many of the violations came before that.
    survival_only_from: Option<usize>,
}

impl Judge {
    /// `catalog` is what earlier connections to the same server have shown.
    pub(crate) fn new(
        revision: Revision,
        transport: TransportKind,
        catalog: Arc<Catalog>,
        observers: Vec<Box<dyn Observer>>,
        at: Instant,
    ) -> Self {
        Self {
            conn: Connection::new(revision, transport, catalog, at),
            verdicts: Verdicts::default(),
            observers,
            set_aside: Vec::new(),
            written: LineSplitter::new(usize::MAX),
            effects: EffectLog::default(),
            exceptions: Exceptions::default(),
            survival_only_from: None,
        }
    }

    /// Leaves the connection to one observer, where the usual rules would misread the client.
    pub(crate) fn leave_to(&mut self, observer: Box<dyn Observer>) {
        self.set_aside = std::mem::replace(&mut self.observers, vec![observer]);
    }

    /// Takes the observers that outlive a restart from the judge of the earlier process.
    pub(crate) fn inherit(&mut self, earlier: &mut Self) {
        for (own, earlier) in self.observers.iter_mut().zip(&mut earlier.observers) {
            if earlier.restarted() {
                std::mem::swap(own, earlier);
            }
        }
    }

    /// The client wrote `chunk`, which may hold any part of any number of lines.
    pub(crate) fn sent(&mut self, chunk: &[u8], at: Instant) {
        self.take_chunk(chunk, at, false);
    }

    /// The client wrote a request that only asks whether the server is alive.
    pub(crate) fn sent_marker(&mut self, line: &[u8], at: Instant) {
        self.take_chunk(line, at, true);
    }

    /// Whether the client has begun a line and not ended it.
    pub(crate) fn mid_line(&self) -> bool {
        !self.unfinished_line().is_empty()
    }

    pub(crate) fn unfinished_line(&self) -> &[u8] {
        self.written.unfinished()
    }

    /// The server wrote `line`. Returns the messages in it, and about how many bytes they take.
    pub(crate) fn received(&mut self, line: &[u8], at: Instant) -> (Vec<Message>, usize) {
        self.conn.heard_at = at;
        let Some(weight) = self.admit(line) else { return (Vec::new(), 0) };
        self.verdicts.focus_on(None);
        // A line in the wrong encoding breaks one rule, and still answers its request.
        let text = (line.len() <= LONGEST_DECODED).then(|| String::from_utf8_lossy(line));
        let frame = Frame::parse(text.as_deref().map_or(line, str::as_bytes));
        let as_written = if matches!(text, Some(Cow::Owned(_))) { &Frame::NotUtf8 } else { &frame };
        self.observe(|observer, conn, verdicts| observer.line(as_written, conn, verdicts));
        let messages = messages_in(&frame).map(|message| {
            let found = message.is_reply().then(|| self.conn.ledger.match_reply(&message));
            self.take_matched(message, found)
        });
        (messages.collect(), weight)
    }

    /// Makes `json` the evidence for what follows and gives its weight, unless it is too large to read.
    fn admit(&mut self, json: &[u8]) -> Option<usize> {
        let size = JsonSize::of(json);
        self.verdicts.left_unread |= size.is_past_limits();
        (!size.is_too_large()).then(|| {
            self.verdicts.seen = Some(json.into());
            size.weight()
        })
    }

    /// Hands over the verdicts since the last call, without those of rules that do not apply here.
    pub(crate) fn take_verdicts(&mut self) -> Verdicts {
        let mut verdicts = take(&mut self.verdicts);
        if let Some(count) = &mut self.survival_only_from {
            let later = verdicts.violations.split_off(take(count).min(verdicts.violations.len()));
            verdicts.violations.extend(later.into_iter().filter(|it| it.symptom >= Symptom::Stall));
        }
        // Nor is a death lost in a flood of lesser violations.
        verdicts
            .violations
            .extend(verdicts.overflow.take().filter(|last| last.symptom >= Symptom::Stall));
        for violation in &mut verdicts.violations {
            if violation.symptom == Symptom::Wrong && self.conn.revision < violation.rule.must_since
            {
                violation.severity = Severity::Warn;
            }
            // A death is never dropped with its rule.
            if !violation.rule.covers(self.conn.revision) && violation.symptom >= Symptom::Stall {
                violation.rule = &replies::ANSWERED;
            }
        }
        verdicts.violations.retain(|violation| violation.rule.covers(self.conn.revision));
        verdicts
    }

    /// Whether the client has shaken hands twice. Nothing says what a server must do after that.
    pub(crate) fn is_survival_only(&self) -> bool {
        self.survival_only_from.is_some()
    }

    /// For what only the driver can know, such as a comparison between two processes.
    pub(crate) fn verdicts(&mut self) -> &mut Verdicts {
        &mut self.verdicts
    }

    fn take_chunk(&mut self, chunk: &[u8], at: Instant, is_marker: bool) {
        let joined = memchr::memchr_iter(b'\n', chunk).nth(1).is_some();
        let mut delivery = Delivery { split: self.mid_line(), joined, batched: false };
        self.written.push(chunk);
        while let Some(Line::Complete(line)) = self.written.next_line() {
            for input in Input::read(line, delivery, self.conn.revision) {
                self.take_input(input, at, is_marker);
            }
            delivery.split = false;
        }
    }

    /// The first claim on `input` of the highest priority.
    pub(crate) fn claim_on(&self, input: &Input) -> Claim {
        let claims = self.observers.iter().filter_map(|it| it.claim(input, &self.conn));
        let binding = claims.filter(|claim| self.conn.is_bound_by(claim.rule));
        let higher =
            |best: Claim, next: Claim| if next.priority > best.priority { next } else { best };
        binding.fold(replies::default_claim(input), higher)
    }

    fn take_input(&mut self, mut input: Input, at: Instant, is_marker: bool) -> Arc<Sent> {
        // Until the handshake, the server cannot know that the revision has batches.
        if input.delivery.batched && self.conn.phase == Phase::New {
            input.form = Form::IllegalBatch;
        }
        let claim = if is_marker { replies::default_claim(&input) } else { self.claim_on(&input) };
        let (due, serial) = (claim.due(&input), self.conn.ledger.next_serial());
        let subject = attribution::subject_of(&input, &self.conn);
        let sent = Arc::new(Sent { input, claim, due, subject, serial, is_marker, at });
        self.conn.ledger.add(&sent);
        if claim.concern == Concern::SecondHandshake {
            self.survival_only_from.get_or_insert(self.verdicts.violations.len());
        }
        for observer in &mut self.observers {
            observer.sent(&sent, &self.conn);
        }
        self.conn.note_sent(&sent);
        self.verdicts.reach.note_sent(&sent, &self.conn);
        if let Some(id) = sent.input.cancelled_id()
            && let Some(cancelled) = self.conn.ledger.waiting(&id).cloned()
        {
            self.conn.ledger.close(&cancelled, Closure::Abandoned);
        }
        sent
    }

    fn observe(&mut self, show: impl Fn(&mut dyn Observer, &Connection, &mut Verdicts)) {
        for observer in &mut self.observers {
            show(observer.as_mut(), &self.conn, &mut self.verdicts);
        }
    }

    fn observe_pipe(&mut self, show: impl Fn(&mut dyn Observer, &Connection, &mut Verdicts)) {
        for observer in self.observers.iter_mut().chain(&mut self.set_aside) {
            show(observer.as_mut(), &self.conn, &mut self.verdicts);
        }
    }

    fn take_matched(&mut self, mut message: Message, found: Option<Match>) -> Message {
        let sent = match &found {
            Some(
                Match::Exact(s) | Match::Altered(s) | Match::Again(s) | Match::Notification(s),
            ) => Some(s),
            Some(Match::Unreadable | Match::Stray) => None,
            None => self.conn.ledger.in_flight().rfind(|sent| !sent.is_marker),
        };
        self.verdicts.focus_on(sent.map(Arc::as_ref));
        if found.is_some() {
            self.conn.thrown = sent.and_then(|sent| self.exceptions.behind(sent.serial, &message));
            self.verdicts.thrown.clone_from(&self.conn.thrown);
        } else {
            self.verdicts.subject = attribution::at_work(&self.conn);
        }
        // What is wrong inside a reply that should not exist is part of that one fault.
        let is_unasked = matches!(found, Some(Match::Notification(_)));
        if !message.opaque && !message.is_bare() && !is_unasked {
            self.observe(|observer, conn, verdicts| observer.message(&message, conn, verdicts));
        }
        match found {
            Some(found) => self.take_reply(found, &mut message),
            None => self.take_call(&message),
        }
        message
    }

    /// A request or notification of the server.
    fn take_call(&mut self, message: &Message) {
        if let Some(id) = message.id.as_ref().filter(|_| !message.has_overlong_name()) {
            self.conn.note_question(id, message.method().unwrap_or_default());
        }
        let Some(method) = message.method().filter(|_| !message.opaque) else { return };
        self.observe(|observer, conn, verdicts| match message.id {
            Some(_) => observer.requested(&Call { method, message }, conn, verdicts),
            None => observer.notified(&Call { method, message }, conn, verdicts),
        });
    }

    fn take_reply(&mut self, found: Match, reply: &mut Message) {
        let is_early = self.mid_line() && reply.error().is_some();
        let is_excused = matches!(&found, Match::Exact(sent) if self.is_excused(sent, reply));
        let verdicts = &mut self.verdicts;
        let sent = match found {
            // A server may refuse a line as soon as it passes the server's limit.
            Match::Stray if is_early && self.written.unfinished().len() >= input::HUGE => return,
            Match::Stray if is_early => {
                return self.observe_pipe(|observer, _, verdicts| {
                    observer.answered_early(reply, verdicts)
                });
            }
            Match::Exact(sent) => {
                replies::matched(&sent, verdicts);
                sent
            }
            Match::Altered(sent) => {
                replies::id_altered(&sent, reply, verdicts);
                if reply.stated_id().is_none() && reply.is_refusal() {
                    // The request was not understood, so the reply says nothing of its method.
                    reply.id.clone_from(&sent.input.id);
                    return;
                }
                sent
            }
            Match::Again(sent) => return replies::answered_again(&sent, verdicts),
            Match::Notification(sent) => return replies::answered_notification(&sent, verdicts),
            Match::Stray => return replies::stray(reply, verdicts),
            Match::Unreadable => return,
        };
        reply.id.clone_from(&sent.input.id);
        if !reply.opaque && !self.conn.ledger.shares_id(&sent) {
            let earlier = verdicts.violations.len();
            replies::judge_expected(&sent, reply, verdicts);
            if sent.input.form == Form::Request {
                self.conn.note_reply(&sent, reply);
                verdicts.reach.note_reply(&sent, reply, &self.conn);
                for observer in &mut self.observers {
                    observer.reply(&sent, reply, &self.conn, verdicts);
                }
            }
            if is_excused {
                verdicts.violations.truncate(earlier);
            }
        }
        let is_refused = sent.is_marker && reply.result().is_none();
        if is_refused && self.conn.catalog.marker.is_some() && !self.is_survival_only() {
            return self.began_refusing(reply);
        }
        if sent.is_marker || sent.is_legal() && reply.result().is_some() {
            // A refusal counts only now, beside this acceptance.
            for cleared in self.conn.ledger.clear_suspects() {
                let unjudged = matches!(cleared.claim.expects, Expects::Observation)
                    || cleared.due == Due::Work && self.conn.ledger.is_open(&cleared);
                if !unjudged {
                    self.verdicts.held_for(cleared.claim.rule, cleared.subject.clone());
                }
                if cleared.input.form == Form::Notification {
                    self.verdicts.held(&replies::NOTIFICATION_SILENT);
                }
            }
        }
    }
}

fn messages_in(frame: &Frame<'_>) -> impl Iterator<Item = Message> {
    let frames = match frame {
        Frame::Batch(elements) => elements.as_slice(),
        single => std::slice::from_ref(single),
    };
    frames.iter().filter_map(Message::in_frame)
}
