//! Event streams: their framing, what belongs on each, and how they end and resume.

use std::hash::{BuildHasher, RandomState};

use mcp_assay_wire::Event;

use super::common::{HTTP, LEGACY, MODERN, RECEIVING, STREAMABLE, ask, call_tools, is_streamable};
use crate::judge::holds_message;
use crate::rules::features::tools;
use crate::rules::prelude::*;
use crate::spec::http::LAST_EVENT_ID;
use crate::spec::json_size::bounded_frame;

pub(super) static GROUP: Group = Group {
    rules: &[
        &FRAMING,
        &OWN_STREAM,
        &STREAM_ENDS,
        &NO_BUFFERING,
        &GET_STREAM,
        &ONE_STREAM,
        &EVENT_IDS,
        &PRIMING,
        &RETRY,
        &DISCONNECT,
    ],
    probes: &[
        Probe::new(
            "streams of calls",
            &[&FRAMING, &OWN_STREAM, &NO_BUFFERING, &ONE_STREAM, &EVENT_IDS, &PRIMING, &RETRY],
            call_tools,
        ),
        Probe::new("the end of streams", &[&STREAM_ENDS], drain),
        Probe::new("a stream for listening", &[&GET_STREAM], listen),
        Probe::new("a lost connection", &[&DISCONNECT], disconnect),
    ],
    observer: Some(observer::<Streams>),
};

const STREAMED: Needs = Needs::BehaviourInCall("answered with an event stream");
const NUMBERED: Needs = Needs::BehaviourInCall("gave an event an id");
const RESUMABILITY: Section = &[(V2025_03_26, "basic/transports#resumability-and-redelivery")];

static FRAMING: Rule = Rule {
    id: "http/event-framing",
    section: RECEIVING,
    summary: "Each message on a stream is the `data` of a `message` event that ends with a blank line. Bad framing fails if it loses a reply, and is otherwise a warning.",
    fix: "Begin every line of the message with `data: `, and write two newlines after the last; clients drop anything else.",
    needs: STREAMED,
    ..HTTP
};

static OWN_STREAM: Rule = Rule {
    id: "http/own-stream",
    section: RECEIVING,
    summary: "A reply comes in the HTTP response to its own request, or in the stream that resumes it. From 2026-07-28 the same holds for progress.",
    fix: "Remember which HTTP response belongs to each request id, and write there, not to the stream that was opened last.",
    ..STREAMABLE
};

static STREAM_ENDS: Rule = Rule {
    id: "http/stream-ends",
    level: Level::Should,
    section: RECEIVING,
    summary: "The stream of a request ends after its reply.",
    fix: "End the HTTP response once the reply is written, or each request keeps a connection.",
    needs: STREAMED,
    ..STREAMABLE
};

static NO_BUFFERING: Rule = Rule {
    id: "http/no-buffering",
    level: Level::Should,
    section: RECEIVING,
    summary: "An event stream has the header `X-Accel-Buffering: no`.",
    fix: "Set the header, or a reverse proxy holds events back.",
    needs: STREAMED,
    ..MODERN
};

static GET_STREAM: Rule = Rule {
    id: "http/get-stream",
    section: &[(V2025_03_26, "basic/transports#listening-for-messages-from-the-server")],
    summary: "A GET to the endpoint gets an event stream, or status 405.",
    fix: "If the server offers no such stream, route GET to a handler that answers 405.",
    ..LEGACY
};

static ONE_STREAM: Rule = Rule {
    id: "http/one-stream",
    section: &[(V2025_03_26, "basic/transports#multiple-connections")],
    summary: "A message is sent on one stream only.",
    fix: "Pick one stream for each message instead of writing to all that are open.",
    needs: Needs::BehaviourInCall("sent progress or a request while two streams were open"),
    ..LEGACY
};

static EVENT_IDS: Rule = Rule {
    id: "http/event-ids",
    section: RESUMABILITY,
    summary: "No two events of a session have the same id.",
    fix: "Make the id from the stream's name and a counter.",
    needs: NUMBERED,
    ..LEGACY
};

static PRIMING: Rule = Rule {
    id: "http/priming-event",
    level: Level::Should,
    section: RECEIVING,
    summary: "If the events of a request's stream have ids, the first event has an id and empty data.",
    fix: "Write that event as soon as the stream opens, so that a client can resume before the first message.",
    since: V2025_11_25,
    needs: NUMBERED,
    ..LEGACY
};

static RETRY: Rule = Rule {
    id: "http/retry-field",
    level: Level::Should,
    section: RECEIVING,
    summary: "Before the server closes a stream that is to be resumed, it sends a `retry` field.",
    fix: "Put `retry` in the stream's first event.",
    since: V2025_11_25,
    needs: Needs::BehaviourInCall("closed a stream before its reply"),
    ..LEGACY
};

