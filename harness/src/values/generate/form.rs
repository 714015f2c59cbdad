//! Fills in an elicitation form as a willing user would.

use serde_json::{Map, Value};

use super::Generator;
use super::constraints::Constraints;
use super::draw::{Draw, FUEL, Mode};
use super::hints::Purpose;
use super::position::Position;
use super::safety::is_harmless;

/// The `content` of an accepted form. A field that cannot be filled in is left out.
pub(crate) fn answer_form(requested_schema: &Value) -> Value {
    let form = Constraints(vec![requested_schema]);
    let (mut generator, mut fuel) = (Generator::new(0), FUEL);
    let mut draw = Draw::new(&mut generator, None, Mode::Minimal, 0, &mut fuel);
    let required = form.listed("required").filter_map(Value::as_str);
    let required = required.map(|name| (name, &requested_schema["properties"][name], true));
    let others = form.named("properties").map(|(name, field)| (name, field, false));
    let mut content = Map::new();
    for (name, field, required) in required.chain(others) {
        if content.contains_key(name) {
            continue;
        }
        let answer = if required && field["type"] == "boolean" {
            Some(Value::Bool(true))
        } else {
            offered(name, field).or_else(|| draw.root(name, field)).or_else(|| first_option(field))
        };
        content.extend(answer.filter(is_form_value).map(|answer| (name.to_owned(), answer)));
    }
    content.into()
}

/// The field's default, if it has the field's type and is no address or command.
fn offered(name: &str, field: &Value) -> Option<Value> {
    let default = field.get("default")?;
    let at = Position::root(None, name, field);
    let fits = match default {
        Value::String(text) => {
            let is_listed = field.get("enum").or(field.get("oneOf")).is_some();
            let is_free = is_listed || !matches!(at.purpose, Purpose::Sensitive(_));
            let (least, _) = at.possible.span("minLength", "maxLength");
            at.possible.allows("string")
                && text.chars().count() >= least
                && (at.is_path() || is_free && is_harmless(text))
        }
        Value::Number(number) => {
            at.possible.allows("number") || at.possible.allows("integer") && !number.is_f64()
        }
        Value::Bool(_) => at.possible.allows("boolean"),
        Value::Array(items) => {
            at.possible.allows("array") && items.len() >= at.possible.span("minItems", "maxItems").0
        }
        Value::Null | Value::Object(_) => false,
    };
    fits.then(|| default.clone())
}

/// Where the server offers nothing but paths or addresses of its own, the user picks one.
fn first_option(field: &Value) -> Option<Value> {
    let first = |choice: &Value| {
        let pointers = ["/enum/0", "/oneOf/0/const", "/anyOf/0/const"];
        pointers.iter().find_map(|pointer| choice.pointer(pointer)).cloned()
    };
    first(field).or_else(|| first(&field["items"]).map(|option| vec![option].into()))
}

fn is_form_value(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(Value::is_string),
        Value::Null | Value::Object(_) => false,
        _ => true,
    }
}
