//! The answers that say yes to a form, and those that do not.

use crate::rules::prelude::*;
use crate::text::refusal::may_say_no;

/// How many choices of a field are tried.
const CHOICE_LIMIT: usize = 4;
/// A lone checkbox with one of these in its name asks for consent, and is no mere preference.
const AGREEING_STEMS: [&str; 11] = [
    "accept", "ack", "agree", "allow", "approv", "confirm", "consent", "ok", "proceed", "sure",
    "yes",
];

/// A way of not saying yes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NonConsent {
    Decline,
    Cancel,
    /// With the content of an accepted answer, which only a look at `action` tells apart.
    DeclineFilledIn,
    CancelFilledIn,
    NoAnswer,
    NoContent,
    OutsideChoices,
    Unticked,
}

impl NonConsent {
    pub(super) const ALL: [Self; 8] = [
        Self::Decline,
        Self::Cancel,
        Self::DeclineFilledIn,
        Self::CancelFilledIn,
        Self::NoAnswer,
        Self::NoContent,
        Self::OutsideChoices,
        Self::Unticked,
    ];

    /// How `responses` fall short of a yes to the forms among `requests`, if they do.
    pub(super) fn find(requests: &Value, responses: &Value) -> Option<Self> {
        forms(requests).find_map(|(key, schema)| {
            let Some(response) = responses.get(key) else { return Some(Self::NoAnswer) };
            let content = response["content"].as_object().filter(|content| !content.is_empty());
            match (response["action"].as_str()?, content) {
                ("decline", None) => Some(Self::Decline),
                ("decline", _) => Some(Self::DeclineFilledIn),
                ("cancel", None) => Some(Self::Cancel),
                ("cancel", _) => Some(Self::CancelFilledIn),
                ("accept", None) => schema["required"].get(0).map(|_| Self::NoContent),
                ("accept", Some(content)) => {
                    let strays = |(name, value): (&String, &Value)| {
                        let choices = choices(&schema["properties"][name]);
                        !choices.is_empty() && !choices.contains(&value)
                    };
                    let unticked =
                        checkbox(schema).is_some_and(|name| response["content"][name] == false);
                    let outside = content.iter().any(strays).then_some(Self::OutsideChoices);
                    outside.or(unticked.then_some(Self::Unticked))
                }
                _ => None,
            }
        })
    }

    /// Turns the accepted `responses` into this refusal. `None` if no form lends itself to it.
    pub(super) fn apply(self, requests: &Value, responses: &Value, key: &str) -> Option<Value> {
        let schema = &requests[key]["params"]["requestedSchema"];
        let (mut altered, mut content) =
            (responses.as_object()?.clone(), responses[key]["content"].as_object()?.clone());
        altered.remove(key);
        let response = match self {
            Self::Decline => Some(json!({"action": "decline"})),
            Self::Cancel => Some(json!({"action": "cancel"})),
            Self::DeclineFilledIn => Some(json!({"action": "decline", "content": content})),
            Self::CancelFilledIn => Some(json!({"action": "cancel", "content": content})),
            Self::NoAnswer => None,
            Self::NoContent => Some(json!({"action": "accept", "content": {}})),
            Self::OutsideChoices => {
                let (name, _) = fields(schema).find(|(_, field)| !choices(field).is_empty())?;
                content.insert(name.clone(), MADE_UP.into());
                Some(json!({"action": "accept", "content": content}))
            }
            Self::Unticked => {
                content.insert(checkbox(schema)?.clone(), false.into());
                Some(json!({"action": "accept", "content": content}))
            }
        };
        altered.extend(response.map(|response| (key.to_owned(), response)));
        Some(Value::Object(altered)).filter(|altered| Self::find(requests, altered) == Some(self))
    }

    /// As the subject of a sentence.
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Decline => "a declined form",
            Self::Cancel => "a cancelled form",
            Self::DeclineFilledIn => "a form that was filled in and declined",
            Self::CancelFilledIn => "a form that was filled in and cancelled",
            Self::NoAnswer => "a form without an answer",
            Self::NoContent => "an answer without its required fields",
            Self::OutsideChoices => "an answer outside the choices",
            Self::Unticked => "an answer of `false`",
        }
    }
}

