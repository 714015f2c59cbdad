//! Decides which tools may be called, for every command.
//!
//! What the harness calls of its own accord needs a [`Permission`]. A call that the user spelt out,
//! in a transcript or a flag, needs only that nothing forbids it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::judge::Tool;
use crate::probe::Plan;
use crate::text::brief;

/// How freely a tool may be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    Never,
    /// Read-only, but it may reach a paid service.
    Limited,
    Unlimited,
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

    /// The first prohibition that sending these lines would break.
    pub(crate) fn prohibition_in(&self, lines: &[u8]) -> Option<String> {
        let forbids_some = self.config.tools.values().any(|tool| tool.allow == Some(false));
        if !forbids_some && self.target.tool_filters.is_empty() {
            return None;
        }
        let mut called = lines.split(|byte| *byte == b'\n').flat_map(tools_named);
        called.find_map(|tool| self.prohibition(&tool))
    }

    pub(crate) fn permission(&self, tool: &Tool) -> Permission {
        if self.prohibition(&tool.name).is_some() {
            return Permission::Never;
        }
        if self.configured(&tool.name) == Some(true) || self.allowed_tools.matches(&tool.name) {
            return Permission::Unlimited;
        }
        match (tool.is_read_only(), tool.hint("openWorldHint")) {
            (false, _) | (true, Some(true)) => Permission::Never,
            (true, Some(false)) => Permission::Unlimited,
            (true, None) => Permission::Limited,
        }
    }

    fn configured(&self, tool: &str) -> Option<bool> {
        self.config.tools.get(tool)?.allow
    }
}

/// The tools that a server might take `line` to call. It reads more than a JSON parser would, since
/// transcripts hold broken and unfinished lines on purpose, and some servers serve those.
fn tools_named(line: &[u8]) -> Vec<String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s-u)("(?:[^"\\]|\\.)*")(\s*:)?|[{}]"#).expect("a valid pattern")
    });
    let (mut is_call, mut names) = (false, Vec::new());
    // The member that is being read in each open object, and one for what is outside them all.
    let mut members = vec![String::new()];
    for token in TOKEN.captures_iter(line) {
        let text = token.get(1).map(|quoted| String::from_utf8_lossy(quoted.as_bytes()));
        let text = text.map(|quoted| serde_json::from_str::<String>(&quoted).unwrap_or_default());
        match (text, members.as_mut_slice()) {
            (None, _) if &token[0] == b"{" => members.push(String::new()),
            (None, [_, _, ..]) => _ = members.pop(),
            (Some(key), [.., member]) if token.get(2).is_some() => *member = key,
            (Some(value), [.., member]) if member == "method" => is_call |= value == "tools/call",
            (Some(value), [_, outer, member]) if outer == "params" && member == "name" => {
                names.push(value)
            }
            _ => {}
        }
    }
    if is_call { names } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_tool_however_the_line_is_written() {
        for line in [
            r#"{"params":{"arguments":{"name":"b}"},"name":"a"},"method":"tools/call"}"#,
            r#"[{"method":"ping"},{"method":"tools\/call","params":{"name" : "\u0061"}}]"#,
            "\u{feff}{\"method\":\"tools/call\",\"params\":{\"name\":\"a\",",
        ] {
            assert_eq!(tools_named(line.as_bytes()), ["a"], "{line}");
        }
        assert!(tools_named(br#"{"method":"prompts/get","params":{"name":"a"}}"#).is_empty());
    }
}
