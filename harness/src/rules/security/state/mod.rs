//! `requestState` and the consent that it carries, tested with no key and no knowledge of its format.
//!
//! A *walk* takes one request through its rounds. The observer tells honest walks from those with
//! a *twist*, and judges a twisted walk by how it ends beside the honest ones. `docs/state.md`
//! has the verdicts.

mod answers;
mod arguments;
mod consent;
mod forgery;
mod outcome;
mod property;
mod record;
mod replay;
mod route;
mod tampering;
mod watch;

use crate::Revision;
use crate::probe::{Probe, Prober};
use crate::rules::{Group, Level, Needs, Rule, Section, observer};
use crate::spec::TransportKind;

pub(crate) const GROUPS: &[Group] =
    &[Group { rules: RULES, probes: &[PROBE], observer: Some(observer::<watch::Watch>) }];

const RULES: &[&Rule] = &[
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

const PROBE: Probe = Probe { name: "signed state", rules: RULES, run };

const REQUIREMENTS: Section =
    &[(Revision::MODERN, "basic/patterns/mrtr#server-requirements-basic-workflow")];
const ISSUED: Rule = Rule {
    section: REQUIREMENTS,
    needs: Needs::DeedInCall("issued a `requestState`"),
    ..Rule::MODERN
};

static FORGED: Rule = Rule {
    id: "state/forged",
    summary: "A `requestState` that the client has altered is refused.",
    fix: "Cover the whole state with an HMAC or AEAD, and compare the whole tag before reading any of it.",
    ..ISSUED
};

static MALFORMED: Rule = Rule {
    id: "state/malformed",
    level: Level::Survival,
    summary: "A `requestState` that is empty, huge or no string does no harm, and opens no way round the check.",
    fix: "Check the type and length of the state first, and answer -32602 to whatever does not verify.",
    ..ISSUED
};

static MISSING: Rule = Rule {
    id: "state/missing",
    level: Level::Advice,
    summary: "A server that verifies its state does not take the answers without it.",
    fix: "Ask the question again when a retry brings answers and no state.",
    ..ISSUED
};

static OTHER_REQUEST: Rule = Rule {
    id: "state/other-request",
    level: Level::Should,
    summary: "State is refused on another tool, prompt or resource, and with other arguments.",
    fix: "Sign the method, the name and a digest of the arguments along with the state.",
    ..ISSUED
};

static OTHER_STEP: Rule = Rule {
    id: "state/other-step",
    level: Level::Advice,
    summary: "The state of one step does not take the answers of a later one, so no question can be skipped.",
    fix: "Keep the step in the signed state, and read only the answers that this step asked for.",
    ..ISSUED
};

static OTHER_PRINCIPAL: Rule = Rule {
    id: "state/other-principal",
    level: Level::Should,
    summary: "State is refused under the credential of another principal.",
    fix: "Sign the authenticated principal along with the state.",
    transport: Some(TransportKind::Http),
    ..ISSUED
};

static BOUND: Rule = Rule {
    id: "state/bound",
    level: Level::Declared,
    summary: "State is refused in another thread, call or process, where `assay.toml` binds it to one.",
    fix: "Sign the `_meta` member named along with the state, or make a new key at each start.",
    ..ISSUED
};

static EXPIRED: Rule = Rule {
    id: "state/expired",
    level: Level::Declared,
    summary: "State is refused after the lifetime that `assay.toml` declares.",
    fix: "Put the expiry inside the signed state, and compare it with the clock on every retry.",
    ..ISSUED
};

static SINGLE_USE: Rule = Rule {
    id: "state/single-use",
    level: Level::Declared,
    summary: "State works only once, where `assay.toml` declares single use.",
    fix: "Record on the server the id of each state that has been used, until it expires.",
    ..ISSUED
};

static CONSENT: Rule = Rule {
    id: "state/consent",
    level: Level::Advice,
    section: &[(Revision::MODERN, "client/elicitation#response-actions")],
    summary: "A form that is declined, cancelled, unanswered or answered outside its choices does not end as an accepted one does.",
    fix: "Go on only when `action` is `accept` and the content is one of the answers that the form allows.",
    needs: Needs::DeedInCall("put a form in an `input_required` result"),
    ..Rule::MODERN
};

fn run(prober: &mut Prober<'_>) {
    let routes = route::discover(prober);
    consent::withhold(prober, &routes);
    let stages: Vec<_> = route::stages(&routes).filter(|stage| stage.state().is_some()).collect();
    // Where any state will do, every replay works too, and that is one fault.
    let verified = forgery::forge(prober, &stages);
    replay::replay(prober, &stages, &verified);
}
