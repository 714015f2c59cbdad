//! Follows every walk on a connection, and reads from each retry what is wrong with it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::answers::{self, Refusal};
use super::record::Record;
use super::tampering::{Forged, Subject, Tampered, Tampering, Walk};
use crate::judge::{Binding, Claim, Connection, Form, Input, Message, Observer, Sent, Verdicts};
use crate::spec::http::Credential;
use crate::spec::protocol;
use crate::text::brief;
use crate::values::forge::same_bytes;

/// How many questions, retries in flight and requests are remembered.
const MEMORY: usize = 128;
const DONORS: usize = 6;
/// State of this size is huge, if the state that was issued is much smaller.
const HUGE: usize = 32 << 10;
/// A longer flow is left unjudged.
const ROUND_LIMIT: usize = 32;
/// An expiry in whole seconds may pass this much later than the lifetime says.
pub(super) const EXPIRY_SLACK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Watch {
    issued: VecDeque<Issued>,
    /// The retries that await their reply, by serial.
    retries: VecDeque<(u64, Walk)>,
    records: VecDeque<Record>,
    /// When the client last sent anything.
    clock: Option<Instant>,
    /// Counts the restarts.
    process: usize,
}

/// An `input_required` result.
struct Issued {
    subject: Arc<Subject>,
    caller: Caller,
    state: Option<Arc<str>>,
    requests: Arc<Value>,
    /// Up to this question, and with its topic.
    walk: Walk,
    /// A time by which it had been issued.
    by: Option<Instant>,
    used: bool,
}

/// Who asked, and from where.
#[derive(PartialEq)]
struct Caller {
    thread: Vec<Value>,
    call: Vec<Value>,
    process: usize,
    credential: Credential,
}

impl Observer for Watch {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        self.read(input, conn)?.1?.claim()
    }

    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        if let Some((issued, twist)) = self.read(&sent.input, conn) {
            let walk = issued.continued(&sent.input, twist);
            remember(&mut self.retries, (sent.serial, walk));
        }
        self.clock = Some(sent.at);
        let untimed = self.issued.iter_mut().rev().take_while(|issued| issued.by.is_none());
        untimed.for_each(|issued| issued.by = Some(sent.at));
    }

    fn replied(
        &mut self,
        sent: &Sent,
        reply: &Message,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        let (input, question) = (&sent.input, reply.input_required());
        let retried = self.retries.iter().position(|(serial, _)| *serial == sent.serial);
        let mut walk = match retried.and_then(|position| self.retries.remove(position)) {
            Some((_, walk)) => walk,
            None if question.is_some() && !input.is_retry() => Walk::default(),
            None => return,
        };
        let subject = Arc::new(Subject::of(input));
        let topic = question.map(|question| answers::topic(&question["inputRequests"]));
        let is_repeat = topic
            .as_ref()
            .is_some_and(|topic| walk.topics.iter().any(|it| answers::repeats(topic, it)));
        let is_refusal = reply.is_refusal() || is_repeat && walk.is_newly_twisted();
        if walk.twist.is_none() && !is_refusal && input.is_retry() {
            self.mark_used(input);
        }
        if is_refusal || question.is_none() {
            let result = reply.result().filter(|_| !is_refusal);
            self.conclude(&subject, &walk, result, conn, verdicts);
        }
        if let (Some(question), Some(topic)) = (question, topic) {
            if is_refusal {
                walk = walk.unjudged();
            } else if walk.is_newly_twisted() {
                self.record(&subject).went_on(&walk);
            }
            walk.topics.push(topic);
            let issued = Issued {
                subject,
                caller: self.caller(input),
                state: question["requestState"].as_str().map(Arc::from),
                requests: Arc::new(question["inputRequests"].clone()),
                walk,
                by: None,
                used: false,
            };
            if issued.walk.topics.len() <= ROUND_LIMIT {
                remember(&mut self.issued, issued);
            }
        }
    }

    fn restarted(&mut self) -> bool {
        self.process += 1;
        self.retries.clear();
        true
    }
}

