//! Keeps the values that a user gave the server out of reports and transcripts.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::port::PORT_PLACEHOLDER;
use crate::text;
use crate::workspace::PLACEHOLDER;

/// Shorter values, such as `1` or `on`, cannot be secret and would match everywhere.
const SHORTEST_SECRET: usize = 4;

/// A part of a value is hidden by itself from this length.
const SHORTEST_PART: usize = 8;
/// Settings that are no secret, and would be found in the protocol's own words.
#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "true", "false", "none", "null", "trace", "debug", "info", "warn", "warning", "error", "test",
    "development", "production", "stdio", "http", "json", "text", "tools", "prompts", "resources",
];

/// Whether a value is worth hiding. One that names a folder or port of ours is, if it has credentials.
pub(crate) fn is_secret(value: &str) -> bool {
    let is_place = (value.contains(PLACEHOLDER) || value.contains(PORT_PLACEHOLDER))
        && !value.contains(['@', '=']);
    value.len() >= SHORTEST_SECRET
        && !is_place
        && !ORDINARY.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Named values, each shown as `{env NAME}`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    /// Longest value first, so that one secret inside another does not split it.
    named: Vec<(String, String)>,
}

impl Secrets {
    pub(crate) fn new(named: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut named: Vec<_> = named.into_iter().collect();
        named.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Self { named }
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.named.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The names and values that are worth hiding.
    pub(crate) fn hidden(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        let named = self.named.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        named.filter(|(_, value)| is_secret(value))
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, value) in self.hidden() {
            let stand_in = format!("{{env {name}}}");
            for spelling in spellings(value) {
                text = text.replace(&spelling, &stand_in);
                if text.contains('…') {
                    // A message may have been cut short in the middle of the secret.
                    let ends = spelling.char_indices().map(|(end, _)| end).rev();
                    for end in ends.take_while(|end| *end >= SHORTEST_SECRET) {
                        text = text.replace(&format!("{}…", &spelling[..end]), &stand_in);
                    }
                }
            }
        }
        text
    }

    /// Shell words, with a variable in place of each secret.
    pub(crate) fn redact_shell(&self, words: &str) -> String {
        if self.redact(words) == words {
            return words.to_owned();
        }
        let quoted =
            |text: &str| if text.is_empty() { String::new() } else { text::shell_word(text) };
        let requote = |word: &String| {
            let redacted = self.redact(word);
            let mut pieces = redacted.split("{env ");
            let start = quoted(pieces.next().unwrap_or_default());
            pieces.fold(start, |shown, piece| match piece.split_once('}') {
                Some((name, rest)) if is_variable(name) => shown + &expansion(name) + &quoted(rest),
                _ => shown + &quoted(&format!("{{env {piece}")),
            })
        };
        shlex::split(words).unwrap_or_default().iter().map(requote).collect::<Vec<_>>().join(" ")
    }
}

/// The flag that sets a variable again, without its value if that is a secret.
pub(crate) fn env_flag(name: &str, value: &str) -> String {
    let setting = match is_secret(value) {
        false => text::shell_word(&format!("{name}={value}")),
        true if is_variable(name) => format!("{name}={}", expansion(name)),
        true => text::shell_word(&format!("{name}=VALUE")),
    };
    format!("--env {setting}")
}

fn is_variable(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The shell stops at a variable that is not set, where a replay would mislead.
fn expansion(name: &str) -> String {
    format!("\"${{{name}:?}}\"")
}

/// The value as a server may log it, longest first: whole, encoded, or a line, cookie or member of it.
fn spellings(value: &str) -> Vec<String> {
    const IN_URLS: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let encoded = utf8_percent_encode(value, IN_URLS).to_string();
    let pieces = value
        .split(PLACEHOLDER)
        .flat_map(|piece| piece.split(PORT_PLACEHOLDER))
        .flat_map(str::lines);
    let looks_random = |word: &&str| {
        word.len() >= 2 * SHORTEST_PART || word.contains(|it: char| it.is_ascii_digit())
    };
    let words = value
        .split(|it: char| it.is_whitespace() || "\";,=&:@{}".contains(it))
        .filter(looks_random);
    let parts = pieces.chain(words).filter(|part| part.len() >= SHORTEST_PART).map(str::to_owned);
    [encoded, text::json_escaped(value), value.to_owned()].into_iter().chain(parts).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_whole_escaped_and_cut_secrets() {
        let secrets =
            Secrets::new([("KEY".into(), "open\"sesame".into()), ("N".into(), "1".into())]);
        assert_eq!(
            secrets.redact(r#"1 open"sesame open\"sesame open"se…"#),
            "1 {env KEY} {env KEY} {env KEY}"
        );
    }

    #[test]
    fn a_command_still_runs_with_its_secret_hidden() {
        let secrets = Secrets::new([("APP".into(), "server".into())]);
        assert_eq!(secrets.redact_shell("'my server.js'"), r#"'my '"${APP:?}".js"#);
        assert_eq!(secrets.redact_shell(r#"--env A="${A:?}""#), r#"--env A="${A:?}""#);
    }

    #[test]
    fn hides_the_parts_and_spellings_that_servers_log() {
        for (value, logged, shown) in [
            ("-----BEGIN-----\nMIIEvQIBADAN\n", "MIIEvQIBADAN", "{env KEY}"),
            ("a/b+c=d", "?key=a%2Fb%2Bc%3Dd", "?key={env KEY}"),
            (r#"{"token":"abc12345"}"#, "token abc12345", "token {env KEY}"),
            ("theme=dark; sid=0f3a9c11", "sid is 0f3a9c11", "sid is {env KEY}"),
            ("db://me:pw@db.invalid/{workspace}", "db://me:pw@db.invalid//tmp", "{env KEY}/tmp"),
            ("{workspace}/graph.json", "{workspace}/graph.json", "{workspace}/graph.json"),
            ("error", "error -32022", "error -32022"),
        ] {
            assert_eq!(Secrets::new([("KEY".into(), value.into())]).redact(logged), shown);
        }
    }
}
