//! Reads several subschemas that all hold for one value as if they were one.

use serde_json::Value;

pub(super) const TYPES: [&str; 7] =
    ["string", "integer", "number", "boolean", "object", "array", "null"];

/// Keywords that show which type the author had in mind, where `type` is left out.
const TYPE_KEYWORDS: [(&str, &[&str]); 4] = [
    ("object", &["properties", "required", "additionalProperties", "patternProperties"]),
    ("array", &["items", "prefixItems", "minItems", "contains"]),
    ("string", &["pattern", "minLength", "maxLength", "format"]),
    ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
];

#[derive(Clone, Default)]
pub(in crate::values) struct Constraints<'s>(pub(in crate::values) Vec<&'s Value>);

impl<'s> Constraints<'s> {
    pub(in crate::values) fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |subschema| subschema.get(keyword))
    }

    pub(in crate::values) fn first(&self, keyword: &'static str) -> Option<&'s Value> {
        self.all(keyword).next()
    }

    pub(in crate::values) fn texts(&self, keyword: &'static str) -> impl Iterator<Item = &'s str> {
        self.all(keyword).filter_map(Value::as_str)
    }

    pub(in crate::values) fn numbers(&self, keyword: &'static str) -> impl Iterator<Item = f64> {
        self.all(keyword).filter_map(Value::as_f64)
    }

    /// The items of every array that the keyword holds.
    pub(in crate::values) fn listed(
        &self,
        keyword: &'static str,
    ) -> impl Iterator<Item = &'s Value> {
        self.all(keyword).filter_map(Value::as_array).flatten()
    }

    /// The members of every object that the keyword holds.
    pub(in crate::values) fn named(
        &self,
        keyword: &'static str,
    ) -> impl Iterator<Item = (&'s str, &'s Value)> {
        let members = self.all(keyword).filter_map(Value::as_object).flatten();
        members.map(|(name, member)| (name.as_str(), member))
    }

    /// The tightest bounds on a length or a count.
    pub(in crate::values) fn span(
        &self,
        least: &'static str,
        most: &'static str,
    ) -> (usize, usize) {
        let least = self.numbers(least).fold(0.0, f64::max);
        (least as usize, self.numbers(most).fold(f64::INFINITY, f64::min) as usize)
    }

    /// How many items, at most, have a subschema of their own.
    pub(in crate::values) fn tuple_slots(&self) -> usize {
        self.listed("prefixItems").chain(self.listed("items")).count()
    }

    pub(in crate::values) fn requires(&self, name: &str) -> bool {
        self.listed("required").any(|required| required == name)
    }

    /// The only values allowed, if they are listed.
    pub(in crate::values) fn options(&self) -> Option<&'s [Value]> {
        let constant = self.first("const").map(std::slice::from_ref);
        constant.or_else(|| self.all("enum").find_map(Value::as_array).map(Vec::as_slice))
    }

    /// What the author suggests: defaults, then examples.
    pub(in crate::values) fn suggestions(&self) -> impl Iterator<Item = &'s Value> {
        self.all("default").chain(self.listed("examples").take(8))
    }

    /// Whether any of the subschemas leaves room for the type.
    pub(in crate::values) fn allows(&self, name: &str) -> bool {
        let mut stated = self.all("type").peekable();
        stated.peek().is_none() || stated.any(|stated| names_type(stated, name))
    }

    pub(in crate::values) fn allows_numbers(&self) -> bool {
        self.allows("integer") || self.allows("number")
    }

    /// The types allowed, plainest first.
    pub(in crate::values) fn types(&self) -> Vec<&'static str> {
        let stated: Vec<_> = self.all("type").collect();
        if stated.is_empty() {
            let told = TYPE_KEYWORDS
                .iter()
                .find(|(_, words)| words.iter().any(|w| self.first(w).is_some()));
            return told.map_or(TYPES.to_vec(), |(name, _)| vec![name]);
        }
        let allows = |stated: &Value, name| {
            names_type(stated, name) || (name == "integer" && names_type(stated, "number"))
        };
        let mut types = TYPES.to_vec();
        types.retain(|name| stated.iter().all(|stated| allows(stated, name)));
        types
    }

    pub(in crate::values) fn member(&self, name: &str) -> Self {
        let of = |subschema: &&'s Value| {
            let declared = subschema.get("properties").and_then(|members| members.get(name));
            let patterned = || subschema.get("patternProperties")?.as_object()?.values().next();
            declared.or_else(patterned).or_else(|| subschema.get("additionalProperties"))
        };
        Self(self.0.iter().filter_map(of).collect())
    }

    pub(in crate::values) fn item(&self, index: usize) -> Self {
        let of =
            |subschema: &&'s Value| match (subschema.get("prefixItems"), subschema.get("items")) {
                (_, Some(Value::Array(tuple))) => {
                    tuple.get(index).or_else(|| subschema.get("additionalItems"))
                }
                (tuple, rest) => tuple.and_then(|tuple| tuple.get(index)).or(rest),
            };
        Self(self.0.iter().filter_map(of).collect())
    }
}

/// Whether the value of a `type` keyword has this name in it.
pub(in crate::values) fn names_type(stated: &Value, name: &str) -> bool {
    stated == name || stated.as_array().is_some_and(|names| names.iter().any(|it| it == name))
}
