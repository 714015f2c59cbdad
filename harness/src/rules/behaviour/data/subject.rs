//! The tool that a probe is about, and what is known of it.

use super::text::ABRIDGING;
use crate::explore::Part;
use crate::probe::{Prepared, Recipe, Relations, Scenario, Witness};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;

const MOST_READERS: usize = 3;
const MOST_PROPERTIES: usize = 64;

pub(super) struct Subject<'a> {
    pub relations: &'a Relations,
    pub recipe: &'a Recipe,
    pub tool: &'a Tool,
}

impl<'a> Subject<'a> {
    pub(super) fn name(&self) -> &'a str {
        &self.tool.name
    }

    pub(super) fn scenario(&self, probe: &str) -> Scenario<'a> {
        self.relations.scenario(("data", probe, self.name()))
    }

    pub(super) fn witnesses(&self) -> &'a [Witness] {
        self.relations.witnesses(self.name())
    }

    /// The reader that is likeliest to give back all of its text.
    pub(super) fn fullest_witness(&self) -> Option<&'a Witness> {
        let showing = self.witnesses().iter().filter(|it| !it.shows.is_empty());
        showing.min_by_key(|it| has_word(&it.reader, ABRIDGING))
    }

    /// The readers of what it acts on, with those that are told no one thing first. A tool that
    /// fails to delete has no witness, so those of its creator count too.
    pub(super) fn readers(&self, with_lists: bool) -> Vec<&'a str> {
        let of_creator = self.recipe.creator().map_or(&[][..], |it| self.relations.witnesses(it));
        let mut readers = Vec::new();
        for Witness { reader, shows, loses } in of_creator.iter().chain(self.witnesses()) {
            if (*loses || !shows.is_empty()) && !readers.contains(&reader.as_str()) {
                readers.push(reader.as_str());
            }
        }
        readers.truncate(if with_lists { MOST_READERS } else { 1 });
        let is_list = |name: &&str| has_word(name, "list search find all");
        readers.sort_by_key(|name| !is_list(name));
        readers
    }

    /// The pointers to its arguments of some kind.
    pub(super) fn places(&self, is_wanted: fn(&Part) -> bool) -> impl Iterator<Item = &'a str> {
        self.recipe.slots().iter().filter(move |it| is_wanted(&it.part)).map(|it| &*it.pointer)
    }

    pub(super) fn replaces(&self) -> bool {
        self.places(|it| *it == Part::Needle).next().is_some()
    }

    pub(super) fn properties(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.tool.properties().take(MOST_PROPERTIES)
    }

    pub(super) fn is_optional(&self, name: &str) -> bool {
        !self.tool.requires(name)
    }

    /// The call with this value, if the schema then still accepts it.
    pub(super) fn fitted(
        &self,
        call: &Prepared,
        pointer: &str,
        value: impl Into<Value>,
    ) -> Option<Prepared> {
        let changed = call.with(pointer, value);
        self.tool.input_schema()?.accepts(&changed.call.arguments).then_some(changed)
    }
}
