//! Hides the secrets that are written into source code, which no variable has made known.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::heuristics::{looks_random, names_secret};
use super::hide;

/// A quoted word, after the name that it is given to, if any.
static LITERAL: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"((?:([\w-]+)["'\]]*(?:: *\w+)? *(?:[:=,]|\?\?|\|\||or) *)?["'`](?:Bearer )?)([^\s"'`]{8,})(["'`])"#,
    )
});

/// The text, line for line, with known secrets hidden, and any literal that looks like one.
pub(crate) fn hide_in_source(text: &str) -> String {
    let Ok(literal) = LITERAL.as_ref() else { return String::new() };
    let mask = |found: &Captures<'_>| {
        let is_named = found.get(2).is_some_and(|name| names_secret(name.as_str()));
        let has_password = url::Url::parse(&found[3]).is_ok_and(|url| url.password().is_some());
        match is_named || has_password || looks_random(&found[3]) {
            true => format!("{}…{}", &found[1], &found[4]),
            false => found[0].to_owned(),
        }
    };
    let mut is_in_key = false;
    let lines = text.split('\n').map(|line| {
        let was_in_key = is_in_key;
        is_in_key = (is_in_key || line.contains("PRIVATE KEY-----")) && !line.contains("-----END");
        match was_in_key || line.contains("PRIVATE KEY-----") {
            true => "…".to_owned(),
            false => literal.replace_all(&hide(line), mask).into_owned(),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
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
}
