//! Finds the tool, prompt or resource whose code is behind a message.

use std::sync::Arc;

use super::{Connection, Form, Input, Subject, subject};
use crate::spec::protocol::{self, TEMPLATES};

/// The listed entry whose code `input` runs.
pub(super) fn subject_of(input: &Input, conn: &Connection) -> Option<Subject> {
    if input.form == Form::Response {
        return at_work(conn);
    }
    let catalog = &conn.catalog;
    let is_completion = input.requests("completion/complete");
    let named = if is_completion { &input.params["ref"] } else { &input.params };
    let (name, uri) = (named["name"].as_str(), named["uri"].as_str());
    if input.requests("tools/call") {
        name.filter(|name| catalog.tools.get(name).is_some())
            .map(|it| subject(&protocol::TOOLS, it))
    } else if input.requests("prompts/get") || is_completion && name.is_some() {
        let name = name.filter(|name| catalog.prompts.get(name).is_some())?;
        Some(subject(&protocol::PROMPTS, name))
    } else if input.requests("resources/read") || is_completion {
        let uri = uri?;
        if catalog.resources.get(uri).is_some() {
            return Some(subject(&protocol::RESOURCES, uri));
        }
        let templates = TEMPLATES.keys(catalog.templates.iter());
        let (_, closest) = templates.filter_map(|it| Some((fit(it, uri)?, it))).max()?;
        Some(subject(&TEMPLATES, closest))
    } else {
        None
    }
}

/// The one entry whose code is running, and so is behind what the server asks or announces.
pub(super) fn at_work(conn: &Connection) -> Option<Subject> {
    let mut running = conn.ledger.in_flight().filter_map(|sent| sent.subject.as_ref());
    let first = running.next()?;
    running.all(|other| other == first).then(|| Arc::clone(first))
}

/// How much of `uri` is fixed by `template`, if it has all the template's literal parts in order.
fn fit(template: &str, uri: &str) -> Option<usize> {
    let mut literals = template.split(['{', '}']).step_by(2);
    let first = literals.next()?;
    let (mut rest, mut fixed) = (uri.strip_prefix(first)?, first.len());
    for literal in literals {
        (rest, fixed) = (rest.split_once(literal)?.1, fixed + literal.len());
    }
    Some(fixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_with_more_in_common_fits_better() {
        let uri = "db://7/rows/3";
        assert!(fit("db://{table}/rows/{id}", uri) > fit("db://{table}", uri));
        assert_eq!(fit("db://{table}/schema", uri), None);
    }
}
