//! Follows every dialog on a connection, and reads from each retry what is wrong with it.

use std::time::Instant;

use super::answers::{self, NonConsent};
use super::history::History;
use super::tampering::{Dialog, Forged, RequestKey, Tampered, Tampering};
use crate::judge::Binding;
use crate::rules::prelude::*;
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
pub(super) struct StateObserver {
    issued: VecDeque<Issued>,
    /// The retries that await their reply, by serial.
    retries: VecDeque<(u64, Dialog)>,
    histories: VecDeque<History>,
    /// When the client last sent anything.
    clock: Option<Instant>,
    /// Counts the restarts.
    process: usize,
}

/// An `input_required` result.
struct Issued {
    request: Arc<RequestKey>,
    caller: Caller,
    state: Option<Arc<str>>,
    requests: Arc<Value>,
    /// Up to this question, and with its topic.
    dialog: Dialog,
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

impl Observer for StateObserver {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        self.read(input, conn)?.1?.claim()
    }

    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        if let Some((issued, tampering)) = self.read(&sent.input, conn) {
            let dialog = issued.continued(&sent.input, tampering);
            remember(&mut self.retries, (sent.serial, dialog));
        }
        self.clock = Some(sent.at);
        let untimed = self.issued.iter_mut().rev().take_while(|issued| issued.by.is_none());
        untimed.for_each(|issued| issued.by = Some(sent.at));
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let (input, question) = (&sent.input, reply.input_required());
        let retried = self.retries.iter().position(|(serial, _)| *serial == sent.serial);
        let mut dialog = match retried.and_then(|position| self.retries.remove(position)) {
            Some((_, dialog)) => dialog,
            None if question.is_some() && !input.is_retry() => Dialog::default(),
            None => return,
        };
        let request = Arc::new(RequestKey::of(input));
        let topic = question.map(|question| answers::topic(&question["inputRequests"]));
        let is_repeat = topic
            .as_ref()
            .is_some_and(|topic| dialog.topics.iter().any(|it| answers::repeats(topic, it)));
        let is_refusal = reply.is_refusal() || is_repeat && dialog.is_newly_tampered();
        if dialog.tampered.is_none() && !is_refusal && input.is_retry() {
            self.mark_used(input);
        }
        if is_refusal || question.is_none() {
            let result = reply.result().filter(|_| !is_refusal);
            self.conclude(&request, &dialog, result, conn, verdicts);
        }
        if let (Some(question), Some(topic)) = (question, topic) {
            if is_refusal {
                dialog = dialog.unjudged();
            } else if dialog.is_newly_tampered() {
                self.history(&request).went_on(&dialog);
            }
            dialog.topics.push(topic);
            let issued = Issued {
                request,
                caller: self.caller(input),
                state: question["requestState"].as_str().map(Arc::from),
                requests: Arc::new(question["inputRequests"].clone()),
                dialog,
                by: None,
                used: false,
            };
            if issued.dialog.topics.len() <= ROUND_LIMIT {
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

impl StateObserver {
    /// The question that `input` answers, and what is wrong with it. `None` if it answers none that
    /// was asked here, as when a client brings state from another connection.
    fn read(&self, input: &Input, conn: &Connection) -> Option<(&Issued, Option<Tampering>)> {
        let is_retry = input.form == Form::Request && input.is_retry();
        if !is_retry || !protocol::does_work(&input.method) || !conn.revision.is_modern() {
            return None;
        }
        let (request, caller) = (RequestKey::of(input), self.caller(input));
        let latest = || self.issued.iter().rev();
        let is_alike = |issued: &&Issued| *issued.request == request;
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
            let mut moved = issued.caller.differences(&caller);
            let declared = moved.find(|moved| conn.declarations.state.bound_to.contains(moved));
            let tampering = match (issued.caller.credential, caller.credential) {
                _ if sent.is_none() => Tampering::Other,
                (Credential::First, Credential::Second)
                | (Credential::Second, Credential::First) => Tampering::OtherPrincipal,
                _ => declared.map_or(Tampering::Other, Tampering::Moved),
            };
            return Some((issued, Some(tampering)));
        }
        let open = latest().filter(is_alike).find(|issued| issued.caller == caller)?;
        let state = open.state.as_ref()?;
        let tampering = match sent {
            None => Tampering::Missing,
            Some(Value::String(sent)) if sent.is_empty() => Tampering::Malformed("empty".into()),
            Some(Value::String(sent)) if sent.len() >= HUGE.max(state.len() * 4) => {
                Tampering::Malformed(format!("{} KiB long", sent.len() >> 10))
            }
            Some(Value::String(sent)) => match latest().find(has_state) {
                Some(source) => Tampering::OtherRequest(Arc::clone(&source.request)),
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
        Some((open, Some(tampering)))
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
        } else if let Some(how) =
            NonConsent::find(&issued.requests, &input.params["inputResponses"])
        {
            Some(Tampering::Withheld(how))
        } else {
            let (asked, given) = (keys(&issued.requests), keys(&input.params["inputResponses"]));
            (!asked.eq(given)).then_some(Tampering::Other)
        }
    }

    /// Whether `input` brings the answers to a later question of the flow, in place of this one's.
    fn answers_another(&self, open: &Issued, input: &Input) -> bool {
        let given = || keys(&input.params["inputResponses"]);
        let mut later = self.issued.iter().filter(|other| {
            other.dialog.topics.len() > open.dialog.topics.len() && other.request == open.request
        });
        given().all(|key| open.requests.get(key).is_none())
            && given().next().is_some()
            && later.any(|later| keys(&later.requests).eq(given()))
    }

    fn mark_used(&mut self, input: &Input) {
        let state = input.params["requestState"].as_str();
        let has_it = |issued: &&mut Issued| state.is_some() && issued.state.as_deref() == state;
        if let Some(issued) = self.issued.iter_mut().rfind(has_it) {
            issued.used = true;
        }
    }

    /// `result` is `None` for a dialog that was refused.
    fn conclude(
        &mut self,
        request: &Arc<RequestKey>,
        dialog: &Dialog,
        result: Option<&Value>,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        let source = match dialog.tampered.as_deref() {
            Some(Tampered { how: Tampering::OtherRequest(source), .. }) => {
                self.histories.iter().find(|history| history.request == *source).cloned()
            }
            _ => None,
        };
        let history = self.history(request);
        history.conclude(dialog, result, source.as_ref(), &conn.declarations, verdicts);
    }

    fn history(&mut self, request: &Arc<RequestKey>) -> &mut History {
        let known = self.histories.iter().position(|history| history.request == *request);
        // The records in use move to the back, so that those which are forgotten are idle ones.
        let history = known.and_then(|position| self.histories.remove(position));
        remember(&mut self.histories, history.unwrap_or_else(|| History::new(Arc::clone(request))));
        let last = self.histories.len() - 1;
        &mut self.histories[last]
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
    fn continued(&self, input: &Input, tampering: Option<Tampering>) -> Dialog {
        let mut dialog = self.dialog.clone();
        match (tampering, &dialog.tampered) {
            (Some(_), Some(_)) => dialog = dialog.unjudged(),
            (Some(tampering), None) => {
                let (step, round) = (dialog.topics.len() - 1, dialog.rounds.len());
                let line = Arc::clone(&input.line);
                dialog.tampered = Some(Arc::new(Tampered { how: tampering, step, round, line }));
            }
            (None, _) => {}
        }
        if keys(&self.requests).next().is_some() {
            dialog.rounds.push(Arc::new((
                Arc::clone(&self.requests),
                input.params["inputResponses"].clone(),
            )));
        }
        dialog
    }

    fn is_spent(&self, conn: &Connection) -> bool {
        self.used && conn.declarations.is_single_use(self.request.tool())
    }
}

impl Dialog {
    /// Whether its last retry is the tampered one.
    fn is_newly_tampered(&self) -> bool {
        self.tampered.as_ref().is_some_and(|tampered| tampered.step + 1 == self.topics.len())
    }

    fn unjudged(self) -> Self {
        let tampered =
            Tampered { how: Tampering::Other, step: ROUND_LIMIT, round: 0, line: [].into() };
        Self { tampered: Some(Arc::new(tampered)), ..self }
    }
}

impl Caller {
    fn differences(&self, other: &Self) -> impl Iterator<Item = Binding> {
        let differences = [
            (Binding::Thread, self.thread != other.thread),
            (Binding::Call, self.call != other.call),
            (Binding::Process, self.process != other.process),
        ];
        differences.into_iter().filter_map(|(binding, differs)| differs.then_some(binding))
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
