//! A case: what to send, in a form that can be changed, shrunk and sent to any process.

use std::sync::Arc;

use mcp_assay_wire::Id;
use serde_json::Value;

use super::operation::{Operation, OperationKind};
use crate::Revision;
use crate::explore::{self, Sequence};
use crate::judge::{Delivery, Form, Input};
use crate::session::Session;
use crate::spec::client::envelope;
use crate::spec::pointer::strings;
use crate::transcript::RecordedCall;

/// Strings that stand for JSON which no `Value` holds.
pub(super) const EXTREMES: [&str; 3] = ["{raw surrogate}", "{raw infinity}", "{raw depth}"];
/// Past the recursion limit of common parsers, and the stack of those that have none.
const DEPTH: usize = 20_000;

/// Each step waits for the one before it.
pub(super) type Case = Vec<CaseStep>;

#[derive(Clone)]
pub(super) enum CaseStep {
    Call(Call),
    /// Bytes that are no request or notification, without their newline.
    Line(Vec<u8>),
}

#[derive(Clone)]
pub(super) struct Call {
    pub operation: Arc<Operation>,
    pub arguments: Value,
    pub mutation: Option<Mutation>,
    pub explored: Option<Explored>,
    pub recorded: Option<Arc<Recorded>>,
    /// The values in its reply that later steps use: each name, and a pointer into the reply.
    pub captures: Vec<(String, String)>,
}

/// One departure from what a plain client would send.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Mutation {
    /// Sets the member at this path of the message, or removes it.
    Member(&'static [&'static str], Option<Value>),
    Id(IdForm),
    Batched,
    Spaced,
    /// Asks for progress and logs.
    Watched,
    Cancelled,
    /// Answers the server's question with this `result` or `error`.
    Answer(&'static str, Value),
    /// Fills in the server's form with values from this seed.
    Form(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum IdForm {
    Text,
    Escaped,
    NonAscii,
    Negative,
    Wide,
}

/// A call that the explorer chose, after the calls that it depends on.
pub(super) struct Chain {
    pub sequence: Sequence,
    /// For each step, unless it may not be sent again.
    pub operations: Vec<Option<Arc<Operation>>>,
    /// The last step as the explorer knows it.
    pub planned: explore::Call,
}

/// The step of a chain that a call was made from.
#[derive(Clone)]
pub(super) struct Explored {
    pub chain: Arc<Chain>,
    pub index: usize,
}

/// A recorded request with placeholders among its arguments.
pub(super) struct Recorded {
    pub request: RecordedCall,
    /// The pointers of the arguments that hold them.
    pub places: Vec<String>,
    /// Whether one stands for a variable, whose value must never be sent in part.
    pub has_secret: bool,
}

impl CaseStep {
    pub(super) fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            Self::Line(_) => None,
        }
    }

    pub(super) fn is_limited(&self) -> bool {
        self.call().is_some_and(|call| call.operation.kind == OperationKind::Limited)
    }

    pub(super) fn cancels(&self) -> bool {
        self.call().is_some_and(|call| call.mutation == Some(Mutation::Cancelled))
    }

    /// Whether the judge can match its reply beyond doubt, whatever else is in flight.
    pub(super) fn is_unambiguous(&self) -> bool {
        self.call().is_some_and(|call| {
            matches!(call.mutation, None | Some(Mutation::Watched | Mutation::Form(_)))
                && !matches!(
                    call.operation.kind,
                    OperationKind::Stateful | OperationKind::Notification
                )
                && !is_extreme(&call.arguments)
        })
    }
}

impl Call {
    pub(super) fn new(operation: &Arc<Operation>, mut arguments: Value) -> Self {
        operation.shorten(&mut arguments);
        let operation = Arc::clone(operation);
        Self {
            operation,
            arguments,
            mutation: None,
            explored: None,
            recorded: None,
            captures: Vec::new(),
        }
    }

    pub(super) fn borrows_secret(&self) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| recorded.has_secret)
    }

    pub(super) fn is_valid(&self) -> bool {
        self.operation.schema.accepts(&self.arguments) && !is_extreme(&self.arguments)
    }

    /// The message with these params, and the id under which a reply may come.
    pub(super) fn line(&self, session: &mut Session, params: &mut Value) -> (String, Id) {
        let method = &self.operation.method;
        let mut id = session.fresh_id();
        match &self.mutation {
            Some(Mutation::Id(form)) => id = form.of(&id),
            Some(Mutation::Watched) => {
                params["_meta"]["progressToken"] = format!("progress-{id}").into();
                if session.revision().is_modern() {
                    params["_meta"][crate::spec::protocol::meta::LOG_LEVEL] = "debug".into();
                }
            }
            _ => {}
        }
        let own_id = (self.operation.kind != OperationKind::Notification).then_some(&id);
        let has_none = params.as_object().is_some_and(serde_json::Map::is_empty);
        let line = envelope(own_id, method, if has_none { &Value::Null } else { &*params });
        let line = match &self.mutation {
            Some(Mutation::Member(path, value)) => with_member(&line, path, value.clone()),
            Some(Mutation::Batched) => format!("[{line}]"),
            Some(Mutation::Spaced) => format!(" \t{line}\r"),
            _ => line,
        };
        (with_extremes(line), id)
    }
}

impl IdForm {
    pub(super) const ALL: [Self; 5] =
        [Self::Text, Self::Escaped, Self::NonAscii, Self::Negative, Self::Wide];

    /// An id that is as unique as `number`.
    fn of(self, number: &Id) -> Id {
        Id::from_json(&match self {
            Self::Text => format!(r#""request-{number}""#),
            Self::Escaped => format!(r#""\"\\\n{number}""#),
            Self::NonAscii => format!(r#""é😀{number}""#),
            Self::Negative => format!("-{number}"),
            Self::Wide => format!("1{:0>12}", number.as_written()),
        })
    }
}

pub(super) fn all_unambiguous(window: &[Case]) -> bool {
    window.iter().flatten().all(CaseStep::is_unambiguous)
}

/// How the judge will classify a line. Of a batch, any message in it counts.
pub(super) fn form_of(line: &[u8], revision: Revision) -> Form {
    let inputs = Input::read(line, Delivery::default(), revision);
    let telling = inputs.iter().find(|input| input.is_well_formed()).or(inputs.first());
    telling.map_or(Form::Blank, |input| input.form)
}

/// Writes out the stand-ins of [`EXTREMES`].
pub(super) fn with_extremes(line: String) -> String {
    if !line.contains("{raw ") {
        return line;
    }
    let written = [r#""\ud800""#, "1e999", &("[".repeat(DEPTH) + &"]".repeat(DEPTH))];
    let pairs = EXTREMES.iter().zip(written);
    pairs.fold(line, |line, (stand_in, json)| line.replace(&format!("\"{stand_in}\""), json))
}

/// Whether a parser may stop at its limits before it has read the id.
pub(super) fn is_extreme(value: &Value) -> bool {
    strings(value).any(|text| text.len() > 30_000 || EXTREMES.contains(&text))
}

fn with_member(line: &str, path: &[&str], value: Option<Value>) -> String {
    let mut message: Value = serde_json::from_str(line).unwrap_or_default();
    let Some((last, parents)) = path.split_last() else { return line.to_owned() };
    let parent = parents.iter().try_fold(&mut message, |parent, name| {
        Some(parent.as_object_mut()?.entry(*name).or_insert(Value::Object(Default::default())))
    });
    if let Some(Value::Object(members)) = parent {
        match value {
            Some(value) => members.insert((*last).to_owned(), value),
            None => members.remove(*last),
        };
    }
    message.to_string()
}
