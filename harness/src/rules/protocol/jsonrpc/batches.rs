//! Batches, which only one revision has.

use serde_json::json;

use super::sections::MESSAGES;
use crate::Revision::V2025_03_26;
use crate::judge::{Claim, Connection, Expects, Form, Input, Observer, Priority};
use crate::probe::{Probe, Prober};
use crate::rules::{Group, Level, Rule, observer};
use crate::session::{Session, SessionResult};

pub(super) const GROUP: Group = Group {
    rules: &[&BATCH, &ILLEGAL_BATCH],
    probes: &[
        Probe { name: "batches", rules: &[&BATCH], run: |prober| _ = prober.case(send_pair) },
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
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        match input.form {
            Form::IllegalBatch => {
                Some(Claim::new(&ILLEGAL_BATCH, Priority::Malformed, Expects::Survival))
            }
            Form::Request if input.delivery.batched => {
                let known_to_work =
                    conn.catalog.marker == Some(input.method.as_str()) && input.params.is_null();
                Some(Claim::new(
                    &BATCH,
                    Priority::Unusual,
                    if known_to_work { Expects::Result } else { Expects::Reply },
                ))
            }
            _ => None,
        }
    }
}

fn illegal(prober: &mut Prober<'_>) {
    for line in ["[]", "[null]"] {
        prober.case(|session| {
            session.send(line);
            Ok(())
        });
    }
    if !prober.revision.has_batches() {
        prober.case(send_pair);
    }
}

fn send_pair(session: &mut Session) -> SessionResult {
    let requests = [session.fresh_id(), session.fresh_id()]
        .map(|id| session.request_line(&id, session.harmless_method(), json!({})));
    session.send(&format!("[{}]", requests.join(",")));
    Ok(())
}
