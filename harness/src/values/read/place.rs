//! One place in a tool's arguments, with all that is said of it.

use std::cell::OnceCell;
use std::ops::Deref;

use serde_json::Value;

use super::usage::Usage;
use super::words::{Words, opening};
use super::{fit, prose};
use crate::spec::pointer::split_first;
use crate::values::generate::WORDS;
use crate::values::generate::constraints::Constraints;
use crate::values::generate::hints::Purpose;
use crate::values::generate::position::Position;

pub(super) const LONGEST_DESCRIPTION: usize = 4_000;
const LONGEST_OWN: usize = 1_000;
const MOST_DEPTH: usize = 8;
/// The words in which a description says what the thing itself is.
const OPENING: usize = 12;

const FILE_SYSTEM: &str = "file path folder directory";
const WHOLES: &str = "path file filename filepath id handle session table";
const READING: &str = "get read list show search find fetch describe view inspect query count \
    parse validate check grep analyze analyse compare diff log status info preview";
const CHANGING: &str = "create add write update set delete remove drop insert append edit move \
    rename clear reset replace save put purge kill run execute exec merge push apply";

/// The first words of a text, which is split only if they are needed.
pub(super) struct Later<'a>(&'a str, usize, OnceCell<Words>);

impl Deref for Later<'_> {
    type Target = Words;

    fn deref(&self) -> &Words {
        self.2.get_or_init(|| Words::of_prose(self.0, self.1))
    }
}

/// A tool, with the words of what is said of it.
pub(super) struct Subject<'a> {
    pub usage: Usage<'a>,
    pub name: Words,
    pub about: Later<'a>,
    pub server: Later<'a>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(usage: Usage<'a>) -> Self {
        let later = |text, most| Later(text, most, OnceCell::new());
        let summary = opening(usage.description, LONGEST_OWN).split("Args:").next();
        Self {
            usage: Usage { description: opening(usage.description, LONGEST_DESCRIPTION), ..usage },
            name: Words::of_name(usage.name),
            about: later(summary.unwrap_or_default(), 40),
            server: later(usage.server, 120),
        }
    }

    pub(super) fn speaks_of(&self, cues: &str) -> bool {
        self.name.has(cues) || self.about.has(cues)
    }

    /// Whether the tool or its server has to do with one of the cues.
    pub(super) fn is_about(&self, cues: &str) -> bool {
        self.speaks_of(cues) || self.server.has(cues)
    }

    /// Whether it can do no harm to name something that may really exist.
    pub(super) fn may_aim(&self) -> bool {
        self.usage.is_confined || self.name.has(READING) && !self.name.has(CHANGING)
    }

    /// Whether it can do no harm to name a part of something, such as a sheet or a column: the call
    /// also has to say which file or record is meant, and is given one of ours.
    pub(super) fn may_aim_within(&self) -> bool {
        let required = self.usage.schema.source()["required"].as_array().into_iter().flatten();
        let mut names = required.take(32).filter_map(Value::as_str).map(Words::of_name);
        self.may_aim() || names.any(|it| it.has(WHOLES))
    }

    pub(super) fn place(&self, pointer: &str) -> Option<Place<'_>> {
        let schema = self.usage.schema;
        let mut at = Position::of(schema);
        let (mut own, mut label, mut text) = (Constraints::default(), String::new(), String::new());
        let (mut rest, mut index) = (pointer, None);
        while !rest.is_empty() {
            let (step, after) = split_first(rest).filter(|_| at.depth < MOST_DEPTH)?;
            index = step.parse().ok().filter(|_| at.depth > 0 && at.possible.allows("array"));
            (own, at) = match index {
                Some(index) => (at.possible.item(index), at.item(index)),
                None => (at.possible.member(&step), at.member(&step)),
            };
            // An item shares the name and the description of its list.
            if index.is_none() {
                let entry = prose::entry(self.usage.description, &step);
                text = opening(entry.unwrap_or_default(), LONGEST_OWN).to_owned();
                label = step;
            }
            if let Some(described) = at.possible.texts("description").next() {
                text = format!("{}\n{text}", opening(described, LONGEST_OWN));
            }
            rest = after;
        }
        let name = Words::of_name(&label);
        // The generator has to take a bare `source` for a path, but in a graph it is a node.
        if at.purpose.is_path()
            && name.ends_in("source target src dst destination")
            && !Words::of_prose(&text, 40).has(FILE_SYSTEM)
            && self
                .speaks_of("relation relationship edge node entity dependency graph branch commit")
            && !self.speaks_of(FILE_SYSTEM)
        {
            at.purpose = Purpose::Formatted(WORDS);
        }
        Some(Place {
            tool: self,
            at,
            own,
            name,
            about: Words::of_prose(&text, OPENING),
            chosen: Words::default(),
            label,
            text,
            index,
            is_told: false,
        })
    }
}

pub(super) struct Place<'a> {
    pub tool: &'a Subject<'a>,
    pub at: Position<'a>,
    /// The subschemas that stand here, one from each branch above.
    own: Constraints<'a>,
    /// The name of the member, or of the list that this is an item of.
    pub label: String,
    pub name: Words,
    /// What the schema and the tool's docstring say of it.
    pub text: String,
    /// The opening of `text`.
    pub about: Words,
    /// What the other arguments have chosen, as in `format: "csv"`.
    pub chosen: Words,
    pub index: Option<usize>,
    /// Whether `about` is a refusal, which outweighs what the name suggests.
    pub is_told: bool,
}

impl Place<'_> {
    /// Takes a refusal for its description.
    pub(super) fn told(self, said: &str) -> Self {
        Self { text: String::new(), about: Words::of_prose(said, 60), is_told: true, ..self }
    }

    pub(super) fn fits(&self, value: &Value) -> bool {
        let fits = |subschema: &&Value| fit::fits(self.tool.usage.schema, subschema, value);
        self.own.0.is_empty() || self.own.0.iter().any(fits)
    }

    pub(super) fn takes(&self, kind: &str) -> bool {
        self.at.possible.allows(kind)
    }

    /// Whether the schema gives it this type, and does not merely leave it open.
    pub(super) fn is_typed(&self, kind: &str) -> bool {
        self.at.possible.first("type").is_some() && self.takes(kind)
    }

    pub(super) fn options(&self) -> impl Iterator<Item = &Value> {
        self.at.possible.all("const").chain(self.at.possible.listed("enum"))
    }

    /// Whether its name ends in one of the cues, or its description opens with one.
    pub(super) fn is(&self, cues: &str) -> bool {
        self.name.ends_in(cues) || self.about.has(cues)
    }

    /// The generator sees only the schema, and a docstring may be all that tells of a path.
    pub(super) fn is_described_as_path(&self) -> bool {
        let opening = self.about.find("path_to path_of file_path absolute_path relative_path");
        opening.is_some_and(|at| at < 3) && self.takes("string") && self.options().next().is_none()
    }

    /// Whether it is the latter of two that are alike, and so should differ from the first.
    pub(super) fn is_second(&self) -> bool {
        self.name.has("to target dst dest destination end until before max second other right 2 b")
    }

    /// Whether it names something that is yet to be made.
    pub(super) fn is_new(&self) -> bool {
        self.name.has("new dst dest destination output out")
    }
}
