//! Sends cases. Cases overlap, and the steps of one case follow each other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mcp_assay_wire::Id;
use serde_json::{Value, json};

use super::case::{Call, CaseStep, Mutation, is_extreme, with_extremes};
use super::operation::{Operation, OperationKind};
use super::pipelining;
use crate::Revision;
use crate::judge::Message;
use crate::probe::binding::{self, Answer};
use crate::probe::{Plan, user_set_up};
use crate::session::{
    Entry, Question, Rounds, Session, SessionError, SessionResult, Source, Uses, request_id,
};
use crate::spec::client::{response, response_with};
use crate::spec::protocol::QUESTIONS;
use crate::spec::schema::Schema;
use crate::text::secrets::Secrets;
use crate::transcript::Captured;
use crate::values::generate::Generator;
use crate::values::nested;

/// How many round trips follow a window, to show that the server has outlived it.
pub(super) const MARKERS: u32 = 2;
/// A call that asks for input more often than this is left unfinished.
const ROUND_LIMIT: usize = 4;
/// How long a cancelled call gets to finish before anything else is sent. A quick one was over
/// before its cancellation was read, however late its reply is written.
const AFTER_CANCELLING: Duration = Duration::from_millis(100);

pub(super) struct Driver<'a> {
    pub plan: &'a Plan,
    pub session: &'a mut Session,
    /// Set while a culprit is sought, so that a message has had its effect before the next is sent.
    pub is_patient: bool,
    /// Sees the last reply to each call, after the case that it is part of.
    pub heard: &'a mut dyn FnMut(&[CaseStep], &Call, &Message),
    /// Sees each recorded call with its blanks filled in, and says whether it may be sent.
    pub borrowed: &'a mut dyn FnMut(CaseStep) -> bool,
    /// Sees each call that the server was slow to answer.
    pub lagged: &'a mut dyn FnMut(&Arc<Operation>, Duration),
    /// Work to do once the first step of each case is on its way.
    pub meanwhile: Option<&'a mut dyn FnMut()>,
    /// What the steps have drawn that lead up to others, by their keys.
    pub answers: HashMap<usize, Answer>,
}

/// A case under way.
#[derive(Default)]
struct Lane<'a> {
    case: &'a [CaseStep],
    /// What is left of it.
    steps: &'a [CaseStep],
    /// The request in flight.
    awaited: Option<Id>,
    /// Of the step, once its first request has been sent.
    rounds: Option<Rounds>,
    retry: Option<Value>,
    /// The step with its blanks filled in, if it has any.
    filled: Option<Call>,
    captured: Captured,
    /// Where the captured values came from, by name.
    sources: HashMap<String, Source>,
    /// The server's values in the current call.
    uses: Uses,
}

