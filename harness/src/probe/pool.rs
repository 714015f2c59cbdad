//! The processes of one revision that nobody is using. Starting one is what a check spends most on.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::judge::{Judge, Message};
use crate::session::{Listener, Output, Session};

/// An opened session, with the length of its opening in its log.
pub(super) type Opened = (Session, usize);

#[derive(Default)]
pub(super) struct Pool {
    /// The last is lent first, since it has had the latest set-ups.
    idle: Mutex<Vec<Opened>>,
    /// One that has had files planted, and is only good for being ended.
    pub spent: Mutex<Option<Opened>>,
    /// The process on which findings are tried one after another.
    pub joint: Mutex<Option<Session>>,
}

/// The ids that probes have chosen on a session. A client may use each only once.
#[derive(Default)]
struct UsedIds(BTreeSet<&'static str>);

impl Listener for UsedIds {
    fn received(&mut self, _: Output<'_>, _: &mut Vec<Message>, _: &mut Judge) {}
}

impl Pool {
    /// A session on which none of `ids` has been used.
    pub(super) fn borrow(&self, ids: &[&str]) -> Option<Opened> {
        let is_free = |(session, _): &Opened| {
            let used = session.listener::<UsedIds>();
            used.is_none_or(|used| !ids.iter().any(|id| used.0.contains(id)))
        };
        let mut idle = self.idle.lock();
        idle.iter().rposition(is_free).map(|at| idle.remove(at))
    }

    pub(super) fn give_back(&self, session: Session, opening: usize) {
        if is_lendable(&session) {
            self.idle.lock().push((session, opening));
        }
    }

    /// Like [`Self::give_back`], but it is lent only when no other will do.
    pub(super) fn keep_in_reserve(&self, session: Session, opening: usize) {
        if is_lendable(&session) {
            self.idle.lock().insert(0, (session, opening));
        }
    }

    /// Stops them all.
    pub(super) fn release(&self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        let joint = self.joint.lock().take();
        let spent = self.spent.lock().take();
        let idle = idle.into_iter().chain(spent).map(|(session, _)| session);
        // A server may take its time to tidy up.
        super::in_parallel(usize::MAX, idle.chain(joint), |_, session| drop(session));
    }
}

pub(super) fn note_ids(session: &mut Session, ids: &[&'static str]) {
    match session.listener_mut::<UsedIds>() {
        Some(used) => used.0.extend(ids),
        None => session.add_listener(UsedIds(ids.iter().copied().collect())),
    }
}

/// A session with a full log is not, since each violation would copy and replay that log.
fn is_lendable(session: &Session) -> bool {
    session.is_usable() && !session.judge.is_survival_only() && !session.log_is_full()
}
