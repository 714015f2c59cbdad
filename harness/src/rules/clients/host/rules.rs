//! One rule for each way in which a host can lose part of a server.

use crate::hosts::Harm;
use crate::rules::{Needs, Rule};

pub(super) const RULES: &[&Rule] = &[
    &SERVER_REFUSED,
    &OVER_LIMIT,
    &TOOL_DROPPED,
    &NAME_COLLISION,
    &NAME,
    &CONSTRAINT_LOST,
    &FORM_REFUSED,
    &RESULT_REFUSED,
    &RESULT_CUT,
    &SLOW_START,
    &ENVIRONMENT,
];
/// The rules about behaviour, which is known only of Codex.
pub(super) const CODEX_ONLY: [&Rule; 5] =
    [&FORM_REFUSED, &RESULT_REFUSED, &RESULT_CUT, &SLOW_START, &ENVIRONMENT];

const LISTED: Rule = Rule { needs: Needs::Capability("tools"), ..Rule::ADVICE };

pub(super) static SERVER_REFUSED: Rule = Rule {
    id: "host/server-refused",
    summary: "The host can connect to the server and read its list of tools. Otherwise the model gets none of them.",
    fix: "Correct what the finding names. One tool that the host cannot read makes it drop all the others.",
    ..LISTED
};

static OVER_LIMIT: Rule = Rule {
    id: "host/over-limit",
    summary: "The tools and their pages are within the host's limits.",
    fix: "Offer fewer tools, or larger pages.",
    ..LISTED
};

static TOOL_DROPPED: Rule = Rule {
    id: "host/tool-dropped",
    summary: "The host offers every tool to the model.",
    fix: "Rewrite the part of the schema that the finding names, using simpler keywords.",
    ..LISTED
};

static NAME_COLLISION: Rule = Rule {
    id: "host/name-collision",
    summary: "Tool names stay distinct after the host has replaced the characters that it does not allow. Otherwise the model sees hashes in them.",
    fix: "Make the names differ in a letter or a digit.",
    ..LISTED
};

static NAME: Rule = Rule {
    id: "host/name",
    summary: "The names of tools and parameters have a length and characters that the host takes.",
    fix: "Use at most 64 letters, digits and underscores, with a letter first.",
    ..LISTED
};

static CONSTRAINT_LOST: Rule = Rule {
    id: "host/constraint-lost",
    summary: "The schema that reaches the model still says which arguments are valid.",
    fix: "Give each property a `type`, state its limits in its description, and keep the schema small.",
    ..LISTED
};

pub(super) static FORM_REFUSED: Rule = Rule {
    id: "host/form-refused",
    summary: "Codex can show each form that a tool asks to have filled in.",
    fix: "Use flat fields and lists of choices, and no `title` or `description` at the form's root.",
    needs: Needs::BehaviourInCall("sent an elicitation"),
    ..LISTED
};

pub(super) static RESULT_REFUSED: Rule = Rule {
    id: "host/result-refused",
    summary: "Codex can read each result, or the model gets an error in its place.",
    fix: "Correct the member that the finding names, and link to large data instead of sending it.",
    needs: Needs::Call,
    ..LISTED
};

pub(super) static RESULT_CUT: Rule = Rule {
    id: "host/result-cut",
    summary: "A result fits in the 48,000 bytes that Codex shows the model. Otherwise Codex cuts out its middle.",
    fix: "Return less by default, and take an argument that asks for more.",
    needs: Needs::Call,
    ..LISTED
};

pub(crate) static SLOW_START: Rule = Rule {
    id: "host/slow-start",
    summary: "The tools are listed within the one second that Codex waits. Otherwise its first turn has none of them.",
    fix: "Answer unknown methods with an error at once and delay slow set-up, or have users set `required = true`.",
    ..LISTED
};

pub(super) static ENVIRONMENT: Rule = Rule {
    id: "host/environment",
    summary: "The server works with only the variables that Codex passes on and those configured for it.",
    fix: "Name the variable under `env_vars` in Codex's configuration, and give it here with --env.",
    transport: Rule::STDIO.transport,
    needs: Needs::Nothing,
    ..LISTED
};

pub(super) fn rule_for(harm: Harm) -> &'static Rule {
    match harm {
        Harm::ServerRefused => &SERVER_REFUSED,
        Harm::OverLimit => &OVER_LIMIT,
        Harm::ToolDropped => &TOOL_DROPPED,
        Harm::NameCollision => &NAME_COLLISION,
        Harm::NameUnfit => &NAME,
        Harm::ConstraintLost => &CONSTRAINT_LOST,
    }
}
