//! What the client sent, classified from its bytes alone.

use std::sync::Arc;

use mcp_assay_wire::{Envelope, Frame, Id, IdKind};
use serde_json::Value;

use super::{Message, id_of};
use crate::Revision;
use crate::spec::http::Request;
use crate::spec::protocol::meta;
use crate::text::{brief, from_bytes};

/// The length of a line from which a parser may stop at its size limit.
pub(super) const HUGE: usize = 64 << 10;

/// One message of the client, or one line that failed to be a message.
#[derive(Debug)]
pub(crate) struct Input {
    pub line: Arc<[u8]>,
    pub form: Form,
    pub id: Option<Id>,
    /// Empty when there is none.
    pub method: String,
    /// Null when there are none. For a response, its result.
    pub params: Value,
    /// It has a result or an error and no method, however malformed it is otherwise.
    pub resembles_response: bool,
    pub delivery: Delivery,
    /// The HTTP request that carried it.
    pub http: Option<Arc<Request>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Request,
    Notification,
    Response,
    /// An HTTP GET or DELETE.
    Bodyless,
    Blank,
    NotUtf8,
    NotJson,
    NotObject,
    /// An empty array, or part of one where no revision with batches has been agreed.
    IllegalBatch,
    /// Valid JSON that many parsers refuse: too deep, or with outlandish numbers or escapes.
    Opaque,
    Malformed(Defect),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Defect {
    Version,
    Method,
    Id,
    Params,
    DuplicateKey,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Delivery {
    /// The line was written in several pieces.
    pub split: bool,
    /// It shared one write with another line.
    pub joined: bool,
    pub batched: bool,
}

impl Input {
    /// The messages in one line: several if it is a batch.
    pub(crate) fn read(line: &[u8], delivery: Delivery, revision: Revision) -> Vec<Self> {
        let line: Arc<[u8]> = line.into();
        match Frame::parse(&line) {
            Frame::Batch(elements) if !elements.is_empty() => {
                let delivery = Delivery { batched: true, ..delivery };
                let inputs = elements.iter().map(|frame| Self::from_frame(frame, &line, delivery));
                let legal = revision.has_batches();
                let form = |input: &Self| if legal { input.form } else { Form::IllegalBatch };
                inputs.map(|input| Self { form: form(&input), ..input }).collect()
            }
            frame => vec![Self::from_frame(&frame, &line, delivery)],
        }
    }

    /// Stands for an HTTP request that carries no message. `line` says what it is.
    pub(crate) fn bodyless(line: &str) -> Self {
        let blank = Self::from_frame(&Frame::Blank, &line.as_bytes().into(), Delivery::default());
        Self { form: Form::Bodyless, ..blank }
    }

    /// Whether this is a well-formed request for `method`.
    pub(crate) fn requests(&self, method: &str) -> bool {
        self.form == Form::Request && self.method == method
    }

    /// The request that it cancels, if it is a cancellation.
    pub(crate) fn cancelled_id(&self) -> Option<Id> {
        self.notifies("notifications/cancelled").then(|| id_of(&self.params["requestId"]))
    }

    /// Says what came back, as in "`ping` got error -32601".
    pub(crate) fn got(&self, reply: &Message) -> String {
        format!("{} got {}", self.outline(), reply.outline())
    }

    pub(crate) fn notifies(&self, method: &str) -> bool {
        self.form == Form::Notification && self.method == method
    }

    pub(crate) fn is_well_formed(&self) -> bool {
        matches!(self.form, Form::Request | Form::Notification | Form::Response | Form::Bodyless)
    }

    pub(crate) fn meta(&self) -> &Value {
        &self.params["_meta"]
    }

    pub(crate) fn stated_version(&self) -> &Value {
        &self.meta()[meta::PROTOCOL_VERSION]
    }

    /// The tool or prompt that it names.
    pub(crate) fn name(&self) -> Option<&str> {
        self.params["name"].as_str()
    }

    /// The tool that it calls.
    pub(crate) fn tool(&self) -> Option<&str> {
        self.name().filter(|_| self.method == "tools/call")
    }

    /// Whether it continues a request that was answered with `input_required`.
    pub(crate) fn is_retry(&self) -> bool {
        self.params.get("requestState").is_some() || self.params.get("inputResponses").is_some()
    }

    /// Whether a parser may stop at its size limit, before it has read the id.
    pub(crate) fn is_huge(&self) -> bool {
        self.line.len() >= HUGE
    }

    /// The input as the subject of a sentence, such as "`tools/call` of `add`".
    pub(crate) fn outline(&self) -> String {
        let subject = match self.name().or(self.params["uri"].as_str()) {
            _ if self.form == Form::Bodyless => format!("`{}`", brief(from_bytes(&self.line))),
            _ if self.form == Form::Blank => "a blank line".to_owned(),
            _ if !self.is_well_formed() || self.method.is_empty() => self.describe_defect(),
            Some(name) => format!("`{}` of `{}`", brief(&self.method), brief(name)),
            None => format!("`{}`", brief(&self.method)),
        };
        subject + &self.http.as_deref().map(Request::outline).unwrap_or_default()
    }

    /// What sets apart a line that is no request or notification.
    fn describe_defect(&self) -> String {
        let frame = Frame::parse(&self.line);
        let member = match (self.form, &frame) {
            (Form::Malformed(Defect::Version), _) => "jsonrpc",
            (Form::Malformed(Defect::Method), _) if self.method.is_empty() => "method",
            (Form::Malformed(Defect::Id), _) => "id",
            (Form::Malformed(Defect::Params), _) => "params",
            (Form::Malformed(Defect::DuplicateKey), Frame::Object(envelope)) => {
                return format!(
                    "a message with `{}` twice",
                    brief(envelope.duplicate().unwrap_or_default())
                );
            }
            (Form::Opaque, _) => return format!("a message with {}", extreme_in(&self.line)),
            (Form::IllegalBatch, Frame::Batch(elements)) if elements.len() > 1 => {
                return "a batch".to_owned();
            }
            _ => "",
        };
        match frame {
            Frame::Object(envelope) if !member.is_empty() => match envelope.get(member) {
                Some(json) => format!("a message whose `{member}` is `{}`", brief(json)),
                None => format!("a message without `{member}`"),
            },
            _ => format!("the line `{}`", brief(from_bytes(&self.line))),
        }
    }

    fn from_frame(frame: &Frame<'_>, line: &Arc<[u8]>, delivery: Delivery) -> Self {
        let bare = |form| Self {
            line: Arc::clone(line),
            form,
            id: None,
            method: String::new(),
            params: Value::Null,
            resembles_response: false,
            delivery,
            http: None,
        };
        let envelope = match frame {
            Frame::Object(envelope) => envelope,
            Frame::Blank => return bare(Form::Blank),
            Frame::NotUtf8 => return bare(Form::NotUtf8),
            Frame::NotJson => return bare(Form::NotJson),
            Frame::NotObject => return bare(Form::NotObject),
            Frame::Batch(_) => return bare(Form::IllegalBatch),
        };
        let id = envelope.id();
        let method = envelope.get("method").and_then(|json| serde_json::from_str(json).ok());
        let body = envelope.get("params").or(envelope.get("result"));
        let params = body.map_or(Ok(Value::Null), serde_json::from_str);
        let form = match defect(envelope, id.as_ref(), method.is_some()) {
            Some(defect) => Form::Malformed(defect),
            None if params.is_err() => Form::Opaque,
            None if method.is_some() && params.as_ref().is_ok_and(has_bad_meta) => {
                Form::Malformed(Defect::Params)
            }
            None if method.is_none() => Form::Response,
            None if id.is_none() => Form::Notification,
            None => Form::Request,
        };
        Self {
            id,
            method: method.unwrap_or_default(),
            params: params.unwrap_or_default(),
            resembles_response: envelope.get("method").is_none()
                && envelope.get("result").or(envelope.get("error")).is_some(),
            ..bare(form)
        }
    }
}

fn defect(envelope: &Envelope<'_>, id: Option<&Id>, has_method: bool) -> Option<Defect> {
    let has = |name| envelope.get(name).is_some();
    let answers = has("result") || has("error");
    let is_response = !has("method") && has("result") != has("error");
    if envelope.duplicate().is_some() {
        Some(Defect::DuplicateKey)
    } else if !is_response && (!has_method || answers) {
        Some(Defect::Method)
    } else if id.is_some_and(|id| matches!(id.kind(), IdKind::Null | IdKind::Other)) {
        Some(Defect::Id)
    } else if envelope.get("jsonrpc") != Some("\"2.0\"") {
        Some(Defect::Version)
    } else if envelope.get("params").is_some_and(|params| !params.starts_with('{')) {
        Some(Defect::Params)
    } else {
        None
    }
}

/// What keeps a parser from reading this valid JSON. `serde_json` tells that only in words.
fn extreme_in(line: &[u8]) -> &'static str {
    match serde_json::from_slice::<Value>(line).map_err(|error| error.to_string()) {
        Err(why) if why.starts_with("recursion limit") => "very deep nesting",
        Err(why) if why.starts_with("number out of range") => "a huge number",
        Err(why) if why.contains("hex escape") => "a lone surrogate",
        _ => "extreme JSON",
    }
}

/// SDKs check this with the envelope, and drop what fails as they drop any malformed line.
fn has_bad_meta(params: &Value) -> bool {
    params.get("_meta").is_some_and(|meta| {
        let token = meta.get("progressToken");
        !meta.is_object() || token.is_some_and(|token| !token.is_string() && !token.is_i64())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_says_what_is_extreme() {
        let deep = "[".repeat(200) + &"]".repeat(200);
        for (value, words) in [
            (deep.as_str(), "very deep nesting"),
            ("1e999", "a huge number"),
            (r#""\ud800""#, "a lone surrogate"),
            (r#""\udc00""#, "a lone surrogate"),
        ] {
            let line =
                format!(r#"{{"jsonrpc":"2.0","id":1,"method":"x","params":{{"a":{value}}}}}"#);
            let inputs = Input::read(line.as_bytes(), Delivery::default(), Revision::MODERN);
            assert_eq!(inputs[0].outline(), format!("a message with {words}"));
        }
    }

    #[test]
    fn classifies_what_was_sent() {
        for (line, form) in [
            (r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, Form::Request),
            (r#"{"jsonrpc":"2.0","method":"x"}"#, Form::Notification),
            (r#"{"jsonrpc":"2.0","id":1,"result":{}}"#, Form::Response),
            (r#"{"id":1,"method":"ping"}"#, Form::Malformed(Defect::Version)),
            (r#"{"jsonrpc":"2.0","id":1}"#, Form::Malformed(Defect::Method)),
            (r#"{"jsonrpc":"2.0","id":null,"method":"x"}"#, Form::Malformed(Defect::Id)),
            (
                r#"{"jsonrpc":"2.0","id":1,"method":"x","params":1}"#,
                Form::Malformed(Defect::Params),
            ),
            (r#"{"jsonrpc":"2.0","id":1,"method":"x","params":{"n":1e999}}"#, Form::Opaque),
            (r#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, Form::IllegalBatch),
        ] {
            let inputs = Input::read(line.as_bytes(), Delivery::default(), Revision::MODERN);
            assert_eq!(inputs[0].form, form, "{line}");
        }
    }
}
