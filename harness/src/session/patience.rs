//! How long a session waits. Every length follows the server's measured pace.

use std::time::{Duration, Instant};

use super::{Session, SessionResult};
use crate::connect::pace::Ignored;
use crate::judge::{Form, Sent};
use crate::spec::protocol::List;

/// How many arrivals are still taken after a deadline, since a busy machine may have kept the
/// harness from reading them in time.
const LAST_LOOKS: usize = 64;

impl Session {
    /// Changes how long a reply may take from now on.
    pub(crate) fn set_timeout(&mut self, timeout: Duration) {
        self.options.timeouts.reply = timeout;
    }

    /// A wait that reaches `deadline` ends as if interrupted, and nothing is concluded from it.
    pub(crate) fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.timing.deadline = deadline;
    }

    /// Gives up sooner on replies that may never come, for a caller that confirms what it finds.
    pub(crate) fn hurry(&mut self) {
        self.timing.is_hurried = true;
    }

    /// Waits much longer for a call before concluding that it will never be answered.
    pub(crate) fn be_thorough(&mut self) {
        self.timing.is_thorough = true;
    }

    /// How long the next reply may take.
    pub(crate) fn patience(&self) -> Duration {
        let timeouts = &self.options.timeouts;
        if !self.has_spoken || timeouts.pace.round_trip().is_none() {
            return timeouts.first_reply().max(timeouts.patience());
        }
        // A server that takes one line at a time has yet to get through those that came before.
        timeouts.patience() + timeouts.round_trip().saturating_mul(self.conn().ledger.unread())
    }

    /// How long to wait for something that may never come.
    pub(crate) fn grace(&self) -> Duration {
        self.options.timeouts.grace()
    }

    /// How long to wait for a reply that may never come, once later requests have been answered.
    pub(super) fn optional_grace(&self) -> Duration {
        if self.timing.is_hurried { self.options.timeouts.moment() } else { self.grace() }
    }

    /// The same for `sent`. The first silence of its kind stands for the finding, so the rest need no proof.
    pub(super) fn optional_grace_for(&self, sent: &Sent) -> Duration {
        let timeouts = &self.options.timeouts;
        let is_usual = timeouts.pace.has_ignored(form_of(sent));
        if self.timing.is_hurried && is_usual { timeouts.blink() } else { self.optional_grace() }
    }

    /// The list that `sent` asks for, if the run has not yet seen how long that takes.
    pub(super) fn untimed_list(&self, sent: &Sent) -> Option<&'static List> {
        let list = List::of(&sent.input.method).filter(|_| sent.is_legal() && !sent.is_marker)?;
        (!self.options.timeouts.pace.has_timed_listing(list.method)).then_some(list)
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.timing.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Takes what a reply that has just come says about time.
    pub(super) fn note_answer(&mut self) {
        let Some(sent) = self.judge.conn.ledger.finished().next() else { return };
        if !sent.is_marker {
            self.timing.log_length = self.transport.log_length();
        } else if self.timing.timed_marker.take_if(|serial| *serial == sent.serial).is_some() {
            let length = self.now().saturating_duration_since(sent.at);
            self.options.timeouts.pace.note_round_trip(length);
        }
    }

    /// Like [`Self::pump_until`], but each answer to an input starts the patience anew, so that a
    /// server may work through a queue. That ends, since nothing is sent meanwhile that is owed one.
    pub(super) fn pump_patiently(
        &mut self,
        mut deadline: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> SessionResult<bool> {
        loop {
            let answered = self.conn().ledger.answered();
            let has_moved =
                |session: &Self| done(session) || session.conn().ledger.answered() > answered;
            let mut moved = self.pump_until(deadline, has_moved)?;
            for _ in 0..LAST_LOOKS {
                moved = moved || self.pump_until(deadline, has_moved)?;
            }
            if !moved || done(self) {
                return Ok(moved);
            }
            deadline = deadline.max(self.now() + self.patience());
        }
    }
}

pub(super) fn form_of(sent: &Sent) -> Ignored {
    if sent.input.form == Form::Request { Ignored::Request } else { Ignored::Malformed }
}
