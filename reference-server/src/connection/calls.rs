//! Carries a call through its rounds: in signed state if it is modern, else in the waitlist.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Connection;
use super::outbox::{Address, Mark};
use super::waitlist::Waiter;
use crate::call::{Answers, Call, CallMethod, Event, Failure, Handler, Outcome, Position};
use crate::context::Context;
use crate::error::{RpcError, RpcResult};
use crate::fixtures::prompts;
use crate::json::{Json, Parser, quote};
use crate::message::{Body, ResultKind};
use crate::question::Question;
use crate::request::{Meta, Request};
use crate::state::{Bindings, Payload, now_ms};

/// A legacy client that keeps giving unusable answers is not asked for ever.
const MAX_TIMES_ASKED: u8 = 3;

impl Connection {
    pub(super) fn begin_call(&mut self, method: CallMethod, to: Address, request: &Request) {
        self.play(Round { method, to, request, resumed: None });
    }

    pub(super) fn take_answer(&mut self, id: Option<Json>, result: Option<Json>) {
        let Some(waiter) = id.and_then(|id| self.waiting.take_question(id)) else { return };
        match result {
            Some(answer) => self.resume(&waiter, Answers::Single(answer)),
            None => self.fail(waiter.address(), Failure::tool("The client could not answer.")),
        }
    }

    /// Wakes a call that sleeps, and gives up one that waits for an answer.
    pub(super) fn time_up(&mut self, waiter: &Waiter, reason: &'static str) {
        if waiter.is_asleep() {
            self.resume(waiter, Answers::None);
        } else {
            self.abandon(waiter, Some(reason));
        }
    }

