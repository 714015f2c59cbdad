//! What the judge makes of HTTP: which input a response answers, and what a status means for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::Method;
use hyper::header::{LOCATION, WWW_AUTHENTICATE};
use mcp_assay_wire::{Event, Frame, Line};
use serde_json::{Value, json};

use super::exchanges::{AccessRefusal, Exchange};
use super::ledger::{Closure, Match};
use super::{
    Delivery, Due, Expects, Form, Input, Judge, Message, Phase, Piece, Priority, Response, Sent,
    Severity, replies,
};
use crate::spec::http::{Head, Part, Request, SESSION_ID};
use crate::spec::json_size::{bounded_frame, bounded_value};
use crate::spec::protocol::{self, code};
use crate::text::{brief, from_bytes};

/// What one part of a response came to.
#[derive(Default)]
pub(crate) struct Received {
    pub messages: Vec<Message>,
    pub size: usize,
    /// The text that the messages were read from, if the server wrote them as such.
    pub payload: Option<Arc<[u8]>>,
    /// The stream broke off with more to come, and can be resumed.
    pub resumable: bool,
    pub access_refusal: Option<AccessRefusal>,
}

impl Judge {
    /// The bodies that `chunk` completes, each as its inputs. A line is a body.
    pub(crate) fn bodies(&mut self, chunk: &[u8]) -> Vec<Vec<Input>> {
        let mut bodies = Vec::new();
        self.written.push(chunk);
        while let Some(Line::Complete(line)) = self.written.next_line() {
            bodies.push(Input::read(line, Delivery::default(), self.conn.revision));
        }
        bodies
    }

    /// The client sent `request`, which carries `inputs`. Returns the first of them as recorded.
    pub(crate) fn requested(
        &mut self,
        request: &Arc<Request>,
        inputs: Vec<Input>,
        at: Instant,
        is_marker: bool,
    ) -> Option<Arc<Sent>> {
        let carried = inputs.into_iter().map(|i| Input { http: Some(Arc::clone(request)), ..i });
        let inputs: Vec<_> = carried.map(|input| self.take_input(input, at, is_marker)).collect();
        let sent = Arc::clone(inputs.first()?);
        let exchange = Exchange {
            request: Arc::clone(request),
            sent: Arc::clone(&sent),
            inputs,
            head: None,
            events: 0,
            messages: 0,
            has_replied: false,
            last_event_id: None,
            retry: None,
        };
        self.conn.http.open.insert(sent.serial, exchange);
        Some(sent)
    }

    /// The client dropped the connection of an exchange, and wants no more of it.
    pub(crate) fn disconnected(&mut self, serial: u64) {
        self.abandoned(serial);
        self.conn.http.open.remove(&serial);
    }

    /// The replies of an exchange may still come, and are no longer owed.
    pub(crate) fn abandoned(&mut self, serial: u64) {
        for sent in self.conn.http.open.get(&serial).into_iter().flat_map(|open| &open.inputs) {
            self.conn.ledger.close(sent, Closure::Abandoned);
        }
    }

    /// A stream is still open, well after it has carried its last reply.
    pub(crate) fn lingered(&mut self, serial: u64) {
        if let Some(exchange) = self.conn.http.open.remove(&serial) {
            self.focus(Some(&exchange.sent));
            self.observe(|observer, conn, verdicts| observer.lingered(&exchange, conn, verdicts));
        }
    }

    pub(crate) fn heard(&mut self, serial: u64, part: Part, at: Instant) -> Received {
        self.conn.heard_at = at;
        let mut heard = Received::default();
        if let Part::Unsent(why) = part {
            self.conn.phase = Phase::Over;
            return Received { access_refusal: Some(AccessRefusal::Shortage(why)), ..heard };
        }
        let Some(mut exchange) = self.conn.http.open.remove(&serial) else { return heard };
        self.focus(Some(&exchange.sent));
        let goes_on = match part {
            Part::Whole(head, body) if head.is_busy(&body) => {
                self.take_busy(&exchange, &head, &body, &mut heard);
                false
            }
            Part::Unsent(_) => false,
            Part::Whole(head, body) => {
                self.take_whole(&exchange, &head, &body, &mut heard);
                false
            }
            Part::Stream(head) => {
                self.take_head(&exchange, &head, None);
                exchange.head = Some(head);
                true
            }
            Part::Event(event) => {
                self.take_event(&mut exchange, &event, &mut heard);
                true
            }
            Part::Ended(unfinished) => {
                self.take_end(&mut exchange, unfinished, &mut heard);
                heard.resumable
            }
            Part::TooLong => {
                self.observe(|observer, _, verdicts| observer.overflowed(&exchange, verdicts));
                self.close_unreadable(&exchange, "the response is too long", &mut heard);
                false
            }
        };
        if goes_on {
            self.conn.http.open.insert(serial, exchange);
        } else if !self.conn.http.deprecated {
            let unanswered = exchange.inputs.iter().filter(|sent| self.conn.ledger.is_open(sent));
            let owed = unanswered.filter(|sent| sent.due != Due::Nothing);
            self.conn.http.lost.extend(owed.map(|sent| sent.serial));
        }
        heard
    }

