//! Tells an id from a count. A creator's bare number may be either, and a count may be the id of
//! real data, so it is ours only once a reader has shown it with text that the creator was sent.

use std::collections::VecDeque;

use super::bind::Bound;
use super::harvest::{Found, Harvest, LONGEST_VALUE};
use super::label::Kind;
use super::pool::{Pool, Thing, ThingId};
use super::success::Success;
use crate::spec::pointer;
use crate::text::text_of;
use crate::values::generate::WORDS;

/// Each costs one more reading of a reply that has its text.
pub(super) const MOST_UNPROVEN: usize = 8;
const MOST_TEXTS: usize = 4;

/// The texts of a call that real data would not hold: its new names, or else our filler words.
pub(super) fn texts(bound: &Bound) -> Vec<String> {
    let arguments = &bound.call.arguments;
    let fresh = bound.fresh.iter().filter_map(|at| arguments.pointer(at)?.as_str());
    let mut texts = Vec::from_iter(fresh);
    if texts.is_empty() {
        let leaves = pointer::leaves(arguments, String::new()).into_iter();
        let own = leaves.filter(|(at, _)| bound.things.iter().all(|it| it.0 != *at));
        texts.extend(own.filter_map(|it| it.1.as_str()));
        texts.retain(|text| WORDS.iter().any(|word| text.contains(word)));
    }
    texts.retain(|text| text.len() <= LONGEST_VALUE);
    texts.into_iter().take(MOST_TEXTS).map(str::to_owned).collect()
}

/// Clears each of the `unproven` things that this reader's reply shows to be ours.
pub(super) fn settle(pool: &mut Pool, unproven: &mut VecDeque<ThingId>, read: &Success) {
    unproven.retain(|id| {
        let Some(thing) = pool.get_mut(*id) else { return false };
        if is_shown(*id, thing, read) {
            thing.awaited_proof = None;
        }
        thing.awaited_proof.is_some()
    });
}

fn is_shown(id: ThingId, thing: &Thing, read: &Success) -> bool {
    let Success { bound, reply, profile, setting, .. } = read;
    let result = &reply.value["result"];
    let has = |value, text: &str| pointer::strings(value).any(|it| it.contains(text));
    let mut sent = Vec::from_iter(thing.awaited_proof.iter().flatten().map(String::as_str));
    // A reader may repeat what it was asked for.
    sent.retain(|text| has(result, text) && !has(&bound.call.arguments, text));
    let is_its_noun = |noun: &String| thing.labels.iter().any(|it| it.noun == *noun);
    if sent.is_empty() {
        return false;
    }
    let (noun, nouns) = (&*profile.noun, &setting.nouns);
    let mut ids = Harvest { noun, nouns, sent: &sent, found: Vec::new(), nodes: 0 }.read(result);
    ids.retain(|it| it.label.kind == Kind::Id && is_its_noun(&it.label.noun));
    let is_it = |found: &Found| text_of(&found.value) == text_of(&thing.value);
    let was_fetched = is_its_noun(&profile.noun)
        && bound.things.iter().any(|it| it.1 == id)
        && ids.iter().all(is_it);
    // On a line with several ids, the text may belong to any of them.
    let is_beside = |found: &Found| found.echoes && !found.is_bare;
    let shares_a_line = |found: &Found| {
        let is_rival = |it: &Found| is_beside(it) && !is_it(it) && it.pointer == found.pointer;
        ids.iter().any(is_rival)
    };
    was_fetched || ids.iter().any(|it| is_it(it) && is_beside(it) && !shares_a_line(it))
}
