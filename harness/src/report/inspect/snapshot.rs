//! What a server offers, in a form that is the same from run to run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hosts::Objection;
use crate::hosts::codex::catalogue::ToolView;

pub(crate) const FORMAT: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    format: u64,
    pub(crate) servers: Vec<Server>,
    /// Each tool name that several servers use, with those servers.
    #[serde(skip_deserializing, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) shared_names: BTreeMap<String, Vec<String>>,
    /// Why a server is not in the snapshot, by its name.
    #[serde(skip_deserializing, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unreachable: BTreeMap<String, String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Server {
    /// From the host's configuration, or else the server's own.
    pub(crate) name: String,
    pub(crate) info: Value,
    pub(crate) revisions: Vec<String>,
    pub(crate) authentication: Authentication,
    pub(crate) capabilities: Value,
    pub(crate) instructions: Option<String>,
    pub(crate) tools: Vec<Value>,
    pub(crate) resources: Vec<Value>,
    pub(crate) templates: Vec<Value>,
    pub(crate) prompts: Vec<Value>,
    /// What the host named with `--host` makes of the server.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<HostView>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Authentication {
    /// stdio has none.
    #[default]
    NotApplicable,
    /// The server answers without credentials.
    Open,
    /// It needs credentials, and took the ones given.
    Accepted,
    /// It needs credentials, and none that were given do.
    Required,
}

#[derive(Debug, Serialize)]
pub(crate) struct HostView {
    pub(crate) name: &'static str,
    pub(crate) version: &'static str,
    pub(crate) evidence: &'static str,
    pub(crate) objections: Vec<Objection>,
    /// Known only of Codex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tools: Option<Vec<ToolView>>,
}

/// One of the lists that a server offers.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub(crate) noun: &'static str,
    /// The field that identifies an entry.
    pub(crate) key: &'static str,
}

pub(crate) const TOOL: Kind = Kind { noun: "tool", key: "name" };
pub(crate) const RESOURCE: Kind = Kind { noun: "resource", key: "uri" };
pub(crate) const TEMPLATE: Kind = Kind { noun: "template", key: "uriTemplate" };
pub(crate) const PROMPT: Kind = Kind { noun: "prompt", key: "name" };

impl Snapshot {
    pub(crate) fn new(mut servers: Vec<Server>) -> Self {
        for server in &mut servers {
            let Server { tools, resources, templates, prompts, .. } = server;
            for (kind, list) in
                [(TOOL, tools), (RESOURCE, resources), (TEMPLATE, templates), (PROMPT, prompts)]
            {
                list.sort_by(|a, b| kind.id(a).cmp(kind.id(b)));
            }
        }
        let mut shared_names: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for server in &servers {
            for name in TOOL.index(&server.tools).into_keys() {
                shared_names.entry(name.to_owned()).or_default().push(server.name.clone());
            }
        }
        shared_names.retain(|_, users| users.len() > 1);
        Self { format: FORMAT, servers, shared_names, unreachable: BTreeMap::new() }
    }
}

impl Server {
    pub(crate) fn lists(&self) -> [(Kind, &[Value]); 4] {
        [
            (TOOL, &self.tools),
            (RESOURCE, &self.resources),
            (TEMPLATE, &self.templates),
            (PROMPT, &self.prompts),
        ]
    }
}

impl Kind {
    pub(crate) fn id(self, entry: &Value) -> &str {
        entry[self.key].as_str().unwrap_or_default()
    }

    /// Of entries with the same id, the first.
    pub(crate) fn index(self, list: &[Value]) -> BTreeMap<&str, &Value> {
        list.iter().rev().map(|entry| (self.id(entry), entry)).collect()
    }
}

/// Each declared capability and each of its options, as `resources` and `resources.subscribe`.
pub(crate) fn switches(capabilities: &Value) -> BTreeSet<String> {
    fn on(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
        value.as_object().into_iter().flatten().filter(|(_, v)| !v.is_null() && **v != false)
    }
    let mut found = BTreeSet::new();
    for (name, options) in on(capabilities) {
        // These two only hold others, so an empty one declares nothing.
        if name != "experimental" && name != "extensions" {
            found.insert(name.clone());
        }
        found.extend(on(options).map(|(option, _)| format!("{name}.{option}")));
    }
    found
}
