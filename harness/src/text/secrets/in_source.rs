//! Hides the secrets that are written into source code, which no variable has made known.

use std::sync::LazyLock;

use regex::Regex;

use super::heuristics::{looks_random, names_secret};
use super::hide;

const SHORTEST: usize = 8;
/// How far before a literal its name is looked for.
const REACH: usize = 120;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The name that is given what comes next.
static NAME: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r#"([\w-]+)["'\])]*(?:: *\w+)? *(?:[:=,]|\?\?|\|\|| or)[\s(]*$"#));

/// The text, line for line, with known secrets hidden, and any literal that looks like one.
pub(crate) fn hide_in_source(text: &str) -> String {
    let Ok(name) = NAME.as_ref() else { return String::new() };
    let (mut shown, mut is_in_key) = (String::new(), false);
    for line in text.split('\n') {
        let is_key = is_in_key || line.contains("PRIVATE KEY-----");
        is_in_key = is_key && !line.contains("-----END");
        let line = if is_key { "…".to_owned() } else { hide(line).to_string() };
        let mut rest = line.as_str();
        // Any quote may open a literal, since one in a comment would put a parser out of step.
        while let Some(at) = rest.find(QUOTES) {
            shown.push_str(&rest[..at]);
            let (quote, after) = rest[at..].split_at(1);
            let literal = after.split_once(quote).map_or("", |it| it.0);
            let start =
                (shown.len().saturating_sub(REACH)..).find(|at| shown.is_char_boundary(*at));
            let before = &shown[start.unwrap_or_default()..];
            let is_hidden = literal.len() >= SHORTEST
                && (name.captures(before).is_some_and(|it| names_secret(&it[1]))
                    || is_secret(literal.strip_prefix("Bearer ").unwrap_or(literal)));
            shown.push_str(quote);
            shown.push_str(if is_hidden { "…" } else { "" });
            rest = if is_hidden { &after[literal.len()..] } else { after };
        }
        shown.extend([rest, "\n"]);
    }
    shown.pop();
    shown
}

fn is_secret(word: &str) -> bool {
    let has_password = url::Url::parse(word).is_ok_and(|url| url.password().is_some());
    !word.contains(char::is_whitespace) && (has_password || looks_random(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_that_look_like_secrets_are_hidden() {
        let code =
            "password: str = 'hunter2hunter'\nf(\"postgres://u:pw@db.invalid/x\", 'description')";
        assert_eq!(hide_in_source(code), "password: str = '…'\nf(\"…\", 'description')");
    }

    #[test]
    fn a_literal_is_hidden_however_it_is_given_its_name() {
        for code in [
            r#"{"api_token": "plainword"}"#,
            r#"os.environ.get("DB_PASSWORD", "plainword")"#,
            "password = 'a plainword too' # it's",
            "api_secret = (\n    'plainword'\n)",
        ] {
            let shown = hide_in_source(code);
            assert!(!shown.contains("plainword") && shown.contains('…'), "{shown}");
            assert_eq!(shown.lines().count(), code.lines().count());
        }
    }
}
