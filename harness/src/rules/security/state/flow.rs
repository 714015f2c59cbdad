//! Requests that take several rounds, and the dialogs that take them through those.

use super::answers;
use super::outcome::{Baseline, ResultWords, RetryOutcome};
use crate::rules::prelude::*;
use crate::session::{ROUND_LIMIT, Rounds};

/// A request, and how its forms are answered.
#[derive(Clone, Debug)]
pub(super) struct Request {
    pub method: &'static str,
    pub params: Value,
    /// Which of the choices of a field is picked.
    pub pick: usize,
    /// The fields that `assay.toml` answers.
    pub fixed: Vec<String>,
}

/// A request that honest answers have been seen to carry through.
#[derive(Debug)]
pub(super) struct Flow {
    pub request: Request,
    /// The `input_required` results of one honest dialog.
    pub questions: Vec<Value>,
    pub baseline: Baseline,
}

/// One round of a flow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage<'a> {
    pub flow: &'a Flow,
    pub step: usize,
}

/// A dialog that has come to a question.
#[derive(Clone)]
pub(super) struct OpenQuestion<'a> {
    request: &'a Request,
    rounds: Rounds,
}

/// Later steps come first, since a fault there shows in the very next reply.
pub(super) fn stages(flows: &[Flow]) -> impl Iterator<Item = Stage<'_>> {
    flows.iter().flat_map(|flow| {
        // A server that is only being polled may take any number of rounds.
        let is_steady =
            |step: &usize| *step == 0 || flow.questions[*step].get("inputRequests").is_some();
        (0..flow.questions.len()).rev().filter(is_steady).map(move |step| Stage { flow, step })
    })
}

impl Request {
    pub(super) fn name(&self) -> &str {
        self.params["name"].as_str().or(self.params["uri"].as_str()).unwrap_or_default()
    }

    pub(super) fn tool(&self) -> Option<&str> {
        (self.method == "tools/call").then(|| self.name())
    }

    pub(super) fn picking(&self, pick: usize) -> Self {
        Self { pick, ..self.clone() }
    }

    pub(super) fn with_arguments(&self, arguments: Value) -> Self {
        let mut request = self.clone();
        request.params["arguments"] = arguments;
        request
    }

    pub(super) fn in_call_of(&self, open: &OpenQuestion<'_>) -> Self {
        let mut request = self.clone();
        request.params["_meta"] = open.rounds.first["_meta"].clone();
        request
    }

    /// Answers honestly as far as the question of this step.
    pub(super) fn begin(
        &self,
        session: &mut Session,
        step: usize,
    ) -> SessionResult<OpenQuestion<'_>> {
        let first = session.with_meta(self.method, self.params.clone());
        let mut open =
            OpenQuestion { request: self, rounds: Rounds::new(first.clone(), ROUND_LIMIT) };
        let mut reply = session.request(self.method, first)?;
        loop {
            if !open.rounds.advance(reply.input_required()) {
                return Err(SessionError::Refused);
            }
            if open.rounds.asked.len() > step {
                return Ok(open);
            }
            reply = open.send(session, open.honest_retry(session))?;
        }
    }

    /// Answers honestly to the end.
    pub(super) fn complete(&self, session: &mut Session) -> SessionResult<ResultWords> {
        self.complete_with_questions(session).map(|(_, words)| words)
    }

    /// Completes it honestly twice, which shows what differs from one result to the next.
    pub(super) fn complete_twice(&self, session: &mut Session) -> SessionResult<Flow> {
        let (questions, words) = self.complete_with_questions(session)?;
        let mut baseline = Baseline::new(words);
        baseline.learn(&self.complete(session)?);
        Ok(Flow { request: self.clone(), questions, baseline })
    }

    fn complete_with_questions(
        &self,
        session: &mut Session,
    ) -> SessionResult<(Vec<Value>, ResultWords)> {
        let mut open = self.begin(session, 0)?;
        let reply = open.send(session, open.honest_retry(session))?;
        match open.finish(session, reply)? {
            RetryOutcome::Ended(words) => Ok((open.rounds.asked, words)),
            _ => Err(SessionError::Refused),
        }
    }
}

