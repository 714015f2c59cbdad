//! What in an input brings a fault about, so that later cases can go past it.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::case::{Call, EXTREMES, IdForm, Mutation, Step, form_of};
use super::operation::{Slot, Subject};
use crate::Revision;
use crate::judge::Form;

/// Read off a smallest input: whatever still differs there from the plainest one is needed.
#[derive(Clone)]
pub(super) enum Trigger {
    Line(Form),
    Call {
        /// `None` if the harmless request will do, and so any request will.
        subject: Option<Arc<Subject>>,
        bend: Option<Mutation>,
        marks: Vec<Mark>,
    },
}

/// A kind of value at a path of the arguments, in which `*` is any item.
#[derive(Clone)]
pub(super) struct Mark {
    path: Vec<String>,
    class: Class,
}

#[derive(Clone)]
enum Class {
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
    pub(super) fn of(step: &Step, found: Option<&Call>, revision: Revision) -> Self {
        let call = match step {
            Step::Call(call) => call,
            Step::Line(line) => return Self::Line(form_of(line, revision)),
        };
        let subject = &call.subject;
        let mut marks = Vec::new();
        compare(&mut Vec::new(), &call.arguments, &subject.full, &subject.least, &mut marks);
        for mark in &mut marks {
            // A number that shrinking did not move is not known to stand for a range.
            if let (Class::Beyond(_, bound), Some(found)) = (&mark.class, found)
                && any_at(&found.arguments, &mark.path, &|value| {
                    value.and_then(Value::as_f64) == Some(*bound)
                })
            {
                mark.class = Class::Exactly((*bound).into());
            }
        }
        let subject = (subject.slot != Slot::Meta).then(|| Arc::clone(subject));
        Self::Call { subject, bend: call.bend.clone(), marks }
    }

    /// Whether anything about it is odd, beyond its subject.
    pub(super) fn is_odd(&self) -> bool {
        match self {
            Self::Line(_) => true,
            Self::Call { bend, marks, .. } => {
                bend.is_some() || marks.iter().any(|mark| !matches!(mark.class, Class::Present))
            }
        }
    }

    pub(super) fn subject(&self) -> Option<&Arc<Subject>> {
        match self {
            Self::Line(_) => None,
            Self::Call { subject, .. } => subject.as_ref(),
        }
    }

    /// The arguments that matter, and what about them does.
    pub(super) fn places(&self) -> (BTreeSet<String>, BTreeSet<&'static str>) {
        let Self::Call { marks, .. } = self else { return Default::default() };
        let odd = marks.iter().filter(|mark| !matches!(mark.class, Class::Present));
        odd.map(|mark| (mark.path.join("/"), mark.class.name())).unzip()
    }

    pub(super) fn matches(&self, step: &Step, revision: Revision) -> bool {
        match (self, step) {
            (Self::Line(form), Step::Line(line)) => form_of(line, revision) == *form,
            (Self::Line(_), Step::Call(_)) => false,
            (Self::Call { subject: Some(_), .. }, Step::Line(_)) => false,
            (Self::Call { bend, marks, .. }, Step::Line(line)) => {
                let text = || Value::from(String::from_utf8_lossy(line));
                bend.is_none()
                    && self.is_odd()
                    && marks.iter().all(|mark| mark.class.holds(Some(&text())))
            }
            (Self::Call { subject: None, bend, marks }, Step::Call(call)) => {
                let in_id = |mark: &Mark| {
                    matches!(mark.class, Class::NonAscii)
                        && call.bend == Some(Mutation::Id(IdForm::NonAscii))
                };
                self.is_odd()
                    && is_bent_alike(bend, call)
                    && marks
                        .iter()
                        .all(|mark| anywhere(&call.arguments, &mark.class) || in_id(mark))
            }
            (Self::Call { subject: Some(subject), bend, marks }, Step::Call(call)) => {
                let holds = |mark: &Mark| {
                    any_at(&call.arguments, &mark.path, &|value| {
                        mark.class.holds(value)
                            || value.is_some_and(|value| mark.class.may_be_coerced_from(value))
                    })
                };
                subject.is(&call.subject) && is_bent_alike(bend, call) && marks.iter().all(holds)
            }
        }
    }
}

impl Class {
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
    marks: &mut Vec<Mark>,
) {
    let mut mark = |path: &[String], class| marks.push(Mark { path: path.to_vec(), class });
    match (value, full) {
        (Value::Object(members), Value::Object(_)) => {
            let required = least.as_object().into_iter().flat_map(|least| least.keys());
            for name in required.filter(|name| !members.contains_key(*name)) {
                mark(&[&path[..], std::slice::from_ref(name)].concat(), Class::Absent);
            }
            for (name, member) in members {
                path.push(name.clone());
                compare(path, member, &full[name], &least[name], marks);
                path.pop();
            }
        }
        (Value::Array(items), Value::Array(plain)) => {
            match items.len() {
                0 if !plain.is_empty() => mark(path, Class::Exactly(value.clone())),
                length if length > plain.len().max(1) => mark(path, Class::Long(length)),
                _ => {}
            }
            path.push("*".to_owned());
            items.iter().take(2).for_each(|item| compare(path, item, &full[0], &least[0], marks));
            path.pop();
        }
        _ => mark(path, Class::of(value, full)),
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

fn anywhere(value: &Value, class: &Class) -> bool {
    match value {
        Value::Object(members) => members.values().any(|member| anywhere(member, class)),
        Value::Array(items) => items.iter().any(|item| anywhere(item, class)),
        _ => class.holds(Some(value)),
    }
}

/// Any junk in the same member is taken for the same bend.
fn is_bent_alike(bend: &Option<Mutation>, call: &Call) -> bool {
    match (bend, &call.bend) {
        (None, _) | (Some(Mutation::Form(_)), Some(Mutation::Form(_))) => true,
        (Some(Mutation::Member(own, _)), Some(Mutation::Member(other, _))) => own == other,
        (own, other) => own == other,
    }
}
