//! Small changes to arguments that work, each of which authors often forget.

use serde_json::{Value, json};

use super::constraints::names_type;
use super::hints::{PathKind, Purpose};
use super::position::Position;
use super::safety::may_send;
use crate::spec::pointer::{self, child};
use crate::spec::schema::Schema;
use crate::text::placeholder::WORKSPACE;
use crate::values::samples;

const MOST_OPTIONS: usize = 16;
const MOST_CHANGES: usize = 512;
const UNKNOWN_NAME: &str = "assay-absent";
const UNKNOWN_NUMBER: u64 = 987_654;
const UNKNOWN_UUID: &str = "0e0e0e0e-0e0e-4e0e-8e0e-0e0e0e0e0e0e";
/// Python takes `c++` for a pattern, and no language takes the other.
const ODD_TEXTS: [&str; 4] = ["constructor", "c++ ([a", "", "c++"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Change {
    pub kind: ChangeKind,
    pointer: String,
    /// `None` leaves the member out.
    value: Option<Value>,
    /// Whether the other optional arguments are given too.
    pub is_on_full: bool,
}

/// Those that find the most come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ChangeKind {
    /// An argument is left out or empty, so that what is stored lacks something.
    Lack,
    Unknown,
    Choice,
    /// The second value is its place among those for one argument.
    Odd(usize),
}

/// The changes to `base`. `full` has a plain value for each optional argument. A tool may write to
/// the names and files that it is given, so each has its own `copy` of them.
pub(crate) fn awkward(schema: &Schema, base: &Value, full: &Value, copy: usize) -> Vec<Change> {
    let mut found = Vec::new();
    collect(&Position::of(schema), &merged(base, full), ("", ""), copy, &mut found);
    // Leaving one out of many is another case than leaving it out of few, and so is a choice.
    let is_twofold = |it: &&Change| it.value.is_none() || it.kind == ChangeKind::Choice;
    let on_full =
        found.iter().filter(is_twofold).map(|it| Change { is_on_full: true, ..it.clone() });
    found.extend(on_full.collect::<Vec<_>>());
    found.sort_by_key(|change| change.kind);
    let mut seen = Vec::new();
    found.retain(|change| {
        let changed = change.apply(base, full);
        // The plain call may lack what matters, and nothing may have looked at what it stores.
        let is_new =
            (changed != *base || change.kind == ChangeKind::Lack) && !seen.contains(&changed);
        let is_kept = is_new && schema.accepts(&changed);
        seen.push(changed);
        is_kept
    });
    found
}

/// Whether this is one of the ids that stand for something that does not exist.
pub(crate) fn is_unknown_id(value: &Value) -> bool {
    *value == UNKNOWN_NUMBER
        || value == UNKNOWN_UUID
        || value.as_str().is_some_and(|it| it.contains(UNKNOWN_NAME))
}

impl Change {
    pub(crate) fn apply(&self, base: &Value, full: &Value) -> Value {
        let mut changed = if self.is_on_full { merged(base, full) } else { base.clone() };
        if let Some((name, _)) = pointer::split_first(&self.pointer)
            && let (Some(members), Some(plain)) = (changed.as_object_mut(), full.get(&name))
        {
            members.entry(name).or_insert_with(|| plain.clone());
        }
        pointer::set(&mut changed, &self.pointer, self.value.clone());
        changed
    }
}

fn merged(base: &Value, full: &Value) -> Value {
    let members = [full, base].into_iter().filter_map(Value::as_object).flatten();
    Value::Object(members.map(|(name, value)| (name.clone(), value.clone())).collect())
}

/// `at` is the pointer of `value`, and the name of the member that holds it.
fn collect(
    place: &Position<'_>,
    value: &Value,
    at: (&str, &str),
    copy: usize,
    found: &mut Vec<Change>,
) {
    let (pointer, name) = at;
    let change = |pointer: &str, kind, value| Change {
        kind,
        pointer: pointer.to_owned(),
        value,
        is_on_full: false,
    };
    if place.depth > 0 {
        found.extend(
            others(place, value, name, copy)
                .into_iter()
                .map(|(kind, it)| change(pointer, kind, Some(it))),
        );
    }
    let most = if value.is_array() { 1 } else { usize::MAX };
    for (step, inner_place, inner) in place.children(value).take(most) {
        if found.len() >= MOST_CHANGES {
            return;
        }
        let inner_pointer = child(pointer, &step);
        if value.is_object() && !place.possible.requires(&step) {
            found.push(change(&inner_pointer, ChangeKind::Lack, None));
            found.push(change(&inner_pointer, ChangeKind::Odd(0), Some(inner.clone())));
        }
        collect(
            &inner_place,
            inner,
            (&inner_pointer, if value.is_array() { name } else { &step }),
            copy,
            found,
        );
    }
}

