//! Decides which tools may be called, for every command.
//!
//! What the harness calls of its own accord needs a [`Permission`]. A call that the user spelt out,
//! in a transcript or a flag, needs only that nothing forbids it.

use crate::judge::Tool;
use crate::plan::Plan;
use crate::protocol::MADE_UP;
use crate::text::brief;

/// How freely a tool may be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    Never,
    /// Read-only, but it may reach a paid service.
    Handful,
    Freely,
}

/// A list in a host's configuration that switches tools off. `key` is its name there.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ToolFilter {
    Only { key: &'static str, names: Vec<String> },
    Without { key: &'static str, names: Vec<String> },
}

impl ToolFilter {
    /// Its key, if it switches this tool off.
    pub(crate) fn leaves_out(&self, tool: &str) -> Option<&'static str> {
        let has = |names: &[String]| names.iter().any(|name| name == tool);
        match self {
            // A made-up name runs nothing, and shows how the server refuses one.
            Self::Only { key, names } => (!has(names) && !tool.contains(MADE_UP)).then_some(*key),
            Self::Without { key, names } => has(names).then_some(*key),
        }
    }
}

impl Plan {
    /// Why the tool must not be called, if the user has said so anywhere. Nothing overrides this.
    pub(crate) fn prohibition(&self, tool: &str) -> Option<String> {
        let forbids = || format!("configuration forbids calling `{}`", brief(tool));
        if self.configured(tool) == Some(false) {
            return Some(format!("the {}", forbids()));
        }
        let key = self.target.tool_filters.iter().find_map(|filter| filter.leaves_out(tool))?;
        Some(format!("the host's {}: `{key}` leaves it out", forbids()))
    }

    pub(crate) fn permission(&self, tool: &Tool) -> Permission {
        if self.prohibition(&tool.name).is_some() {
            return Permission::Never;
        }
        if self.configured(&tool.name) == Some(true) || self.allowed_tools.matches(&tool.name) {
            return Permission::Freely;
        }
        match (tool.is_read_only(), tool.hint("openWorldHint")) {
            (false, _) | (true, Some(true)) => Permission::Never,
            (true, Some(false)) => Permission::Freely,
            (true, None) => Permission::Handful,
        }
    }

    fn configured(&self, tool: &str) -> Option<bool> {
        self.config.tools.get(tool)?.allow
    }
}
