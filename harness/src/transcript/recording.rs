//! Follows the traffic of a real client, judges it, and keeps what a replay needs. It does no I/O.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use mcp_assay_wire::{Frame, Id, Line, LineSplitter};
use serde_json::json;

use super::{Pattern, Step, Transcript, distil};
use crate::Revision;
use crate::judge::{Delivery, Form, Input, Judge, Message, Symptom, Violation};
use crate::secrets::Secrets;
use crate::session::Entry;
use crate::transport::{MESSAGE_LIMIT, TransportKind};

/// Once this much traffic has passed, the rest is judged and not kept.
pub(crate) const RECORDING_LIMIT: usize = 64 << 20;

pub(crate) struct Recording {
    pub judge: Judge,
    from_client: LineSplitter,
    log: Vec<Entry>,
    bytes: usize,
    /// The requests whose replies a replay waits for, each with the tool that it calls.
    awaited: HashMap<Id, Option<String>>,
    /// A server pings when it likes, so its pings and their answers are left out.
    pings: HashSet<Id>,
    /// Requests from before the client fell back to another era.
    orphans: HashSet<Id>,
    tools: BTreeSet<String>,
    /// Whether the server has served a request. Until then the client may be trying an era out.
    is_settled: bool,
}

impl Recording {
    pub(crate) fn new(transport: TransportKind) -> Self {
        Self {
            judge: Judge::new(Revision::NEWEST_LEGACY, transport, Arc::default()),
            from_client: LineSplitter::new(MESSAGE_LIMIT),
            log: Vec::new(),
            bytes: 0,
            awaited: HashMap::new(),
            pings: HashSet::new(),
            orphans: HashSet::new(),
            tools: BTreeSet::new(),
            is_settled: false,
        }
    }

    /// The client wrote `chunk`, which may hold any part of any number of lines.
    pub(crate) fn sent(&mut self, chunk: &[u8]) {
        self.from_client.push(chunk);
        while let Some(line) = self.from_client.next_line() {
            match line {
                Line::Complete(line) => {
                    let line = [line, b"\n"].concat();
                    self.take_line(&line);
                }
                Line::TooLong => self.bytes = usize::MAX,
            }
        }
    }

    pub(crate) fn received(&mut self, line: &[u8]) {
        if !self.orphans.is_empty()
            && let Frame::Object(envelope) = Frame::parse(line)
            && envelope.get("method").is_none()
            && envelope.id().is_some_and(|id| self.orphans.remove(&id))
        {
            return;
        }
        self.bytes = self.bytes.saturating_add(line.len());
        for message in self.judge.received(line) {
            let Some(id) = message.id.clone() else { continue };
            if message.is_reply() {
                let Some(tool) = self.awaited.remove(&id) else { continue };
                self.is_settled |= message.result().is_some();
                self.tools.extend(tool.filter(|_| !message.is_refusal()));
            } else if message.method() == Some("ping") {
                self.pings.insert(id);
                continue;
            }
            self.keep(Entry::Awaited(message));
        }
    }

    /// What was broken since the last call. Refusing an era that a client tries out is no fault.
    pub(crate) fn take_violations(&mut self, is_last: bool) -> Vec<Violation> {
        if !self.is_settled && !is_last {
            return Vec::new();
        }
        let mut violations = self.judge.take_verdicts().violations;
        violations.retain(|violation| self.is_settled || violation.symptom == Symptom::Death);
        violations
    }

    /// Grows with each step that is kept.
    pub(crate) fn length(&self) -> usize {
        self.log.len()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes > RECORDING_LIMIT
    }

    pub(crate) fn transcript(&self, workspace: &str, secrets: &Secrets) -> Transcript {
        let steps = distil(&self.log, workspace, secrets).into_iter().zip(&self.log);
        let steps = steps.map(|pair| match pair {
            (Step::Await(pattern), Entry::Awaited(reply)) if reply.is_reply() => {
                Step::Expect(with_outcome(pattern, reply))
            }
            (step, _) => step,
        });
        let peer = &self.judge.peer;
        let server = peer.offer.server_info["name"].as_str().unwrap_or("a server");
        Transcript {
            about: vec![format!("A client's exchange with {}.", secrets.redact(server))],
            tools: self.tools.iter().cloned().collect(),
            ..Transcript::new(peer.revision, steps.collect())
        }
    }

    fn take_line(&mut self, line: &[u8]) {
        let text = &line[..line.len() - 1];
        let mut is_kept = true;
        for input in Input::read(text, Delivery::default(), self.judge.peer.revision) {
            match (input.form, &input.id) {
                (Form::Request, Some(id)) => {
                    self.follow_era(&input);
                    self.orphans.remove(id);
                    let tool = input.name().filter(|_| input.method == "tools/call");
                    self.awaited.insert(id.clone(), tool.map(str::to_owned));
                }
                (Form::Response, Some(id)) => is_kept = !self.pings.remove(id),
                _ if input.notifies("notifications/cancelled") => {
                    self.awaited.remove(&Id::from_json(&input.params["requestId"].to_string()));
                }
                _ => {}
            }
        }
        self.judge.sent(line, Instant::now());
        self.bytes = self.bytes.saturating_add(line.len());
        if is_kept {
            self.keep(Entry::Sent(line.into()));
        }
    }

    /// Starts afresh if `request` opens in another revision, since a transcript has only one.
    fn follow_era(&mut self, request: &Input) {
        let current = self.judge.peer.revision;
        let opened = if request.method == "initialize" && (!self.is_settled || current.is_modern())
        {
            let asked = request.params["protocolVersion"].as_str().and_then(|v| v.parse().ok());
            asked.unwrap_or(Revision::NEWEST_LEGACY).min(Revision::NEWEST_LEGACY)
        } else if request.stated_version().is_string() && !self.is_settled {
            Revision::MODERN
        } else {
            current
        };
        if opened != current {
            self.judge = Judge::new(opened, self.judge.peer.transport, Arc::default());
            self.orphans.extend(self.awaited.drain().map(|(id, _)| id));
            self.log.clear();
            self.tools.clear();
            self.is_settled = false;
        }
    }

    fn keep(&mut self, entry: Entry) {
        if !self.is_full() {
            self.log.push(entry);
        }
    }
}

/// Expects the same kind of reply again. Its values may differ from run to run.
fn with_outcome(Pattern(mut pattern): Pattern, reply: &Message) -> Pattern {
    if let Some(code) = reply.code() {
        pattern["error"] = json!({"code": code});
    } else if let Some(result) = reply.result().filter(|result| result.is_object()) {
        if pattern.get("result").is_none() {
            pattern["result"] = json!({});
        }
        if result.get("content").is_some() {
            let failed = result["isError"].as_bool();
            pattern["result"]["isError"] = failed.map_or("{absent}".into(), Into::into);
        }
    }
    Pattern(pattern)
}
