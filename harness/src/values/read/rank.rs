//! Puts all that is known of a place in order, and the best of it into a call.

use serde_json::{Value, json};

use super::place::{Place, Subject};
use super::usage::{Candidate, Source, Usage};
use super::words::Words;
use super::{conventions, files, languages, prose, queries, trust};
use crate::spec::pointer::{self, child, split_first};
use crate::values::generate::hints::Purpose;

const MOST_CANDIDATES: usize = 16;
const MOST_PLACES: usize = 64;
/// Names that pick out one thing among those that a server keeps.
const IDENTITIES: &str = "id name key slug uuid number path pattern glob filter query";

/// Names whose described values are all that they take, and not mere examples.
const CHOICES: &str = "action operation mode type kind format method strategy style status level \
    direction order algorithm unit priority";

impl Usage<'_> {
    /// Values for the place at `pointer` in the arguments, the best first. Each is safe to send.
    pub(crate) fn candidates(&self, pointer: &str) -> Vec<Candidate> {
        ranked(&Subject::new(*self), pointer, &Value::Null)
    }

    /// Puts the best candidate in each place of generated arguments, as far as they stay valid.
    pub(crate) fn improve(&self, arguments: &mut Value) {
        let tool = Subject::new(*self);
        let mut pending = children(arguments, "");
        for _ in 0..MOST_PLACES {
            let Some(at) = pending.pop() else { break };
            if !improve_at(&tool, &at, arguments) {
                pending
                    .extend(arguments.pointer(&at).map(|it| children(it, &at)).unwrap_or_default());
            }
        }
    }

    /// The values that the schema lists for the place, or else the alternatives in its description.
    pub(crate) fn options(&self, pointer: &str) -> Vec<Value> {
        let tool = Subject::new(*self);
        let Some(place) = tool.place(pointer) else { return Vec::new() };
        let mut options: Vec<_> = place.options().take(MOST_PLACES).cloned().collect();
        if options.is_empty() && place.name.ends_in(CHOICES) {
            options = described(&place);
        }
        let mut kept: Vec<Value> = Vec::new();
        for Candidate { value, .. } in quoted(&place, options) {
            kept.extend(Some(value).filter(|it| !kept.contains(it) && place.fits(it)));
        }
        kept
    }

    /// What the schema or the tool's docstring says of the place, or of its list.
    pub(crate) fn description(&self, pointer: &str) -> String {
        Subject::new(*self).place(pointer).map(|place| place.text).unwrap_or_default()
    }

    /// Whether a value from a reply fits the place at `pointer`, and is safe to send there.
    pub(crate) fn admits(&self, pointer: &str, value: &Value) -> bool {
        let tool = Subject::new(*self);
        tool.place(pointer).is_some_and(|place| place.fits(value) && trust::is_safe(&place, value))
    }
}

fn children(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Object(members) => members.keys().rev().map(|name| child(at, name)).collect(),
        Value::Array(items) => (0..items.len().min(8)).map(|it| format!("{at}/{it}")).collect(),
        _ => Vec::new(),
    }
}

/// Whether it has put a value there.
fn improve_at(tool: &Subject, at: &str, arguments: &mut Value) -> bool {
    let (Some(place), Some(old)) = (tool.place(at), arguments.pointer(at).cloned()) else {
        return false;
    };
    let is_declared = old.is_object() && place.at.possible.first("properties").is_some();
    if old.is_boolean() || is_declared || place.options().next().is_some() {
        return false;
    }
    // An example may name something real, which a tool that changes things must not be aimed at.
    let is_harmless = || tool.may_aim_within() || tool.name.has("create add new");
    let may_quote = tool.may_aim()
        || place.name.ends_in(CHOICES)
        || !place.name.ends_in(IDENTITIES) && is_harmless();
    let mut found = ranked(tool, at, arguments);
    found.retain(|it| match it.source {
        Source::Known => true,
        Source::Quoted => may_quote || it.value == old,
        Source::Guess => !old.is_number(),
    });
    // A list is replaced only by a whole one. Otherwise its items get their turn.
    found.retain(|it| !old.is_array() || it.value.get(1).is_some());
    // The items of a list differ.
    let skipped = place.index.unwrap_or(0);
    let is_set = found.into_iter().skip(skipped).take(3).any(|candidate| {
        pointer::set(arguments, at, Some(candidate.value));
        tool.usage.schema.accepts(arguments)
    });
    if !is_set {
        pointer::set(arguments, at, Some(old));
    }
    is_set
}

/// `arguments` are those of the call, if they are known.
pub(super) fn ranked(tool: &Subject, at: &str, arguments: &Value) -> Vec<Candidate> {
    let Some(mut place) = tool.place(at) else { return Vec::new() };
    let choices = arguments.as_object().into_iter().flatten().take(MOST_PLACES);
    let choices = choices.filter(|(name, _)| Words::of_name(name).ends_in("format type language"));
    let choices: Vec<_> = choices.filter_map(|(_, choice)| choice.as_str()).collect();
    place.chosen = Words::of_prose(&choices.join(" "), 8);

    let mut found = if place.options().next().is_some() { Vec::new() } else { own(&place) };
    let is_first = |it: &Candidate| it.source == Source::Known;
    let guessed = found.split_off(found.iter().take_while(|it| is_first(it)).count());
    let suggested = place.at.possible.suggestions().filter(|it| !it.is_null() && *it != "");
    let stated = quoted(&place, suggested.chain(place.options()).take(MOST_CANDIDATES).cloned());
    let described = quoted(&place, described(&place));
    let mut found = [stated, found, described, guessed].concat();
    if place.is_typed("array") {
        let items = ranked(tool, &format!("{at}/0"), arguments).into_iter();
        found.extend(items.map(|it| Candidate { value: json!([it.value]), ..it }));
    }
    fitting(&place, found)
}