    /// Gives up a call. With no `reason` the client has cancelled it, and gets no reply.
    pub(super) fn abandon(&mut self, waiter: &Waiter, reason: Option<&'static str>) {
        if !waiter.is_asleep() {
            let params = format!(r#"{{"requestId":{}}}"#, waiter.question_id());
            self.outbox.notify(waiter.stream, "notifications/cancelled", &params);
        }
        match reason {
            Some(reason) => self.fail(waiter.address(), RpcError::internal(reason).into()),
            None => {
                self.outbox.mark(waiter.stream, Mark::Cancelled);
                self.finish_batch(waiter.stream);
            }
        }
    }

    fn resume(&mut self, waiter: &Waiter, answers: Answers) {
        let mut parser = Parser::default();
        let params = parser.parse(waiter.params.as_bytes()).unwrap_or(Json::EMPTY_OBJECT);
        let (method, to, resumed) = (waiter.method, waiter.address(), Some((waiter, answers)));
        match Meta::read(params).and_then(|meta| self.request(params, meta)) {
            Ok(request) => self.play(Round { method, to, request: &request, resumed }),
            Err(error) => self.fail(to, error.into()),
        }
    }

    fn play(&mut self, round: Round) {
        if let Err(failure) = self.try_play(round) {
            self.fail(round.to, failure);
        }
    }

    fn try_play(&mut self, round: Round) -> Result<(), Failure> {
        let Round { to, request, resumed, .. } = round;
        let (Context { files, ids, tasks, .. }, principal) = (&*self.context, &self.principal);
        let callee = self.callee(round)?;
        let first = || Position { flow: ids.next(), step: 0, choice: 0 };
        let (position, answers) = match resumed {
            Some((waiter, answers)) => (waiter.position, answers),
            None if to.revision.is_modern() => {
                let answers = Answers::Keyed(request.object("inputResponses")?);
                match self.open_state(request, callee)? {
                    Some(position) => (position, answers),
                    // Without state, nothing shows that the question was ever asked.
                    None => (first(), if callee.signed { Answers::None } else { answers }),
                }
            }
            None => (first(), Answers::None),
        };
        let (arguments, events) = (callee.arguments, Vec::new());
        let mut call =
            Call { files, ids, tasks, request, arguments, position, answers, principal, events };
        let outcome = (callee.run)(&mut call)?;
        for event in call.events {
            self.announce(round, event);
        }
        match outcome {
            Outcome::Complete(result) => self.reply(to, &Ok(Body::plain(result))),
            Outcome::Task(task) => {
                self.reply(to, &Ok(Body { kind: ResultKind::Task, object: task.into() }));
            }
            Outcome::Sleep(time, next) => self.wait(round, next, time, None),
            Outcome::Ask(questions, next) if to.revision.is_modern() => {
                require_capabilities(request, &questions)?;
                let state = callee.signed.then(|| self.seal_state(request, callee, next));
                self.reply(to, &Ok(input_required(&questions, state)));
            }
            Outcome::Ask(questions, next) => {
                require_capabilities(request, &questions)?;
                let again = resumed.filter(|_| next.step == position.step);
                let times = again.map_or(0, |(waiter, _)| waiter.times_asked) + 1;
                let question = questions.first().filter(|_| times <= MAX_TIMES_ASKED);
                let question = question.ok_or(Failure::tool("No answer fitted the question."))?;
                self.wait(round, next, self.context.state_ttl, Some((question, times)));
            }
        }
        Ok(())
    }

    /// Finds the tool or the prompt, and checks the arguments.
    fn callee<'a>(&self, round: Round<'a>) -> Result<Callee<'a>, Failure> {
        let Round { to, request, .. } = round;
        let (name, arguments) = (request.text("name")?, request.object("arguments")?);
        let (method, name, signed, run) = match round.method {
            CallMethod::Tool => {
                let unknown = || RpcError::invalid_params("This server has no tool of that name.");
                let (tool, schema) =
                    self.context.tools.find(&name, to.revision).ok_or_else(unknown)?;
                let flawed = |flaw| Failure::Arguments(format!("arguments{flaw}."));
                schema.check(arguments).map_err(flawed)?;
                ("tools/call", tool.name, tool.signed, tool.run)
            }
            CallMethod::Prompt => {
                let prompt = prompts::find(&name, to.revision)?;
                prompt.check(arguments)?;
                ("prompts/get", prompt.name, true, prompt.run)
            }
        };
        Ok(Callee { method, name, arguments, signed, run })
    }

    fn announce(&mut self, Round { to, request, .. }: Round, event: Event) {
        match (event, request.meta.progress_token, request.terms.log_level) {
            (Event::Progress { percent }, Some(token), _) => {
                let token = token.raw();
                let params =
                    format!(r#"{{"progressToken":{token},"progress":{percent},"total":100}}"#);
                self.outbox.notify(to.stream, "notifications/progress", &params);
            }
            (Event::Log(level, text), _, Some(least)) if level >= least => {
                let params = json!({"level": level, "logger": "fixtures", "data": text});
                self.outbox.notify(to.stream, "notifications/message", &params.to_string());
            }
            (Event::Changed(topic), ..) => {
                self.report_change(topic);
                self.outbox.changes.push(topic);
            }
            (Event::Disconnect, ..) => self.outbox.mark(to.stream, Mark::Disconnect),
            (Event::Progress { .. } | Event::Log(..), ..) => {}
        }
    }

    /// Parks the call, after sending its question if it has one.
    fn wait(
        &mut self,
        Round { method, to, request, .. }: Round,
        position: Position,
        time: Duration,
        question: Option<(&Question, u8)>,
    ) {
        let waiter = Waiter {
            ticket: self.waiting.ticket(),
            id: to.id.into(),
            stream: to.stream,
            revision: to.revision,
            method,
            params: request.params.raw().into(),
            position,
            times_asked: question.map_or(0, |(_, times_asked)| times_asked),
            deadline: Instant::now() + time,
        };
        if let Some((Question { kind, params, .. }, _)) = question {
            self.outbox.request(to.stream, &waiter.question_id(), kind.method(), params);
        }
        self.waiting.insert(waiter);
        while let Some(oldest) = self.waiting.take_excess() {
            self.abandon(&oldest, Some("Too many calls were waiting, and this was the oldest."));
        }
    }

    fn fail(&mut self, to: Address, failure: Failure) {
        self.reply(to, &failure.report(to.revision).map(Body::plain));
    }

    fn seal_state(&self, request: &Request, callee: Callee, position: Position) -> String {
        let (context, Position { flow, step, choice }) = (&self.context, position);
        let expires_ms = now_ms() + context.state_ttl.as_millis() as u64;
        let payload = Payload { step, choice, expires_ms, flow };
        self.with_bindings(request, callee, |bindings| context.sealer.seal(&payload, bindings))
    }

    fn open_state(&self, request: &Request, callee: Callee) -> RpcResult<Option<Position>> {
        let Some(state) = request.params.get("requestState") else { return Ok(None) };
        let payload = state.as_str().and_then(|state| {
            let sealer = &self.context.sealer;
            self.with_bindings(request, callee, |bindings| sealer.open(&state, bindings, now_ms()))
        });
        let Payload { flow, step, choice, .. } = payload.ok_or(RpcError::invalid_params(
            "The requestState has expired or was not issued for this request.",
        ))?;
        Ok(Some(Position { flow, step, choice }))
    }

    fn with_bindings<T>(
        &self,
        request: &Request,
        Callee { method, name, arguments, .. }: Callee,
        consume: impl FnOnce(&Bindings) -> T,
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

#[derive(Clone, Copy)]
struct Round<'a> {
    method: CallMethod,
    to: Address<'a>,
    request: &'a Request<'a>,
    /// The waiter that this round continues, and what it has been told.
    resumed: Option<(&'a Waiter, Answers<'a>)>,
}

#[derive(Clone, Copy)]
struct Callee<'a> {
    method: &'static str,
    name: &'static str,
    arguments: Json<'a>,
    signed: bool,
    run: Handler,
}

fn require_capabilities(request: &Request, questions: &[Question]) -> Result<(), Failure> {
    let kinds = questions.iter().map(|question| question.kind);
    let missing: Vec<_> =
        kinds.filter(|kind| !kind.is_offered(request.terms.capabilities)).collect();
    if missing.is_empty() { Ok(()) } else { Err(Failure::Incapable(missing)) }
}

fn input_required(questions: &[Question], state: Option<String>) -> Body<'static> {
    let mut object = String::with_capacity(1000);
    object.push_str(r#"{"inputRequests":{"#);
    for (index, Question { key, kind, params }) in questions.iter().enumerate() {
        object.push_str(if index == 0 { "\"" } else { ",\"" });
        object.extend([key, r#"":{"method":""#, kind.method(), r#"","params":"#, params, "}"]);
    }
    object.push('}');
    if let Some(state) = state {
        object.extend([r#","requestState":"#, &quote(&state)]);
    }
    object.push('}');
    Body { kind: ResultKind::InputRequired, object: object.into() }
}
