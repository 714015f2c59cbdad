//! Scores how well the pool's labels suit an argument.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::label::{Kind, Label};
use super::pool::Pool;
use super::subject::{Slot, Subject};

/// The same thing under the same name.
pub(super) const EXACT: u8 = 100;
/// From here up, it is the same thing under another name.
pub(super) const STRONG: u8 = 70;
/// From here up, something points to it.
pub(super) const HINTED: u8 = 45;
/// From here up, it is at least of the same kind: a name for a name, or an id for an id.
pub(super) const ALIKE: u8 = 35;
const MOST_MATCHES: usize = 5;

/// For each label of an argument, the other label whose values worked there.
pub(super) type Synonyms = HashMap<Label, Label>;

/// The best first.
pub(super) fn matches(
    pool: &Pool,
    synonyms: &Synonyms,
    subject: &Subject,
    slot: &Slot,
) -> Vec<(u8, Label)> {
    let want = &slot.label;
    if want.kind == Kind::Text {
        return Vec::new();
    }
    let nouns = std::iter::once(&want.noun).chain(&subject.profile.nouns).chain(&slot.about);
    let labels = nouns.flat_map(|noun| pool.labels_of(noun)).chain(pool.recent_labels());
    let mut scored: Vec<(u8, Label)> = Vec::new();
    for have in labels.chain(synonyms.get(want)) {
        let score = match synonyms.get(want) {
            // A field that a reply merely calls `project` may not be what identifies one.
            _ if have == want
                && want.kind == Kind::Plain
                && !pool.shelf(have).is_some_and(|it| it.is_chosen) =>
            {
                78
            }
            _ if have == want => EXACT,
            Some(learnt) if learnt == have => 95,
            _ if have.noun == want.noun => of_attributes(want.kind, have.kind),
            _ => of_another_noun(subject, slot, have),
        };
        if score > 0 && scored.iter().all(|(_, other)| other != have) {
            scored.push((score, have.clone()));
        }
    }
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.truncate(MOST_MATCHES);
    scored
}

fn of_attributes(want: Kind, have: Kind) -> u8 {
    match (want, have) {
        _ if want == have => 90,
        (Kind::Plain, Kind::Id) => 85,
        (Kind::Plain, Kind::Name) => 80,
        (Kind::Name, Kind::Plain) => 75,
        (Kind::Id, Kind::Name | Kind::Plain) | (Kind::Name, Kind::Id) => 65,
        (Kind::Id | Kind::Name | Kind::Plain, Kind::Path) | (Kind::Position, Kind::Id) => 50,
        _ => 0,
    }
}

fn of_another_noun(subject: &Subject, slot: &Slot, have: &Label) -> u8 {
    if !have.is_key() || matches!(slot.label.kind, Kind::Path | Kind::Position) {
        return 0;
    }
    let alike = if have.kind == slot.label.kind { 10 } else { 0 };
    alike
        + match () {
            () if slot.about.contains(&have.noun) => 55,
            () if subject.profile.nouns.contains(&have.noun) => 50,
            () if slot.is_end => HINTED,
            () if slot.label.is_key() => 25,
            () => 10,
        }
}
