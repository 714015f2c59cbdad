//! One round of a tool call or a prompt.
//!
//! A handler is a plain function from a round to what happens next, the same in both eras. The
//! connection turns a question into an `input_required` result or into a request of its own, and
//! runs the handler again with the answer.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::json;

use crate::error::{RpcError, RpcResult};
use crate::files::Files;
use crate::json::{Json, quote};
use crate::question::{Question, QuestionKind};
use crate::request::{LogLevel, Request};
use crate::revision::Revision;
use crate::state::UniqueIds;
use crate::tasks::Tasks;

pub type Handler = fn(&mut Call<'_>) -> Result<Outcome, Failure>;

/// The methods that can take more than one round.
#[derive(Clone, Copy)]
pub enum CallMethod {
    Tool,
    Prompt,
}

pub struct Call<'a> {
    pub files: &'a Files,
    pub ids: &'a UniqueIds,
    pub tasks: &'a Tasks,
    pub request: &'a Request<'a>,
    /// Already checked against the input schema.
    pub arguments: Json<'a>,
    pub position: Position,
    pub answers: Answers<'a>,
    /// Who the client has proved to be; empty if nobody.
    pub principal: &'a str,
    /// What to tell the client before the outcome.
    pub events: Vec<Event>,
}

impl<'a> Call<'a> {
    pub fn revision(&self) -> Revision {
        self.request.terms.revision
    }

    /// A string argument, or nothing.
    pub fn text(&self, name: &str) -> Cow<'a, str> {
        self.arguments.text(name).unwrap_or_default()
    }

    /// The client's answer to the question that was asked under `key`.
    pub fn answer(&self, key: &str) -> Option<Json<'a>> {
        match self.answers {
            Answers::None => None,
            Answers::Keyed(answers) => answers.get(key),
            Answers::Single(answer) => Some(answer),
        }
    }

    /// Asks, and comes back to the same step.
    pub fn ask(&self, question: Question) -> Result<Outcome, Failure> {
        Ok(Outcome::Ask(vec![question], self.position))
    }

    /// Lets other requests through for a while, and comes back to the next step.
    pub fn sleep(&self, time: Duration) -> Result<Outcome, Failure> {
        Ok(Outcome::Sleep(time, Position { step: self.position.step + 1, ..self.position }))
    }

    /// A result with a JSON object as its text and, where the revision has it, as structure.
    pub fn structured(&self, object: &str) -> Result<Outcome, Failure> {
        if self.revision() < Revision::V2025_06_18 {
            return Ok(Outcome::text(object));
        }
        let text = quote(object);
        Ok(Outcome::Complete(format!(
            r#"{{"content":[{{"type":"text","text":{text}}}],"structuredContent":{object}}}"#
        )))
    }
}

/// How far a flow has come. A client cannot choose it: it is signed, or kept by the connection.
#[derive(Clone, Copy)]
pub struct Position {
    pub flow: [u8; 16],
    pub step: u8,
    pub choice: u32,
}

#[derive(Clone, Copy)]
pub enum Answers<'a> {
    None,
    /// The `inputResponses` of a retry.
    Keyed(Json<'a>),
    /// The result of the server's own request.
    Single(Json<'a>),
}

pub enum Event {
    Progress {
        percent: u8,
    },
    Log(LogLevel, &'static str),
    Changed(Topic),
    /// Has a resumable HTTP stream drop its connection.
    Disconnect,
}

/// Something that clients can subscribe to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Tools,
    Prompts,
    Resources,
    WatchedResource,
}

pub enum Outcome {
    /// The result, as a JSON object.
    Complete(String),
    /// Only a handler for modern requests may ask several questions at once.
    Ask(Vec<Question>, Position),
    Sleep(Duration, Position),
    /// The task that the call has become, as a JSON object.
    Task(String),
}

impl Outcome {
    pub fn text(text: &str) -> Self {
        Self::Complete(format!(r#"{{"content":[{{"type":"text","text":{}}}]}}"#, quote(text)))
    }
}

pub enum Failure {
    /// The arguments break the input schema.
    Arguments(String),
    /// The tool could not do what was asked, which the model should hear.
    Tool(Cow<'static, str>),
    /// The client has not declared that it can answer these.
    Incapable(Vec<QuestionKind>),
    Rpc(RpcError),
}

impl Failure {
    pub fn tool(message: impl Into<Cow<'static, str>>) -> Self {
        Self::Tool(message.into())
    }

    /// The error result or the protocol error with which `revision` reports this.
    pub fn report(self, revision: Revision) -> RpcResult<String> {
        let text = match self {
            Self::Rpc(error) => return Err(error),
            Self::Arguments(problem) if revision < Revision::V2025_11_25 => {
                return Err(RpcError::invalid_params(problem));
            }
            Self::Incapable(kinds) if revision.is_modern() => return Err(missing(&kinds)),
            Self::Incapable(kinds) => {
                let methods: Vec<_> = kinds.into_iter().map(QuestionKind::method).collect();
                let methods = methods.join(", ");
                format!("This tool needs an initialized client that answers {methods}.")
            }
            Self::Arguments(problem) => problem,
            Self::Tool(problem) => problem.into_owned(),
        };
        Ok(format!(r#"{{"content":[{{"type":"text","text":{}}}],"isError":true}}"#, quote(&text)))
    }
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        Self::Rpc(error)
    }
}

fn missing(kinds: &[QuestionKind]) -> RpcError {
    let required = kinds.iter().map(|kind| match kind {
        QuestionKind::Form => ("elicitation", json!({"form": {}})),
        QuestionKind::Sampling => ("sampling", json!({})),
        QuestionKind::Roots => ("roots", json!({})),
    });
    RpcError::missing_capability(required.collect())
}
