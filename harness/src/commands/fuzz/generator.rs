//! Decides what to send next. The explorer chooses the calls to tools, and they are bent from there.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::case::{Call, Case, CaseStep, EXTREMES, Mutation};
use super::mutate;
use super::operation::{Operation, OperationKind, Slot};
use super::tools::ToolCalls;
use crate::Revision;
use crate::spec::protocol::{self, MADE_UP, meta};
use crate::values::generate::{self, Generator};

/// So many of the user's cases go before the search, which can then use what they have made.
const EARLY_CASES: usize = 16;
/// Tools that delete get their turn in one of so many windows. A chain grows by one link in each,
/// and would otherwise be cut before its end is reached.
const DESTROY_EVERY: usize = 5;
/// The damaged lines take their ids from here up, clear of a session's own.
const FIRST_LINE_ID: u32 = 500_000_000;

/// What a window of cases may hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mix {
    /// Arguments that fit their schema.
    Valid,
    /// Also arguments that just miss it, and changes to the cases that are kept.
    Mutated,
    /// Also mutated envelopes, cancellations and broken lines.
    Malformed,
}

pub(super) struct CaseGenerator<'a> {
    pub operations: Vec<Arc<Operation>>,
    pub tools: ToolCalls<'a>,
    revision: Revision,
    rng: Rng,
    generator: Generator,
    /// Each operation's position, as often as its weight.
    weighted: Vec<usize>,
    /// The cases that are worth sending again with changes. Each brings all that it depends on.
    kept: Vec<Case>,
    /// The parts of the opening that come before and after the search, until they are taken.
    early: Vec<Case>,
    late: Vec<Case>,
    windows: usize,
}

impl<'a> CaseGenerator<'a> {
    pub(super) fn new(
        operations: Vec<Arc<Operation>>,
        mut tools: ToolCalls<'a>,
        recorded: Vec<Case>,
        revision: Revision,
        seed: u64,
    ) -> Self {
        let weighted = operations.iter().enumerate();
        let weighted =
            weighted.flat_map(|(position, operation)| vec![position; operation.weight as usize]);
        recorded.iter().flatten().filter_map(CaseStep::call).for_each(|call| tools.suggest(call));
        let plainest = |is_wanted: fn(&Operation) -> bool| {
            let wanted = operations.iter().filter(move |it| it.tool().is_none() && is_wanted(it));
            wanted.flat_map(|operation| {
                let mut plain = vec![operation.minimal.clone(), operation.full.clone()];
                plain.dedup();
                plain.into_iter().map(|it| vec![CaseStep::Call(Call::new(operation, it))])
            })
        };
        // On a slow server the time may end early, and the author's own code comes first.
        let (early, late) = recorded.split_at(recorded.len().min(EARLY_CASES));
        let early = plainest(|it| it.slot == Slot::Meta).chain(early.to_vec()).collect();
        let late = (plainest(|it| it.name.is_some()).chain(late.to_vec()))
            .chain(plainest(|it| it.name.is_none() && it.slot != Slot::Meta))
            .chain(mutate::PLAINEST_LINES.map(|line| vec![CaseStep::Line(line.to_vec())]))
            .collect();
        Self {
            revision,
            rng: Rng::with_seed(seed),
            generator: Generator::new(!seed),
            weighted: weighted.collect(),
            kept: recorded,
            operations,
            tools,
            early,
            late,
            windows: 0,
        }
    }

    /// The next part of the opening, which has the plainest case of each kind, so that a fault is
    /// first met where nothing else is odd. The search gives `width` calls at a time.
    pub(super) fn opening(&mut self, width: usize) -> Vec<Case> {
        if !self.early.is_empty() {
            return std::mem::take(&mut self.early);
        }
        let calls = std::iter::from_fn(|| self.tools.search()).take(width);
        let cases: Vec<Case> = calls.map(|call| vec![CaseStep::Call(call)]).collect();
        if cases.is_empty() { std::mem::take(&mut self.late) } else { cases }
    }

