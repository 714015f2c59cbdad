//! The transcript that `assay.toml` names as `setup`. Its requests are sent first on each process,
//! and become part of the opening, so that a saved finding needs no configuration.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcp_assay_wire::Id;
use serde_json::{Value, json};

use super::binding::{self, Answer};
use crate::explore::{Call, Explorer};
use crate::judge::{Judge, Message, Subject, subject};
use crate::session::{Entry, Listener, Output, Session, SessionError, Source};
use crate::spec::pointer;
use crate::spec::protocol::{List, TOOLS};
use crate::text::{RunError, brief};
use crate::transcript::{Captured, RecordedCall, Transcript};
use crate::values::nested;

/// The harness opens each connection in its own revision, and `subscriptions/listen` has no end.
const LEFT_OUT: [&str; 4] = ["initialize", "server/discover", "ping", "subscriptions/listen"];
/// The explorer knows the reply to a request of the set-up by an id that starts like this.
const TAG: &str = "\"set-up ";

#[derive(Debug)]
pub(crate) struct UserSetUp {
    path: PathBuf,
    calls: Vec<RecordedCall>,
    /// The number of each step's line.
    lines: Vec<usize>,
}

/// A request of the set-up, as one process answered it.
#[derive(Clone)]
pub(crate) struct Exchange {
    /// Without its secrets.
    call: Call,
    captures: Vec<(String, String)>,
    pub(super) entries: Arc<[Entry]>,
    pub answer: Answer,
}

#[derive(Default)]
struct Played {
    exchanges: Vec<Exchange>,
    is_current: bool,
}

impl UserSetUp {
    pub(super) fn load(path: &Path) -> Result<Self, RunError> {
        // No rule judges the file itself, so it does not matter which ones it names.
        let (transcript, lines) = Transcript::load_numbered(path, |_| true)?;
        if let Some(step) = transcript.first_unreadable() {
            let cause = "each line that a set-up sends must be one JSON-RPC message".to_owned();
            return Err(RunError::at_line(path, (lines[step], cause)));
        }
        let mut calls = transcript.calls();
        calls.retain(|call| {
            let is_idle = List::of(&call.method).is_some() && call.captures.is_empty();
            !is_idle && !LEFT_OUT.contains(&call.method.as_str())
        });
        match calls.is_empty() {
            true => Err(RunError::at(path, "the set-up holds no call")),
            false => Ok(Self { path: path.to_owned(), calls, lines }),
        }
    }

