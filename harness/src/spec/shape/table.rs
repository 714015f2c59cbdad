//! The vocabulary that the tables are written in.

use crate::Revision;

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Any,
    Text,
    Base64,
    Flag,
    Number,
    Integer,
    IntegerOrNull,
    /// An integer that is not negative.
    Count,
    /// A number from 0 to 1.
    Fraction,
    /// A string or an integer.
    Id,
    Word(&'static [&'static str]),
    List(&'static Shape),
    ListUpTo(usize, &'static Shape),
    /// An object whose members all have one shape.
    Map(&'static Shape),
    /// An object with these members, and any others.
    Object(&'static [Member]),
    /// An object with the members of the first shape, and these as well.
    Extends(&'static Shape, &'static [Member]),
    /// An object whose shape is named by one of its members.
    Tagged(&'static str, &'static [Member]),
    /// Any of these. A value that fits none is reported against the closest, or else the first.
    Either(&'static [Member]),
}

/// A named shape that holds for a span of revisions: a member, a variant or a method.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) name: &'static str,
    pub(super) shape: &'static Shape,
    pub(super) required: bool,
    first: Revision,
    last: Option<Revision>,
}

pub(super) const OBJECT: Shape = Shape::Object(&[]);
pub(super) const TEXTS: Shape = Shape::List(&Shape::Text);

pub(super) const fn must(name: &'static str, shape: &'static Shape) -> Member {
    Member { name, shape, required: true, first: Revision::OLDEST, last: None }
}

pub(super) const fn may(name: &'static str, shape: &'static Shape) -> Member {
    Member { required: false, ..must(name, shape) }
}

/// A variant of a union, or the result of a method.
pub(super) use must as case;

pub(super) fn current(table: &[Member], revision: Revision) -> impl Iterator<Item = &Member> {
    table.iter().filter(move |member| {
        member.first <= revision && member.last.is_none_or(|last| revision <= last)
    })
}

pub(super) fn lookup(table: &[Member], name: &str, revision: Revision) -> Option<Member> {
    current(table, revision).find(|member| member.name == name).copied()
}

impl Member {
    pub(super) const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    pub(super) const fn until(self, last: Revision) -> Self {
        Self { last: Some(last), ..self }
    }

    pub(super) const fn only(self, revision: Revision) -> Self {
        self.since(revision).until(revision)
    }

    pub(super) const fn legacy(self) -> Self {
        self.until(Revision::NEWEST_LEGACY)
    }

    pub(super) const fn modern(self) -> Self {
        self.since(Revision::MODERN)
    }
}

impl Shape {
    pub(super) const fn with(&'static self, members: &'static [Member]) -> Self {
        Self::Extends(self, members)
    }

    pub(super) fn describe(&self, revision: Revision) -> String {
        let words = match self {
            Self::Any => "any value",
            Self::Text => "a string",
            Self::Base64 => "a base64 string",
            Self::Flag => "true or false",
            Self::Number => "a number",
            Self::Integer => "an integer",
            Self::IntegerOrNull => "an integer or null",
            Self::Count => "an integer, 0 or more",
            Self::Fraction => "a number from 0 to 1",
            Self::Id => "a string or an integer",
            Self::List(_) => "an array",
            Self::Map(_) | Self::Object(_) | Self::Extends(..) | Self::Tagged(..) => "an object",
            Self::Word(words) => return one_of(words.iter().copied()),
            Self::ListUpTo(most, _) => return format!("an array of at most {most} items"),
            Self::Either(variants) => {
                let names: Vec<_> = current(variants, revision).map(|it| it.name).collect();
                return names.join(" or ");
            }
        };
        words.to_owned()
    }
}

pub(super) fn one_of<'w>(words: impl Iterator<Item = &'w str>) -> String {
    words.map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" or ")
}
