//! A call, where its values came from, and the calls that lead up to it.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::judge::Message;
use crate::spec::pointer;
use crate::values::nested;

/// Counts the calls that an explorer has observed. In a [`Sequence`] it is the index of a step.
pub(crate) type CallId = usize;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Call {
    pub tool: String,
    /// Paths start with `{workspace}`.
    pub arguments: Value,
    pub links: Vec<Link>,
}

/// A part of the arguments that an earlier reply supplied.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Link {
    /// Into the arguments.
    pub pointer: String,
    /// The bytes of the string there, if the value is only a part of it.
    pub span: Option<Range<usize>>,
    pub from: CallId,
    pub place: Place,
}

/// Where a value stands in a reply.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    /// Into the whole message, as in `/result/content/0/text/{json}/id`.
    pub pointer: String,
    /// The bytes of the string there, if the value stands in prose.
    pub span: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Worked,
    Refused,
    /// No reply came.
    Unfinished,
}

/// Calls that need nothing but a fresh process. The last is the one that they lead up to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sequence {
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub call: Call,
    /// What it drew when it was explored. `None` for a call that has not been answered.
    pub reply: Option<Arc<Message>>,
}

impl Call {
    pub(crate) fn new(tool: &str, arguments: Value) -> Self {
        Self { tool: tool.to_owned(), arguments, ..Self::default() }
    }

    pub(crate) fn params(&self) -> Value {
        json!({"name": self.tool, "arguments": self.arguments})
    }
}

impl Sequence {
    /// The call of step `index` for a new run, in which the earlier steps drew `replies`. Its links
    /// say where each value stands now. One that cannot be found keeps its old value and no link.
    pub(crate) fn rebound(&self, index: usize, replies: &[Option<Arc<Message>>]) -> Option<Call> {
        let mut call = self.steps.get(index)?.call.clone();
        let mut links = std::mem::take(&mut call.links);
        links.retain(|link| {
            let reply = replies.get(link.from).and_then(Option::as_ref);
            let value = reply.and_then(|reply| nested::get(&reply.value, &link.place.pointer));
            value.is_some() && pointer::set(&mut call.arguments, &link.pointer, value).is_some()
        });
        Some(Call { links, ..call })
    }
}
