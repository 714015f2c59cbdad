//! Many requests in flight at once, for a caller that confirms whatever it finds.

use std::sync::Arc;
use std::time::Duration;

use mcp_assay_wire::Id;

use super::log::Control;
use super::{Entry, Session, SessionError, SessionResult};
use crate::judge::{Claim, Delivery, Due, Input, Message, Sent};

/// A request that the server was slow to answer.
pub(crate) struct Lag {
    pub sent: Arc<Sent>,
    pub length: Duration,
}

impl Session {
    /// Waits for every reply that is due, oldest first, so that a server which works through a
    /// queue has the whole timeout for each request.
    pub(crate) fn catch_up(&mut self) -> SessionResult<Vec<Lag>> {
        let is_due = |sent: &&Arc<Sent>| {
            matches!(sent.due, Due::Reply | Due::Work)
                && sent.input.method != "subscriptions/listen"
        };
        let mut lags = Vec::new();
        let mut overdue = None;
        for sent in self.conn().ledger.in_flight().filter(is_due).cloned().collect::<Vec<_>>() {
            if !self.conn().ledger.is_open(&sent) {
                continue;
            }
            if overdue == Some(sent.due) && !sent.is_marker {
                // It has waited as long as the one that was just given up on.
                self.give_up(&sent);
                continue;
            }
            let began = self.now();
            self.see_through(&sent, |_| false)?;
            let length = self.now().saturating_duration_since(began);
            if length >= self.plan.patience() && !self.conn().ledger.was_answered(&sent) {
                overdue = Some(sent.due);
            }
            if length >= self.plan.moment() {
                lags.push(Lag { sent, length });
            }
        }
        Ok(lags)
    }

    /// Like [`Self::sync`], but waits no longer than the markers take for a reply that may never
    /// come.
    pub(crate) fn sync_hastily(&mut self) -> SessionResult {
        if !self.is_usable() {
            return Err(SessionError::Over);
        }
        self.log.push(Entry::Control(Control::Sync));
        self.catch_up()?;
        self.outlive_suspects()?;
        let unanswered = self.conn().ledger.owed().filter(|sent| !sent.is_marker);
        for sent in unanswered.cloned().collect::<Vec<_>>() {
            self.give_up(&sent);
        }
        Ok(())
    }

    /// The reply with this id, if it has come and has not been waited for.
    pub(crate) fn unread_reply(&self, id: &Id) -> Option<&Message> {
        let mut unread = self.inbox.iter().map(|(message, _)| message);
        unread.find(|message| message.id.as_ref() == Some(id) && message.is_reply())
    }

    /// The claim that `line` would be filed under, were it sent now.
    pub(crate) fn claim_on(&self, line: &[u8]) -> Option<Claim> {
        let inputs = Input::read(line, Delivery::default(), self.revision());
        inputs.first().map(|input| self.judge.claim_on(input))
    }
}
