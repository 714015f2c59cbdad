//! Picks the refused cases to send again alone. Some SDKs mask what a tool throws, and the judge
//! can lay such an exception only to a call that ran by itself.

use std::collections::HashMap;

use serde_json::Value;

use super::case::{Call, CaseStep};
use crate::explore::refusal_kind;
use crate::judge::Message;
use crate::spec::pointer;
use crate::text::cut;
use crate::text::refusal::says_nothing;

const READ_LENGTH: usize = 200;
/// For each tool, since a refusal may quote data that differs every time.
const MOST_KINDS: usize = 32;

/// By tool, how often each kind of refusal has come in a crowd.
#[derive(Default)]
pub(super) struct Refusals(HashMap<String, HashMap<String, u64>>);

impl Refusals {
    /// Whether `case` should go again for this reply to its `call`. `constants` are the author's.
    pub(super) fn is_new(
        &mut self,
        case: &[CaseStep],
        call: &Call,
        reply: &Message,
        constants: &[Value],
    ) -> bool {
        let Some((tool, said)) = call.operation.tool().zip(reply.tool_refusal()) else {
            return false;
        };
        if !case.iter().all(|it| it.is_unambiguous() && !it.is_limited()) || !call.is_valid() {
            return false;
        }
        let is_masked = says_nothing(&said);
        let mut kind = refusal_kind(&cut(&said, READ_LENGTH), &call.arguments);
        // All masked exceptions read the same, but a constant may lead to one of its own.
        if is_masked
            && let Some(it) = pointer::nodes(&call.arguments).find(|it| constants.contains(it))
        {
            kind += &it.to_string();
        }
        let kinds = self.0.entry(tool.to_owned()).or_default();
        if kinds.len() >= MOST_KINDS && !kinds.contains_key(&kind) {
            return false;
        }
        let count = kinds.entry(kind).or_default();
        *count += 1;
        *count == 1 || is_masked && count.is_power_of_two()
    }
}
