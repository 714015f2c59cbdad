//! A tool, and how each revision describes it.

use serde_json::{Value, json};

use crate::call::Handler;
use crate::revision::Revision;
use crate::schema::built_in;

/// Every tool only reads, and none reaches outside this machine.
#[derive(Clone, Copy)]
pub struct Tool {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub input_schema: &'static str,
    pub output_schema: Option<&'static str>,
    pub idempotent: bool,
    /// The first revision that can express what the tool does.
    pub since: Revision,
    /// Whether its questions come with state. Without, anyone can send the answers unasked.
    pub signed: bool,
    pub run: Handler,
}

impl Tool {
    pub const fn new(name: &'static str, description: &'static str, run: Handler) -> Self {
        Self {
            name,
            title: "",
            description,
            input_schema: r#"{"type": "object", "properties": {}, "additionalProperties": false}"#,
            output_schema: None,
            idempotent: true,
            since: Revision::OLDEST,
            signed: true,
            run,
        }
    }

    pub const fn since(self, since: Revision) -> Self {
        Self { since, ..self }
    }

    pub const fn input(self, input_schema: &'static str) -> Self {
        Self { input_schema, ..self }
    }

    pub fn describe(&self, revision: Revision) -> Value {
        let mut tool = json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": built_in::<Value>(self.input_schema),
        });
        if revision >= Revision::V2025_03_26 {
            tool["annotations"] = json!({
                "readOnlyHint": true,
                "destructiveHint": false,
                "idempotentHint": self.idempotent,
                "openWorldHint": false,
            });
        }
        if revision >= Revision::V2025_06_18 {
            if !self.title.is_empty() {
                tool["title"] = self.title.into();
            }
            if let Some(schema) = self.output_schema {
                tool["outputSchema"] = built_in(schema);
            }
        }
        tool
    }
}
