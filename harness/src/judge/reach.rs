//! How far calls got into a server's tools. A tool that never succeeded has not been tested.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::{Conduct, Connection, Form, Message, Sent};
use crate::text::cut;
use crate::text::placeholder::{OUTSIDE, WORKSPACE};

/// How much of a refusal is kept. Secrets are hidden in it before it is cut any shorter.
const REFUSAL_LENGTH: usize = 2_000;
/// How many kinds of refusal are counted for one tool, and how many words tell them apart.
const KINDS_COUNTED: usize = 8;
const GIST_WORDS: usize = 12;

/// The valid calls of each listed tool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reach {
    tools: BTreeMap<String, ToolCalls>,
    pub conduct: Conduct,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolCalls {
    pub calls: Calls,
    /// The calls with each example of the configuration, by its position there.
    pub examples: BTreeMap<usize, Calls>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Calls {
    pub made: u64,
    /// Those with a result that is not marked as an error, whatever its words say.
    pub accepted: u64,
    pub succeeded: u64,
    refusals: Vec<Refusal>,
}

/// One kind of refusal.
#[derive(Clone, Debug)]
struct Refusal {
    /// What the first of them said.
    said: String,
    gist: String,
    count: u64,
}

impl Reach {
    /// Where no tool works, all tend to give the same reason, which would hide each one's own.
    pub(crate) fn of_revisions(parts: &[Self]) -> Self {
        let (working, failing): (Vec<_>, Vec<_>) =
            parts.iter().cloned().partition(|it| it.tools().any(|(_, calls)| calls.succeeded > 0));
        let mut whole = Self::default();
        working.into_iter().for_each(|part| whole.absorb(part));
        let explained = whole.tools().filter(|(_, calls)| calls.refusal().is_some());
        let explained: Vec<_> = explained.map(|(name, _)| name.to_owned()).collect();
        for mut part in failing {
            let own = part.tools.iter_mut().filter(|(name, _)| explained.contains(name));
            own.for_each(|(_, tried)| tried.calls.refusals.clear());
            whole.absorb(part);
        }
        whole
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&ToolCalls> {
        self.tools.get(name)
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = (&str, &Calls)> {
        self.tools.iter().map(|(name, tried)| (name.as_str(), &tried.calls))
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.conduct.absorb(other.conduct);
        for (name, tried) in other.tools {
            let own = self.tools.entry(name).or_default();
            own.calls.add(&tried.calls);
            for (position, calls) in &tried.examples {
                own.examples.entry(*position).or_default().add(calls);
            }
        }
    }

    pub(super) fn note_sent(&mut self, sent: &Sent, conn: &Connection) {
        self.conduct.note(sent, None);
        if !sent.input.is_retry() {
            self.count(sent, conn, || Calls { made: 1, ..Calls::default() });
        }
    }

    pub(super) fn note_reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection) {
        self.conduct.note(sent, Some(reply));
        self.count(sent, conn, || {
            let refusal = reply.tool_refusal().map(|it| cut(&it, REFUSAL_LENGTH));
            let is_accepted = !reply.is_refusal() && reply.input_required().is_none();
            let succeeded = u64::from(is_accepted && refusal.is_none());
            Calls {
                made: 0,
                accepted: is_accepted.into(),
                succeeded,
                refusals: Vec::from_iter(refusal.map(Refusal::new)),
            }
        });
    }

    fn count(&mut self, sent: &Sent, conn: &Connection, calls: impl FnOnce() -> Calls) {
        let Some(tool) = conn.called(&sent.input).filter(|_| sent.input.form == Form::Request)
        else {
            return;
        };
        let arguments = sent.input.params["arguments"].as_object();
        let examples = conn.declarations.tools.get(&tool.name).map_or(&[][..], |it| &it.examples);
        let example = examples.iter().position(|it| arguments.is_some_and(|sent| agree(it, sent)));
        // An example is the user's word that the call is valid, whatever the schema says.
        if !sent.is_legal() && example.is_none() {
            return;
        }
        let (tried, calls) = (self.tools.entry(tool.name.clone()).or_default(), calls());
        tried.calls.add(&calls);
        if let Some(position) = example {
            tried.examples.entry(position).or_default().add(&calls);
        }
    }
}

impl Calls {
    fn add(&mut self, other: &Self) {
        self.made += other.made;
        self.accepted += other.accepted;
        self.succeeded += other.succeeded;
        for new in &other.refusals {
            match self.refusals.iter().position(|known| known.gist == new.gist) {
                Some(known) => self.refusals[known].count += new.count,
                None if self.refusals.len() < KINDS_COUNTED => self.refusals.push(new.clone()),
                None => {}
            }
        }
    }

    /// The commonest, and of equally common ones the first.
    pub(crate) fn refusal(&self) -> Option<&str> {
        self.refusals.iter().rev().max_by_key(|kind| kind.count).map(|kind| kind.said.as_str())
    }
}

impl Refusal {
    /// Refusals are of one kind if they differ only in values, such as ids and quoted text.
    fn new(said: String) -> Self {
        let words = said.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ':']));
        let plain = words.filter(|word| word.chars().all(char::is_alphabetic));
        Self { gist: plain.take(GIST_WORDS).collect(), said, count: 1 }
    }
}

/// Whether `sent` is the example with its placeholders filled in.
fn agree(example: &Map<String, Value>, sent: &Map<String, Value>) -> bool {
    example.len() == sent.len()
        && example.iter().all(|(key, own)| sent.get(key).is_some_and(|it| values_agree(own, it)))
}

fn values_agree(example: &Value, sent: &Value) -> bool {
    match (example, sent) {
        (Value::Object(example), Value::Object(sent)) => agree(example, sent),
        (Value::Array(example), Value::Array(sent)) => {
            example.len() == sent.len()
                && example.iter().zip(sent).all(|(own, it)| values_agree(own, it))
        }
        (Value::String(text), Value::String(sent))
            if text.contains(WORKSPACE) || text.contains(OUTSIDE) =>
        {
            WildMatch::new(&text.replace(WORKSPACE, "*").replace(OUTSIDE, "*")).matches(sent)
        }
        _ => example == sent,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commonest_refusal_is_counted_without_its_values() {
        let mut calls = Calls::default();
        for said in ["Log in first.", "No project 'a'.", "No project p-17."] {
            calls.add(&Calls { refusals: vec![Refusal::new(said.into())], ..Calls::default() });
        }
        assert_eq!(calls.refusal(), Some("No project 'a'."));
    }

    #[test]
    fn a_revision_in_which_nothing_works_hides_no_reason() {
        let reach = |succeeded, said: &str, count| {
            let refusals = vec![Refusal { count, ..Refusal::new(said.into()) }];
            let calls = Calls { succeeded, refusals, ..Calls::default() };
            let tools = [("a".to_owned(), ToolCalls { calls, ..ToolCalls::default() })].into();
            Reach { tools, ..Reach::default() }
        };
        let parts = [reach(0, "Shake hands first.", 9), reach(1, "No such skill.", 1)];
        for (count, said) in [(1, "Shake hands first."), (2, "No such skill.")] {
            assert_eq!(Reach::of_revisions(&parts[..count]).tools["a"].calls.refusal(), Some(said));
        }
    }
}