    /// The response to `sent` has ended without a reply, and the server lives.
    pub(super) fn lost(&mut self, sent: &Sent) {
        // A server may close the connection on a body that it will not read.
        if sent.input.is_huge() || sent.input.method == "subscriptions/listen" {
            return;
        }
        if sent.input.form != Form::Request {
            return replies::unanswered(sent, &super::Wait::default(), None, &mut self.verdicts);
        }
        let message = format!("the response to {} ended without a reply", sent.outline());
        let severity = if sent.due == Due::Courtesy { Severity::Warn } else { Severity::Fail };
        self.verdicts.broke(sent.claim.rule, message).severity(severity).expected("a reply");
    }

    /// `body` is `None` for an event stream.
    fn take_head(&mut self, exchange: &Exchange, head: &Head, body: Option<&[u8]>) {
        let (request, http) = (&exchange.request, &mut self.conn.http);
        if request.seeks_metadata() {
            let metadata = bounded_value(body.unwrap_or_default());
            http.has_metadata = head.is_success() && metadata["resource"].is_string();
        } else if head.status == 401 {
            let challenges = head.headers.get_all(WWW_AUTHENTICATE).iter();
            let challenges: Vec<_> = challenges.map(|value| from_bytes(value.as_bytes())).collect();
            http.challenge = Some(challenges.join(", "));
        } else if head.is_success() && request.method == Method::DELETE {
            if http.session_id.is_some() && request.changed(SESSION_ID).is_none() {
                (http.session_deleted, self.conn.phase) = (true, Phase::New);
            }
        } else if head.is_success()
            && exchange.sent.input.requests("initialize")
            && self.conn.phase == Phase::New
        {
            http.session_id = head.headers.get(SESSION_ID).cloned();
            (http.owner, http.session_deleted) = (request.credential, false);
        }
        let shown = start_of(body.unwrap_or_default());
        self.verdicts.seen =
            Some([format!("HTTP {} ", head.status).as_bytes(), shown].concat().into());
        self.observe(|observer, conn, verdicts| {
            observer.responded(Response { exchange, head, body }, conn, verdicts);
        });
        if exchange.sent.input.form == Form::Bodyless {
            let reply = match head.is_success() {
                true => {
                    let value = json!({"status": head.status, "result": {}});
                    Message { id: None, value, opaque: false }
                }
                false => refusal(head, body.unwrap_or_default()),
            };
            replies::judge_expected(&exchange.sent, &reply, &mut self.verdicts);
        }
    }

    /// The transport has waited in vain for the server to take the request. No rule sees that.
    fn take_busy(&mut self, exchange: &Exchange, head: &Head, body: &[u8], heard: &mut Received) {
        let Sent { input, is_marker, .. } = &*exchange.sent;
        let is_basic = exchange.request.method == Method::POST
            && exchange.request.is_usual()
            && exchange.sent.claim.priority <= Priority::Plain
            && !protocol::does_work(&input.method);
        let is_total = *is_marker || is_basic;
        heard.access_refusal = Some(AccessRefusal::Status { status: head.status, is_total });
        if is_total {
            self.conn.phase = Phase::Over;
            return;
        }
        for sent in &exchange.inputs {
            self.conn.ledger.drop_suspect(sent);
            self.settle_refused(sent, Message { opaque: true, ..refusal(head, body) }, heard);
        }
    }

