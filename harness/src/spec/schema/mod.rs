//! JSON Schemas that a server offers: compiled offline, and applied in bounded time and memory.

mod breach;
mod compiled;
mod cost;
mod fault;
mod references;
#[cfg(test)]
mod tests;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ReferencingError, ValidationError, Validator};
use serde_json::Value;

use crate::Revision;
use crate::text::cut;
pub(crate) use breach::{Breach, BreachKind, glimpse};
pub(crate) use compiled::Schema;
use cost::Graph;
pub(crate) use cost::size;
pub(crate) use fault::SchemaFault;
use references::References;

const MOST_BACKTRACKS: usize = 20_000;
const MOST_REGEX_BYTES: usize = 1 << 20;

impl Schema {
    pub(crate) fn compile(source: &Value, revision: Revision) -> Result<Self, SchemaFault> {
        cost::check_size(source)?;
        let (dialect, alternative) = dialects(source, revision)?;
        let mut references = References::index(source);
        let graph = Graph::build(source, &mut references)?;
        let validator = match (build(source, dialect), alternative) {
            (Err(SchemaFault::Invalid(_)), Some(alternative)) => build(source, alternative),
            (built, _) => built,
        }?;
        Ok(Self { source: source.clone(), validator, references, graph })
    }

    /// Whether the value is known to be valid. One that would cost too much to judge is neither
    /// accepted nor in breach, so a fault is shown by [`Self::breach`] alone.
    pub(crate) fn accepts(&self, value: &Value) -> bool {
        self.graph.affords(value) && self.validator.is_valid(value)
    }

    /// The gravest way in which the value is known to be invalid.
    pub(crate) fn breach(&self, value: &Value) -> Option<Breach> {
        if !self.graph.affords(value) || self.validator.is_valid(value) {
            return None;
        }
        breach::gravest(self, value)
    }
}

/// The dialect, and a second one to try where the revision names no default.
fn dialects(source: &Value, revision: Revision) -> Result<(Draft, Option<Draft>), SchemaFault> {
    let Some(named @ Value::String(uri)) = source.get("$schema") else {
        let alternative = (revision < Revision::V2025_11_25).then_some(Draft::Draft7);
        return Ok((Draft::Draft202012, alternative));
    };
    match Draft::from_schema_uri(uri) {
        Draft::Unknown => {
            Err(SchemaFault::Unjudgeable(format!("its dialect {} is unknown", glimpse(named))))
        }
        dialect => Ok((dialect, None)),
    }
}

fn build(source: &Value, dialect: Draft) -> Result<Validator, SchemaFault> {
    let patterns = PatternOptions::fancy_regex()
        .backtrack_limit(MOST_BACKTRACKS)
        .size_limit(MOST_REGEX_BYTES)
        .dfa_size_limit(MOST_REGEX_BYTES / 4);
    jsonschema::options()
        .offline()
        .with_draft(dialect)
        .with_pattern_options(patterns)
        .should_validate_formats(false)
        .without_content_encoding_support("base64")
        .without_content_media_type_support("application/json")
        .build(source)
        .map_err(|error| fault(&error))
}

fn fault(error: &ValidationError) -> SchemaFault {
    match error.kind() {
        ValidationErrorKind::PropertyNames { error } => fault(error),
        ValidationErrorKind::Format { format } => SchemaFault::Unjudgeable(format!(
            "the {format} {} is beyond the harness",
            glimpse(error.instance().get("pattern").unwrap_or(error.instance()))
        )),
        ValidationErrorKind::Referencing(ReferencingError::PointerToNowhere { pointer }) => {
            SchemaFault::Invalid(format!("a reference to {} leads nowhere", cut(pointer, 80)))
        }
        ValidationErrorKind::Referencing(cause) => {
            SchemaFault::Unjudgeable(cut(&cause.to_string(), 160))
        }
        _ => {
            let Breach { pointer, message, .. } = breach::in_schema(error);
            SchemaFault::Invalid(format!("at #{}: {message}", cut(&pointer, 160)))
        }
    }
}
