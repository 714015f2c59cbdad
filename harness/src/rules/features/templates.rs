//! Resource templates: their syntax by RFC 6570, and reading what they expand to.

use std::sync::LazyLock;

use regex::Regex;

use crate::rules::prelude::*;
use crate::spec::uri_template::{expand, is_safe, parts, prefix, varspecs};

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Templates>(&[
    Probe::new("the template list", &[&SYNTAX], |_| {}),
    Probe::new("reading through templates", &[&READ], read_expansions),
])];

const SECTION: Section = &[(Revision::OLDEST, "server/resources#resource-templates")];

static SYNTAX: Rule = Rule {
    id: "templates/syntax",
    section: SECTION,
    summary: "A `uriTemplate` follows RFC 6570. Unbalanced braces fail; a character that only lenient clients accept is a warning.",
    fix: "Close each `{`, and name variables with letters, digits and underscores.",
    needs: Needs::Behaviour("listed a resource template"),
    ..Rule::ANY
};

static READ: Rule = Rule {
    id: "templates/read",
    section: SECTION,
    summary: "The server keeps running after a read of a URI that was filled in from one of its templates. It may refuse the values.",
    fix: "Handle `resources/read` for the template, and answer with an error where a value names nothing.",
    needs: Needs::Behaviour("listed a template that is safe to fill in"),
    ..Rule::SURVIVAL
};

/// Each in turn stands for every variable of a template.
const VALUES: [&str; 2] = ["1", "example"];

#[derive(Default)]
struct Templates;

impl Observer for Templates {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let uri = input.params["uri"].as_str().filter(|_| input.requests("resources/read"))?;
        let listed = TEMPLATES.keys(conn.catalog.templates.iter());
        let is_own = conn.catalog.resources.get(uri).is_none()
            && !input.is_retry()
            && listed
                .filter(|template| uri.starts_with(prefix(template)))
                .any(|template| expansions(template).any(|it| it == uri) && is_safe(template));
        is_own.then_some(Claim::reply(&READ, Priority::Unusual))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        if sent.tests(&READ) && reply.code() == Some(code::METHOD_NOT_FOUND) {
            let fault = format!("{} fits a template, and got error -32601", sent.input.outline());
            verdicts.broke(&READ, fault);
        }
        for template in TEMPLATES.keys(sent.listed(&TEMPLATES, reply)) {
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
        let odd = varspecs(expression?).find(|variable| !VARIABLE.is_match(variable))?;
        Some(format!("has `{}`, which is not a valid variable name", brief(odd)))
    });
    flaw.map(|flaw| (Severity::Warn, flaw))
}

fn expansions(template: &str) -> impl Iterator<Item = String> {
    VALUES.into_iter().filter_map(|value| expand(template, |_| value))
}

fn read_expansions(prober: &mut Prober<'_>) {
    let listed = TEMPLATES.keys(prober.catalog.templates.iter());
    let safe = listed.filter(|it| is_safe(it)).map(|it| (it.to_owned(), it));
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
}
