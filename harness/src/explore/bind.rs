//! Turns a draft into a call on live things. Every call that the explorer makes up passes through
//! here, and so through `spare`.

use std::cmp::Reverse;

use serde_json::Value;

use super::call::{Call, Link};
use super::draft::{Draft, Drafter, Wish};
use super::label::{Kind, Label, words};
use super::pool::{Thing, ThingId};
use super::role::Role;
use crate::spec::pointer;
use crate::values::generate::WORDS;
use crate::values::nested;

/// Text this long is still nobody's when only its end is changed.
pub(super) const UNGUESSABLE: usize = 24;
/// Far from the ids that a server counts out.
const FIRST_NUMBER: u64 = 900_000_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Bound {
    pub call: Call,
    pub things: Vec<(String, ThingId)>,
    /// The places that hold a name which was made up for this call.
    pub fresh: Vec<String>,
}

#[derive(Debug)]
pub(super) enum Unbound {
    /// The pool has no such thing.
    Lacking,
    /// It would have been aimed at real data, by the argument of this name.
    Spared(String),
}

pub(super) struct Binder<'a> {
    pub drafter: Drafter<'a>,
    /// Counts the names that have been made up.
    pub serial: &'a mut u64,
    /// Things from this one on come first, even if they have ended.
    pub focus: Option<ThingId>,
}

/// The link to the reply that a thing came from, if it came from one.
pub(super) fn link(at: &str, thing: &Thing) -> Option<Link> {
    let origin = thing.origin.as_ref()?;
    let source = match &origin.span {
        None => origin.pointer.clone(),
        Some(span) => {
            let text = nested::get(&thing.trail.event(origin.call)?.reply.value, &origin.pointer)?;
            nested::inside_text(&origin.pointer, text.as_str()?, span.clone())?
        }
    };
    Some(Link { pointer: at.to_owned(), span: None, from: origin.call, source })
}

