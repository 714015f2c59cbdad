//! Single changes that take a value out of its schema.

use fastrand::Rng;
use serde_json::{Value, json};

use super::hints::Purpose;
use super::number;
use super::place::Place;
use super::text::{AWKWARD, LONGEST, stretched};
use crate::spec::schema::BreachKind::{self, MissingRequired, OutOfRange, WrongType};
use crate::spec::schema::{Schema, escape_token, size};

const MOST_SITES: usize = 64;
const ITEMS_PER_LIST: usize = 2;
const MOST_VALUES: usize = 10_000;
const WORD: &str = "meadow";
const EXTRA: &str = "unexpected_extra";

/// A member or an item that can be changed, or a declared member that can be added.
pub(super) struct Site<'s> {
    parent: String,
    step: Step<'s>,
    place: Place<'s>,
    value: Option<&'s Value>,
    required: bool,
}

pub(super) enum Change {
    Remove,
    Set(Value),
}

#[derive(Clone, Copy)]
enum Step<'s> {
    Member(&'s str),
    Item(usize),
}

/// The sites of a value, outermost first.
pub(super) fn sites<'s>(schema: &'s Schema, value: &'s Value) -> Vec<Site<'s>> {
    let mut sites = within("", &Place::root(Some(schema), "", schema.source()), value);
    let mut next = 0;
    while let Some(site) = sites.get(next).filter(|_| sites.len() < MOST_SITES) {
        next += 1;
        if let Some(value @ (Value::Object(_) | Value::Array(_))) = site.value {
            let pointer = match site.step {
                Step::Member(name) => format!("{}/{}", site.parent, escape_token(name)),
                Step::Item(index) => format!("{}/{index}", site.parent),
            };
            sites.extend(within(&pointer, &site.place, value));
        }
    }
    sites
}

fn within<'s>(pointer: &str, place: &Place<'s>, value: &'s Value) -> Vec<Site<'s>> {
    let site = |step, place, value, required| Site {
        parent: pointer.to_owned(),
        step,
        place,
        value,
        required,
    };
    match value {
        Value::Array(items) => (items.iter().enumerate().take(ITEMS_PER_LIST))
            .map(|(index, item)| site(Step::Item(index), place.item(index), Some(item), false))
            .collect(),
        Value::Object(members) => {
            let declared = place.possible.named("properties").map(|(name, _)| name);
            let absent = declared.chain([EXTRA]).filter(|name| !members.contains_key(*name));
            let names = members.keys().map(String::as_str).chain(absent).take(MOST_SITES);
            let member = |name| {
                let required = place.possible.requires(name);
                site(Step::Member(name), place.member(name), members.get(name), required)
            };
            names.map(member).collect()
        }
        _ => Vec::new(),
    }
}

impl Site<'_> {
    /// Changes that no careful server could take for valid, with the breach that each should be.
    pub(super) fn clear_changes(&self) -> Vec<(BreachKind, Change)> {
        let mut changes = Vec::new();
        // Some SDKs list a property as required although they fill in its default.
        if self.required && self.value.is_some() && self.place.possible.first("default").is_none() {
            changes.push((MissingRequired, Change::Remove));
        }
        if !self.is_guarded() && !matches!(self.step, Step::Member(EXTRA)) {
            changes.extend(self.wrong_type().map(|value| (WrongType, Change::Set(value))));
            changes.extend(self.out_of_range().into_iter().map(|it| (OutOfRange, Change::Set(it))));
        }
        changes
    }

    pub(super) fn any_change(&self, rng: &mut Rng) -> Option<Change> {
        if self.is_guarded() || (self.required && rng.u8(..5) == 0) {
            return self.value.map(|_| Change::Remove);
        }
        let out_of_range = if rng.bool() { rng.choice(self.out_of_range()) } else { None };
        let is_delicate = self.place.purpose.is_delicate();
        let value = out_of_range.or_else(|| match (rng.u8(..8), self.value) {
            (0, _) => Some(Value::Null),
            (1, _) => rng.choice([json!([]), json!({})]),
            (2, Some(value)) => Some(json!([value])),
            _ if is_delicate => self.wrong_type(),
            (3, Some(value @ (Value::Number(_) | Value::Bool(_)))) => {
                Some(value.to_string().into())
            }
            (3 | 4, _) => rng.choice([json!(0), json!(-1), json!(1.5), json!(1e308), json!(true)]),
            (5, _) => rng.choice(AWKWARD).map(|text| json!(text)),
            _ => self.wrong_type(),
        });
        value.map(Change::Set)
    }

    pub(super) fn apply(&self, base: &Value, change: Change) -> Value {
        let mut value = base.clone();
        match (value.pointer_mut(&self.parent), self.step, change) {
            (Some(Value::Object(members)), Step::Member(name), Change::Remove) => {
                members.remove(name);
            }
            (Some(Value::Object(members)), Step::Member(name), Change::Set(new)) => {
                members.insert(name.to_owned(), new);
            }
            (Some(Value::Array(items)), Step::Item(index), change) if index < items.len() => {
                match change {
                    Change::Remove => drop(items.remove(index)),
                    Change::Set(new) => items[index] = new,
                }
            }
            _ => {}
        }
        value
    }

    /// A lax server turns a value of any type into a path or a process id, so such an input, or a
    /// list of them, is only ever taken away.
    fn is_guarded(&self) -> bool {
        let place = &self.place;
        place.purpose == Purpose::Process
            || place.is_path()
            || (place.possible.allows("array") && place.item(0).is_path())
            || (place.purpose.is_path()
                && (place.possible.allows("array") || place.possible.allows("object")))
    }

    /// A value of another type that nobody coerces.
    fn wrong_type(&self) -> Option<Value> {
        let allows = |name| self.place.possible.allows(name);
        if !allows("string") && !allows("array") && !self.place.purpose.is_delicate() {
            Some(WORD.into())
        } else if !allows("object") {
            Some(json!({WORD: true}))
        } else {
            (!allows("array")).then(|| json!([true]))
        }
    }

    fn out_of_range(&self) -> Vec<Value> {
        let possible = &self.place.possible;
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
        if !self.place.purpose.is_delicate() {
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
