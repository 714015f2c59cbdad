//! Forms for the user, and the user's answers.

use crate::call::{Call, Question, QuestionKind};
use crate::json::{Json, quote};
use crate::revision::Revision;

/// A form of one required field.
pub struct Form<'a> {
    /// The key in `inputRequests`.
    pub key: &'static str,
    pub message: &'a str,
    pub field: &'a str,
}

pub enum Answer<T> {
    Accepted(T),
    /// Holds the action: `decline` or `cancel`.
    Refused(&'static str),
    /// Absent, or not what the form allows. The question has to be asked (again).
    Missing,
}

impl Form<'_> {
    /// `read` gives `None` for a value of the field that its schema does not allow.
    pub fn answer<'a, T>(
        &self,
        call: &Call<'a>,
        read: impl FnOnce(Json<'a>) -> Option<T>,
    ) -> Answer<T> {
        answer(call.answer(self.key), |content| read(content.get(self.field)?))
    }

    pub fn question(&self, call: &Call<'_>, field_schema: &str) -> Question {
        let schema = [
            r#"{"type":"object","properties":{""#,
            self.field,
            r#"":"#,
            field_schema,
            r#"},"required":[""#,
            self.field,
            r#""]}"#,
        ];
        question(call.revision(), self.key, self.message, &schema.concat())
    }
}

/// Reads the answer to a form of any shape. `read` is given its content.
pub fn answer<'a, T>(
    result: Option<Json<'a>>,
    read: impl FnOnce(Json<'a>) -> Option<T>,
) -> Answer<T> {
    let Some(result) = result else { return Answer::Missing };
    match result.text("action").as_deref() {
        Some("accept") => read(result.get("content").unwrap_or(Json::EMPTY_OBJECT))
            .map_or(Answer::Missing, Answer::Accepted),
        Some("decline") => Answer::Refused("decline"),
        Some("cancel") => Answer::Refused("cancel"),
        _ => Answer::Missing,
    }
}

pub fn question(revision: Revision, key: &'static str, message: &str, schema: &str) -> Question {
    let mode = if revision >= Revision::V2025_11_25 { r#""mode":"form","# } else { "" };
    let message = quote(message);
    let params = ["{", mode, r#""message":"#, &message, r#","requestedSchema":"#, schema, "}"];
    Question { key, kind: QuestionKind::Form, params: params.concat() }
}

/// The schema of a field that offers values, each with a label.
pub fn choice(revision: Revision, title: &str, options: &[(&str, impl AsRef<str>)]) -> String {
    let list = |item: fn(&str, &str) -> String| {
        let items = options.iter().map(|(value, label)| item(value, label.as_ref()));
        items.collect::<Vec<_>>().join(",")
    };
    let title = quote(title);
    if revision >= Revision::V2025_11_25 {
        let options = list(|value, label| {
            format!(r#"{{"const":{},"title":{}}}"#, quote(value), quote(label))
        });
        format!(r#"{{"type":"string","title":{title},"oneOf":[{options}]}}"#)
    } else {
        let (values, labels) = (list(|value, _| quote(value)), list(|_, label| quote(label)));
        format!(r#"{{"type":"string","title":{title},"enum":[{values}],"enumNames":[{labels}]}}"#)
    }
}