impl Driver<'_> {
    /// Runs the cases to their ends, and shows that the server has outlived them. `linger` goes by
    /// before that, so that the last input is still a suspect if a death comes late.
    pub(super) fn run(&mut self, cases: &[&[CaseStep]], linger: Duration) -> SessionResult {
        self.session.begin_case(1);
        // A legacy question does not say which call it belongs to, so these go one at a time.
        let is_legacy = !self.session.revision().is_modern();
        let (alone, together): (Vec<_>, Vec<_>) = cases.iter().partition(|steps| {
            is_legacy && steps.iter().filter_map(CaseStep::call).any(Call::has_answer)
        });
        for cases in [&together[..]].into_iter().chain(alone.chunks(1)) {
            self.overlap(cases)?;
        }
        if !linger.is_zero() {
            self.session.pause(linger)?;
        }
        pipelining::sync_hastily(self.session)
    }

    fn overlap(&mut self, cases: &[&[CaseStep]]) -> SessionResult {
        let lanes = cases.iter().filter(|steps| !steps.is_empty());
        let mut lanes: Vec<_> =
            lanes.map(|steps| Lane { case: steps, steps, ..Lane::default() }).collect();
        while !lanes.is_empty() {
            for lane in &mut lanes {
                self.send(lane)?;
            }
            for lane in &lanes {
                if let (Some(id), Some(call)) = (&lane.awaited, lane.steps[0].call())
                    && (call.mutation == Some(Mutation::Cancelled)
                        || call.operation.method == "subscriptions/listen")
                {
                    self.session.cancel(id);
                    if self.is_patient {
                        self.session.pause(AFTER_CANCELLING)?;
                    }
                }
            }
            if let Some(meanwhile) = self.meanwhile.take() {
                pipelining::flush(self.session)?;
                meanwhile();
            }
            for lag in pipelining::catch_up(self.session)? {
                let is_its = |lane: &&Lane| lane.awaited.as_ref() == lag.sent.input.id.as_ref();
                if let Some(call) = lanes.iter().find(is_its).and_then(|lane| lane.steps[0].call())
                {
                    (self.lagged)(&call.operation, lag.length);
                }
            }
            for lane in &mut lanes {
                self.advance(lane, cases.len() == 1)?;
            }
            lanes.retain(|lane| !lane.steps.is_empty());
        }
        Ok(())
    }

    fn send(&mut self, lane: &mut Lane<'_>) -> SessionResult {
        let call = match &lane.steps[0] {
            CaseStep::Call(call) => call,
            CaseStep::Line(line) => {
                if !self.is_skipped(line) {
                    self.session.send_bytes(&[line, &b"\n"[..]].concat());
                }
                return Ok(());
            }
        };
        let operation = &call.operation;
        let params = match (lane.retry.take(), &call.recorded) {
            (Some(retry), _) => retry,
            (None, None) => operation.params(self.bound(call, &mut lane.uses)),
            (None, Some(_)) => {
                lane.fill_in(call, &self.plan.target.secrets());
                let Some(filled) = &lane.filled else { return Ok(()) };
                if !(self.borrowed)(CaseStep::Call(Call { recorded: None, ..filled.clone() })) {
                    return Ok(());
                }
                operation.params(filled.arguments.clone())
            }
        };
        let mut first = match operation.kind {
            OperationKind::Notification => params,
            _ => self.session.with_meta(&operation.method, params),
        };
        let (line, id) = call.line(self.session, &mut first);
        if self.is_skipped(line.as_bytes()) {
            return Ok(());
        }
        self.session.send_using(&line, &lane.uses);
        if call.has_answer() && !self.session.revision().is_modern() {
            self.session.answer_by_hand(QUESTIONS.map(str::to_owned).into());
            let answered = self.answer_request(call, &id);
            self.session.answer_by_hand(Vec::new());
            answered?;
        }
        lane.awaited = (operation.kind != OperationKind::Notification).then_some(id);
        lane.rounds.get_or_insert_with(|| Rounds::new(first, ROUND_LIMIT));
        Ok(())
    }

    /// The arguments of `call`, with the values that the steps before it drew from this process.
    fn bound(&self, call: &Call, uses: &mut Uses) -> Value {
        let mut arguments = call.arguments.clone();
        let Some(explored) = call.explored.as_ref().filter(|it| !it.call().links.is_empty()) else {
            return arguments;
        };
        let (chain, set_up) = (&explored.chain, user_set_up::exchanges(self.session));
        let answer =
            |index: usize| match user_set_up::index_of(chain.sequence.steps[index].reply.as_ref()?)
            {
                Some(index) => Some(set_up.get(index)?.answer.clone()),
                None => self.answers.get(&chain.key(index)?).cloned(),
            };
        let answers: Vec<_> = (0..explored.index).map(answer).collect();
        if answers.iter().any(Option::is_some) {
            let (bound, all) = binding::bind(&chain.sequence, &answers);
            *uses = binding::carry_over(explored.call(), &bound, all, &mut arguments);
        }
        arguments
    }

    /// The inputs of a skipped rule may be the ones that harm the server.
    fn is_skipped(&self, line: &[u8]) -> bool {
        !self.plan.skip.is_empty()
            && pipelining::claim_on(self.session, line)
                .is_some_and(|claim| self.plan.skip.matches(claim.rule.id))
    }

    /// Gives the first question of a legacy call its odd answer.
    fn answer_request(&mut self, call: &Call, id: &Id) -> SessionResult {
        let message = match self.session.wait_or(id, |message| request_id(message).is_some()) {
            Err(SessionError::Unanswered) => return Ok(()),
            outcome => outcome?,
        };
        if let Some((asked, method)) = request_id(&message).zip(message.method()) {
            let question = Question { method, params: message.params() };
            let usual = || Some(("result", self.session.default_answer(&question, &Value::Null)?));
            let (member, body) =
                odd_answer(call, &question).or_else(usual).unwrap_or(("result", json!({})));
            let is_readable = body.is_object() && !is_extreme(&body);
            self.session.send(&with_extremes(response_with(asked, member, &body)));
            // A server that drops the answer as unreadable may rightly wait for another.
            let is_taken =
                is_readable || self.is_patient && pipelining::replies_soon(self.session, id)?;
            if !is_taken {
                self.session.send(&response(asked, None));
            }
        }
        Ok(())
    }

    /// Takes in the reply to the lane's step, and moves on to a retry or to the next step.
    fn advance(&mut self, lane: &mut Lane<'_>, is_alone: bool) -> SessionResult {
        let (step, rest) = (&lane.steps[0], &lane.steps[1..]);
        let awaited = lane.awaited.take();
        let reply = awaited.as_ref().and_then(|id| self.session.unread_reply(id));
        let mut is_awaited = false;
        if let (Some(call), Some(reply), Some(rounds)) = (step.call(), reply, &mut lane.rounds) {
            let goes_on = (step.is_unambiguous() || call.has_answer())
                && self.session.revision().is_modern()
                && crate::spec::protocol::does_work(&call.operation.method);
            if goes_on && rounds.advance(reply.input_required()) {
                let mut answer = |question: &Question<'_>| Some(odd_answer(call, question)?.1);
                lane.retry = Some(rounds.retry(self.session, &mut answer));
            } else {
                (self.heard)(lane.case, lane.filled.as_ref().unwrap_or(call), reply);
                for (name, at) in &call.captures {
                    let value = nested::get(&reply.value, at);
                    lane.captured.extend(value.map(|it| (name.clone(), it)));
                }
            }
            let leads_on = step.is_unambiguous() && !rest.is_empty() || step.key().is_some();
            is_awaited = lane.retry.is_some() || leads_on;
        }
        // The log must say what a replay has to wait for.
        if let Some(id) = awaited.filter(|_| is_awaited) {
            self.session.wait(&id)?;
        }
        if lane.retry.is_some() {
            return Ok(());
        }
        let logged = self.session.log().last().and_then(Entry::message).filter(|_| is_awaited);
        if let Some((key, logged)) = step.key().zip(logged) {
            let reply = binding::portable(Message::clone(logged), self.session.workspace().path());
            self.answers.insert(key, Answer { logged: Arc::clone(logged), reply: Arc::new(reply) });
        }
        lane.finish_step(logged);
        // A step that the server has outlived is no suspect for what the next one does.
        if is_alone && !rest.is_empty() {
            pipelining::sync_hastily(self.session)?;
        }
        Ok(())
    }
}

