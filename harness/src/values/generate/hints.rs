//! Guesses what an input is for from its name, format and description. Taking an input for a
//! path or an address when it is none costs a refusal; the opposite mistake could do harm.

use super::constraints::Constraints;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::values) enum Purpose {
    Path(PathKind),
    /// Only these stand-ins may be sent, since anything else might be real.
    Sensitive(&'static [&'static str]),
    /// Text of a well-known form, with the plainest example first.
    Formatted(&'static [&'static str]),
    /// A number that says how long or how much the server works.
    Effort,
    /// A number that might name a process to be signalled.
    Process,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::values) enum PathKind {
    Root,
    Folder,
    File,
    Either,
    /// Something that the server is to create.
    New,
}

use Purpose::{Effort, Formatted, Process, Sensitive};

pub(in crate::values) const URL: Purpose = Sensitive(&[
    "https://example.invalid/",
    "https://example.invalid/a/b?c=d#e",
    "http://host.example.invalid:8080/%C3%A9",
]);
const EMAIL: Purpose = Sensitive(&["user@example.invalid", "first.last+tag@mail.example.invalid"]);
const HOST: Purpose = Sensitive(&["example.invalid", "a-1.b.example.invalid", "x.invalid"]);
const IPV4: Purpose = Sensitive(&["192.0.2.1", "198.51.100.255", "203.0.113.0"]);
const IPV6: Purpose = Sensitive(&["2001:db8::1", "2001:db8:0:0:0:0:ffff:ffff"]);
const PHONE: Purpose = Sensitive(&["+12025550100", "2025550199"]);
const COMMAND: Purpose = Sensitive(&["no_such_command", "no_such_command_é", "zqzq"]);
const DATE: Purpose =
    Formatted(&["2024-01-15", "2024-02-29", "1970-01-01", "9999-12-31", "0001-01-01"]);
const INSTANT: Purpose = Formatted(&[
    "2024-01-15T12:00:00Z",
    "1970-01-01T00:00:00Z",
    "2024-02-29T23:59:59.999+14:00",
    "9999-12-31T23:59:59-12:00",
]);
const UUID: Purpose =
    Formatted(&["3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b", "00000000-0000-0000-0000-000000000000"]);
const ZONE: Purpose =
    Formatted(&["UTC", "Asia/Kathmandu", "America/New_York", "Pacific/Kiritimati"]);
const BASE64: Purpose = Formatted(&["bWVhZG93", "", "AA==", "w6k="]);

const FORMATS: &[(&[&str], Purpose)] = &[
    (&["directory-path", "directory", "dir-path"], Purpose::Path(PathKind::Folder)),
    (&["path"], Purpose::Path(PathKind::Either)),
    (&["file-path", "filepath", "file", "filename"], Purpose::Path(PathKind::File)),
    (&["new-path"], Purpose::Path(PathKind::New)),
    (&["uri", "url", "iri", "uri-reference", "iri-reference", "uri-template"], URL),
    (&["email", "idn-email"], EMAIL),
    (&["hostname", "idn-hostname"], HOST),
    (&["ipv4", "ip", "ipvanyaddress"], IPV4),
    (&["ipv6"], IPV6),
    (&["date"], DATE),
    (&["date-time"], INSTANT),
    (&["time"], Formatted(&["12:00:00Z", "00:00:00Z", "23:59:59.999+14:00"])),
    (&["duration"], Formatted(&["PT1S", "PT0S", "P1Y2M3DT4H5M6S", "P1W"])),
    (&["uuid", "uuid4", "guid"], UUID),
    (&["byte", "base64"], BASE64),
    (&["regex"], Formatted(&["meadow", "^m.*w$", "[a-z]+"])),
    (&["json-pointer"], Formatted(&[""])),
];

/// By the last word of the name, in the singular.
const NAMES: &[(&[&str], Purpose)] = &[
    (&["url", "uri", "link", "href", "endpoint", "webhook", "website", "proxy", "dsn"], URL),
    (&["email", "mail", "recipient", "cc", "bcc"], EMAIL),
    (&["host", "hostname", "domain", "server", "address", "addr", "addresse"], HOST),
    (&["ip", "ipv"], IPV4),
    (&["phone", "telephone", "mobile"], PHONE),
    (&["command", "cmd", "script", "shell", "sql", "executable", "program", "argv"], COMMAND),
    (&["timezone", "tz", "zone"], ZONE),
    (&["time"], Formatted(&["12:00", "2024-01-15T12:00:00Z", "00:00", "23:59", "12:00:00"])),
    (&["date", "day", "birthday"], DATE),
    (&["datetime", "timestamp", "at", "since", "until"], INSTANT),
    (&["uuid", "guid"], UUID),
    (&["language", "lang", "locale"], Formatted(&["en", "en-US", "ja"])),
    (&["country"], Formatted(&["US", "JP"])),
    (&["currency"], Formatted(&["USD", "EUR"])),
    (&["encoding", "charset"], Formatted(&["utf-8", "ascii"])),
    (&["color", "colour"], Formatted(&["#336699", "red"])),
    (&["version"], Formatted(&["1.0.0", "0.0.0"])),
    (&["glob"], Formatted(&["*.txt", "*"])),
    (&["json"], Formatted(&["{}", "[]", "null"])),
    (&["expression", "expr"], Formatted(&["1 + 1", "0"])),
    (&["pid"], Process),
];

