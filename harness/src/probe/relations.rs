//! Which tools show what another tool has done.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use indexmap::IndexMap;

use super::recipe::{Recipe, Recipes};
use super::scenario::Scenario;
use crate::explore::Role;

/// The tools that work and may be called freely, and how they belong together.
#[derive(Default)]
pub(crate) struct Relations {
    pub(super) recipes: Recipes,
    pub(super) witnesses: IndexMap<String, Vec<Witness>>,
    pub(super) seed: u64,
}

/// A reader through which the work of a tool can be seen.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    pub reader: String,
    /// The places in the tool's arguments whose text it gave back.
    pub shows: Vec<String>,
    /// Whether it stopped showing a mark of the set-up.
    pub loses: bool,
}

impl Relations {
    /// In the order in which they first worked, so creators come early.
    pub(crate) fn tools(&self) -> impl Iterator<Item = &Recipe> {
        self.recipes.values()
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Recipe> {
        self.recipes.get(name)
    }

    /// The readers that were seen to show what `tool` does. Those that show the most come first.
    pub(crate) fn witnesses(&self, tool: &str) -> &[Witness] {
        self.witnesses.get(tool).map_or(&[], Vec::as_slice)
    }

    /// The other readers that may be about the same things as `tool`, the likeliest first.
    pub(crate) fn candidates(&self, tool: &str) -> Vec<&Recipe> {
        let Some(own) = self.tool(tool) else { return Vec::new() };
        let kinds: BTreeSet<_> =
            own.steps.iter().flat_map(|it| &it.slots).filter_map(|it| it.kind.as_ref()).collect();
        let is_shared = |other: &str| other == tool || own.set_up().any(|it| it == other);
        let closeness = |reader: &Recipe| {
            let mut named = reader.slots().iter().filter_map(|it| it.kind.as_ref()).peekable();
            let is_free = named.peek().is_none();
            let is_tied = named.any(|it| kinds.contains(it)) || reader.set_up().any(is_shared);
            let shares_noun = !own.noun.is_empty() && reader.noun == own.noun;
            let rank = (is_tied || shares_noun, self.has_proved(reader), is_tied, shares_noun);
            (is_tied || is_free).then_some(rank)
        };
        let readers = self.tools().filter(|it| it.role == Role::Read && it.tool != tool);
        let mut ranked: Vec<_> = readers.filter_map(|it| Some((closeness(it)?, it))).collect();
        ranked.sort_by_key(|(closeness, _)| Reverse(*closeness));
        ranked.into_iter().map(|(_, reader)| reader).collect()
    }

    /// A scenario whose marks follow from the seed and `name`, which no other scenario may have.
    pub(crate) fn scenario(&self, name: impl Hash) -> Scenario<'_> {
        let salt = BuildHasherDefault::<DefaultHasher>::default().hash_one((self.seed, name));
        Scenario::new(&self.recipes, salt)
    }

    pub(super) fn has_proved(&self, reader: &Recipe) -> bool {
        let mut all = self.witnesses.values().flatten();
        all.any(|it| it.reader == reader.tool && !it.shows.is_empty())
    }
}
