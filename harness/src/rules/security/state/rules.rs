//! One rule for each way to misuse `requestState`.

use crate::rules::prelude::*;

pub(super) const RULES: &[&Rule] = &[
    &FORGED,
    &MALFORMED,
    &MISSING,
    &OTHER_REQUEST,
    &OTHER_STEP,
    &OTHER_PRINCIPAL,
    &BOUND,
    &EXPIRED,
    &SINGLE_USE,
    &CONSENT,
];

const ISSUED: Rule = Rule {
    section: &[(Revision::MODERN, "basic/patterns/mrtr#server-requirements-basic-workflow")],
    needs: Needs::BehaviourInCall("issued a `requestState`"),
    ..Rule::MODERN
};

pub(super) static FORGED: Rule = Rule {
    id: "state/forged",
    summary: "A `requestState` that the client has altered is refused.",
    fix: "Protect the whole state with an HMAC or AEAD, and verify the full signature before reading any of the state.",
    ..ISSUED
};

pub(super) static MALFORMED: Rule = Rule {
    id: "state/malformed",
    level: Level::Survival,
    summary: "A `requestState` that is empty, huge or not a string neither crashes the server nor bypasses its check.",
    fix: "Check the type and length of the state first, and answer with error -32602 to any state that does not verify.",
    ..ISSUED
};

pub(super) static MISSING: Rule = Rule {
    id: "state/missing",
    level: Level::Advice,
    summary: "A server that verifies `requestState` does not accept answers that come without it.",
    fix: "Ask the question again when a retry brings answers and no state.",
    ..ISSUED
};

pub(super) static OTHER_REQUEST: Rule = Rule {
    id: "state/other-request",
    level: Level::Should,
    summary: "A `requestState` is refused for another tool, prompt or resource, and for other arguments.",
    fix: "Sign the method, the name and a digest of the arguments along with the state.",
    ..ISSUED
};

pub(super) static OTHER_STEP: Rule = Rule {
    id: "state/other-step",
    level: Level::Advice,
    summary: "The `requestState` of one step is not accepted with the answers to a later step, so no question can be skipped.",
    fix: "Keep the step in the signed state, and read only the answers that this step asked for.",
    ..ISSUED
};

pub(super) static OTHER_PRINCIPAL: Rule = Rule {
    id: "state/other-principal",
    level: Level::Should,
    summary: "A `requestState` that was issued to one user is refused for another.",
    fix: "Sign the authenticated user's identity along with the state.",
    transport: Some(TransportKind::Http),
    ..ISSUED
};

pub(super) static BOUND: Rule = Rule {
    id: "state/bound",
    level: Level::Declared,
    summary: "A `requestState` is refused in another thread, call or process, if `bound_to` in `assay.toml` says so.",
    fix: "Sign the thread or call id from `_meta` along with the state. To bind it to a process, make a new key at each start.",
    ..ISSUED
};

pub(super) static EXPIRED: Rule = Rule {
    id: "state/expired",
    level: Level::Declared,
    summary: "State is refused after the lifetime that `assay.toml` declares.",
    fix: "Put the expiry inside the signed state, and compare it with the clock on every retry.",
    ..ISSUED
};

pub(super) static SINGLE_USE: Rule = Rule {
    id: "state/single-use",
    level: Level::Declared,
    summary: "State works only once, where `assay.toml` declares single use.",
    fix: "Record on the server the id of each state that has been used, until it expires.",
    ..ISSUED
};

pub(super) static CONSENT: Rule = Rule {
    id: "state/consent",
    level: Level::Advice,
    section: &[(Revision::MODERN, "client/elicitation#response-actions")],
    summary: "A form that is declined, cancelled, unanswered or answered with an invalid choice does not lead to the same result as an accepted one.",
    fix: "Continue only when `action` is `accept` and the content is an answer that the form allows.",
    needs: Needs::BehaviourInCall("put a form in an `input_required` result"),
    ..Rule::MODERN
};
