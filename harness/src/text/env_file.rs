//! Files of `NAME=VALUE` lines, read as VS Code reads an `envFile`: nothing in them is expanded.
//! The dotenv crates expand `$` and refuse spaces, so they would give a server other values.

use std::collections::BTreeMap;
use std::path::Path;

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub(crate) fn read(path: &Path) -> Result<BTreeMap<String, String>, String> {
    let text = crate::text::read_typed(path).map_err(|error| error.to_string())?;
    Ok(parse(&text))
}

pub(super) fn parse(text: &str) -> BTreeMap<String, String> {
    text.split(['\n', '\r']).filter_map(setting).collect()
}

/// The host passes over a line that sets nothing.
fn setting(line: &str) -> Option<(String, String)> {
    let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once(['=', ':'])?;
    let name = Some(name.trim()).filter(|name| !name.is_empty())?;
    let value = without_comment(value).trim();
    let quoted = |quote| Some((quote, value.strip_prefix(quote)?.strip_suffix(quote)?));
    let value = match QUOTES.into_iter().find_map(quoted) {
        Some(('"', inner)) => inner.replace("\\n", "\n").replace("\\r", "\r"),
        Some((_, inner)) => inner.to_owned(),
        None => value.to_owned(),
    };
    Some((name.to_owned(), value))
}

fn without_comment(value: &str) -> &str {
    let (mut open, mut previous) = (None, ' ');
    for (at, character) in value.char_indices() {
        match open {
            None if character == '#' => return &value[..at],
            None => open = QUOTES.contains(&character).then_some(character),
            Some(quote) if character == quote && previous != '\\' => open = None,
            Some(_) => {}
        }
        previous = character;
    }
    value
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_literal() {
        for (line, value) in [
            ("K=pa$word1", "pa$word1"),
            ("K=\"${HOME}\\x\"", "${HOME}\\x"),
            ("K=My Server", "My Server"),
            ("export K = it's", "it's"),
            (r"K=C:\new", r"C:\new"),
            ("K: a=b # note", "a=b"),
            ("K='a # b\\n' # note", "a # b\\n"),
            (r##"K="a\"#b\nc""##, "a\\\"#b\nc"),
            ("K=\"", "\""),
            ("K=", ""),
        ] {
            assert_eq!(super::setting(line), Some(("K".into(), value.into())), "{line}");
        }
        assert!(["# K=1", "words", "=1", ""].into_iter().all(|it| super::setting(it).is_none()));
    }
}
