//! Sessions at one URL take turns, so that a death has one suspect and only long waits overlap.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{ArcMutexGuard, Mutex, RawMutex};

use super::{Session, SessionResult};
use crate::judge::Phase;

/// A wait of fewer blinks than this is over before a marker is back.
const SHORTEST_WAIT: u32 = 3;

type Guard = ArcMutexGuard<RawMutex, ()>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Turns {
    admission: Arc<Mutex<()>>,
    case: Arc<Mutex<()>>,
}

/// While a probe holds this, no further one begins. Without long waits they so run one by one.
pub(crate) struct Admission(#[expect(dead_code)] Guard);

#[derive(Default)]
pub(super) enum Turn {
    #[default]
    Unneeded,
    Held(Turns, #[expect(dead_code)] Guard, Option<Admission>),
    /// Other sessions go on while this one waits.
    Aside(Turns),
}

impl Turns {
    pub(crate) fn admit(&self) -> Admission {
        Admission(self.admission.lock_arc())
    }
}

impl Session {
    /// Waits until no other session is in a case, except for those that have stepped aside.
    pub(crate) fn take_turn(&mut self, turns: &Turns, admission: Option<Admission>) {
        self.turn = Turn::Held(turns.clone(), turns.case.lock_arc(), admission);
    }

    /// Gives the admission back, unless the session has stepped aside.
    pub(crate) fn end_turn(&mut self) -> Option<Admission> {
        match std::mem::take(&mut self.turn) {
            Turn::Held(_, _, admission) => admission,
            _ => None,
        }
    }

    /// If the session has stepped aside, waits for the one whose turn it is.
    pub(super) fn step_in(&self) -> Option<Guard> {
        let Turn::Aside(turns) = &self.turn else { return None };
        Some(turns.case.lock_arc())
    }

    /// Begins a wait that may last `until` then, and gives up the turn if the server serves others
    /// meanwhile. One that takes a request at a time would only pile them up.
    pub(super) fn step_aside(
        &mut self,
        until: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> SessionResult {
        let Turn::Held(turns, ..) = &self.turn else { return Ok(()) };
        let (turns, blink) = (turns.clone(), self.options.timeouts.blink());
        let can_mark = |conn: &crate::judge::Connection| {
            conn.phase == Phase::Ready && !conn.http.session_deleted
        };
        if until < self.now() + blink * SHORTEST_WAIT
            || self.pump_until(self.now() + blink, &done)?
            || !can_mark(self.conn())
        {
            return Ok(());
        }
        let marker = self.send_marker();
        let is_back = |session: &Self| session.conn().ledger.waiting(&marker).is_none();
        let until = until.min(self.now() + self.options.timeouts.moment());
        self.pump_until(until, |session| is_back(session) || done(session))?;
        self.inbox.retain(|(message, _)| !message.replies_to(&marker));
        if is_back(self) && !done(self) {
            self.turn = Turn::Aside(turns);
        }
        Ok(())
    }
}
