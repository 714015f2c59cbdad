//! Asking the client for its folders.

use serde_json::{Value, json};

use super::questions::{self, ROOTS};
use super::{Group, Level, Needs, Rule, Section, observer};
use crate::Revision;
use crate::engine::{Lab, Probe};
use crate::judge::{Claim, Form, Input, Message, Observer, Oddness, Peer, Sent, Verdicts, Wants};
use crate::session::Session;

pub(super) const GROUPS: &[Group] = &[Group {
    rules: &[&DECLARED, &UNAVAILABLE, &CHANGED],
    probes: &[
        Probe { name: "a client without roots", rules: &[&DECLARED], run: declare_none },
        Probe { name: "unavailable roots", rules: &[&UNAVAILABLE], run: withhold_roots },
        Probe { name: "changed roots", rules: &[&CHANGED], run: change_roots },
    ],
    observer: Some(observer::<Roots>),
}];

const CHANGE: &str = "notifications/roots/list_changed";
const GUIDELINES: Section = &[(Revision::OLDEST, "client/roots#implementation-guidelines")];
const ASKED: Rule =
    Rule { section: GUIDELINES, needs: Needs::DeedInCall("asked for roots"), ..Rule::ANY };

pub(super) static DECLARED: Rule = Rule {
    id: "roots/declared",
    must_since: Revision::V2025_06_18,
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
    summary: "The server outlives a client that has no roots, or fails to list them.",
    fix: "Handle an empty list and an error, instead of taking the first root.",
    ..ASKED
};

static CHANGED: Rule = Rule {
    id: "roots/changed",
    level: Level::Survival,
    summary: "The server outlives a notice that the client's roots have changed.",
    fix: "Ask for the roots again without blocking the reader, or ignore the notice.",
    until: Revision::NEWEST_LEGACY,
    needs: Needs::Nothing,
    ..ASKED
};

#[derive(Default)]
struct Roots;

impl Observer for Roots {
    fn claim(&self, input: &Input, peer: &Peer) -> Option<Claim> {
        let is_empty = |answer: &Value| answer["roots"].as_array().is_some_and(Vec::is_empty);
        let rule = if input.notifies(CHANGE) {
            &CHANGED
        } else if questions::is_failure(input, peer, ROOTS)
            || questions::answers(input).any(is_empty)
        {
            &UNAVAILABLE
        } else {
            return None;
        };
        let wants = if input.form == Form::Request { Wants::Reply } else { Wants::Survival };
        Some(Claim::new(rule, Oddness::Unusual, wants))
    }

    fn replied(&mut self, sent: &Sent, reply: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        if questions::in_reply(reply).any(|question| question.method == ROOTS) {
            judge(peer.client_capabilities(Some(&sent.input)), verdicts);
        }
    }

    fn requested(&mut self, method: &str, _: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        if method == ROOTS && !peer.revision.is_modern() {
            judge(peer.client_capabilities(None), verdicts);
        }
    }
}

fn judge(capabilities: &Value, verdicts: &mut Verdicts) {
    verdicts.require(&DECLARED, capabilities.get("roots").is_some(), || {
        "the server asked for roots, which the client did not declare".to_owned()
    });
}

fn withhold_roots(lab: &mut Lab<'_>) {
    questions::calls_asking(lab, ROOTS).run(lab, |lab, params| {
        lab.case(|session| {
            session.converse("tools/call", params, |question| {
                (question.method == ROOTS).then(|| json!({"roots": []}))
            })
        });
    });
    questions::fail_each(lab, ROOTS);
}

fn change_roots(lab: &mut Lab<'_>) {
    lab.case(|session| {
        session.notify(CHANGE, Value::Null);
        Ok(())
    });
}

/// For a legacy server that asks as soon as it has shaken hands, outside any call.
fn declare_none(lab: &mut Lab<'_>) {
    let asks_at_once =
        |session: &mut Session| session.sync().map(|()| session.was_asked_unprompted());
    if !lab.revision.is_modern() && lab.case(asks_at_once) == Some(true) {
        lab.alone(|session| session.open_declaring(json!({})));
    }
}
