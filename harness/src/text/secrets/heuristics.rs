//! Tells a secret from an ordinary setting, by its name and its look.

use std::path::Path;
use std::sync::OnceLock;

use crate::text::placeholder::{ISSUER, PORT, WORKSPACE};

/// A shorter value would match everywhere, so it is hidden only behind its name.
pub(super) const SHORTEST_SECRET: usize = 4;
/// From this length, a word with no telling name may be more than a setting.
pub(super) const SHORTEST_WORD: usize = 8;
pub(super) const SHORTEST_RANDOM: usize = 16;

/// These count also at the end of a longer word, as in `PGPASSWORD`.
#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &[
    "token", "secret", "secrets", "password", "passwd", "passphrase", "passcode", "apikey",
    "accesskey", "secretkey", "privatekey", "credential", "credentials", "authorization", "cookie",
];
const SECRET_WORDS: &[&str] = &[
    "key",
    "keys",
    "pass",
    "pwd",
    "pw",
    "pat",
    "pin",
    "auth",
    "bearer",
    "jwt",
    "sig",
    "signature",
];
/// A name that ends in one of these says what kind of setting it holds.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "path", "home", "dir", "directory", "folder", "root", "file", "sock", "shell", "term", "lang",
    "locale", "tz", "user", "username", "name", "host", "port", "env", "mode", "level", "type",
    "method", "scheme", "provider", "format", "encoding", "region", "limit", "timeout", "ttl",
];
/// What these name may look random, and is public.
const LABELS: &[&str] =
    &["sha", "commit", "version", "revision", "ref", "tag", "branch", "hostname"];
const SWITCHES: &[&str] = &["no", "skip", "disable", "enable", "require", "use", "allow"];
#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "true", "false", "on", "off", "yes", "no", "none", "null", "enabled", "disabled", "default",
    "optional", "required", "trace", "debug", "info", "warn", "warning", "fail", "pass", "skip",
    "untested", "test", "development", "production", "localhost", "basic", "bearer", "oauth",
    "oauth2", "json", "text", "sse", "mcp", "mcp-assay", "streamable-http", "modelcontextprotocol",
    "application/json", "text/event-stream",
];
/// How the keys of some well-known services begin.
const KEY_PREFIXES: &[&str] =
    &["sk-", "sk_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA"];

static OWN_NAMES: OnceLock<Vec<&str>> = OnceLock::new();

/// Says which names reports are full of, such as the ids of rules. A value that is one of them, or a
/// word of one, is then no secret. It is called once, before anything is hidden.
pub(crate) fn never_hide(names: impl Iterator<Item = &'static str>) {
    OWN_NAMES.get_or_init(|| names.collect());
}

/// Whether a value that was not set for the server alone, such as an inherited one, is a secret.
pub(super) fn is_evident(name: &str, value: &str) -> bool {
    let words = words(name);
    let ends_in = |list: &[&str]| words.last().is_some_and(|last| list.contains(&last.as_str()));
    let is_secret = if names_secret(name) {
        true
    } else if words.iter().any(|word| is_secret_word(word)) {
        !value.contains("://") && (is_mixed(value) || value.len() > SHORTEST_RANDOM)
    } else {
        !ends_in(LABELS) && !looks_like_path(value) && looks_random(value)
    };
    is_secret && value.len() >= SHORTEST_SECRET && !is_ordinary(value) && !is_on_disk(value)
}

/// Whether a value that the user set for the server is hidden. Any is, unless it is plainly a setting.
pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    let is_setting = words(name).last().is_some_and(|last| SETTINGS.contains(&last.as_str()));
    let is_plain = value.len() < SHORTEST_SECRET
        || is_setting
        || is_ordinary(value)
        || is_plain_word(value)
        || is_figure(value)
        || looks_like_path(value);
    !is_plain || is_evident(name, value)
}

/// Whether a variable, flag or field of this name holds a credential.
pub(super) fn names_secret(name: &str) -> bool {
    let words = words(name);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    let describes = [SETTINGS, LABELS, &["url", "uri", "endpoint"]].concat().contains(&&**last);
    let is_switch = SWITCHES.contains(&first.as_str());
    words.iter().any(|word| is_secret_word(word)) && !describes && !is_switch
}

