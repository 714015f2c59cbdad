//! The status, type and body of each response.

use super::common::{HTTP, MODERN, SENDING, STREAMABLE, call_tools, is_streamable};
use crate::judge::holds_message;
use crate::rules::prelude::*;
use crate::spec::MESSAGE_LIMIT;
use crate::spec::http::JSON;
use crate::spec::json_size::bounded_frame;

pub(super) static GROUP: Group = Group {
    rules: &[&CONTENT_TYPE, &ONLY_MESSAGES, &ACCEPTED, &ERROR_STATUS, &MESSAGE_SIZE],
    probes: &[
        Probe::new(
            "responses to calls",
            &[&CONTENT_TYPE, &ONLY_MESSAGES, &MESSAGE_SIZE],
            call_tools,
        ),
        Probe::new("the status of a notification", &[&ACCEPTED], notify),
        Probe::new("the status of errors", &[&ERROR_STATUS], errors),
    ],
    observer: Some(observer::<Responses>),
};

static CONTENT_TYPE: Rule = Rule {
    id: "http/content-type",
    section: SENDING,
    summary: "A reply comes as `application/json` or `text/event-stream`.",
    fix: "Set `Content-Type` on every response that has a body; clients choose their parser by it.",
    ..STREAMABLE
};

static ONLY_MESSAGES: Rule = Rule {
    id: "http/only-messages",
    section: SENDING,
    summary: "The body of a reply, and the data of each event, is one whole message in UTF-8. An event with other text is only a warning.",
    fix: "Keep a stream alive with comment lines, and put each message in an event of its own.",
    ..HTTP
};

static ACCEPTED: Rule = Rule {
    id: "http/accepted",
    section: SENDING,
    summary: "A POST that holds a notification or a response gets status 202 with no body, or an error status.",
    fix: "Where the message is not a request, end the HTTP response at once with 202, not 200 or 204.",
    ..STREAMABLE
};

static ERROR_STATUS: Rule = Rule {
    id: "http/error-status",
    section: &[(V2026_07_28, "basic/transports/streamable-http#protocol-version-header")],
    summary: "An unknown method gets status 404. An unsupported version, missing `_meta` and a missing capability get 400.",
    fix: "Choose the HTTP status from the error's code before the response begins. Clients use it to tell 2026-07-28 servers from older ones.",
    ..MODERN
};

static MESSAGE_SIZE: Rule = Rule {
    id: "http/message-size",
    level: Level::Advice,
    section: SENDING,
    summary: "No body or event is larger than 32 MiB. Clients hold it in memory, and mcp-assay stops reading at that size.",
    fix: "Page or shorten the result, and end each event with a blank line.",
    ..HTTP
};

#[derive(Default)]
struct Responses {
    /// Whether the message being judged follows others on its stream, whose status is then long gone.
    is_late: bool,
}

