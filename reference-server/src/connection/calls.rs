//! Carries a call through its rounds: in signed state if it is modern, else in the waitlist.

use std::time::Instant;

use super::outbox::Address;
use super::waitlist::Waiter;
use super::{Body, Connection, ResultKind};
use crate::call::{Answers, Call, Failure, Handler, Outcome, Position, Question};
use crate::error::RpcError;
use crate::json::{Json, Parser, quote};
use crate::request::{Meta, Request};
use crate::state::{Bindings, Payload, now_ms};

/// A legacy client that keeps giving unusable answers is not asked for ever.
const MAX_TIMES_ASKED: u8 = 3;

impl Connection {
    pub(super) fn begin_call(&mut self, to: Address<'_>, request: &Request<'_>) {
        self.play_round(to, request, None);
    }

    pub(super) fn take_answer(&mut self, id: Option<Json<'_>>, result: Option<Json<'_>>) {
        let Some(waiter) = id.and_then(|id| self.waiting.take_question(id)) else { return };
        match result {
            Some(answer) => self.resume(&waiter, Answers::Single(answer)),
            None => self.fail(waiter.address(), Failure::tool("The client could not answer.")),
        }
    }

    /// Gives up a call. With no `reason` the client has cancelled it, and gets no reply.
    pub(super) fn abandon(&mut self, waiter: &Waiter, reason: Option<&'static str>) {
        let params = format!(r#"{{"requestId":{}}}"#, waiter.question_id());
        self.outbox.notify(waiter.stream, "notifications/cancelled", &params);
        match reason {
            Some(reason) => self.fail(waiter.address(), RpcError::internal(reason).into()),
            None => self.finish_batch(waiter.stream),
        }
    }

    fn resume(&mut self, waiter: &Waiter, answers: Answers<'_>) {
        let mut parser = Parser::default();
        let params = parser.parse(waiter.params.as_bytes()).unwrap_or(Json::EMPTY_OBJECT);
        match Meta::read(params).and_then(|meta| self.request(params, meta)) {
            Ok(request) => self.play_round(waiter.address(), &request, Some((waiter, answers))),
            Err(error) => self.fail(waiter.address(), error.into()),
        }
    }

    fn play_round(&mut self, to: Address<'_>, request: &Request<'_>, resumed: Resumed<'_>) {
        if let Err(failure) = self.try_round(to, request, resumed) {
            self.fail(to, failure);
        }
    }

    fn try_round(
        &mut self,
        to: Address<'_>,
        request: &Request<'_>,
        resumed: Resumed<'_>,
    ) -> Result<(), Failure> {
        let server = &*self.server.0;
        let (name, arguments) = (request.text("name")?, request.object("arguments")?);
        let unknown = || RpcError::invalid_params("This server has no tool of that name.");
        let (tool, schema) = server.tools.find(&name, to.revision).ok_or_else(unknown)?;
        let (handler, target): (Handler, _) =
            (tool.run, Target { method: "tools/call", name: tool.name, arguments });

        let resumption = match resumed {
            Some((waiter, answers)) => Some((waiter.position, answers)),
            None if to.revision.is_modern() => self.open_state(request, target)?,
            None => None,
        };
        let (position, answers) = resumption.unwrap_or_else(|| {
            (Position { flow: server.ids.next(), step: 0, choice: 0 }, Answers::None)
        });
        schema.check(arguments).map_err(|flaw| Failure::Arguments(format!("arguments{flaw}.")))?;

        match handler(&mut Call { server, request, arguments, position, answers })? {
            Outcome::Complete(result) => self.reply(to, &Ok(Body::plain(result))),
            Outcome::Ask(questions, next) => {
                require_capabilities(request, &questions)?;
                if to.revision.is_modern() {
                    let state = self.seal_state(request, target, next);
                    self.reply(to, &Ok(input_required(&questions, &state)));
                } else {
                    let again = resumed.filter(|_| next.step == position.step);
                    let times_asked = again.map_or(0, |(waiter, _)| waiter.times_asked) + 1;
                    self.ask_directly(to, request, &questions, next, times_asked)?;
                }
            }
        }
        Ok(())
    }

    fn ask_directly(
        &mut self,
        to: Address<'_>,
        request: &Request<'_>,
        questions: &[Question],
        position: Position,
        times_asked: u8,
    ) -> Result<(), Failure> {
        let (Some(question), ..=MAX_TIMES_ASKED) = (questions.first(), times_asked) else {
            return Err(Failure::tool("The client gave no answer that fits the question."));
        };
        let waiter = Waiter {
            ticket: self.waiting.ticket(),
            id: to.id.into(),
            stream: to.stream,
            revision: to.revision,
            params: request.params.raw().into(),
            position,
            times_asked,
            deadline: Instant::now() + self.server.0.state_ttl,
        };
        let (id, method, params) = (waiter.question_id(), question.kind.method(), &question.params);
        let start = r#"{"jsonrpc":"2.0","id":"#;
        let parts = [start, &id, r#","method":""#, method, r#"","params":"#, params, "}"];
        self.outbox.send(to.stream, &parts);
        self.waiting.insert(waiter);
        while let Some(oldest) = self.waiting.take_excess() {
            self.abandon(&oldest, Some("Too many calls were waiting, and this was the oldest."));
        }
        Ok(())
    }

    fn fail(&mut self, to: Address<'_>, failure: Failure) {
        self.reply(to, &failure.report(to.revision).map(Body::plain));
    }

    fn seal_state(&self, request: &Request<'_>, target: Target<'_>, position: Position) -> String {
        let (server, Position { flow, step, choice }) = (&self.server.0, position);
        let expires_ms = now_ms() + server.state_ttl.as_millis() as u64;
        let payload = Payload { step, choice, expires_ms, flow };
        self.with_bindings(request, target, |bindings| server.sealer.seal(&payload, bindings))
    }

    /// Answers count only beside state: without it, nothing shows that the question was asked.
    fn open_state<'a>(
        &self,
        request: &Request<'a>,
        target: Target<'_>,
    ) -> Result<Option<(Position, Answers<'a>)>, RpcError> {
        let answers = Answers::Keyed(request.object("inputResponses")?);
        let Some(state) = request.params.get("requestState") else { return Ok(None) };
        let payload = state.as_str().and_then(|state| {
            let sealer = &self.server.0.sealer;
            self.with_bindings(request, target, |bindings| sealer.open(&state, bindings, now_ms()))
        });
        let Payload { flow, step, choice, .. } = payload.ok_or(RpcError::invalid_params(
            "The requestState has expired or was not issued for this request.",
        ))?;
        Ok(Some((Position { flow, step, choice }, answers)))
    }

    fn with_bindings<T>(
        &self,
        request: &Request<'_>,
        Target { method, name, arguments }: Target<'_>,
        consume: impl FnOnce(&Bindings<'_>) -> T,
    ) -> T {
        let [thread, session, item, call] = request.meta.call_ids;
        let mut bytes = Vec::with_capacity(512);
        let ranges = [Some(arguments), thread, session, item, call].map(|value| {
            let start = bytes.len();
            value.inspect(|value| value.write_canonical(&mut bytes));
            start..bytes.len()
        });
        let [arguments, thread_id, session_id, item_id, call_id] = ranges.map(|at| &bytes[at]);
        let principal = &self.principal;
        consume(&Bindings {
            method,
            name,
            arguments,
            thread_id,
            session_id,
            item_id,
            call_id,
            principal,
        })
    }
}

/// The waiter that a round continues, and what it has been told.
type Resumed<'a> = Option<(&'a Waiter, Answers<'a>)>;

#[derive(Clone, Copy)]
struct Target<'a> {
    method: &'static str,
    name: &'static str,
    arguments: Json<'a>,
}

fn require_capabilities(request: &Request<'_>, questions: &[Question]) -> Result<(), Failure> {
    let kinds = questions.iter().map(|question| question.kind);
    let missing: Vec<_> =
        kinds.filter(|kind| !kind.is_offered(request.terms.capabilities)).collect();
    if missing.is_empty() { Ok(()) } else { Err(Failure::Incapable(missing)) }
}

fn input_required(questions: &[Question], state: &str) -> Body<'static> {
    let mut object = String::with_capacity(1000);
    object.push_str(r#"{"inputRequests":{"#);
    for (index, Question { key, kind, params }) in questions.iter().enumerate() {
        let start = if index == 0 { "\"" } else { ",\"" };
        object.extend([
            start,
            key,
            r#"":{"method":""#,
            kind.method(),
            r#"","params":"#,
            params,
            "}",
        ]);
    }
    object.extend([r#"},"requestState":"#, &quote(state), "}"]);
    Body { kind: ResultKind::InputRequired, object: object.into() }
}