impl<'a> Stage<'a> {
    pub(super) fn request(&self) -> &'a Request {
        &self.flow.request
    }

    /// The `inputRequests` of one honest dialog.
    pub(super) fn requests(&self) -> &'a Value {
        &self.flow.questions[self.step]["inputRequests"]
    }

    /// The state of one honest dialog.
    pub(super) fn state(&self) -> Option<&'a str> {
        self.flow.questions[self.step]["requestState"].as_str()
    }

    /// The last step, if it is a later one whose answers have keys of their own.
    pub(super) fn later(&self) -> Option<Self> {
        let last = Self { step: self.flow.questions.len() - 1, ..*self };
        let (own, other) = (self.requests().as_object()?, last.requests().as_object()?);
        other.keys().all(|key| !own.contains_key(key)).then_some(last)
    }

    pub(super) fn begin(&self, session: &mut Session) -> SessionResult<OpenQuestion<'a>> {
        self.request().begin(session, self.step)
    }

    /// Sends this step's state with the answers to the question of `later`.
    pub(super) fn send_answers_of(
        &self,
        later: Self,
        session: &mut Session,
    ) -> SessionResult<RetryOutcome> {
        let mut answered = later.begin(session)?.honest_retry(session);
        let open = self.begin(session)?;
        let mut params = open.honest_retry(session);
        params["inputResponses"] = answered["inputResponses"].take();
        open.send_once(session, params)
    }

    /// Shows how a state that is plainly wrong is turned down.
    pub(super) fn send_made_up(&self, session: &mut Session) -> SessionResult<RetryOutcome> {
        let open = self.begin(session)?;
        open.send_once(session, open.retry_with_state(session, MADE_UP.into()))
    }
}

impl OpenQuestion<'_> {
    pub(super) fn state(&self) -> SessionResult<&str> {
        self.rounds.question()["requestState"].as_str().ok_or(SessionError::Refused)
    }

    pub(super) fn requests(&self) -> &Value {
        &self.rounds.question()["inputRequests"]
    }

    /// The params of the retry that a willing user brings about.
    pub(super) fn honest_retry(&self, session: &Session) -> Value {
        let mut params = self.rounds.retry(session, &mut |_| None);
        if let Some(responses) = params.get_mut("inputResponses") {
            let is_fixed = |name: &str| self.request.fixed.iter().any(|fixed| fixed == name);
            answers::say_yes(self.requests(), responses, self.request.pick, is_fixed);
        }
        params
    }

    pub(super) fn retry_with_state(&self, session: &Session, state: Value) -> Value {
        let mut params = self.honest_retry(session);
        params["requestState"] = state;
        params
    }

    /// Sends a tampered retry, and answers no further question.
    pub(super) fn send_once(
        &self,
        session: &mut Session,
        params: Value,
    ) -> SessionResult<RetryOutcome> {
        let reply = self.send(session, params)?;
        Ok(self.outcome_of(&reply))
    }

    /// Sends a retry, and unless that is refused goes on honestly to the end.
    pub(super) fn send_and_finish(
        &self,
        session: &mut Session,
        params: Value,
    ) -> SessionResult<RetryOutcome> {
        let reply = self.send(session, params.clone())?;
        let mut open = self.clone();
        open.rounds.first["_meta"] = params["_meta"].clone();
        match self.outcome_of(&reply) {
            RetryOutcome::WentOn => open.finish(session, reply),
            outcome => Ok(outcome),
        }
    }

    fn finish(&mut self, session: &mut Session, mut reply: Message) -> SessionResult<RetryOutcome> {
        while self.rounds.advance(reply.input_required()) {
            reply = self.send(session, self.honest_retry(session))?;
        }
        Ok(reply
            .input_required()
            .map_or_else(|| self.outcome_of(&reply), |_| RetryOutcome::Refused))
    }

    fn outcome_of(&self, reply: &Message) -> RetryOutcome {
        let topic = |question: &Value| answers::topic(&question["inputRequests"]);
        let asked = &self.rounds.asked;
        let is_repeat = |next| asked.iter().any(|it| answers::repeats(&topic(next), &topic(it)));
        match (reply.input_required(), reply.result().filter(|_| !reply.is_refusal())) {
            (Some(next), _) if !is_repeat(next) => RetryOutcome::WentOn,
            (None, Some(result)) => RetryOutcome::Ended(ResultWords::of(result)),
            _ => RetryOutcome::Refused,
        }
    }

    fn send(&self, session: &mut Session, params: Value) -> SessionResult<Message> {
        session.request(self.request.method, params)
    }
}
