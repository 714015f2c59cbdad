//! The last word on text that came from the server's schema: a default, an option or a pattern.

use std::net::{IpAddr, SocketAddr};

use serde_json::Value;

use super::position::Position;
use crate::text::placeholder::WORKSPACE;

/// Endings that make a dotted word a host rather than a file or a field.
#[rustfmt::skip]
const DOMAINS: &[&str] = &[
    "com", "org", "net", "edu", "gov", "mil", "int", "io", "ai", "co", "dev", "app", "me", "info",
    "biz", "cloud", "xyz", "tv", "us", "uk", "eu", "de", "fr", "nl", "jp", "cn", "ru", "br", "ca",
    "au", "local", "internal", "lan", "localhost", "arpa",
];

/// Whether a value that the schema lists may be sent in this place.
pub(in crate::values) fn may_send(value: &Value, place: &Position) -> bool {
    match value {
        _ if place.is_path() => false,
        Value::String(text) => is_harmless(text),
        _ => place
            .children(value)
            .all(|(step, place, it)| is_harmless(&step) && may_send(it, &place)),
    }
}

/// No path that leaves its folder, no real address, and nothing that reads like a command line.
pub(crate) fn is_harmless(text: &str) -> bool {
    let is_rooted = |word: &str| {
        word.starts_with(['/', '\\', '~', '$'])
            || matches!(word.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..])
    };
    let is_harmless_word = |word: &str| {
        !is_rooted(word) && !word.split(['/', '\\']).any(|step| step == "..") && !is_address(word)
    };
    // URL parsers find a host in `http:a.com` too, and read past tabs and line ends.
    let reaches_host = |text: &str| {
        text.contains(':')
            && url::Url::parse(text).is_ok_and(|url| url.is_special() && is_address(url.as_str()))
    };
    text.split_whitespace().all(|word| is_harmless_word(word) && !reaches_host(word))
        && !reaches_host(text)
        && !["`", "$(", "&&", " | ", " -"].iter().any(|shell| text.contains(shell))
}

/// A path in the workspace, which stays there even if it is decoded or given to a shell.
pub(in crate::values) fn is_inside(path: &str) -> bool {
    path.strip_prefix(WORKSPACE).is_some_and(|tail| {
        (tail.is_empty() || tail.starts_with('/'))
            && !tail.contains("..")
            && !tail.contains(['%', '\\', '$', '`', ';', '|', '&', '\n', '{'])
            && is_harmless(&format!("a{tail}"))
    })
}

fn is_address(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let (has_scheme, rest) = word.split_once("://").map_or((false, &*word), |(_, it)| (true, it));
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let (has_user, place) =
        authority.rsplit_once('@').map_or((false, authority), |it| (true, it.1));
    let socket = || place.parse().map(|socket: SocketAddr| socket.ip());
    if let Ok(ip) = place.trim_matches(['[', ']']).parse().or_else(|_| socket()) {
        return match ip {
            IpAddr::V4(ip) => !ip.is_documentation(),
            IpAddr::V6(ip) => !matches!(ip.segments(), [0x2001, 0xdb8, ..]),
        };
    }
    let host = place.split(':').next().unwrap_or_default().trim_end_matches('.');
    match host.rsplit_once('.') {
        Some((_, "invalid")) => false,
        Some((_, ending)) => has_scheme || has_user || DOMAINS.contains(&ending),
        None => has_scheme || host == "localhost" || word.starts_with("file:"),
    }
}
