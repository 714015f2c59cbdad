//! A message from the server.

use std::borrow::Cow;

use mcp_assay_wire::{Envelope, Frame, Id, IdKind};
use serde_json::{Map, Value};

use crate::spec::json_size::JsonSize;
use crate::values::read::refusal_in;

/// No shorter text is too heavy to parse.
const ALWAYS_LIGHT: usize = 64 << 10;
/// Rules remember the ids and methods of the server's own requests by the thousand.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Message {
    /// For a reply, the id of the request that the judge matched it to.
    pub id: Option<Id>,
    pub value: Value,
    /// Valid JSON that is too deep or heavy, or has numbers or escapes that no `Value` holds. The members
    /// concerned are null in `value`, and no rule judges them.
    pub opaque: bool,
}

impl Message {
    pub(super) fn in_frame(frame: &Frame<'_>) -> Option<Self> {
        let Frame::Object(envelope) = frame else { return None };
        holds_message(frame).then(|| Self::read(envelope))
    }

    pub(crate) fn read(envelope: &Envelope<'_>) -> Self {
        let mut members = Map::new();
        let mut opaque = false;
        for name in ["jsonrpc", "id", "method", "params", "result", "error"] {
            if let Some(json) = envelope.get(name) {
                let is_light =
                    json.len() < ALWAYS_LIGHT || !JsonSize::of(json.as_bytes()).is_heavy();
                let value = is_light.then(|| serde_json::from_str(json).ok()).flatten();
                opaque |= value.is_none();
                members.insert(name.to_owned(), value.unwrap_or_default());
            }
        }
        let message = Self { id: envelope.id(), value: Value::Object(members), opaque };
        Self { opaque: opaque || message.has_overlong_name(), ..message }
    }

    /// Whether it is a request or notification with an id or a method too long to remember.
    pub(crate) fn has_overlong_name(&self) -> bool {
        let mut names = self.id.iter().map(Id::as_written).chain(self.method());
        names.any(|name| name.len() > LONGEST_NAME) && !self.is_reply()
    }

    /// Only what identifies the message and leads to its next page, to keep in place of a large one.
    pub(crate) fn stub(&self) -> Self {
        let members = ["id", "method"].into_iter();
        let members =
            members.filter_map(|name| Some((name.to_owned(), self.value.get(name)?.clone())));
        let mut value = Value::Object(members.collect());
        if let cursor @ Value::String(_) = &self.value["result"]["nextCursor"] {
            value["result"]["nextCursor"] = cursor.clone();
        }
        Self { id: self.id.clone(), value, opaque: true }
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.value.get("method")?.as_str()
    }

    /// Null when there are none.
    pub(crate) fn params(&self) -> &Value {
        &self.value["params"]
    }

    pub(crate) fn is_reply(&self) -> bool {
        let has = |name| self.value.get(name).is_some();
        has("result") || has("error") || has("id") && !has("method")
    }

    /// Its id, unless that is missing or null.
    pub(super) fn stated_id(&self) -> Option<&Id> {
        self.id.as_ref().filter(|id| id.kind() != IdKind::Null)
    }

    pub(crate) fn replies_to(&self, id: &Id) -> bool {
        self.is_reply() && self.id.as_ref() == Some(id)
    }

    pub(crate) fn result(&self) -> Option<&Value> {
        self.value.get("result").filter(|_| self.error().is_none())
    }

    pub(crate) fn error(&self) -> Option<&Value> {
        self.value.get("error").filter(|error| !error.is_null())
    }

    pub(crate) fn code(&self) -> Option<i64> {
        self.error()?["code"].as_i64()
    }

    /// The HTTP status, if that was an error. It stands in `value` beside the members.
    pub(crate) fn status(&self) -> Option<u64> {
        self.value.get("status")?.as_u64()
    }

    /// Whether it stands for a rate limiter's refusal, which waiting did not overcome.
    pub(crate) fn is_rate_limited(&self) -> bool {
        self.opaque && matches!(self.status(), Some(429 | 503))
    }

    /// Whether it stands for an HTTP error that came without a JSON-RPC one.
    pub(crate) fn is_bare(&self) -> bool {
        self.status().is_some() && self.value.get("jsonrpc").is_none() && self.code().is_none()
    }

    /// The result, unless it only asks for input or stands for a task.
    pub(crate) fn final_result(&self) -> Option<&Value> {
        self.result().filter(|result| {
            let interim = matches!(result["resultType"].as_str(), Some("input_required" | "task"));
            !interim && result["task"].get("taskId").is_none()
        })
    }

    pub(crate) fn input_required(&self) -> Option<&Value> {
        self.result().filter(|result| result["resultType"] == "input_required")
    }

    /// What an `input_required` result asks of the client.
    pub(crate) fn input_requests(&self) -> impl Iterator<Item = &Value> {
        let requests = self.input_required().and_then(|result| result["inputRequests"].as_object());
        requests.into_iter().flat_map(Map::values)
    }

    /// An error, or a tool result marked as one.
    pub(crate) fn is_refusal(&self) -> bool {
        self.result().is_none_or(|result| result["isError"] == true)
    }

    /// What a refusal says, for people.
    pub(crate) fn refusal_text(&self) -> Option<&str> {
        match self.result() {
            Some(result) => result["content"][0]["text"].as_str().filter(|_| self.is_refusal()),
            None => self.error()?["message"].as_str(),
        }
    }

    /// What the reply to a tool call said, if the call failed. Unlike [`Self::is_refusal`], it also
    /// knows a failure that is told only in words, so no rule of the protocol may rest on it.
    pub(crate) fn tool_refusal(&self) -> Option<Cow<'_, str>> {
        let said = match self.result() {
            Some(result) => Cow::from(refusal_in(result)?),
            None => self.refusal_text().unwrap_or_default().into(),
        };
        Some(if said.is_empty() { self.outline().into() } else { said })
    }

    /// The reply as the object of a sentence, such as `error -32601`.
    pub(crate) fn outline(&self) -> String {
        if let Some(status) = self.status() {
            let error = self.code().map_or(String::new(), |code| format!(" and error {code}"));
            return format!("status {status}{error}");
        }
        match (self.code(), self.result()) {
            (Some(code), _) => format!("error {code}"),
            (None, None) => "an error".to_owned(),
            (None, Some(_)) if self.is_refusal() => "a result with `isError`".to_owned(),
            (None, Some(_)) => "a result".to_owned(),
        }
    }
}

/// A request's id or a progress token, as it stands inside params.
pub(crate) fn id_of(value: &Value) -> Id {
    Id::from_json(&value.to_string())
}

/// Whether it is an object that is meant as a message, as opposed to, say, a JSON log record.
pub(crate) fn holds_message(frame: &Frame<'_>) -> bool {
    let Frame::Object(envelope) = frame else { return false };
    let has = |name| envelope.get(name).is_some();
    has("jsonrpc") || has("id") && (has("result") || has("error")) || has("method") && has("params")
}
