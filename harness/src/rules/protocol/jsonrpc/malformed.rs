//! Lines that are not messages. Each kind has its own rule, since each has its own cause.

use super::sections::{ERROR_CODES, MESSAGES, REQUESTS};
use crate::judge::Defect;
use crate::rules::prelude::*;
use crate::spec::protocol::code::{INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};

pub(super) static GROUP: Group = Group::probed::<Malformed>(&[
    Probe::new("broken JSON", &[&NOT_JSON], broken_json),
    Probe::new("other JSON values", &[&NOT_AN_OBJECT], other_values),
    Probe::new("bad versions", &[&BAD_VERSION], bad_versions),
    Probe::new("bad methods", &[&BAD_METHOD], bad_methods),
    Probe::new("bad ids", &[&BAD_ID], bad_ids),
    Probe::new("bad params", &[&BAD_PARAMS], bad_params),
    Probe::new("duplicate keys", &[&DUPLICATE_KEY], duplicate_keys),
    Probe::new("extreme JSON", &[&EXTREME_JSON], extreme_json),
]);

const SURVIVAL: Rule = Rule { section: ERROR_CODES, ..Rule::SURVIVAL };

static NOT_JSON: Rule = Rule {
    id: "jsonrpc/not-json",
    summary: "The server keeps running after a message that is not JSON, and any reply to it is error -32700.",
    fix: "Catch the parser's error, answer with error -32700, and keep reading.",
    ..SURVIVAL
};

static NOT_AN_OBJECT: Rule = Rule {
    id: "jsonrpc/not-an-object",
    summary: "The server keeps running after a JSON value that is not an object, such as `null`, and any reply is error -32600.",
    fix: "Check that the parsed value is an object before reading its members.",
    ..SURVIVAL
};

static BAD_VERSION: Rule = Rule {
    id: "jsonrpc/bad-version",
    section: MESSAGES,
    summary: "A request whose `jsonrpc` is not `\"2.0\"` gets no result, and the server keeps running.",
    fix: "Check the `jsonrpc` member, and answer with error -32600 if it is wrong.",
    ..SURVIVAL
};

static BAD_METHOD: Rule = Rule {
    id: "jsonrpc/bad-method",
    summary: "A request whose `method` is missing or not a string gets no result, and the server keeps running.",
    fix: "Check that `method` is a string before using it, and answer with error -32600.",
    ..SURVIVAL
};

static BAD_ID: Rule = Rule {
    id: "jsonrpc/bad-id",
    section: REQUESTS,
    summary: "The server keeps running after a request whose id is neither a string nor an integer.",
    fix: "Check the id's type, and answer with error -32600 without copying the id.",
    ..SURVIVAL
};

static BAD_PARAMS: Rule = Rule {
    id: "jsonrpc/bad-params",
    section: REQUESTS,
    summary: "The server keeps running after a message whose `params` or `_meta` is not an object.",
    fix: "Check their types before reading their members, and answer with error -32602.",
    ..SURVIVAL
};

static DUPLICATE_KEY: Rule = Rule {
    id: "jsonrpc/duplicate-key",
    summary: "The server keeps running after a message that has the same key twice.",
    fix: "If your parser rejects duplicate keys, handle that like any other parse error.",
    ..SURVIVAL
};

static EXTREME_JSON: Rule = Rule {
    id: "jsonrpc/extreme-json",
    summary: "The server keeps running after deep nesting, a huge number and a lone surrogate. It may refuse them.",
    fix: "Limit the depth of the parser, and catch every error that it raises.",
    ..SURVIVAL
};

/// Past the recursion limit of common parsers, and the stack of those that have none.
const DEPTH: usize = 20_000;

#[derive(Default)]
struct Malformed;

