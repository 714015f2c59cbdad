//! Alters a `requestState` with no key and no knowledge of its format.
//!
//! A [`Forgery`] is a recipe rather than a result, so that a transcript can apply it to the state
//! of another process.

mod lenient;
mod parts;
#[cfg(test)]
mod tests;

use std::fmt;
use std::str::FromStr;

pub(crate) use self::lenient::same_bytes;
pub(crate) use self::parts::ParsedState;
use self::parts::Part;

/// The positions that a recipe can name. In a longer state they are spread over its length.
const POSITIONS: usize = 256;
/// The bits of a part that a recipe can name.
const BITS: usize = 1024;
const LONGEST_TAG: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Forgery {
    pub kind: Kind,
    /// As many as the kind takes; the rest are zero.
    numbers: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    EditTag,
    EditTagEnd,
    DropTag,
    EmptyTag,
    ShortenTag,
    AlgNone,
    SwapTag,
    Raise,
    Lower,
    Extend,
    Take,
    Graft,
    Append(&'static str),
    Flip,
    Edit,
    Cut,
    Delete,
    Insert(&'static str),
    Splice,
}

/// What a number in a recipe counts.
#[derive(Clone, Copy)]
enum Unit {
    Bytes,
    Part,
    Bit,
    Position,
}

/// Each kind with its name and its numbers. Those that say most about a state come first.
static KINDS: [(Kind, &str, &[Unit]); 24] = [
    (Kind::EditTag, "edit-tag", &[]),
    (Kind::EditTagEnd, "edit-tag-end", &[]),
    (Kind::DropTag, "drop-tag", &[]),
    (Kind::EmptyTag, "empty-tag", &[]),
    (Kind::ShortenTag, "shorten-tag", &[Unit::Bytes]),
    (Kind::AlgNone, "alg-none", &[]),
    (Kind::Raise, "raise", &[Unit::Part]),
    (Kind::Lower, "lower", &[Unit::Part]),
    (Kind::Extend, "extend", &[Unit::Part]),
    (Kind::Append("A"), "append-letter", &[]),
    (Kind::Append(".x"), "append-part", &[]),
    (Kind::Append("="), "append-padding", &[]),
    (Kind::SwapTag, "swap-tag", &[]),
    (Kind::Graft, "graft", &[]),
    (Kind::Take, "take", &[Unit::Part]),
    (Kind::Flip, "flip", &[Unit::Part, Unit::Bit]),
    (Kind::Edit, "edit", &[Unit::Position]),
    (Kind::Cut, "cut", &[Unit::Position]),
    (Kind::Delete, "delete", &[Unit::Position]),
    (Kind::Insert("A"), "insert-letter", &[Unit::Position]),
    (Kind::Insert("."), "insert-dot", &[Unit::Position]),
    (Kind::Insert(" "), "insert-space", &[Unit::Position]),
    (Kind::Insert("é"), "insert-accent", &[Unit::Position]),
    (Kind::Splice, "splice", &[Unit::Position]),
];

impl Kind {
    /// Whether it takes something from a second state.
    pub(crate) fn needs_donor(self) -> bool {
        matches!(self, Self::SwapTag | Self::Take | Self::Graft | Self::Splice)
    }

    /// Whether it leaves less of the tag than was issued.
    pub(crate) fn cuts_tag(self) -> bool {
        matches!(self, Self::DropTag | Self::EmptyTag | Self::ShortenTag | Self::AlgNone)
    }

    pub(crate) fn is_on_tag(self) -> bool {
        self.cuts_tag() || matches!(self, Self::EditTag | Self::EditTagEnd)
    }

    fn entry(self) -> (&'static str, &'static [Unit]) {
        let entry = KINDS.iter().find(|(kind, ..)| *kind == self);
        entry.map_or(("", &[]), |(_, name, units)| (name, units))
    }
}

impl Forgery {
    pub(crate) const fn plain(kind: Kind) -> Self {
        Self { kind, numbers: [0; 2] }
    }

    /// Every recipe that may give a result of its own for this state, a list for each kind.
    pub(crate) fn by_kind(state: &ParsedState) -> impl Iterator<Item = Vec<Self>> {
        KINDS.iter().map(|&(kind, _, units)| {
            let one = |first| Self { kind, numbers: [first, 0] };
            match units {
                [] => vec![one(0)],
                [Unit::Bytes] => (1..=LONGEST_TAG).map(one).collect(),
                [Unit::Position] => (0..state.text().len().min(POSITIONS)).map(one).collect(),
                [_] => (0..state.parts().len()).map(one).collect(),
                _ => (state.parts().iter().enumerate())
                    .flat_map(|(index, part)| {
                        let bits = part.bytes().map_or(0, |(bytes, _)| bytes.len() * 8);
                        (0..bits.min(BITS)).map(move |bit| Self { kind, numbers: [index, bit] })
                    })
                    .collect(),
            }
        })
    }

    /// Whether it is among those that are tried on every state, whatever the seed.
    pub(crate) fn is_essential(&self, state: &ParsedState) -> bool {
        let [first, second] = self.numbers;
        match self.kind {
            Kind::ShortenTag => [1, 4, 16, 20, 32, LONGEST_TAG].contains(&first),
            // The lowest bit of a byte turns a step, an index or a flag into its neighbour.
            Kind::Flip => second % 8 == 0 && second < 48 * 8 && !state.is_digest(first),
            Kind::Edit | Kind::Cut | Kind::Delete | Kind::Insert(_) | Kind::Splice => false,
            _ => true,
        }
    }

    /// Whether it is among those that a state is worth once the server has accepted one forgery.
    pub(crate) fn is_thorough(&self) -> bool {
        self.kind == Kind::Edit || self.kind == Kind::Flip && self.numbers[1].is_multiple_of(8)
    }

    /// The recipe that makes `forged` of `state`, and the index of the donor that it needs.
    pub(crate) fn explain(
        state: &str,
        donors: &[&str],
        forged: &str,
    ) -> Option<(Self, Option<usize>)> {
        let state = ParsedState::of(state);
        let donors: Vec<_> = donors.iter().map(|donor| ParsedState::of(donor)).collect();
        Self::by_kind(&state).flatten().find_map(|forgery| {
            let makes = |donor| forgery.attempt(&state, donor).is_some_and(|made| made == forged);
            match forgery.kind.needs_donor() {
                true => Some((forgery, Some(donors.iter().position(makes)?))),
                false => makes(&state).then_some((forgery, None)),
            }
        })
    }

    /// What was done to the tag of `state`, if that is all that sets `forged` apart.
    pub(crate) fn explain_tag(state: &ParsedState, forged: &str) -> Option<Kind> {
        let mut recipes =
            Self::by_kind(state).flatten().take_while(|recipe| recipe.kind.is_on_tag());
        let found =
            recipes.find(|recipe| recipe.attempt(state, state).is_some_and(|made| made == forged));
        found.map(|recipe| recipe.kind)
    }

    /// Never gives `state` itself: a state that the recipe does not fit gets its first character changed.
    pub(crate) fn apply(&self, state: &str, donor: &str) -> String {
        let fitting = self.attempt(&ParsedState::of(state), &ParsedState::of(donor));
        fitting.or_else(|| edited(state, 0, 1)).unwrap_or("A".to_owned())
    }

    /// `None` if the recipe does not fit the state, or leaves it as it is.
    pub(crate) fn attempt(&self, state: &ParsedState, donor: &ParsedState) -> Option<String> {
        let (text, [first, second]) = (state.text(), self.numbers);
        let part = || state.parts().get(first);
        let (head, tail) = text.split_at(offset(text, first));
        let forged = match self.kind {
            Kind::EditTag => {
                let tag = state.tag()?;
                // A long run is a sealed payload, whose tag is at its end.
                let at = if tag.text().len() > 88 { tag.text().len() - 20 } else { 0 };
                tag.with(&edited(tag.text(), at, 1)?)
            }
            Kind::EditTagEnd => state.tag()?.with_bytes(|it| it.last_mut().map(|it| *it ^= 1))?,
            Kind::DropTag => state.tag()?.dropped(),
            Kind::EmptyTag => state.tag()?.with(""),
            Kind::ShortenTag => shortened(state.tag()?, first)?,
            Kind::AlgNone => {
                let algorithm = state.parts().iter().find(|part| part.name() == "alg")?;
                format!("{}.", algorithm.with("none").rsplit_once('.')?.0)
            }
            Kind::SwapTag => state.tag()?.with(donor.tag()?.text()),
            Kind::Raise => part()?.with(&neighbour(part()?.text(), 1)?),
            Kind::Lower => part()?.with(&neighbour(part()?.text(), -1)?),
            Kind::Extend => part()?.with(&format!("{}0", part()?.text())),
            Kind::Take => part()?.with(donor.parts().get(first)?.text()),
            Kind::Graft => {
                let ((before, _, after), (_, middle, _)) = (state.thirds()?, donor.thirds()?);
                [before, middle, after].concat()
            }
            Kind::Append(more) => [text, more].concat(),
            Kind::Flip => part()?
                .with_bytes(|bytes| bytes.get_mut(second / 8).map(|it| *it ^= 1 << (second % 8)))?,
            Kind::Edit => edited(text, head.len(), 1)?,
            Kind::Cut => head.to_owned(),
            Kind::Delete => head.chars().chain(tail.chars().skip(1)).collect(),
            Kind::Insert(more) => [head, more, tail].concat(),
            Kind::Splice => [head, &donor.text()[offset(donor.text(), first)..]].concat(),
        };
        (forged != text).then_some(forged)
    }
}

impl fmt::Display for Forgery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, units) = self.kind.entry();
        f.write_str(name)?;
        self.numbers[..units.len()].iter().try_for_each(|number| write!(f, " {number}"))
    }
}