impl Watch {
    /// The question that `input` answers, and what is wrong with it. `None` if it answers none that
    /// was asked here, as when a client brings state from another connection.
    fn read(&self, input: &Input, conn: &Connection) -> Option<(&Issued, Option<Tampering>)> {
        let is_retry = input.form == Form::Request && input.is_retry();
        if !is_retry || !protocol::does_work(&input.method) || !conn.revision.is_modern() {
            return None;
        }
        let (subject, caller) = (Subject::of(input), self.caller(input));
        let latest = || self.issued.iter().rev();
        let is_alike = |issued: &&Issued| *issued.subject == subject;
        let sent = input.params.get("requestState");
        let has_state = |issued: &&Issued| match (&issued.state, sent) {
            (Some(state), Some(sent)) => *sent == **state,
            (state, sent) => state.is_none() && sent.is_none(),
        };
        // States differ sooner than arguments do.
        let fitting = || latest().filter(has_state).filter(is_alike);
        if let Some(issued) = fitting().find(|issued| issued.caller == caller) {
            return Some((issued, self.misuse(issued, input, conn)));
        }
        if let Some(issued) = fitting().next() {
            let moved = issued.caller.differences(&caller);
            let declared =
                moved.into_iter().find(|moved| conn.declarations.state.bound_to.contains(moved));
            let twist = match (issued.caller.credential, caller.credential) {
                _ if sent.is_none() => Tampering::Other,
                (Credential::First, Credential::Second)
                | (Credential::Second, Credential::First) => Tampering::OtherPrincipal,
                _ => declared.map_or(Tampering::Other, Tampering::Moved),
            };
            return Some((issued, Some(twist)));
        }
        let open = latest().filter(is_alike).find(|issued| issued.caller == caller)?;
        let state = open.state.as_ref()?;
        let twist = match sent {
            None => Tampering::Missing,
            Some(Value::String(sent)) if sent.is_empty() => Tampering::Malformed("empty".into()),
            Some(Value::String(sent)) if sent.len() >= HUGE.max(state.len() * 4) => {
                Tampering::Malformed(format!("{} KiB long", sent.len() >> 10))
            }
            Some(Value::String(sent)) => match latest().find(has_state) {
                Some(source) => Tampering::OtherRequest(Arc::clone(&source.subject)),
                None if open.is_spent(conn) && same_bytes(state, sent) => Tampering::Reused,
                None => Tampering::Forged(Forged {
                    issued: Arc::clone(state),
                    sent: sent.clone(),
                    donors: latest()
                        .filter_map(|issued| issued.state.clone())
                        .take(DONORS)
                        .collect(),
                    skips: self.answers_another(open, input),
                }),
            },
            Some(other) => Tampering::Malformed(format!("`{}`", brief(other))),
        };
        Some((open, Some(twist)))
    }

    /// What is wrong with a retry that has the right state for its request.
    fn misuse(&self, issued: &Issued, input: &Input, conn: &Connection) -> Option<Tampering> {
        let age = self.clock.zip(issued.by).map(|(now, by)| now.saturating_duration_since(by));
        let limit = conn.declarations.state.lifetime.map(|life| life.saturating_add(EXPIRY_SLACK));
        if issued.state.is_some() && age.zip(limit).is_some_and(|(age, limit)| age > limit) {
            Some(Tampering::Expired)
        } else if issued.is_spent(conn) {
            Some(Tampering::Reused)
        } else if self.answers_another(issued, input) {
            Some(Tampering::OtherStep)
        } else if let Some(refusal) =
            Refusal::find(&issued.requests, &input.params["inputResponses"])
        {
            Some(Tampering::Withheld(refusal))
        } else {
            let (asked, given) = (keys(&issued.requests), keys(&input.params["inputResponses"]));
            (!asked.eq(given)).then_some(Tampering::Other)
        }
    }

