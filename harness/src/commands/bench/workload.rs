//! The requests that make up one operation, prepared as text.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value, json};

use super::operation::{Next, Operation, Progress, RequestText, permitted, request_text};
use super::reply::{Failure, Success};
use super::script::Script;
use super::shortcut;
use crate::explore::Sequence;
use crate::probe::{Plan, sequence};
use crate::session::{Question, ROUND_LIMIT, Rounds, Session};
use crate::spec::http::Request;
use crate::text::RunError;

/// How many different sets of questions have their answers remembered.
const REMEMBERED: usize = 64;

pub(super) enum Workload {
    Repeated(Box<Repeated>),
    Script(Script),
}

pub(super) struct Repeated {
    method: &'static str,
    params: Value,
    first: RequestText,
    /// Its headers, which every round shares.
    post: Option<Request>,
    is_flow: bool,
    was_asked: bool,
    /// Retries without their state, by the text of `inputRequests`.
    retries: HashMap<String, RequestText>,
}

impl Workload {
    /// `found` is the call for a tool that was given no arguments.
    pub(super) fn new(
        operation: &Operation,
        found: Option<&Sequence>,
        plan: &Plan,
        session: &mut Session,
    ) -> Result<Self, RunError> {
        let (method, params, is_flow) = match operation {
            Operation::List => ("tools/list", json!({}), false),
            Operation::Call { tool, arguments, is_flow } => {
                permitted(plan, session, tool)?;
                let ready = found.and_then(|found| sequence::set_up(session, found).ok());
                let arguments = arguments.clone().or(ready.map(|it| it.call.arguments));
                let arguments = arguments.unwrap_or(json!({}));
                ("tools/call", json!({"name": tool, "arguments": arguments}), *is_flow)
            }
            Operation::Transcript(path, transcript) => {
                let script = Script::new(transcript, plan, session);
                return script.map(Self::Script).map_err(|cause| RunError::at(path, cause));
            }
        };
        let params = session.with_meta(method, params);
        let first = request_text(&json!(method).to_string(), &session.fill_in(&params.to_string()));
        session.workspace().provide(first.as_bytes());
        let post =
            shortcut::post_for(session, format!(r#"{{"jsonrpc":"2.0","id":0,{first}"#).as_bytes());
        let retries = HashMap::new();
        let repeated = Repeated { method, params, first, post, is_flow, was_asked: false, retries };
        Ok(Self::Repeated(Box::new(repeated)))
    }

    pub(super) fn first(&self, session: &Session) -> Result<RequestText, Failure> {
        match self {
            Self::Repeated(repeated) => Ok(Rc::clone(&repeated.first)),
            Self::Script(script) => script.request(&Progress::default(), session),
        }
    }

    /// The request that follows the reply `line`, unless the operation is done.
    pub(super) fn next(
        &mut self,
        progress: &mut Progress,
        result: &Success<'_>,
        line: &[u8],
        session: &Session,
    ) -> Next {
        match self {
            Self::Repeated(repeated) => repeated.next(progress, result, session),
            Self::Script(script) => script.next(progress, line, session),
        }
    }

    pub(super) fn repeated(&self) -> Option<&Repeated> {
        if let Self::Repeated(repeated) = self { Some(repeated) } else { None }
    }

    pub(super) fn post(&self) -> Option<&Request> {
        self.repeated()?.post.as_ref()
    }

    /// The result for a request of the server, where the session's default is not the one.
    pub(super) fn recorded_answer(&self, method: &str) -> Option<Value> {
        let Self::Script(script) = self else { return None };
        script.answers.get(method).cloned()
    }

    pub(super) fn answer(&self, question: &Question<'_>, session: &Session) -> Option<Value> {
        let call = self.repeated().map_or(&Value::Null, |repeated| &repeated.params);
        self.recorded_answer(question.method).or_else(|| session.default_answer(question, call))
    }

    pub(super) fn note(&self) -> Option<&'static str> {
        let note = "the tool asks for input, and only its question was timed; --flow answers it";
        self.repeated().filter(|it| it.was_asked && !it.is_flow).map(|_| note)
    }
}

impl Repeated {
    fn next(&mut self, progress: &mut Progress, result: &Success<'_>, session: &Session) -> Next {
        self.was_asked |= result.asks_for_input();
        if !self.is_flow || !result.asks_for_input() {
            return Ok(None);
        }
        progress.step += 1;
        if progress.step > ROUND_LIMIT {
            return Err(Failure::new("a flow that does not end"));
        }
        let stateless = match result.input_requests {
            Some(requests) => self.retry_for(requests.get(), session),
            None => &self.first,
        };
        let mut retry = stateless.strip_suffix(CLOSING).unwrap_or_default().to_owned();
        if let Some(state) = result.request_state {
            retry.extend([r#","requestState":"#, state.get()]);
        }
        Ok(Some((retry + CLOSING).into()))
    }

    /// Remembered as text, since building JSON in every round would slow the load.
    fn retry_for(&mut self, requests: &str, session: &Session) -> &RequestText {
        if !self.retries.contains_key(requests) {
            if self.retries.len() == REMEMBERED {
                self.retries.clear();
            }
            let asked: Value = serde_json::from_str(requests).unwrap_or_default();
            let mut rounds = Rounds::new(self.params.clone(), 1);
            rounds.advance(Some(&json!({"inputRequests": asked})));
            let params = session.fill_in(&rounds.retry(session, &mut |_| None).to_string());
            let retry = request_text(&json!(self.method).to_string(), &params);
            self.retries.insert(requests.to_owned(), retry);
        }
        &self.retries[requests]
    }
}

/// Ends the params, the request and the line.
const CLOSING: &str = "}}\n";
