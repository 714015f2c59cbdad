//! What a transcript itself expects, and what `diff` expects of a new build.

use super::{Group, Level, Rule};

pub(crate) static GROUPS: &[Group] = &[Group { rules: ALL, probes: &[], observer: None }];

/// No probe or observer has a part in them, and `check` has no verdict on them.
pub(crate) static ALL: &[&Rule] = &[&EXPECTED, &LISTING, &OUTCOME, &RESULT, &FILES];

pub(crate) static EXPECTED: Rule = Rule {
    id: "transcript/expected",
    level: Level::Declared,
    summary: "The server sends what the `<` steps and the `=` lines of a replayed transcript describe.",
    fix: "Fix the server. If the change was intended, edit the `<` step, or run `replay --update` for `=` lines.",
    ..Rule::ANY
};

const COMPARED: Rule = Rule {
    level: Level::Declared,
    fix: "Undo the change, or record it with `diff --accept REASON` if it was intended.",
    ..Rule::ANY
};

pub(crate) static LISTING: Rule = Rule {
    id: "diff/listing",
    summary: "The new server offers what the old one does. A change that breaks no client only warns.",
    ..COMPARED
};

pub(crate) static OUTCOME: Rule = Rule {
    id: "diff/outcome",
    summary: "The new server accepts the calls that the old one accepts, and refuses those that it refuses.",
    ..COMPARED
};

pub(crate) static RESULT: Rule = Rule {
    id: "diff/result",
    summary: "A call gives the same result on both servers, apart from what varies on the old one.",
    ..COMPARED
};

pub(crate) static FILES: Rule = Rule {
    id: "diff/files",
    summary: "A call does the same to files on both servers.",
    ..COMPARED
};