impl FromStr for Forgery {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut words = text.split_whitespace();
        let name = words.next().unwrap_or_default();
        let Some(&(kind, _, units)) = KINDS.iter().find(|(_, known, _)| *known == name) else {
            let names: Vec<_> = KINDS.iter().map(|(_, name, _)| *name).collect();
            return Err(format!("a forgery is one of {}", names.join(", ")));
        };
        let given = words.map(str::parse).collect::<Result<Vec<usize>, _>>().ok();
        let given = given.filter(|given| given.len() == units.len()).ok_or_else(|| {
            format!("`{name}` takes {}", ["no number", "one number", "two numbers"][units.len()])
        })?;
        let mut numbers = [0; 2];
        numbers[..given.len()].copy_from_slice(&given);
        Ok(Self { kind, numbers })
    }
}

/// The start of the character that `position` names.
fn offset(text: &str, position: usize) -> usize {
    let at = match text.len() {
        0 => 0,
        length @ ..=POSITIONS => position % length,
        length => position % POSITIONS * (length - 1) / (POSITIONS - 1),
    };
    (0..=at).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0)
}

/// Replaces the character at `at` with one of its own sort, so that the encoding stays valid.
fn edited(text: &str, at: usize, step: i8) -> Option<String> {
    let old = text.get(at..)?.chars().next()?;
    let sorts = [('0', 10), ('a', 6), ('A', 6), ('g', 20), ('G', 20)];
    let new = sorts.into_iter().find_map(|(first, count)| {
        let index = i64::from(u32::from(old)) - i64::from(first as u8);
        let next = (index + i64::from(step)).rem_euclid(count) as u8;
        (0..count).contains(&index).then_some(char::from(first as u8 + next))
    });
    Some(format!("{}{}{}", &text[..at], new.unwrap_or('A'), &text[at + old.len_utf8()..]))
}

/// A value of the same type, one step away.
fn neighbour(value: &str, step: i8) -> Option<String> {
    match (value, value.parse::<i64>()) {
        ("true", _) => Some("false".to_owned()),
        ("false", _) => Some("true".to_owned()),
        (_, Ok(number)) => Some(number.checked_add(step.into())?.to_string()),
        _ => edited(value, value.trim_end_matches('=').len().checked_sub(1)?, step),
    }
}

/// Takes `count` bytes off the tag, and leaves at least one.
fn shortened(tag: &Part, count: usize) -> Option<String> {
    let kept = |length: usize| length.saturating_sub(count).max(1);
    let as_bytes = tag.with_bytes(|bytes| {
        bytes.truncate(kept(bytes.len()));
        Some(())
    });
    as_bytes.or_else(|| Some(tag.with(tag.text().get(..kept(tag.text().len()))?)))
}
