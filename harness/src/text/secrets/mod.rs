//! Keeps secrets out of all that is written. `docs/reports.md` says what counts as one.
//!
//! Text from outside becomes output through [`text::printable`] or [`text::printable_json`], and both
//! call [`hide`]. What it hides belongs to the process, as its output does.

mod canaries;
mod credentials;
mod dotenv;
mod escapes;
mod heuristics;
mod in_source;
mod search;
mod sources;

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(crate) use self::canaries::{SecretCanary, canaries};
pub(crate) use self::credentials::{Credential, credentials};
pub(crate) use self::dotenv::project_settings;
pub(crate) use self::heuristics::never_hide;
pub(crate) use self::in_source::hide_in_source;
use self::search::Search;
use self::sources::{Secret, environment};
use crate::text::{self, json_escaped};

/// The secrets of the environment, and of every target so far.
static KNOWN: LazyLock<RwLock<Secrets>> = LazyLock::new(|| {
    let mut found = Found::default();
    found.inherit(environment(), false);
    RwLock::new(found.into())
});

/// The secrets that came about during the run, such as fresh tokens.
static ISSUED: RwLock<Vec<Secrets>> = RwLock::new(Vec::new());
/// How many of those share a search, which is built again for each that is added.
const BATCH: usize = 16;

/// The text with `{env NAME}` in place of each secret.
pub(crate) fn hide(text: &str) -> String {
    let without_issued = |text: Cow<'_, str>, batch: &Secrets| batch.redact(&text).into();
    let text = ISSUED.read().iter().fold(text.into(), without_issued);
    KNOWN.read().redact(&text)
}

/// Hides a value that no variable holds from now on, as if one of this name did.
pub(crate) fn conceal(name: &str, value: &str) {
    let (secret, mut issued) = (Secret::new(name, value), ISSUED.write());
    if heuristics::is_evident("token", value)
        && issued.iter().all(|it| !it.0.0.hidden.contains(&secret))
    {
        let open = issued.pop_if(|last| last.0.0.hidden.len() < BATCH);
        let hidden = open.iter().flat_map(|it| it.0.0.hidden.clone()).chain([secret]).collect();
        issued.push(Found { hidden, ..Found::default() }.into());
    }
}

/// What looks like a secret in a server's text, although no variable has made it known. Each comes
/// with whether its name says so. Hexadecimal without such a name is taken for a hash.
pub(crate) fn suspected(text: &str) -> impl Iterator<Item = (String, bool)> + use<> {
    let found = sources::in_text(text).into_iter().map(|it| (it.value, it.name != "SECRET"));
    found.filter(|(value, is_named)| *is_named || !value.bytes().all(|it| it.is_ascii_hexdigit()))
}

/// The values that a target was given, by the names that stand for them.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<(Found, Search)>);

/// The parts of a target that may hold secrets.
#[derive(Default)]
pub(crate) struct Given {
    /// Variables and headers, by the names that stand for them. The first of a name counts.
    pub values: Vec<(String, String)>,
    /// Bearer tokens, each with the variable that holds it.
    pub tokens: Vec<(String, String)>,
    pub url: Option<String>,
    pub command: Vec<String>,
    /// Whether the server runs on this machine.
    pub is_local: bool,
}

#[derive(Default)]
struct Found {
    /// What `{env NAME}` becomes in a transcript. The first of a name counts.
    values: Vec<(String, String)>,
    /// A part of the value of `NAME` is called `NAME.1`, and shown as `NAME`.
    hidden: Vec<Secret>,
    /// The environment, whose names mean something else in a replay command.
    inherited: Vec<(String, String)>,
}

impl Secrets {
    #[cfg(test)]
    pub(crate) fn new(given: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::of(Given { values: Vec::from_iter(given), ..Given::default() }, [])
    }

    /// Gathers the target's secrets, which [`hide`] knows from then on.
    pub(crate) fn learn(given: Given) -> Self {
        let secrets = Self::of(given, environment());
        let mut known = KNOWN.write();
        // The target's own names come first, since its transcripts use them.
        let mut hidden = secrets.0.0.hidden.clone();
        let earlier = known.0.0.hidden.iter().filter(|it| !secrets.0.0.hidden.contains(it));
        hidden.extend(earlier.cloned());
        if hidden != known.0.0.hidden {
            *known = Found { hidden, ..Found::default() }.into();
        }
        secrets
    }

