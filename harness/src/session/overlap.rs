//! How a session takes its turn, and gives it up for a long wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::turn::{Admission, Turn, Turns};
use super::{Session, SessionResult};
use crate::judge::Phase;

/// A wait of fewer blinks than this is over before a marker is back.
const SHORTEST_WAIT: u32 = 3;

impl Session {
    /// Waits until no other session is in a case, except for those that have stepped aside.
    pub(crate) fn take_turn(&mut self, turns: &Arc<Turns>, admission: Option<Admission>) {
        let held = Some((turns.case.lock_arc(), admission));
        let place = turns.taken.fetch_add(1, Relaxed) + 1;
        let alone_at = (Arc::strong_count(&turns.cases) == 1).then_some(place);
        let (turns, _case) = (Arc::clone(turns), Arc::clone(&turns.cases));
        self.turn = Some(Turn { turns, _case, held, alone_at });
    }

    /// Gives the admission back, unless the session has stepped aside.
    pub(crate) fn end_turn(&mut self, has_timed_out: bool) -> Option<Admission> {
        let has_company = self.has_company();
        let Turn { turns, _case, held, .. } = self.turn.take()?;
        turns.is_crowded.fetch_or(has_timed_out && has_company, Relaxed);
        drop(_case);
        held?.1
    }

    /// Whether other cases may have been under way during this one, and so have caused what it saw.
    pub(crate) fn has_company(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.alone_at != Some(turn.turns.taken.load(Relaxed)))
    }

    /// Begins a wait that may last `until` then, and gives up the turn if the server serves others
    /// meanwhile. One that takes a request at a time would only pile them up.
    pub(super) fn step_aside(
        &mut self,
        until: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> SessionResult {
        let may_leave = |turn: &Turn| turn.held.is_some() && !turn.turns.is_crowded.load(Relaxed);
        if !self.turn.as_ref().is_some_and(may_leave) {
            return Ok(());
        }
        let blink = self.options.timeouts.blink();
        if until < self.now() + blink * SHORTEST_WAIT
            || self.pump_until(self.now() + blink, &done)?
            || self.conn().phase != Phase::Ready
            || self.conn().http.session_deleted
        {
            return Ok(());
        }
        let marker = self.send_marker();
        let is_back = |session: &Self| session.conn().ledger.waiting(&marker).is_none();
        let until = until.min(self.now() + self.options.timeouts.moment());
        self.pump_until(until, |session| is_back(session) || done(session))?;
        self.inbox.retain(|(message, _)| !message.replies_to(&marker));
        let goes_on = is_back(self) && !done(self);
        if let Some(turn) = self.turn.as_mut().filter(|_| goes_on) {
            turn.held = None;
        }
        Ok(())
    }
}
