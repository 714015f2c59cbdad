//! The tools on offer.

use std::sync::OnceLock;

use serde_json::{Value, json};
pub use tool::Tool;

use crate::revision::Revision;
use crate::schema::{Schema, built_in};

mod destination;
mod form;
mod organization;
mod read_file;
mod setup;
mod tool;

pub struct Toolbox {
    tools: Vec<(Tool, Schema)>,
    listings: [OnceLock<String>; Revision::ALL.len()],
}

impl Toolbox {
    pub fn new(has_root: bool, fixtures: Vec<Tool>) -> Self {
        let mut tools = vec![destination::TOOL, setup::TOOL, organization::TOOL];
        tools.extend(has_root.then_some(read_file::TOOL));
        tools.extend(fixtures);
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
