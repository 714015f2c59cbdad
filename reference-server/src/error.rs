//! JSON-RPC errors.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::json::{MAX_DEPTH, MAX_MESSAGE_BYTES, MAX_VALUES, Reason};
use crate::revision::Revision;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const LEGACY_RESOURCE_NOT_FOUND: i32 = -32002;
pub const HEADER_MISMATCH: i32 = -32020;
pub const MISSING_CAPABILITY: i32 = -32021;
pub const UNSUPPORTED_VERSION: i32 = -32022;

pub type RpcResult<T = ()> = Result<T, RpcError>;

#[derive(Clone, Debug, serde::Serialize)]
pub struct RpcError {
    pub code: i32,
    pub message: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

impl RpcError {
    pub fn new(code: i32, message: impl Into<Cow<'static, str>>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    pub fn invalid_request(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(INVALID_REQUEST, message)
    }

    pub fn invalid_params(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub fn internal(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(INTERNAL_ERROR, message)
    }

    pub fn method_not_found() -> Self {
        Self::new(METHOD_NOT_FOUND, "This server has no such method.")
    }

    /// Names only the revision that a request can carry; the others begin with `initialize`.
    pub fn unsupported_version(requested: &str) -> Self {
        Self::new(UNSUPPORTED_VERSION, "This protocol version is not supported.")
            .with_data(json!({"supported": [Revision::MODERN.name()], "requested": requested}))
    }

    /// `required` has the shape of the client's capabilities.
    pub fn missing_capability(required: Value) -> Self {
        Self::new(MISSING_CAPABILITY, "This request needs a capability that was not declared.")
            .with_data(json!({"requiredCapabilities": required}))
    }

    pub fn resource_not_found(revision: Revision, uri: &str) -> Self {
        let code = if revision.is_modern() { INVALID_PARAMS } else { LEGACY_RESOURCE_NOT_FOUND };
        Self::new(code, "There is no such resource.").with_data(json!({"uri": uri}))
    }
}

impl From<Reason> for RpcError {
    fn from(reason: Reason) -> Self {
        let limit = match reason {
            Reason::NotJson => return Self::new(PARSE_ERROR, "The message is not UTF-8 JSON."),
            Reason::TooLong => format!("{} MiB", MAX_MESSAGE_BYTES >> 20),
            Reason::TooDeep => format!("{MAX_DEPTH} levels of nesting"),
            Reason::TooManyValues => format!("{MAX_VALUES} keys and values"),
        };
        Self::invalid_request(format!("The message is past the limit of {limit}."))
    }
}
