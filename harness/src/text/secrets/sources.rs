//! Finds the secrets inside a command, a URL or the value of a variable.

use std::path::Path;

use super::heuristics::{self, SHORTEST_RANDOM, SHORTEST_SECRET, SHORTEST_WORD};
use crate::text::placeholder::{PORT, WORKSPACE};

const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];
/// The short flags that usually take a secret, each with the name that it gets.
const SHORT_FLAGS: [(&str, &str); 4] =
    [("-p", "PASSWORD"), ("-P", "PASSWORD"), ("-k", "KEY"), ("-t", "TOKEN")];
/// The short flags of these programs take a package, a port or nothing.
const LAUNCHERS: [&str; 10] =
    ["cargo", "npx", "npm", "pnpm", "yarn", "bunx", "uv", "uvx", "docker", "podman"];
/// Such as `streamable`.
const LONGEST_ROUTE_WORD: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Secret {
    pub name: String,
    pub value: String,
    /// What stands before it, if it is too common a text to hide anywhere else.
    pub lead: String,
}

impl Secret {
    pub(super) fn new(name: &str, value: &str) -> Self {
        Self::behind("", name, value)
    }

    fn behind(lead: &str, name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.to_owned(), lead: lead.to_owned() }
    }
}

/// In order of name, so that a value held by two variables always gets the same one.
pub(super) fn environment() -> std::collections::BTreeMap<String, String> {
    let text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

pub(super) fn in_command(words: &[String]) -> Vec<Secret> {
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let flag = words[..index].last().filter(|it| it.starts_with('-') && !it.contains('='));
        let of_short_flag = behind_short_flag(&words[..index], word);
        let flag = flag.filter(|_| of_short_flag.is_none());
        found.extend(of_short_flag);
        let of_flag = flag.filter(|_| !word.starts_with("--")).map(|it| (&**it, &**word));
        let is_line = word.contains(' ') && !word.starts_with('-');
        let is_name = |name: &str| name.chars().all(heuristics::is_in_key);
        let assigned = word.split_once('=').filter(|(name, _)| is_name(name) && !is_line);
        let pairs = of_flag.into_iter().chain(assigned);
        let secret = pairs.filter(|(name, value)| heuristics::is_evident(name, value));
        found.extend(secret.map(|(name, value)| Secret::new(name, value)));
        found.extend(in_text(word));
        // It may be the script of `sh -c`.
        if let Some(inner) = shlex::split(word).filter(|inner| is_line && inner.len() > 1) {
            found.extend(in_command(&inner));
        }
    }
    found
}

/// The secret in `word`, if it is the end of `-p VALUE`, `-pVALUE` or `-p=VALUE`.
fn behind_short_flag(before: &[String], word: &str) -> Option<Secret> {
    let (name, value) = SHORT_FLAGS.into_iter().find_map(|(flag, name)| {
        let value = match word.strip_prefix(flag) {
            Some(_) if is_long_flag(word) => return None,
            Some(glued) => glued.strip_prefix('=').unwrap_or(glued),
            None if before.last()? == flag && !word.starts_with('-') => word,
            None => return None,
        };
        Some((name, value))
    })?;
    let is_lower =
        |text: &str| text.bytes().all(|it| it.is_ascii_lowercase() || b"/.-_~".contains(&it));
    let number = ["ms", "s", "/tcp", "/udp"].iter().find_map(|unit| value.strip_suffix(unit));
    let is_plain = value.len() < SHORTEST_SECRET
        || number.unwrap_or(value).bytes().all(|it| it.is_ascii_digit() || b".:".contains(&it))
        || value.len() < SHORTEST_WORD && is_lower(value)
        || heuristics::looks_like_path(value) && is_lower(value)
        || Path::new(value).exists()
        || heuristics::is_ordinary(value)
        // Only the parts of a URL are secrets.
        || value.contains("://");
    (!is_plain && !is_for_launcher(before)).then(|| Secret::new(name, value))
}

/// Such as `-transport` or `-port-file=a`, as Go's programs take them.
fn is_long_flag(word: &str) -> bool {
    let name = word[1..].split('=').next().unwrap_or_default();
    name.len() > 1
        && name.bytes().all(|it| it.is_ascii_lowercase() || b"-_".contains(&it))
        && name.split(['-', '_']).all(|word| word.len() <= LONGEST_ROUTE_WORD)
}

/// Whether these words, as in `cargo run -q -p`, have not yet come to the server's own arguments.
fn is_for_launcher(words: &[String]) -> bool {
    let Some((program, rest)) = words.split_first() else { return false };
    let program = Path::new(program).file_stem().and_then(|it| it.to_str()).unwrap_or_default();
    let is_own = |word: &String| word.starts_with('-') || ["run", "exec", "dlx"].contains(&&**word);
    LAUNCHERS.contains(&program) && rest.iter().all(is_own) && !rest.iter().any(|it| it == "--")
}