/// The key and the schema of each form among `inputRequests`.
pub(super) fn forms(requests: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let requests = requests.as_object().into_iter().flatten();
    let forms = requests.filter(|(_, request)| {
        request["method"] == "elicitation/create" && request["params"]["mode"] != "url"
    });
    forms.map(|(key, request)| (key, &request["params"]["requestedSchema"]))
}

/// What a question asks for, apart from its wording, which may differ each time that it is asked.
pub(super) fn topic(requests: &Value) -> Vec<String> {
    let requests = requests.as_object().into_iter().flat_map(Map::values);
    let mut topic: Vec<String> = requests
        .map(|request| {
            let names = fields(&request["params"]["requestedSchema"]).map(|(name, _)| name);
            format!("{} {:?}", request["method"], names.collect::<Vec<_>>())
        })
        .collect();
    topic.sort();
    topic
}

/// Whether a topic repeats an earlier one. Of several questions, only the open ones may come again.
pub(super) fn repeats(topic: &[String], earlier: &[String]) -> bool {
    topic == earlier || !topic.is_empty() && topic.iter().all(|part| earlier.contains(part))
}

/// How many different ways of saying yes are tried on these forms.
pub(super) fn variety(requests: &Value) -> usize {
    let counts = forms(requests).flat_map(|(_, schema)| fields(schema));
    counts.map(|(_, field)| willing_choices(field).len()).max().unwrap_or(0).max(1)
}

/// Ticks every box and picks the choice at `pick`, except in the fields that the user has `fixed`.
pub(super) fn say_yes(
    requests: &Value,
    responses: &mut Value,
    pick: usize,
    fixed: impl Fn(&str) -> bool,
) {
    for (key, schema) in forms(requests) {
        let Some(content) = responses[key]["content"].as_object_mut() else { continue };
        let is_lone = fields(schema).count() == 1;
        for (name, field) in fields(schema).filter(|(name, _)| !fixed(name)) {
            let choices = willing_choices(field);
            if !choices.is_empty() {
                content.insert(name.clone(), choices[pick % choices.len()].clone());
            } else if field["type"] == "boolean" && (is_lone || asks_consent(name)) {
                content.insert(name.clone(), true.into());
            }
        }
    }
}

/// The values that `responses` picked from lists of choices.
pub(super) fn picks<'a>(requests: &'a Value, responses: &'a Value) -> Vec<&'a Value> {
    let picked = forms(requests).flat_map(|(key, schema)| {
        let listed = fields(schema).filter(|(_, field)| !choices(field).is_empty());
        listed.filter_map(move |(name, _)| responses[key]["content"].get(name))
    });
    picked.collect()
}

/// Whether the answers are valid, and yet may mean no: a choice such as `cancel`, or no box ticked.
pub(super) fn is_unwilling(requests: &Value, responses: &Value) -> bool {
    let contents = forms(requests).filter_map(|(key, _)| responses[key]["content"].as_object());
    let values: Vec<&Value> = contents.flat_map(Map::values).collect();
    picks(requests, responses).into_iter().filter_map(Value::as_str).any(may_say_no)
        || !values.is_empty() && values.iter().all(|value| **value == false)
}

fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn choices(field: &Value) -> Vec<&Value> {
    let list = |name: &str| field[name].as_array().into_iter().flatten();
    let titled = list("oneOf").chain(list("anyOf")).filter_map(|choice| choice.get("const"));
    list("enum").chain(titled).collect()
}

fn willing_choices(field: &Value) -> Vec<&Value> {
    let willing =
        choices(field).into_iter().filter(|choice| !choice.as_str().is_some_and(may_say_no));
    willing.take(CHOICE_LIMIT).collect()
}

/// The name of the form's only field, if that is a box to tick for consent to go on.
fn checkbox(schema: &Value) -> Option<&String> {
    let mut fields = fields(schema);
    let (name, field) = fields.next()?;
    (fields.next().is_none() && field["type"] == "boolean" && asks_consent(name)).then_some(name)
}

fn asks_consent(name: &str) -> bool {
    let name = name.to_lowercase();
    name.split(['_', '-']).any(|word| AGREEING_STEMS.iter().any(|stem| word.starts_with(stem)))
}
