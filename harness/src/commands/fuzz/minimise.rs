//! Makes a failing script smaller: first its steps, then their values.

use std::sync::Arc;

use serde_json::{Value, json};

use super::case::{Call, CaseStep, EXTREMES, form_of};
use super::chain::keeps_its_sources;
use super::mutate::PLAINEST_LINES;
use super::operation::{NOTE, Operation};
use crate::Revision;
use crate::probe::shrink;

/// Bounds on the tries, each of which may start a process.
const STEP_TRIES: usize = 80;
const VALUE_TRIES: usize = 300;
const BYTE_TRIES: usize = 40;
/// In a longer script it is the number of steps that matters, and not their values.
pub(super) const MOST_STEPS: usize = 8;

pub(super) struct Minimiser<'a> {
    pub steps: Vec<CaseStep>,
    pub harmless: &'a Arc<Operation>,
    pub revision: Revision,
    pub still_fails: &'a mut dyn FnMut(&[CaseStep]) -> bool,
}

impl Minimiser<'_> {
    /// Tries whether the last step needs the calls that lead up to it at all.
    pub(super) fn drop_chain(&mut self) {
        let [earlier @ .., CaseStep::Call(last)] = &self.steps[..] else { return };
        if earlier.is_empty() || own_steps(earlier) > 0 {
            return;
        }
        let moved = |it| Call { mutation: Some(it), ..Call::new(self.harmless, json!({})) };
        let mut alone = last.untied().into_iter().chain(last.mutation.clone().map(moved));
        let fails = |call| Some(vec![CaseStep::Call(call)]).filter(|it| (self.still_fails)(it));
        if let Some(steps) = alone.find_map(fails) {
            self.steps = steps;
        }
    }

    pub(super) fn drop_steps(&mut self) {
        if self.steps.len() > 1 {
            let (whole, mut tries) = (std::mem::take(&mut self.steps), 0..STEP_TRIES);
            self.steps = shrink::list(whole.clone(), STEP_TRIES * 4, |kept| {
                !kept.is_empty()
                    && keeps_its_sources(kept, &whole)
                    && tries.next().is_some()
                    && (self.still_fails)(kept)
            });
        }
    }

    /// Of the last `most` steps.
    pub(super) fn simplify_values(&mut self, most: usize) {
        let count =
            if own_steps(&self.steps) <= MOST_STEPS { self.steps.len().min(most) } else { 0 };
        for index in (0..self.steps.len()).rev().take(count) {
            match self.steps[index].clone() {
                CaseStep::Line(line) => self.simplify_line(index, line),
                CaseStep::Call(call) => self.simplify_call(index, call, VALUE_TRIES / count),
            }
        }
    }

    fn simplify_line(&mut self, index: usize, line: Vec<u8>) {
        let (revision, form) = (self.revision, form_of(&line, self.revision));
        let mut attempt = |line: &[u8]| {
            form_of(line, revision) == form && self.replace(index, CaseStep::Line(line.to_vec()))
        };
        if !PLAINEST_LINES.contains(&line.as_slice())
            && !PLAINEST_LINES.into_iter().any(&mut attempt)
        {
            shrink::list(line, BYTE_TRIES, attempt);
        }
    }

    /// Keeps `step` in place of the one at `index` if the script still fails.
    fn replace(&mut self, index: usize, step: CaseStep) -> bool {
        let before = std::mem::replace(&mut self.steps[index], step);
        let fails = (self.still_fails)(&self.steps);
        if !fails {
            self.steps[index] = before;
        }
        fails
    }

    fn simplify_call(&mut self, index: usize, mut call: Call, mut tries: usize) {
        let (operation, harmless) = (Arc::clone(&call.operation), self.harmless);
        let is_only_step = self.steps.len() == 1;
        let mut attempt = |call: &mut Call, simpler: Call| {
            tries = tries.saturating_sub(1);
            let fails = tries > 0 && self.replace(index, CaseStep::Call(simpler.clone()));
            fails.then(|| *call = simpler).is_some()
        };
        if call.mutation.is_some() {
            let simpler = Call { mutation: None, ..call.clone() };
            attempt(&mut call, simpler);
        }
        if call.recorded.is_some() && call.operation.aims.is_none() {
            let simpler = Call { recorded: None, ..call.clone() };
            attempt(&mut call, simpler);
        }
        let (mut open, ties) = (call.free_scalars(), call.ties());
        open.retain(|place| !ties.contains(place));
        let is_open = |pointer: &str, value: &Value| {
            open.iter().any(|place| place == pointer) && !EXTREMES.iter().any(|it| value == it)
        };
        let [minimal, full] = &call.plainest();
        shrink::json(call.arguments.clone(), minimal, full, &is_open, &mut |arguments| {
            let simpler = Call { arguments: arguments.clone(), ..call.clone() };
            // A valid input is the stronger proof.
            (simpler.is_valid() || !call.is_valid())
                && call.keeps_aim(arguments)
                && attempt(&mut call, simpler)
        });
        // If a harmless request does as well, the fault is not this tool's.
        let note = odd_text(&call.arguments, full).map(|text| json!({NOTE: text}));
        if let Some(arguments) = note.or(call.mutation.as_ref().map(|_| json!({})))
            && is_only_step
            && !Arc::ptr_eq(&operation, harmless)
        {
            let moved = Call { mutation: call.mutation.clone(), ..Call::new(harmless, arguments) };
            attempt(&mut call, moved);
        }
    }
}

/// How many of the steps are there for more than to lead up to another.
pub(super) fn own_steps(steps: &[CaseStep]) -> usize {
    steps.iter().filter(|step| step.key().is_none()).count()
}

/// The first text in `value` that is not the plain one.
fn odd_text<'a>(value: &'a Value, plain: &Value) -> Option<&'a str> {
    match value {
        Value::Object(members) => {
            members.iter().find_map(|(name, member)| odd_text(member, &plain[name]))
        }
        Value::Array(items) => items.iter().find_map(|item| odd_text(item, &plain[0])),
        _ => value.as_str().filter(|text| {
            value != plain
                && (text.len() > 16 || !text.bytes().all(|byte| byte.is_ascii_lowercase()))
        }),
    }
}
