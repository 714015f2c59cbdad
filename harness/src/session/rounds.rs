//! The rounds of a request that the server answers with `input_required`. The caller does the sending.

use serde_json::Value;

use super::Session;
use super::answers::Answering;

/// A flow that asks for input more often than this is left unfinished, as hosts leave it.
pub(crate) const ROUND_LIMIT: usize = 10;

#[derive(Clone)]
pub(crate) struct Rounds {
    /// The params of the first request, which each retry repeats. Their `_meta` tells the server
    /// that it is the same call.
    pub first: Value,
    /// Every `input_required` result so far.
    pub asked: Vec<Value>,
    limit: usize,
}

impl Rounds {
    pub(crate) fn new(first: Value, limit: usize) -> Self {
        Self { first, asked: Vec::new(), limit }
    }

    /// Begins a round if the server has `asked` for input and the limit allows. Says whether it did.
    pub(crate) fn advance(&mut self, asked: Option<&Value>) -> bool {
        let asked = asked.filter(|_| self.asked.len() < self.limit);
        self.asked.extend(asked.cloned());
        asked.is_some()
    }

    /// The `input_required` result of this round.
    pub(crate) fn question(&self) -> &Value {
        self.asked.last().unwrap_or(&Value::Null)
    }

    /// The params of this round's retry. What `answer` leaves gets the session's default answer.
    pub(crate) fn retry(&self, session: &Session, answer: Answering) -> Value {
        let responses = session.input_responses(&self.first, self.question(), answer);
        retry(&self.first, self.question(), responses)
    }
}

/// The params that continue `first` after the server has `asked` for input.
pub(crate) fn retry(first: &Value, asked: &Value, responses: Value) -> Value {
    let mut params = first.as_object().cloned().unwrap_or_default();
    if asked.get("inputRequests").is_some() {
        params.insert("inputResponses".to_owned(), responses);
    }
    if let Some(state) = asked.get("requestState").filter(|state| !state.is_null()) {
        params.insert("requestState".to_owned(), state.clone());
    }
    Value::Object(params)
}
