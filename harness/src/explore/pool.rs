//! The values that calls have shown to exist, and what is known of each.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;

use serde_json::Value;

use super::call::CallId;
use super::label::{Kind, Label};
use super::trail::Trail;
use crate::text::text_of;

pub(super) const MOST_THINGS: usize = 8192;
const MOST_LABELS: usize = 16384;
const PER_LABEL: usize = 16;
const PER_NOUN: usize = 12;
const RECENT_LABELS: usize = 12;

/// Later things have higher ones.
pub(super) type ThingId = usize;

#[derive(Debug, Default)]
pub(super) struct Thing {
    pub value: Value,
    pub labels: Vec<Label>,
    /// The tool that made or showed it, unless it is only a literal that was sent.
    pub tool: Option<String>,
    /// `None` if the client chose it.
    pub origin: Option<Origin>,
    /// The calls that made it and changed it.
    pub trail: Trail,
    pub changes: usize,
    /// The calls that changed what belongs to it.
    pub inner: Trail,
    /// What it belongs to, as a task does to its project.
    pub with: Vec<ThingId>,
    /// This run created it.
    pub is_own: bool,
    /// It is a number that may be only a count, until a reader shows it with one of these texts.
    pub awaited_proof: Option<Vec<String>>,
    /// It stood in a list of what something else holds.
    pub is_part: bool,
    /// It was deleted, closed or renamed.
    pub is_ended: bool,
}

impl Thing {
    pub(super) fn is_surely_own(&self) -> bool {
        self.is_own && self.awaited_proof.is_none()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub call: CallId,
    pub pointer: String,
    pub span: Option<Range<usize>>,
}

/// What is known of a label. It outlasts the things, and the process.
#[derive(Debug, Default)]
pub(super) struct Shelf {
    things: Vec<ThingId>,
    /// The tool to call for another, and whether it creates one or only shows one.
    pub supplier: Option<(usize, bool)>,
    /// Whether the client chose such a value.
    pub is_chosen: bool,
}

#[derive(Default)]
pub(super) struct Pool {
    things: BTreeMap<ThingId, Thing>,
    next: ThingId,
    by_text: HashMap<String, Vec<ThingId>>,
    shelves: HashMap<Label, Shelf>,
    by_noun: HashMap<String, Vec<Label>>,
    /// The labels of the latest ids and names, for an argument whose own name matches nothing.
    recent: VecDeque<Label>,
}

/// Whether equal values are likely to be the same thing, as project 1 and issue 1 are not.
pub(super) fn is_distinctive(text: &str) -> bool {
    text.len() > 3 && text.parse::<f64>().is_err()
}

impl Pool {
    pub(super) fn get(&self, id: ThingId) -> Option<&Thing> {
        self.things.get(&id)
    }

    pub(super) fn get_mut(&mut self, id: ThingId) -> Option<&mut Thing> {
        self.things.get_mut(&id)
    }

    /// The id that the next thing will get.
    pub(super) fn mark(&self) -> ThingId {
        self.next
    }

    pub(super) fn len(&self) -> usize {
        self.things.len()
    }

    /// Newest first.
    pub(super) fn equal_to(&self, value: &Value) -> impl Iterator<Item = (ThingId, &Thing)> {
        self.each(self.by_text.get(&text_of(value)))
    }

    /// Newest first.
    pub(super) fn labelled(&self, label: &Label) -> impl Iterator<Item = (ThingId, &Thing)> {
        self.each(self.shelves.get(label).map(|shelf| &shelf.things))
    }

    fn each<'p>(
        &'p self,
        ids: Option<&'p Vec<ThingId>>,
    ) -> impl Iterator<Item = (ThingId, &'p Thing)> + use<'p> {
        ids.into_iter().flatten().rev().filter_map(|id| Some((*id, self.things.get(id)?)))
    }

    pub(super) fn shelf(&self, label: &Label) -> Option<&Shelf> {
        self.shelves.get(label)
    }

    pub(super) fn labels_of(&self, noun: &str) -> &[Label] {
        self.by_noun.get(noun).map_or(&[], Vec::as_slice)
    }

    pub(super) fn recent_labels(&self) -> impl Iterator<Item = &Label> {
        self.recent.iter()
    }

    pub(super) fn are_related(&self, one: ThingId, other: ThingId) -> bool {
        let holds = |a, b| self.get(a).is_some_and(|thing| thing.with.contains(&b));
        holds(one, other) || holds(other, one)
    }

    /// Whether it has ended, or what it belongs to has.
    pub(super) fn is_gone(&self, thing: &Thing) -> bool {
        thing.is_ended || thing.with.iter().any(|id| self.get(*id).is_some_and(|it| it.is_ended))
    }

    pub(super) fn insert(&mut self, thing: Thing) -> ThingId {
        if self.len() >= MOST_THINGS {
            self.forget_oldest();
        }
        let id = self.next;
        self.next += 1;
        let equal = self.by_text.entry(text_of(&thing.value)).or_default();
        equal.push(id);
        self.things.insert(id, thing);
        id
    }

    /// Files a thing under a label, which `supplier` has just shown that it can supply.
    pub(super) fn file(&mut self, id: ThingId, label: &Label, supplier: Option<(usize, bool)>) {
        let Some(thing) = self.things.get_mut(&id) else { return };
        if !self.shelves.contains_key(label) {
            let labels = self.labels_of(&label.noun).len();
            if self.shelves.len() >= MOST_LABELS || labels >= PER_NOUN && !label.is_key() {
                return;
            }
            self.by_noun.entry(label.noun.clone()).or_default().push(label.clone());
            self.shelves.insert(label.clone(), Shelf::default());
            return self.file(id, label, supplier);
        }
        let Some(shelf) = self.shelves.get_mut(label) else { return };
        shelf.is_chosen |= thing.origin.is_none();
        if supplier.map(|it| it.1) > shelf.supplier.map(|it| it.1) {
            shelf.supplier = supplier;
        }
        if thing.labels.contains(label) || thing.labels.len() >= PER_NOUN {
            return;
        }
        thing.labels.push(label.clone());
        if label.kind == Kind::Id || label.kind == Kind::Name && thing.origin.is_none() {
            self.recent.retain(|other| other != label);
            self.recent.push_front(label.clone());
            self.recent.truncate(RECENT_LABELS);
        }
        shelf.things.push(id);
        if shelf.things.len() > PER_LABEL {
            // A long listing must not push out what this run made.
            let is_spare = |id| self.things.get(id).is_none_or(|it| !it.is_own || it.is_ended);
            let spare = shelf.things[..PER_LABEL].iter().position(is_spare);
            shelf.things.remove(spare.unwrap_or_default());
        }
    }

    pub(super) fn forget_oldest(&mut self) -> bool {
        let Some((id, thing)) = self.things.pop_first() else { return false };
        let text = text_of(&thing.value);
        let equal = self.by_text.entry(text.clone()).or_default();
        equal.retain(|other| *other != id);
        if equal.is_empty() {
            self.by_text.remove(&text);
        }
        true
    }

    pub(super) fn forget_things(&mut self) {
        self.things.clear();
        self.by_text.clear();
    }
}
