//! Arguments before they are bound to live values, so that they can be used again on other things.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::label::{Kind, Label};
use super::matching::{ALIKE, EXACT, HINTED, STRONG, Synonyms, matches};
use super::pool::Pool;
use super::role::Role;
use super::subject::{Slot, Subject};
use crate::spec::pointer;
use crate::text::placeholder::WORKSPACE;
use crate::values::generate::WORDS;
use crate::values::read;

const MOST_LEAVES: usize = 128;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Draft {
    pub literals: Value,
    /// The places whose literal gives way to something else.
    pub wishes: BTreeMap<String, Wish>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Wish {
    /// The likeliest thing with this label, after passing over `skip` others.
    Pooled { label: Label, skip: usize },
    /// The literal, made unlike any that was sent before.
    Fresh,
}

/// What to put in a place.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fill {
    Literal(Value),
    Wish(Wish),
    Absent,
}

/// Chooses the wishes of one tool's drafts.
#[derive(Clone, Copy)]
pub(super) struct Drafter<'a> {
    pub subject: &'a Subject<'a>,
    pub pool: &'a Pool,
    pub synonyms: &'a Synonyms,
}

/// The strings and numbers in some arguments.
pub(super) fn scalars(arguments: &Value) -> Vec<(String, &Value)> {
    let mut leaves = pointer::leaves(arguments, String::new());
    leaves.retain(|(_, value)| value.is_string() || value.is_number());
    leaves
}

pub(super) fn is_in_workspace(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(WORKSPACE))
}

pub(super) fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_made_up(value: &Value) -> bool {
    value.as_str().is_some_and(|text| WORDS.contains(&text))
}

impl Draft {
    pub(super) fn of(literals: Value) -> Self {
        Self { literals, wishes: BTreeMap::new() }
    }

    pub(super) fn put(&mut self, at: &str, fill: Fill) {
        self.wishes.retain(|pointer, _| !is_within(pointer, at));
        match fill {
            Fill::Literal(value) => read::set(&mut self.literals, at, value),
            Fill::Wish(wish) => drop(self.wishes.insert(at.to_owned(), wish)),
            Fill::Absent => drop(pointer::set(&mut self.literals, at, None)),
        }
    }

    pub(super) fn with(&self, at: &str, fill: Fill) -> Self {
        let mut draft = self.clone();
        draft.put(at, fill);
        draft
    }

    /// Takes over what `other` has at a place.
    pub(super) fn copy(&mut self, other: &Self, at: &str) {
        let Some(value) = other.literals.pointer(at) else { return };
        self.put(at, Fill::Literal(value.clone()));
        let wishes = other.wishes.iter().filter(|(pointer, _)| is_within(pointer, at));
        self.wishes.extend(wishes.map(|(pointer, wish)| (pointer.clone(), wish.clone())));
    }

    /// The members of `full` that it lacks.
    pub(super) fn lacks(&self, full: &Self) -> Vec<String> {
        let (mut lacking, mut pending) = (Vec::new(), vec![String::new()]);
        while let Some(at) = pending.pop().filter(|_| lacking.len() < MOST_LEAVES) {
            match (self.literals.pointer(&at), full.literals.pointer(&at)) {
                (None, Some(_)) if !at.ends_with("/0") => lacking.push(at),
                (Some(Value::Object(_)), Some(Value::Object(members))) => {
                    pending.extend(members.keys().rev().map(|name| pointer::child(&at, name)));
                }
                (Some(Value::Array(_)), Some(Value::Array(_))) => pending.push(format!("{at}/0")),
                _ => {}
            }
        }
        lacking
    }

    /// Itself with all that it lacks of `full`.
    pub(super) fn filled(&self, full: &Self) -> Self {
        let mut filled = self.clone();
        self.lacks(full).iter().for_each(|at| filled.copy(full, at));
        filled
    }

    pub(super) fn labels(&self) -> impl Iterator<Item = &Label> {
        self.wishes.values().filter_map(|wish| match wish {
            Wish::Pooled { label, .. } => Some(label),
            Wish::Fresh => None,
        })
    }

    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.literals.to_string(), &self.wishes).hash(&mut hasher);
        hasher.finish()
    }
}

