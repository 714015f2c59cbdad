//! Batches, which only one revision has.

use serde_json::json;

use super::MESSAGES;
use crate::Revision::V2025_03_26;
use crate::engine::{Lab, Probe};
use crate::judge::{Claim, Form, Input, Observer, Oddness, Peer, Wants};
use crate::rules::{Group, Level, Rule, observer};
use crate::session::{Flow, Session};

pub(super) const GROUP: Group = Group {
    rules: &[&BATCH, &ILLEGAL_BATCH],
    probes: &[
        Probe { name: "batches", rules: &[&BATCH], run: |lab| _ = lab.case(send_pair) },
        Probe { name: "illegal batches", rules: &[&ILLEGAL_BATCH], run: illegal },
    ],
    observer: Some(observer::<Batches>),
};

static BATCH: Rule = Rule {
    id: "jsonrpc/batch",
    section: &[(V2025_03_26, "basic#batching")],
    summary: "Each request in a batch is served.",
    fix: "Handle every element of an array as a message, or stop offering 2025-03-26.",
    since: V2025_03_26,
    until: V2025_03_26,
    ..Rule::ANY
};

static ILLEGAL_BATCH: Rule = Rule {
    id: "jsonrpc/illegal-batch",
    level: Level::Survival,
    section: MESSAGES,
    summary: "The server outlives an empty batch, and any batch in a revision without them.",
    fix: "Answer an array that cannot be served with error -32600.",
    ..Rule::ANY
};

#[derive(Default)]
struct Batches;

impl Observer for Batches {
    fn claim(&self, input: &Input, peer: &Peer) -> Option<Claim> {
        match input.form {
            Form::IllegalBatch => {
                Some(Claim::new(&ILLEGAL_BATCH, Oddness::Malformed, Wants::Survival))
            }
            Form::Request if input.delivery.batched => {
                let known_to_work =
                    peer.offer.marker == Some(input.method.as_str()) && input.params.is_null();
                Some(Claim::new(
                    &BATCH,
                    Oddness::Unusual,
                    if known_to_work { Wants::Result } else { Wants::Reply },
                ))
            }
            _ => None,
        }
    }
}

fn illegal(lab: &mut Lab<'_>) {
    for line in ["[]", "[null]"] {
        lab.case(|session| {
            session.send(line);
            Ok(())
        });
    }
    if !lab.revision.has_batches() {
        lab.case(send_pair);
    }
}

fn send_pair(session: &mut Session) -> Flow {
    let requests = [session.fresh_id(), session.fresh_id()]
        .map(|id| session.request_line(&id, session.harmless_method(), json!({})));
    session.send(&format!("[{}]", requests.join(",")));
    Ok(())
}
