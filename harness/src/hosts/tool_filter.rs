//! The tools that a host's configuration switches off.

use wildmatch::WildMatch;

use crate::spec::protocol::MADE_UP;

/// A list in a host's configuration that switches tools off. `key` is its name there.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ToolFilter {
    Only {
        key: &'static str,
        names: Vec<String>,
    },
    Without {
        key: &'static str,
        names: Vec<String>,
    },
    /// Patterns with `*`, for a tool's name with `prefix` before it.
    Matching {
        key: &'static str,
        prefix: String,
        patterns: Vec<String>,
    },
}

impl ToolFilter {
    /// Its key, if it switches this tool off.
    pub(crate) fn leaves_out(&self, tool: &str) -> Option<&'static str> {
        let has = |names: &[String]| names.iter().any(|name| name == tool);
        match self {
            // A made-up name runs nothing, and shows how the server refuses one.
            Self::Only { key, names } => (!has(names) && !tool.contains(MADE_UP)).then_some(*key),
            Self::Without { key, names } => has(names).then_some(*key),
            Self::Matching { key, prefix, patterns } => {
                let name = format!("{prefix}{tool}");
                let is_denied = patterns.iter().any(|it| WildMatch::new(it).matches(&name));
                (is_denied && !tool.contains(MADE_UP)).then_some(*key)
            }
        }
    }
}