impl Observer for Responses {
    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let Response { exchange, head, body } = response;
        self.is_late = false;
        if conn.http.deprecated || exchange.request.method != Method::POST {
            return;
        }
        let got = || format!("{} got {}", exchange.sent.input.outline(), head.outline());
        if is_one_way(exchange, conn) {
            let answers = |body| bounded_frame(body).is_some_and(|it| holds_message(&it));
            match (head.status, body) {
                (202, Some([])) | (400.., _) => verdicts.held(&ACCEPTED),
                // A reply to a notification has a rule of its own.
                (_, Some(body)) if answers(body) => {}
                (202, _) => _ = verdicts.broke(&ACCEPTED, got() + ", and a body"),
                _ => _ = verdicts.broke(&ACCEPTED, got()).expected("status 202"),
            }
        } else if exchange.sent.input.form == Form::Request
            && head.is_success()
            && body.is_none_or(|body| !body.trim_ascii().is_empty())
        {
            verdicts.require(&CONTENT_TYPE, body.is_none() || head.is_of_type(JSON), || {
                got() + if head.media_type().is_none() { " without `Content-Type`" } else { "" }
            });
        }
    }

    fn carried(&mut self, piece: Piece<'_, Frame<'_>>, conn: &Connection, verdicts: &mut Verdicts) {
        let Piece { exchange, content: frame } = piece;
        self.is_late = exchange.messages > 1;
        if exchange.sent.input.form != Form::Request && !exchange.is_standalone() {
            return;
        }
        let what = match frame {
            Frame::NotUtf8 => "not UTF-8",
            Frame::NotJson => "not JSON",
            Frame::Batch(_) if !conn.revision.has_batches() => "an array",
            Frame::Batch(elements) if elements.iter().all(holds_message) => return,
            frame if holds_message(frame) => {
                return [&ONLY_MESSAGES, &MESSAGE_SIZE].into_iter().for_each(|r| verdicts.held(r));
            }
            _ => "JSON, but not a JSON-RPC message",
        };
        let part =
            if exchange.head.is_some() { "an event in the response" } else { "the response" };
        let subject = exchange.sent.input.outline();
        // The clauses bind the body of a reply and the encoding, and forbid no other event.
        let is_must = exchange.head.is_none() || matches!(frame, Frame::NotUtf8);
        verdicts.broke(&ONLY_MESSAGES, format!("{part} to {subject} is {what}")).fails_if(is_must);
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let input = &sent.input;
        let is_usual = input.http.as_ref().is_some_and(|request| request.is_usual());
        if !is_usual || !conn.revision.is_modern() || input.method == "initialize" || self.is_late {
            return;
        }
        let lacks_meta =
            input.stated_version().is_null() || input.meta()[meta::CLIENT_CAPABILITIES].is_null();
        let due = match reply.code() {
            // From a call, the code may be about the tool and not the method.
            Some(code::METHOD_NOT_FOUND) if !protocol::does_work(&input.method) => 404,
            Some(code::INVALID_PARAMS) if lacks_meta => 400,
            Some(code::UNSUPPORTED_VERSION | code::MISSING_CAPABILITY) => 400,
            _ => return,
        };
        if reply.status() == Some(due) {
            return verdicts.held(&ERROR_STATUS);
        }
        let status = if reply.status().is_none() { " under a status of success" } else { "" };
        let message = format!("{} got {}{status}", input.outline(), reply.outline());
        verdicts.broke(&ERROR_STATUS, message).expected(format!("status {due}"));
    }

    fn lingered(&mut self, exchange: &Exchange, conn: &Connection, verdicts: &mut Verdicts) {
        if is_one_way(exchange, conn) && exchange.head.is_none() {
            let message = format!("{} got no HTTP response", exchange.sent.input.outline());
            verdicts.broke(&ACCEPTED, message).expected("status 202");
        }
    }

    fn overflowed(&mut self, exchange: &Exchange, verdicts: &mut Verdicts) {
        let (subject, limit) = (exchange.sent.input.outline(), MESSAGE_LIMIT >> 20);
        verdicts.broke(&MESSAGE_SIZE, format!("{subject} got more than {limit} MiB in one piece"));
    }
}

/// Whether the request carried only messages that the client may send and that get no reply.
fn is_one_way(exchange: &Exchange, conn: &Connection) -> bool {
    exchange.inputs.iter().all(|sent| match sent.input.form {
        Form::Notification => true,
        Form::Response => !conn.revision.is_modern(),
        _ => false,
    })
}

fn notify(prober: &mut Prober<'_>) {
    if is_streamable(prober, &[&ACCEPTED, &CONTENT_TYPE]) {
        prober.case(|session| {
            session.notify(&format!("notifications/{MADE_UP}"), Value::Null);
            session.http(HttpStep::Drain)
        });
    }
}

fn errors(prober: &mut Prober<'_>) {
    cases::request(prober, &format!("{MADE_UP}/method"), json!({}));
    for meta in [
        json!({meta::PROTOCOL_VERSION: protocol::IMPOSSIBLE_VERSION}),
        json!({meta::CLIENT_CAPABILITIES: null}),
    ] {
        prober.case(|session| session.request(session.harmless_method(), json!({"_meta": meta})));
    }
}