impl Lane<'_> {
    /// Fills the blanks of a recorded call, and notes where the values came from.
    fn fill_in(&mut self, call: &Call, secrets: &Secrets) {
        let Some(recorded) = &call.recorded else { return };
        for (name, pointer) in recorded.request.captures_used() {
            let source = self.sources.get(&name).cloned();
            self.uses.extend(source.map(|source| (source, format!("/params{pointer}"))));
        }
        let arguments = recorded.filled(call, secrets, &self.captured);
        self.filled = arguments.map(|arguments| Call { arguments, ..call.clone() });
    }

    fn finish_step(&mut self, logged: Option<&Arc<Message>>) {
        if let (Some(call), Some(reply)) = (self.steps[0].call(), logged) {
            let source = |(name, at): &(String, String)| (name.clone(), Source::new(reply, at));
            self.sources.extend(call.captures.iter().map(source));
        }
        (self.steps, self.rounds, self.filled) = (&self.steps[1..], None, None);
        self.uses.clear();
    }
}

fn odd_answer(call: &Call, question: &Question<'_>) -> Option<(&'static str, Value)> {
    match call.mutation.as_ref()? {
        Mutation::Answer(member, body) => Some((member, body.clone())),
        Mutation::Form(seed) if question.is_form() => {
            let schema =
                Schema::compile(&question.params["requestedSchema"], Revision::MODERN).ok()?;
            let content = Generator::new(*seed).varied(&schema)?;
            Some(("result", json!({"action": "accept", "content": content})))
        }
        _ => None,
    }
}