    /// `barred` without its tools, which the user has asked for on every process.
    pub(super) fn unbar(&self, barred: &BTreeSet<Subject>) -> BTreeSet<Subject> {
        barred - &self.tools().collect()
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = Subject> {
        let calls = self.calls.iter().filter(|call| call.method == "tools/call");
        calls.map(|call| subject(&TOOLS, &call.name))
    }

    /// Fails if it calls a tool against which there is a `prohibition`.
    pub(super) fn vet(&self, prohibition: impl Fn(&str) -> Option<String>) -> Result<(), RunError> {
        let mut calls = self.calls.iter().filter(|call| call.method == "tools/call");
        calls.try_for_each(|call| {
            prohibition(&call.name).map_or(Ok(()), |it| Err(self.at(call, it)))
        })
    }

    /// Plays it on an opened session, unless that has had it. Gives a note for each refusal.
    pub(crate) fn play(&self, session: &mut Session) -> Result<Vec<String>, RunError> {
        if std::mem::replace(&mut played(session).is_current, true) {
            return Ok(Vec::new());
        }
        let (mut captured, mut notes) = (Captured::new(), Vec::new());
        for (index, call) in self.calls.iter().enumerate() {
            let exchange = self.exchange(index, &captured, session)?;
            let refusal = exchange.answer.reply.tool_refusal().map(|it| brief(&it));
            let exchanges = &mut played(session).exchanges;
            match exchanges.get_mut(index) {
                // What was made before has survived, if its name is still taken.
                Some(_) if refusal.is_some() => {}
                Some(earlier) => *earlier = exchange,
                None => exchanges.push(exchange),
            }
            let refused = refusal.map(|said| format!("the set-up was refused: {said}"));
            for (name, at) in &call.captures {
                let Some(value) = nested::get(&exchanges[index].answer.reply.value, at) else {
                    let lacks = format!("the reply has nothing at {at} to capture as `{name}`");
                    return Err(self.at(call, refused.unwrap_or(lacks)));
                };
                captured.insert(name.clone(), value);
            }
            notes.extend(refused.map(|cause| self.at(call, cause).to_string()));
        }
        Ok(notes)
    }

    fn exchange(
        &self,
        index: usize,
        captured: &Captured,
        session: &mut Session,
    ) -> Result<Exchange, RunError> {
        let (call, secrets) = (&self.calls[index], session.options().target.secrets());
        let (params, blanks) = call.params(&secrets, captured);
        if let Some(at) = blanks.first() {
            let cause = format!("/params{at} needs a capture, or an `--env` that was not given");
            return Err(self.at(call, cause));
        }
        let earlier = &played(session).exchanges[..index];
        let source = |(name, at): (String, String)| {
            let given = |it: &Exchange| {
                let (_, from) = it.captures.iter().rfind(|(own, _)| *own == name)?;
                Some((Source::new(&it.answer.logged, from), format!("/params{at}")))
            };
            earlier.iter().rev().find_map(given)
        };
        let uses = call.captures_used().into_iter().filter_map(source).collect();
        let mut shown = params.clone();
        for at in call.secret_places(&secrets) {
            pointer::set(&mut shown, &at, Some(Value::Null));
        }

        let (start, params) =
            (session.log().len(), if params.is_null() { json!({}) } else { params });
        let reply = session.using(&uses, |it| it.complete(&call.method, params));
        let reply = reply.map_err(|error| match error {
            SessionError::Failed(error) => error,
            _ => {
                let how = session.ending().unwrap_or("did not answer");
                self.at(call, format!("in the set-up, the server {how}"))
            }
        })?;
        let entries: Arc<[Entry]> = session.log()[start..].into();
        let logged = entries.last().and_then(Entry::message).cloned();
        let logged = logged.unwrap_or_else(|| Arc::new(reply.clone()));
        let id = Some(Id::from_json(&format!("{TAG}{index}\"")));
        let reply =
            Arc::new(Message { id, ..binding::portable(reply, session.workspace().path()) });
        let name = if call.method == "tools/call" { &call.name } else { &call.method };
        Ok(Exchange {
            call: Call::new(name, shown.get("arguments").cloned().unwrap_or(json!({}))),
            captures: call.captures.clone(),
            entries,
            answer: Answer { logged, reply },
        })
    }

    fn at(&self, call: &RecordedCall, cause: String) -> RunError {
        RunError::at_line(&self.path, (self.lines[call.step], cause))
    }
}

/// What the set-up has drawn from this process, if there is one.
pub(crate) fn exchanges(session: &Session) -> &[Exchange] {
    session.listener::<Played>().map_or(&[], |played| &played.exchanges)
}

/// Lets the explorer use what the set-up has made and captured.
pub(crate) fn teach(explorer: &mut Explorer<'_>, exchanges: &[Exchange]) {
    for Exchange { call, captures, answer, .. } in exchanges {
        explorer.observe_captures(call.clone(), Some(Arc::clone(&answer.reply)), captures);
    }
}

/// Which request of the set-up drew this reply that the explorer knows, if one did.
pub(crate) fn index_of(reply: &Message) -> Option<usize> {
    reply.id.as_ref()?.as_written().strip_prefix(TAG)?.trim_end_matches('"').parse().ok()
}

/// Something may have undone the set-up, so it is due again.
pub(super) fn expire(session: &mut Session) {
    session.listener_mut::<Played>().into_iter().for_each(Listener::restarted);
}

fn played(session: &mut Session) -> &mut Played {
    if session.listener::<Played>().is_none() {
        session.add_listener(Played::default());
    }
    session.listener_mut().expect("it was just added")
}

impl Listener for Played {
    fn received(&mut self, _: Output<'_>, _: &mut Vec<Message>, _: &mut Judge) {}

    fn restarted(&mut self) {
        self.is_current = false;
    }
}
