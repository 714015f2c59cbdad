//! Deaths, stalls and silences: what the judge makes of things that did not arrive.

use std::sync::Arc;

use super::ledger::Closure;
use super::{
    Due, Judge, Message, Phase, Sent, Severity, Symptom, Verdicts, Violation, Wait, long_work,
    replies,
};
use crate::text::brief;

impl Judge {
    /// Takes over a connection on which the client has left another era. Late replies may still come.
    pub(crate) fn succeed(&mut self, earlier: Self) {
        self.conn.ledger = earlier.conn.ledger;
        for sent in self.conn.ledger.in_flight().cloned().collect::<Vec<_>>() {
            self.conn.ledger.close(&sent, Closure::Abandoned);
        }
    }

    pub(crate) fn input_closed(&mut self) {
        self.conn.phase = self.conn.phase.max(Phase::InputClosed);
    }

    /// The server is gone. `how` completes the sentence "the server …".
    pub(crate) fn ended(&mut self, how: &str) {
        self.focus(None);
        match self.conn.phase {
            Phase::Over => {}
            Phase::InputClosed => {
                self.observe_pipe(|observer, conn, verdicts| observer.exited(conn, verdicts))
            }
            _ => {
                let is_offline = self.stalls_for_network().is_some();
                let blocked = self.blocked_file();
                let death = self.blame(Symptom::Death, how);
                if let Some(file) = blocked {
                    death.message += &format!(", when the sandbox kept it from {}", brief(file));
                    death.severity(Severity::Warn).expected(
                        "the server goes on serving; --sandbox-allow opens the file's folder to it",
                    );
                }
                death.message += if is_offline { ", when a connection was refused" } else { "" };
            }
        }
        self.conn.phase = Phase::Over;
    }

    /// A death as the work of the first request that got no reply. Among many in flight that is
    /// the best guess, since servers read in order.
    pub(crate) fn death_by_oldest(&self, how: &str) -> Option<Violation> {
        let owed =
            self.conn.ledger.in_flight().filter(|it| matches!(it.due, Due::Reply | Due::Work));
        let sent = owed.filter(|it| !it.is_marker).min_by_key(|it| it.serial)?;
        let mut verdicts = Verdicts::default();
        lay_blame(sent, Symptom::Death, how, &mut verdicts);
        verdicts.violations.pop()
    }

    /// The server is still running, well after the end of its input.
    pub(crate) fn still_running(&mut self) {
        self.focus(None);
        self.observe_pipe(|observer, conn, verdicts| observer.still_running(conn, verdicts));
        self.conn.phase = Phase::Over;
    }

    /// Not even a marker was answered in time.
    pub(crate) fn stalled(&mut self, wait: &Wait) {
        self.focus(None);
        if let Some(sent) = self.stalls_for_network() {
            self.stuck_offline(&sent);
            self.conn.phase = Phase::Over;
            return;
        }
        // A server that takes one request at a time may only be doing as it was asked.
        let is_honest = |work: &Arc<Sent>| !wait.was_longest || self.may_take_long(work);
        let may_be_at_work = self.conn.ledger.unfinished_work().any(is_honest);
        let stall = self.blame(Symptom::Stall, "stopped answering");
        if may_be_at_work {
            stall.severity(Severity::Warn).expected(
                "the server goes on serving; if the work takes this long, raise --timeout",
            );
        }
    }

    /// Prompts and resources do not say whether they reach a network, so they may.
    fn may_take_long(&self, work: &Sent) -> bool {
        let input = &work.input;
        let tool = self.conn.called(input);
        !self.conn.questions.is_empty()
            || tool.is_none_or(|tool| long_work::may_take_long(tool, &input.params["arguments"]))
    }

    /// The server wrote a line past the harness's limit, or left one unfinished.
    pub(crate) fn unframed(&mut self, unfinished: Option<&[u8]>) {
        self.focus(None);
        self.verdicts.seen = unfinished.map(Arc::from);
        self.observe_pipe(|observer, conn, verdicts| observer.unframed(unfinished, conn, verdicts));
        if unfinished.is_none() {
            self.conn.phase = Phase::Over;
        }
    }

    /// The server answers others, but has let the time for `sent` pass.
    pub(crate) fn gave_up(&mut self, sent: &Arc<Sent>, wait: &Wait) {
        self.focus(Some(sent));
        self.conn.ledger.close(sent, Closure::Abandoned);
        match self.conn.http.lost.remove(&sent.serial) {
            true => self.lost(sent),
            // The call may be waiting for the client's answer.
            false if sent.due == Due::Work && !self.conn.questions.is_empty() => {}
            false if self.waits_for_network(sent).is_some() && !wait.shows_crash(sent) => {
                self.conn.has_left_work = true;
                self.stuck_offline(sent)
            }
            false => {
                let refusal = self.conn.ledger.refusal_of(sent);
                replies::unanswered(sent, wait, refusal, &mut self.verdicts)
            }
        }
    }

    /// The client has not waited for `sent`, so nothing follows from its silence.
    pub(crate) fn let_go(&mut self, sent: &Arc<Sent>) {
        self.conn.ledger.close(sent, Closure::Abandoned);
        self.conn.has_left_work = true;
    }

    /// The server has ended an HTTP session, as it may. Its client has to begin again.
    pub(super) fn session_ended(&mut self) {
        self.blame(Symptom::Stall, "ended the session").severity(Severity::Warn);
    }

    /// A marker that used to work was refused.
    pub(super) fn began_refusing(&mut self, reply: &Message) {
        let how = format!("began to answer valid requests with {}", reply.outline());
        let is_busy = self.conn.ledger.may_be_at_work();
        self.blame(Symptom::Stall, &how).fails_if(!is_busy);
    }

    pub(super) fn focus(&mut self, sent: Option<&Arc<Sent>>) {
        self.verdicts.focus_on(sent.map(Arc::as_ref));
        self.verdicts.seen = None;
    }

    fn blame(&mut self, symptom: Symptom, how: &str) -> &mut Violation {
        self.conn.phase = Phase::Over;
        let ledger = &self.conn.ledger;
        // A call can leave work behind, such as a promise that nobody awaits, which fails later.
        let left_behind = || ledger.latest_work().filter(|_| symptom == Symptom::Death);
        let Some(culprit) = ledger.culprit().or_else(left_behind) else {
            let message = format!("the server {how} with nothing asked of it");
            return self.verdicts.broke(&replies::ANSWERED, message).symptom(symptom);
        };
        lay_blame(culprit, symptom, how, &mut self.verdicts)
    }
}

fn lay_blame<'v>(
    on: &Sent,
    symptom: Symptom,
    how: &str,
    out: &'v mut Verdicts,
) -> &'v mut Violation {
    out.focus_on(Some(on));
    let violation = out.broke(on.claim.rule, format!("the server {how} after {}", on.outline()));
    violation.symptom(symptom).severity(Severity::Fail).expected("the server goes on serving")
}
