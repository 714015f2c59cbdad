//! Turns the mismatches of the shape tables into verdicts.

use super::Rule;
use crate::judge::{Input, Message, Peer, Sent, Verdicts};
use crate::shape::{self, Mismatch};

/// Members of every modern result, which the lifecycle rules judge for all methods alike.
const COMMON_MEMBERS: [&str; 3] = ["/resultType", "/ttlMs", "/cacheScope"];

/// Judges the final result of a legal request by the table of its method.
pub(super) fn result(
    rule: &'static Rule,
    sent: &Sent,
    reply: &Message,
    peer: &Peer,
    verdicts: &mut Verdicts,
) {
    if let Some(mismatches) = of_result(sent, reply, peer) {
        judge_result(rule, &sent.input, &mismatches, verdicts);
    }
}

pub(super) fn judge_result(
    rule: &'static Rule,
    input: &Input,
    mismatches: &[Mismatch],
    verdicts: &mut Verdicts,
) {
    match mismatches {
        [] => verdicts.held(rule),
        _ => judge(rule, &format!("the result of {}", input.outline()), mismatches, verdicts),
    }
}

/// `None` where there is nothing to judge.
pub(super) fn of_result(sent: &Sent, reply: &Message, peer: &Peer) -> Option<Vec<Mismatch>> {
    let result = reply.final_result().filter(|result| result.is_object() && sent.is_legal())?;
    let mut mismatches = shape::result(peer.revision, &sent.input.method, result)?;
    mismatches.retain(|mismatch| !COMMON_MEMBERS.contains(&mismatch.pointer.as_str()));
    Some(mismatches)
}

/// `subject` names the value that the pointers lead into.
pub(super) fn judge(
    rule: &'static Rule,
    subject: &str,
    mismatches: &[Mismatch],
    verdicts: &mut Verdicts,
) {
    if mismatches.is_empty() {
        verdicts.held(rule);
    }
    for Mismatch { pointer, expected, seen } in mismatches {
        let message = match pointer.as_str() {
            "" => format!("{subject} is {seen}"),
            _ => format!("in {subject}, `{pointer}` is {seen}"),
        };
        verdicts.broke(rule, message).expected(expected);
    }
}
