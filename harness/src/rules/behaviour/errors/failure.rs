//! One call and its reply, as the rules about errors read them.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Arc;

use memchr::memmem;
use serde_json::Value;

use crate::judge::{Exception, Input, Rule, Tool, Verdicts};
use crate::rules::behaviour::purpose::Purpose;
use crate::spec::pointer::strings;
use crate::text::json_escaped;

/// How many requests and results are kept, and the longest.
const MEMORY: usize = 256;
const LONGEST_KEPT: usize = 8 << 10;
/// What JavaScript makes of a value that should have been formatted.
const UNFORMATTED_WORDS: [&str; 3] = ["[object Object]", "[object Promise]", "undefined"];

pub(super) struct Case<'a> {
    pub tool: &'a Tool,
    pub input: &'a Input,
    /// Whether the reply is an error or has `isError`.
    pub is_flagged: bool,
    pub thrown: Option<&'a Exception>,
    pub known: &'a Known,
    /// Most replies are cleared without it.
    purpose: OnceCell<Purpose>,
}

/// A violation that waits for the call's effects, which may excuse it.
#[derive(Debug)]
pub(super) struct Fault {
    pub rule: &'static Rule,
    pub message: String,
    pub place: String,
    pub fails: bool,
}

/// Text that the server was sent or has shown as data. Finding it in an error proves nothing.
#[derive(Default)]
pub(super) struct Known {
    recent: VecDeque<Arc<[u8]>>,
    /// A store may give these back at any later time.
    sent_words: [bool; UNFORMATTED_WORDS.len()],
}

impl<'a> Case<'a> {
    pub(super) fn new(
        tool: &'a Tool,
        input: &'a Input,
        is_flagged: bool,
        thrown: Option<&'a Exception>,
        known: &'a Known,
    ) -> Self {
        Self { tool, input, is_flagged, thrown, known, purpose: OnceCell::new() }
    }

    pub(super) fn purpose(&self) -> &Purpose {
        self.purpose.get_or_init(|| Purpose::of(self.tool))
    }

    pub(super) fn arguments(&self) -> &Value {
        &self.input.params["arguments"]
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        strings(self.arguments())
    }

    /// A warning, whose message goes on after the tool's name.
    pub(super) fn fault(&self, rule: &'static Rule, what: String) -> Fault {
        let message = format!("`{}` {what}", crate::text::brief(&self.tool.name));
        Fault { rule, message, place: String::new(), fails: false }
    }
}

impl Fault {
    pub(super) fn record(self, verdicts: &mut Verdicts) {
        verdicts.broke(self.rule, self.message).fails_if(self.fails).place(self.place);
    }
}

impl Known {
    pub(super) fn add_sent(&mut self, line: &Arc<[u8]>) {
        for (was_sent, word) in self.sent_words.iter_mut().zip(UNFORMATTED_WORDS) {
            *was_sent |= memmem::find(line, word.as_bytes()).is_some();
        }
        if line.len() <= LONGEST_KEPT {
            self.add(Arc::clone(line));
        }
    }

    pub(super) fn add_shown(&mut self, text: &str) {
        self.add(text.as_bytes()[..text.len().min(LONGEST_KEPT)].into());
    }

    pub(super) fn has(&self, text: &str) -> bool {
        let escaped = json_escaped(text);
        let spellings = [text, &escaped].map(memmem::Finder::new);
        self.recent.iter().any(|known| spellings.iter().any(|it| it.find(known).is_some()))
    }

    pub(super) fn unsent_words(&self) -> impl Iterator<Item = &'static str> {
        UNFORMATTED_WORDS.into_iter().zip(self.sent_words).filter(|it| !it.1).map(|it| it.0)
    }

    fn add(&mut self, text: Arc<[u8]>) {
        self.recent.truncate(MEMORY);
        self.recent.push_front(text);
    }
}
