//! What in an input brings a fault about, so that later cases can go past it.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::case::{Call, CaseStep, EXTREMES, IdForm, Mutation, form_of};
use super::operation::{Operation, Slot};
use crate::Revision;
use crate::judge::Form;
use crate::spec::pointer::nodes;

/// Read off a smallest input: whatever still differs there from the plainest one is needed.
#[derive(Clone)]
pub(super) enum Trigger {
    Line(Form),
    Call {
        /// `None` if the harmless request will do, and so any request will.
        operation: Option<Arc<Operation>>,
        mutation: Option<Mutation>,
        conditions: Vec<Condition>,
        /// Whether it takes a call about something that earlier calls have made.
        is_tied: bool,
    },
}

/// A kind of value at a path of the arguments, in which `*` is any item.
#[derive(Clone)]
pub(super) struct Condition {
    path: Vec<String>,
    class: ValueClass,
}

#[derive(Clone)]
enum ValueClass {
    Present,
    Absent,
    Exactly(Value),
    SameType(Value),
    /// On this side of the number, or equal to it.
    Beyond(Ordering, f64),
    Fraction,
    NonAscii,
    Containing(char),
    Long(usize),
}

impl Trigger {
    /// `found` is the step as it was before it was shrunk to `step`.
    pub(super) fn of(step: &CaseStep, found: Option<&Call>, revision: Revision) -> Self {
        let call = match step {
            CaseStep::Call(call) => call,
            CaseStep::Line(line) => return Self::Line(form_of(line, revision)),
        };
        let operation = &call.operation;
        let mut conditions = Vec::new();
        let [minimal, full] = call.plainest();
        compare(&mut Vec::new(), &call.arguments, &full, &minimal, &mut conditions);
        for condition in &mut conditions {
            // A number that shrinking did not move is not known to stand for a range.
            if let (ValueClass::Beyond(_, bound), Some(found)) = (&condition.class, found)
                && any_at(&found.arguments, &condition.path, &|value| {
                    value.and_then(Value::as_f64) == Some(*bound)
                })
            {
                condition.class = ValueClass::Exactly((*bound).into());
            }
        }
        let operation = (operation.slot != Slot::Meta).then(|| Arc::clone(operation));
        Self::Call {
            operation,
            mutation: call.mutation.clone(),
            conditions,
            is_tied: step.depends(),
        }
    }

    /// Whether anything about it is odd, beyond its operation.
    pub(super) fn is_odd(&self) -> bool {
        match self {
            Self::Line(_) => true,
            Self::Call { mutation, conditions, .. } => {
                mutation.is_some()
                    || conditions
                        .iter()
                        .any(|condition| !matches!(condition.class, ValueClass::Present))
            }
        }
    }

    /// Whether more is odd than the very text that a tool may need in order to work at all.
    pub(super) fn is_extreme(&self) -> bool {
        self.places().1.iter().any(|kind| *kind != "particular")
    }

    pub(super) fn operation(&self) -> Option<&Arc<Operation>> {
        match self {
            Self::Line(_) => None,
            Self::Call { operation, .. } => operation.as_ref(),
        }
    }

    /// The arguments that matter, and what about them does.
    pub(super) fn places(&self) -> (BTreeSet<String>, BTreeSet<&'static str>) {
        let Self::Call { conditions, .. } = self else { return Default::default() };
        let odd =
            conditions.iter().filter(|condition| !matches!(condition.class, ValueClass::Present));
        odd.map(|condition| (condition.path.join("/"), condition.class.name())).unzip()
    }

    pub(super) fn matches(&self, step: &CaseStep, revision: Revision) -> bool {
        match (self, step) {
            (Self::Line(form), CaseStep::Line(line)) => form_of(line, revision) == *form,
            (Self::Line(_), CaseStep::Call(_)) => false,
            (Self::Call { operation: Some(_), .. }, CaseStep::Line(_)) => false,
            (Self::Call { mutation, conditions, .. }, CaseStep::Line(line)) => {
                let text = || Value::from(String::from_utf8_lossy(line));
                mutation.is_none()
                    && self.is_odd()
                    && conditions.iter().all(|condition| condition.class.holds(Some(&text())))
            }
            (Self::Call { operation: None, mutation, conditions, .. }, CaseStep::Call(call)) => {
                let in_id = |condition: &Condition| {
                    matches!(condition.class, ValueClass::NonAscii)
                        && call.mutation == Some(Mutation::Id(IdForm::NonAscii))
                };
                self.is_odd()
                    && is_mutated_alike(mutation, call)
                    && conditions.iter().all(|condition| {
                        anywhere(&call.arguments, &condition.class) || in_id(condition)
                    })
            }
            (
                Self::Call { operation: Some(operation), mutation, conditions, is_tied },
                CaseStep::Call(call),
            ) => {
                let holds = |condition: &Condition| {
                    any_at(&call.arguments, &condition.path, &|value| {
                        condition.class.holds(value)
                            || value.is_some_and(|value| condition.class.may_be_coerced_from(value))
                    })
                };
                operation.is(&call.operation)
                    && is_mutated_alike(mutation, call)
                    && conditions.iter().all(holds)
                    && (!is_tied || step.depends())
            }
        }
    }
}