/// What else could stand in the place of `value`.
fn others(
    place: &Position<'_>,
    value: &Value,
    name: &str,
    copy: usize,
) -> Vec<(ChangeKind, Value)> {
    use ChangeKind::{Choice, Lack, Odd, Unknown};
    let listed = place.possible.listed("enum").chain(place.possible.all("const"));
    let options = listed.filter(|it| may_send(it, place)).take(MOST_OPTIONS);
    let mut others: Vec<_> = options.map(|it| (Choice, it.clone())).collect();
    match (value, place.purpose) {
        _ if !others.is_empty() => {}
        (Value::Array(_), _) => others.push((Lack, json!([]))),
        (Value::Object(_), _) => others.push((Lack, json!({}))),
        (Value::Bool(flag), _) => others.extend([(Choice, json!(!flag)), (Choice, json!(flag))]),
        (Value::String(path), Purpose::Path(PathKind::File | PathKind::Either)) => {
            let name = path.rsplit('/').next().unwrap_or_default();
            let ending = name.rfind('.').map_or("", |at| &name[at..]);
            others.push((Unknown, format!("{WORKSPACE}/{UNKNOWN_NAME}-{copy}{ending}").into()));
            others.extend(
                samples::latin_1(ending, copy)
                    .map(|it| (Choice, format!("{WORKSPACE}/{it}").into())),
            );
        }
        (_, purpose) if purpose.is_sensitive() => {}
        (Value::Number(_), _) => {
            others.extend([(Odd(0), json!(0)), (Odd(1), json!(-1))]);
            // Any other number may be the size of some work.
            let is_key = ["id", "ids", "index"].iter().any(|it| name.to_lowercase().ends_with(it));
            others.extend(is_key.then(|| (Unknown, UNKNOWN_NUMBER.into())));
        }
        (Value::String(text), _) => {
            let is_revision = ["HEAD", samples::BRANCH].contains(&text.as_str())
                || ["revision", "rev", "ref", "commit", "sha"].contains(&name);
            others.extend(is_revision.then(|| (Choice, samples::LATIN_1_TAG.into())));
            let is_uuid = text.len() == UNKNOWN_UUID.len() && text.matches('-').count() == 4;
            let name = format!("{UNKNOWN_NAME}-{copy}");
            others.push((Unknown, if is_uuid { UNKNOWN_UUID } else { &name }.into()));
            let kind = |at, text: &str| if text.is_empty() && !is_uuid { Lack } else { Odd(at) };
            let texts =
                ODD_TEXTS.into_iter().take(if is_uuid { 1 } else { usize::MAX }).enumerate();
            others.extend(texts.map(|(at, it)| (kind(at, it), it.into())));
        }
        (Value::Null, _) => {}
    }
    if place.possible.all("type").any(|it| names_type(it, "null")) {
        others.push((Odd(1), Value::Null));
    }
    others
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Revision;

    #[test]
    fn each_change_fits_the_schema_and_keeps_the_rest() {
        let properties = json!({
            "id": {"type": "integer", "minimum": 1},
            "kind": {"enum": ["a", "b"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "file": {"type": "string"},
        });
        let source = json!({"type": "object", "properties": properties, "required": ["id"]});
        let schema = Schema::compile(&source, Revision::MODERN).unwrap();
        let base = json!({"id": 7});
        let full = json!({"id": 1, "kind": "a", "tags": ["x"], "file": "{workspace}/a.csv"});
        let all: Vec<_> =
            awkward(&schema, &base, &full, 3).iter().map(|it| it.apply(&base, &full)).collect();
        for expected in [
            json!({"id": 7, "kind": "a", "file": "{workspace}/a.csv"}),
            json!({"id": 7, "kind": "b"}),
            json!({"id": 7, "tags": []}),
            json!({"id": 7, "tags": ["constructor"]}),
            json!({"id": 7, "file": "{workspace}/assay-sample-latin1-3.csv"}),
            json!({"id": UNKNOWN_NUMBER}),
        ] {
            assert!(all.contains(&expected), "{expected}");
        }
        assert!(all.iter().all(|it| it["id"].as_i64() > Some(0)));
    }
}