/// What we know ourselves, with the guesses last.
pub(super) fn own(place: &Place) -> Vec<Candidate> {
    if let Some(paths) = files::paths(place) {
        return paths;
    }
    let mut found = Vec::new();
    if place.at.purpose == Purpose::Process {
        return found;
    }
    if place.takes("string") {
        let (forms, is_address) = match place.at.purpose {
            Purpose::Sensitive(forms) => (Source::Guess.of(forms.iter().copied()), true),
            Purpose::Formatted(forms) => (Source::Guess.of(forms.iter().copied()), false),
            _ => (Vec::new(), false),
        };
        let mut texts = languages::texts(place);
        let is_cell = place.index.is_some() && !place.is_typed("string");
        if is_cell || place.at.possible.first("format").is_some() && !forms.is_empty() {
            texts.clear();
        }
        texts.retain(|it| !is_address || it.source == Source::Known);
        found =
            [queries::statements(place), files::encoded(place), conventions::texts(place)].concat();
        found.extend(texts.into_iter().chain(forms));
    }
    if place.is_typed("integer") || place.is_typed("number") {
        let is_light = |it: &Candidate| it.value.as_i64().is_some_and(|it| it <= 2);
        let numbers = conventions::numbers(place).into_iter();
        found.extend(numbers.filter(|it| place.at.purpose != Purpose::Effort || is_light(it)));
    }
    if place.is_typed("array") && !place.at.purpose.is_sensitive() {
        found.extend(conventions::lists(place));
    }
    if place.is_typed("object") && place.at.possible.first("properties").is_none() {
        let objects = conventions::objects(place).into_iter();
        found.extend(objects.filter(|it| trust::is_safe(place, &it.value)));
    }
    found.sort_by_key(|it| it.source != Source::Known);
    found
}

/// What its own description offers, or else the tool's where that speaks of it.
fn described(place: &Place) -> Vec<Value> {
    let usage = &place.tool.usage;
    let mut values = prose::offered(&place.text);
    if values.is_empty() && !place.name.ends_in("id") {
        let passages = prose::passages(usage.description, &place.label, &place.name);
        values.extend(passages.into_iter().flat_map(prose::offered));
    }
    // An example of the whole call, or of the whole list, has one of this place in it.
    let calls = if place.at.depth == 1 { prose::literals(usage.description) } else { Vec::new() };
    values.extend(calls.iter().filter_map(|call| call.get(&place.label)).cloned());
    let lists = values.iter().filter_map(Value::as_array).filter(|_| place.index.is_some());
    let items: Vec<_> = lists.flatten().cloned().collect();
    values.splice(..0, items);
    // A sign that stands alone is spoken of, as in "starts with '='".
    if let [Value::String(only)] = values.as_slice()
        && !only.contains(char::is_alphanumeric)
    {
        values.clear();
    }
    // Descriptions also quote the names of other arguments.
    let arguments = &usage.schema.source()["properties"];
    values.retain(|it| {
        it.as_str().is_none_or(|it| arguments.get(it).is_none() && !it.contains("..."))
    });
    values
}

/// Those of the server's values that are safe here, with text read as a number where one is wanted.
pub(super) fn quoted(place: &Place, values: impl IntoIterator<Item = Value>) -> Vec<Candidate> {
    let typed = values.into_iter().map(|value| match value.as_str() {
        Some(text) if !place.takes("string") => serde_json::from_str(text).unwrap_or(value),
        None if place.is_typed("string")
            && !place.fits(&value)
            && (value.is_object() || value[0].is_object()) =>
        {
            // It is judged before it is hidden in text.
            if trust::is_safe(place, &value) { value.to_string().into() } else { value }
        }
        _ => value,
    });
    Source::Quoted.of(typed.filter(|it| trust::is_safe(place, it)))
}

pub(super) fn fitting(place: &Place, found: Vec<Candidate>) -> Vec<Candidate> {
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in found {
        let is_new = kept.iter().all(|it| it.value != candidate.value);
        if kept.len() < MOST_CANDIDATES && is_new && place.fits(&candidate.value) {
            kept.push(candidate);
        }
    }
    kept
}

/// Puts `new` at `pointer`, and makes the objects and lists on the way that are missing.
pub(crate) fn set(value: &mut Value, pointer: &str, new: Value) {
    let Some((step, rest)) = split_first(pointer) else { return *value = new };
    let index = step.parse::<usize>().ok().filter(|_| !value.is_object());
    let inner = match (index, value) {
        (Some(index), Value::Array(items)) if index < items.len() => &mut items[index],
        (Some(_), Value::Array(items)) => {
            let end = items.len();
            items.push(Value::Null);
            &mut items[end]
        }
        (Some(_), other) => {
            *other = json!([null]);
            &mut other[0]
        }
        (None, other) => {
            if !other.is_object() {
                *other = json!({});
            }
            &mut other[step]
        }
    };
    set(inner, rest, new);
}
