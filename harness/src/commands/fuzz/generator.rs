//! Decides what to send next. The explorer chooses the calls to tools, and they are bent from there.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::bend::nudged;
use super::case::{Call, Case, CaseStep, EXTREMES};
use super::dictionary::Dictionary;
use super::feedback::Feedback;
use super::mutate;
use super::operation::{Operation, OperationKind, Slot};
use super::tools::ToolCalls;
use crate::Revision;
use crate::spec::protocol::{self, meta};
use crate::values::generate::Generator;

/// So many of the user's cases go before the search, which can then use what they have made.
const EARLY_CASES: usize = 16;
/// Tools that delete get their turn once a chain could have grown by so many links, since it would
/// otherwise be cut before its end is reached.
const DESTROY_EVERY: usize = 5;
/// With [`Focus::Tools`], the weight of each tool counts so many times.
const TOOLS_FACTOR: u32 = 3;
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

/// Which cases a campaign is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Focus {
    All,
    /// The well-formed ones. Another process gets the rest.
    Tools,
    /// The protocol's own messages, and the malformed cases.
    Protocol,
}

pub(super) struct CaseGenerator<'a> {
    pub operations: Vec<Arc<Operation>>,
    pub tools: ToolCalls<'a>,
    pub focus: Focus,
    revision: Revision,
    rng: Rng,
    generator: Generator,
    /// Each operation's position, as often as its weight.
    weighted: Vec<usize>,
    /// The cases from the user's files, and those that have reached new lines. Both are sent again
    /// with changes, and each brings all that it depends on.
    recorded: Vec<Case>,
    kept: Vec<Case>,
    dictionary: Dictionary,
    /// The parts of the opening that come before and after the search, until they are taken.
    early: Vec<Case>,
    late: Vec<Case>,
    /// By how many half links a chain could have grown since the last deletions.
    growth: usize,
}

impl<'a> CaseGenerator<'a> {
    pub(super) fn new(
        operations: Vec<Arc<Operation>>,
        mut tools: ToolCalls<'a>,
        recorded: Vec<Case>,
        revision: Revision,
        seed: u64,
        focus: Focus,
    ) -> Self {
        let weighted = operations.iter().enumerate();
        let weighted = weighted.flat_map(|(position, operation)| {
            let is_favoured = focus == Focus::Tools
                && operation.kind == OperationKind::Usual
                && operation.tool().is_some();
            vec![position; (operation.weight * if is_favoured { TOOLS_FACTOR } else { 1 }) as usize]
        });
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
        let harmless = plainest(|it| it.slot == Slot::Meta);
        let named = plainest(|it| it.name.is_some()).chain(late.to_vec());
        let protocol = plainest(|it| it.name.is_none() && it.slot != Slot::Meta)
            .chain(mutate::PLAINEST_LINES.map(|line| vec![CaseStep::Line(line.to_vec())]));
        let (early, late) = match focus {
            Focus::All => {
                (harmless.chain(early.to_vec()).collect(), named.chain(protocol).collect())
            }
            Focus::Tools => (harmless.chain(early.to_vec()).collect(), named.collect()),
            Focus::Protocol => (harmless.chain(protocol).collect(), Vec::new()),
        };
        Self {
            revision,
            rng: Rng::with_seed(seed),
            generator: Generator::new(!seed),
            weighted: weighted.collect(),
            recorded,
            kept: Vec::new(),
            dictionary: Dictionary::default(),
            focus,
            operations,
            tools,
            early,
            late,
            growth: 0,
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

    /// Takes over what the feedback has, which may be from a revision with other tools.
    pub(super) fn learn(&mut self, feedback: &Feedback<'_>) {
        let is_offered = |call: &Call| self.operations.iter().any(|it| it.is(&call.operation));
        let fits = |case: &&Case| case.iter().filter_map(CaseStep::call).all(is_offered);
        self.kept = feedback.kept.iter().filter(fits).cloned().collect();
        self.dictionary.clone_from(&feedback.dictionary);
    }

    /// At most `size` cases, to be sent together. A window that is chosen ahead cannot build on the
    /// one before it, so it takes two of them to add a link to a chain.
    pub(super) fn window(&mut self, mix: Mix, size: usize, is_ahead: bool) -> Vec<Case> {
        self.tools.read_replies();
        if size > 1 {
            let before = if self.tools.may_destroy { 0 } else { self.growth };
            self.growth = before + if is_ahead { 1 } else { 2 };
            self.tools.may_destroy = self.growth >= 2 * DESTROY_EVERY;
        }
        let mut cases: Vec<_> = (0..size).filter_map(|_| self.next_case(mix)).collect();
        // The others were chosen in the belief that what they are about still exists.
        cases.sort_by_cached_key(|case| {
            case.first().and_then(CaseStep::call).is_some_and(|it| self.tools.destroys(it))
        });
        cases
    }

    fn next_case(&mut self, mix: Mix) -> Option<Case> {
        if mix != Mix::Malformed
            && !self.dictionary.all.is_empty()
            && self.rng.u8(..3) == 0
            && let Some(case) = self.guided_case()
        {
            return Some(case);
        }
        let roll = self.rng.u8(..16);
        let mut call = match (mix, roll) {
            (Mix::Malformed, 0..=3) => return self.line(),
            (Mix::Malformed, 4..=6) => self.valid(0)?,
            (Mix::Mutated, 0) if !self.recorded.is_empty() => return self.changed_case(),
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
            // A form may ask what else to delete.
            if call.has_answer() && call.operation.aims.is_some() && self.tools.destroys(&call) {
                call.mutation = None;
            }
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

    /// A new call with a constant from the author's code, or a change to a case that has reached new
    /// lines. The latest of those have been changed least often.
    fn guided_case(&mut self) -> Option<Case> {
        let count = self.recorded.len() + self.kept.len();
        if count == 0 || self.rng.bool() {
            let position = self.operation().filter(|at| self.operations[*at].tool().is_some())?;
            let mut call = self.valid(position)?;
            self.dictionary.insert(&mut self.rng, &mut call);
            return Some(vec![CaseStep::Call(call)]).filter(|it| it[0].is_unambiguous());
        }
        let position = self.rng.usize(..count).max(self.rng.usize(..count));
        let mut case = self.recorded.iter().chain(&self.kept).nth(position)?.clone();
        let last = case.len().checked_sub(1)?;
        let step = if self.rng.u8(..4) == 0 { self.rng.usize(..=last) } else { last };
        let CaseStep::Call(call) = &mut case[step] else { return None };
        if self.rng.u8(..3) == 0 || self.dictionary.insert(&mut self.rng, call).is_none() {
            self.change(call);
        }
        Some(case)
    }

    fn changed_case(&mut self) -> Option<Case> {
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

/// Another id might be that of a request in flight, which is not this case's to cancel.
fn keeps_request_id(operation: &Operation, arguments: &Value) -> bool {
    operation.method != "notifications/cancelled" || !arguments["requestId"].is_i64()
}
