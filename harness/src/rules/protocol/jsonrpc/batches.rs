//! Batches, which only one revision has.

use super::sections::MESSAGES;
use crate::rules::prelude::*;

pub(super) const GROUP: Group = Group {
    rules: &[&BATCH, &ILLEGAL_BATCH],
    probes: &[
        Probe { name: "batches", rules: &[&BATCH], run: |prober| cases::send(prober, pair) },
        Probe { name: "illegal batches", rules: &[&ILLEGAL_BATCH], run: illegal },
    ],
    observer: Some(observer::<Batches>),
};

static BATCH: Rule = Rule {
    id: "jsonrpc/batch",
    section: &[(V2025_03_26, "basic#batching")],
    summary: "Each request in a batch is served.",
    fix: "Handle every element of a JSON array as a message of its own, or stop offering 2025-03-26.",
    since: V2025_03_26,
    until: V2025_03_26,
    ..Rule::ANY
};

static ILLEGAL_BATCH: Rule = Rule {
    id: "jsonrpc/illegal-batch",
    level: Level::Survival,
    section: MESSAGES,
    summary: "The server keeps running after an empty batch, and any batch in a revision without them.",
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
                let expects = if known_to_work { Expects::Result } else { Expects::Reply };
                Some(Claim::new(&BATCH, Priority::Unusual, expects))
            }
            _ => None,
        }
    }
}

fn illegal(prober: &mut Prober<'_>) {
    cases::send_each(prober, &["[]", "[null]"]);
    if !prober.revision.has_batches() {
        cases::send(prober, pair);
    }
}

fn pair(session: &mut Session) -> String {
    format!("[{},{}]", cases::harmless_line(session), cases::harmless_line(session))
}
