//! Many requests in flight at once, for a caller that confirms whatever it finds.

use std::sync::Arc;
use std::time::Duration;

use mcp_assay_wire::Id;

use crate::judge::{Claim, Delivery, Due, Input, Sent};
use crate::session::{Control, Session, SessionError, SessionResult};

/// A request that the server was slow to answer.
pub(super) struct Lag {
    pub sent: Arc<Sent>,
    pub length: Duration,
}

/// Has the transport write what it holds, and waits for nothing.
pub(super) fn flush(session: &mut Session) -> SessionResult {
    session.pump_until(session.now(), |_| false).map(drop)
}

/// Waits for every reply that is due, oldest first, so that a server which works through a
/// queue has the whole timeout for each request.
pub(super) fn catch_up(session: &mut Session) -> SessionResult<Vec<Lag>> {
    let is_due = |sent: &&Arc<Sent>| {
        matches!(sent.due, Due::Reply | Due::Work) && sent.input.method != "subscriptions/listen"
    };
    let mut lags = Vec::new();
    let mut overdue = None;
    for sent in session.conn().ledger.in_flight().filter(is_due).cloned().collect::<Vec<_>>() {
        if !session.conn().ledger.is_open(&sent) {
            continue;
        }
        if overdue == Some(sent.due) && !sent.is_marker {
            // It has waited as long as the one that was just given up on.
            session.give_up(&sent);
            continue;
        }
        let began = session.now();
        session.see_through(&sent, |_| false)?;
        let length = session.now().saturating_duration_since(began);
        if length >= session.options().timeouts.patience()
            && !session.conn().ledger.was_answered(&sent)
        {
            overdue = Some(sent.due);
        }
        if length >= session.options().timeouts.moment() {
            lags.push(Lag { sent, length });
        }
    }
    Ok(lags)
}

/// Like [`Session::sync`], but waits no longer than the markers take for a reply that may never
/// come.
pub(crate) fn sync_hastily(session: &mut Session) -> SessionResult {
    if !session.is_usable() {
        return Err(SessionError::Over);
    }
    session.log_step(Control::Sync);
    catch_up(session)?;
    session.outlive_suspects()?;
    let unanswered = session.conn().ledger.owed().filter(|sent| !sent.is_marker);
    for sent in unanswered.cloned().collect::<Vec<_>>() {
        session.give_up(&sent);
    }
    Ok(())
}

/// Whether the reply to this request comes within the grace. It is left unread.
pub(super) fn replies_soon(session: &mut Session, id: &Id) -> SessionResult<bool> {
    session
        .pump_until(session.now() + session.grace(), |session| session.unread_reply(id).is_some())
}

/// The claim that `line` would be filed under, were it sent now.
pub(super) fn claim_on(session: &Session, line: &[u8]) -> Option<Claim> {
    let inputs = Input::read(line, Delivery::default(), session.revision());
    inputs.first().map(|input| session.judge.claim_on(input))
}
