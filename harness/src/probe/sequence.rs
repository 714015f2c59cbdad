//! Plays a call after those that it depends on, with the values that this very process gave.
//!
//! A process gets each call of a set-up once. A later case that needs it has its lines copied into
//! the log, so every case can be replayed alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::binding::{self, Answer};
use super::user_set_up::{self, UserSetUp};
use crate::explore::{Call, Sequence};
use crate::judge::{Judge, Message};
use crate::session::{Entry, Listener, Output, Question, Session, SessionResult, Uses};
use crate::spec::pointer;

/// A call whose set-up has been played.
pub(crate) struct Ready {
    pub call: Call,
    uses: Uses,
}

/// What each tool needs before it is called, for the tools that need anything.
#[derive(Default)]
pub(crate) struct SetUps {
    pub sequences: BTreeMap<String, Sequence>,
    /// For tools that could change real data: the arguments that no probe may change.
    pub aims: BTreeMap<String, Vec<String>>,
    /// After one of these tools has worked, any set-up may be undone.
    pub destroyers: BTreeSet<String>,
    /// What the user wants before any call.
    pub first: Option<Arc<UserSetUp>>,
}

/// The calls that a session has played.
#[derive(Default)]
struct History {
    /// By the address of the reply that the explorer knows each by.
    played: HashMap<usize, Played>,
    /// Counts the times that something may have been destroyed.
    epoch: u64,
    /// That in which the user's set-up was last known to hold.
    first_epoch: u64,
    set_ups: Arc<SetUps>,
}

#[derive(Clone)]
struct Played {
    /// Keeps the address that is its key from being used again.
    _known_by: Arc<Message>,
    entries: Arc<[Entry]>,
    /// With placeholders for the folders.
    reply: Arc<Message>,
    epoch: u64,
}

/// Plays all but the last call, as far as this process has not had them yet.
pub(crate) fn set_up(session: &mut Session, sequence: &Sequence) -> SessionResult<Ready> {
    set_up_since(session, sequence, None)
}

/// From now on the session plays a tool's set-up by itself before any call to that tool, and puts
/// its own values wherever the arguments still have the explorer's.
pub(super) fn install(session: &mut Session, set_ups: &Arc<SetUps>) {
    let history = history(session);
    if !Arc::ptr_eq(&history.set_ups, set_ups) {
        // The explorer ends by destroying what it made.
        history.epoch += 1;
        if history.played.is_empty() {
            history.first_epoch = history.epoch;
        }
        history.set_ups = Arc::clone(set_ups);
        session.prepare_calls_with(prepare);
    }
}

