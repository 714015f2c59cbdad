//! Holds a value against a shape. Nothing is allocated until something is wrong.

use serde_json::{Map, Value};

use super::table::{Member, Shape, current, lookup, one_of};
use crate::Revision;
use crate::spec::pointer::escape_token;
use crate::spec::schema::glimpse;

pub(super) const ABSENT: &str = "absent";
const MOST_MISMATCHES: usize = 20;

/// One place where a value is not what the revision describes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mismatch {
    /// A JSON Pointer into the value given; for a missing member, where it belongs.
    pub(crate) pointer: String,
    pub(crate) expected: String,
    pub(crate) seen: String,
}

pub(super) fn mismatches(revision: Revision, shape: &Shape, value: &Value) -> Vec<Mismatch> {
    let mut checker = Checker { revision, faults: 0, found: Some(Vec::new()) };
    checker.value(shape, value, &Trail::Root);
    checker.found.unwrap_or_default()
}

struct Checker {
    revision: Revision,
    faults: usize,
    /// `None` while trying a variant, when faults are only counted.
    found: Option<Vec<Mismatch>>,
}

/// The way to a value, kept on the stack.
enum Trail<'a> {
    Root,
    Member(&'a Trail<'a>, &'a str),
    Item(&'a Trail<'a>, usize),
}

impl Checker {
    fn value(&mut self, shape: &Shape, value: &Value, at: &Trail) {
        if self.faults >= MOST_MISMATCHES {
            return;
        }
        match (shape, value) {
            (Shape::List(item), Value::Array(items)) => self.items(item, items, at),
            (Shape::ListUpTo(most, item), Value::Array(items)) if items.len() <= *most => {
                self.items(item, items, at);
            }
            (Shape::Map(member), Value::Object(object)) => {
                for (name, value) in object {
                    self.value(member, value, &Trail::Member(at, name));
                }
            }
            (Shape::Object(members), Value::Object(object)) => self.members(members, object, at),
            (Shape::Extends(base, members), Value::Object(object)) => {
                self.value(base, value, at);
                self.members(members, object, at);
            }
            (Shape::Tagged(tag, variants), Value::Object(_)) => {
                self.tagged(tag, variants, value, at);
            }
            (Shape::Either(variants), _) => self.either(variants, value, at),
            _ if fits_scalar(shape, value) => {}
            _ => self.fault(at, Some(value), |revision| shape.describe(revision)),
        }
    }

    fn items(&mut self, shape: &Shape, items: &[Value], at: &Trail) {
        for (index, item) in items.iter().enumerate() {
            self.value(shape, item, &Trail::Item(at, index));
        }
    }

    fn members(&mut self, members: &[Member], object: &Map<String, Value>, at: &Trail) {
        for Member { name, shape, required, .. } in current(members, self.revision) {
            let at = Trail::Member(at, name);
            match object.get(*name) {
                Some(value) => self.value(shape, value, &at),
                None if *required => self.fault(&at, None, |revision| shape.describe(revision)),
                None => {}
            }
        }
    }

    fn tagged(&mut self, tag: &str, variants: &[Member], value: &Value, at: &Trail) {
        let name = value.get(tag);
        match name.and_then(Value::as_str).and_then(|name| lookup(variants, name, self.revision)) {
            Some(variant) => self.value(variant.shape, value, at),
            None => self.fault(&Trail::Member(at, tag), name, |revision| {
                one_of(current(variants, revision).map(|variant| variant.name))
            }),
        }
    }

    fn either(&mut self, variants: &[Member], value: &Value, at: &Trail) {
        let mut closest = None;
        for variant in current(variants, self.revision) {
            let mut trial = Checker { revision: self.revision, faults: 0, found: None };
            trial.value(variant.shape, value, at);
            if trial.faults == 0 {
                return;
            }
            let distance = (!is_aimed_at(variant.shape, value), trial.faults);
            if closest.is_none_or(|(least, _)| distance < least) {
                closest = Some((distance, variant.shape));
            }
        }
        if let Some((_, shape)) = closest {
            self.value(shape, value, at);
        }
    }

    fn fault(&mut self, at: &Trail, seen: Option<&Value>, expected: impl Fn(Revision) -> String) {
        self.faults += 1;
        if let Some(found) = self.found.as_mut().filter(|found| found.len() < MOST_MISMATCHES) {
            found.push(Mismatch {
                pointer: at.pointer(),
                expected: expected(self.revision),
                seen: seen.map_or_else(|| ABSENT.to_owned(), glimpse),
            });
        }
    }
}

impl Trail<'_> {
    fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Member(parent, name) => format!("{}/{}", parent.pointer(), escape_token(name)),
            Self::Item(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

/// Whether the sender seems to have meant this variant: it has the first member that the variant
/// adds, or is a list where the variant is one.
fn is_aimed_at(variant: &Shape, value: &Value) -> bool {
    match variant {
        Shape::Object(members) | Shape::Extends(_, members) => {
            members.first().is_some_and(|member| value.get(member.name).is_some())
        }
        Shape::List(_) => value.is_array(),
        _ => !value.is_array(),
    }
}

fn fits_scalar(shape: &Shape, value: &Value) -> bool {
    // As in JSON Schema, 1.0 is an integer.
    let integer = || value.as_f64().filter(|number| number.fract() == 0.0);
    match shape {
        Shape::Any => true,
        Shape::Text => value.is_string(),
        Shape::Base64 => value.as_str().is_some_and(is_base64),
        Shape::Flag => value.is_boolean(),
        Shape::Number => value.is_number(),
        Shape::Integer => integer().is_some(),
        Shape::IntegerOrNull => value.is_null() || integer().is_some(),
        Shape::Count => integer().is_some_and(|number| number >= 0.0),
        Shape::Fraction => value.as_f64().is_some_and(|number| (0.0..=1.0).contains(&number)),
        Shape::Id => value.is_string() || integer().is_some(),
        Shape::Word(words) => value.as_str().is_some_and(|word| words.contains(&word)),
        _ => false,
    }
}

/// The specification names no variant of base64, so wrapped lines and dropped padding pass.
fn is_base64(text: &str) -> bool {
    let (mut digits, mut padding) = (0_usize, 0_usize);
    for byte in text.bytes() {
        match byte {
            b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'+' | b'/' if padding == 0 => digits += 1,
            b'=' => padding += 1,
            b'\r' | b'\n' => {}
            _ => return false,
        }
    }
    matches!((digits % 4, padding), (0 | 2 | 3, 0) | (2, 2) | (3, 1))
}