static DISCONNECT: Rule = Rule {
    id: "http/disconnect",
    level: Level::Survival,
    section: RESUMABILITY,
    summary: "The server keeps running after a connection that is lost during a call, and the attempt to resume it.",
    fix: "Catch the error from writing to a closed response, and let the call run on.",
    needs: Needs::SlowCall,
    ..LEGACY
};

/// How many event ids and messages are remembered.
const ID_MEMORY: usize = 4096;
const MESSAGE_MEMORY: usize = 64;

#[derive(Default)]
struct Streams {
    hasher: RandomState,
    /// Hashes of the session's event ids.
    event_ids: HashSet<u64>,
    /// Hashes of the messages since the client last spoke, each with the exchange that carried it.
    recent: VecDeque<(u64, u64)>,
}

impl Observer for Streams {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let request = input.http.as_deref().filter(|_| input.form == Form::Bodyless)?;
        if *input.line == *HttpStep::Disconnect.to_string().as_bytes() {
            return Some(Claim::survival(&DISCONNECT, Priority::Unusual));
        }
        let listens = request.method == Method::GET && request.path.is_none() && request.is_usual();
        let claim = Claim::observation(&GET_STREAM, Priority::Plain);
        (listens && !conn.http.deprecated).then_some(claim)
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        if sent.input.method == "initialize" {
            self.event_ids.clear();
        } else if sent.input.form == Form::Request && !sent.is_marker {
            self.recent.clear();
        }
    }

    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let Response { exchange, head, body } = response;
        let subject = || exchange.sent.input.outline();
        if body.is_none() && conn.revision.is_modern() {
            let is_off =
                head.header("x-accel-buffering").is_some_and(|v| v.eq_ignore_ascii_case("no"));
            verdicts.require(&NO_BUFFERING, is_off, || {
                format!("the stream for {} lacks `X-Accel-Buffering: no`", subject())
            });
        }
        // A server may allow one such stream at a time, or none to this client.
        let is_excused = matches!(head.status, 300..=399 | 401 | 403 | 409)
            || conn.http.session_deleted
            || conn.http.open.values().any(Exchange::is_standalone);
        if exchange.sent.tests(&GET_STREAM) && !is_resumed(exchange) && !is_excused {
            verdicts.require(&GET_STREAM, body.is_none() || head.status == 405, || {
                format!("{} got {}", subject(), head.outline())
            });
        }
    }

    fn event(&mut self, piece: Piece<'_, Event>, conn: &Connection, verdicts: &mut Verdicts) {
        let Piece { exchange, content: event } = piece;
        judge_framing(event, verdicts);
        if conn.http.deprecated || conn.revision.is_modern() || is_resumed(exchange) {
            return;
        }
        if let Some(id) = event.id.as_ref().filter(|id| !id.is_empty()) {
            if self.event_ids.len() >= ID_MEMORY {
                self.event_ids.clear();
            }
            // An event without a message only tells the client where it stands.
            let is_new = self.event_ids.insert(self.hasher.hash_one(id))
                || event.message().is_none() && exchange.last_event_id.as_ref() == Some(id);
            verdicts
                .require(&EVENT_IDS, is_new, || format!("two events have the id `{}`", brief(id)));
            // Until `initialize` is answered, the server cannot know that its client expects one.
            let is_first = exchange.last_event_id.is_none() && !exchange.is_standalone();
            if is_first && exchange.sent.input.method != "initialize" {
                verdicts.require(&PRIMING, event.message().is_none(), || {
                    format!("the stream for {} has no priming event", exchange.sent.input.outline())
                });
            }
        }
        if let Some(payload) = event.message().filter(|_| !conn.http.open.is_empty()) {
            self.judge_repetition(exchange, payload, verdicts);
        }
    }

    fn carried(&mut self, piece: Piece<'_, Frame<'_>>, conn: &Connection, verdicts: &mut Verdicts) {
        let Piece { exchange, content: frame } = piece;
        let Frame::Object(envelope) = frame else { return };
        if conn.http.deprecated {
            return;
        }
        let owner = match (envelope.get("method"), envelope.id()) {
            (None, Some(id))
                if exchange.inputs.iter().any(|s| s.input.id.as_ref() == Some(&id)) =>
            {
                return verdicts.held(&OWN_STREAM);
            }
            (None, Some(id)) => conn.ledger.waiting(&id).filter(|sent| sent.is_legal()),
            (Some("\"notifications/progress\""), None) if conn.revision.is_modern() => {
                let message = Message::read(envelope);
                let token = &message.params()["progressToken"];
                let asked =
                    |sent: &&Arc<Sent>| sent.input.meta().get("progressToken") == Some(token);
                conn.ledger.in_flight().find(asked).filter(|_| !asked(&&exchange.sent))
            }
            _ => None,
        };
        let Some(owner) = owner else { return };
        let (own, other) = (owner.input.outline(), exchange.sent.input.outline());
        let is_must = conn.revision.is_modern() || exchange.request.method == Method::GET;
        verdicts
            .broke(&OWN_STREAM, format!("a message for {own} came in the response to {other}"))
            .fails_if(is_must);
    }

    fn stream_ended(&mut self, end: Piece<'_, bool>, conn: &Connection, verdicts: &mut Verdicts) {
        let Piece { exchange, content: &mid_event } = end;
        let subject = || exchange.sent.input.outline();
        if exchange.head.is_none() || exchange.is_standalone() {
            return;
        }
        if mid_event {
            let message = format!("the last event for {} has no blank line after it", subject());
            // A stream that can be resumed may be closed at any byte.
            let loses_reply = exchange.awaits_reply(&conn.ledger)
                && (exchange.last_event_id.is_none() || conn.revision.is_modern());
            verdicts.broke(&FRAMING, message).fails_if(loses_reply);
        } else if !exchange.awaits_reply(&conn.ledger) {
            verdicts.held(&STREAM_ENDS);
        } else if exchange.last_event_id.is_some() {
            verdicts.require(&RETRY, exchange.retry.is_some(), || {
                format!("the stream for {} closed early without a `retry` field", subject())
            });
        }
    }

    fn lingered(&mut self, exchange: &Exchange, _: &Connection, verdicts: &mut Verdicts) {
        if exchange.has_replied && exchange.head.is_some() && !is_resumed(exchange) {
            let subject = exchange.sent.input.outline();
            let message = format!("the stream for {subject} stayed open after its reply");
            verdicts.broke(&STREAM_ENDS, message).symptom(Symptom::Silence);
        }
    }
}

