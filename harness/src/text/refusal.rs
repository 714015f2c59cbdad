//! The words with which a server says no in an ordinary result, which many do in place of an error.
//!
//! There are two strengths. A phrase says no by itself. A single word only may, so it counts where
//! replies that are known to be acceptances lack it.

use super::cut;

/// An error's own words come first. What follows may quote a file or a program's output.
pub(crate) const HEADLINE: usize = 300;
/// How Python's SDKs introduce what a tool has raised.
pub(crate) const WRAPPERS: [&str; 2] = ["Error executing tool ", "Error calling tool "];
/// How the SDKs and their validators say that arguments do not fit, in lower case.
#[rustfmt::skip]
const VALIDATION: &[&str] = &[
    "validation error", "validation failed", "invalid argument", "invalid param", "invalid input",
    "-32602", "failed to deserialize", "cannot unmarshal", "validating ", "\"code\": \"invalid_",
];

/// In lower case, with one space between words.
#[rustfmt::skip]
pub(crate) const PHRASES: &[&str] = &[
    "not found", "no such", "no match", "no matches", "no results", "no files", "not exist",
    "nothing", "empty", "denied", "not allowed", "not approved", "not permitted", "refused",
    "rejected", "error", "invalid", "failed", "cannot", "could not", "unable", "enoent",
    "allowed false", "approved false", "valid false", "ok false", "success false",
];

/// `t` is what is left of "can't" and the like.
const WORDS: &[&str] = &[
    "no", "not", "none", "nothing", "never", "null", "false", "bad", "cannot", "t", "unable",
    "stale", "again", "wrong",
];

#[rustfmt::skip]
const STEMS: &[&str] = &[
    "abort", "already", "cancel", "corrupt", "declin", "denied", "deny", "error", "expire", "fail",
    "forbid", "forged", "invalid", "malform", "mismatch", "missing", "refus", "reject", "skip",
    "stop", "tamper", "unauth", "unknown", "unrecogni",
];

/// Whether a word of `text` is one that refusals use.
pub(crate) fn may_say_no(text: &str) -> bool {
    // A random id may hold any short word.
    let is_id = text.len() >= 16 && text.contains(|c: char| c.is_ascii_digit());
    let refuses = |word: &str| WORDS.contains(&word) || STEMS.iter().any(|it| word.starts_with(it));
    !is_id && text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(refuses)
}

/// Without what an SDK or a catch-all puts before any error.
pub(crate) fn unwrapped(line: &str) -> &str {
    let is_wrapped = WRAPPERS.iter().chain(&["MCP error "]).any(|it| line.starts_with(it));
    let line = line.split_once(": ").filter(|_| is_wrapped).map_or(line, |(_, rest)| rest);
    line.strip_prefix("Error: ").unwrap_or(line)
}

/// Whether a refusal is only an SDK's or a catch-all's, with the cause left out.
pub(crate) fn says_nothing(said: &str) -> bool {
    let lower = cut(said, HEADLINE).to_lowercase();
    WRAPPERS.iter().any(|it| said.starts_with(it)) && !said.contains(": ")
        || ["internal", "unexpected error", "error occurred", "went wrong"]
            .iter()
            .any(|it| lower.contains(it))
}

/// Whether a refusal is worded by an SDK's check of the arguments.
pub(crate) fn is_validation(said: &str) -> bool {
    let lower = cut(said, HEADLINE).to_lowercase();
    VALIDATION.iter().any(|it| lower.contains(it))
}