    fn take_whole(&mut self, exchange: &Exchange, head: &Head, body: &[u8], heard: &mut Received) {
        self.take_head(exchange, head, Some(body));
        if exchange.request.method != Method::POST {
            return;
        }
        if !head.is_success() {
            let refusal = refusal(head, body);
            for sent in &exchange.inputs {
                self.take_refusal(sent, refusal.clone(), head.status, heard);
            }
        } else if !self.conn.http.deprecated && !body.trim_ascii().is_empty() {
            self.take_payload(exchange, body, heard);
        }
    }

    fn take_event(&mut self, exchange: &mut Exchange, event: &Event, heard: &mut Received) {
        self.verdicts.seen = event.data.as_deref().or(event.stray.as_deref()).map(Arc::from);
        self.observe(|observer, conn, verdicts| {
            observer.event(Piece { exchange, content: event }, conn, verdicts)
        });
        exchange.events += 1;
        exchange.retry = event.retry.map(Duration::from_millis).or(exchange.retry);
        if let Some(id) = &event.id {
            exchange.last_event_id = Some(id.clone()).filter(|id| !id.is_empty());
        }
        if let Some(payload) = event.message() {
            exchange.messages += 1;
            self.take_payload(exchange, payload, heard);
            exchange.has_replied |= heard.messages.iter().any(Message::is_reply);
        } else if self.conn.http.deprecated && event.name.as_deref() == Some("endpoint") {
            let link = from_bytes(event.data.as_deref().unwrap_or_default());
            self.conn.http.message_link.get_or_insert(link);
        }
    }

    fn take_end(
        &mut self,
        exchange: &mut Exchange,
        unfinished: Option<Event>,
        heard: &mut Received,
    ) {
        if self.conn.http.deprecated {
            if exchange.is_standalone() && exchange.request.is_usual() {
                self.session_ended();
            }
            return;
        }
        let payload = unfinished.as_ref().and_then(Event::message);
        self.verdicts.seen = payload.map(Arc::from);
        self.observe(|observer, conn, verdicts| {
            observer.stream_ended(Piece { exchange, content: &payload.is_some() }, conn, verdicts);
        });
        if let Some(payload) = payload {
            // Read all the same, so that the missing blank line is the only finding.
            self.take_payload(exchange, payload, heard);
        }
        heard.resumable = exchange.head.take().is_some()
            && exchange.last_event_id.is_some()
            && !self.conn.revision.is_modern()
            && !self.conn.http.session_deleted
            && (exchange.is_standalone() || exchange.awaits_reply(&self.conn.ledger));
    }

    /// A body, or the data of an event.
    fn take_payload(&mut self, exchange: &Exchange, payload: &[u8], heard: &mut Received) {
        let Some(weight) = self.admit(payload) else {
            return self.close_unreadable(exchange, "the response has too many parts", heard);
        };
        let frame = Frame::parse(payload);
        self.observe(|observer, conn, verdicts| {
            observer.carried(Piece { exchange, content: &frame }, conn, verdicts)
        });
        heard.size = weight;
        for message in super::messages_in(&frame) {
            let found = match exchange.inputs.as_slice() {
                _ if !message.is_reply() => None,
                [sent] if message.stated_id().is_none() && sent.input.form != Form::Bodyless => {
                    Some(self.match_anonymous(sent))
                }
                _ => Some(self.conn.ledger.match_reply(&message)),
            };
            heard.messages.push(self.take_matched(message, found));
        }
        heard.payload = self.verdicts.seen.clone().filter(|_| !heard.messages.is_empty());
        if heard.messages.is_empty() && exchange.head.is_none() {
            self.close_unreadable(exchange, &from_bytes(start_of(payload)), heard);
        }
    }

    /// Unlike a pipe, an exchange shows what a reply without an id answers.
    fn match_anonymous(&mut self, sent: &Arc<Sent>) -> Match {
        let was_open = self.conn.ledger.is_open(sent);
        self.conn.ledger.answer(sent);
        match sent.input.form {
            Form::Notification => Match::Notification(Arc::clone(sent)),
            Form::Request if was_open => Match::Altered(Arc::clone(sent)),
            _ if was_open => Match::Exact(Arc::clone(sent)),
            _ => Match::Unreadable,
        }
    }