impl Streams {
    /// Only requests and progress are judged: other notifications may rightly be alike.
    fn judge_repetition(&mut self, exchange: &Exchange, payload: &[u8], verdicts: &mut Verdicts) {
        let Some(Frame::Object(envelope)) = bounded_frame(payload) else { return };
        let Some(method) = envelope.get("method") else { return };
        if envelope.id().is_none() && method != "\"notifications/progress\"" {
            return;
        }
        let (hash, serial) = (self.hasher.hash_one(payload), exchange.sent.serial);
        let repeats = self.recent.iter().any(|(known, on)| *known == hash && *on != serial);
        verdicts.require(&ONE_STREAM, !repeats, || {
            format!("the same `{}` came on two streams", brief(method.trim_matches('"')))
        });
        self.recent.push_back((hash, serial));
        self.recent.drain(..self.recent.len().saturating_sub(MESSAGE_MEMORY));
    }
}

fn is_resumed(exchange: &Exchange) -> bool {
    exchange.request.headers.contains_key(LAST_EVENT_ID)
}

/// Of the messages that clients drop for their framing, only a reply had to be sent.
fn judge_framing(event: &Event, verdicts: &mut Verdicts) {
    // `None` for what is no message.
    let is_reply = |bytes: &[u8]| match bounded_frame(bytes).filter(holds_message)? {
        Frame::Object(envelope) => Some(envelope.get("method").is_none()),
        _ => Some(false),
    };
    if let Some(is_reply) = event.stray.as_deref().and_then(is_reply) {
        let message = "a message on a stream has no `data:` before it".to_owned();
        verdicts.broke(&FRAMING, message).fails_if(is_reply);
    } else if event.message().is_some() {
        verdicts.held(&FRAMING);
    } else if let (Some(name), Some(data)) = (&event.name, &event.data)
        && let Some(is_reply) = is_reply(data)
    {
        let message = format!("a message came in an event named `{}`", brief(name));
        verdicts.broke(&FRAMING, message).fails_if(is_reply);
    }
}

fn drain(prober: &mut Prober<'_>) {
    if !is_streamable(
        prober,
        &[&STREAM_ENDS, &OWN_STREAM, &ONE_STREAM, &EVENT_IDS, &PRIMING, &RETRY],
    ) {
        return;
    }
    prober.case(|session| ask(session, []).and_then(|_| session.http(HttpStep::Drain)));
    if prober.has_held(&STREAM_ENDS) || prober.has_found(&STREAM_ENDS) {
        return;
    }
    // A server that answers in JSON where it can has to stream progress.
    let streams = prober.first_calls().iter().find(|call| call.progressed && call.is_repeatable());
    if let Some(mut params) = streams.map(|call| call.params()) {
        params["_meta"] = json!({"progressToken": "drained"});
        prober.case(|session| {
            session.complete("tools/call", params)?;
            session.http(HttpStep::Drain)
        });
    }
}

fn listen(prober: &mut Prober<'_>) {
    if is_streamable(prober, &[&GET_STREAM]) {
        // Like any client, a session opens the stream once its handshake is done.
        prober.alone(|session| session.open());
    }
}

fn disconnect(prober: &mut Prober<'_>) {
    if is_streamable(prober, &[&DISCONNECT])
        && let Some((params, length)) = tools::slow_call(prober)
    {
        prober.case(|session| {
            session.begin("tools/call", params);
            session.http(HttpStep::Disconnect)?;
            // The write that fails comes when the call ends.
            session.pause(length + length / 8)
        });
    }
}
