//! What the server can ask a client, and how it reads the answers.

use serde_json::{Value, json};

use crate::json::{Json, quote};
use crate::request::Capabilities;
use crate::revision::Revision;
use crate::schema::{Schema, built_in};

pub struct Question {
    pub key: &'static str,
    pub kind: QuestionKind,
    /// A JSON object.
    pub params: String,
}

#[derive(Clone, Copy)]
pub enum QuestionKind {
    Form,
    Sampling,
    Roots,
}

impl QuestionKind {
    pub fn method(self) -> &'static str {
        match self {
            Self::Form => "elicitation/create",
            Self::Sampling => "sampling/createMessage",
            Self::Roots => "roots/list",
        }
    }

    pub fn is_offered(self, capabilities: Capabilities) -> bool {
        match self {
            Self::Form => capabilities.forms,
            Self::Sampling => capabilities.sampling,
            Self::Roots => capabilities.roots,
        }
    }
}

pub enum Answer<T> {
    Accepted(T),
    /// Holds the action: `decline` or `cancel`.
    Refused(&'static str),
    /// Absent, or not what the form allows. The question has to be asked (again).
    Missing,
}

/// A question of any kind. The first field is its key.
#[derive(Clone, Copy)]
pub enum Ask<'a> {
    /// With a message and a schema.
    Form(&'static str, &'a str, &'static str),
    /// With a prompt.
    Sampling(&'static str, &'a str),
    Roots(&'static str),
}

impl Ask<'_> {
    pub fn key(self) -> &'static str {
        let (Self::Form(key, ..) | Self::Sampling(key, _) | Self::Roots(key)) = self;
        key
    }

    pub fn question(self, revision: Revision) -> Question {
        match self {
            Self::Form(key, message, schema) => {
                form_question(revision, key, message, &built_in::<Value>(schema).to_string())
            }
            Self::Sampling(key, prompt) => {
                let messages =
                    [json!({"role": "user", "content": {"type": "text", "text": prompt}})];
                let params = json!({"messages": messages, "maxTokens": 100}).to_string();
                Question { key, kind: QuestionKind::Sampling, params }
            }
            Self::Roots(key) => Question { key, kind: QuestionKind::Roots, params: "{}".into() },
        }
    }

    /// The form's content, the model's content or the list of roots in the client's `result`.
    pub fn answer(self, result: Option<Json<'_>>) -> Answer<Json<'_>> {
        let member = |key| result.and_then(|result| result.get(key));
        let found = match self {
            Self::Form(.., schema) => {
                let fits = |content| built_in::<Schema>(schema).check(content).is_ok();
                return form_answer(result, |content| fits(content).then_some(content));
            }
            Self::Sampling(..) => {
                member("content").filter(|content| content.is_object() || content.is_array())
            }
            Self::Roots(_) => member("roots").filter(|roots| {
                roots.is_array() && roots.items().all(|root| root.text("uri").is_some())
            }),
        };
        found.map_or(Answer::Missing, Answer::Accepted)
    }
}

/// Reads the answer to a form of any shape. `read` is given its content.
pub fn form_answer<'a, T>(
    result: Option<Json<'a>>,
    read: impl FnOnce(Json<'a>) -> Option<T>,
) -> Answer<T> {
    let Some(result) = result else { return Answer::Missing };
    match result.text("action").as_deref() {
        Some("accept") => read(result.get("content").unwrap_or(Json::EMPTY_OBJECT))
            .map_or(Answer::Missing, Answer::Accepted),
        Some("decline") => Answer::Refused("decline"),
        Some("cancel") => Answer::Refused("cancel"),
        _ => Answer::Missing,
    }
}

pub fn form_question(
    revision: Revision,
    key: &'static str,
    message: &str,
    schema: &str,
) -> Question {
    let mode = if revision >= Revision::V2025_11_25 { r#""mode":"form","# } else { "" };
    let message = quote(message);
    let params = ["{", mode, r#""message":"#, &message, r#","requestedSchema":"#, schema, "}"];
    Question { key, kind: QuestionKind::Form, params: params.concat() }
}