    /// At most `size` cases, to be sent together.
    pub(super) fn window(&mut self, mix: Mix, size: usize) -> Vec<Case> {
        self.windows += usize::from(size > 1);
        self.tools.may_destroy = self.windows.is_multiple_of(DESTROY_EVERY);
        let mut cases: Vec<_> = (0..size).filter_map(|_| self.next_case(mix)).collect();
        // The others were chosen in the belief that what they are about still exists.
        cases.sort_by_cached_key(|case| {
            case.first().and_then(CaseStep::call).is_some_and(|it| self.tools.destroys(it))
        });
        cases
    }

    fn next_case(&mut self, mix: Mix) -> Option<Case> {
        let roll = self.rng.u8(..16);
        let mut call = match (mix, roll) {
            (Mix::Malformed, 0..=3) => return self.line(),
            (Mix::Malformed, 4..=6) => self.valid(0)?,
            (Mix::Mutated, 0) if !self.kept.is_empty() => return self.changed_case(),
            _ => self.operation().and_then(|position| self.valid(position))?,
        };
        match (mix, roll) {
            (Mix::Mutated, 2..=5) => self.just_miss(&mut call)?,
            (Mix::Mutated, 6..=8) => self.change(&mut call),
            (Mix::Valid | Mix::Mutated, _) if self.tools.is_repeat(&call) => self.redraw(&mut call),
            _ => {}
        }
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

    fn operation(&mut self) -> Option<usize> {
        self.rng.choice(&self.weighted).copied()
    }

    fn valid(&mut self, position: usize) -> Option<Call> {
        let operation = self.operations.get(position)?;
        if let Some(tool) = operation.tool() {
            let again = (self.rng.u8(..4) > 0).then(|| self.tools.last(tool)).flatten();
            return again.or_else(|| self.tools.varied());
        }
        let arguments = self.generator.for_tool(operation.label()).varied(&operation.schema);
        Some(Call::new(operation, arguments.filter(Value::is_object)?))
    }

    /// Takes the arguments just out of their schema.
    fn just_miss(&mut self, call: &mut Call) -> Option<()> {
        let operation = &call.operation;
        // The params of these hold names, and only a mutation may change a name.
        if operation.kind == OperationKind::Unknown || operation.slot == Slot::Template {
            return None;
        }
        let generator = self.generator.for_tool(operation.label());
        let missed = generator.nearly_valid(&operation.schema, &call.arguments);
        call.change_to(missed.filter(|it| it.is_object() && keeps_request_id(operation, it))?);
        Some(())
    }

    fn changed_case(&mut self) -> Option<Case> {
        let mut case = self.rng.choice(&self.kept)?.clone();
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

    fn change(&mut self, call: &mut Call) {
        if self.rng.bool() {
            self.set_open_place(call, nudged)
        } else {
            self.redraw(call)
        }
        call.operation.shorten(&mut call.arguments);
    }

    /// Takes one argument from a fresh draw, other than one that says what the call is about.
    fn redraw(&mut self, call: &mut Call) {
        let generator = self.generator.for_tool(call.operation.label());
        let Some(Value::Object(mut fresh)) = generator.varied(&call.operation.schema) else {
            return;
        };
        let ties = call.ties();
        fresh.retain(|name, _| !ties.iter().any(|at| at.split('/').nth(1) == Some(name)));
        if let Some((name, value)) = self.rng.choice(fresh) {
            let mut arguments = call.arguments.clone();
            arguments[name] = value;
            call.change_to(arguments);
        }
    }

    fn set_open_place(&mut self, call: &mut Call, new: fn(&mut Rng, &Value) -> Option<Value>) {
        let mut arguments = call.arguments.clone();
        let at = self.rng.choice(call.free_scalars());
        if let Some(place) = at.and_then(|at| arguments.pointer_mut(&at))
            && let Some(value) = new(&mut self.rng, place)
        {
            *place = value;
            call.change_to(arguments);
        }
    }
}

impl Call {
    /// It stays as it is if the change would aim it at something else.
    fn change_to(&mut self, arguments: Value) {
        if self.keeps_aim(&arguments) {
            self.arguments = arguments;
        }
    }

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
