//! Whether a server asks for credentials.

use std::sync::Arc;

use hyper::header::AUTHORIZATION;

use crate::Revision;
use crate::connect::endpoint::Access;
use crate::connect::oauth::discovery;
use crate::connect::target::Target;
use crate::hosts::codex::auth::{Auth, Status};
use crate::probe::Plan;
use crate::report::inspect::Authentication;
use crate::session::Session;
use crate::spec::http::challenge_parameter;

/// The status of a server that has been opened with the plan's credentials, if it has any.
pub(super) fn of_opened(plan: &Plan, revision: Revision) -> Authentication {
    match &plan.target.endpoint {
        None => Authentication::NotApplicable,
        Some(at) if !at.first.is_empty() && is_demanded(plan, revision) => Authentication::Accepted,
        Some(_) => Authentication::Open,
    }
}

/// What Codex finds when it looks for a way to sign in to the server, if that has a URL.
pub(super) fn in_codex(target: &Target) -> Option<Auth> {
    let endpoint = target.endpoint.as_ref()?;
    let (web, headers) = (&endpoint.web, &endpoint.first.headers);
    if headers.contains_key(AUTHORIZATION) {
        return Some(Auth::without_login(Status::BearerToken, None));
    }
    let challenge = discovery::challenge(web, headers).ok().flatten();
    let has_link =
        challenge.iter().any(|it| challenge_parameter(it, "resource_metadata").is_some());
    let configured = target.codex.scopes.as_deref();
    Some(match discovery::published(web, challenge.as_deref()) {
        Ok(Some(authority)) => Auth::with_login(configured, &authority.scopes, has_link),
        Ok(None) => Auth::without_login(Status::Unsupported, None),
        Err(cause) => Auth::without_login(Status::Unknown, Some(cause)),
    })
}

/// Whether the server turns away a client that sends none of the user's headers.
pub(super) fn is_demanded(plan: &Plan, revision: Revision) -> bool {
    let status = || {
        let url = Some(plan.target.endpoint.as_ref()?.url.to_string());
        let ca = plan.target.access.ca.clone();
        let access = Access { url, ca, is_signed_out: true, ..Access::default() };
        let target = Target { access, ..Target::default() }.resolved().ok()?;
        let plan = Arc::new(Plan { target, ..plan.clone() });
        Session::start(plan.session_options(), revision, Arc::default()).ok()?.open().ok()?.status()
    };
    matches!(status(), Some(401 | 403))
}
