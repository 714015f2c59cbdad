//! Asking the client for its folders.

use super::asking::{self, ROOTS};
use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Roots>(&[
    Probe::new("a client without roots", &[&DECLARED], declare_none),
    Probe::new("unavailable roots", &[&UNAVAILABLE], withhold_roots),
    Probe::new("changed roots", &[&CHANGED], |prober| cases::notify(prober, CHANGE, Value::Null)),
])];

const CHANGE: &str = "notifications/roots/list_changed";
const GUIDELINES: Section = &[(Revision::OLDEST, "client/roots#implementation-guidelines")];
const ASKED: Rule =
    Rule { section: GUIDELINES, needs: Needs::BehaviourInCall("asked for roots"), ..Rule::ANY };

pub(super) static DECLARED: Rule = Rule {
    id: "roots/declared",
    must_since: V2025_06_18,
    section: &[
        (Revision::OLDEST, "basic/lifecycle#operation"),
        (Revision::MODERN, "basic/patterns/mrtr#server-requirements-basic-workflow"),
    ],
    summary: "The server asks for roots only of a client that declares them.",
    fix: "Check the client's capabilities first, and fall back on the server's own settings.",
    ..ASKED
};

static UNAVAILABLE: Rule = Rule {
    id: "roots/unavailable",
    level: Level::Survival,
    summary: "The server keeps running after a client that has no roots, or fails to list them.",
    fix: "Handle an empty list and an error, instead of taking the first root.",
    ..ASKED
};

static CHANGED: Rule = Rule {
    id: "roots/changed",
    level: Level::Survival,
    summary: "The server keeps running after a notice that the client's roots have changed.",
    fix: "Ask for the roots again without blocking the reader, or ignore the notice.",
    until: Revision::NEWEST_LEGACY,
    needs: Needs::Nothing,
    ..ASKED
};

#[derive(Default)]
struct Roots;

impl Observer for Roots {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let is_empty = |answer: &Value| answer["roots"].as_array().is_some_and(Vec::is_empty);
        let rule = if input.notifies(CHANGE) {
            &CHANGED
        } else if asking::is_failure(input, conn, ROOTS) || asking::answers(input).any(is_empty) {
            &UNAVAILABLE
        } else {
            return None;
        };
        Some(asking::claim_answer(rule, input))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if asking::in_reply(reply).any(|question| question.method == ROOTS) {
            judge(Some(&sent.input), conn, verdicts);
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        if call.method == ROOTS && !conn.revision.is_modern() {
            let work = conn.ledger.in_flight().rfind(|sent| !sent.is_marker);
            judge(work.map(|sent| &sent.input), conn, verdicts);
        }
    }
}

/// One helper often asks for every tool, so the request is named and is no subject of the finding.
fn judge(during: Option<&Input>, conn: &Connection, verdicts: &mut Verdicts) {
    verdicts.require(&DECLARED, conn.client_capabilities(during).get("roots").is_some(), || {
        let during = during.map_or(String::new(), |it| format!(", during {}", it.outline()));
        format!("the server asked for roots, which the client did not declare{during}")
    });
}

fn withhold_roots(prober: &mut Prober<'_>) {
    let backlog = asking::calls_asking(prober, ROOTS);
    cases::for_each(prober, backlog, |session, params| {
        session.converse("tools/call", params, |question| {
            (question.method == ROOTS).then(|| json!({"roots": []}))
        })
    });
    asking::fail_each(prober, ROOTS);
}

/// For a legacy server that asks as soon as it has shaken hands, outside any call.
fn declare_none(prober: &mut Prober<'_>) {
    let asks_at_once =
        |session: &mut Session| session.sync().map(|()| session.was_asked_unprompted());
    if !prober.revision.is_modern() && prober.case(asks_at_once) == Some(true) {
        prober.alone(|session| session.open_declaring(json!({})));
    }
}