impl Observer for Malformed {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        // Typed parsers cannot tell a wrong shape from wrong JSON, so either code will do.
        const UNREADABLE: &[i64] = &[INVALID_REQUEST, PARSE_ERROR];
        let refused = |rule, codes| Claim::error(rule, Priority::Malformed, codes);
        let survived = |rule| Claim::reply(rule, Priority::Malformed);
        Some(match input.form {
            // JSON lets a parser pass over a byte-order mark, and read what follows.
            Form::NotJson if input.line.starts_with("\u{feff}".as_bytes()) => {
                Claim::survival(&NOT_JSON, Priority::Malformed)
            }
            Form::NotJson => refused(&NOT_JSON, &[PARSE_ERROR]),
            Form::NotObject => refused(&NOT_AN_OBJECT, UNREADABLE),
            Form::Malformed(Defect::Version) => refused(&BAD_VERSION, UNREADABLE),
            // It has a `result` or an `error` as well, which JSON-RPC does not forbid a request.
            Form::Malformed(Defect::Method) if !input.method.is_empty() => {
                Claim::survival(&BAD_METHOD, Priority::Malformed)
            }
            Form::Malformed(Defect::Method) => {
                refused(&BAD_METHOD, &[INVALID_REQUEST, PARSE_ERROR, METHOD_NOT_FOUND])
            }
            Form::Malformed(Defect::Id) => survived(&BAD_ID),
            Form::Malformed(Defect::Params) => survived(&BAD_PARAMS),
            Form::Malformed(Defect::DuplicateKey) => survived(&DUPLICATE_KEY),
            Form::Opaque => survived(&EXTREME_JSON),
            _ => return None,
        })
    }
}

fn broken_json(prober: &mut Prober<'_>) {
    cases::send_each(prober, &["{oops", "plain text", r#"{"jsonrpc":"2.0","method":"ping""#, "\0"]);
}

fn other_values(prober: &mut Prober<'_>) {
    cases::send_each(prober, &["null", "7", r#""text""#, "true"]);
}

fn bad_versions(prober: &mut Prober<'_>) {
    replace_member(prober, "jsonrpc", &[None, Some(json!("1.0"))]);
}

fn bad_methods(prober: &mut Prober<'_>) {
    // The first cannot be turned into text in JavaScript, nor be a dictionary's key in Python.
    let values = [Some(json!({"toString": 1})), Some(json!(7)), Some(Value::Null), None];
    replace_member(prober, "method", &values);
    cases::send_each(prober, &["{}"]);
}

fn bad_ids(prober: &mut Prober<'_>) {
    let values = [Value::Null, json!({"a": 1}), json!([1]), json!(true), json!(1.5)];
    replace_member(prober, "id", &values.map(Some));
}

fn bad_params(prober: &mut Prober<'_>) {
    let values =
        [json!("text"), Value::Null, json!([]), json!({"_meta": "text"}), json!({"_meta": null})];
    replace_member(prober, "params", &values.map(Some));
}

fn duplicate_keys(prober: &mut Prober<'_>) {
    cases::send(prober, |it| cases::harmless_line(it).replacen('{', r#"{"jsonrpc":"2.0","#, 1));
}

fn extreme_json(prober: &mut Prober<'_>) {
    let deep = "[".repeat(DEPTH) + &"]".repeat(DEPTH);
    for value in [deep.as_str(), "1e999", &"9".repeat(5_000), r#""\ud800""#] {
        cases::send(prober, |session| {
            let id = session.fresh_id();
            let params = json!({"_meta": {"invalid.mcp-assay/value": "@"}});
            session.request_line(&id, session.harmless_method(), params).replace(r#""@""#, value)
        });
    }
}

/// Sends a correct request with one member replaced by each value, or left out.
fn replace_member(prober: &mut Prober<'_>, member: &str, values: &[Option<Value>]) {
    for value in values {
        cases::send(prober, |session| {
            let mut request: Value = cases::harmless_line(session).parse().unwrap_or_default();
            match (value, request.as_object_mut()) {
                (Some(value), _) => request[member] = value.clone(),
                (None, members) => drop(members.map(|members| members.remove(member))),
            }
            request.to_string()
        });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use crate::Revision;
    use crate::judge::Judge;
    use crate::spec::TransportKind;

    #[test]
    fn a_request_with_a_stray_result_may_be_served() {
        let mut judge = Judge::new(
            Revision::NEWEST_LEGACY,
            TransportKind::Stdio,
            Default::default(),
            (crate::rules::OBSERVERS.usual)(),
            Instant::now(),
        );
        let request = r#"{"jsonrpc":"2.0","id":1,"method":"ping","result":{}}"#;
        judge.sent(format!("{request}\n").as_bytes(), Instant::now());
        judge.received(br#"{"jsonrpc":"2.0","id":1,"result":{}}"#, Instant::now());
        let violations = judge.take_verdicts().violations;
        assert!(violations.is_empty(), "{violations:?}");
    }
}
