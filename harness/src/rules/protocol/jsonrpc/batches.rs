//! Batches, which only one revision has.

use super::sections::MESSAGES;
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Batches>(&[
    Probe::new("batches", &[&BATCH], |prober| cases::send(prober, pair)),
    Probe::new("illegal batches", &[&ILLEGAL_BATCH], illegal),
]);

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
    section: MESSAGES,
    summary: "The server keeps running after an empty batch, and any batch in a revision without them.",
    fix: "Answer an array that cannot be served with error -32600.",
    ..Rule::SURVIVAL
};

#[derive(Default)]
struct Batches;

impl Observer for Batches {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        match input.form {
            Form::IllegalBatch => Some(Claim::survival(&ILLEGAL_BATCH, Priority::Malformed)),
            Form::Request if input.delivery.batched => {
                let known_to_work =
                    conn.catalog.marker == Some(input.method.as_str()) && input.params.is_null();
                let expects = if known_to_work { Expects::Result } else { Expects::Reply };
                Some(Claim::new(&BATCH, Priority::Unusual, expects).described("in a batch"))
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
