//! Decides what to send next. It builds on inputs that drew a new kind of reply, since a server
//! seen from outside gives no other sign of coverage.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::case::{Borrow, Call, Case, CaseStep, EXTREMES, Mutation};
use super::mutate;
use super::operation::{Operation, OperationKind, Slot};
use crate::Revision;
use crate::judge::Message;
use crate::spec::protocol::{self, MADE_UP, meta};
use crate::values::generate::{self, Generator};

/// How many calls a tool gets that may reach a paid service.
const LIMITED_CALLS: usize = 3;
/// Bounds on what is remembered of one operation, since replies may be endlessly new.
const KEPT: usize = 48;
const KINDS: usize = 512;
/// The damaged lines take their ids from here up, clear of a session's own.
const FIRST_LINE_ID: u32 = 500_000_000;

/// What a window of cases may hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mix {
    /// Arguments that fit their schema.
    Valid,
    /// Also arguments that just miss it, sequences and changes to what was kept.
    Mutated,
    /// Also mutated envelopes, cancellations and broken lines.
    Malformed,
}

pub(super) struct CaseGenerator {
    pub operations: Vec<Arc<Operation>>,
    revision: Revision,
    rng: Rng,
    generator: Generator,
    /// Each operation's position, as often as its weight.
    weighted: Vec<usize>,
    corpora: Vec<Corpus>,
    recorded: Vec<Case>,
}

#[derive(Clone, Default)]
struct Corpus {
    kinds: HashSet<u64>,
    kept: Vec<Value>,
}

impl CaseGenerator {
    pub(super) fn new(
        operations: Vec<Arc<Operation>>,
        recorded: Vec<Case>,
        revision: Revision,
        seed: u64,
    ) -> Self {
        let weighted = operations.iter().enumerate();
        let weighted =
            weighted.flat_map(|(position, operation)| vec![position; operation.weight as usize]);
        Self {
            revision,
            rng: Rng::with_seed(seed),
            generator: Generator::new(!seed),
            weighted: weighted.collect(),
            corpora: vec![Corpus::default(); operations.len()],
            recorded,
            operations,
        }
    }

    /// The plainest case of each kind, so that a fault is first met where nothing else is odd.
    pub(super) fn opening(&mut self, with_limited: bool) -> Vec<Case> {
        let (mut first, mut rest) = (Vec::new(), Vec::new());
        for operation in &self.operations {
            let mut plain = vec![operation.minimal.clone(), operation.full.clone()];
            plain.dedup();
            if operation.kind == OperationKind::Limited {
                plain.extend(self.generator.for_tool(operation.label()).varied(&operation.schema));
                plain.truncate(if with_limited { LIMITED_CALLS } else { 0 });
            }
            // On a slow server the time may end early, and the author's own code comes first.
            let is_first = operation.name.is_some() || operation.slot == Slot::Meta;
            let cases = plain.into_iter().map(|it| vec![CaseStep::Call(Call::new(operation, it))]);
            if is_first { first.extend(cases) } else { rest.extend(cases) }
        }
        let lines = mutate::PLAINEST_LINES.map(|line| vec![CaseStep::Line(line.to_vec())]);
        first.into_iter().chain(self.recorded.clone()).chain(rest).chain(lines).collect()
    }

    pub(super) fn next_case(&mut self, mix: Mix) -> Option<Case> {
        let roll = self.rng.u8(..16);
        let mut call = match (mix, roll) {
            (Mix::Malformed, 0..=3) => return self.line(),
            (Mix::Malformed, 4..=6) => self.valid(0)?,
            (Mix::Mutated, 0) if !self.recorded.is_empty() => return self.changed_recording(),
            (Mix::Mutated, 1) => return self.sequence(),
            (Mix::Mutated, 2..=5) => self.nearly_valid()?,
            (Mix::Mutated, 6..=8) => self.changed_corpus_entry()?,
            _ => self.operation().and_then(|position| self.valid(position))?,
        };
        if mix == Mix::Malformed {
            if self.rng.u8(..12) == 0 {
                self.set_open_place(&mut call, |rng, _| Some((*rng.choice(&EXTREMES)?).into()));
            } else {
                call.mutation = mutate::mutation(&mut self.rng, &call.operation, self.revision);
            }
        } else if roll == 15 && protocol::does_work(&call.operation.method) {
            call.mutation = Some(mutate::legal_mutation(&mut self.rng));
        }
        call.operation.shorten(&mut call.arguments);
        let step = CaseStep::Call(call);
        (mix == Mix::Malformed || step.is_unambiguous()).then(|| vec![step])
    }

