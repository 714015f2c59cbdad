//! An exception in the author's code, and which of those seen lies behind a reply.

use std::collections::VecDeque;
use std::sync::Arc;

use mcp_assay_wire::Id;
use serde::{Deserialize, Serialize};

use super::Message;
use crate::text::json_escaped;

/// The most exceptions that wait for a reply. Code may throw and catch any number.
const MEMORY: usize = 256;

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Exception {
    /// Such as `KeyError`, `json.decoder.JSONDecodeError` or `panic`.
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub raiser: Raiser,
    /// Whether it left the author's code. If not, the author caught it and quoted it in the reply.
    #[serde(default)]
    pub escaped: bool,
    /// The author's frames, innermost first.
    pub frames: Vec<StackFrame>,
    /// An earlier exception that the author caught, and quoted in this one.
    #[serde(skip)]
    pub cause: Option<Arc<Exception>>,
    /// Whether it was read from stderr, and so can be seen without the agent.
    #[serde(skip)]
    pub is_logged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Raiser {
    /// A `raise`, `throw` or `assert` of the author's.
    Author,
    /// An operation or a built-in function on the author's line.
    Runtime,
    /// Code of the standard library or of a dependency, which the author's called.
    Library,
    /// A trace on stderr does not say.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct StackFrame {
    pub path: String,
    pub line: u32,
    pub column: Option<u32>,
    #[serde(default)]
    pub function: String,
}

/// The exceptions that no reply has accounted for, each with the calls that were under way.
#[derive(Default)]
pub(super) struct Exceptions {
    waiting: VecDeque<(Vec<u64>, Exception)>,
    /// Those behind the latest replies that had one.
    pub answered: VecDeque<(Option<Id>, Arc<Exception>)>,
}

impl Exceptions {
    pub(super) fn add(&mut self, calls: Vec<u64>, exception: Exception) {
        // Python tells of an exception again in each frame that it passes.
        let is_same = |it: &Exception| {
            it.message == exception.message && it.frames.first() == exception.frames.first()
        };
        if self.waiting.back().is_some_and(|(earlier, it)| *earlier == calls && is_same(it)) {
            self.waiting.pop_back();
        } else if self.waiting.len() == MEMORY {
            self.waiting.pop_front();
        }
        self.waiting.push_back((calls, exception));
    }

    /// The exception behind the reply to the call with this serial. Most are caught and mean
    /// nothing, so one counts only if the reply quotes it, or if it escaped from a call that ran
    /// alone and failed.
    pub(super) fn behind(&mut self, serial: u64, reply: &Message) -> Option<Arc<Exception>> {
        let own = || self.waiting.iter().filter(|(calls, _)| calls.contains(&serial));
        own().next()?;
        let said = said_in(reply);
        let found = own()
            .rfind(|(_, it)| it.is_quoted_in(&said))
            .or_else(|| {
                own().rfind(|(calls, it)| it.escaped && calls.len() == 1 && reply.is_refusal())
            })
            .map(|(_, found)| {
                let earlier = own().map(|(_, it)| it).take_while(|it| !std::ptr::eq(*it, found));
                let cause = earlier.filter(|it| it.is_quoted_in(&found.message)).last();
                // Node does not say what is caught, but its SDKs send the bare message of what is not.
                let escaped = found.escaped || reply.refusal_text() == Some(&found.message);
                Arc::new(Exception {
                    escaped,
                    cause: cause.cloned().map(Arc::new),
                    ..found.clone()
                })
            });
        self.waiting.retain(|(calls, _)| *calls != [serial]);
        if let Some(found) = &found {
            self.answered.truncate(MEMORY);
            self.answered.push_front((reply.id.clone(), Arc::clone(found)));
        }
        found
    }

    /// The latest that a dying process has printed.
    pub(super) fn logged_in(&self, log: &str) -> Option<&Exception> {
        let all = self.waiting.iter().map(|(_, exception)| exception);
        all.rev().find(|it| log.contains(&format!("{}: {}", it.kind, it.first_line())))
    }
}

impl Exception {
    fn first_line(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    fn is_quoted_in(&self, text: &str) -> bool {
        let line = self.first_line();
        // A `KeyError` says only the key, which an honest refusal would name too.
        let has_words = line.contains(' ') && !line.starts_with(['\'', '"']);
        (has_words || self.escaped && !line.is_empty() || text == line)
            && (text.contains(line) || text.contains(&json_escaped(line)))
    }
}

/// The text of a reply, in which a server would put an exception's message.
pub(crate) fn said_in(reply: &Message) -> String {
    let blocks = reply.result().and_then(|result| result["content"].as_array());
    let texts = blocks.into_iter().flatten().filter_map(|block| block["text"].as_str());
    let error = reply.error().into_iter().flat_map(|it| [&it["message"], &it["data"]]);
    texts.chain(error.filter_map(|it| it.as_str())).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn thrown(kind: &str, message: &str, escaped: bool) -> Exception {
        let fields = json!({
            "type": kind, "message": message, "raiser": "runtime", "escaped": escaped, "frames": [],
        });
        serde_json::from_value(fields).unwrap()
    }

    fn behind(seen: &[(&[u64], Exception)], text: &str) -> Option<Arc<Exception>> {
        let mut all = Exceptions::default();
        seen.iter().for_each(|(calls, it)| all.add(calls.to_vec(), it.clone()));
        let result = json!({"isError": true, "content": [{"type": "text", "text": text}]});
        all.behind(1, &Message { id: None, value: json!({"result": result}), opaque: false })
    }

    #[test]
    fn a_caught_exception_counts_only_where_its_words_are_quoted() {
        let null = thrown("TypeError", r#"x["a"] is not a function"#, false);
        let quoted = behind(&[(&[1], null.clone())], r#"{"error":"x[\"a\"] is not a function"}"#);
        assert!(quoted.is_some_and(|it| !it.escaped));
        assert!(behind(&[(&[1], null.clone())], &null.message).is_some_and(|it| it.escaped));
        assert!(behind(&[(&[1], null.clone())], "No such note").is_none());
        assert!(behind(&[(&[2], null.clone())], &null.message).is_none());
        assert!(behind(&[(&[1], thrown("KeyError", "'a b'", false))], "No note 'a b'").is_none());
    }

    #[test]
    fn a_masked_exception_is_laid_only_to_a_call_that_ran_alone() {
        let key = thrown("KeyError", "'tags'", true);
        assert!(behind(&[(&[1], key.clone())], "Error executing tool t").is_some());
        assert!(behind(&[(&[1, 2], key)], "Error executing tool t").is_none());
    }

    #[test]
    fn an_exception_that_wraps_another_has_it_as_its_cause() {
        let inner = thrown("ZeroDivisionError", "division by zero", false);
        let outer = thrown("ToolError", "Failed: division by zero", true);
        let found = behind(&[(&[1], inner), (&[1], outer)], "Failed: division by zero").unwrap();
        assert_eq!(
            (&*found.kind, &*found.cause.as_ref().unwrap().kind),
            ("ToolError", "ZeroDivisionError")
        );
    }
}