    /// An error status refuses what the request carried, whatever id its body has.
    fn take_refusal(
        &mut self,
        sent: &Arc<Sent>,
        mut reply: Message,
        status: u16,
        heard: &mut Received,
    ) {
        let Some(request) = &sent.input.http else { return };
        let tests_http = matches!(sent.claim.expects, Expects::Status { .. });
        let is_handshake = sent.input.requests("initialize") && self.conn.catalog.marker.is_some();
        let session_gone = status == 404
            && request.headers.contains_key(SESSION_ID)
            && request.changes.is_empty()
            && !matches!(
                reply.code(),
                Some(code::METHOD_NOT_FOUND | code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND)
            );
        let is_turned_away = matches!(status, 401 | 403) && !tests_http;
        if is_turned_away && request.is_usual() {
            let is_total = sent.is_marker || is_handshake;
            heard.access_refusal = Some(AccessRefusal::Status { status, is_total });
            if is_total {
                self.conn.phase = Phase::Over;
                return;
            }
        }
        if session_gone && sent.is_marker {
            return self.session_ended();
        }
        if is_handshake
            && request.is_usual()
            && sent.claim.priority <= Priority::Plain
            && self.conn.phase == Phase::New
        {
            // It has shaken hands before. No case could be run in this session.
            return self.began_refusing(&reply);
        }
        if is_turned_away || session_gone && !tests_http {
            self.conn.ledger.drop_suspect(sent);
            reply.opaque = true;
        } else if matches!(status, 413 | 414 | 431)
            || request.mirror_is_partial
                && reply.code() == Some(code::HEADER_MISMATCH)
                && !tests_http
        {
            // A refusal passes at a limit of size, and where no header could repeat the body.
            reply.opaque = true;
        } else if status >= 500 && reply.code().is_none() && !tests_http && !sent.is_marker {
            self.server_error(sent, status);
            reply.opaque = true;
        }
        self.settle_refused(sent, reply, heard);
    }

    fn settle_refused(&mut self, sent: &Arc<Sent>, mut reply: Message, heard: &mut Received) {
        if self.conn.ledger.is_open(sent) {
            self.conn.ledger.answer(sent);
            reply.value["id"] = id_of(sent);
            heard.messages.push(self.take_matched(reply, Some(Match::Exact(Arc::clone(sent)))));
        }
    }

    /// The server has let an exception through to its HTTP framework.
    fn server_error(&mut self, sent: &Sent, status: u16) {
        let is_owed = matches!(sent.due, Due::Reply | Due::Work) && !sent.input.is_huge();
        if sent.due != Due::Silence {
            let message = format!("{} got status {status} and no reply", sent.outline());
            let violation = self.verdicts.broke(sent.claim.rule, message);
            match is_owed {
                true => violation.severity(Severity::Fail).expected("a result or an error"),
                false => violation.severity(Severity::Warn).expected("a status of 400 to 499"),
            };
        }
    }

    /// Ends the wait for an exchange whose response cannot be read. A rule has reported that.
    fn close_unreadable(&mut self, exchange: &Exchange, why: &str, heard: &mut Received) {
        for sent in &exchange.inputs {
            if self.conn.ledger.is_open(sent) {
                self.conn.ledger.answer(sent);
                self.conn.ledger.drop_suspect(sent);
                let value = json!({"id": id_of(sent), "error": {"message": brief(why)}});
                heard.messages.push(Message { id: sent.input.id.clone(), value, opaque: true });
            }
        }
    }
}

/// As much of a body as is shown beside its status.
fn start_of(body: &[u8]) -> &[u8] {
    &body[..body.len().min(2_000)]
}

/// So that a transcript's pattern finds a refusal under the id of its request.
fn id_of(sent: &Sent) -> Value {
    let id = sent.input.id.as_ref().and_then(|id| serde_json::from_str(id.as_written()).ok());
    id.unwrap_or_default()
}

/// The error in the body or else one without a code, with the status as a further member.
fn refusal(head: &Head, body: &[u8]) -> Message {
    let in_body = bounded_frame(body).as_ref().and_then(Message::in_frame);
    let mut message = in_body.filter(|message| message.error().is_some()).unwrap_or_else(|| {
        let said = match head.header(LOCATION) {
            Some(location) => format!("redirected to {location}"),
            None => from_bytes(start_of(body).trim_ascii()),
        };
        Message { id: None, value: json!({"error": {"message": said}}), opaque: false }
    });
    message.value["status"] = head.status.into();
    message
}
