//! Says how badly a value misses a schema, in a line.

use std::cmp::Reverse;

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value;

use super::compiled::Schema;
use crate::spec::pointer::escape_token;
use crate::text::cut;

/// Past the first price only one error is built, and past the second none.
const STEPS_FOR_ALL_ERRORS: usize = 100_000;
const STEPS_FOR_ONE_ERROR: usize = 2_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Breach {
    /// A JSON Pointer into the value; for a missing property, where it belongs.
    pub(crate) pointer: String,
    pub(crate) message: String,
    pub(crate) kind: BreachKind,
}

/// Gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum BreachKind {
    MissingRequired,
    WrongType,
    /// An `enum`, a `const`, a bound, a pattern or any other constraint.
    OutOfRange,
    /// Extra properties, null for an optional property, or what servers commonly coerce.
    Tolerable,
}

pub(super) fn gravest(schema: &Schema, value: &Value) -> Option<Breach> {
    let errors: Vec<_> = if schema.graph.affords_errors(value, STEPS_FOR_ALL_ERRORS) {
        schema.validator.iter_errors(value).collect()
    } else if schema.graph.affords_errors(value, STEPS_FOR_ONE_ERROR) {
        schema.validator.validate(value).err().into_iter().collect()
    } else {
        return Some(Breach {
            pointer: String::new(),
            message: "the value does not fit the schema, and is too large to say where".to_owned(),
            kind: BreachKind::OutOfRange,
        });
    };
    worst(Some(schema), &errors).map(|(kind, error)| describe(kind, error))
}

/// A breach of a meta-schema, where nothing is tolerated.
pub(super) fn in_schema(error: &ValidationError) -> Breach {
    let (kind, error) = weigh(None, error).unwrap_or((BreachKind::OutOfRange, error));
    describe(kind, error)
}

type Weighed<'e> = (BreachKind, &'e ValidationError<'e>);

fn worst<'e>(schema: Option<&Schema>, errors: &'e [ValidationError<'e>]) -> Option<Weighed<'e>> {
    errors.iter().filter_map(|error| weigh(schema, error)).min_by_key(|(kind, _)| *kind)
}

/// `None` for a match that the regex engine gave up on.
fn weigh<'e>(schema: Option<&Schema>, error: &'e ValidationError<'e>) -> Option<Weighed<'e>> {
    let value = error.instance().as_ref();
    let kind = match error.kind() {
        Kind::BacktrackLimitExceeded { .. } => return None,
        _ if schema.is_some_and(|schema| is_tolerable(schema, error, value)) => {
            BreachKind::Tolerable
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            return closest_branch(schema, error, context);
        }
        Kind::Required { .. } => BreachKind::MissingRequired,
        Kind::Type { .. } => BreachKind::WrongType,
        _ => BreachKind::OutOfRange,
    };
    Some((kind, error))
}

/// A union is missed by as little as the branch that comes closest.
fn closest_branch<'e>(
    schema: Option<&Schema>,
    union: &'e ValidationError<'e>,
    branches: &'e [Vec<ValidationError<'static>>],
) -> Option<Weighed<'e>> {
    let depth = |error: &ValidationError| error.instance_path().as_str().matches('/').count();
    let mut missed = Vec::new();
    for errors in branches {
        let (kind, error) = worst(schema, errors)?;
        let other_type = kind == BreachKind::WrongType && depth(error) == depth(union);
        let other_tag = errors.iter().any(|error| matches!(error.kind(), Kind::Constant { .. }));
        let grave = kind != BreachKind::Tolerable;
        let distance = (grave, other_type, other_tag, Reverse(depth(error)), errors.len());
        missed.push((distance, kind, error));
    }
    let (_, kind, error) = missed.into_iter().min_by_key(|(distance, ..)| *distance)?;
    let says_nothing_more = kind == BreachKind::WrongType && depth(error) == depth(union);
    Some((kind, if says_nothing_more && schema.is_some() { union } else { error }))
}

