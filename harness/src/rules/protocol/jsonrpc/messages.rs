//! The envelope of each message that the server sends.

use mcp_assay_wire::IdKind;

use super::sections::{MESSAGES, NOTIFICATIONS, REQUESTS, RESPONSES};
use crate::rules::prelude::*;
use crate::spec::schema::glimpse;

pub(super) static GROUP: Group = Group::passive::<Envelopes>(&[
    &VERSION_MEMBER,
    &RESULT_OR_ERROR,
    &RESULT_OBJECT,
    &ERROR_OBJECT,
    &CALL_SHAPE,
    &SERVER_REQUEST_ID,
]);

static VERSION_MEMBER: Rule = Rule {
    id: "jsonrpc/version-member",
    section: MESSAGES,
    summary: "Every message of the server has `\"jsonrpc\": \"2.0\"`.",
    fix: "Add `\"jsonrpc\": \"2.0\"` to every result, error and notification.",
    ..Rule::ANY
};

static RESULT_OR_ERROR: Rule = Rule {
    id: "jsonrpc/result-or-error",
    section: RESPONSES,
    summary: "A reply has exactly one of `result` and `error`.",
    fix: "Leave the other member out; `null` is not the same as absent.",
    ..Rule::ANY
};

static RESULT_OBJECT: Rule = Rule {
    id: "jsonrpc/result-object",
    section: RESPONSES,
    summary: "A result is a JSON object.",
    fix: "Send `{}` where there is nothing to return.",
    ..Rule::ANY
};

static ERROR_OBJECT: Rule = Rule {
    id: "jsonrpc/error-object",
    section: RESPONSES,
    summary: "An error has an integer `code`, a string `message`, and the `data` that its code calls for.",
    fix: "Build every error as an object with both members.",
    ..Rule::ANY
};

static CALL_SHAPE: Rule = Rule {
    id: "jsonrpc/call-shape",
    section: NOTIFICATIONS,
    summary: "A request or notification of the server has a string `method`, and `params` that are an object or absent.",
    fix: "Name the method, and leave `params` out when there are none.",
    needs: Needs::BehaviourInCall("sent a notification or a request"),
    ..Rule::ANY
};

static SERVER_REQUEST_ID: Rule = Rule {
    id: "jsonrpc/server-request-id",
    section: REQUESTS,
    summary: "A request of the server has a string or integer id that it has not used before in the session.",
    fix: "Number requests from a counter, and give a notification no `id` at all.",
    needs: Needs::BehaviourInCall("sent a request"),
    ..Rule::LEGACY
};

/// How many ids of the server's requests are remembered.
const MEMORY: usize = 4096;

#[derive(Default)]
struct Envelopes {
    used: HashSet<Id>,
}

impl Observer for Envelopes {
    fn message(&mut self, message: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let version = message.value.get("jsonrpc");
        verdicts.require(&VERSION_MEMBER, version.is_some_and(|version| version == "2.0"), || {
            format!("`jsonrpc` is {}", version.map_or("absent".to_owned(), glimpse))
        });
        if message.is_reply() {
            return judge_reply(message, conn, verdicts);
        }
        let params = message.value.get("params");
        let fault = match (message.method(), params) {
            (None, _) => Some("a message has no result, no error and no method name".to_owned()),
            (Some(method), Some(params)) if !params.is_object() => {
                Some(format!("the params of `{}` are {}", brief(method), glimpse(params)))
            }
            _ => None,
        };
        verdicts.judge(&CALL_SHAPE, fault);
        if let Some(id) = &message.id {
            verdicts.judge(&SERVER_REQUEST_ID, request_id_fault(id, &self.used, conn));
            // An HTTP server without sessions starts counting again for each request.
            if conn.transport == TransportKind::Stdio && self.used.len() < MEMORY {
                self.used.insert(id.clone());
            }
        }
    }
}

fn judge_reply(reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
    let (result, error) = (reply.value.get("result"), reply.value.get("error"));
    verdicts.require(&RESULT_OR_ERROR, result.is_some() != error.is_some(), || {
        let members = if result.is_some() { "both `result` and" } else { "neither `result` nor" };
        format!("a reply has {members} `error`")
    });
    match (reply.result(), reply.error()) {
        (_, Some(error)) => {
            shaped::judge(&ERROR_OBJECT, "an error", &shape::error(conn.revision, error), verdicts)
        }
        (Some(result), None) => {
            verdicts.require(&RESULT_OBJECT, Value::is_object(result), || {
                format!("a result is {}", glimpse(result))
            });
        }
        (None, None) => {}
    }
}

fn request_id_fault(id: &Id, used: &HashSet<Id>, conn: &Connection) -> Option<String> {
    if matches!(id.kind(), IdKind::Null | IdKind::Other) {
        return Some(format!("a request has the id {}", brief(id)));
    }
    let is_reused = used.contains(id) || conn.questions.contains_key(id);
    is_reused.then(|| format!("two requests of the server have the id {}", brief(id)))
}
