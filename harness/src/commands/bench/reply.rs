//! The check of a message that is no repeat of another: one pass over its text, which builds nothing.

use std::borrow::Cow;

use mcp_assay_wire::Frame;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::text::{cut, from_bytes};

pub(super) enum Incoming<'a> {
    /// `id` is `None` unless it is one that the driver could have sent.
    Reply {
        id: Option<u64>,
        outcome: Result<Success<'a>, Failure>,
    },
    Request {
        id: &'a str,
        method: Cow<'a, str>,
        params: &'a str,
    },
    Notification,
    Unreadable,
}

/// The members of a result that decide what comes next.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Success<'a> {
    is_error: Option<bool>,
    #[serde(borrow)]
    result_type: Option<Text<'a>>,
    pub request_state: Option<&'a RawValue>,
    pub input_requests: Option<&'a RawValue>,
}

/// Why an operation does not count.
#[derive(Clone)]
pub(super) struct Failure {
    pub cause: String,
    pub example: Option<String>,
}

#[derive(Deserialize)]
struct Members<'a> {
    #[serde(borrow)]
    jsonrpc: Text<'a>,
    id: Option<&'a RawValue>,
    method: Option<Text<'a>>,
    params: Option<&'a RawValue>,
    result: Option<Success<'a>>,
    error: Option<ErrorObject>,
}

#[derive(Deserialize)]
struct ErrorObject {
    code: i64,
}

/// Serde borrows a `Cow` only where it is a field's whole type.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Incoming<'a> {
    pub(super) fn read(line: &'a [u8]) -> Self {
        let failed = |cause: &str| Err(Failure::shown_by(cause, line));
        let text = str::from_utf8(line).ok().filter(|text| text.trim_start().starts_with('{'));
        let members = text.and_then(|text| serde_json::from_str::<Members<'_>>(text).ok());
        let Some(members) = members.filter(|members| members.jsonrpc.0 == "2.0") else {
            let Frame::Object(envelope) = Frame::parse(line) else { return Self::Unreadable };
            return match (envelope.get("id"), envelope.get("method")) {
                (Some(id), None) => Self::Reply { id: number(id), outcome: failed(MALFORMED) },
                _ => Self::Unreadable,
            };
        };
        let id = members.id.map(RawValue::get);
        let outcome = match (members.error, members.result, members.method, id) {
            (Some(ErrorObject { code }), ..) => failed(&format!("error {code}")),
            (_, Some(result), ..) if result.is_error == Some(true) => failed("`isError`"),
            (_, Some(result), ..) => Ok(result),
            (.., Some(Text(method)), Some(id)) => {
                let params = members.params.map_or("null", RawValue::get);
                return Self::Request { id, method, params };
            }
            (.., Some(_), None) => return Self::Notification,
            (.., None, _) => failed(MALFORMED),
        };
        Self::Reply { id: id.and_then(number), outcome }
    }
}

const MALFORMED: &str = "a malformed reply";

impl Success<'_> {
    pub(super) fn asks_for_input(&self) -> bool {
        self.result_type.as_ref().is_some_and(|kind| kind.0 == "input_required")
    }
}

impl Failure {
    pub(super) fn new(cause: &str) -> Self {
        Self { cause: cause.to_owned(), example: None }
    }

    pub(super) fn shown_by(cause: &str, example: impl AsRef<[u8]>) -> Self {
        let example = Some(from_bytes(example.as_ref())).filter(|text| !text.is_empty());
        Self { cause: cause.to_owned(), example }
    }
}

/// As much of a server's text as the figures keep.
pub(super) fn short(text: &str) -> String {
    cut(text, 300)
}

/// `7.0` is the id 7 too.
fn number(id: &str) -> Option<u64> {
    let as_float = || id.parse::<f64>().ok().filter(|id| id.fract() == 0.0).map(|id| id as u64);
    id.parse().ok().or_else(as_float)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(members: &str) -> (Option<u64>, Result<bool, String>) {
        match Incoming::read(format!(r#"{{"jsonrpc":"2.0",{members}}}"#).as_bytes()) {
            Incoming::Reply { id, outcome } => {
                (id, outcome.map(|result| result.asks_for_input()).map_err(|it| it.cause))
            }
            _ => panic!("no reply: {members}"),
        }
    }

    #[test]
    fn only_the_result_s_own_members_count() {
        let nested = r#""id":7.0,"error":null,"result":{"a":{"isError":true,"error":{}}}"#;
        assert_eq!(read(nested), (Some(7), Ok(false)));
        assert_eq!(read(r#""result":{"resultType":"input\u005frequired"},"id":7"#).1, Ok(true));
        assert_eq!(read(r#""id":"7","result":{}"#).0, None);
    }

    #[test]
    fn no_kind_of_error_is_a_success() {
        for (members, cause) in [
            (r#""id":7,"result":{"is\u0045rror" : true}"#, "`isError`"),
            (r#""id":7,"result":{},"error":{"code":-1}"#, "error -1"),
            (r#""id":7,"error":"no""#, MALFORMED),
            (r#""id":7,"result":null"#, MALFORMED),
            (r#""id":7,"result":[]"#, MALFORMED),
            (r#""id":7,"result":{"isError":"yes"}"#, MALFORMED),
        ] {
            assert_eq!(read(members), (Some(7), Err(cause.to_owned())), "{members}");
        }
        assert!(matches!(Incoming::read(br#"{"id":7,"result":{"#), Incoming::Unreadable));
    }
}