/// In the URL of the server itself, any part but the usual ones may be what lets a client in.
pub(super) fn in_url(url: &str) -> Vec<Secret> {
    let url = url.trim();
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let mut found = Vec::new();
    for segment in address.rsplit("://").next().unwrap_or_default().split('/').skip(1) {
        let is_version = ["v1", "v2", "v3"].iter().any(|start| segment.starts_with(start));
        let is_words = segment.bytes().all(|it| it.is_ascii_lowercase() || b"-_.".contains(&it));
        let is_short = segment.split(['-', '_', '.']).all(|word| word.len() <= LONGEST_ROUTE_WORD);
        let is_usual = segment.len() < 6
            || is_words && is_short && segment.len() < SHORTEST_RANDOM
            || is_version && segment.len() <= SHORTEST_WORD
            || heuristics::is_figure(segment)
            || heuristics::is_ordinary(segment);
        // Words may also be the server's name, which is no secret outside the path.
        let lead = if is_words { "/" } else { "" };
        found.extend((!is_usual).then(|| Secret::behind(lead, "URL_PATH", segment)));
    }
    for pair in query.split(['&', '#']) {
        let (name, value) = pair.split_once('=').unwrap_or(("URL_QUERY", pair));
        if value.len() >= SHORTEST_SECRET && heuristics::is_secret(name, value) {
            found.push(Secret::new(name, value));
        } else if !value.is_empty()
            && !heuristics::is_ordinary(value)
            && (heuristics::names_secret(name) || !heuristics::is_figure(value))
        {
            found.push(Secret::behind(&pair[..pair.len() - value.len()], name, value));
        }
    }
    found.extend(in_text(url));
    found
}

/// Fields that are named for a secret, the password of a URL, and whatever looks like a key.
pub(super) fn in_text(text: &str) -> Vec<Secret> {
    let fields = text.match_indices(['=', ':']).filter_map(|(at, _)| field(text, at));
    let words = || text.split(|it: char| it.is_whitespace() || "\"'".contains(it));
    let keys = words()
        .flat_map(|word| word.split(['=', ',', ';']))
        .filter(|word| !heuristics::looks_like_path(word) && !word.contains("@sha256:"))
        .flat_map(|word| word.split(|it| !heuristics::is_in_key(it)))
        .filter(|word| heuristics::looks_random(word));
    let keys = keys.map(|key| Secret::new("SECRET", key));
    fields.chain(words().filter_map(password)).chain(keys).collect()
}

/// What a server may log by itself of a value that is a secret as a whole.
pub(super) fn parts(value: &str) -> Vec<Secret> {
    let pieces = value.split(WORKSPACE).flat_map(|piece| piece.split(PORT));
    let lines = pieces.flat_map(str::lines).map(str::trim);
    let words = value.split(|it: char| it.is_whitespace() || "\";,=&:@{}".contains(it));
    let words = words.filter(|word| heuristics::is_mixed(word) || word.len() >= SHORTEST_RANDOM);
    let long = lines.chain(words.filter(|word| !word.starts_with('/')));
    let long = long.filter(|part| part.len() >= SHORTEST_WORD && !heuristics::is_ordinary(part));
    let bare = [without_scheme(value.trim())].into_iter().filter(|it| it.len() >= SHORTEST_SECRET);
    long.chain(bare).map(|part| Secret::new("", part)).chain(in_text(value)).collect()
}

/// The secret in `name=value`, `"name": "value"` or `Name: value`, whose separator is at `at`.
fn field(text: &str, at: usize) -> Option<Secret> {
    let (before, after) = (&text[..at], &text[at + 1..]);
    let name =
        before.trim_end_matches(['"', '\'', ' ']).rsplit(|it| !heuristics::is_in_key(it)).next()?;
    // `image:tag` and `module:function` are no fields.
    let is_header = ["x-", "authorization"].iter().any(|it| name.to_lowercase().starts_with(it));
    let is_field = text[at..].starts_with('=') || after.starts_with([' ', '"', '\'']) || is_header;
    if !is_field || !heuristics::names_secret(name) {
        return None;
    }
    let after = after.trim_start();
    let value = match after.chars().next()? {
        quote @ ('"' | '\'') => without_scheme(after[1..].split(quote).next()?),
        _ => without_scheme(after)
            .split(|it: char| it.is_whitespace() || "&;\"'".contains(it))
            .next()?,
    };
    if heuristics::is_evident(name, value) {
        return Some(Secret::new(name, value));
    }
    let is_short = (2..SHORTEST_SECRET).contains(&value.len()) && !heuristics::is_ordinary(value);
    is_short.then(|| Secret::behind(&format!("{name}="), name, value))
}

/// The secret in `scheme://user:password@host`, `scheme://key@host` or `user:password@tcp(host)`.
fn password(word: &str) -> Option<Secret> {
    let (login, host) = word.rsplit_once('@')?;
    let login = match login.split_once("://") {
        Some((_, login)) => login,
        None if host.starts_with("tcp(") => login,
        None => return None,
    };
    let Some((user, password)) = login.split_once(':') else {
        let is_key =
            heuristics::is_mixed(login) && login.len() >= SHORTEST_WORD && !login.contains('/');
        return is_key.then(|| Secret::new("PASSWORD", login));
    };
    // In `host:8080/@scope`, the `@` is a part of the path.
    let is_port = |(port, _)| port == PORT || heuristics::is_figure(port);
    let is_path = user.contains('/') || password.split_once('/').is_some_and(is_port);
    if is_path || password.is_empty() {
        return None;
    }
    // Databases are often set up with their own name as the password.
    let is_common =
        password.len() < SHORTEST_SECRET || password == user || heuristics::is_ordinary(password);
    let lead = if is_common { format!("{user}:") } else { String::new() };
    Some(Secret::behind(&lead, "PASSWORD", password))
}

fn without_scheme(value: &str) -> &str {
    let is_scheme = |word: &str| SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word));
    let schemed = value.split_once(' ').filter(|(first, _)| is_scheme(first));
    schemed.map_or(value, |(_, rest)| rest.trim())
}
