//! The words with which a server says no in an ordinary result, which many do in place of an error.
//!
//! There are two strengths. A phrase says no by itself. A single word only may, so it counts where
//! replies that are known to be acceptances lack it.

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
