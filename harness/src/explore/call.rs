//! A call, where its values came from, and the calls that lead up to it.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::judge::Message;
use crate::text::text_of;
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
    /// Into the whole reply, as in `/result/content/0/text/{json}/id`.
    pub source: String,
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

/// How far the explorer got with one tool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub calls: usize,
    pub succeeded: usize,

    /// The argument for which this run created nothing, if the tool was held back to spare data.
    /// It is empty for a tool that destroys without being told what.
    pub spared: Option<String>,
}

/// A value from one tool made a call to another succeed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Feed {
    pub from: String,
    pub to: String,
    /// The name of the argument of `to`.
    pub argument: String,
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
    /// The call of step `index` for a new run, in which the earlier steps drew `replies`. A value
    /// that cannot be found in them keeps its old value and loses its link.
    pub(crate) fn rebound(&self, index: usize, replies: &[Option<Arc<Message>>]) -> Option<Call> {
        let mut call = self.steps.get(index)?.call.clone();
        let mut links = std::mem::take(&mut call.links);
        links.retain_mut(|link| link.rebind(&mut call.arguments, replies).is_some());
        Some(Call { links, ..call })
    }
}

impl Link {
    fn rebind(&mut self, arguments: &mut Value, replies: &[Option<Arc<Message>>]) -> Option<()> {
        let new = nested::get(&replies.get(self.from)?.as_ref()?.value, &self.source)?;
        let text = (new.is_string() || new.is_number()).then(|| text_of(&new))?;
        match (arguments.pointer_mut(&self.pointer)?, &mut self.span) {
            (Value::String(old), Some(span)) => {
                old.get(span.clone())?;
                old.replace_range(span.clone(), &text);
                span.end = span.start + text.len();
            }
            (Value::String(old), None) => *old = text,
            (old, _) => *old = Value::Number(text.parse().ok()?),
        }
        Some(())
    }
}