impl Ready {
    /// Sees the call through all its rounds. `meta` is its `_meta`, or null. The reply has
    /// placeholders for the folders, and a later sequence may hold it as that of a step.
    pub(crate) fn send(
        &self,
        session: &mut Session,
        meta: Value,
        answer: impl FnMut(&Question<'_>) -> Option<Value>,
    ) -> SessionResult<Arc<Message>> {
        let played = self.exchange(session, meta, answer)?;
        let reply = Arc::clone(&played.reply);
        history(session).played.insert(address(&reply), played);
        Ok(reply)
    }

    fn exchange(
        &self,
        session: &mut Session,
        meta: Value,
        answer: impl FnMut(&Question<'_>) -> Option<Value>,
    ) -> SessionResult<Played> {
        let (start, mut params) = (session.log().len(), self.call.params());
        if !meta.is_null() {
            params["_meta"] = meta;
        }
        let reply = session.using(&self.uses, |it| it.converse("tools/call", params, answer))?;
        let entries: Arc<[Entry]> = session.log()[start..].into();
        let reply = Arc::new(portable(reply, &entries, session.workspace().path()));
        let epoch = history(session).epoch;
        Ok(Played { _known_by: Arc::clone(&reply), entries, reply, epoch })
    }
}

/// Plays again what is older than `oldest`, or else than the last destruction.
fn set_up_since(
    session: &mut Session,
    sequence: &Sequence,
    oldest: Option<u64>,
) -> SessionResult<Ready> {
    let oldest = oldest.unwrap_or(history(session).epoch);
    let mut done = Vec::new();
    for step in sequence.steps.split_last().map_or(&[][..], |(_, earlier)| earlier) {
        if let Some(index) = step.reply.as_deref().and_then(user_set_up::index_of) {
            let exchange = user_set_up::exchanges(session).get(index).cloned();
            exchange.iter().for_each(|it| session.recall(session.log().len(), &it.entries));
            done.push(exchange.map(|it| it.answer));
            continue;
        }
        let known = step.reply.as_ref().and_then(|it| history(session).played.get(&address(it)));
        let (known, start) = (known.cloned(), session.log().len());
        let mut played = match known {
            Some(known) if known.epoch >= oldest => known,
            known => {
                let fresh = bind(sequence, &done).exchange(session, Value::Null, |_| None)?;
                // What was made before has survived, if its name is still taken.
                let survivor = known.filter(|_| is_refusal(&fresh.reply));
                Played { epoch: fresh.epoch, ..survivor.unwrap_or(fresh) }
            }
        };
        session.recall(start, &played.entries);
        if let Some(reply) = &step.reply {
            played._known_by = Arc::clone(reply);
            history(session).played.insert(address(reply), played.clone());
        }
        let logged = played.entries.last().and_then(Entry::message).cloned();
        done.push(logged.map(|logged| Answer { logged, reply: played.reply }));
    }
    Ok(bind(sequence, &done))
}

/// The step that follows those that are `done`.
fn bind(sequence: &Sequence, done: &[Option<Answer>]) -> Ready {
    let (call, uses) = binding::bind(sequence, done);
    Ready { call, uses }
}

fn prepare(session: &mut Session, params: &mut Value) -> Option<Uses> {
    let set_ups = Arc::clone(&history(session).set_ups);
    // A later round is about the same things as the first.
    let is_retry = ["requestState", "inputResponses"].iter().any(|it| params.get(it).is_some());
    if let Some(first) = set_ups.first.as_ref().filter(|_| !is_retry) {
        if history(session).first_epoch < history(session).epoch {
            user_set_up::expire(session);
        }
        let _ = first.play(session);
        history(session).first_epoch = history(session).epoch;
    }
    let sequence = set_ups.sequences.get(params["name"].as_str()?)?;
    let explored = &sequence.steps.last()?.call;
    params["arguments"].as_object()?;
    let Ready { call, uses } = set_up_since(session, sequence, is_retry.then_some(0)).ok()?;
    let (tool, arguments) = (&call.tool, &mut params["arguments"]);
    let examples = session.options().declarations.tools.get(tool).map(|it| &it.examples);
    if examples.into_iter().flatten().any(|example| Some(example) == arguments.as_object()) {
        return None;
    }
    for name in set_ups.aims.get(tool).into_iter().flatten() {
        if arguments.get(name).is_some() {
            let own = explored.arguments.get(name).cloned();
            pointer::set(arguments, &pointer::child("", name), own);
        }
    }
    Some(binding::carry_over(explored, &call, uses, arguments))
}

/// The reply as any process might have sent it. One too large for the log gives only its outcome.
fn portable(reply: Message, entries: &[Entry], workspace: &str) -> Message {
    let is_logged = entries.last().and_then(Entry::message).is_some_and(|it| !it.opaque);
    if !is_logged && !reply.opaque {
        let value = json!({"result": {"content": [], "isError": is_refusal(&reply)}});
        return Message { value, ..reply };
    }
    binding::portable(reply, workspace)
}

fn is_refusal(reply: &Message) -> bool {
    reply.tool_refusal().is_some()
}

fn address(reply: &Arc<Message>) -> usize {
    Arc::as_ptr(reply).addr()
}

fn history(session: &mut Session) -> &mut History {
    if session.listener::<History>().is_none() {
        session.add_listener(History::default());
    }
    session.listener_mut().expect("it was just added")
}

impl Listener for History {
    fn received(&mut self, _: Output<'_>, messages: &mut Vec<Message>, judge: &mut Judge) {
        let Some(reply) = messages.iter().rfind(|message| message.is_reply()) else { return };
        let call = judge.conn.ledger.finished().next().filter(|it| it.input.method == "tools/call");
        let tool = call.and_then(|sent| sent.input.name());
        let has_destroyed = tool.is_some_and(|tool| self.set_ups.destroyers.contains(tool))
            && !is_refusal(reply)
            && reply.input_required().is_none();
        self.epoch += u64::from(has_destroyed);
    }

    fn restarted(&mut self) {
        self.epoch += 1;
    }
}
