//! Makes a failing script smaller: first its steps, then their values.

use std::sync::Arc;

use serde_json::{Value, json};

use super::case::{Call, CaseStep, EXTREMES, form_of};
use super::mutate::PLAINEST_LINES;
use super::operation::{NOTE, Operation};
use crate::spec::schema::escape_token;
use crate::values::generate::is_harmless;
use crate::{Revision, probe};

/// Bounds on the tries, each of which may start a process.
const STEP_TRIES: usize = 80;
const VALUE_TRIES: usize = 300;
const BYTE_TRIES: usize = 40;
/// In a longer script it is the number of steps that matters, and not their values.
pub(super) const MOST_STEPS: usize = 8;
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;

pub(super) struct Shrinker<'a> {
    pub steps: Vec<CaseStep>,
    pub harmless: &'a Arc<Operation>,
    pub revision: Revision,
    pub still_fails: &'a mut dyn FnMut(&[CaseStep]) -> bool,
}

/// The shrinking of one step.
struct Focus<'a, 'b> {
    shrinker: &'a mut Shrinker<'b>,
    index: usize,
    call: Call,
    tries: usize,
}

impl Shrinker<'_> {
    pub(super) fn drop_steps(&mut self) {
        if self.steps.len() > 1 {
            let steps = std::mem::take(&mut self.steps);
            self.steps = probe::shrink(steps, STEP_TRIES, |kept| {
                !kept.is_empty() && (self.still_fails)(kept)
            });
        }
    }

    pub(super) fn simplify_values(&mut self) {
        let count = if self.steps.len() <= MOST_STEPS { self.steps.len() } else { 0 };
        for index in (0..count).rev() {
            match self.steps[index].clone() {
                CaseStep::Line(line) => self.simplify_line(index, line),
                CaseStep::Call(call) => {
                    Focus { shrinker: self, index, call, tries: VALUE_TRIES / count }.simplify()
                }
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
            probe::shrink(line, BYTE_TRIES, attempt);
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
}

impl Focus<'_, '_> {
    fn simplify(&mut self) {
        let (operation, harmless) = (Arc::clone(&self.call.operation), self.shrinker.harmless);
        if self.call.mutation.is_some() {
            self.attempt(Call { mutation: None, ..self.call.clone() });
        }
        if self.call.borrow.is_some() {
            self.attempt(Call { borrow: None, ..self.call.clone() });
        }
        if !self.set("", Some(operation.minimal.clone())) {
            let open = self.call.open_places();
            self.simplify_value("", &operation.full, &operation.minimal, &open);
        }
        // If a harmless request does as well, the fault is not this tool's.
        if !Arc::ptr_eq(&operation, harmless) && self.shrinker.steps.len() == 1 {
            let moved = |arguments| Call {
                mutation: self.call.mutation.clone(),
                ..Call::new(harmless, arguments)
            };
            match (&self.call.mutation, odd_text(&self.call.arguments, &operation.full)) {
                (_, Some(text)) => _ = self.attempt(moved(json!({NOTE: text}))),
                (Some(_), None) => _ = self.attempt(moved(json!({}))),
                (None, None) => {}
            }
        }
    }

    /// Moves the value at `pointer` towards the plain one. Only `open` places get made-up values.
    fn simplify_value(&mut self, pointer: &str, full: &Value, least: &Value, open: &[String]) {
        let Some(value) = self.call.arguments.pointer(pointer).cloned() else { return };
        let plain = if least.is_null() { full } else { least };
        if !plain.is_null() && self.set(pointer, Some(plain.clone())) {
            if plain.is_object() || plain.is_array() {
                self.drop_members(pointer, plain, least);
            }
            return;
        }
        match &value {
            Value::Object(members) => {
                let required = least.as_object().into_iter().flatten();
                for (name, plain) in required.filter(|(name, _)| !members.contains_key(*name)) {
                    self.set(&below(pointer, name), Some(plain.clone()));
                }
                self.drop_members(pointer, &value, least);
                for name in members.keys() {
                    self.simplify_value(&below(pointer, name), &full[name], &least[name], open);
                }
            }
            Value::Array(items) => {
                let alone = |item: &Value| Some(json!([item]));
                if !self.set(pointer, Some(json!([])))
                    && !items.iter().take(8).any(|item| self.set(pointer, alone(item)))
                {
                    self.least(
                        items.len() as u64,
                        |length| Some(items[..length as usize].into()),
                        pointer,
                    );
                }
                for index in 0..4 {
                    self.simplify_value(&format!("{pointer}/{index}"), &full[0], &least[0], open);
                }
            }
            _ if !open.iter().any(|place| place == pointer) => {}
            Value::String(text) if !EXTREMES.contains(&text.as_str()) => {
                self.simplify_text(pointer, text)
            }
            Value::Number(number) => {
                self.simplify_number(
                    pointer,
                    number.as_f64().unwrap_or(0.0),
                    plain.as_f64().unwrap_or(0.0),
                );
            }
            _ => {}
        }
    }

    fn drop_members(&mut self, pointer: &str, value: &Value, least: &Value) {
        let names = value.as_object().into_iter().flat_map(|members| members.keys());
        for name in names.filter(|name| least.get(name).is_none()) {
            self.set(&below(pointer, name), None);
        }
    }

    fn simplify_text(&mut self, pointer: &str, text: &str) {
        let characters: Vec<char> = text.chars().collect();
        let mut odd: Vec<char> =
            characters.iter().copied().filter(|it| !it.is_ascii_alphabetic()).collect();
        odd.sort_unstable();
        odd.dedup();
        let harmless = |text: String| is_harmless(&text).then(|| Value::from(text));
        let accented = (!text.is_ascii()).then_some('é');
        let singles = accented.into_iter().chain(odd).take(8).map(String::from);
        let mut tiny = [String::new()].into_iter().chain(singles).filter_map(harmless);
        if tiny.any(|text| self.set(pointer, Some(text))) {
            return;
        }
        // If it is the length that matters, any letter will do.
        let filler = |length: u64| harmless("q".repeat(length as usize));
        if text.len() > 16 && self.set(pointer, filler(text.len() as u64)) {
            return self.least(text.len() as u64, filler, pointer);
        }
        let prefix = |length: u64| harmless(characters[..length as usize].iter().collect());
        self.least(characters.len() as u64, prefix, pointer);
    }

    fn simplify_number(&mut self, pointer: &str, number: f64, plain: f64) {
        let mut whole = number.trunc().clamp(-LARGEST_EXACT + 1.0, LARGEST_EXACT - 1.0);
        if whole != number && !self.set(pointer, Some((whole as i64).into())) {
            whole += number.signum();
            if number.fract() == 0.0 || !self.set(pointer, Some((whole as i64).into())) {
                self.set(pointer, Some(0.5_f64.copysign(number).into()));
                return;
            }
        }
        let (start, end) = (plain.clamp(-LARGEST_EXACT, LARGEST_EXACT) as i64, whole as i64);
        let at = |distance: u64| Some((start + distance as i64 * (end - start).signum()).into());
        self.least(start.abs_diff(end), at, pointer);
    }

    /// Finds the least size that fails, given that `size` does. It climbs from below, since a try
    /// that passes is cheap and one that fails costs a process.
    fn least(&mut self, size: u64, of_size: impl Fn(u64) -> Option<Value>, pointer: &str) {
        let (mut passing, mut failing) = (0, size);
        while passing + 1 < failing {
            let middle = (passing * 2 + 1).min(passing + (failing - passing) / 2);
            match of_size(middle) {
                Some(value) if self.set(pointer, Some(value.clone())) => failing = middle,
                _ => passing = middle,
            }
        }
    }

    /// Tries the arguments with `value` at `pointer`, or with nothing there.
    fn set(&mut self, pointer: &str, value: Option<Value>) -> bool {
        if self.call.arguments.pointer(pointer) == value.as_ref() {
            return true;
        }
        let mut call = self.call.clone();
        let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
        let name = name.replace("~1", "/").replace("~0", "~");
        match (call.arguments.pointer_mut(parent), value) {
            (Some(whole), Some(value)) if pointer.is_empty() => *whole = value,
            (Some(Value::Object(members)), Some(value)) => drop(members.insert(name, value)),
            (Some(Value::Object(members)), None) => drop(members.remove(&name)),
            (Some(Value::Array(items)), Some(value)) => {
                match name.parse().ok().and_then(|index: usize| items.get_mut(index)) {
                    Some(item) => *item = value,
                    None => return false,
                }
            }
            _ => return false,
        }
        // A valid input is the stronger proof.
        (call.is_valid() || !self.call.is_valid()) && self.attempt(call)
    }

    fn attempt(&mut self, call: Call) -> bool {
        self.tries = self.tries.saturating_sub(1);
        let fails =
            self.tries > 0 && self.shrinker.replace(self.index, CaseStep::Call(call.clone()));
        if fails {
            self.call = call;
        }
        fails
    }
}

fn below(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", escape_token(name))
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
