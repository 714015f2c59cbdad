//! What a server offers, in a form that is the same from run to run.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hosted::HostView;
use crate::text::RunError;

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

    pub(crate) fn load(path: &Path) -> Result<Self, RunError> {
        Self::parse(&crate::text::read_typed(path)?).map_err(|why| RunError::at(path, why))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let unreadable = |error| format!("not a snapshot from `inspect --format json`: {error}");
        let saved: Value = serde_json::from_str(text).map_err(unreadable)?;
        match saved["format"].as_u64() {
            Some(FORMAT) | None => serde_json::from_value(saved).map_err(unreadable),
            Some(other) => Err(format!("the snapshot has format {other}; this reads {FORMAT}")),
        }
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

#[cfg(test)]
mod tests {
    use super::Snapshot;

    #[test]
    fn only_a_snapshot_of_a_known_format_is_read() {
        assert!(Snapshot::parse("{\"format\": 1,\r\n\"servers\": [{}]}\r\n").is_ok());
        assert!(Snapshot::parse(r#"{"format": 2}"#).unwrap_err().contains("has format 2"));
        let report = r#"{"format": 1, "results": []}"#;
        assert!(Snapshot::parse(report).unwrap_err().contains("not a snapshot"));
    }
}
