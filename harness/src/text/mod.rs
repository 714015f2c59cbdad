//! Text: reading it from files, quoting it, and showing it without secrets or terminal commands.

pub(crate) mod env_file;
mod error;
pub(crate) mod placeholder;
mod printable;
mod quote;
pub(crate) mod refusal;
pub(crate) mod secrets;

use std::path::Path;

pub(crate) use self::error::RunError;
pub(crate) use self::printable::{
    LONG_KEY, harmless_log, is_unprintable, printable, printable_json, printable_lines,
};
pub(crate) use self::quote::{
    brief, cut, from_bytes, json_escaped, json_text, shell_word, text_of,
};

/// Reads a file that a person wrote, without the byte-order mark that some editors add.
pub(crate) fn read_typed(path: &Path) -> Result<String, RunError> {
    let text = std::fs::read_to_string(path).map_err(|cause| RunError::at(path, cause))?;
    Ok(without_bom(&text).to_owned())
}

/// The top of the git repository that holds the folder, or else the folder itself.
pub(crate) fn repository_of(folder: &Path) -> &Path {
    folder.ancestors().find(|it| it.join(".git").exists()).unwrap_or(folder)
}

/// For text that came from such a file, also by way of a variable.
pub(crate) fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
