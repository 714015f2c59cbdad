//! The values that one complaint asks for.

use serde_json::{Value, json};

use super::place::Place;
use super::usage::Source;
use super::words::{Words, mentions};
use super::{prose, rank};
use crate::Revision;
use crate::spec::schema::Schema;
use crate::values::generate::Generator;

/// What is allowed follows one of these, or a colon after it.
#[rustfmt::skip]
const OFFERS: &[&str] = &[
    "one of", "did you mean", "must be", "should be", "expected", "choose from", "supported",
    "valid", "allowed", "available", "accepted", "options", "choices", "use", "try", "only",
    "such as",
];

/// What `text`, which has these `words`, would have in the place of `old`.
pub(super) fn better(place: Place, old: &Value, text: &str, words: &Words) -> Vec<Value> {
    let plain = rank::own(&place);
    let place = place.told(text);
    // Only what the refusal adds to the description counts.
    let mut found = rank::own(&place);
    let is_path = place.at.is_path();
    found.retain(|it| it.source == Source::Known && (is_path || !plain.contains(it)));
    if is_path && (found.first() == plain.first() || !words.has("must only expected not")) {
        found.retain(|it| !plain.contains(it));
    }
    let offered = offered(text).into_iter().map(|it| match old.is_array() {
        true => json!([it]),
        false => it.into(),
    });
    let shaped = prose::moment(text).into_iter().chain(matching(text)).map(Value::from);
    let said = shaped.chain(offered).chain(prose::literals(text)).chain(bounds(words, old));
    found.splice(..0, rank::quoted(&place, said));
    found.extend(Source::Guess.of(retyped(&place, words, old)));
    found.retain(|it| it.value != *old);
    let mut values: Vec<_> = rank::fitting(&place, found).into_iter().map(|it| it.value).collect();
    // Two places that were told the same should not both take the first.
    if place.is_second() && values.len() > 1 {
        values.swap(0, 1);
    }
    values
}

/// The values that it lists as allowed.
fn offered(text: &str) -> Vec<&str> {
    let lower = text.to_ascii_lowercase().replace('_', " ");
    let after_cues = OFFERS.iter().flat_map(|cue| mentions(&lower, cue).map(|at| at + cue.len()));
    let lists = after_cues.take(8).flat_map(|end| {
        let rest = &text[end..];
        // "Not one of" is followed by what is allowed, and "not valid" by what is not.
        let is_denied = lower[..end]
            .rsplit(' ')
            .take(3)
            .take_while(|it| !it.ends_with(['.', ',']))
            .any(|it| it == "not")
            && !lower[..end].ends_with("one of");
        // Go prints a list with spaces alone.
        let bracketed = rest.trim_start_matches([' ', ':']).strip_prefix('[');
        let spaced = bracketed.and_then(|it| it.split_once(']')).map(|it| it.0);
        let spaced = spaced.filter(|it| !it.contains([',', '\'', '"']));
        let spaced = spaced.map(|it| it.split(' ').take(24).collect());
        let labelled = rest.split_once(':').filter(|it| it.0.len() < 30 && !is_denied);
        let direct = Some(prose::listed(rest)).filter(|items| {
            items.len() > 1 || rest.trim_start_matches([' ', ':']).starts_with(['\'', '"', '`'])
        });
        spaced
            .or(direct)
            .filter(|_| !is_denied)
            .into_iter()
            .chain(labelled.map(|it| prose::listed(it.1)))
    });
    let after_colons = text.match_indices(": ").take(8).map(|(at, _)| prose::listed(&text[at..]));
    let examples =
        lower.match_indices("e.g.").map(|(at, cue)| prose::listed(&text[at + cue.len()..]));

    let mut lists = lists.chain(after_colons.filter(|it| it.len() > 2)).chain(examples);
    // "Expected string, received number" offers no value.
    let is_offer =
        |items: &Vec<&str>| items.len() > 2 || !items.iter().all(|it| prose::is_type(it));
    lists.find(is_offer).unwrap_or_default()
}

/// Text that matches the anchored pattern which it names.
fn matching(text: &str) -> Option<String> {
    let pattern = text.get(text.find('^')?..=text.rfind('$')?)?;
    let schema = json!({"type": "string", "pattern": pattern});
    let sample = Generator::new(0).minimal(&Schema::compile(&schema, Revision::MODERN).ok()?)?;
    sample.as_str().map(str::to_owned)
}

/// Values at the limits that it names, as in "between 5 and 9" or "at least 2 items".
fn bounds(words: &Words, old: &Value) -> Vec<Value> {
    let cues = "least most between greater less minimum maximum min max range must_be small big";
    let Some(start) = words.find(cues) else { return Vec::new() };
    let limits = words.list[start..].iter().filter_map(|it| it.parse::<u16>().ok()).take(2);
    let near = limits.flat_map(|it| [it, it.saturating_add(1), it.saturating_sub(1)]);
    let sized = near.map(usize::from).filter_map(|size| match old {
        Value::Number(_) => Some(size.into()),
        Value::String(text) if words.has("character char length") && size <= 256 => {
            Some(text.chars().cycle().take(size).collect::<String>().into())
        }
        Value::Array(items) if (1..=16).contains(&size) => {
            Some(items.iter().cycle().take(size).cloned().collect())
        }
        _ => None,
    });
    sized.collect()
}

/// A value of the type that it asks for, where the schema left that open.
fn retyped(place: &Place, words: &Words, old: &Value) -> Option<Value> {
    let start = words.find("expected must should into valid want")?;
    let wanted = words.list[start..].iter().find(|it| prose::is_type(it))?;
    let value = match wanted.as_str() {
        _ if place.at.purpose.is_sensitive() && !["array", "list"].contains(&wanted.as_str()) => {
            None
        }
        "string" | "str" if !old.is_string() => Some("meadow".into()),
        "number" | "integer" | "int" | "float" if !old.is_number() => Some(1.into()),
        "boolean" | "bool" => Some(false.into()),
        "array" | "list" if !old.is_array() => Some(json!([old])),
        "object" | "dict" if !old.is_object() => Some(json!({})),
        _ => None,
    }?;
    if place.fits(&value) {
        return Some(value);
    }
    // What is to be text holds the value as JSON. Taken for a path, that lies in the server's own folder.
    let is_path = place.at.is_path() || place.is_described_as_path();
    (!is_path || place.tool.usage.is_confined).then(|| value.to_string().into())
}