/// By any of the first words of the description.
const DESCRIPTIONS: &[(&[&str], Purpose)] = &[
    (&["url", "uri"], URL),
    (&["hostname", "host", "domain"], HOST),
    (&["ip", "ipv"], IPV4),
    (&["command", "shell", "sql", "script"], COMMAND),
    (&["timezone", "iana"], ZONE),
    (&["yyyy"], DATE),
    (&["uuid"], UUID),
];

#[rustfmt::skip]
const EFFORTS: &[&str] = &[
    "ms", "milli", "millisecond", "sec", "second", "minute", "timeout", "delay", "duration",
    "interval", "sleep", "wait", "step", "count", "iteration", "retrie", "repeat", "depth",
];

#[rustfmt::skip]
const ROOTS: &[&str] = &[
    "root", "workspace", "cwd", "workdir", "basedir", "rootdir", "base", "project", "repo",
    "repository", "working", "vault",
];
const FOLDERS: &[&str] =
    &["dir", "directory", "directorie", "folder", "dirname", "dirpath", "outdir"];
const FILES: &[&str] = &["file", "filename", "filepath", "outfile", "infile", "logfile"];
const OUTPUTS: &[&str] = &["destination", "dest", "dst", "output", "out", "outfile", "new", "save"];
/// Names that stand for a path unless the description is about something else.
const ENDS: &[&str] = &["source", "src", "destination", "dest", "dst", "target", "output", "out"];
/// Names that are no path even when the description speaks of one.
#[rustfmt::skip]
const CONTENTS: &[&str] = &[
    "content", "text", "body", "pattern", "glob", "query", "message", "encoding", "extension",
    "type", "format", "mode", "id", "description", "title", "prompt", "rev", "revision", "branch",
];
/// Words that make a `path` one through something other than the file system.
const OTHER_PATHS: &[&str] = &["json", "url", "uri", "api", "field", "property", "x"];

const DESCRIPTION_CHARS: usize = 160;
/// The words in which a description names the input itself.
const OPENING: usize = 5;

impl Purpose {
    pub(in crate::values) fn is_path(self) -> bool {
        matches!(self, Self::Path(_))
    }

    pub(in crate::values) fn is_sensitive(self) -> bool {
        matches!(self, Self::Path(_) | Sensitive(_) | Process)
    }
}

pub(super) fn purpose(name: &str, possible: &Constraints) -> Purpose {
    let by_format = possible.texts("format").filter_map(|format| find(FORMATS, format));
    if let Some(purpose) =
        by_format.max_by_key(|purpose| (purpose.is_path(), purpose.is_sensitive()))
    {
        return purpose;
    }
    if name.is_empty()
        && possible.first("description").is_none()
        && possible.suggestions().next().is_none()
    {
        return Purpose::Unknown;
    }
    let name = spaced(name, true);
    let name = words(&name);
    let prose: Vec<_> = possible.texts("description").take(4).map(|it| spaced(it, false)).collect();
    let prose: Vec<_> = prose.iter().map(|description| words(description)).collect();
    // One letter at the end only numbers an input, as in `file_a`.
    let last = name.iter().rfind(|word| word.len() > 1).copied().unwrap_or_default();
    let by_name = match name.as_slice() {
        ["code"] => Some(COMMAND),
        [.., "ip", "address"] => Some(IPV4),
        [.., "email", "address"] => Some(EMAIL),
        [.., "process", "id"] => Some(Process),
        [.., "host" | "domain", "name"] => Some(HOST),
        [.., "phone", "number"] => Some(PHONE),
        _ => find(NAMES, last),
    };
    let is_effort = || name.iter().chain(prose.iter().flatten()).any(|it| EFFORTS.contains(it));
    if !["string", "array", "object"].iter().any(|name| possible.allows(name)) {
        let effort = || (last == "time" || is_effort()).then_some(Effort);
        return by_name.filter(|it| *it == Process).or_else(effort).unwrap_or(Purpose::Unknown);
    }
    let described = by_name.is_none() && !CONTENTS.contains(&last);
    let suggests_path = || possible.suggestions().filter_map(|it| it.as_str()).any(looks_like_path);
    if names_path(&name, last, &prose)
        || (by_name != Some(URL) && prose.iter().any(|words| describes_path(words, described)))
        || (described && suggests_path())
    {
        return Purpose::Path(path_kind(&name, last, &prose));
    }
    let by_prose = || {
        let mut opening = prose.iter().flat_map(|words| words.iter().take(OPENING));
        opening.find_map(|word| find(DESCRIPTIONS, word))
    };
    let effort = || (possible.allows_numbers() && is_effort()).then_some(Effort);
    by_name.or_else(by_prose).or_else(effort).unwrap_or(Purpose::Unknown)
}