    /// Whether `input` brings the answers to a later question of the flow, in place of this one's.
    fn answers_another(&self, open: &Issued, input: &Input) -> bool {
        let given = || keys(&input.params["inputResponses"]);
        let mut later = self.issued.iter().filter(|other| {
            other.walk.topics.len() > open.walk.topics.len() && other.subject == open.subject
        });
        given().all(|key| open.requests.get(key).is_none())
            && given().next().is_some()
            && later.any(|later| keys(&later.requests).eq(given()))
    }

    fn mark_used(&mut self, input: &Input) {
        let state = input.params["requestState"].as_str();
        let mut issued = self.issued.iter_mut().rev();
        if let Some(issued) =
            issued.find(|issued| state.is_some() && issued.state.as_deref() == state)
        {
            issued.used = true;
        }
    }

    /// `result` is `None` for a walk that was refused.
    fn conclude(
        &mut self,
        subject: &Arc<Subject>,
        walk: &Walk,
        result: Option<&Value>,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        let source = match walk.twist.as_deref() {
            Some(Tampered { twist: Tampering::OtherRequest(source), .. }) => {
                self.records.iter().find(|record| record.subject == *source).cloned()
            }
            _ => None,
        };
        self.record(subject).conclude(walk, result, source.as_ref(), &conn.declarations, verdicts);
    }

    fn record(&mut self, subject: &Arc<Subject>) -> &mut Record {
        let known = self.records.iter().position(|record| record.subject == *subject);
        // The records in use move to the back, so that those which are forgotten are idle ones.
        let record = known.and_then(|position| self.records.remove(position));
        remember(&mut self.records, record.unwrap_or_else(|| Record::new(Arc::clone(subject))));
        let last = self.records.len() - 1;
        &mut self.records[last]
    }

    fn caller(&self, input: &Input) -> Caller {
        let ids = |binding: Binding| {
            binding.members().iter().map(|name| input.meta()[name].clone()).collect()
        };
        Caller {
            thread: ids(Binding::Thread),
            call: ids(Binding::Call),
            process: self.process,
            credential: input.http.as_ref().map(|request| request.credential).unwrap_or_default(),
        }
    }
}

impl Issued {
    fn continued(&self, input: &Input, twist: Option<Tampering>) -> Walk {
        let mut walk = self.walk.clone();
        match (twist, &walk.twist) {
            (Some(_), Some(_)) => walk = walk.unjudged(),
            (Some(twist), None) => {
                let (step, round) = (walk.topics.len() - 1, walk.rounds.len());
                let line = Arc::clone(&input.line);
                walk.twist = Some(Arc::new(Tampered { twist, step, round, line }));
            }
            (None, _) => {}
        }
        if keys(&self.requests).next().is_some() {
            walk.rounds.push(Arc::new((
                Arc::clone(&self.requests),
                input.params["inputResponses"].clone(),
            )));
        }
        walk
    }

    fn is_spent(&self, conn: &Connection) -> bool {
        self.used && conn.declarations.is_single_use(self.subject.tool())
    }
}

impl Walk {
    /// Whether its last retry is the twisted one.
    fn is_newly_twisted(&self) -> bool {
        self.twist.as_ref().is_some_and(|twisted| twisted.step + 1 == self.topics.len())
    }

    fn unjudged(self) -> Self {
        let twisted =
            Tampered { twist: Tampering::Other, step: ROUND_LIMIT, round: 0, line: [].into() };
        Self { twist: Some(Arc::new(twisted)), ..self }
    }
}

impl Caller {
    fn differences(&self, other: &Self) -> Vec<Binding> {
        let differences = [
            (Binding::Thread, self.thread != other.thread),
            (Binding::Call, self.call != other.call),
            (Binding::Process, self.process != other.process),
        ];
        differences
            .into_iter()
            .filter_map(|(binding, differs)| differs.then_some(binding))
            .collect()
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &String> {
    object.as_object().into_iter().flat_map(|members| members.keys())
}

fn remember<T>(memory: &mut VecDeque<T>, item: T) {
    if memory.len() == MEMORY {
        memory.pop_front();
    }
    memory.push_back(item);
}
