//! Keeps what a replay needs of a real client's traffic.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use mcp_assay_wire::Id;
use serde_json::json;

use super::infer::Inference;
use super::outline::OutlineWriter;
use super::{Expectation, Pattern, Step, Transcript, from_log};
use crate::Revision;
use crate::judge::{Connection, Form, Input, Message};
use crate::session::{Entry, handles_in};
use crate::text::secrets::Secrets;

/// Once this much traffic has passed, the rest is judged and not kept.
pub(crate) const RECORDING_LIMIT: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Recording {
    log: Vec<Entry>,
    inference: Inference,
    bytes: usize,
    /// The requests whose replies a replay waits for, by their ids.
    awaited: HashMap<Id, Input>,
    /// What each reply said, by its place in the log.
    replies: BTreeMap<usize, Expectation>,
    /// A server pings when it likes, so its pings and their answers are left out.
    pings: HashSet<Id>,
    tools: BTreeSet<String>,
    /// Whether the server has served a request. Until then the client may be trying an era out.
    pub is_settled: bool,
}

impl Recording {
    /// The revision that `input` opens in, if that is not `current`. A transcript has only one.
    pub(crate) fn other_era(&self, input: &Input, current: Revision) -> Option<Revision> {
        let opened = if input.requests("initialize") && (!self.is_settled || current.is_modern()) {
            let asked = input.params["protocolVersion"].as_str().and_then(|text| text.parse().ok());
            asked.unwrap_or(Revision::NEWEST_LEGACY).min(Revision::NEWEST_LEGACY)
        } else if input.stated_version().is_string() && !self.is_settled {
            Revision::MODERN
        } else {
            current
        };
        (opened != current).then_some(opened)
    }

    /// The client wrote `line`, which holds `inputs`.
    pub(crate) fn sent(&mut self, line: &[u8], inputs: Vec<Input>) {
        let mut is_kept = true;
        for input in inputs {
            match (input.form, &input.id) {
                (Form::Request, Some(id)) => {
                    self.awaited.insert(id.clone(), input);
                }
                (Form::Response, Some(id)) => is_kept = !self.pings.remove(id),
                _ if input.notifies("notifications/cancelled") => {
                    self.awaited.remove(&Id::from_json(&input.params["requestId"].to_string()));
                }
                _ => {}
            }
        }
        self.bytes += line.len();
        if is_kept && !self.is_full() {
            let captures = [handles_in(line, &self.log), self.inference.sent(line)].concat();
            self.log.push(Entry::Sent(line.into(), captures));
        }
    }

    /// The server sent `messages`, in `size` bytes.
    pub(crate) fn received(&mut self, messages: Vec<Message>, size: usize, workspace: &str) {
        self.bytes += size;
        for message in messages {
            let Some(id) = message.id.clone() else { continue };
            if message.is_reply() {
                let Some(input) = self.awaited.remove(&id) else { continue };
                self.is_settled |= message.result().is_some();
                self.tools.extend(input.tool().filter(|_| !message.is_refusal()).map(String::from));
                let writer = OutlineWriter::of(&input, Some(&message), None, workspace);
                if let Some(outline) = writer.filter(|_| !self.is_full()).map(OutlineWriter::finish)
                {
                    let sent = String::from_utf8_lossy(&input.line);
                    self.replies.insert(self.log.len(), Expectation::recorded(&outline, &sent));
                }
            } else if message.method() == Some("ping") {
                self.pings.insert(id);
                continue;
            }
            if !self.is_full() {
                let message = message.into();
                self.inference.received(&message);
                self.log.push(Entry::Awaited(message));
            }
        }
    }

    /// Grows with each step that is kept.
    pub(crate) fn length(&self) -> usize {
        self.log.len()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes > RECORDING_LIMIT
    }

    pub(crate) fn transcript(
        &self,
        conn: &Connection,
        workspace: &str,
        secrets: &Secrets,
    ) -> Transcript {
        let steps =
            from_log::steps_from_log(&self.log, workspace, secrets).into_iter().zip(&self.log);
        let steps = steps.map(|pair| match pair {
            (Step::Await(pattern), Entry::Awaited(reply)) if reply.is_reply() => {
                Step::Expect(with_outcome(pattern, reply))
            }
            (step, _) => step,
        });
        let server = conn.catalog.server_info["name"].as_str().unwrap_or("a server");
        Transcript {
            about: vec![format!("A client's exchange with {server}.")],
            tools: self.tools.iter().cloned().collect(),
            ..Transcript::new(conn.revision, steps.collect())
        }
        .expecting(self.replies.clone())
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
