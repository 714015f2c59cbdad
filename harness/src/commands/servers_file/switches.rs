//! The servers and tools that a host's JSON settings switch off.
//!
//! A list of the wrong type is an error, since passing over it would call what the user ruled out.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::dialect::Dialect;
use super::listed::{fields, parse_json};
use crate::hosts::tool_filter::ToolFilter;

/// What stands outside the servers' own entries.
pub(super) enum Switches {
    None,
    ClaudeCode(Vec<ClaudeCode>),
    Gemini(Gemini),
    Zed(Agent),
}

/// What stands in a server's entry.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OwnFilters {
    include_tools: Option<Vec<String>>,
    exclude_tools: Vec<String>,
    disabled_tools: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClaudeCode {
    permissions: Lists,
    disabled_mcpjson_servers: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Gemini {
    mcp: Lists,
    tools: Lists,
    /// From the file beside the settings, which `gemini mcp disable` writes.
    #[serde(skip)]
    enablement: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lists {
    deny: Vec<String>,
    allowed: Value,
    excluded: Vec<String>,
    exclude: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Agent {
    default_profile: Option<String>,
    profiles: BTreeMap<String, Profile>,
    tool_permissions: Tools<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    enable_all_context_servers: Option<bool>,
    context_servers: BTreeMap<String, Tools<bool>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools<T: Default> {
    tools: BTreeMap<String, T>,
}

impl Switches {
    pub(super) fn read(dialect: Dialect, file: &Value, path: &Path) -> Result<Self, String> {
        let beside = |name: &str| {
            let path = path.with_file_name(name);
            if !path.is_file() {
                return Ok(Value::Object(Default::default()));
            }
            let text = crate::text::read_typed(&path).map_err(|error| error.to_string())?;
            parse_json(&text).map_err(|cause| format!("{name}: {cause}"))
        };
        Ok(match dialect {
            Dialect::ClaudeCode if path.ends_with(".mcp.json") => {
                let read = |name| match beside(name)? {
                    Value::Null => Ok(ClaudeCode::default()),
                    settings => fields(&settings).map_err(|cause| format!("{name}: {cause}")),
                };
                let names = [".claude/settings.json", ".claude/settings.local.json"];
                Self::ClaudeCode(names.into_iter().map(read).collect::<Result<_, _>>()?)
            }
            Dialect::Gemini => {
                let enablement = beside("mcp-server-enablement.json")?;
                Self::Gemini(Gemini { enablement, ..fields(file)? })
            }
            Dialect::Zed if file["agent"].is_object() => Self::Zed(fields(&file["agent"])?),
            _ => Self::None,
        })
    }

    pub(super) fn enables(&self, server: &str, table: &Value) -> bool {
        let is_off = match self {
            Self::ClaudeCode(files) => {
                files.iter().flat_map(|it| &it.disabled_mcpjson_servers).any(|it| it == server)
            }
            Self::Gemini(Gemini { mcp, enablement, .. }) => {
                let is_it = |name: &str| name.trim().eq_ignore_ascii_case(server);
                let allowed = mcp.allowed.as_array().filter(|names| !names.is_empty());
                allowed.is_some_and(|names| !names.iter().filter_map(Value::as_str).any(is_it))
                    || mcp.excluded.iter().any(|name| is_it(name))
                    || enablement[server.to_lowercase()]["enabled"] == false
            }
            Self::Zed(_) | Self::None => false,
        };
        !is_off && table["disabled"] != true && table["enabled"] != false
    }

    pub(super) fn filters(&self, server: &str, table: &Value) -> Result<Vec<ToolFilter>, String> {
        let own: OwnFilters = fields(table)?;
        let mut filters = vec![
            ToolFilter::Without { key: "excludeTools", names: own.exclude_tools },
            ToolFilter::Without { key: "disabledTools", names: own.disabled_tools },
        ];
        filters.extend(own.include_tools.map(|names| {
            // Gemini lets a name have arguments after it, in brackets.
            let names = names.iter().filter_map(|it| it.split('(').next()).map(str::to_owned);
            ToolFilter::Only { key: "includeTools", names: names.collect() }
        }));
        match self {
            Self::None => {}
            Self::ClaudeCode(files) => {
                let rules = files.iter().flat_map(|it| &it.permissions.deny);
                let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '-';
                let whole = format!("mcp__{}", server.replace(|it| !is_plain(it), "_"));
                let prefix = format!("{whole}__");
                let patterns =
                    rules.map(|rule| if *rule == whole { "*".into() } else { rule.clone() });
                let patterns = patterns.collect();
                filters.push(ToolFilter::Matching { key: "permissions.deny", prefix, patterns });
            }
            Self::Gemini(Gemini { tools, .. }) => {
                let prefix = format!("mcp_{server}_");
                let bare = |name: &String| name.strip_prefix(&prefix).unwrap_or(name).to_owned();
                let names = tools.exclude.iter().map(bare).collect();
                filters.push(ToolFilter::Without { key: "tools.exclude", names });
            }
            Self::Zed(agent) => filters.extend(agent.filters(server)),
        }
        Ok(filters)
    }
}

impl Agent {
    fn filters(&self, server: &str) -> [ToolFilter; 2] {
        let prefix = format!("mcp:{server}:");
        let denied = self.tool_permissions.tools.iter().filter(|(_, it)| it["default"] == "deny");
        let names = denied.filter_map(|(name, _)| Some(name.strip_prefix(&prefix)?.to_owned()));

        let profile = self.profiles.get(self.default_profile.as_deref().unwrap_or("write"));
        let set_to = |wanted: bool| {
            let tools = profile.and_then(|it| it.context_servers.get(server)).map(|it| &it.tools);
            let tools = tools.into_iter().flatten().filter(|(_, is_on)| **is_on == wanted);
            tools.map(|(name, _)| name.clone()).collect()
        };
        let key = "agent.profiles";
        [
            ToolFilter::Without { key: "agent.tool_permissions", names: names.collect() },
            match profile.and_then(|it| it.enable_all_context_servers) {
                Some(false) => ToolFilter::Only { key, names: set_to(true) },
                _ => ToolFilter::Without { key, names: set_to(false) },
            },
        ]
    }
}
