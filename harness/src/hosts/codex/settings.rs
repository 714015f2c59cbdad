//! The parts of `config.toml` that change how Codex treats a server.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::approval::{Mode, Policy};
use super::schema::DEFAULT_BUDGET;
use crate::hosts::tool_filter::ToolFilter;
use crate::spec::TransportKind;

/// The keys of `[mcp_servers.NAME]` that do not say how to reach the server.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    required: bool,
    enabled_tools: Option<Vec<String>>,
    disabled_tools: Vec<String>,
    default_tools_approval_mode: Mode,
    tool_input_schema_max_bytes: Option<usize>,
    tools: BTreeMap<String, ToolSettings>,
    pub(crate) scopes: Option<Vec<String>>,
    #[serde(skip)]
    pub(crate) global: Global,
}

/// The keys at the top of the file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Global {
    /// A word, or a table of switches that behaves like `on-request` for tools.
    approval_policy: Option<toml::Value>,
    sandbox_mode: Option<String>,
    tool_output_token_limit: Option<usize>,
    mcp_optional_startup_grace_ms: Option<u64>,
    features: Features,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Features {
    mcp_connection_sharing: Option<bool>,
    mcp_2026_07_28: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct ToolSettings {
    approval_mode: Option<Mode>,
    output_token_limit: Option<usize>,
}

impl Settings {
    /// The key that keeps this tool from the model, if one does.
    pub(crate) fn filters_out(&self, tool: &str) -> Option<&'static str> {
        self.tool_filters().iter().find_map(|filter| filter.leaves_out(tool))
    }

    pub(crate) fn tool_filters(&self) -> Vec<ToolFilter> {
        let (disabled, enabled) = (self.disabled_tools.clone(), self.enabled_tools.clone());
        let without = ToolFilter::Without { key: "disabled_tools", names: disabled };
        let only = enabled.map(|names| ToolFilter::Only { key: "enabled_tools", names });
        [without].into_iter().chain(only).collect()
    }

    pub(crate) fn mode(&self, tool: &str) -> Mode {
        let own = self.tools.get(tool).and_then(|tool| tool.approval_mode);
        own.unwrap_or(self.default_tools_approval_mode)
    }

    pub(crate) fn policy(&self) -> Policy {
        let policy = self.global.approval_policy.as_ref().and_then(toml::Value::as_str);
        match (policy, self.global.sandbox_mode.as_deref()) {
            (Some("never"), Some("danger-full-access")) => Policy::NeverFullAccess,
            (Some("never"), _) => Policy::Never,
            _ => Policy::OnRequest,
        }
    }

    pub(crate) fn schema_budget(&self) -> usize {
        self.tool_input_schema_max_bytes.unwrap_or(DEFAULT_BUDGET)
    }

    pub(crate) fn output_tokens(&self, tool: &str) -> Option<usize> {
        let own = self.tools.get(tool).and_then(|tool| tool.output_token_limit);
        own.or(self.global.tool_output_token_limit)
    }

    /// How long the first turn waits for the server's tools; nothing if it waits until they come.
    pub(crate) fn grace(&self) -> Option<Duration> {
        let millis = self.global.mcp_optional_startup_grace_ms.unwrap_or(1_000);
        (millis > 0 && !self.required).then(|| Duration::from_millis(millis))
    }

    /// Whether Codex tries `server/discover` before `initialize` on a server configured with `env`.
    pub(crate) fn discovers(&self, transport: TransportKind, env: &[(String, String)]) -> bool {
        let features = &self.global.features;
        if transport != TransportKind::Stdio {
            return features.mcp_2026_07_28;
        }
        let is_asked = env.iter().any(|(name, _)| name == "CODEX_MCP_PROTOCOL_VERSION");
        features.mcp_connection_sharing.unwrap_or(true) || features.mcp_2026_07_28 && is_asked
    }
}
