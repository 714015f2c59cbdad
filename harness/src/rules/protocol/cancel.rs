//! Cancellation of unknown, finished and running requests.

use super::jsonrpc::{FALSY, with_falsy_ids};
use crate::rules::features::tools;
use crate::rules::prelude::*;
use crate::rules::questions::asking::asking_calls;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Cancellations>(&[
    Probe::new("cancelling unknown requests", &[&UNKNOWN], unknown),
    Probe::new("cancelling finished requests", &[&FINISHED], finished),
    Probe::new("cancelling running requests", &[&RUNNING], running).doing(Work::Waiting),
])];

const METHOD: &str = "notifications/cancelled";
pub(super) const SECTION: Section = &[
    (Revision::OLDEST, "basic/utilities/cancellation#behavior-requirements"),
    (Revision::MODERN, "basic/patterns/cancellation#behavior-requirements"),
];
const IGNORED: Rule = Rule { section: SECTION, ..Rule::SURVIVAL };

static UNKNOWN: Rule = Rule {
    id: "cancel/unknown",
    summary: "The server ignores the cancellation of a request that it never got.",
    fix: "Handle `notifications/cancelled`, and do nothing where the id is not found.",
    ..IGNORED
};

static FINISHED: Rule = Rule {
    id: "cancel/finished",
    summary: "The server ignores the cancellation of a request that it has answered.",
    fix: "Ignore the cancellation of a request that is already answered; the two messages can cross.",
    ..IGNORED
};

static RUNNING: Rule = Rule {
    id: "cancel/running",
    section: SECTION,
    summary: "A request that is cancelled while it runs gets no reply, and the server keeps running.",
    fix: "Stop the handler, and send neither a result nor an error. Check whether `requestId` is present, not whether it is truthy, since it may be 0 or empty.",
    needs: Needs::SlowCall,
    ..Rule::SHOULD
};

const MEMORY: usize = 64;
/// Lets a call reach its handler before it is cancelled.
const HEAD_START: Duration = Duration::from_millis(60);

#[derive(Default)]
struct Cancellations {
    /// The ids of running requests that were cancelled, each with the serial of its cancellation.
    cancelled: VecDeque<(Id, u64)>,
    /// The server has answered a request with this serial, so it has read everything before it.
    read_up_to: u64,
}

impl Observer for Cancellations {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let id = input.cancelled_id()?;
        let (rule, words) = match conn.ledger.waiting(&id) {
            Some(_) => (&RUNNING, "for a running request"),
            None if conn.ledger.finished().any(|sent| sent.input.id.as_ref() == Some(&id)) => {
                (&FINISHED, "for a finished request")
            }
            None => (&UNKNOWN, "for an unknown request"),
        };
        Some(Claim::survival(rule, Priority::Unusual).described(words))
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        if sent.tests(&RUNNING) {
            self.cancelled.extend(sent.input.cancelled_id().map(|id| (id, sent.serial)));
            self.cancelled.drain(..self.cancelled.len().saturating_sub(MEMORY));
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let cancellation = self
            .cancelled
            .iter()
            .find(|(id, serial)| sent.input.id.as_ref() == Some(id) && sent.serial < *serial);
        // Over HTTP, a later request may overtake the cancellation.
        let is_ordered = conn.transport == TransportKind::Stdio;
        if let Some((_, serial)) =
            cancellation.filter(|_| is_ordered && sent.input.method != "subscriptions/listen")
        {
            let admits_it = reply.error().is_some()
                && reply.refusal_text().is_some_and(|said| said.to_lowercase().contains("cancel"));
            if self.read_up_to > *serial || admits_it {
                let id = sent.input.id.as_ref().filter(|id| FALSY.contains(&id.as_written()));
                let under = id.map_or(String::new(), |id| format!(" under the id {id}"));
                let message = format!("{} after it was cancelled{under}", sent.input.got(reply));
                verdicts.broke(&RUNNING, message).expected("no reply");
            }
        }
        // A quick request may have been answered before its cancellation was read.
        if !protocol::does_work(&sent.input.method) && cancellation.is_none() {
            self.read_up_to = self.read_up_to.max(sent.serial);
        }
    }
}

fn unknown(prober: &mut Prober<'_>) {
    for id in [json!(MADE_UP), json!(987_654_321)] {
        cases::notify(prober, METHOD, json!({"requestId": id, "reason": "No longer needed."}));
    }
}

fn finished(prober: &mut Prober<'_>) {
    let case = |session: &mut Session, id: &Id| {
        session.send(&cases::harmless_line_as(session, id));
        session.wait(id)?;
        session.cancel(id);
        Ok(())
    };
    with_each_kind_of_id(prober, &FINISHED, case);
}

fn running(prober: &mut Prober<'_>) {
    if let Some((params, length)) = tools::slow_call(prober) {
        let case = |session: &mut Session, id: &Id| {
            let mut params = params.clone();
            let uses = session.prepare("tools/call", &mut params);
            session.send_using(&session.request_line(id, "tools/call", params), &uses);
            session.pause(HEAD_START)?;
            session.cancel(id);
            session.sync()?;
            session.pause(Duration::from_millis(length.as_millis() as u64) + HEAD_START)
        };
        with_each_kind_of_id(prober, &RUNNING, case);
    }
    if !prober.revision.is_modern()
        && let Some(params) = asking_calls(prober).next()
    {
        prober.case(|session| {
            session.answer_by_hand(vec!["elicitation/create".to_owned()]);
            let id = session.begin("tools/call", params);
            let outcome = cancel_while_asking(session, &id);
            session.answer_by_hand(Vec::new());
            outcome
        });
    }
}

fn with_each_kind_of_id(
    prober: &mut Prober<'_>,
    rule: &Rule,
    case: impl Fn(&mut Session, &Id) -> SessionResult,
) {
    prober.case(|session| {
        let id = session.fresh_id();
        case(session, &id)
    });
    // They need a process that has not had them, and an SDK matches the ids without the author.
    if prober.plan.sdk.is_none() {
        with_falsy_ids(prober, rule, case);
    }
}

/// A legacy call that waits for the user is running too. The form is then dismissed, as a host would.
fn cancel_while_asking(session: &mut Session, id: &Id) -> SessionResult {
    let question = session.wait_or(id, |message| message.id.is_some() && !message.is_reply())?;
    if let Some(asked) = question.id.as_ref().filter(|_| !question.is_reply()) {
        session.cancel(id);
        session
            .send(&format!(r#"{{"jsonrpc":"2.0","id":{asked},"result":{{"action":"cancel"}}}}"#));
    }
    Ok(())
}
