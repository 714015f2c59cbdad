//! What a tool and each of its arguments seem to be for, for the probes that build on its calls.

use std::sync::Arc;

use serde_json::Value;

use super::label::{Kind, asks_for_new, words};
use super::role;
use super::subject::{Offer, Setting, Subject};
use crate::judge::Tool;
use crate::text::placeholder::WORKSPACE;
use crate::values::generate::WORDS;

/// In the name of an argument, these ask for text to look for.
const SEEKING: &[&str] =
    &["old", "find", "search", "query", "pattern", "keyword", "needle", "contain", "term"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Open,
    Create,
    Read,
    Change,
    Destroy,
}

/// What a string in the arguments stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// A path in the workspace. `is_output` if its name says that the call makes it.
    Path { is_output: bool },
    /// It names a thing that exists. The text says what kind, alike in every tool.
    Aim(String),
    /// It names the thing that the call makes, or gives it a new name.
    Name(String),
    /// Text to look for.
    Needle,
    /// Free text.
    Text,
    /// A choice, a format or a language.
    Other,
}

/// The guesses about one tool. They rest on names, so a rule needs more than them to fail a server.
pub(crate) struct Anatomy<'a>(Subject<'a>);

impl<'a> Anatomy<'a> {
    /// From this tool alone, which is all that the judge may have time for.
    pub(crate) fn of(tool: &'a Tool) -> Self {
        Self::within(tool, Arc::new(Setting::of(std::iter::once(tool))))
    }

    pub(crate) fn of_each(tools: &[&'a Tool]) -> Vec<Self> {
        let setting = Arc::new(Setting::of(tools.iter().copied()));
        tools.iter().map(|tool| Self::within(tool, Arc::clone(&setting))).collect()
    }

    fn within(tool: &'a Tool, setting: Arc<Setting>) -> Self {
        let offer = Offer { tool, is_limited: false, spares_data: true, examples: Vec::new() };
        Self(Subject::new(offer, setting))
    }

    /// A tool with `readOnlyHint` reads, whatever its name.
    pub(crate) fn role(&self) -> Role {
        match self.0.profile.role {
            role::Role::Open => Role::Open,
            role::Role::Create => Role::Create,
            role::Role::Read => Role::Read,
            role::Role::Change => Role::Change,
            role::Role::Destroy => Role::Destroy,
        }
    }

    /// Whether its role is more than the careful guess.
    pub(crate) fn has_verb(&self) -> bool {
        self.0.profile.has_verb
    }

    /// What it acts on: `task` for `add_tasks`. It may be empty.
    pub(crate) fn noun(&self) -> &str {
        &self.0.profile.noun
    }

    /// Whether the value fits the schema at `pointer`, and is safe to send there.
    pub(crate) fn admits(&self, pointer: &str, value: &Value) -> bool {
        self.0.admits(pointer, value)
    }

    /// What the place is for, given a `value` that it takes.
    pub(crate) fn part(&self, pointer: &str, value: &str) -> Part {
        let name = pointer.rsplit('/').find(|it| it.parse::<usize>().is_err()).unwrap_or_default();
        if value.starts_with(WORKSPACE) {
            return Part::Path { is_output: asks_for_new(name) };
        }
        let slot = self.0.slot(pointer);
        let kind = || format!("{} {}", slot.label.noun, slot.label.attribute);
        let is_made_up = WORDS.iter().any(|word| value.starts_with(word));
        let is_structured = value.starts_with(['{', '[', '<', '=']) || value.contains([',', '(']);
        match slot.label.kind {
            _ if slot.aims => Part::Aim(kind()),
            _ if !slot.options.is_empty() => Part::Other,
            Kind::Id | Kind::Name if slot.is_new || is_made_up => Part::Name(kind()),
            Kind::Name => Part::Text,
            Kind::Id | Kind::Path | Kind::Position => Part::Other,
            _ if words(name).iter().any(|word| SEEKING.contains(&word.as_str())) => {
                // A query in a language is more than text to look for.
                let is_plain = slot.label.kind == Kind::Text || !value.contains(' ');
                if is_plain { Part::Needle } else { Part::Other }
            }
            Kind::Text if !is_structured => Part::Text,
            Kind::Plain if is_made_up => Part::Text,
            Kind::Text | Kind::Plain => Part::Other,
        }
    }
}

/// The first words of a name or a text, in lower case and in the singular.
pub(crate) fn words_of(text: &str) -> Vec<String> {
    words(text)
}
