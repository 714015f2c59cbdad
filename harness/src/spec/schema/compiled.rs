//! A schema that is ready to judge values.

use std::fmt;

use jsonschema::Validator;
use serde_json::Value;

use super::cost::Graph;
use super::references::References;

pub(crate) struct Schema {
    pub(super) source: Value,
    pub(super) validator: Validator,
    pub(super) references: References,
    pub(super) graph: Graph,
}

impl Schema {
    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    /// What the `$ref` of one of this schema's subschemas points at.
    pub(crate) fn referent(&self, subschema: &Value) -> Option<&Value> {
        self.source.pointer(self.references.target(subschema.get("$ref")?.as_str()?)?)
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.source).finish()
    }
}
