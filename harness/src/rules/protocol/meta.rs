//! The keys that a server puts in `_meta`, and the names of its extensions.

use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] =
    &[Group::passive::<Keys>(&[&KEY, &REVERSE_DNS, &TRACE_CONTEXT, &EXTENSION])];

const SECTION: Section = &[(V2025_06_18, "basic#_meta")];

static KEY: Rule = Rule {
    id: "meta/key",
    section: SECTION,
    summary: "A `_meta` key is an optional dotted prefix with a slash, then a name that begins and ends with a letter or digit. An unusual character inside the name is a warning.",
    fix: "Rename the key, as in `com.example/trace-id`.",
    since: V2025_06_18,
    needs: Needs::Behaviour("sent a `_meta` key"),
    ..Rule::ANY
};

static REVERSE_DNS: Rule = Rule {
    id: "meta/reverse-dns",
    section: SECTION,
    summary: "A domain name in the prefix of a `_meta` key is written in reverse order.",
    fix: "Write `com.example/`, not `example.com/`.",
    since: V2025_11_25,
    needs: Needs::Behaviour("sent a `_meta` key with a prefix"),
    ..Rule::SHOULD
};

static TRACE_CONTEXT: Rule = Rule {
    id: "meta/trace-context",
    section: SECTION,
    summary: "`traceparent`, `tracestate` and `baggage` in `_meta` have their W3C formats.",
    fix: "Let an OpenTelemetry propagator write them, or use keys of your own.",
    needs: Needs::Behaviour("sent trace context"),
    ..Rule::MODERN
};

static EXTENSION: Rule = Rule {
    id: "meta/extension-name",
    section: &[(Revision::MODERN, "basic/versioning#extension-negotiation")],
    summary: "The name of a declared extension is a `_meta` key with a prefix.",
    fix: "Name it as in `com.example/feature`.",
    needs: Needs::Behaviour("declared an extension"),
    ..Rule::MODERN
};

/// The members through which the protocol nests objects that may have a `_meta`. Others, such as
/// `structuredContent`, hold the server's own data.
const NESTING: [&str; 8] = [
    "tools",
    "prompts",
    "resources",
    "resourceTemplates",
    "content",
    "contents",
    "messages",
    "resource",
];

#[derive(Default)]
struct Keys;

impl Observer for Keys {
    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let Some(result) = reply.result().filter(|_| sent.is_legal()) else { return };
        judge_nested(result, sent.input.meta(), verdicts);
        if sent.input.method == "server/discover" {
            let extensions = result["capabilities"]["extensions"].as_object();
            for name in extensions.into_iter().flat_map(|extensions| extensions.keys()) {
                let is_good = name.contains('/') && flaw(name) != Some(Severity::Fail);
                verdicts.require(&EXTENSION, is_good, || {
                    format!("an extension is called `{}`", brief(name))
                });
            }
        }
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let cause = conn.ledger.in_flight().rfind(|sent| !sent.is_marker);
        let given = cause.map_or(&Value::Null, |sent| sent.input.meta());
        judge_keys(&call.params()["_meta"], given, verdicts);
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        self.notified(call, conn, verdicts);
    }
}

fn judge_nested(value: &Value, given: &Value, verdicts: &mut Verdicts) {
    match value {
        Value::Array(elements) => elements.iter().for_each(|it| judge_nested(it, given, verdicts)),
        Value::Object(members) => {
            for (name, member) in members {
                if name == "_meta" {
                    judge_keys(member, given, verdicts);
                } else if NESTING.contains(&name.as_str()) {
                    judge_nested(member, given, verdicts);
                }
            }
        }
        _ => {}
    }
}

/// What the client has `given` in its own `_meta` is not the server's fault when it comes back.
fn judge_keys(own: &Value, given: &Value, verdicts: &mut Verdicts) {
    for (key, value) in own.as_object().into_iter().flatten() {
        if given.get(key) == Some(value) {
            continue;
        }
        match flaw(key) {
            Some(severity) => {
                verdicts
                    .broke(&KEY, format!("`_meta` has the key `{}`", brief(key)))
                    .place(key)
                    .severity(severity);
            }
            None => verdicts.held(&KEY),
        }
        if let Some((prefix, _)) = key.split_once('/') {
            verdicts.require(&REVERSE_DNS, !is_forward_domain(prefix), || {
                format!("`_meta` has the prefix `{}/`", brief(prefix))
            });
        } else if let Some(fits) = fits_trace_context(key, value) {
            verdicts.require(&TRACE_CONTEXT, fits, || format!("`{key}` is {}", brief(value)));
        }
    }
}

fn flaw(key: &str) -> Option<Severity> {
    let is_alphanumeric = |it: char| it.is_ascii_alphanumeric();
    let is_label = |label: &str| {
        label.starts_with(|it: char| it.is_ascii_alphabetic())
            && label.ends_with(is_alphanumeric)
            && label.chars().all(|it| is_alphanumeric(it) || it == '-')
    };
    let (has_good_prefix, name) = match key.split_once('/') {
        Some((prefix, name)) => (prefix.split('.').all(is_label), name),
        None => (true, key),
    };
    let has_good_ends =
        name.is_empty() || name.starts_with(is_alphanumeric) && name.ends_with(is_alphanumeric);
    if !has_good_prefix || !has_good_ends {
        return Some(Severity::Fail);
    }
    name.contains(|it| !is_alphanumeric(it) && !"-_.".contains(it)).then_some(Severity::Warn)
}

/// Any word may be a top-level domain, so only endings that mean nothing else count.
fn is_forward_domain(prefix: &str) -> bool {
    let may_be_top_level = |label: &str| {
        label.len() == 2 || ["com", "org", "net", "dev", "app", "edu", "gov"].contains(&label)
    };
    let first = prefix.split('.').next().unwrap_or_default();
    !may_be_top_level(first) && [".com", ".org", ".io"].iter().any(|end| prefix.ends_with(end))
}

/// `None` for any other key.
fn fits_trace_context(key: &str, value: &Value) -> Option<bool> {
    let is_hex = |field: &str, length| {
        field.len() == length && field.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_parent = |text: &str| {
        let fields: Vec<&str> = text.split('-').collect();
        let [version, trace, span, flags, later @ ..] = fields.as_slice() else { return false };
        [(version, 2), (trace, 32), (span, 16), (flags, 2)].iter().all(|(it, n)| is_hex(it, *n))
            && (later.is_empty() || *version != "00")
    };
    let is_pairs = |text: &str| text.split(',').all(|it| it.trim().is_empty() || it.contains('='));
    match key {
        "traceparent" => Some(value.as_str().is_some_and(is_parent)),
        "tracestate" | "baggage" => Some(value.as_str().is_some_and(is_pairs)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grades_keys() {
        for key in ["", "a", "ui/resourceUri", "com.example-1/a_b.c", "com.example/"] {
            assert_eq!(flaw(key), None, "{key}");
        }
        for key in ["_private", "a.", "/a", "1com.example/a", "com..example/a", "a_b/c"] {
            assert_eq!(flaw(key), Some(Severity::Fail), "{key}");
        }
        assert_eq!(flaw("vendor/call/begun"), Some(Severity::Warn));
    }

    #[test]
    fn knows_a_domain_written_forwards() {
        assert!(is_forward_domain("example.com"));
        assert!(!["com.example", "io.socket.io", "vendor"].into_iter().any(is_forward_domain));
    }
}
