//! The last word on a value that a server wrote, in a description or in a reply.

use serde_json::Value;

use super::place::Place;
use super::queries;
use super::words::Words;
use crate::spec::uri_template;
use crate::text::placeholder::WORKSPACE;
use crate::values::generate::hints::{Purpose, URL};
use crate::values::generate::position::Position;
use crate::values::generate::safety::{is_harmless, is_inside};

const MOST_EFFORT: f64 = 2.0;
/// Words that open a statement or a command line which changes something.
const ORDERS: &str = "drop delete truncate alter update insert grant revoke attach detach pragma \
    rm rmdir mv cp dd sudo kill pkill shutdown reboot chmod chown curl wget ssh sh bash git npm npx \
    pip docker kubectl python node del flushall flushdb exec eval import";

/// Whether a value in the server's own words may be sent in this place.
pub(super) fn is_safe(place: &Place, value: &Value) -> bool {
    let is_path = place.at.is_path() || place.is_described_as_path();
    match value {
        // Only the walls keep a relative path from whatever the server's own folder holds.
        Value::String(text) if is_path => {
            let is_relative = || is_inert(text) && is_inside(&format!("{WORKSPACE}/{text}"));
            is_inside(text) || place.tool.usage.is_confined && is_relative()
        }
        // The schema's own options are as safe here as they are in the generator.
        Value::String(text) if place.options().any(|it| it == value) => is_harmless(text),
        Value::String(_) if queries::is_program(place) => false,
        Value::String(text) if place.at.purpose == URL && place.tool.usage.is_confined => {
            is_own_uri(text)
        }
        _ => is_safe_at(&place.at, value),
    }
}

fn is_safe_at(at: &Position, value: &Value) -> bool {
    match value {
        Value::String(text) if at.is_path() => is_inside(text),
        Value::Array(_) | Value::Object(_) => {
            at.children(value).all(|(step, at, inner)| is_inert(&step) && is_safe_at(&at, inner))
        }
        _ if at.purpose.is_sensitive() => false,
        Value::String(text) => is_inside(text) || is_inert(text),
        Value::Number(number) if at.purpose == Purpose::Effort => {
            number.as_f64().is_some_and(|it| it <= MOST_EFFORT)
        }
        _ => true,
    }
}

/// Such as `docs://guide`: the scheme is none for files or networks, and no host can be told in it.
fn is_own_uri(text: &str) -> bool {
    uri_template::is_safe(text)
        && !text.contains(['.', '[', '@', ' '])
        && !text.to_ascii_lowercase().contains("localhost")
        && is_inert(&text.replacen("://", ":", 1))
}

/// Stricter than for a schema's defaults, since prose also puts addresses in brackets and lists.
fn is_inert(text: &str) -> bool {
    let opens_with_order = || text.trim().contains(' ') && Words::of_prose(text, 1).has(ORDERS);
    is_harmless(text)
        && text.split(|it| "()[]{}<>\"',=".contains(it)).all(is_harmless)
        && !text.contains([';', '|'])
        && !text.contains("{outside}")
        && !opens_with_order()
}
