//! Deaths, stalls and silences: what the judge makes of things that did not arrive.

use std::sync::Arc;

use super::ledger::Fate;
use super::{Judge, Message, Owes, Phase, Sent, Severity, Symptom};
use crate::rules::jsonrpc::replies;
use crate::rules::stdio;

impl Judge {
    /// Takes over a connection on which the client has left another era. Late replies may still come.
    pub(crate) fn succeed(&mut self, earlier: Self) {
        self.peer.ledger = earlier.peer.ledger;
        for sent in self.peer.ledger.in_flight().cloned().collect::<Vec<_>>() {
            self.peer.ledger.close(&sent, Fate::Abandoned);
        }
    }

    pub(crate) fn input_closed(&mut self) {
        self.peer.phase = self.peer.phase.max(Phase::InputClosed);
    }

    /// The server is gone. `how` completes the sentence "the server …".
    pub(crate) fn ended(&mut self, how: &str) {
        self.focus(None);
        match self.peer.phase {
            Phase::Over => {}
            Phase::InputClosed => stdio::exited(&self.peer, &mut self.verdicts),
            _ => self.blame(Symptom::Death, how),
        }
        self.peer.phase = Phase::Over;
    }

    /// The server is still running, well after the end of its input.
    pub(crate) fn outstayed(&mut self) {
        self.focus(None);
        stdio::outstayed(&self.peer, &mut self.verdicts);
        self.peer.phase = Phase::Over;
    }

    /// Not even a marker was answered in time.
    pub(crate) fn stalled(&mut self) {
        self.focus(None);
        self.blame(Symptom::Stall, "stopped answering");
    }

    /// The server wrote a line past the harness's limit, or left one unfinished.
    pub(crate) fn unframed(&mut self, unfinished: Option<&[u8]>) {
        self.focus(None);
        self.verdicts.seen = unfinished.map(Arc::from);
        stdio::unframed(unfinished, &self.peer, &mut self.verdicts);
        if unfinished.is_none() {
            self.peer.phase = Phase::Over;
        }
    }

    /// The server answers others, but has let the time for `sent` pass.
    pub(crate) fn gave_up(&mut self, sent: &Arc<Sent>) {
        self.focus(Some(sent));
        self.peer.ledger.close(sent, Fate::Abandoned);
        match self.peer.http.lost.remove(&sent.serial) {
            true => self.lost(sent),
            false => replies::unanswered(sent, &mut self.verdicts),
        }
    }

    /// The server has ended an HTTP session, as it may. Its client has to begin again.
    pub(super) fn session_ended(&mut self) {
        self.blame(Symptom::Stall, "ended the session");
        let blamed = self.verdicts.violations.last_mut();
        if let Some(blamed) = blamed.filter(|last| last.symptom == Symptom::Stall) {
            blamed.severity(Severity::Warn);
        }
    }

    /// A marker that used to work was refused.
    pub(super) fn wedged(&mut self, reply: &Message) {
        let how = format!("began to answer valid requests with {}", reply.outline());
        self.blame(Symptom::Stall, &how);
    }

    pub(super) fn focus(&mut self, sent: Option<&Arc<Sent>>) {
        self.verdicts.sent = sent.map(|sent| Arc::clone(&sent.input.line));
        self.verdicts.seen = None;
    }

    fn blame(&mut self, symptom: Symptom, how: &str) {
        self.peer.phase = Phase::Over;
        let Some(culprit) = self.peer.ledger.culprit() else {
            let message = format!("the server {how} with nothing asked of it");
            self.verdicts.broke(&replies::ANSWERED, message).symptom(symptom);
            return;
        };
        self.verdicts.sent = Some(Arc::clone(&culprit.input.line));
        // A server that takes one request at a time may only be doing as it was asked.
        let at_work = symptom == Symptom::Stall
            && culprit.owes == Owes::Work
            && self.peer.ledger.is_open(culprit);
        let message = format!("the server {how} after {}", culprit.input.outline());
        self.verdicts
            .broke(culprit.claim.rule, message)
            .symptom(symptom)
            .severity(if at_work { Severity::Warn } else { Severity::Fail })
            .expected("the server goes on serving");
    }
}
