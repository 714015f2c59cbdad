//! Reads each reply to a call for one fault at most, the gravest.

use super::failure::{Case, Fault, Known};
use super::rules::{
    FAILURE_AS_SUCCESS, HIDDEN_REQUIRED, OFFLINE, RUNTIME_ERROR, STACK_TRACE, UNFORMATTED,
};
use super::{honesty, runtime};
use crate::judge::{EffectKind, Effects, said_in};
use crate::rules::behaviour::injection::texts;
use crate::rules::prelude::*;
use crate::text::cut;

/// How much of a reply's text is read, and of what is logged during one call.
const LONGEST: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Errors {
    known: Known,
    /// For each tool that has worked, the arguments that it has had every time.
    always_given: HashMap<String, BTreeSet<String>>,
    /// The serial of the latest request to be sent while no other was at work.
    alone: Option<u64>,
    latest: Option<Answered>,
}

/// A call whose effects and log are still to come.
struct Answered {
    serial: u64,
    text: String,
    /// What it said, if it failed.
    said: Option<String>,
    is_flagged: bool,
    /// A trace in a JSON-RPC error has a rule of its own, but not if the sandbox caused the error.
    is_result: bool,
    log: String,
    /// Whether its cause is known, so that the log can add nothing.
    is_settled: bool,
}

impl Observer for Errors {
    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        if !sent.is_marker && sent.input.form == Form::Request {
            self.known.add_sent(&sent.input.line);
            let mut others = conn.ledger.in_flight().filter(|it| it.serial != sent.serial);
            self.alone = others.all(|it| it.is_marker).then_some(sent.serial);
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(tool) = conn.called(&sent.input) else { return };
        if !sent.is_legal() && reply.is_refusal() {
            // A narrower schema is one way to mend the first two.
            let mended = [&RUNTIME_ERROR, &HIDDEN_REQUIRED, &FAILURE_AS_SUCCESS];
            mended.into_iter().for_each(|rule| verdicts.held(rule));
        } else if !sent.is_legal() {
            return self.judge_invalid(tool, sent, reply, verdicts);
        }
        let is_final = reply.is_refusal() || reply.final_result().is_some();
        // What an injected text brings about is that rule's finding.
        if !sent.is_legal() || !is_final || texts::is_in(&sent.input.line) {
            return;
        }
        let said = reply.tool_refusal().map(|it| cut(&it, LONGEST));
        let text = cut(&said_in(reply), LONGEST);
        if said.is_none() {
            let given = sent.input.params["arguments"].as_object().into_iter().flat_map(Map::keys);
            let given: BTreeSet<_> = given.cloned().collect();
            let always = self.always_given.entry(tool.name.clone()).or_insert(given.clone());
            always.retain(|name| given.contains(name));
        }
        let (serial, is_flagged) = (sent.serial, reply.is_refusal());
        let (is_result, is_settled) = (reply.result().is_some(), conn.thrown.is_some());
        self.latest = Some(Answered {
            serial,
            text,
            said,
            is_flagged,
            is_result,
            log: String::new(),
            is_settled,
        });
        if !conn.is_confined {
            self.conclude(sent, &Effects::default(), conn, verdicts);
        }
    }

    fn effects(&mut self, sent: &Sent, effects: &Effects, conn: &Connection, out: &mut Verdicts) {
        if conn.is_confined {
            self.conclude(sent, effects, conn, out);
        }
    }

    fn logged(&mut self, sent: &Sent, log: &str, conn: &Connection, verdicts: &mut Verdicts) {
        let is_open = |it: &&mut Answered| it.serial == sent.serial && !it.is_settled;
        let latest =
            self.latest.as_mut().filter(is_open).filter(|_| self.alone == Some(sent.serial));
        let (Some(latest), Some(tool)) = (latest, conn.called(&sent.input)) else { return };
        latest.log += log;
        let case = Case::new(tool, &sent.input, latest.is_flagged, None, &self.known);
        let fault = runtime::in_log(&case, latest.said.as_deref(), &latest.log);
        latest.is_settled = fault.is_some() || latest.log.len() > LONGEST;
        fault.into_iter().for_each(|fault| fault.record(verdicts));
    }

    fn stuck_offline(&mut self, sent: &Sent, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(tool) = conn.called(&sent.input).filter(|_| sent.is_legal()) else { return };
        let message =
            format!("`{}` gave no reply after its connection was refused", brief(&tool.name));
        let expected = "a result with `isError`; if its retries take this long, raise --timeout";
        verdicts.warn(&OFFLINE, message).symptom(Symptom::Silence).expected(expected);
    }
}

impl Errors {
    /// What a result without `isError` says of arguments that break the schema.
    fn judge_invalid(&self, tool: &Tool, sent: &Sent, reply: &Message, verdicts: &mut Verdicts) {
        let Some(said) = reply.tool_refusal() else { return };
        let case = Case::new(tool, &sent.input, false, None, &self.known);
        let (said, text) = (cut(&said, LONGEST), cut(&said_in(reply), LONGEST));
        let fault = honesty::failure_as_success(&case, &said, &text, true);
        fault.into_iter().for_each(|fault| fault.record(verdicts));
    }

    fn conclude(&mut self, sent: &Sent, effects: &Effects, conn: &Connection, out: &mut Verdicts) {
        let latest = self.latest.as_mut().filter(|it| it.serial == sent.serial);
        let (Some(latest), Some(tool)) = (latest, conn.called(&sent.input)) else { return };
        let case =
            Case::new(tool, &sent.input, latest.is_flagged, conn.thrown.as_deref(), &self.known);
        let has = |wanted: fn(EffectKind) -> bool| effects.all.iter().any(|it| wanted(it.kind));
        let was_blocked = has(EffectKind::is_blocked);
        let was_offline = has(|kind| kind == EffectKind::BlockedConnection) && !effects.is_shared;
        let text = &latest.text;
        let fault: Option<Fault> = match &latest.said {
            Some(said) => (!was_blocked)
                .then(|| runtime::in_reply(&case, said))
                .flatten()
                .or_else(|| {
                    honesty::stack_trace(&case, text).filter(|_| latest.is_result || was_blocked)
                })
                .or_else(|| {
                    honesty::hidden_required(&case, said, self.always_given.get(&tool.name))
                })
                .or_else(|| match case.is_flagged {
                    true => honesty::unformatted(&case, text).filter(|_| !was_blocked),
                    false => honesty::failure_as_success(&case, said, text, was_blocked),
                }),
            // With a file written, the connection was probably not the point of the call.
            None if was_offline
                && !has(|it| it == EffectKind::Created || it == EffectKind::Changed) =>
            {
                honesty::offline_success(&case, text)
            }
            None => honesty::unformatted(&case, text).filter(|_| !was_blocked),
        };
        latest.is_settled |=
            was_blocked || fault.as_ref().is_some_and(|it| it.rule.id == RUNTIME_ERROR.id);
        let exercised =
            [&RUNTIME_ERROR, &UNFORMATTED, &FAILURE_AS_SUCCESS, &STACK_TRACE, &HIDDEN_REQUIRED];
        for rule in exercised.into_iter().chain(was_offline.then_some(&OFFLINE)) {
            if fault.as_ref().is_none_or(|it| it.rule.id != rule.id) {
                out.held(rule);
            }
        }
        match fault {
            Some(fault) => fault.record(out),
            None if latest.said.is_none() => self.known.add_shown(text),
            None => {}
        }
    }
}
