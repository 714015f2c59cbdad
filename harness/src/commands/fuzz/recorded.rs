//! Cases from the user's transcripts and from `assay.toml`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use mcp_assay_wire::Id;
use serde_json::Value;

use super::case::{Borrow, Call, Case, CaseStep, RecordedRequest};
use super::operation::{Operation, OperationKind, Slot};
use crate::probe::Plan;
use crate::spec::pointer;
use crate::text::secrets::Secrets;
use crate::transcript::{self, Template, Transcript};
use crate::values::generate::sanitized;

/// A recording is cut into cases of this many calls, and the earlier ones whose replies they use.
const RECORDED_STEPS: usize = 8;
const MOST_EARLIER_STEPS: usize = 24;

/// The values that replies have given so far in a case, by name.
pub(super) type Captured = HashMap<String, Value>;

/// The calls in the transcripts and the examples of the configuration, as far as they may be made.
pub(super) fn cases(
    plan: &Plan,
    transcripts: &[Transcript],
    operations: &[Arc<Operation>],
) -> Vec<Case> {
    let secrets = plan.target.secrets();
    let mut cases: Vec<Case> = Vec::new();
    for transcript in transcripts {
        let calls = calls_in(transcript, operations, &secrets);
        for start in (0..calls.len()).step_by(RECORDED_STEPS) {
            let positions = with_sources(&calls, (start..calls.len()).take(RECORDED_STEPS));
            cases.push(positions.into_iter().map(|at| CaseStep::Call(calls[at].clone())).collect());
        }
    }
    for (name, tool) in &plan.config.tools {
        let Some(operation) = callable(operations, "tools/call", name) else { continue };
        let calls = tool.examples.iter().map(|it| safe(operation, &Value::Object(it.clone())));
        cases.extend(calls.map(|arguments| vec![CaseStep::Call(Call::new(operation, arguments))]));
    }
    cases
}

impl RecordedRequest {
    /// Each capture that the arguments use, with the pointer of an argument that holds it.
    pub(super) fn captures_used(&self) -> Vec<(String, String)> {
        let arguments = |name: &String, digit: u8| {
            let captured = Captured::from([(name.clone(), digit.into())]);
            let message = read(&self.line, &Secrets::default(), &captured, "1").unwrap_or_default();
            message["params"]["arguments"].clone()
        };
        let used = self.line.uses().into_iter().flat_map(|name| {
            let places = differences(&arguments(&name, 1), &arguments(&name, 2), "");
            places.into_iter().map(move |place| (name.clone(), place))
        });
        used.collect()
    }

    /// The arguments of `call`, with each blank filled in that has a value by now.
    pub(super) fn filled(&self, call: &Call, secrets: &Secrets, captured: &Captured) -> Value {
        let mut arguments = call.arguments.clone();
        let Some([one, other]) = readings(&self.line, secrets, captured) else { return arguments };
        for at in &self.places {
            if let (Some(value), Some(place)) = (one.pointer(at), arguments.pointer_mut(at))
                && other.pointer(at) == Some(value)
            {
                *place = value.clone();
            }
        }
        safe(&call.operation, &arguments)
    }
}

fn calls_in(
    transcript: &Transcript,
    operations: &[Arc<Operation>],
    secrets: &Secrets,
) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    let mut position_of = HashMap::new();
    for step in &transcript.steps {
        match step {
            transcript::Step::Send(line) => {
                let message = read(line, secrets, &Captured::new(), "1").unwrap_or_default();
                let Some(method) = message["method"].as_str() else { continue };
                let name = message["params"]["name"].as_str().unwrap_or_default();
                let call =
                    callable(operations, method, name).and_then(|it| call(it, line, secrets));
                let id = Id::from_json(&message["id"].to_string());
                position_of.insert(id, call.is_some().then_some(calls.len()));
                calls.extend(call);
            }
            transcript::Step::Expect(reply) | transcript::Step::Await(reply) => {
                if let Some(position) = reply.reply_to().and_then(|id| *position_of.get(&id)?) {
                    calls[position].captures.extend(reply.capture_places());
                }
            }
            _ => {}
        }
    }
    calls
}

/// Until a blank is filled in, it holds the plainest value for its place.
fn call(operation: &Arc<Operation>, line: &Template, secrets: &Secrets) -> Option<Call> {
    let [mut arguments, other] = readings(line, &Secrets::default(), &Captured::new())?;
    let has_secret = readings(line, secrets, &Captured::new())?[0] != arguments;
    let places = differences(&arguments, &other, "");
    for at in &places {
        if let (Some(place), Some(plain)) = (arguments.pointer_mut(at), operation.full.pointer(at))
        {
            *place = plain.clone();
        }
    }
    let recorded =
        (!places.is_empty()).then(|| RecordedRequest { line: line.clone(), places, has_secret });
    let borrow = recorded.map(Arc::new).map(Borrow::Recorded);
    Some(Call { borrow, ..Call::new(operation, safe(operation, &arguments)) })
}

/// `positions`, and those of the earlier calls whose replies they need.
fn with_sources(calls: &[Call], positions: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    let mut unvisited: Vec<usize> = positions.collect();
    let mut all: BTreeSet<usize> = unvisited.iter().copied().collect();
    while let Some(position) = unvisited.pop() {
        let Some(Borrow::Recorded(recorded)) = &calls[position].borrow else { continue };
        for name in recorded.line.uses() {
            let gives = |call: &Call| call.captures.iter().any(|(own, _)| *own == name);
            if let Some(source) = calls[..position].iter().rposition(gives)
                && all.len() < RECORDED_STEPS + MOST_EARLIER_STEPS
                && all.insert(source)
            {
                unvisited.push(source);
            }
        }
    }
    all
}

fn callable<'a>(all: &'a [Arc<Operation>], method: &str, name: &str) -> Option<&'a Arc<Operation>> {
    all.iter().find(|operation| {
        (operation.slot, operation.kind) == (Slot::Arguments, OperationKind::Usual)
            && (operation.method.as_str(), operation.label()) == (method, name)
    })
}

fn safe(operation: &Operation, arguments: &Value) -> Value {
    let safe = sanitized(&operation.schema, arguments, &operation.full).filter(Value::is_object);
    let mut arguments = safe.unwrap_or_else(|| operation.minimal.clone());
    operation.shorten(&mut arguments);
    arguments
}

/// The arguments in `line`, read with two stand-ins. They differ wherever a value is missing.
fn readings(line: &Template, secrets: &Secrets, captured: &Captured) -> Option<[Value; 2]> {
    let arguments = |stand_in| {
        let message = read(line, secrets, captured, stand_in)?;
        Some(message["params"]["arguments"].clone())
    };
    Some([arguments("1")?, arguments("2")?])
}

/// A digit is JSON both between quotes and outside them, so it can stand in for any placeholder.
fn read(line: &Template, secrets: &Secrets, captured: &Captured, digit: &str) -> Option<Value> {
    serde_json::from_slice(&line.sketch(secrets, captured, digit)).ok()
}

fn differences(one: &Value, other: &Value, at: &str) -> Vec<String> {
    match (one, other) {
        _ if one == other => Vec::new(),
        (Value::Object(members), Value::Object(others)) if members.keys().eq(others.keys()) => {
            let below = |(name, member): (&String, _)| {
                differences(member, &other[name], &pointer::child(at, name))
            };
            members.iter().flat_map(below).collect()
        }
        (Value::Array(items), Value::Array(_)) => {
            let below = |(index, item)| differences(item, &other[index], &format!("{at}/{index}"));
            items.iter().enumerate().flat_map(below).collect()
        }
        _ => vec![at.to_owned()],
    }
}
