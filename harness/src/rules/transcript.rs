//! What a transcript itself expects.

use super::{Group, Level, Rule};

pub(crate) static GROUPS: &[Group] = &[Group { rules: &[&EXPECTED], probes: &[], observer: None }];

pub(crate) static EXPECTED: Rule = Rule {
    id: "transcript/expected",
    level: Level::Declared,
    summary: "The server sends what the `<` steps of a replayed transcript describe.",
    fix: "Fix the server, or edit the step if the change was intended.",
    ..Rule::ANY
};
