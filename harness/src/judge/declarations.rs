//! What the user has declared of the server in `assay.toml`, which rules then hold it to.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Declarations {
    pub state: StateConfig,
    pub tools: BTreeMap<String, ToolConfig>,
}

impl Declarations {
    /// `tool` is `None` for a prompt or a resource.
    pub(crate) fn is_single_use(&self, tool: Option<&str>) -> bool {
        tool.and_then(|tool| self.tools.get(tool)?.single_use).unwrap_or(self.state.single_use)
    }

    pub(crate) fn needs_consent(&self, tool: Option<&str>) -> bool {
        tool.and_then(|tool| self.tools.get(tool)).is_some_and(|tool| tool.needs_consent)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolConfig {
    /// Overrides what the tool's annotations say about calling it.
    pub allow: Option<bool>,
    /// Arguments known to work, tried before generated ones.
    pub examples: Vec<Map<String, Value>>,
    /// Values for the fields of the forms that the tool asks to have filled in.
    pub answers: Map<String, Value>,
    /// The names of the arguments and form fields that are paths, in place of a guess.
    pub paths: Option<Vec<String>>,
    /// The argument that names the folder which the tool's paths must stay in.
    pub root: Option<String>,
    /// Whether the tool must not go on unless its forms are accepted.
    needs_consent: bool,
    /// Overrides what `[state]` says.
    single_use: Option<bool>,
}

/// What the server promises of its `requestState`, beyond what the specification asks.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StateConfig {
    #[serde(deserialize_with = "duration")]
    pub lifetime: Option<Duration>,
    single_use: bool,
    pub bound_to: Vec<Binding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Binding {
    Thread,
    Call,
    Process,
}

impl Binding {
    /// The members of `_meta` that say which one a request is in.
    pub(crate) fn members(self) -> &'static [&'static str] {
        match self {
            Self::Thread => &["threadId", "sessionId"],
            Self::Call => &["itemId", "callId"],
            Self::Process => &[],
        }
    }

    pub(crate) fn elsewhere(self) -> &'static str {
        match self {
            Self::Thread => "in another thread",
            Self::Call => "in another call",
            Self::Process => "after a restart",
        }
    }
}

fn duration<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(source).ok();
    let duration = text.and_then(|text| humantime::parse_duration(&text).ok());
    duration
        .map(Some)
        .ok_or(serde::de::Error::custom("give a time in quotes with its unit, such as \"30s\""))
}
