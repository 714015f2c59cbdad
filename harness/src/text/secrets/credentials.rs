//! The values in a server's environment that are beyond doubt secrets. Reports hide many more,
//! since hiding a setting by mistake costs little, and accusing a server of leaking one does not.

use super::heuristics::{self, SHORTEST_RANDOM, SHORTEST_WORD};
use super::sources;

/// A name with one of these holds what is meant to be shown, or only identifies a secret.
const PUBLIC: &[&str] = &[
    "public",
    "publishable",
    "anon",
    "id",
    "prefix",
    "header",
    "project",
    "cache",
    "sort",
    "primary",
    "partition",
    "site",
    "fingerprint",
    "max",
];

#[derive(Clone, Debug)]
pub(crate) struct Credential {
    /// The variable that holds it.
    pub name: String,
    pub value: String,
}

pub(crate) fn credentials<'a>(
    variables: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Vec<Credential> {
    let of_variable = |(name, value): (&str, &str)| {
        let is_public = heuristics::words(name).iter().any(|word| PUBLIC.contains(&word.as_str()));
        let is_named = heuristics::names_secret(name) || heuristics::key_prefix(value).is_some();
        let is_whole = is_named && !is_public && heuristics::is_evident(name, value);
        // A part with no name only looks random.
        let parts = sources::in_text(value)
            .into_iter()
            .filter(|it| it.lead.is_empty() && it.name != "SECRET");
        let values = is_whole.then(|| value.to_owned()).into_iter().chain(parts.map(|it| it.value));
        let values = values.filter(|it| is_unmistakable(it));
        Vec::from_iter(values.map(|value| Credential { name: name.to_owned(), value }))
    };
    variables.into_iter().flat_map(of_variable).collect()
}

/// A reply may well have a password such as `postgres` for other reasons.
fn is_unmistakable(value: &str) -> bool {
    let is_word = value.bytes().all(|it| it.is_ascii_alphabetic());
    let is_number = value.bytes().all(|it| it.is_ascii_digit());
    value.len() >= if is_word || is_number { SHORTEST_RANDOM } else { SHORTEST_WORD }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_setting_is_no_credential() {
        for (name, value, expected) in [
            ("API_KEY", "made-up-77c1", Some("made-up-77c1")),
            ("DB_URL", "postgres://ann:hunter22@db.invalid/a", Some("hunter22")),
            ("MAX_TOKENS", "4096", None),
            ("DB_PASSWORD", "postgres", None),
            ("TEAM_ID", "3f2b8c1e5d4a4e6f9a7b0c1d2e3f4a5b", None),
            ("PUBLIC_KEY", "3f2b8c1e5d4a4e6f9a7b0c1d2e3f4a5b", None),
            ("TOKEN_URL", "https://example.invalid/oauth2", None),
        ] {
            let found = super::credentials([(name, value)]);
            assert_eq!(found.first().map(|it| it.value.as_str()), expected, "{name}");
        }
    }
}
