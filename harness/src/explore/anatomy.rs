//! What a tool and each of its arguments seem to be for, for the probes that build on its calls.

use std::sync::Arc;

use serde_json::Value;

use super::label::{Kind, asks_for_new, words};
use super::role::Role;
use super::subject::{Setting, Subject};
use crate::judge::Tool;
use crate::text::placeholder::WORKSPACE;
use crate::values::generate::WORDS;

const REMARKS: &[&str] = &["tag", "label", "note", "comment", "observation"];
const MOST_FURTHER: usize = 4;
/// In the name of an argument, these ask for text to look for.
const SEEKING: &[&str] =
    &["old", "find", "search", "query", "pattern", "keyword", "needle", "contain", "term"];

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
        Self(Subject::alone(tool))
    }

    pub(crate) fn of_each(tools: &[&'a Tool]) -> Vec<Self> {
        let setting = Arc::new(Setting::of(tools.iter().copied()));
        tools.iter().map(|tool| Self(Subject::within(tool, Arc::clone(&setting)))).collect()
    }

    /// A tool with `readOnlyHint` reads, whatever its name.
    pub(crate) fn role(&self) -> Role {
        self.0.profile.role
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

    /// The places for free text among the arguments that are not `given`.
    pub(crate) fn further_texts(&self, given: &Value) -> Vec<String> {
        let names =
            super::subject::arguments(self.0.offer.tool).filter(|it| given.get(it).is_none());
        let place = |name| {
            let at = crate::spec::pointer::child("", name);
            let is_text = matches!(self.0.slot(&at).label.kind, Kind::Text | Kind::Name)
                || words(name).last().is_some_and(|it| REMARKS.contains(&it.as_str()));
            let fits = |at: &String| {
                let is_free = matches!(self.part(at, WORDS[0]), Part::Text | Part::Name(_));
                is_free && self.admits(at, &WORDS[0].into())
            };
            [format!("{at}/0"), at].into_iter().rev().filter(|_| is_text).find(fits)
        };
        names.filter_map(place).take(MOST_FURTHER).collect()
    }

    /// What the place is for, given a `value` that it takes.
    pub(crate) fn part(&self, pointer: &str, value: &str) -> Part {
        let name = pointer.rsplit('/').find(|it| it.parse::<usize>().is_err()).unwrap_or_default();
        if value.starts_with(WORKSPACE) {
            return Part::Path { is_output: asks_for_new(name) };
        }
        let slot = self.0.slot(pointer);
        let kind = || format!("{} {}", slot.label.noun, slot.label.attribute);
        let is_made_up = WORDS.iter().any(|word| value.starts_with(word))
            || crate::values::marks::marks_in(value).next().is_some();
        let is_structured = value.starts_with(['{', '[', '<', '=']) || value.contains([',', '(']);
        match slot.label.kind {
            _ if slot.aims => Part::Aim(kind()),
            _ if !slot.options.is_empty() => Part::Other,
            Kind::Id | Kind::Name if slot.is_new => Part::Name(kind()),
            Kind::Id if is_made_up => Part::Name(kind()),
            Kind::Name => Part::Text,
            Kind::Id | Kind::Path | Kind::Position => Part::Other,
            _ if words(name).iter().any(|word| SEEKING.contains(&word.as_str())) => {
                // A query in a language is more than text to look for.
                let is_plain = slot.label.kind == Kind::Text || is_made_up || !value.contains(' ');
                if is_plain { Part::Needle } else { Part::Other }
            }
            Kind::Text if is_made_up || !is_structured => Part::Text,
            Kind::Plain if is_made_up => Part::Text,
            Kind::Text | Kind::Plain => Part::Other,
        }
    }
}
