//! Markers: harmless requests that tell a slow reply from a missing one, and both from a stall.
//!
//! Every wait here ends by construction. An input costs at most two markers, a marker at most one
//! nudge, and no loop takes up what was sent after it began.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::json;

use super::patience::form_of;
use super::{Control, Entry, Sender, Session, SessionError, SessionResult};
use crate::judge::{Due, Phase, Sent, Wait};
use crate::spec::client::cancellation;

impl Session {
    /// Shows that the server has outlived all that was sent, and waits for the replies it owes.
    pub(crate) fn sync(&mut self) -> SessionResult {
        if !self.is_usable() {
            return Err(SessionError::Over);
        }
        if self.judge.mid_line() {
            self.send_bytes(b"\n");
        }
        if !matches!(self.log.last(), Some(Entry::Control(Control::Sync))) {
            self.log_step(Control::Sync);
        }
        self.outlive_suspects()?;
        for sent in self.conn().ledger.owed().cloned().collect::<Vec<_>>() {
            self.see_through(&sent, |_| false)?;
        }
        self.outlive_suspects()
    }

    /// Syncs if the connection is in a state where a marker is legal.
    pub(crate) fn settle(&mut self) -> SessionResult {
        if self.conn().phase == Phase::Ready { self.sync() } else { Ok(()) }
    }

    /// Waits until `sent` is answered, given up on, or `enough` holds.
    pub(crate) fn see_through(
        &mut self,
        sent: &Arc<Sent>,
        enough: impl Fn(&Self) -> bool,
    ) -> SessionResult {
        if !self.conn().ledger.is_open(sent) {
            return Ok(());
        }
        let Some(list) = self.untimed_list(sent) else {
            return self.await_reply(sent, Duration::ZERO, enough);
        };
        // A server may load what it lists only when it is first asked.
        let outcome = self.await_reply(sent, self.options.timeouts.longest_wait(), enough);
        let length = match self.conn().ledger.was_answered(sent) {
            true => self.now().saturating_duration_since(sent.at),
            false => Duration::ZERO,
        };
        self.options.timeouts.pace.note_first_listing(list.method, length);
        outcome
    }

    /// The reply may take the session's patience, or `least` if that is longer.
    fn await_reply(
        &mut self,
        sent: &Arc<Sent>,
        least: Duration,
        enough: impl Fn(&Self) -> bool,
    ) -> SessionResult {
        let done = |session: &Self| !session.conn().ledger.is_open(sent) || enough(session);
        // Once the HTTP response has ended, only the question whether the server lives is left.
        let hopeless = |session: &Self| done(session) || session.conn().http.has_lost(sent);
        let deadline = self.now() + self.patience().max(least);
        let can_mark =
            self.has_spoken && self.conn().phase == Phase::Ready && !self.judge.mid_line();
        let is_optional = can_mark && matches!(sent.due, Due::Courtesy | Due::Nothing);
        if can_mark && !sent.is_marker {
            if sent.due == Due::Work {
                self.step_aside(deadline, hopeless)?;
            }
            let moment = self.options.timeouts.moment();
            let soon = self.now()
                + if is_optional { moment.min(self.optional_grace_for(sent)) } else { moment };
            if self.pump_until(soon, hopeless)? && done(self) {
                return Ok(());
            }
            self.mark(least, done)?;
            // On a busy machine, the first marker may have been late.
            if sent.due == Due::Work {
                self.step_aside(deadline, hopeless)?;
            }
        }
        let timeouts = self.options.timeouts.clone();
        // The other tools of a server that retries would each take as long, and end the same way.
        if self.timing.is_hurried && timeouts.pace.offline_time() >= timeouts.reply {
            self.report_attempts();
            if !done(self) && self.judge.is_offline(sent) {
                self.judge.let_go(sent);
                self.withdraw(sent);
                return Ok(());
            }
        }
        let is_retrying = self.timing.is_hurried && self.is_seen_to_retry(sent, deadline, done)?;
        if is_optional {
            let has_ended = self.pump_until(sent.at + self.optional_grace_for(sent), hopeless)?;
            if !has_ended && sent.due == Due::Courtesy {
                self.options.timeouts.pace.note_ignored(form_of(sent));
            }
        } else if !self.pump_patiently(deadline, hopeless)?
            && self.timing.is_thorough
            && self.wait_so_far(true).shows_crash(sent)
        {
            // It may have logged an error and be trying again.
            self.pump_patiently(sent.at + self.options.timeouts.longest_wait(), hopeless)?;
        }
        if can_mark && !is_optional && !done(self) {
            // Shows whether the server is still there, now that the time is up.
            self.mark(Duration::ZERO, done)?;
        }
        if is_retrying {
            timeouts.pace.note_offline_time(self.now().saturating_duration_since(sent.at));
        }
        if !done(self) {
            self.give_up(sent);
        }
        Ok(())
    }

