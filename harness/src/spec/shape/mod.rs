//! What a server may send, revision by revision, and where a message departs from it.

mod content;
mod messages;
mod requests;
mod table;
#[cfg(test)]
mod tests;
mod walk;

use serde_json::Value;

use crate::Revision;
use table::{Member, Shape, lookup};
pub(crate) use walk::Mismatch;

/// Judges the `result` of a request. `None`: the revision has no such method.
pub(crate) fn result(revision: Revision, method: &str, result: &Value) -> Option<Vec<Mismatch>> {
    let shape = lookup(messages::RESULTS, method, revision)?.shape;
    Some(walk::mismatches(revision, shape, result))
}

/// Judges a result that asks the client for input, with the requests inside it.
pub(crate) fn input_required(result: &Value) -> Vec<Mismatch> {
    walk::mismatches(Revision::MODERN, &requests::INPUT_REQUIRED, result)
}

/// Judges the `params` of an elicitation, whether it is a request or inside a result.
pub(crate) fn elicitation(revision: Revision, params: Option<&Value>) -> Option<Vec<Mismatch>> {
    match revision.is_modern() {
        true => Some(walk::mismatches(revision, &requests::ELICITATION, params?)),
        false => server_request(revision, "elicitation/create", params),
    }
}

/// Judges a task: that of 2025-11-25, or from then on that of the extension.
pub(crate) fn task(revision: Revision, task: &Value) -> Vec<Mismatch> {
    walk::mismatches(revision, &Shape::Object(messages::TASK), task)
}

/// Judges the `params` of a notification. `None`: servers of the revision send no such method.
pub(crate) fn notification(
    revision: Revision,
    method: &str,
    params: Option<&Value>,
) -> Option<Vec<Mismatch>> {
    call(messages::NOTIFICATIONS, revision, method, params)
}

/// Judges the `params` of a request. `None`: servers of the revision send no such method.
pub(crate) fn server_request(
    revision: Revision,
    method: &str,
    params: Option<&Value>,
) -> Option<Vec<Mismatch>> {
    call(requests::REQUESTS, revision, method, params)
}

/// Judges the `error` of a response, with the `data` that its code calls for.
pub(crate) fn error(revision: Revision, error: &Value) -> Vec<Mismatch> {
    let code = error.get("code").and_then(Value::as_f64);
    let shape: &Shape = messages::ERRORS_WITH_DATA
        .iter()
        .find(|(known, only, _)| code == Some(f64::from(*known)) && *only == revision)
        .map_or(&messages::ERROR, |(.., shape)| shape);
    walk::mismatches(revision, shape, error)
}

fn call(
    table: &'static [Member],
    revision: Revision,
    method: &str,
    params: Option<&Value>,
) -> Option<Vec<Mismatch>> {
    let entry = lookup(table, method, revision)?;
    Some(match params {
        Some(params) => walk::mismatches(revision, entry.shape, params),
        None if entry.required => vec![Mismatch {
            pointer: String::new(),
            expected: entry.shape.describe(revision),
            seen: walk::ABSENT.to_owned(),
        }],
        None => Vec::new(),
    })
}
