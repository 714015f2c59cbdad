//! The defaults and the steps that the authorization rules share.

use crate::rules::prelude::*;
use crate::rules::transport::http::common::HTTP;
use crate::spec::http::challenge_parameter;

pub(super) const AUTH: Rule = Rule { since: V2025_03_26, ..HTTP };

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

/// Whether it is meant as protected-resource metadata, unlike what a catch-all route gives.
pub(super) fn is_metadata(body: &Value) -> bool {
    body.get("resource").or(body.get("authorization_servers")).is_some()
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

/// Gets in with the first credential, without which a refusal would prove nothing.
pub(super) fn open_with_token(session: &mut Session) -> SessionResult {
    session.act_as(Credential::First)?;
    session.open().map(drop)
}
