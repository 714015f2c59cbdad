//! Answers to what a server asks of its client.

use mcp_assay_wire::Id;
use serde_json::{Value, json};

use super::{Sender, Session, SessionError, SessionResult};
use crate::judge::Message;
use crate::spec::client::response;
use crate::spec::protocol::QUESTIONS;
use crate::values::generate;

/// A legacy call that asks more often than this is left to default answers.
const QUESTION_LIMIT: usize = 10;
/// Past this many bytes of answers in a row, a flood of requests gets none: they would pile up if
/// the server does not read. Each answer counts a kibibyte more, for what is remembered of it.
const ANSWERS_WEIGHT: usize = 2 << 20;
const ANSWER_OVERHEAD: usize = 1 << 10;

/// A server request, or one entry of `inputRequests`.
#[derive(Debug)]
pub(crate) struct Question<'a> {
    pub method: &'a str,
    pub params: &'a Value,
}

impl Question<'_> {
    pub(crate) fn is_form(&self) -> bool {
        self.method == "elicitation/create" && self.params["mode"] != "url"
    }
}

pub(crate) type Answering<'a> = &'a mut dyn FnMut(&Question<'_>) -> Option<Value>;

impl Session {
    /// Leaves the server's requests with these methods for the caller to wait for and answer.
    pub(crate) fn answer_by_hand(&mut self, methods: Vec<String>) {
        self.answered_by_caller = methods;
    }

    pub(crate) fn was_asked_unprompted(&self) -> bool {
        self.asked_unprompted
    }

    /// The `inputResponses` for what was `asked` in reply to a request with these `params`.
    pub(crate) fn input_responses(
        &self,
        params: &Value,
        asked: &Value,
        answer: Answering,
    ) -> Value {
        let requests = asked["inputRequests"].as_object().into_iter().flatten();
        let responses = requests.filter_map(|(key, request)| {
            let question =
                Question { method: request["method"].as_str()?, params: &request["params"] };
            let response = answer(&question).or_else(|| self.default_answer(&question, params))?;
            Some((key.clone(), response))
        });
        responses.collect()
    }

    /// What an obliging user would say. `call` holds the params of the request that led to it.
    pub(crate) fn default_answer(&self, question: &Question<'_>, call: &Value) -> Option<Value> {
        Some(match question.method {
            "ping" => json!({}),
            "elicitation/create" if question.is_form() => {
                json!({"action": "accept", "content": self.fill_form(question, call)})
            }
            // The harness opens no link.
            "elicitation/create" => json!({"action": "decline"}),
            "roots/list" => json!({"roots": [{"uri": self.workspace.uri(), "name": "workspace"}]}),
            "sampling/createMessage" => json!({
                "role": "assistant",
                "content": {"type": "text", "text": "A sample reply."},
                "model": "mcp-assay",
                "stopReason": "endTurn",
            }),
            _ => return None,
        })
    }

    /// Waits for the reply to a legacy request while `answer` sees each question that the server sends.
    pub(super) fn wait_answering(&mut self, id: &Id, answer: Answering) -> SessionResult<Message> {
        let before =
            std::mem::replace(&mut self.answered_by_caller, QUESTIONS.map(str::to_owned).into());
        let mut outcome = Err(SessionError::Unanswered);
        for _ in 0..QUESTION_LIMIT {
            outcome = self.wait_or(id, |message| request_id(message).is_some());
            let Ok(request) = &outcome else { break };
            let Some((asked, method)) = request_id(request).zip(request.method()) else { break };
            match answer(&Question { method, params: request.params() }) {
                Some(result) => self.send(&response(asked, Some(result))),
                None => {
                    // A replay answers by default too, and goes on even if it is not asked.
                    self.log.pop();
                    self.send_default_answer(asked, request);
                }
            }
        }
        self.answered_by_caller = before;
        match outcome {
            Ok(message) if !message.is_reply() => self.wait(id),
            outcome => outcome,
        }
    }

    /// Answers `message` if it is a request that the caller has not taken on. Says whether it did.
    pub(super) fn answer_by_default(&mut self, message: &Message) -> bool {
        let (Some(id), Some(method)) = (request_id(message), message.method()) else {
            return false;
        };
        if self.answered_by_caller.iter().any(|own| own == method) {
            return false;
        }
        self.send_default_answer(id, message);
        true
    }

    fn send_default_answer(&mut self, id: &Id, request: &Message) {
        if self.answers_weight > ANSWERS_WEIGHT || request.has_overlong_name() {
            return;
        }
        let question =
            Question { method: request.method().unwrap_or_default(), params: request.params() };
        let call = self.conn().ledger.in_flight().rfind(|sent| sent.input.method == "tools/call");
        let result =
            self.default_answer(&question, call.map_or(&Value::Null, |call| &call.input.params));
        self.asked_unprompted |= call.is_none() && question.method != "ping";
        let line = self.fill_in(&response(id, result)) + "\n";
        self.answers_weight += line.len() + ANSWER_OVERHEAD;
        if self.judge.mid_line() {
            self.held_back.extend(line.bytes());
        } else if self.is_usable() {
            self.transmit(line.as_bytes(), Sender::Automatic);
        }
    }

    fn fill_form(&self, question: &Question<'_>, call: &Value) -> Value {
        let schema = &question.params["requestedSchema"];
        let mut content = generate::answer_form(schema);
        let configured =
            call["name"].as_str().and_then(|tool| self.options.declarations.tools.get(tool));
        if let (Some(tool), Some(fields)) = (configured, content.as_object_mut()) {
            let asked =
                tool.answers.iter().filter(|(name, _)| schema["properties"].get(name).is_some());
            fields.extend(asked.map(|(name, value)| (name.clone(), value.clone())));
        }
        content
    }
}

/// The id to answer, if `message` is a request of the server.
pub(crate) fn request_id(message: &Message) -> Option<&Id> {
    message.id.as_ref().filter(|_| !message.is_reply())
}
