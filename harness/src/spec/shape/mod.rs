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

/// `None` if the revision has no such method, or its servers send none.
type Judged = Option<Vec<Mismatch>>;

/// Judges the `result` of a request.
pub(crate) fn result(revision: Revision, method: &str, result: &Value) -> Judged {
    let shape = lookup(messages::RESULTS, method, revision)?.shape;
    Some(walk::mismatches(revision, shape, result))
}

/// Judges a result that asks the client for input, with the requests inside it.
pub(crate) fn input_required(result: &Value) -> Vec<Mismatch> {
    walk::mismatches(Revision::MODERN, &requests::INPUT_REQUIRED, result)
}

/// Judges the `params` of an elicitation, whether it is a request or inside a result.
pub(crate) fn elicitation(revision: Revision, params: Option<&Value>) -> Judged {
    match revision.is_modern() {
        true => Some(walk::mismatches(revision, &requests::ELICITATION, params?)),
        false => server_request(revision, "elicitation/create", params),
    }
}

/// Judges a task: that of 2025-11-25, or from then on that of the extension.
pub(crate) fn task(revision: Revision, task: &Value) -> Vec<Mismatch> {
    walk::mismatches(revision, &Shape::Object(messages::TASK), task)
}

/// Judges the `params` of a notification.
pub(crate) fn notification(revision: Revision, method: &str, params: Option<&Value>) -> Judged {
    call(messages::NOTIFICATIONS, revision, method, params)
}

/// Judges the `params` of a request.
pub(crate) fn server_request(revision: Revision, method: &str, params: Option<&Value>) -> Judged {
    call(requests::REQUESTS, revision, method, params)
}

/// Judges the `error` of a response, with the `data` that its code calls for.
pub(crate) fn error(revision: Revision, error: &Value) -> Vec<Mismatch> {
    let code = error.get("code").and_then(Value::as_f64);
    let mut own = messages::ERRORS_WITH_DATA.iter().filter(|(_, only, _)| *only == revision);
    let found = own.find(|(known, ..)| code == Some(f64::from(*known)));
    walk::mismatches(revision, found.map_or(&messages::ERROR, |(.., shape)| shape), error)
}

fn call(table: &[Member], revision: Revision, method: &str, params: Option<&Value>) -> Judged {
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