    fn of(given: Given, environment: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut found = Found::default();
        found.give(given.values);
        for (name, token) in &given.tokens {
            found.variable(name, token, heuristics::is_evident("token", token));
        }
        // A stranger's transcript must not be able to send the environment to another machine.
        found.inherit(environment, given.is_local);
        let of_url = given.url.iter().flat_map(|url| sources::in_url(url));
        of_url.chain(sources::in_command(&given.command)).for_each(|secret| found.name(secret));
        found.into()
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.0.0.values.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// Where a line of JSON holds secrets, each with the name that gives those bytes back.
    pub(crate) fn places(&self, line: &[u8]) -> Vec<(Range<usize>, String)> {
        let mut places = self.own_places(line);
        places.extend(ISSUED.read().iter().flat_map(|batch| batch.own_places(line)));
        places.sort_by_key(|(place, _)| place.start);
        places
    }

    fn own_places(&self, line: &[u8]) -> Vec<(Range<usize>, String)> {
        let (found, search) = &*self.0;
        let named = search.hits(line).into_iter().map(|(range, secret)| {
            let Secret { name, value, .. } = &found.hidden[secret];
            let mut spelled = spellings(name, value).into_iter();
            let exact =
                spelled.find(|(_, text)| json_escaped(text).as_bytes() == &line[range.clone()]);
            (range, exact.map_or(name.clone(), |(name, _)| name))
        });
        named.collect()
    }

    fn redact(&self, text: &str) -> String {
        self.rewrite(text, str::to_owned, |name| {
            let whole = name.rsplit_once('.').filter(|(_, part)| part.parse::<usize>().is_ok());
            format!("{{env {}}}", whole.map_or(name, |(whole, _)| whole))
        })
    }

    /// Shell words, with a variable in place of each secret, so that the command still runs.
    pub(crate) fn redact_shell(&self, line: &str) -> String {
        let words = shlex::split(line).unwrap_or_default();
        if words.iter().all(|word| self.0.1.hits(word.as_bytes()).is_empty()) {
            return line.to_owned();
        }
        let quoted =
            |text: &str| if text.is_empty() { String::new() } else { text::shell_word(text) };
        let requote = |word: &String| self.rewrite(word, quoted, |name| expansion(&variable(name)));
        words.iter().map(requote).collect::<Vec<_>>().join(" ")
    }

    fn rewrite(
        &self,
        text: &str,
        plain: impl Fn(&str) -> String,
        stand_in: impl Fn(&str) -> String,
    ) -> String {
        let (found, search) = &*self.0;
        let (mut written, mut done) = (String::new(), 0);
        for (range, secret) in search.hits(text.as_bytes()) {
            // A hit may begin or end inside a character.
            let is_boundary = |at: &usize| text.is_char_boundary(*at);
            let start = (done..=range.start).rfind(is_boundary).unwrap_or(done);
            written += &plain(&text[done..start]);
            written += &stand_in(&found.hidden[secret].name);
            done = (range.end..text.len()).find(is_boundary).unwrap_or(text.len());
        }
        written + &plain(&text[done..])
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

impl From<Found> for Secrets {
    fn from(mut found: Found) -> Self {
        // Of two names for one text, that of a whole value can be set in a shell.
        found.hidden.sort_by_key(|secret| secret.name.contains('.'));
        let search = Search::new(&found.hidden);
        Self(Arc::new((found, search)))
    }
}

impl Found {
    /// Adds values that the user set for the server.
    fn give(&mut self, given: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in given {
            self.variable(&name, &value, heuristics::is_secret(&name, &value));
            self.values.push((name, value));
        }
    }

    fn inherit(&mut self, variables: impl IntoIterator<Item = (String, String)>, may_send: bool) {
        let given = self.values.len();
        for (name, value) in variables {
            self.variable(&name, &value, heuristics::is_evident(&name, &value));
            self.inherited.push((name, value));
        }
        if !may_send {
            self.values.truncate(given);
        }
    }

    fn variable(&mut self, name: &str, value: &str, is_secret: bool) {
        let name = &name.replace(|it: char| !it.is_alphanumeric() && !"_-.".contains(it), "_");
        if is_secret {
            self.add(Secret::new(name, value));
            self.add_parts(name, value, sources::parts(value));
        } else if value.contains([':', '=', ' ', ',']) {
            self.add_parts(name, value, sources::in_text(value));
        }
    }

    /// Adds a secret that no variable holds, under the name of a variable that is free.
    fn name(&mut self, secret: Secret) {
        let stem = variable(secret.name.trim_start_matches('-')).to_uppercase();
        let stem = if is_variable(&stem) { stem } else { format!("SECRET_{stem}") };
        let is_whole = |it: &Secret| !it.name.contains('.') && it.value == secret.value;
        if stem == "SECRET" && self.hidden.iter().any(is_whole) {
            return;
        }
        let is_free = |name: &String| {
            let mut taken = self.values.iter().chain(&self.inherited);
            taken.all(|(own, value)| own != name || value.is_empty() || *value == secret.value)
        };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let name = [stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        let (value, is_alone) = (secret.value.clone(), secret.lead.is_empty());
        self.add(Secret { name: name.clone(), ..secret });
        if is_alone {
            self.add_parts(&name, &value, sources::parts(&value));
        }
    }

    fn add_parts(&mut self, name: &str, whole: &str, parts: Vec<Secret>) {
        let mut values = vec![whole.to_owned()];
        for part in parts {
            if !values.contains(&part.value) {
                values.push(part.value.clone());
                self.add(Secret { name: format!("{name}.{}", values.len() - 1), ..part });
            }
        }
    }

    fn add(&mut self, secret: Secret) {
        if !self.hidden.contains(&secret) {
            self.values.extend(spellings(&secret.name, &secret.value));
            self.hidden.push(secret);
        }
    }
}

/// The forms in which a transcript can send a secret again, each with its name.
fn spellings(name: &str, value: &str) -> [(String, String); 5] {
    const IN_URLS: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    const IN_PATHS: &AsciiSet = &IN_URLS.remove(b'/');
    [
        ("", value.to_owned()),
        (".url", utf8_percent_encode(value, IN_URLS).to_string()),
        (".path", utf8_percent_encode(value, IN_PATHS).to_string()),
        (".decoded", percent_decode_str(value).decode_utf8_lossy().into_owned()),
        (".json", json_escaped(value)),
    ]
    .map(|(form, text)| (format!("{name}{form}"), text))
}

/// The flag that sets a variable again, without its value if that is a secret.
pub(crate) fn env_flag(name: &str, value: &str) -> String {
    let setting = match heuristics::is_secret(name, value) {
        false => text::shell_word(&format!("{name}={value}")),
        true if is_variable(name) => format!("{name}={}", expansion(name)),
        true => text::shell_word(&format!("{name}=VALUE")),
    };
    format!("--env {setting}")
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit()) && variable(name) == name
}

fn variable(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

/// The shell stops at a variable that is not set, where a replay would mislead.
fn expansion(name: &str) -> String {
    format!("\"${{{name}:?}}\"")
}
