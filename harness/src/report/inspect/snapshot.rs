//! What a server offers, in a form that is the same from run to run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hosts::Objection;
use crate::hosts::codex::auth::Auth;
use crate::hosts::codex::catalogue::ToolView;
use crate::spec::protocol::{List, PROMPTS, RESOURCES, TEMPLATES, TOOLS};

pub(crate) const FORMAT: u64 = 1;
/// In the order in which they are shown.
const LISTS: [&List; 4] = [&TOOLS, &RESOURCES, &TEMPLATES, &PROMPTS];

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
    /// Known only of Codex, for a server at a URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) auth: Option<Auth>,
}

impl Snapshot {
    pub(crate) fn new(mut servers: Vec<Server>) -> Self {
        for server in &mut servers {
            let Server { tools, resources, templates, prompts, .. } = server;
            for (list, entries) in LISTS.into_iter().zip([tools, resources, templates, prompts]) {
                entries
                    .sort_by_cached_key(|it| it[list.key].as_str().unwrap_or_default().to_owned());
            }
        }
        let mut shared_names: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for server in &servers {
            for name in index(&server.tools, TOOLS.key).into_keys() {
                shared_names.entry(name.to_owned()).or_default().push(server.name.clone());
            }
        }
        shared_names.retain(|_, users| users.len() > 1);
        Self { format: FORMAT, servers, shared_names, unreachable: BTreeMap::new() }
    }
}

impl Server {
    pub(crate) fn lists(&self) -> impl Iterator<Item = (&'static List, &Vec<Value>)> {
        LISTS.into_iter().zip([&self.tools, &self.resources, &self.templates, &self.prompts])
    }
}

/// The entries by the member `key` that identifies them. Of those with the same id, the first.
pub(crate) fn index<'a>(entries: &'a [Value], key: &str) -> BTreeMap<&'a str, &'a Value> {
    entries.iter().rev().map(|entry| (entry[key].as_str().unwrap_or_default(), entry)).collect()
}

/// Each declared capability and each of its options, as `resources` and `resources.subscribe`.
pub(crate) fn capability_names(capabilities: &Value) -> BTreeSet<String> {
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
