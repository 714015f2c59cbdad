//! The latest tool calls of a connection, for the rules that judge one call by others.

use std::cell::OnceCell;

use crate::rules::prelude::*;
use crate::values::samples;
use crate::values::view::View;

const MOST_CALLS: usize = 48;
const LONGEST_REQUEST: usize = 128 << 10;

/// A tool call with its reply.
pub(super) struct Traced {
    pub tool: String,
    pub arguments: Value,
    pub serial: u64,
    /// Whether the call fits the schema.
    pub is_legal: bool,
    /// What it said if it refused, be that only in words.
    pub refusal: Option<String>,
    /// Whether it was marked as a refusal, so that no reading of its words is needed.
    pub is_error: bool,
    /// Whether it gave a final result that is no refusal.
    pub has_worked: bool,
    /// Whether no other call was under way at any time between it and its reply.
    pub is_alone: bool,
    /// Empty unless it has worked.
    pub view: View,
    written: OnceCell<String>,
}

/// Oldest first, in the order of the replies, and without a gap: it starts anew after a call whose
/// reply it has not seen.
#[derive(Default)]
pub(super) struct Trace {
    calls: Vec<Traced>,
    /// The inputs up to this serial were under way together with another.
    shared_until: Option<u64>,
}

impl Trace {
    /// For `Observer::reply`. Says whether this was a tool call, which is now the last of the trace.
    pub(super) fn note(&mut self, sent: &Sent, reply: &Message, conn: &Connection) -> bool {
        self.note_if(sent, reply, conn, |_| true)
    }

    /// Like [`Self::note`], but calls that overlap only empty the trace. That costs `fuzz` nothing.
    pub(super) fn note_alone(&mut self, sent: &Sent, reply: &Message, conn: &Connection) -> bool {
        self.note_if(sent, reply, conn, |is_alone| is_alone)
    }

    pub(super) fn calls(&self) -> &[Traced] {
        &self.calls
    }

    fn note_if(
        &mut self,
        sent: &Sent,
        reply: &Message,
        conn: &Connection,
        is_wanted: fn(bool) -> bool,
    ) -> bool {
        let is_call = |it: &&Arc<Sent>| it.input.method == "tools/call" && it.serial != sent.serial;
        let Some(tool) = sent.input.name().filter(|_| sent.input.requests("tools/call")) else {
            return false;
        };
        let other = conn.ledger.in_flight().rfind(is_call).map(|it| it.serial);
        let is_alone = other.is_none() && self.shared_until < Some(sent.serial);
        self.shared_until = self.shared_until.max(other);
        if !is_wanted(is_alone) || reply.opaque || sent.input.line.len() > LONGEST_REQUEST {
            self.calls.clear();
            return false;
        }
        let previous = conn.ledger.finished().find(is_call).map(|it| it.serial);
        if previous != self.calls.last().map(|it| it.serial) {
            self.calls.clear();
        } else if self.calls.len() == MOST_CALLS {
            self.calls.remove(0);
        }
        let refusal = reply.tool_refusal().map(|said| crate::text::cut(&said, 2_000));
        let result = reply.final_result().filter(|_| refusal.is_none());
        self.calls.push(Traced {
            tool: tool.to_owned(),
            arguments: sent.input.params["arguments"].clone(),
            serial: sent.serial,
            is_legal: sent.is_legal(),
            refusal,
            is_error: reply.is_refusal(),
            has_worked: result.is_some(),
            is_alone,
            view: result.map(View::of).unwrap_or_default(),
            written: OnceCell::new(),
        });
        true
    }
}

impl Traced {
    /// Whether a look shows a sample only after this call. The harness makes one when it is first named.
    pub(super) fn brings_sample<'a>(
        &self,
        earlier: impl Iterator<Item = &'a Self>,
        after: &Self,
    ) -> bool {
        let named = |call: &Self| samples::named_in(call.arguments.to_string().as_bytes());
        let mut own = named(self);
        own.retain(|name| after.view.contains(name));
        for call in earlier.take(if own.is_empty() { 0 } else { MOST_CALLS }) {
            own.retain(|name| !call.view.contains(name) && !named(call).contains(name));
        }
        !own.is_empty()
    }

    /// Whether it is the same tool with the same arguments.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.tool == other.tool && self.arguments == other.arguments
    }

    /// Whether the arguments hold this mark or plain word.
    pub(super) fn was_sent(&self, word: &str) -> bool {
        self.written.get_or_init(|| self.arguments.to_string()).contains(word)
    }

    /// Whether the reply holds a mark that is no echo of the arguments.
    pub(super) fn shows(&self, mark: &str) -> bool {
        self.view.contains(mark) && !self.was_sent(mark)
    }
}
