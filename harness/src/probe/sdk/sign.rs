//! What is compared of two faults. It comes from the server's bytes, and not from our own message.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::Revision;
use crate::judge::{Symptom, Violation};
use crate::spec::TransportKind;

/// How many words of a refusal are read.
const WORDS_READ: usize = 64;
/// It is for the author to say whom an HTTP server admits, and what a transcript expects.
const AUTHORS_RULES: [&str; 3] = ["http/origin", "http/host", "transcript/expected"];

#[derive(Clone, Debug)]
pub(crate) struct Sign {
    pub(super) rule: &'static str,
    pub(super) transport: TransportKind,
    pub(super) is_modern: bool,
    pub(super) reply: Reply,
    /// Those of its refusal, in lower case.
    pub(super) words: BTreeSet<String>,
    /// The request's method, the keys of its `_meta`, and the place of the fault.
    pub(super) occasion: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Reply {
    Exit,
    Silence,
    Error(i64),
    ToolError,
    Result,
    /// What was seen is no reply, or nothing was.
    Other,
}

impl Sign {
    /// `None` for a finding about one of the author's tools, prompts or resources, which no other
    /// server can have, or about what the author has chosen.
    pub(crate) fn of(
        violation: &Violation,
        revision: Revision,
        transport: TransportKind,
    ) -> Option<Self> {
        if violation.key().subject.is_some() || AUTHORS_RULES.contains(&violation.rule.id) {
            return None;
        }
        let read = |line: Option<&[u8]>| -> Value {
            line.and_then(|line| serde_json::from_slice(line).ok()).unwrap_or_default()
        };
        let (sent, seen) = (read(violation.sent.as_deref()), read(violation.seen.as_deref()));
        let (error, result) = (&seen["error"], &seen["result"]);
        let (reply, said) = match (violation.symptom, error["code"].as_i64()) {
            (Symptom::Death, _) => (Reply::Exit, None),
            (Symptom::Silence | Symptom::Stall, _) => (Reply::Silence, None),
            (_, Some(code)) => (Reply::Error(code), error["message"].as_str()),
            _ if result["isError"] == true => {
                (Reply::ToolError, result["content"][0]["text"].as_str())
            }
            _ if result.is_object() => (Reply::Result, None),
            _ => (Reply::Other, None),
        };
        let words = said.unwrap_or_default().split(|it: char| !it.is_ascii_alphabetic());
        let words = words.filter(|it| !it.is_empty()).take(WORDS_READ).map(str::to_ascii_lowercase);
        let keys =
            sent["params"]["_meta"].as_object().into_iter().flat_map(|it| it.keys().cloned());
        let method = sent["method"].as_str().map(str::to_owned);
        Some(Self {
            rule: violation.rule.id,
            transport,
            is_modern: revision.is_modern(),
            reply,
            words: words.collect(),
            occasion: keys.chain(method).chain(violation.place.clone()).collect(),
        })
    }

    /// Whether only the occasion can tell the two apart.
    pub(crate) fn is_as_wordless_as(&self, other: &Self) -> bool {
        self.reply == other.reply && self.words.is_empty() && other.words.is_empty()
    }
}