fn is_tolerable(schema: &Schema, error: &ValidationError, value: &Value) -> bool {
    let is_coerced_option = |option: &Value| match (value, option) {
        (Value::String(text), other) | (other, Value::String(text)) => {
            !other.is_string() && text.parse::<Value>().is_ok_and(|parsed| parsed == *other)
        }
        _ => false,
    };
    let tolerable = match error.kind() {
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } => true,
        Kind::FalseSchema => error.schema_path().as_str().ends_with("/additionalProperties"),
        Kind::Type { kind: TypeKind::Single(wanted) } => coerces(value, *wanted),
        Kind::Type { kind: TypeKind::Multiple(wanted) } => {
            wanted.iter().any(|wanted| coerces(value, wanted))
        }
        Kind::Constant { expected_value } => is_coerced_option(expected_value),
        Kind::Enum { options } => options.as_array().into_iter().flatten().any(is_coerced_option),
        _ => false,
    };
    tolerable || (value.is_null() && is_optional_property(schema, error))
}

/// What lax validators, such as pydantic's and zod's coercing ones, turn into the wanted type.
fn coerces(value: &Value, wanted: JsonType) -> bool {
    const TRUTHS: [&str; 12] =
        ["true", "false", "yes", "no", "on", "off", "1", "0", "t", "f", "y", "n"];
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let parsed = |text: &str| text.parse::<Value>().unwrap_or_default();
    match (value, wanted) {
        (Value::String(text), JsonType::Number) => number(text).is_some(),
        (Value::String(text), JsonType::Integer) => number(text).is_some_and(|n| n.fract() == 0.0),
        (Value::String(text), JsonType::Boolean) => {
            TRUTHS.iter().any(|truth| text.eq_ignore_ascii_case(truth))
        }
        (Value::String(text), JsonType::Array) => parsed(text).is_array(),
        (Value::String(text), JsonType::Object) => parsed(text).is_object(),
        (Value::Number(_), JsonType::Boolean) => matches!(value.as_f64(), Some(0.0 | 1.0)),
        (Value::Number(_) | Value::Bool(_), JsonType::String) => true,
        (Value::Bool(_), JsonType::Number | JsonType::Integer) => true,
        _ => false,
    }
}

/// Retraces the validator's way through the schema, to the last step that entered a value.
fn is_optional_property(schema: &Schema, error: &ValidationError) -> bool {
    let mut steps = error.evaluation_path().as_str().split('/').skip(1);
    let (mut here, mut optional) = (Some(schema.source()), false);
    while let (Some(subschema), Some(keyword)) = (here, steps.next()) {
        here = match keyword {
            "$ref" => schema.referent(subschema),
            "properties" => steps.next().and_then(|name| {
                let mut required = subschema["required"].as_array().into_iter().flatten();
                optional =
                    !required.any(|it| it.as_str().is_some_and(|it| escape_token(it) == name));
                subschema.pointer(&format!("/properties/{name}"))
            }),
            _ => {
                optional &= !["items", "prefixItems", "additionalProperties"].contains(&keyword);
                subschema.pointer(&format!("/{keyword}"))
            }
        };
    }
    optional
}

fn describe(kind: BreachKind, error: &ValidationError) -> Breach {
    let mut pointer = error.instance_path().as_str().to_owned();
    if let Kind::Required { property: Value::String(name) } = error.kind() {
        pointer.extend(["/", &escape_token(name)]);
    }
    let seen = glimpse(error.instance());
    let message = match error.kind() {
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => {
            format!("{seen} has none of the types that the schema allows")
        }
        _ => cut(&error.masked_with(seen).to_string(), 200),
    };
    Breach { pointer, message, kind }
}

/// A few words that show a value of any size.
pub(crate) fn glimpse(value: &Value) -> String {
    match value {
        Value::Object(_) => "an object".to_owned(),
        Value::Array(items) if items.len() == 1 => "an array of 1 item".to_owned(),
        Value::Array(items) => format!("an array of {} items", items.len()),
        Value::String(text) => Value::from(cut(text, 48)).to_string(),
        scalar => scalar.to_string(),
    }
}
