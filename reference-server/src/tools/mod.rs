//! The tools on offer, and how each revision lists them.

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::call::Handler;
use crate::revision::Revision;
use crate::schema::Schema;

mod destination;
pub mod form;
mod organization;
mod read_file;
mod setup;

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

    fn describe(&self, revision: Revision) -> Value {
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

pub struct Toolbox {
    tools: Vec<(Tool, Schema)>,
    listings: [OnceLock<String>; Revision::ALL.len()],
}

impl Toolbox {
    pub fn new(has_root: bool, fixtures: bool) -> Self {
        let mut tools = vec![destination::TOOL, setup::TOOL, organization::TOOL];
        tools.extend(has_root.then_some(read_file::TOOL));
        if fixtures {
            tools.extend(crate::fixtures::tools());
        }
        let tools = tools.into_iter().map(|tool| (tool, built_in(tool.input_schema))).collect();
        Self { tools, listings: Default::default() }
    }

    pub fn find(&self, name: &str, revision: Revision) -> Option<&(Tool, Schema)> {
        self.offered(revision).find(|(tool, _)| tool.name == name)
    }

    /// The result of `tools/list`.
    pub fn listing(&self, revision: Revision) -> &str {
        self.listings[revision as usize].get_or_init(|| {
            let tools = self.offered(revision).map(|(tool, _)| tool.describe(revision));
            json!({"tools": Value::from_iter(tools)}).to_string()
        })
    }

    fn offered(&self, revision: Revision) -> impl Iterator<Item = &(Tool, Schema)> {
        self.tools.iter().filter(move |(tool, _)| tool.since <= revision)
    }
}

/// Parses a schema written in this crate.
pub fn built_in<T: serde::de::DeserializeOwned>(schema: &'static str) -> T {
    serde_json::from_str(schema).expect("the tests read every built-in schema")
}
