//! Values made from a schema: valid ones, and ones that just miss it.
//!
//! Whatever the schema says, a path input gets a path inside `{workspace}`, and no other text is
//! a path that leaves its folder, a real address or a working command.

mod awkward;
pub(super) mod constraints;
mod draw;
mod form;
pub(super) mod hints;
mod inputs;
mod mutate;
mod number;
pub(super) mod pattern;
pub(super) mod position;
mod reuse;
pub(super) mod safety;
#[cfg(test)]
mod tests;
mod text;

use fastrand::Rng;
use serde_json::Value;

use crate::spec::schema::{BreachKind, Schema};
pub(crate) use awkward::{Change, ChangeKind, awkward, is_unknown_id};
pub(crate) use draw::Generator;
use draw::{Draw, Mode};
pub(crate) use form::answer_form;
use hints::PathKind;
pub(crate) use inputs::{Role, TextInput, text_inputs};
use pattern::Patterns;
pub(crate) use position::is_path_input;
pub(crate) use reuse::{free_scalars, sanitized};
pub(crate) use safety::is_harmless;
pub(crate) use text::WORDS;

const ATTEMPTS: usize = 16;
const INVALID_PER_KIND: usize = 2;

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), patterns: Patterns::default(), bare_path: PathKind::File }
    }

    /// Names the tool that the next values are for. Often only its name tells whether a bare
    /// `path` is a file or a folder.
    pub(crate) fn for_tool(&mut self, name: &str) -> &mut Self {
        self.bare_path = hints::bare_path(name);
        self
    }

    /// The plainest valid value: required properties only.
    pub(crate) fn minimal(&mut self, schema: &Schema) -> Option<Value> {
        self.valid(schema, Mode::Minimal)
    }

    /// A plausible valid value with its optional properties too.
    pub(crate) fn full(&mut self, schema: &Schema) -> Option<Value> {
        self.valid(schema, Mode::Full)
    }

    /// A valid value from anywhere in the schema's range, often from its edge.
    pub(crate) fn varied(&mut self, schema: &Schema) -> Option<Value> {
        self.valid(schema, Mode::Varied)
    }

    /// A few values that are each one clear breach away from `base`, gravest first.
    pub(crate) fn invalid(&mut self, schema: &Schema, base: &Value) -> Vec<Value> {
        let mut found: Vec<(BreachKind, Value)> = Vec::new();
        for slot in mutate::slots(schema, base) {
            for (kind, change) in slot.clear_changes() {
                if found.iter().filter(|(other, _)| *other == kind).count() < INVALID_PER_KIND {
                    let value = slot.apply(base, change);
                    if schema.breach(&value).is_some_and(|breach| breach.kind == kind) {
                        found.push((kind, value));
                    }
                }
            }
        }
        found.sort_by_key(|(kind, _)| *kind);
        found.into_iter().map(|(_, value)| value).collect()
    }

    /// `base` with one change, tolerable or not, that the schema does not accept.
    pub(crate) fn nearly_valid(&mut self, schema: &Schema, base: &Value) -> Option<Value> {
        let slots = mutate::slots(schema, base);
        (0..ATTEMPTS).find_map(|_| {
            let slot = self.rng.choice(&slots)?;
            let value = slot.apply(base, slot.any_change(&mut self.rng)?);
            (!schema.accepts(&value)).then_some(value)
        })
    }

    fn valid(&mut self, schema: &Schema, mode: Mode) -> Option<Value> {
        let mut fuel = draw::FUEL;
        (0..ATTEMPTS).find_map(|attempt| {
            let mut draw = Draw::new(self, Some(schema), mode, attempt, &mut fuel);
            draw.root("", schema.source()).filter(|value| schema.accepts(value))
        })
    }
}
