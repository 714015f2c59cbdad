//! Text from servers and users, made safe to show.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{json_text, secrets};

/// A shorter key is one of the protocol's or a report's, even where a secret has the same letters.
pub(crate) const LONG_KEY: usize = 12;

/// One line without secrets, which a terminal or a CI job's log shows and does not obey.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in secrets::hide(text).chars() {
        if is_unprintable(character) {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    without_commands(&shown)
}

/// A line of a server's own log, changed only where it holds a secret or a command for a CI job.
pub(crate) fn harmless_log(line: &str) -> String {
    // A runner takes a carriage return for the end of a line too.
    secrets::hide(line).split_inclusive(['\r', '\n']).map(without_commands).collect()
}

/// GitHub's runner obeys `::` after any white space at the start of a line, and `##[` anywhere in it.
fn without_commands(line: &str) -> String {
    let line = line.replace("##[", r"##\u{5b}");
    if line.trim_start().starts_with("::") { line.replacen(':', r"\u{3a}", 1) } else { line }
}

/// Like [`printable`], for text whose line ends are the harness's own.
pub(crate) fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// Valid JSON as [`printable`] would have it. But for its secrets, it reads back as the same value.
pub(crate) fn printable_json(json: &str) -> String {
    static SCALAR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"("(?:[^"\\]|\\.)*")(:)?|[-+.eE0-9]{8,}"#).expect("a valid pattern")
    });
    let json = SCALAR.replace_all(json, |found: &Captures<'_>| {
        let (scalar, colon) = (found.get(1).map_or(&found[0], |it| it.as_str()), found.get(2));
        let text = serde_json::from_str(scalar).unwrap_or_else(|_| scalar.to_owned());
        let is_field =
            colon.is_some() && text.len() < LONG_KEY && text.chars().all(char::is_alphabetic);
        match secrets::hide(&text) {
            hidden if hidden == text || is_field => found[0].to_owned(),
            hidden => json_text(&hidden) + colon.map_or("", |it| it.as_str()),
        }
    });
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if is_unprintable(character) && character != '\n'
            || character == '[' && shown.ends_with("##")
        {
            let _ = write!(shown, r"\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Control characters, line separators, the marks that reorder text, and what XML forbids.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_commands_become_text() {
        assert_eq!(printable("é\u{1b}[2J\n\u{202e}"), r"é\u{1b}[2J\n\u{202e}");
        assert_eq!(printable_json("[\n\"\u{9b}\"]"), "[\n\"\\u009b\"]");
    }

    #[test]
    fn workflow_commands_become_text() {
        assert_eq!(
            printable("\u{a0} ::error::a ##[error]b"),
            "\u{a0} \\u{3a}:error::a ##\\u{5b}error]b"
        );
        assert_eq!(printable("std::io [::1] ## [a]"), "std::io [::1] ## [a]");
        assert_eq!(harmless_log("\ta\r\t::error::b\n"), "\ta\r\t\\u{3a}:error::b\n");
        assert_eq!(printable_json(r###"["##[error]"]"###), r###"["##\u005berror]"]"###);
    }
}