    /// Keeps the arguments of `call` if its reply is of a new kind.
    pub(super) fn learn(&mut self, call: &Call, reply: &Message) {
        let position = self.operations.iter().position(|own| Arc::ptr_eq(own, &call.operation));
        let Some(corpus) = position.map(|position| &mut self.corpora[position]) else { return };
        let may_keep = call.mutation.is_none() && corpus.kinds.len() < KINDS;
        if may_keep && corpus.kinds.insert(kind_of(reply)) {
            if corpus.kept.len() == KEPT {
                corpus.kept.swap_remove(self.rng.usize(..KEPT));
            }
            corpus.kept.push(call.arguments.clone());
        }
    }

    fn operation(&mut self) -> Option<usize> {
        self.rng.choice(&self.weighted).copied()
    }

    fn valid(&mut self, position: usize) -> Option<Call> {
        let operation = self.operations.get(position)?;
        let arguments = self.generator.for_tool(operation.label()).varied(&operation.schema);
        Some(Call::new(operation, arguments.filter(Value::is_object)?))
    }

    fn nearly_valid(&mut self) -> Option<Call> {
        let position = self.operation()?;
        let operation = &self.operations[position];
        // The params of these hold names, and only a mutation may change a name.
        if operation.kind == OperationKind::Unknown || operation.slot == Slot::Template {
            return None;
        }
        let arguments = self.generator.for_tool(operation.label()).nearly_valid(&operation.schema);
        let arguments = arguments
            .filter(|arguments| arguments.is_object() && keeps_request_id(operation, arguments));
        Some(Call::new(operation, arguments?))
    }

    fn changed_corpus_entry(&mut self) -> Option<Call> {
        let position = self.operation()?;
        let kept = self.rng.choice(&self.corpora[position].kept)?;
        let mut call = Call::new(&self.operations[position], kept.clone());
        self.change(&mut call);
        Some(call)
    }

    fn changed_recording(&mut self) -> Option<Case> {
        let mut case = self.rng.choice(&self.recorded)?.clone();
        let (one, other) = (self.rng.usize(..case.len()), self.rng.usize(..case.len()));
        match (self.rng.u8(..6), &mut case[one]) {
            (0, _) => case.swap(one, other),
            (1, _) => case.insert(other, case[one].clone()),
            (2, _) if one != other => drop(case.remove(one)),
            (_, CaseStep::Call(call)) => self.change(call),
            _ => {}
        }
        Some(case)
    }

    /// Calls of which each may use a value that the one before it sent or got.
    fn sequence(&mut self) -> Option<Case> {
        let mut case = Vec::new();
        for _ in 0..self.rng.u8(2..=4) {
            let position = self.operation()?;
            let mut call = match self.rng.choice(&self.corpora[position].kept) {
                Some(kept) if self.rng.bool() => {
                    Call::new(&self.operations[position], kept.clone())
                }
                _ => self.valid(position)?,
            };
            if !case.is_empty() {
                let pick = self.rng.u16(..).into();
                call.borrow = self.open_place(&call).map(|into| Borrow::Any { into, pick });
            }
            case.extend(Some(CaseStep::Call(call)).filter(CaseStep::is_unambiguous));
        }
        Some(case).filter(|case| !case.is_empty())
    }

