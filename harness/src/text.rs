//! Text from servers and users, made fit to show.

use std::fmt::Write;
use std::path::Path;

use crate::error::RunError;

/// Reads a file that a person wrote, without the byte-order mark that some editors add.
pub(crate) fn read_typed(path: &Path) -> Result<String, RunError> {
    let text = std::fs::read_to_string(path).map_err(|cause| RunError::at(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// At most `limit` characters, with an ellipsis where the rest was.
pub(crate) fn cut(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A value short enough to stand inside a sentence.
pub(crate) fn brief(value: impl std::fmt::Display) -> String {
    cut(&value.to_string(), 100)
}

/// Bytes as text, with `\xNN` for those that are not UTF-8.
pub(crate) fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// One line that a terminal shows and does not obey.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Like [`printable`], for text whose line ends are the harness's own.
pub(crate) fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// The same JSON, with the characters escaped that JSON itself lets through.
pub(crate) fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if is_unprintable(character) && character != '\n' {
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

/// Text as it stands between the quotes of a JSON string.
pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// One word of a shell command.
pub(crate) fn shell_word(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

/// Quicker than the `Display` of a `Value`.
pub(crate) fn json_text(value: &(impl serde::Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_commands_become_text() {
        assert_eq!(printable("é\u{1b}[2J\n\u{202e}"), r"é\u{1b}[2J\n\u{202e}");
        assert_eq!(printable_json("[\n\"\u{9b}\"]"), "[\n\"\\u009b\"]");
        assert_eq!(from_bytes(b"a\xc3("), r"a\xc3(");
    }

    #[test]
    fn cuts_between_characters() {
        assert_eq!(cut("ééé", 2), "éé…");
        assert_eq!(cut("éé", 2), "éé");
    }
}
