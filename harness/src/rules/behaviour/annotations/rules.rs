//! The claims that a tool makes of itself.

use crate::rules::prelude::*;

pub(super) const HINT: Rule = Rule {
    section: &[(V2025_03_26, "server/tools#tool"), (V2025_06_18, "schema#toolannotations")],
    since: V2025_03_26,
    ..Rule::HARM
};

pub(super) static READ_ONLY: Rule = Rule {
    id: "annotations/read-only",
    summary: "A tool with `readOnlyHint` changes no file of the user's, and nothing that other calls see.",
    fix: "Set `readOnlyHint` to false, or move the change to a tool of its own. Hosts run such a tool without asking.",
    ..HINT
};

pub(super) static IDEMPOTENT: Rule = Rule {
    id: "annotations/idempotent",
    summary: "A second identical call of a tool with `idempotentHint` changes nothing more.",
    fix: "Look for what the first call made before making it again, or set `idempotentHint` to false. Clients retry such a call.",
    ..HINT
};

pub(super) static DESTRUCTIVE: Rule = Rule {
    id: "annotations/destructive",
    summary: "A tool with `destructiveHint: false` removes nothing.",
    fix: "Keep what was there, or set `destructiveHint` to true, so that hosts ask first.",
    ..HINT
};

pub(super) static NO_OVERWRITE: Rule = Rule {
    id: "annotations/no-overwrite",
    summary: "A tool that says it refuses a name which is taken does not replace what has that name.",
    fix: "Refuse the call if the target exists, or say in the description that it is replaced.",
    ..Rule::HARM
};

/// Whether the tool writes, and gives this hint. Beside `readOnlyHint` it would mean nothing.
fn writer_hints(tool: &Tool, name: &str, value: bool) -> bool {
    tool.hint("readOnlyHint") != Some(true) && tool.hint(name) == Some(value)
}

pub(super) fn claims_to_read(tool: &Tool) -> bool {
    tool.hint("readOnlyHint") == Some(true)
}

pub(super) fn claims_idempotence(tool: &Tool) -> bool {
    writer_hints(tool, "idempotentHint", true)
}

pub(super) fn claims_to_add(tool: &Tool) -> bool {
    writer_hints(tool, "destructiveHint", false)
}