    fn line(&mut self) -> Option<Case> {
        let id = FIRST_LINE_ID + self.rng.u32(..100_000_000);
        let mut message =
            json!({"jsonrpc": "2.0", "id": id, "method": self.operations.first()?.method});
        if self.revision.is_modern() {
            message["params"] = json!({"_meta": {meta::PROTOCOL_VERSION: self.revision, meta::CLIENT_CAPABILITIES: {}}});
        }
        Some(vec![CaseStep::Line(mutate::line(
            &mut self.rng,
            &message.to_string(),
            self.revision,
        )?)])
    }

    /// Nudges one value, or takes one argument from a fresh draw.
    fn change(&mut self, call: &mut Call) {
        if self.rng.bool() {
            self.set_open_place(call, nudged);
        } else if let Some(Value::Object(fresh)) =
            self.generator.for_tool(call.operation.label()).varied(&call.operation.schema)
            && let Some((name, value)) = self.rng.choice(fresh)
        {
            call.arguments[name] = value;
        }
        call.operation.shorten(&mut call.arguments);
    }

    fn set_open_place(&mut self, call: &mut Call, new: fn(&mut Rng, &Value) -> Option<Value>) {
        if let Some(place) = self.open_place(call).and_then(|at| call.arguments.pointer_mut(&at))
            && let Some(value) = new(&mut self.rng, place)
        {
            *place = value;
        }
    }

    fn open_place(&mut self, call: &Call) -> Option<String> {
        self.rng.choice(call.free_scalars())
    }
}

impl Call {
    /// The pointers of the arguments that may be given any harmless value.
    pub(super) fn free_scalars(&self) -> Vec<String> {
        let mut places = generate::free_scalars(&self.operation.schema, &self.arguments);
        places.retain(|at| self.arguments.pointer(at).is_some_and(|value| value != MADE_UP));
        places
    }

    /// Whether it asks for the server's question to be answered in some odd way.
    pub(super) fn has_answer(&self) -> bool {
        matches!(self.mutation, Some(Mutation::Answer(..) | Mutation::Form(_)))
    }
}

/// Another id might be that of a request in flight, which is not this case's to cancel.
fn keeps_request_id(operation: &Operation, arguments: &Value) -> bool {
    operation.method != "notifications/cancelled" || !arguments["requestId"].is_i64()
}

fn nudged(rng: &mut Rng, value: &Value) -> Option<Value> {
    Some(match value {
        Value::Bool(flag) => (!flag).into(),
        Value::Number(number) => {
            let number = i32::try_from(number.as_i64()?).ok().map(i64::from)?;
            rng.choice([number + 1, number - 1, -number, number * 2, number / 2])?.into()
        }
        Value::String(text) if text.len() < 1024 => {
            let tail = *rng.choice(&[text.as_str(), " ", "\n", "é", "0", "_", "\0", "'"])?;
            Some(format!("{text}{tail}")).filter(|text| generate::is_harmless(text))?.into()
        }
        _ => return None,
    })
}

/// A reply without what varies from run to run: its shape, and the first words of a refusal.
fn kind_of(reply: &Message) -> u64 {
    let mut hasher = DefaultHasher::new();
    reply.code().hash(&mut hasher);
    match (reply.refusal_text(), reply.result()) {
        (Some(said), _) => {
            let words = said.split(' ').take(12);
            let words = words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()));
            words.for_each(|word| word.hash(&mut hasher));
        }
        (None, Some(result)) => hash_shape(result, 4, &mut hasher),
        (None, None) => {}
    }
    hasher.finish()
}

fn hash_shape(value: &Value, depth: u8, hasher: &mut DefaultHasher) {
    std::mem::discriminant(value).hash(hasher);
    match value {
        _ if depth == 0 => {}
        Value::Object(members) => {
            for (name, member) in members.iter().take(16) {
                name.hash(hasher);
                hash_shape(member, depth - 1, hasher);
            }
        }
        Value::Array(items) => {
            items.iter().take(2).for_each(|item| hash_shape(item, depth - 1, hasher))
        }
        Value::Bool(flag) => flag.hash(hasher),
        Value::String(text) => text.is_empty().hash(hasher),
        _ => {}
    }
}
