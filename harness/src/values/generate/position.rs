//! A position in a value, and what it is for.

use std::borrow::Cow;

use serde_json::Value;

use super::constraints::{Constraints, names_type};
use super::hints::{self, Purpose};
use crate::spec::schema::Schema;

const MOST_SUBSCHEMAS: usize = 256;
const MOST_LIST_NESTING: usize = 4;

/// Whether the input, or each item if it is a list, names a file or a folder.
pub(crate) fn is_path_input(name: &str, schema: &Value) -> bool {
    let mut at = Position::root(None, name, schema);
    for _ in 0..MOST_LIST_NESTING {
        if at.is_path() || !at.possible.allows("array") {
            break;
        }
        at = at.item(0);
    }
    at.is_path()
}

type Child<'s, 'v> = (Cow<'v, str>, Position<'s>, &'v Value);

#[derive(Clone)]
pub(in crate::values) struct Position<'s> {
    schema: Option<&'s Schema>,
    /// Every subschema that may apply, from all branches of a union: the server may read a value
    /// by another branch than the one it was made for.
    pub(in crate::values) possible: Constraints<'s>,
    pub(in crate::values) purpose: Purpose,
    pub(in crate::values) depth: usize,
}

impl<'s> Position<'s> {
    pub(in crate::values) fn of(schema: &'s Schema) -> Self {
        Self::root(Some(schema), "", schema.source())
    }

    pub(in crate::values) fn root(
        schema: Option<&'s Schema>,
        name: &str,
        subschema: &'s Value,
    ) -> Self {
        Self::new(schema, name, Constraints(vec![subschema]), 0)
    }

    pub(in crate::values) fn member(&self, name: &str) -> Self {
        let mut member = Self::new(self.schema, name, self.possible.member(name), self.depth + 1);
        let declared = || self.possible.all("properties").any(|all| all.get(name).is_some());
        // In `files: {…}` the values may be the paths, and in `file: {name}` the name is one.
        if self.depth > 0 && self.purpose.is_path() && (name == "name" || !declared()) {
            member.purpose = self.purpose;
        }
        member
    }

    /// An item serves the purpose of its list, unless it shows one of its own that is as sensitive.
    pub(in crate::values) fn item(&self, index: usize) -> Self {
        let mut item = Self::new(self.schema, "", self.possible.item(index), self.depth + 1);
        let sensitivity = |it: Purpose| (it.is_path(), it.is_sensitive(), it != Purpose::Unknown);
        if self.purpose.is_path() || sensitivity(self.purpose) > sensitivity(item.purpose) {
            item.purpose = self.purpose;
        }
        item
    }

    /// What is directly inside `value`, which stands here, each with the step that leads to it.
    pub(in crate::values) fn children<'v>(
        &self,
        value: &'v Value,
    ) -> impl Iterator<Item = Child<'s, 'v>> {
        let members = value.as_object().into_iter().flatten();
        let items = value.as_array().into_iter().flatten().enumerate();
        let members = members.map(|(name, it)| (Cow::from(name), self.member(name), it));
        members.chain(items.map(|(index, it)| (index.to_string().into(), self.item(index), it)))
    }

    pub(in crate::values) fn is_path(&self) -> bool {
        self.purpose.is_path() && self.possible.allows("string") && !self.is_choice_of_words()
    }

    /// Such as `dir: "asc" | "desc"`, whatever its name suggests.
    fn is_choice_of_words(&self) -> bool {
        let listed = self.possible.listed("enum").chain(self.possible.all("const"));
        let mut words = listed.map(|option| option.as_str().unwrap_or_default()).peekable();
        let is_open = |it: &&Value| {
            names_type(&it["type"], "string")
                && ["enum", "const", "oneOf", "anyOf"].iter().all(|word| it.get(word).is_none())
        };
        words.peek().is_some()
            && words.all(|word| !word.contains(['/', '\\', '.', '~']))
            && !self.possible.0.iter().any(is_open)
    }

    fn new(
        schema: Option<&'s Schema>,
        name: &str,
        mut possible: Constraints<'s>,
        depth: usize,
    ) -> Self {
        let mut next = 0;
        while let Some(&subschema) = possible.0.get(next) {
            next += 1;
            let branches = ["allOf", "anyOf", "oneOf"].into_iter();
            let branches = branches.filter_map(|word| subschema.get(word)?.as_array()).flatten();
            let outcomes = ["then", "else"].into_iter().filter_map(|word| subschema.get(word));
            let referent = schema.and_then(|schema| schema.referent(subschema));
            let room = MOST_SUBSCHEMAS.saturating_sub(possible.0.len());
            possible.0.extend(referent.into_iter().chain(outcomes).chain(branches).take(room));
        }
        Self { schema, purpose: hints::purpose(name, &possible), possible, depth }
    }
}