impl Binder<'_> {
    pub(super) fn bind(&mut self, draft: &Draft) -> Result<Bound, Unbound> {
        let Drafter { subject, pool, .. } = self.drafter;
        let call = Call::new(subject.name(), draft.literals.clone());
        let mut bound = Bound { call, ..Bound::default() };
        // A task knows its project, so the deepest id is chosen first and the rest follow it.
        let mut wishes = Vec::from_iter(&draft.wishes);
        wishes.sort_by_cached_key(|(_, wish)| match wish {
            Wish::Pooled { label, skip } => {
                let depth = pool.labelled(label).next().map(|(_, thing)| thing.with.len());
                Reverse((*skip > 0, label.kind == Kind::Id, depth))
            }
            Wish::Fresh => Reverse((false, false, None)),
        });
        for (at, wish) in wishes {
            let is_met = match wish {
                Wish::Pooled { label, skip } => self.take(&mut bound, at, label, *skip),
                Wish::Fresh => self.freshen(&mut bound, at, true),
            };
            if !is_met && matches!(wish, Wish::Pooled { skip: 1.., .. }) {
                return Err(Unbound::Lacking);
            }
        }
        if subject.offer.spares_data && subject.profile.role != Role::Read {
            self.spare(&mut bound)?;
        } else if subject.offer.spares_data && !subject.offer.tool.is_read_only() {
            self.narrow(&mut bound, false)?;
        }
        let links = bound.things.iter().filter_map(|(at, id)| link(at, pool.get(*id)?));
        bound.call.links = links.collect();
        Ok(bound)
    }

    pub(super) fn take(&self, bound: &mut Bound, at: &str, label: &Label, skip: usize) -> bool {
        let Drafter { subject, pool, .. } = self.drafter;
        let slot = subject.slot(at);
        let chosen = || bound.things.iter().map(|it| it.1);
        let mut things: Vec<_> = pool.labelled(label).collect();
        let is_related = |id: ThingId| chosen().any(|other| pool.are_related(id, other));
        let is_placed =
            |id| label.kind != Kind::Position || bound.things.is_empty() || is_related(id);
        things.retain(|(id, thing)| is_placed(*id) && self.may_use(bound, &slot, thing));
        let wants_parts = label.kind == Kind::Id && subject.has_position();
        things.sort_by_cached_key(|(id, thing)| {
            let is_in_focus = self.focus.is_some_and(|first| *id >= first);
            let related = chosen().filter(|other| pool.are_related(*id, *other)).count();
            let is_unused = chosen().all(|other| other != *id);
            // `update_chart` wants the shape that `add_chart` made, in a deck that has slides.
            let makers = words(thing.tool.as_deref().unwrap_or_default());
            let is_kin = label.kind == Kind::Position
                && subject.profile.nouns.iter().any(|it| makers.contains(it));
            let parts = if wants_parts { thing.changes } else { 0 };
            let is_live = !pool.is_gone(thing);
            Reverse((
                is_unused,
                related > 0,
                is_in_focus,
                is_live,
                is_kin,
                related,
                thing.is_own,
                parts,
                *id,
            ))
        });
        let fitted = |(id, thing): (_, &Thing)| Some((id, self.drafter.fitted(at, &thing.value)?));
        let Some((id, value)) = things.into_iter().filter_map(fitted).nth(skip) else {
            return false;
        };
        pointer::set(&mut bound.call.arguments, at, Some(value));
        bound.things.push((at.to_owned(), id));
        true
    }

    /// Makes the literal unlike any other. Changing only its end is a `gamble`, since that may
    /// give the name of something real.
    pub(super) fn freshen(&mut self, bound: &mut Bound, at: &str, gamble: bool) -> bool {
        let subject = self.drafter.subject;
        let gamble = gamble && !subject.offer.spares_data;
        *self.serial += 1;
        let (serial, letters) = (*self.serial, letters(*self.serial));
        let choices: Vec<Value> = match bound.call.arguments.pointer(at) {
            Some(Value::String(text)) => {
                let text = if text.is_empty() { WORDS[0] } else { text };
                let has_ending = text.rsplit('/').next().is_some_and(|name| name.contains('.'));
                let end = text.rfind('.').filter(|_| has_ending).unwrap_or(text.len());
                let (stem, ending) = text.split_at(end);
                let tails =
                    [letters.clone(), letters.to_uppercase(), format!("{:04}", serial % 10_000)];
                let longer = tails.iter().map(|tail| format!("{stem}{tail}{ending}"));
                let as_long = tails.iter().rev().filter_map(|tail| {
                    let kept = stem.get(..stem.len().saturating_sub(tail.len()))?;
                    let tail = &tail[tail.len() - (stem.len() - kept.len())..];
                    Some(format!("{kept}{tail}{ending}"))
                });
                let mut all: Vec<_> = longer.map(Value::from).collect();
                let place =
                    if text.len() >= UNGUESSABLE && !text.contains(' ') { 0 } else { all.len() };
                let is_safe = gamble || text.len() >= UNGUESSABLE;
                all.splice(
                    place..place,
                    as_long.filter(|_| is_safe && !text.contains('/')).map(Value::from),
                );
                all
            }
            Some(Value::Number(_)) => {
                let small = gamble.then_some(2 + serial % 97);
                std::iter::once(FIRST_NUMBER + serial).chain(small).map(Value::from).collect()
            }
            _ => Vec::new(),
        };
        let Some(value) = choices.into_iter().find(|it| subject.admits(at, it)) else {
            return false;
        };
        pointer::set(&mut bound.call.arguments, at, Some(value));
        bound.fresh.push(at.to_owned());
        true
    }
}

/// The number in consonants, which spell no word.
fn letters(mut number: u64) -> String {
    const DIGITS: &[u8] = b"bcdfghjkmnpqrtvwxz";
    let mut text = String::new();
    while number > 0 || text.len() < 3 {
        text.push(DIGITS[(number % DIGITS.len() as u64) as usize].into());
        number /= DIGITS.len() as u64;
    }
    text
}
