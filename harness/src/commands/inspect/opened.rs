//! An opened session, and what is needed to show the things that it receives.

use std::sync::Arc;

use serde_json::Value;

use crate::Revision;
use crate::commands::results::unsupported;
use crate::judge::{Catalog, Message};
use crate::probe::{Plan, detect};
use crate::session::{Session, SessionError};
use crate::text::placeholder::WORKSPACE;
use crate::text::{LONG_KEY, RunError, cut, secrets};

pub(super) struct OpenServer {
    pub(super) plan: Arc<Plan>,
    pub(super) session: Session,
    /// The revisions that the server was found to speak, oldest first.
    pub(super) revisions: Vec<Revision>,
}

impl OpenServer {
    /// Tries the `wanted` revisions, or with none the newest of each era. The session is in the
    /// plan's revision, or else the newest.
    pub(super) fn open(plan: &Plan, wanted: &[Revision]) -> Result<Self, RunError> {
        let plan = Arc::new(plan.clone());
        let chosen = plan.revisions.first().copied();
        let wanted = if wanted.is_empty() { &plan.revisions } else { wanted };
        let detected = detect(&plan, wanted)?;
        let mut revisions: Vec<_> = detected.sessions.iter().map(Session::revision).collect();
        revisions.sort();
        let mut sessions = detected.sessions.into_iter();
        let session = sessions.find(|one| chosen.is_none_or(|chosen| one.revision() == chosen));
        drop((sessions, detected.twin));
        let mut session =
            session.ok_or_else(|| unsupported(&[chosen.unwrap_or(Revision::MODERN)]))?;
        session.catalog_mut().dual_era = detected.dual_era;
        let mut opened = Self { plan, session, revisions };
        if !opened.session.is_usable() {
            let reopened = opened.session.restart().and_then(|()| opened.session.open());
            reopened.map_err(|error| opened.failure("the handshake", error))?;
        }
        Ok(opened)
    }

    /// Replaces the session with one that has been sent nothing.
    pub(super) fn start_over(&mut self, revision: Revision) -> Result<(), RunError> {
        self.session.stop();
        let known = &self.session.conn().catalog;
        let (dual_era, server_info) = (known.dual_era, known.server_info.clone());
        let catalog = Catalog { dual_era, server_info, ..Catalog::default() };
        self.session = Session::start(self.plan.session_options(), revision, Arc::new(catalog))?;
        Ok(())
    }

    /// Fails if the reply is a refusal of the credential whose cause is known.
    pub(super) fn check_access(&self, reply: &Message) -> Result<(), RunError> {
        let refusal = reply.status().and_then(|status| self.plan.target.refusal(status));
        refusal.map_or(Ok(()), Err)
    }

    /// Explains why `step` did not get a result.
    pub(super) fn failure(&self, step: &str, error: SessionError) -> RunError {
        if let Some(stop_reason) = self.plan.target.stop_reason() {
            return RunError::Incomplete(stop_reason.to_owned());
        }
        let refusal = [401, 403].into_iter().find_map(|it| self.plan.target.refusal(it));
        if let (SessionError::Refused, Some(refusal)) = (&error, refusal) {
            return refusal;
        }
        let what = match (error, self.session.ending()) {
            (SessionError::Failed(error), _) => return error,
            (SessionError::Interrupted, _) => return RunError::Interrupted,
            (SessionError::Refused, _) => format!("refused {step}; `mcp-assay check` says more"),
            (_, Some(how)) => format!("{how} before it answered {step}"),
            (_, None) => format!("did not answer {step} in time; --timeout sets the wait"),
        };
        let logged = self.session.stderr_tail().into_iter();
        let log = logged.map(|line| self.clean_text(&format!("stderr: {}", cut(&line, 300))));
        RunError::Server { what: self.clean_text(&what), log: log.collect() }
    }

    /// As a snapshot is saved, so that it compares equal: without secrets or the workspace's name.
    pub(super) fn clean_text(&self, text: &str) -> String {
        secrets::hide(&text.replace(self.session.workspace().path(), WORKSPACE))
    }

    pub(super) fn clean(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.clean_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.clean(item)).collect(),
            Value::Object(members) => {
                let key = |key: &str| {
                    if key.len() < LONG_KEY { key.to_owned() } else { self.clean_text(key) }
                };
                members.iter().map(|(name, member)| (key(name), self.clean(member))).collect()
            }
            other => other.clone(),
        }
    }
}