    /// If the sandbox has blocked a connection of the call, waits for it to try a second time.
    fn is_seen_to_retry(
        &mut self,
        sent: &Sent,
        deadline: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> SessionResult<bool> {
        self.report_attempts();
        while !done(self) && self.judge.is_offline(sent) && self.now() < deadline {
            if self.judge.has_retried(sent) {
                return Ok(true);
            }
            self.pump_until(self.now() + self.options.timeouts.moment(), &done)?;
            self.report_attempts();
        }
        Ok(false)
    }

    /// Tells the judge that `sent` is no longer waited for, and cancels it if it does work.
    pub(crate) fn give_up(&mut self, sent: &Arc<Sent>) {
        self.report_attempts();
        let wait = self.wait_so_far(self.timing.is_thorough);
        self.judge.gave_up(sent, &wait);
        self.withdraw(sent);
    }

    fn withdraw(&mut self, sent: &Sent) {
        if let (Due::Work, Some(id), false) = (sent.due, &sent.input.id, self.judge.mid_line()) {
            self.transmit((cancellation(id) + "\n").as_bytes(), Sender::Automatic);
        }
    }

    /// Sends markers until no input is left that the server could yet die of.
    pub(crate) fn outlive_suspects(&mut self) -> SessionResult {
        // Each round clears what it can; a server that keeps asking makes new suspects for ever.
        for _ in 0..3 {
            if self.conn().ledger.has_suspects() && !self.conn().http.session_deleted {
                self.mark(Duration::ZERO, |_| false)?;
            }
        }
        Ok(())
    }

    /// One marker round trip, cut short if `enough` holds.
    fn mark(&mut self, least: Duration, enough: impl Fn(&Self) -> bool) -> SessionResult {
        if self.options.is_locked_out {
            return Ok(());
        }
        let began = self.now();
        let mut markers = vec![self.send_marker()];
        let deadline = began + self.patience().max(least);
        let done = |markers: &[Id], session: &Self| {
            markers.iter().any(|id| session.conn().ledger.waiting(id).is_none()) || enough(session)
        };
        if !self.pump_until(began + self.grace(), |session| done(&markers, session))? {
            // A crashed server whose reader thread is blocked exits only when another line comes.
            markers.push(self.send_marker());
            let done = |session: &Self| done(&markers, session);
            let mut answered = self.pump_patiently(deadline, done)?;
            let waits_longest = self.timing.is_thorough && self.conn().ledger.may_be_at_work();
            if !answered && waits_longest {
                answered =
                    self.pump_patiently(began + self.options.timeouts.longest_wait(), done)?;
            }
            if !answered {
                self.report_attempts();
                let wait = self.wait_so_far(waits_longest);
                self.judge.stalled(&wait);
            }
        }
        self.inbox.retain(|(it, _)| it.id.as_ref().is_none_or(|id| !markers.contains(id)));
        if self.conn().phase == Phase::Over { Err(SessionError::Over) } else { Ok(()) }
    }

    pub(super) fn send_marker(&mut self) -> Id {
        let id = Id::from(self.next_marker_id);
        self.next_marker_id += 1;
        let is_idle = self.has_spoken && self.conn().ledger.in_flight().all(|sent| sent.is_marker);
        let line = self.request_line(&id, self.harmless_method(), json!({})) + "\n";
        self.transmit(line.as_bytes(), Sender::Marker);
        let ledger = &self.judge.conn.ledger;
        let is_timing = |serial| ledger.in_flight().any(|sent| sent.serial == serial);
        if is_idle && !self.timing.timed_marker.is_some_and(is_timing) {
            self.timing.timed_marker = ledger.waiting(&id).map(|sent| sent.serial);
        }
        id
    }

    fn wait_so_far(&self, was_longest: bool) -> Wait {
        Wait { was_longest, logged: self.transport.log_since(self.timing.log_length) }
    }
}