impl Drafter<'_> {
    pub(super) fn matches(&self, slot: &Slot) -> Vec<(u8, Label)> {
        matches(self.pool, self.synonyms, self.subject, slot)
    }

    /// The likeliest draft with these literals.
    pub(super) fn draft(&self, literals: Value) -> Draft {
        let leaves = scalars(&literals);
        let has_file = leaves.iter().any(|(_, value)| is_in_workspace(value));
        let has_id = leaves.iter().any(|(at, _)| Label::at(at, "").kind == Kind::Id);
        let wishes = leaves.into_iter().take(MOST_LEAVES).filter_map(|(at, literal)| {
            let wish = self.wish(&at, literal, has_file, has_id)?;
            Some((at, wish))
        });
        Draft { wishes: wishes.collect(), literals }
    }

    fn wish(&self, at: &str, literal: &Value, has_file: bool, has_id: bool) -> Option<Wish> {
        let (slot, role) = (self.subject.slot(at), self.subject.profile.role);
        let (is_known, kind) = (slot.knows(literal), slot.label.kind);
        if !slot.options.is_empty() || kind == Kind::Text || is_in_workspace(literal) {
            return None;
        }
        let least = match kind {
            _ if slot.is_new => None,
            // The pool cannot tell which file a position is in.
            Kind::Position => (!has_file).then_some(EXACT),
            // What is inside one of our samples is better known than anything from a reply.
            _ if is_known && ((has_file || has_id) && kind != Kind::Id || !slot.aims) => None,
            _ if is_known => Some(STRONG),
            Kind::Id if slot.aims => Some(0),
            // A setter gets a name of its own, and not that of some other kind of thing.
            // An unrelated id is tried only after a refusal, since it ties the call to its source.
            Kind::Name if slot.aims && is_made_up(literal) && role != Role::Change => Some(ALIKE),
            _ if slot.aims => Some(HINTED),
            Kind::Plain if role > Role::Create && literal.is_string() => Some(STRONG),
            _ => None,
        };
        let is_good = |(score, label): &(u8, Label)| {
            let is_chosen = || self.pool.shelf(label).is_some_and(|it| it.is_chosen);
            least.is_some_and(|least| *score >= least)
                && (slot.aims || kind == Kind::Position || is_made_up(literal) || is_chosen())
                && self.may_fit(at, label)
        };
        if let Some((_, label)) = least.and_then(|_| self.matches(&slot).into_iter().find(is_good))
        {
            return Some(Wish::Pooled { label, skip: 0 });
        }
        // A name of our own tells later calls what this one made, and cannot clash.
        let is_key = slot.is_new && !is_known && slot.label.is_key();
        let names = slot.is_new || role <= Role::Create || slot.aims && role == Role::Change;
        (is_key || names && is_made_up(literal)).then_some(Wish::Fresh)
    }

    fn may_fit(&self, at: &str, label: &Label) -> bool {
        let mut things = self.pool.labelled(label).take(3).peekable();
        things.peek().is_none() || things.any(|(_, thing)| self.fitted(at, &thing.value).is_some())
    }

    /// The value as this place takes it, which may be as text where the reply had a number.
    pub(super) fn fitted(&self, at: &str, value: &Value) -> Option<Value> {
        let other = match value {
            Value::String(text) => text.parse::<u64>().ok().map(Value::from),
            _ => Some(value.to_string().into()),
        };
        std::iter::once(value.clone()).chain(other).find(|it| self.subject.admits(at, it))
    }

    /// Whether the draft has an id there that was matched by its name.
    pub(super) fn is_sure(&self, draft: &Draft, at: &str) -> bool {
        let Some(Wish::Pooled { label, .. }) = draft.wishes.get(at) else { return false };
        let matches = self.matches(&self.subject.slot(at));
        label.kind == Kind::Id && matches.iter().any(|it| it.0 >= STRONG && it.1 == *label)
    }

    /// What else could stand at a place, the likeliest first.
    pub(super) fn alternatives(&self, draft: &Draft, at: &str) -> Vec<Fill> {
        let (slot, wish) = (self.subject.slot(at), draft.wishes.get(at));
        let Some(literal) = draft.literals.pointer(at) else { return Vec::new() };
        let pooled = |label, skip| Fill::Wish(Wish::Pooled { label, skip });
        let mut fills = Vec::new();
        if let Value::Bool(old) = literal {
            return vec![Fill::Literal((!old).into())];
        }
        let is_open = slot.options.is_empty() && (literal.is_string() || literal.is_number());
        let mut labels = if is_open { self.matches(&slot) } else { Vec::new() };
        labels.retain(|(_, label)| self.may_fit(at, label));
        let (good, poor): (Vec<_>, Vec<_>) =
            labels.into_iter().partition(|it| it.0 >= HINTED || slot.label.kind == Kind::Id);
        if let Some(Wish::Pooled { label, skip }) = wish {
            fills.push(pooled(label.clone(), skip + 1));
        } else if slot.is_new && is_open {
            fills.push(Fill::Wish(Wish::Fresh));
        }
        fills.extend(good.into_iter().map(|(_, label)| pooled(label, 0)));
        let values = slot.options.iter().chain(slot.candidates.iter().map(|it| &it.value));
        fills.extend(values.cloned().map(Fill::Literal));
        let early = fills.len().min(3);
        fills.splice(early..early, poor.into_iter().take(2).map(|(_, label)| pooled(label, 0)));
        fills.push(Fill::Literal(literal.clone()));
        let current = wish.cloned().map_or_else(|| Fill::Literal(literal.clone()), Fill::Wish);
        let mut distinct = Vec::new();
        for fill in fills {
            if fill != current && !distinct.contains(&fill) {
                distinct.push(fill);
            }
        }
        distinct
    }

    /// The noun of a thing that the draft needs, and of which nothing is known yet.
    pub(super) fn awaited(&self, draft: &Draft) -> Option<String> {
        scalars(&draft.literals).into_iter().take(MOST_LEAVES).find_map(|(at, literal)| {
            let slot = self.subject.slot(&at);
            let is_open = slot.aims && !slot.knows(literal) && !is_in_workspace(literal);
            // What was there before will do, but only once nothing of our own is to come.
            let prefers_own =
                self.subject.offer.spares_data && self.subject.profile.role != Role::Read;
            let is_ours = |label| self.pool.labelled(label).any(|(_, thing)| thing.is_own);
            let matches = if is_open { self.matches(&slot) } else { Vec::new() };
            let is_met = matches
                .iter()
                .any(|(score, label)| *score >= STRONG && (!prefers_own || is_ours(label)));
            (is_open && !is_met).then(|| slot.label.noun.clone())
        })
    }
}
