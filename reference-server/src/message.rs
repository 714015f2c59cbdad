//! The JSON-RPC envelope, and the result that a reply carries.

use std::borrow::Cow;

use serde_json::Value;

use crate::error::RpcError;
use crate::json::{Json, Unreadable};

#[derive(Debug)]
pub enum Message<'a> {
    Request {
        id: Json<'a>,
        method: Cow<'a, str>,
        params: Json<'a>,
    },
    Notification {
        method: Cow<'a, str>,
        params: Json<'a>,
    },
    /// `result` is absent from an error, and from a response that claims to be both.
    Response {
        id: Option<Json<'a>>,
        result: Option<Json<'a>>,
    },
    /// `id` is there only if it can be sent back.
    Invalid {
        id: Option<Json<'a>>,
        error: RpcError,
    },
}

impl<'a> From<Json<'a>> for Message<'a> {
    fn from(json: Json<'a>) -> Self {
        let [mut version, mut id, mut method, mut params, mut result, mut error] = [None; 6];
        for (key, value) in json.members() {
            match &*key {
                "jsonrpc" => version = Some(value),
                "id" => id = Some(value),
                "method" => method = Some(value),
                "params" => params = Some(value),
                "result" => result = Some(value),
                "error" => error = Some(value),
                _ => {}
            }
        }
        // Even a malformed response gets no reply, or two peers could trade errors for ever.
        if method.is_none() && (result.is_some() || error.is_some()) {
            return Self::Response { id, result: result.filter(|_| error.is_none()) };
        }
        let invalid = |message| Self::Invalid {
            id: id.filter(|id| is_id(*id)),
            error: RpcError::invalid_request(message),
        };
        if version.and_then(Json::as_str).as_deref() != Some("2.0") {
            return invalid("A message is an object whose jsonrpc member is \"2.0\".");
        }
        let Some(method) = method.and_then(Json::as_str) else {
            return invalid("The method must be a string.");
        };
        let params = params.unwrap_or(Json::EMPTY_OBJECT);
        match id {
            None => Self::Notification { method, params },
            Some(id) if !is_id(id) => invalid("The id must be a string or an integer."),
            Some(_) if !params.is_object() && !params.is_array() => {
                invalid("The params must be an object.")
            }
            Some(id) => Self::Request { id, method, params },
        }
    }
}

impl<'a> From<Unreadable<'a>> for Message<'a> {
    fn from(Unreadable { reason, id }: Unreadable<'a>) -> Self {
        Self::Invalid { id: id.filter(|id| is_id(*id)), error: reason.into() }
    }
}

/// Whether a value may be a request id or a progress token.
pub fn is_id(value: Json) -> bool {
    value.is_string() || value.is_integer()
}

/// Whether `id` names the request whose id was written as `raw`, perhaps with other escapes.
pub fn same_id(id: Json, raw: &str) -> bool {
    id.raw() == raw
        || (id.raw().contains('\\') || raw.contains('\\'))
            && serde_json::from_str::<String>(raw).is_ok_and(|s| id.as_str() == Some(s.into()))
}

/// A result, without the members that every modern result has.
pub struct Body<'a> {
    pub kind: ResultKind,
    /// A JSON object.
    pub object: Cow<'a, str>,
}

impl Body<'_> {
    pub const EMPTY: Self = Self { kind: ResultKind::Plain, object: Cow::Borrowed("{}") };

    pub fn new(kind: ResultKind, object: Value) -> Self {
        Self { kind, object: object.to_string().into() }
    }

    pub fn plain(object: String) -> Self {
        Self { kind: ResultKind::Plain, object: object.into() }
    }
}

#[derive(Clone, Copy)]
pub enum ResultKind {
    Plain,
    /// Cacheable, and the same for everyone while the server runs.
    Fixed,
    /// Of a cacheable method, but drawn from files that may change at any time.
    Volatile,
    InputRequired,
    Task,
    /// Ends the subscription that the request opened.
    SubscriptionEnd,
}