/// What a path that says nothing of itself stands for, in a tool of this name.
pub(super) fn bare_path(tool: &str) -> PathKind {
    let browses = ["list", "ls", "tree", "walk", "find", "search", "glob", "grep", "git", "mkdir"];
    let is_telling = |word: &&str| FOLDERS.contains(word) || browses.contains(word);
    if words(&spaced(tool, true)).iter().any(is_telling) {
        PathKind::Folder
    } else {
        PathKind::File
    }
}

fn names_path(name: &[&str], last: &str, prose: &[Vec<&str>]) -> bool {
    let mentioned = || prose.iter().flatten().any(|word| is_path_word(word));
    match name {
        [.., kind, "path"] if OTHER_PATHS.contains(kind) => false,
        [.., kind, "name" | "location" | "list"] if is_path_word(kind) => true,
        ["path", "to", ..] => true,
        _ if ENDS.contains(&last) => prose.is_empty() || mentioned(),
        _ => {
            is_path_word(last)
                || ["root", "workspace", "cwd", "workdir", "basedir", "rootdir"].contains(&last)
        }
    }
}

/// A name that says nothing is judged by the whole description, any other by its opening alone.
fn describes_path(words: &[&str], name_says_nothing: bool) -> bool {
    let words = words.strip_prefix(&["the"]).unwrap_or(words);
    let is_phrase = |pair: &[&str]| {
        matches!(
            pair,
            ["absolute" | "relative" | "file" | "full" | "local" | "directory" | "folder", "path"]
                | ["path", "to" | "of"]
        )
    };
    if !name_says_nothing {
        return words.get(..2).is_some_and(is_phrase);
    }
    words.iter().take(OPENING).any(|word| is_path_word(word))
        || words.windows(2).any(|pair| is_phrase(pair) || pair == ["where", "to"])
}

fn path_kind(name: &[&str], last: &str, prose: &[Vec<&str>]) -> PathKind {
    let named = |list: &[&str]| name.iter().any(|word| list.contains(word));
    let said_first = prose.iter().flatten().find(|it| FOLDERS.contains(it) || FILES.contains(it));
    if named(ROOTS) && !named(FILES) {
        PathKind::Root
    } else if named(FOLDERS) && !FILES.contains(&last) {
        PathKind::Folder
    } else if named(OUTPUTS) {
        PathKind::New
    } else if named(FILES) || said_first.is_some_and(|word| FILES.contains(word)) {
        PathKind::File
    } else if said_first.is_some() {
        PathKind::Folder
    } else {
        PathKind::Either
    }
}

fn is_path_word(word: &str) -> bool {
    ["path", "pathname"].contains(&word) || FOLDERS.contains(&word) || FILES.contains(&word)
}

fn looks_like_path(text: &str) -> bool {
    text == "." || ["/", "~", "./", "../"].iter().any(|start| text.starts_with(start))
}

fn find(table: &[(&[&str], Purpose)], word: &str) -> Option<Purpose> {
    table.iter().find(|(words, _)| words.contains(&word)).map(|(_, purpose)| *purpose)
}

/// The start of the text in lower case, with a space for whatever is no letter.
fn spaced(text: &str, at_humps: bool) -> String {
    let mut spaced = String::with_capacity(text.len().min(DESCRIPTION_CHARS) + 4);
    let mut previous = b' ';
    for byte in text.bytes().take(DESCRIPTION_CHARS) {
        if at_humps && byte.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if byte.is_ascii_alphabetic() {
            byte.to_ascii_lowercase().into()
        } else {
            ' '
        });
        previous = byte;
    }
    spaced
}

/// The words, with a plural's `s` dropped.
fn words(spaced: &str) -> Vec<&str> {
    let singular = |word| match str::strip_suffix(word, 's') {
        Some(stem) if stem.len() > 1 && !stem.ends_with('s') => stem,
        _ => word,
    };
    spaced.split_ascii_whitespace().map(singular).collect()
}
