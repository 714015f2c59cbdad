//! Well-formed messages that the server cannot know.

use super::FALSY;
use super::sections::{ERROR_CODES, MESSAGES, NOTIFICATIONS, RESPONSES};
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Unknown>(&[
    Probe::new("unknown methods", &[&UNKNOWN_METHOD], methods),
    Probe::new("unknown notifications", &[&UNKNOWN_NOTIFICATION], notifications),
    Probe::new("unknown responses", &[&UNKNOWN_RESPONSE], responses),
    Probe::new("unknown metadata", &[&UNKNOWN_META], metadata),
]);

static UNKNOWN_METHOD: Rule = Rule {
    id: "jsonrpc/unknown-method",
    section: ERROR_CODES,
    summary: "A request for a method that does not exist gets error -32601. Another code is a warning, except over HTTP from 2026-07-28, where it fails.",
    fix: "Look the method up among the server's own before validating its params, and answer with error -32601.",
    ..Rule::ANY
};

static UNKNOWN_NOTIFICATION: Rule = Rule {
    id: "jsonrpc/unknown-notification",
    section: NOTIFICATIONS,
    summary: "The server keeps running after a notification that it does not know, and after a request method that is sent without an id.",
    fix: "Drop any notification that has no handler.",
    ..Rule::SURVIVAL
};

static UNKNOWN_RESPONSE: Rule = Rule {
    id: "jsonrpc/unknown-response",
    section: RESPONSES,
    summary: "The server keeps running after a response to a request that it never sent.",
    fix: "Ignore a response whose id matches no request that the server sent.",
    ..Rule::SURVIVAL
};

static UNKNOWN_META: Rule = Rule {
    id: "jsonrpc/unknown-meta",
    section: MESSAGES,
    summary: "A request is served although its `_meta` has keys that the server does not know.",
    fix: "Let `_meta` hold any key; hosts add their own.",
    ..Rule::ANY
};

/// Names that a lookup in a plain JavaScript or Python object finds by accident.
const INHERITED: [&str; 3] = ["constructor", "__proto__", "__class__"];

#[derive(Default)]
struct Unknown;

impl Observer for Unknown {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let method = input.method.as_str();
        let is_unknown = method.contains(MADE_UP) || INHERITED.contains(&method);
        let meta = input.meta().as_object();
        let has_unknown_meta = || meta.is_some_and(|it| it.keys().any(|key| key.contains(MADE_UP)));
        // A request that is early, or lacks its `_meta`, may be refused for that instead.
        let is_in_order = || match conn.revision.is_modern() {
            true => {
                input.stated_version() == conn.revision.as_str()
                    && conn.client_capabilities(Some(input)).is_object()
            }
            false => conn.phase >= Phase::Ready,
        };
        Some(match input.form {
            Form::Request if is_unknown && is_in_order() => {
                // JSON-RPC demands an error, and only this transport's page demands the code.
                let is_exact = conn.revision.is_modern() && conn.transport == TransportKind::Http;
                let other_code = if is_exact { Severity::Fail } else { Severity::Warn };
                let expects = Expects::Error { codes: &[code::METHOD_NOT_FOUND], other_code };
                Claim::new(&UNKNOWN_METHOD, Priority::Misplaced, expects)
            }
            Form::Notification if is_unknown || !method.starts_with("notifications/") => {
                Claim::survival(&UNKNOWN_NOTIFICATION, Priority::Misplaced)
            }
            Form::Response
                if input.id.as_ref().is_none_or(|id| !conn.questions.contains_key(id)) =>
            {
                Claim::survival(&UNKNOWN_RESPONSE, Priority::Misplaced)
            }
            Form::Request if conn.catalog.marker == Some(method) && has_unknown_meta() => {
                Claim::result(&UNKNOWN_META, Priority::Unusual)
                    .described("with an unknown key in `_meta`")
            }
            _ => return None,
        })
    }
}

fn methods(prober: &mut Prober<'_>) {
    let made_up = [format!("{MADE_UP}/method"), format!("tools/{MADE_UP}")];
    for method in made_up.iter().map(String::as_str).chain(INHERITED) {
        cases::request(prober, method, json!({}));
    }
}

fn notifications(prober: &mut Prober<'_>) {
    cases::notify(prober, &format!("notifications/{MADE_UP}"), Value::Null);
    cases::without_reply(prober, |session| {
        let method = session.harmless_method();
        session.notify(method, session.with_meta(method, json!({})));
    });
}

fn responses(prober: &mut Prober<'_>) {
    let (result, error) =
        (r#""result":{}"#, r#""error":{"code":-32603,"message":"Internal error"}"#);
    let made_up = format!(r#""{MADE_UP}""#);
    let usual = [result, error].map(|body| (made_up.as_str(), body));
    for (id, body) in usual.into_iter().chain(FALSY.map(|id| (id, result))) {
        cases::send(prober, |_| format!(r#"{{"jsonrpc":"2.0","id":{id},{body}}}"#));
    }
}

fn metadata(prober: &mut Prober<'_>) {
    let params = json!({"_meta": {format!("invalid.{MADE_UP}/note"): {"nested": [1, true]}, MADE_UP: "text"}});
    prober.case(|session| session.request(session.harmless_method(), params));
}
