//! Cases from the user's transcripts and from `assay.toml`.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::case::{Call, Case, CaseStep, Recorded};
use super::corpus::Corpus;
use super::feedback::MOST_STEPS;
use super::operation::{Operation, OperationKind, Slot};
use crate::probe::Plan;
use crate::text::secrets::Secrets;
use crate::transcript::{Captured, RecordedCall, Transcript};
use crate::values::generate::sanitized;

/// A recording is cut into cases of this many calls, and the earlier ones whose replies they use.
const RECORDED_STEPS: usize = 8;
const MOST_EARLIER_STEPS: usize = 24;

/// The calls in the transcripts and the examples of the configuration, as far as they may be made.
pub(super) fn cases(
    plan: &Plan,
    transcripts: &[Transcript],
    operations: &[Arc<Operation>],
) -> Vec<Case> {
    let secrets = plan.target.secrets();
    let mut cases: Vec<Case> = Vec::new();
    // Its ids and names may be those of real data.
    for transcript in transcripts.iter().filter(|it| plan.is_confined() || !it.sandbox) {
        cases.extend(cut(transcript, RECORDED_STEPS, operations, &secrets));
    }
    for (name, tool) in &plan.config.tools {
        let Some(operation) = callable(operations, "tools/call", name) else { continue };
        let calls =
            tool.examples.iter().filter_map(|it| safe(operation, &Value::Object(it.clone())));
        cases.extend(calls.map(|arguments| vec![CaseStep::Call(Call::new(operation, arguments))]));
    }
    cases
}

/// The cases of the corpus. None that a run has put there is cut.
pub(super) fn kept(plan: &Plan, corpus: &Corpus, operations: &[Arc<Operation>]) -> Vec<Case> {
    let secrets = plan.target.secrets();
    corpus.transcripts(plan).flat_map(|it| cut(it, MOST_STEPS, operations, &secrets)).collect()
}

fn cut(
    transcript: &Transcript,
    length: usize,
    all: &[Arc<Operation>],
    secrets: &Secrets,
) -> Vec<Case> {
    let calls = transcript.calls().into_iter().filter_map(|recorded| {
        call(callable(all, &recorded.method, &recorded.name)?, recorded, secrets)
    });
    let calls: Vec<_> = calls.collect();
    let case = |start| {
        let positions = with_sources(&calls, (start..calls.len()).take(length));
        positions.into_iter().map(|at| CaseStep::Call(calls[at].clone())).collect()
    };
    (0..calls.len()).step_by(length).map(case).collect()
}

impl Recorded {
    /// The arguments of `call`, with each blank filled in that has a value by now. `None` if one
    /// has not and the call could change real data, since a made-up id could be that of such data.
    pub(super) fn filled(
        &self,
        call: &Call,
        secrets: &Secrets,
        captured: &Captured,
    ) -> Option<Value> {
        let mut arguments = call.arguments.clone();
        let (given, blanks) = arguments_of(&self.request, secrets, captured);
        if call.operation.aims.is_some() && !blanks.is_empty() {
            return None;
        }
        for at in self.places.iter().filter(|at| !blanks.contains(at)) {
            if let Some((value, place)) = given.pointer(at).zip(arguments.pointer_mut(at)) {
                place.clone_from(value);
            }
        }
        safe(&call.operation, &arguments)
    }
}

/// Until a blank is filled in, it holds the plainest value for its place.
fn call(operation: &Arc<Operation>, request: RecordedCall, secrets: &Secrets) -> Option<Call> {
    let (mut arguments, places) = arguments_of(&request, &Secrets::default(), &Captured::new());
    for at in &places {
        if let Some((place, plain)) = arguments.pointer_mut(at).zip(operation.full.pointer(at)) {
            place.clone_from(plain);
        }
    }
    let (captures, has_secret) =
        (request.captures.clone(), !request.secret_places(secrets).is_empty());
    let recorded = (!places.is_empty()).then(|| Arc::new(Recorded { request, places, has_secret }));
    Some(Call { recorded, captures, ..Call::new(operation, safe(operation, &arguments)?) })
}

/// The arguments, and the pointers of those whose values are missing.
fn arguments_of(
    call: &RecordedCall,
    secrets: &Secrets,
    captured: &Captured,
) -> (Value, Vec<String>) {
    let (params, blanks) = call.params(secrets, captured);
    let blanks = blanks.iter().filter_map(|at| at.strip_prefix("/arguments").map(str::to_owned));
    (params["arguments"].clone(), blanks.collect())
}

/// `positions`, and those of the earlier calls whose replies they need.
fn with_sources(calls: &[Call], positions: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    let mut unvisited: Vec<usize> = positions.collect();
    let mut all: BTreeSet<usize> = unvisited.iter().copied().collect();
    while let Some(position) = unvisited.pop() {
        let Some(recorded) = &calls[position].recorded else { continue };
        for (name, _) in recorded.request.captures_used() {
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

/// `None` if generated arguments would have to stand in, and could be aimed at real data.
fn safe(operation: &Operation, arguments: &Value) -> Option<Value> {
    let safe = sanitized(&operation.schema, arguments, &operation.full).filter(Value::is_object);
    let mut arguments =
        safe.or_else(|| operation.aims.is_none().then(|| operation.minimal.clone()))?;
    operation.shorten(&mut arguments);
    Some(arguments)
}
