//! What a session needs to know of the run.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::{Entry, Profile, Timeouts};
use crate::Revision;
use crate::connect::target::Target;
use crate::judge::{Catalog, Declarations, Judge, Observer, Subject};

#[derive(Clone, Debug)]
pub(crate) struct SessionOptions {
    pub target: Target,
    pub timeouts: Timeouts,
    pub declarations: Arc<Declarations>,
    pub observers: ObserverFactory,
    /// What must not be sent to an open process.
    pub barred: Arc<BTreeSet<Subject>>,
    /// Whether the server wants a credential that the run lacks, and so would answer no marker.
    pub is_locked_out: bool,
}

/// Makes the observers of each new connection, so that a session needs to know no rule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ObserverFactory {
    pub usual: fn() -> Vec<Box<dyn Observer>>,
    /// Takes the target as that client starts it, and the session's log so far.
    pub for_profile: fn(Profile, Target, &[Entry]) -> Box<dyn Observer>,
}

impl SessionOptions {
    pub(super) fn new_judge(&self, revision: Revision, catalog: Arc<Catalog>) -> Judge {
        let (transport, observers) = (self.target.transport(), (self.observers.usual)());
        let mut judge = Judge::new(revision, transport, catalog, observers, Instant::now());
        judge.conn.declarations = Arc::clone(&self.declarations);
        judge.conn.http.deprecated = self.target.state.is_deprecated();
        judge.conn.http.url = self.target.endpoint.as_ref().map(|at| at.url.clone());
        judge.conn.http.is_loopback = self.target.is_loopback();
        if let Some(walls) = &self.target.confinement {
            (judge.conn.is_confined, judge.conn.canaries) = (true, Arc::clone(&walls.canaries));
        }
        let given = self.target.env.iter().map(|(name, value)| (&**name, &**value));
        let planted = judge.conn.canaries.iter().map(|it| (&*it.name, &*it.value));
        judge.conn.credentials = crate::text::secrets::credentials(given.chain(planted));
        judge
    }
}
