//! The requests that a playback has sent, and how each was answered.

use std::collections::BTreeSet;

use mcp_assay_wire::Id;

use super::{Outline, Pattern};
use crate::Revision;
use crate::judge::{Delivery, Form, Input, Message};
use crate::session::Entry;
use crate::spec::protocol::{List, code};
use crate::text::brief;

#[derive(Debug)]
pub(crate) struct Request {
    /// The index of the step that ended its line.
    pub step: usize,
    pub input: Input,
    pub answer: Answer,
    /// The reply in a few words.
    pub said: String,
    /// That of the reply, if it is an error.
    pub code: Option<i64>,
    /// Only in a playback that watches.
    pub drawn: Option<Drawn>,
}

#[derive(Debug)]
pub(crate) struct Drawn {
    /// The index of the step that waited for it.
    pub step: usize,
    pub outline: Outline,
    /// Whether it is a result whose words tell of no failure either.
    pub has_worked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Answer {
    None,
    Cancelled,
    /// A result, or whatever a step of the transcript describes.
    Served,
    EmptyList,
    Refused,
    /// An error that blames nothing in the request, as an SDK sends when a handler throws.
    Thrown,
    /// A rate limiter kept it from the server.
    RateLimited,
}

#[derive(Debug, Default)]
pub(crate) struct Requests {
    pub all: Vec<Request>,
    /// The start of a line that no step has ended yet.
    unfinished: Vec<u8>,
}

impl Request {
    pub(crate) fn tool(&self) -> Option<&str> {
        self.input.name().filter(|_| self.input.method == "tools/call")
    }
}

impl Requests {
    /// `bytes` from the start of the line that they continue.
    pub(super) fn continued(&self, bytes: &[u8]) -> Vec<u8> {
        [&self.unfinished, bytes].concat()
    }

    /// Takes what [`Self::continued`] gave for a step that is sent.
    pub(super) fn sent(&mut self, step: usize, continued: &[u8], revision: Revision) {
        let mut lines = continued.split(|byte| *byte == b'\n');
        self.unfinished = lines.next_back().unwrap_or_default().to_vec();
        for input in lines.flat_map(|line| Input::read(line, Delivery::default(), revision)) {
            if let Some(request) = input.cancelled_id().and_then(|id| self.open(&id)) {
                request.answer = Answer::Cancelled;
            } else if input.form == Form::Request {
                self.all.push(Request {
                    step,
                    input,
                    answer: Answer::None,
                    said: String::new(),
                    code: None,
                    drawn: None,
                });
            }
        }
    }

    /// Notes a reply, which `met` may have been waiting for.
    pub(super) fn answered(&mut self, reply: &Message, met: Option<&Pattern>) {
        let id = reply.id.as_ref().filter(|_| reply.is_reply());
        let Some(request) = id.and_then(|id| self.open(id)) else { return };
        let is_empty =
            |list: &List| reply.result().is_some_and(|page| list.entries(page).is_empty());
        request.answer = match reply.code() {
            _ if reply.is_rate_limited() && !met.is_some_and(describes_outcome) => {
                Answer::RateLimited
            }
            _ if reply.opaque || met.is_some_and(describes_outcome) => Answer::Served,
            _ if List::of(&request.input.method).is_some_and(is_empty) => Answer::EmptyList,
            _ if !reply.is_refusal() => Answer::Served,
            Some(code) if !blames_request(code) => Answer::Thrown,
            _ => Answer::Refused,
        };
        request.code = reply.code();
        request.said = match (request.answer, reply.refusal_text()) {
            (Answer::EmptyList, _) => "an empty list".to_owned(),
            (_, Some(text)) => format!("{} ({})", reply.outline(), brief(text)),
            (_, None) => reply.outline(),
        };
    }

    pub(super) fn unanswered(&self) -> Vec<Id> {
        let open = self.all.iter().filter(|request| request.answer == Answer::None);
        open.filter_map(|request| request.input.id.clone()).collect()
    }

    /// The request that `pattern` is the reply to. A message of the server's own is taken to
    /// belong to the latest.
    pub(crate) fn behind(&self, pattern: &Pattern) -> Option<&Request> {
        match pattern.reply_to() {
            Some(id) => self.all.iter().rfind(|request| request.input.id.as_ref() == Some(&id)),
            None => self.all.last(),
        }
    }

    /// The requests whose replies were watched.
    pub(crate) fn drawn(&self) -> impl Iterator<Item = (&Request, &Drawn)> {
        self.all.iter().filter_map(|request| Some((request, request.drawn.as_ref()?)))
    }

    pub(super) fn latest(&mut self, id: &Id) -> Option<&mut Request> {
        self.all.iter_mut().rfind(|request| request.input.id.as_ref() == Some(id))
    }

    fn open(&mut self, id: &Id) -> Option<&mut Request> {
        let is_it =
            |it: &&mut Request| it.answer == Answer::None && it.input.id.as_ref() == Some(id);
        self.all.iter_mut().rfind(is_it)
    }
}

/// The tools that answered in `log`, and only with refusals.
pub(crate) fn failing_tools(log: &[Entry], revision: Revision) -> Vec<String> {
    let mut requests = Requests::default();
    for (step, entry) in log.iter().enumerate() {
        match entry {
            Entry::Sent(bytes, _) => requests.sent(step, &requests.continued(bytes), revision),
            Entry::Awaited(message) => requests.answered(message, None),
            _ => {}
        }
    }
    let with = |answers: &[Answer]| -> BTreeSet<&str> {
        let so_answered = requests.all.iter().filter(|request| answers.contains(&request.answer));
        so_answered.filter_map(Request::tool).collect()
    };
    let (refusing, serving) = (with(&[Answer::Refused, Answer::Thrown]), with(&[Answer::Served]));
    refusing.difference(&serving).map(|tool| (*tool).to_owned()).collect()
}

fn describes_outcome(Pattern(pattern): &Pattern) -> bool {
    let result = pattern["result"].as_object();
    pattern.get("error").is_some() || result.is_some_and(|members| !members.is_empty())
}

/// JSON-RPC's codes for a bad request, and the range in which MCP defines its own.
fn blames_request(code: i64) -> bool {
    matches!(code, code::PARSE_ERROR | code::INVALID_PARAMS..=code::INVALID_REQUEST | -32099..=-32001)
}
