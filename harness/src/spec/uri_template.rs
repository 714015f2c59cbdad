//! URI templates (RFC 6570), read as leniently as servers write them.

use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateStr;
use iri_string::template::simple_context::SimpleContext;

use super::uri::scheme;

const OPERATORS: [char; 7] = ['+', '#', '.', '/', ';', '?', '&'];

/// The text before the first expression, with which every expansion starts.
pub(crate) fn prefix(template: &str) -> &str {
    template.split('{').next().unwrap_or_default()
}

/// The names of a template's variables.
pub(crate) fn variables(template: &str) -> impl Iterator<Item = &str> {
    let parts = parts(template).into_iter().flatten();
    parts.filter_map(|(_, expression)| expression).flat_map(names)
}

/// Whether made-up values can name no file and no host.
pub(crate) fn is_safe(template: &str) -> bool {
    let is_file = scheme(template).is_some_and(|it| it.eq_ignore_ascii_case("file"));
    names_no_host(template)
        && !is_file
        && !has_variable_like(template, &["url", "uri", "path", "file"])
}

/// Whether made-up values cannot say where the server is to connect.
pub(crate) fn names_no_host(template: &str) -> bool {
    const NETWORKED: [&str; 9] =
        ["http", "https", "ws", "wss", "ftp", "ftps", "sftp", "ssh", "git"];
    // A scheme may name its carrier after a plus, as `svn+ssh` does.
    let is_networked = |scheme: &str| scheme.split('+').any(|part| NETWORKED.contains(&part));
    scheme(template).is_some_and(|it| !is_networked(&it.to_lowercase()))
        && !has_variable_like(template, &["host", "domain", "server", "addr", "endpoint"])
}

fn has_variable_like(template: &str, words: &[&str]) -> bool {
    variables(template).any(|name| words.iter().any(|word| name.to_lowercase().contains(word)))
}

/// Each literal with the expression that follows it. `None` if the braces do not pair up.
pub(crate) fn parts(template: &str) -> Option<Vec<(&str, Option<&str>)>> {
    let parts = template.split_inclusive('}').map(|piece| match piece.strip_suffix('}') {
        Some(piece) => {
            let (literal, expression) = piece.split_once('{')?;
            (!expression.is_empty() && !expression.contains('{'))
                .then_some((literal, Some(expression)))
        }
        None => (!piece.contains('{')).then_some((piece, None)),
    });
    parts.collect()
}

/// The variables of an expression, each with its modifier.
pub(crate) fn varspecs(expression: &str) -> impl Iterator<Item = &str> {
    expression.strip_prefix(OPERATORS).unwrap_or(expression).split(',')
}

fn names(expression: &str) -> impl Iterator<Item = &str> {
    varspecs(expression).filter_map(|variable| variable.split([':', '*']).next())
}

/// Literals stay as the server wrote them, and modifiers are ignored.
pub(crate) fn expand<'v>(template: &str, value_of: impl Fn(&str) -> &'v str) -> Option<String> {
    let mut uri = String::new();
    for (literal, expression) in parts(template)? {
        uri += literal;
        let Some(expression) = expression else { continue };
        // Servers use names that the RFC forbids, such as `user-id`, so each gets a legal alias.
        let aliases: Vec<_> = (0..names(expression).count()).map(|at| format!("_{at}_")).collect();
        let mut values = SimpleContext::new();
        for (alias, name) in aliases.iter().zip(names(expression)) {
            values.insert(alias, value_of(name));
        }
        let operator =
            expression.get(..1).filter(|it| it.starts_with(OPERATORS)).unwrap_or_default();
        let legal = format!("{{{operator}{}}}", aliases.join(","));
        let expanded = UriTemplateStr::new(&legal).ok()?.expand::<UriSpec, _>(&values).ok()?;
        let named = aliases.iter().zip(names(expression));
        uri += &named.fold(expanded.to_string(), |text, (alias, name)| {
            text.replacen(&format!("{alias}="), &format!("{name}="), 1)
        });
    }
    Some(uri)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_each_operator() {
        let expanded = expand("db://{a}{/b,c}{.d}{;e}{?f,g*}{&h}{#i}", |_| "1");
        assert_eq!(expanded.as_deref(), Some("db://1/1/1.1;e=1?f=1&g=1&h=1#1"));
        let expanded = expand("db://é/{user-id:int}{?page-size}", |_| "a/b");
        assert_eq!(expanded.as_deref(), Some("db://é/a%2Fb?page-size=a%2Fb"));
    }

    #[test]
    fn fills_in_no_file_or_host() {
        assert!(is_safe("notes://{id}"));
        for template in ["file:///{name}", "HTTPS://a.invalid/{id}", "{+any}", "db://{hostName}"] {
            assert!(!is_safe(template), "{template}");
        }
    }
}
