//! The last check before bytes leave: a tool that only the sandbox permits is never sent to an
//! open process, whoever chose the call.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Session;
use crate::judge::subject;
use crate::spec::protocol::TOOLS;
use crate::text::brief;

impl Session {
    /// Ends the session and the run if `bytes` must not be sent. Says whether they may be.
    pub(super) fn admit(&mut self, bytes: &[u8]) -> bool {
        if self.options.barred.is_empty() || self.is_confined() {
            return true;
        }
        let lines = [self.judge.unfinished_line(), bytes].concat();
        let is_barred = |tool: &String| self.options.barred.contains(&subject(&TOOLS, tool));
        let Some(tool) = tools_named(&lines).find(is_barred) else { return true };
        self.options.target.state.stop_run(format!(
            "a call of `{}` was kept from a process outside the sandbox; this is a fault in mcp-assay",
            brief(tool)
        ));
        self.stop();
        false
    }
}

/// The tools that a server might take these lines to call.
pub(crate) fn tools_named(lines: &[u8]) -> impl Iterator<Item = String> {
    lines.split(|byte| *byte == b'\n').flat_map(tools_in_line)
}

/// It reads more than a JSON parser would, since transcripts hold broken and unfinished lines on
/// purpose, and some servers serve those.
fn tools_in_line(line: &[u8]) -> Vec<String> {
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
            assert_eq!(tools_in_line(line.as_bytes()), ["a"], "{line}");
        }
        assert!(tools_in_line(br#"{"method":"prompts/get","params":{"name":"a"}}"#).is_empty());
    }
}
