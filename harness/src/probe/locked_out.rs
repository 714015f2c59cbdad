//! The survey of a server that wants a credential, in a run that has none.

use std::sync::Arc;

use super::{Plan, Survey, Surveyed};
use crate::Revision;
use crate::connect::confinement::Unconfined;
use crate::session::Session;
use crate::text::RunError;

/// After a survey that failed with `error`, gives an empty one for each revision in which the
/// server answers 401 or 403. If there is none, the error stands.
pub(crate) fn survey_locked_out(
    plan: &Plan,
    wanted: &[Revision],
    error: &RunError,
) -> Result<Surveyed, RunError> {
    let has_none = plan.target.endpoint.as_ref().is_some_and(|at| at.first.is_empty());
    if !has_none || !matches!(error, RunError::Handshake { .. }) {
        return Err(error.clone());
    }
    let unconfined = Some(Unconfined::chosen("no tool can be called without a credential", None));
    let plan = Arc::new(Plan { is_locked_out: true, unconfined, ..plan.clone() });
    let wanted =
        if wanted.is_empty() { &[Revision::MODERN, Revision::NEWEST_LEGACY] } else { wanted };
    let mut surveys = Vec::new();
    for revision in Revision::ALL.into_iter().rev().filter(|it| wanted.contains(it)) {
        let mut session = Session::start(plan.session_options(), revision, Arc::default())?;
        if session.open().is_ok_and(|reply| matches!(reply.status(), Some(401 | 403))) {
            surveys.push(Survey::new(revision, Arc::default(), Default::default()));
        }
    }
    match surveys.is_empty() {
        true => Err(error.clone()),
        false => Ok(Surveyed { plan, surveys, unsupported: Vec::new() }),
    }
}