impl ValueClass {
    fn of(value: &Value, plain: &Value) -> Self {
        match (value, plain) {
            _ if value == plain => Self::Present,
            (Value::String(text), _) if EXTREMES.contains(&text.as_str()) => {
                Self::Exactly(value.clone())
            }
            (Value::Number(number), Value::Number(plain)) => {
                let (number, plain) =
                    (number.as_f64().unwrap_or(0.0), plain.as_f64().unwrap_or(0.0));
                if number.fract() == 0.0 {
                    Self::Beyond(number.total_cmp(&plain), number)
                } else {
                    Self::Fraction
                }
            }
            (Value::String(text), Value::String(_) | Value::Null) => {
                let mut characters = text.chars();
                match (characters.next(), characters.count()) {
                    (_, length @ 16..) if !text.starts_with('{') => Self::Long(length + 1),
                    _ if !text.is_ascii() => Self::NonAscii,
                    (Some(only), 0) if !only.is_ascii_alphanumeric() => Self::Containing(only),
                    _ => Self::Exactly(value.clone()),
                }
            }
            (Value::Bool(_), Value::Bool(_)) => Self::Exactly(value.clone()),
            _ => Self::SameType(value.clone()),
        }
    }

    fn holds(&self, value: Option<&Value>) -> bool {
        let Some(value) = value else { return matches!(self, Self::Absent) };
        let (number, text) = (value.as_f64(), value.as_str());
        match self {
            Self::Present => true,
            Self::Absent => false,
            Self::Exactly(own) => own == value || number.is_some() && own.as_f64() == number,
            Self::SameType(own) => std::mem::discriminant(own) == std::mem::discriminant(value),
            Self::Beyond(side, bound) => {
                number.is_some_and(|number| number.total_cmp(bound) != side.reverse())
            }
            Self::Fraction => number.is_some_and(|number| number.fract() != 0.0),
            Self::NonAscii => text.is_some_and(|text| !text.is_ascii() || text == EXTREMES[0]),
            Self::Containing(character) => text.is_some_and(|text| text.contains(*character)),
            Self::Long(least) => {
                text.map(str::len).or(value.as_array().map(Vec::len)) >= Some(*least)
            }
        }
    }

    /// A lax server turns `"900"`, `[0]` or `null` into the very value that brings it down.
    fn may_be_coerced_from(&self, value: &Value) -> bool {
        match self {
            Self::Exactly(Value::Number(_)) | Self::Beyond(..) | Self::Fraction => {
                !value.is_number()
            }
            Self::Exactly(Value::String(_)) | Self::NonAscii | Self::Containing(_) => {
                value.is_array()
            }
            _ => false,
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Exactly(value) if value.as_f64() == Some(0.0) => "zero",
            Self::Beyond(_, bound) if *bound == 0.0 => "zero",
            Self::Exactly(value) if value.as_f64().is_some_and(|number| number < 0.0) => "negative",
            Self::Beyond(_, bound) if *bound < 0.0 => "negative",
            Self::Exactly(Value::Number(_)) | Self::Beyond(..) => "positive",
            Self::Exactly(value) if value == "" => "empty",
            Self::Exactly(_) | Self::Containing(_) => "particular",
            Self::Present | Self::Absent => "presence",
            Self::SameType(_) => "type",
            Self::Fraction => "fraction",
            Self::NonAscii => "non-ASCII",
            Self::Long(_) => "long",
        }
    }
}

fn compare(
    path: &mut Vec<String>,
    value: &Value,
    full: &Value,
    least: &Value,
    conditions: &mut Vec<Condition>,
) {
    let mut condition =
        |path: &[String], class| conditions.push(Condition { path: path.to_vec(), class });
    match (value, full) {
        (Value::Object(members), Value::Object(_)) => {
            let required = least.as_object().into_iter().flat_map(|least| least.keys());
            for name in required.filter(|name| !members.contains_key(*name)) {
                condition(&[&path[..], std::slice::from_ref(name)].concat(), ValueClass::Absent);
            }
            for (name, member) in members {
                path.push(name.clone());
                compare(path, member, &full[name], &least[name], conditions);
                path.pop();
            }
        }
        (Value::Array(items), Value::Array(plain)) => {
            match items.len() {
                0 if !plain.is_empty() => condition(path, ValueClass::Exactly(value.clone())),
                length if length > plain.len().max(1) => condition(path, ValueClass::Long(length)),
                _ => {}
            }
            path.push("*".to_owned());
            items
                .iter()
                .take(2)
                .for_each(|item| compare(path, item, &full[0], &least[0], conditions));
            path.pop();
        }
        _ => condition(path, ValueClass::of(value, full)),
    }
}

fn any_at(value: &Value, path: &[String], test: &dyn Fn(Option<&Value>) -> bool) -> bool {
    let Some((name, rest)) = path.split_first() else { return test(Some(value)) };
    match (value, value.get(name)) {
        (Value::Array(items), _) => items.iter().any(|item| any_at(item, rest, test)),
        (_, Some(member)) => any_at(member, rest, test),
        (_, None) => rest.is_empty() && test(None),
    }
}

fn anywhere(value: &Value, class: &ValueClass) -> bool {
    nodes(value).any(|it| !it.is_object() && !it.is_array() && class.holds(Some(it)))
}

/// Any junk in the same member is taken for the same mutation.
fn is_mutated_alike(mutation: &Option<Mutation>, call: &Call) -> bool {
    match (mutation, &call.mutation) {
        (None, _) | (Some(Mutation::Form(_)), Some(Mutation::Form(_))) => true,
        (Some(Mutation::Member(own, _)), Some(Mutation::Member(other, _))) => own == other,
        (own, other) => own == other,
    }
}
