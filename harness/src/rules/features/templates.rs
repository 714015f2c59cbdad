//! Resource templates: their syntax by RFC 6570, and reading what they expand to.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::resources;
use crate::Revision;
use crate::judge::{
    self, Catalog, Claim, Connection, Expects, Input, Message, Observer, Priority, Sent, Severity,
    Verdicts,
};
use crate::probe::{Backlog, Probe, Prober};
use crate::rules::{Group, Level, Needs, Rule, Section, observer};
use crate::spec::protocol::{TEMPLATES, code};
use crate::text::brief;

pub(crate) const GROUPS: &[Group] = &[Group {
    rules: &[&SYNTAX, &READ],
    probes: &[
        Probe { name: "the template list", rules: &[&SYNTAX], run: |_| {} },
        Probe { name: "reading through templates", rules: &[&READ], run: read_expansions },
    ],
    observer: Some(observer::<Templates>),
}];

const SECTION: Section = &[(Revision::OLDEST, "server/resources#resource-templates")];

static SYNTAX: Rule = Rule {
    id: "templates/syntax",
    section: SECTION,
    summary: "A `uriTemplate` follows RFC 6570. Broken braces fail; a character that only lenient clients accept warns.",
    fix: "Close each `{`, and name variables with letters, digits and underscores.",
    needs: Needs::Behaviour("listed a resource template"),
    ..Rule::ANY
};

static READ: Rule = Rule {
    id: "templates/read",
    level: Level::Survival,
    section: SECTION,
    summary: "The server outlives a read of what a template expands to. It may refuse the values.",
    fix: "Handle `resources/read` for the template, and answer with an error where a value names nothing.",
    needs: Needs::Behaviour("listed a template that is safe to fill in"),
    ..Rule::ANY
};

/// Each in turn stands for every variable of a template.
const VALUES: [&str; 2] = ["1", "example"];
const OPERATORS: [char; 7] = ['+', '#', '.', '/', ';', '?', '&'];

#[derive(Default)]
struct Templates;

impl Observer for Templates {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let uri = input.params["uri"].as_str().filter(|_| input.requests("resources/read"))?;
        let is_own = conn.catalog.resources.get(uri).is_none()
            && !input.is_retry()
            && listed(&conn.catalog)
                .filter(|template| template.split('{').next().is_some_and(|it| uri.starts_with(it)))
                .any(|template| expansions(template).any(|it| it == uri) && is_safe(template));
        is_own.then_some(Claim::new(&READ, Priority::Unusual, Expects::Reply))
    }

    fn replied(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        if sent.tests(&READ) && reply.code() == Some(code::METHOD_NOT_FOUND) {
            let fault = format!("{} fits a template, and got error -32601", sent.input.outline());
            verdicts.broke(&READ, fault);
        }
        let Some(result) = reply.result().filter(|_| sent.input.method == TEMPLATES.method) else {
            return;
        };
        for template in TEMPLATES.entries(result).iter().filter_map(|it| it[TEMPLATES.key].as_str())
        {
            verdicts.about(judge::subject(&TEMPLATES, template), |verdicts| match flaw(template) {
                Some((severity, flaw)) => {
                    let fault = format!("the template `{}` {flaw}", brief(template));
                    verdicts.broke(&SYNTAX, fault).severity(severity);
                }
                None => verdicts.held(&SYNTAX),
            });
        }
    }
}

/// The names of a template's variables.
pub(crate) fn variables(template: &str) -> impl Iterator<Item = &str> {
    let parts = parts(template).into_iter().flatten();
    parts.filter_map(|(_, expression)| expression).flat_map(names)
}

/// Whether made-up values can name no file and no host.
pub(crate) fn is_safe(template: &str) -> bool {
    let is_file = resources::scheme(template).is_some_and(|it| it.eq_ignore_ascii_case("file"));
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
    resources::scheme(template).is_some_and(|it| !is_networked(&it.to_lowercase()))
        && !has_variable_like(template, &["host", "domain", "server", "addr", "endpoint"])
}

fn has_variable_like(template: &str, words: &[&str]) -> bool {
    variables(template).any(|name| words.iter().any(|word| name.to_lowercase().contains(word)))
}

