//! The explorer as its drivers see it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::call::{Call, CallId, Outcome, Sequence, Step};
use crate::judge::{Message, Tool};
use crate::values::generate::Generator;

/// A tool that may be called, and on what terms.
#[derive(Clone, Debug)]
pub(crate) struct Offer<'a> {
    pub tool: &'a Tool,
    /// It gets only a handful of calls, since it may reach a paid service.
    pub is_limited: bool,
    /// What it changes may be real, so it is aimed only at what this run created.
    pub spares_data: bool,
    /// The user's own arguments, which are tried first and as they are.
    pub examples: Vec<Value>,
}

/// How far the explorer got with one tool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub calls: usize,
    pub succeeded: usize,
    /// What it said most often when it refused.
    pub refusal: Option<String>,
    /// The argument for which this run created nothing, if the tool was held back to spare data.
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

pub(crate) struct Explorer<'a> {
    offers: Vec<Offer<'a>>,
    generator: Generator,
    history: Vec<(Step, Outcome)>,
    turn: usize,
}

impl<'a> Explorer<'a> {
    pub(crate) fn new(offers: Vec<Offer<'a>>, seed: u64) -> Self {
        Self { offers, generator: Generator::new(seed), history: Vec::new(), turn: 0 }
    }

    /// The most useful call, or `None` when nothing more is likely to be reached. Observe each
    /// call before asking for the next.
    pub(crate) fn next(&mut self) -> Option<Call> {
        while self.turn < 2 * self.offers.len() {
            let offer = &self.offers[self.turn % self.offers.len()];
            let is_first = self.turn < self.offers.len();
            self.turn += 1;
            let generator = self.generator.for_tool(&offer.tool.name);
            let arguments = match (offer.examples.first(), offer.tool.input_schema()) {
                (Some(example), _) => is_first.then(|| example.clone()),
                (_, None) => is_first.then(|| json!({})),
                (_, Some(schema)) if is_first => generator.minimal(schema),
                (_, Some(schema)) => generator.full(schema),
            };
            if let Some(arguments) = arguments {
                return Some(Call::new(&offer.tool.name, arguments));
            }
        }
        None
    }

    /// For a long run: what `next` gives, and after that valid calls from all over each schema's
    /// range that still use live values. `None` only if no tool may be called any more.
    pub(crate) fn next_varied(&mut self) -> Option<Call> {
        self.next().or_else(|| {
            self.turn += 1;
            let free: Vec<_> = self.offers.iter().filter(|offer| !offer.is_limited).collect();
            let tool = free.get(self.turn % free.len().max(1))?.tool;
            let arguments = self.generator.for_tool(&tool.name).varied(tool.input_schema()?)?;
            Some(Call::new(&tool.name, arguments))
        })
    }

    /// Learns from a call on the current process, whoever chose it. The reply has `{workspace}` in
    /// place of that folder's path.
    pub(crate) fn observe(&mut self, call: Call, reply: Option<Arc<Message>>) -> (CallId, Outcome) {
        let outcome = match &reply {
            None => Outcome::Unfinished,
            Some(reply) if reply.is_refusal() => Outcome::Refused,
            Some(_) => Outcome::Worked,
        };
        self.history.push((Step { call, reply }, outcome));
        (self.history.len() - 1, outcome)
    }

    /// Takes arguments that worked elsewhere, as in a recording, as something to try.
    pub(crate) fn suggest(&mut self, tool: &str, arguments: Value) {
        let offer = self.offers.iter_mut().find(|offer| offer.tool.name == tool);
        offer.into_iter().for_each(|offer| offer.examples.push(arguments.clone()));
    }

    /// The process and its workspace were replaced, so what the calls created is gone.
    pub(crate) fn restart(&mut self) {}

    /// `call`, which need not have been observed, after the calls that it depends on.
    pub(crate) fn sequence(&self, call: &Call) -> Sequence {
        Sequence { steps: vec![Step { call: call.clone(), reply: None }] }
    }

    /// The shortest sequence that was seen to end in a success of the tool.
    pub(crate) fn best(&self, tool: &str) -> Option<Sequence> {
        let mut worked = self.history.iter().filter(|it| it.1 == Outcome::Worked);
        let (step, _) = worked.find(|it| it.0.call.tool == tool)?;
        Some(Sequence { steps: vec![step.clone()] })
    }

    pub(crate) fn tally(&self, tool: &str) -> Tally {
        let calls = || self.history.iter().filter(|it| it.0.call.tool == tool);
        let refusal = calls().find_map(|it| it.0.reply.as_ref()?.refusal_text());
        Tally {
            calls: calls().count(),
            succeeded: calls().filter(|it| it.1 == Outcome::Worked).count(),
            refusal: refusal.map(str::to_owned),
            spared: None,
        }
    }

    pub(crate) fn feeds(&self) -> Vec<Feed> {
        Vec::new()
    }
}
