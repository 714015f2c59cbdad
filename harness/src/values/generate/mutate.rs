//! Single changes that take a value out of its schema.

use fastrand::Rng;
use serde_json::{Value, json};

use super::hints::Purpose;
use super::number;
use super::position::Position;
use super::text::{AWKWARD, LONGEST, stretched};
use crate::spec::pointer;
use crate::spec::schema::BreachKind::{self, MissingRequired, OutOfRange, WrongType};
use crate::spec::schema::{Schema, size};

const MOST_SLOTS: usize = 64;
const ITEMS_PER_LIST: usize = 2;
const MOST_VALUES: usize = 10_000;
const WORD: &str = "meadow";
const EXTRA: &str = "unexpected_extra";

/// A member or an item that can be changed, or a declared member that can be added.
pub(super) struct Slot<'s> {
    pointer: String,
    at: Position<'s>,
    value: Option<&'s Value>,
    required: bool,
}

/// The value to put in a slot, or `None` to empty it.
pub(super) type Replacement = Option<Value>;

/// The slots of a value, outermost first.
pub(super) fn slots<'s>(schema: &'s Schema, value: &'s Value) -> Vec<Slot<'s>> {
    let mut slots = within("", &Position::of(schema), value);
    let mut next = 0;
    while let Some(slot) = slots.get(next).filter(|_| slots.len() < MOST_SLOTS) {
        next += 1;
        slots.extend(within(&slot.pointer, &slot.at, slot.value.unwrap_or(&Value::Null)));
    }
    slots
}

fn within<'s>(parent: &str, at: &Position<'s>, value: &'s Value) -> Vec<Slot<'s>> {
    let slot = |step: &str, inner, held| {
        let required = value.is_object() && at.possible.requires(step);
        Slot { pointer: pointer::child(parent, step), at: inner, value: held, required }
    };
    let present = at.children(value).map(|(step, inner, held)| slot(&step, inner, Some(held)));
    let declared = at.possible.named("properties").map(|(name, _)| name).chain([EXTRA]);
    let absent = declared.filter(|name| value.is_object() && value.get(name).is_none());
    let absent = absent.map(|name| slot(name, at.member(name), None));
    present.chain(absent).take(if value.is_array() { ITEMS_PER_LIST } else { MOST_SLOTS }).collect()
}

impl Slot<'_> {
    /// Changes that no careful server could take for valid, with the breach that each should be.
    pub(super) fn clear_changes(&self) -> Vec<(BreachKind, Replacement)> {
        let mut changes = Vec::new();
        // Some SDKs list a property as required although they fill in its default.
        if self.required && self.value.is_some() && self.at.possible.first("default").is_none() {
            changes.push((MissingRequired, None));
        }
        if !self.is_guarded() && self.pointer.rsplit('/').next() != Some(EXTRA) {
            changes.extend(self.wrong_type().map(|value| (WrongType, Some(value))));
            changes.extend(self.out_of_range().into_iter().map(|it| (OutOfRange, Some(it))));
        }
        changes
    }

    pub(super) fn any_change(&self, rng: &mut Rng) -> Option<Replacement> {
        if self.is_guarded() || (self.required && rng.u8(..5) == 0) {
            return self.value.map(|_| None);
        }
        let out_of_range = if rng.bool() { rng.choice(self.out_of_range()) } else { None };
        let is_sensitive = self.at.purpose.is_sensitive();
        let value = out_of_range.or_else(|| match (rng.u8(..8), self.value) {
            (0, _) => Some(Value::Null),
            (1, _) => rng.choice([json!([]), json!({})]),
            (2, Some(value)) => Some(json!([value])),
            _ if is_sensitive => self.wrong_type(),
            (3, Some(value @ (Value::Number(_) | Value::Bool(_)))) => {
                Some(value.to_string().into())
            }
            (3 | 4, _) => rng.choice([json!(0), json!(-1), json!(1.5), json!(1e308), json!(true)]),
            (5, _) => rng.choice(AWKWARD).map(|text| json!(text)),
            _ => self.wrong_type(),
        });
        value.map(Some)
    }

    pub(super) fn apply(&self, base: &Value, change: Replacement) -> Value {
        let mut value = base.clone();
        pointer::set(&mut value, &self.pointer, change);
        value
    }

    /// A lax server turns a value of any type into a path or a process id, so such an input, or a
    /// list of them, is only ever taken away.
    fn is_guarded(&self) -> bool {
        let at = &self.at;
        at.purpose == Purpose::Process
            || at.is_path()
            || (at.possible.allows("array") && at.item(0).is_path())
            || (at.purpose.is_path()
                && (at.possible.allows("array") || at.possible.allows("object")))
    }

    /// A value of another type that nobody coerces.
    fn wrong_type(&self) -> Option<Value> {
        let allows = |name| self.at.possible.allows(name);
        if !allows("string") && !allows("array") && !self.at.purpose.is_sensitive() {
            Some(WORD.into())
        } else if !allows("object") {
            Some(json!({WORD: true}))
        } else {
            (!allows("array")).then(|| json!([true]))
        }
    }

    fn out_of_range(&self) -> Vec<Value> {
        let possible = &self.at.possible;
        let mut values = Vec::new();
        for (keyword, beyond) in [
            ("minimum", -1.0),
            ("exclusiveMinimum", 0.0),
            ("maximum", 1.0),
            ("exclusiveMaximum", 0.0),
        ] {
            // Bounds this wide come from a language's types, and cannot be passed exactly.
            let bounds = possible.numbers(keyword).filter(|bound| bound.abs() < 1e15).take(1);
            values.extend(bounds.map(|bound| number::json(bound + beyond)));
        }
        match possible.options() {
            Some([Value::String(_), ..]) => values.push("no_such_option".into()),
            Some(options @ [Value::Number(_), ..]) => {
                let largest = options.iter().filter_map(Value::as_f64).fold(0.0, f64::max);
                values.push(number::json(largest.floor() + 1.0));
            }
            _ => {}
        }
        if !self.at.purpose.is_sensitive() {
            let lengths = just_outside(possible.span("minLength", "maxLength"), LONGEST);
            values.extend(lengths.map(|length| stretched(WORD, length).into()));
            values.extend(possible.first("pattern").map(|_| "¿ meadow ?".into()));
        }
        if let Some(Value::Array(items)) = self.value {
            let resized = |length| items.iter().cycle().take(length).cloned().collect();
            let most = MOST_VALUES / items.iter().map(size).max().unwrap_or(1);
            values.extend(just_outside(possible.span("minItems", "maxItems"), most).map(resized));
        }
        values
    }
}

fn just_outside((least, most): (usize, usize), limit: usize) -> impl Iterator<Item = usize> {
    [least.checked_sub(1), most.checked_add(1)].into_iter().flatten().filter(move |it| *it <= limit)
}
