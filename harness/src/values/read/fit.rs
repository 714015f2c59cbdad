//! Whether a value suits one place of a schema.

use std::cell::RefCell;

use serde_json::Value;

use crate::spec::schema::Schema;
use crate::values::generate::constraints::{Constraints, names_type};
use crate::values::generate::pattern::Patterns;

const FUEL: usize = 2_000;
const MOST_NESTING: usize = 24;

thread_local! {
    static PATTERNS: RefCell<Patterns> = RefCell::default();
}

/// It honours the common keywords. The validator judges only whole values.
pub(super) fn fits(schema: &Schema, subschema: &Value, value: &Value) -> bool {
    Fitting { schema, fuel: FUEL }.fits(subschema, value, 0)
}

struct Fitting<'s> {
    schema: &'s Schema,
    fuel: usize,
}

impl Fitting<'_> {
    fn fits(&mut self, subschema: &Value, value: &Value, depth: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        if self.fuel == 0 || depth > MOST_NESTING || !fits_here(subschema, value) {
            return false;
        }
        let (own, referent) = (Constraints(vec![subschema]), self.schema.referent(subschema));
        let mut fits = |subschema: &Value, value: &Value| self.fits(subschema, value, depth + 1);
        let mut members = value.as_object().into_iter().flatten();
        let mut items = value.as_array().into_iter().flatten().enumerate();
        let mut unions = ["anyOf", "oneOf"].into_iter().filter_map(|it| subschema[it].as_array());
        referent.into_iter().chain(own.listed("allOf")).all(|it| fits(it, value))
            && unions.all(|branches| branches.iter().any(|it| fits(it, value)))
            && members.all(|(name, member)| own.member(name).0.iter().all(|it| fits(it, member)))
            && items.all(|(index, item)| own.item(index).0.iter().all(|it| fits(it, item)))
    }
}

fn fits_here(subschema: &Value, value: &Value) -> bool {
    let own = Constraints(vec![subschema]);
    let within = |count: usize, least, most| {
        let (least, most) = own.span(least, most);
        (least..=most).contains(&count)
    };
    let (kind, is_within) = match value {
        Value::Null => ("null", true),
        Value::Bool(_) => ("boolean", true),
        Value::Number(number) => {
            let it = number.as_f64().unwrap_or_default();
            let is_within = own.numbers("minimum").all(|least| it >= least)
                && own.numbers("maximum").all(|most| it <= most)
                && own.numbers("exclusiveMinimum").all(|least| it > least)
                && own.numbers("exclusiveMaximum").all(|most| it < most);
            (if it.fract() == 0.0 { "integer" } else { "number" }, is_within)
        }
        Value::String(text) => {
            let matches = |pattern| PATTERNS.with_borrow_mut(|it| it.get(pattern).matches(text));
            let length = text.chars().count();
            (
                "string",
                within(length, "minLength", "maxLength") && own.texts("pattern").all(matches),
            )
        }
        Value::Array(items) => ("array", within(items.len(), "minItems", "maxItems")),
        Value::Object(members) => {
            let mut required = own.listed("required").filter_map(Value::as_str);
            ("object", required.all(|name| members.contains_key(name)))
        }
    };
    let is_of =
        |stated| names_type(stated, kind) || kind == "integer" && names_type(stated, "number");
    subschema != false
        && is_within
        && own.all("type").all(is_of)
        && own.options().is_none_or(|options| options.contains(value))
}