/// What reports are full of anyway, a place of ours, or a reference to a variable.
pub(super) fn is_ordinary(value: &str) -> bool {
    let is_place = [WORKSPACE, PORT, ISSUER].iter().any(|it| value.contains(it))
        && !value.contains(['@', '=']);
    let is_reference = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_')
    });
    let is_in = |own: &str| own == value || own.split(['/', '-']).any(|word| word == value);
    is_place
        || is_reference
        || ORDINARY.iter().any(|word| word.eq_ignore_ascii_case(value))
        || OWN_NAMES.get().is_some_and(|names| names.iter().copied().any(is_in))
}

/// Whether a word is likely a generated key.
pub(super) fn looks_random(word: &str) -> bool {
    let turns = |kind: fn(&u8) -> bool, other: fn(&u8) -> bool| {
        let pairs = word.as_bytes().windows(2);
        pairs.filter(|it| kind(&it[0]) && other(&it[1]) || other(&it[0]) && kind(&it[1])).count()
    };
    let mut runs = word.split(|it: char| !it.is_ascii_alphanumeric());
    word.len() >= SHORTEST_RANDOM
        && word.chars().all(|it| is_in_key(it) || "/=.".contains(it))
        && (runs.any(|run| run.len() >= SHORTEST_RANDOM && is_mixed(run))
            || turns(u8::is_ascii_digit, u8::is_ascii_alphabetic) >= 6
            || turns(u8::is_ascii_uppercase, u8::is_ascii_lowercase) * 5 >= word.len() * 2
            || key_prefix(word).is_some())
}

pub(super) fn key_prefix(word: &str) -> Option<&'static str> {
    KEY_PREFIXES.iter().copied().find(|prefix| word.starts_with(prefix))
}

pub(super) fn is_in_key(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_+".contains(character)
}

/// Has both letters and digits.
pub(super) fn is_mixed(word: &str) -> bool {
    word.contains(|it: char| it.is_ascii_digit()) && word.contains(char::is_alphabetic)
}

/// Such as `strict`.
fn is_plain_word(value: &str) -> bool {
    let is_all = |kind: fn(&u8) -> bool| value.as_bytes().iter().all(kind);
    value.len() < SHORTEST_WORD
        && (is_all(u8::is_ascii_lowercase) || is_all(u8::is_ascii_uppercase))
}

/// A port, a size, a date, a version or an address.
pub(super) fn is_figure(value: &str) -> bool {
    let mut numbers = value.trim_start_matches('v').split(['.', ':', '-']);
    numbers.all(|number| number.len() <= 5 && number.bytes().all(|it| it.is_ascii_digit()))
}

pub(super) fn looks_like_path(value: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/", ".\\"].iter().any(|start| value.starts_with(start));
    is_rooted || value.get(1..3) == Some(":\\") || is_on_disk(value)
}

/// A key in base64 may begin with `/` too, but names no folder that is there.
fn is_on_disk(value: &str) -> bool {
    let named = |path: &&Path| path.file_name().is_some();
    // It may be a server's text, and Windows would connect to the host in `\\host\share`.
    let is_remote = matches!(value.as_bytes(), [b'/' | b'\\', b'/' | b'\\', ..]);
    !is_remote
        && value.contains(['/', '\\', '.'])
        && Path::new(value).ancestors().filter(named).any(Path::exists)
}

fn is_secret_word(word: &str) -> bool {
    let word = word.trim_end_matches(|it: char| it.is_ascii_digit());
    SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// The words of `MY_API_KEY`, `--api-key` or `apiKey`, in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    let is_joined =
        |last: &u8, next: &u8| !(last.is_ascii_lowercase() && next.is_ascii_uppercase());
    let runs = name.as_bytes().split(|it| !it.is_ascii_alphanumeric());
    let words = runs.flat_map(|run| run.chunk_by(is_joined));
    words.map(|word| String::from_utf8_lossy(word).to_lowercase()).collect()
}
