//! The changes that might turn a refused draft into one that works.

use serde_json::{Value, json};

use super::draft::{Draft, Drafter, Fill, Wish, is_within, scalars};
use super::label::{Kind, Label, words};
use crate::spec::pointer;
use crate::values::generate::WORDS;
use crate::values::read::Hint;

pub(super) const MOST_PLACES: usize = 16;
const DEEPEST_ALTERNATIVE: usize = 6;

/// A draft that drew a refusal of a new kind, and so may be a step nearer to a success.
pub(super) struct Lead {
    pub draft: Draft,
    pub refusal: String,
    pub hints: Vec<Hint>,
}

fn pointer_of(hint: &Hint) -> &str {
    let (Hint::Try { pointer, .. }
    | Hint::Missing { pointer }
    | Hint::Unwanted { pointer }
    | Hint::Blames { pointer }
    | Hint::Exists { pointer }) = hint;
    pointer
}

/// Whether the new refusal is about a value that was changed though nothing was said against it.
pub(super) fn is_setback(old: &Lead, new: &Lead) -> bool {
    let blames = |lead: &Lead, at: &str| lead.hints.iter().any(|it| is_within(pointer_of(it), at));
    scalars(&old.draft.literals).into_iter().any(|(at, value)| {
        let wish = old.draft.wishes.get(&at);
        let is_changed =
            new.draft.literals.pointer(&at) != Some(value) || new.draft.wishes.get(&at) != wish;
        let label = |wish: Option<&Wish>| match wish {
            Some(Wish::Pooled { label, .. }) => Some(label.clone()),
            _ => None,
        };
        // An id that was matched by its very name is right more often than a refusal is clear.
        let was_sure =
            label(wish).is_some_and(|it| it.kind == Kind::Id && it == Label::at(&at, &it.noun));
        was_sure && label(wish) != label(new.draft.wishes.get(&at))
            || is_changed && !blames(old, &at) && blames(new, &at)
    })
}

/// First all the hints together, then each alone, with ever less likely values.
pub(super) fn hinted(drafter: Drafter, lead: &Lead, full: &Draft) -> Vec<Draft> {
    let mut base = lead.draft.clone();
    let mut choices: Vec<(&str, Vec<Fill>)> = Vec::new();
    for hint in lead.hints.iter().take(MOST_PLACES) {
        let at = pointer_of(hint);
        let fills = match hint {
            Hint::Try { values, .. } => values.iter().cloned().map(Fill::Literal).collect(),
            Hint::Missing { .. } if full.literals.pointer(at).is_some() => {
                base.copy(full, at);
                continue;
            }
            Hint::Missing { .. } => {
                let slot = drafter.subject.slot(at);
                let guess = slot.candidates.first().map_or(json!(WORDS[0]), |it| it.value.clone());
                let whole = drafter.draft(base.with(at, Fill::Literal(guess)).literals);
                base.copy(&whole, at);
                continue;
            }
            Hint::Unwanted { .. } => vec![Fill::Absent],
            Hint::Exists { .. } => vec![Fill::Wish(Wish::Fresh)],
            Hint::Blames { .. } => {
                let mut fills = drafter.alternatives(&lead.draft, at);
                if drafter.is_sure(&lead.draft, at) {
                    fills.retain(|fill| matches!(fill, Fill::Wish(_)));
                    fills.truncate(2);
                }
                fills
            }
        };
        choices.push((at, fills));
    }
    let mut drafts = vec![base.clone()];
    for rank in 0..DEEPEST_ALTERNATIVE {
        let fills = choices.iter().filter_map(|(at, fills)| Some((*at, fills.get(rank)?.clone())));
        let alone: Vec<_> = fills.clone().map(|(at, fill)| base.with(at, fill)).collect();
        drafts.push(fills.fold(base.clone(), |draft, (at, fill)| draft.with(at, fill)));
        drafts.extend(alone);
    }
    drafts
}

/// Changes to a lead that nothing asked for, those to the most doubtful places first.
pub(super) fn guessed(drafter: Drafter, lead: &Lead, full: &Draft) -> Vec<Draft> {
    let (draft, said) = (&lead.draft, words(&lead.refusal));
    let members = draft.literals.as_object().into_iter().flatten();
    let wholes = members.filter(|it| it.1.is_object() || it.1.is_array());
    let leaves = pointer::leaves(&draft.literals, String::new()).into_iter().map(|it| it.0);
    let places = leaves.take(MOST_PLACES).chain(wholes.map(|it| pointer::child("", it.0)));
    let mut choices: Vec<_> = (places.take(2 * MOST_PLACES))
        .map(|at| {
            let slot = drafter.subject.slot(&at);
            let is_sure = match draft.wishes.get(&at) {
                Some(_) => drafter.is_sure(draft, &at),
                None => draft.literals.pointer(&at).is_some_and(|it| slot.knows(it)),
            };
            let delay = match said.contains(&slot.label.noun) {
                true => 0,
                false => 1 + usize::from(is_sure || slot.label.kind == Kind::Text),
            };
            let mut fills = drafter.alternatives(draft, &at);
            fills.truncate(if is_sure { 2 } else { DEEPEST_ALTERNATIVE });
            (at, fills, delay)
        })
        .collect();
    choices.retain(|it| !it.1.is_empty());

    let mut ranked = vec![(1, draft.filled(full))];
    for (at, fills, delay) in &choices {
        let each = fills.iter().enumerate();
        ranked.extend(each.map(|(rank, fill)| (rank + delay, draft.with(at, fill.clone()))));
    }
    // Two wrong values may draw the same refusal as one.
    for rank in 0..2 {
        let doubtful = choices
            .iter()
            .filter(|it| it.2 < 2 && draft.literals.pointer(&it.0).is_some_and(Value::is_string));
        let fills = doubtful.filter_map(|(at, fills, _)| Some((at, fills.get(rank)?.clone())));
        ranked
            .push((rank + 2, fills.fold(draft.clone(), |draft, (at, fill)| draft.with(at, fill))));
    }
    for at in draft.lacks(full).into_iter().take(MOST_PLACES) {
        let (mut fuller, slot) = (draft.clone(), drafter.subject.slot(&at));
        fuller.copy(full, &at);
        ranked.push((if said.contains(&slot.label.noun) { 0 } else { 3 }, fuller));
    }
    ranked.sort_by_key(|it| it.0);
    ranked.into_iter().map(|it| it.1).collect()
}