/// Each literal with the expression that follows it. `None` if the braces do not pair up.
fn parts(template: &str) -> Option<Vec<(&str, Option<&str>)>> {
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

fn names(expression: &str) -> impl Iterator<Item = &str> {
    let list = expression.strip_prefix(OPERATORS).unwrap_or(expression);
    list.split(',').filter_map(|variable| variable.split([':', '*']).next())
}

fn flaw(template: &str) -> Option<(Severity, String)> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        let character = "(?:[A-Za-z0-9_]|%[0-9A-Fa-f]{2})";
        Regex::new(&format!(r"^{character}(?:\.?{character})*(?:\*|:[1-9][0-9]{{0,3}})?$"))
            .expect("a valid pattern")
    });
    let Some(parts) = parts(template) else {
        return Some((Severity::Fail, "has braces that are empty or do not pair up".to_owned()));
    };
    let flaw = parts.into_iter().find_map(|(literal, expression)| {
        if let Some(odd) = literal.chars().find(|it| it.is_control() || " \"<>\\^`|".contains(*it))
        {
            return Some(format!("has an unencoded {odd:?}"));
        }
        let mut variables =
            expression.map(|it| it.strip_prefix(OPERATORS).unwrap_or(it))?.split(',');
        let odd = variables.find(|variable| !VARIABLE.is_match(variable))?;
        Some(format!("has `{}`, which is no variable", brief(odd)))
    });
    flaw.map(|flaw| (Severity::Warn, flaw))
}

/// The template with `value`, which needs no encoding, for every variable.
pub(crate) fn expand(template: &str, value: &str) -> Option<String> {
    let mut uri = String::new();
    for (literal, expression) in parts(template)? {
        uri.push_str(literal);
        let Some(expression) = expression else { continue };
        let (first, between, is_named) = match expression.chars().next() {
            Some('#') => ("#", ",", false),
            Some('.') => (".", ".", false),
            Some('/') => ("/", "/", false),
            Some(';') => (";", ";", true),
            Some('?') => ("?", "&", true),
            Some('&') => ("&", "&", true),
            _ => ("", ",", false),
        };
        let item = |name| if is_named { format!("{name}={value}") } else { value.to_owned() };
        uri.push_str(first);
        uri.push_str(&names(expression).map(item).collect::<Vec<_>>().join(between));
    }
    Some(uri)
}

fn listed(catalog: &Catalog) -> impl Iterator<Item = &str> {
    catalog.templates.iter().filter_map(|template| template[TEMPLATES.key].as_str())
}

fn expansions(template: &str) -> impl Iterator<Item = String> {
    VALUES.into_iter().filter_map(|value| expand(template, value))
}

fn read_expansions(prober: &mut Prober<'_>) {
    let safe = listed(prober.catalog).filter(|it| is_safe(it)).map(|it| (it.to_owned(), it));
    Backlog::new(prober, "templates to fill in", safe).run(prober, |prober, template| {
        for uri in expansions(template) {
            prober.case(|session| session.complete("resources/read", json!({"uri": uri})));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_broken_templates_from_odd_and_good_ones() {
        for (template, expected) in [
            ("db://{a.b}/{+rest*}{?q,page:3}", None),
            ("db://é/{%41}", None),
            ("db://{user-id}", Some(Severity::Warn)),
            ("db://a b/{id}", Some(Severity::Warn)),
            ("db://{id:int}", Some(Severity::Warn)),
            ("db://{id", Some(Severity::Fail)),
            ("db://id}", Some(Severity::Fail)),
            ("db://{{id}}", Some(Severity::Fail)),
            ("db://{}", Some(Severity::Fail)),
        ] {
            assert_eq!(flaw(template).map(|(severity, _)| severity), expected, "{template}");
        }
    }

    #[test]
    fn expands_each_operator() {
        let expanded = expand("db://{a}{/b,c}{.d}{;e}{?f,g*}{&h}{#i}", "1");
        assert_eq!(expanded.as_deref(), Some("db://1/1/1.1;e=1?f=1&g=1&h=1#1"));
    }

    #[test]
    fn fills_in_no_file_or_host() {
        assert!(is_safe("notes://{id}"));
        for template in ["file:///{name}", "HTTPS://a.invalid/{id}", "{+any}", "db://{hostName}"] {
            assert!(!is_safe(template), "{template}");
        }
    }
}
