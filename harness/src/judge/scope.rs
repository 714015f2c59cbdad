//! Which rules judge the code of one tool, prompt or resource, and which the layer that all share.
//!
//! It is fixed by rule, and not by how many tools show a fault, so that a finding stays the same
//! finding when another tool breaks.

use super::{Rule, Symptom};

const OWN_AREAS: [&str; 14] = [
    "annotations",
    "concurrency",
    "leaks",
    "tools",
    "data",
    "prompts",
    "resources",
    "templates",
    "path",
    "content",
    "elicitation",
    "sampling",
    "input",
    "state",
];

const OWN_RULES: [&str; 10] = [
    "completion/shape",
    "host/constraint-lost",
    "host/form-refused",
    "host/name",
    "host/result-cut",
    "host/result-refused",
    "host/tool-dropped",
    "http/header-annotation",
    "progress/increases",
    "roots/unavailable",
];

/// The reply is the dispatcher's, alike for every entry. A crash is still that of a handler.
const DISPATCHED: [&str; 8] = [
    "completion/complete",
    "completion/invalid-input",
    "content/embedded-capability",
    "jsonrpc/answered",
    "prompts/missing-argument",
    "resources/bad-uri",
    "resources/not-found",
    "tools/omitted-arguments",
];

impl Rule {
    /// Whether breaking it in this way is a finding for each tool, prompt or resource.
    pub(crate) fn is_by_subject(&self, symptom: Symptom) -> bool {
        match DISPATCHED.contains(&self.id) {
            true => symptom != Symptom::Wrong,
            false => OWN_AREAS.contains(&self.area()) || OWN_RULES.contains(&self.id),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::{all, find};

    #[test]
    fn names_only_rules_that_exist() {
        for id in OWN_RULES.iter().chain(&DISPATCHED) {
            assert!(find(id).is_some(), "{id}");
        }
        for area in OWN_AREAS {
            assert!(all().any(|rule| rule.area() == area), "{area}");
        }
    }
}
