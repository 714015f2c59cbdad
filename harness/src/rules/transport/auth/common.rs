//! The defaults and the steps that the authorization rules share.

use crate::rules::prelude::*;
use crate::rules::transport::http::common::HTTP;
use crate::spec::http::challenge_parameter;

pub(super) const AUTH: Rule = Rule { since: V2025_03_26, ..HTTP };
pub(super) const TOKEN: Rule =
    Rule { section: &[(V2025_03_26, "basic/authorization#access-token-usage")], ..AUTH };
pub(super) const PROTECTED: Needs = Needs::Behaviour("demanded a token");

/// Whether the user gave a token. If not, these rules are skipped.
pub(super) fn has_token(prober: &mut Prober<'_>, rules: &[&'static Rule]) -> bool {
    let given = prober.plan.target.endpoint.as_ref().is_some_and(|at| at.has_token());
    if !given {
        prober.skip_all(rules, &Skip::NotApplicable("no bearer token was given".into()));
    }
    given
}

pub(super) fn names_metadata(challenge: &str) -> bool {
    challenge_parameter(challenge, "resource_metadata").is_some()
}

/// Sends the first request of a new client under this credential.
pub(super) fn first_request(
    session: &mut Session,
    credential: Credential,
) -> SessionResult<Message> {
    session.act_as(credential)?;
    match session.revision().is_modern() {
        true => session.request(session.harmless_method(), json!({})),
        false => session.initialize(session.revision().as_str(), json!({})),
    }
}

pub(super) fn ask_as(
    session: &mut Session,
    credential: Credential,
    method: &str,
    params: Value,
) -> SessionResult<Message> {
    session.act_as(credential)?;
    session.request(method, params)
}

/// Has a new client turned away for want of a token, and then takes `step`.
pub(super) fn after_challenge<T>(
    prober: &mut Prober<'_>,
    rules: &[&'static Rule],
    step: impl FnOnce(&mut Session) -> SessionResult<T>,
) -> Option<T> {
    (prober.plan.is_locked_out || has_token(prober, rules)).then_some(())?;
    prober.alone(|session| match first_request(session, Credential::None)?.status() {
        Some(401) => step(session),
        _ => Err(SessionError::Refused),
    })
}

/// Gets in with the first credential, without which a refusal would prove nothing.
pub(super) fn open_with_token(session: &mut Session) -> SessionResult {
    session.act_as(Credential::First)?;
    session.open().map(drop)
}
