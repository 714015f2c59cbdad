//! Forms for the user, and the user's answers.

use crate::prelude::*;
use crate::question::{form_answer, form_question};

/// A form of one required field.
pub struct Form<'a> {
    /// The key in `inputRequests`.
    pub key: &'static str,
    pub message: &'a str,
    pub field: &'a str,
}

impl Form<'_> {
    /// `read` gives `None` for a value of the field that its schema does not allow.
    pub fn answer<'a, T>(
        &self,
        call: &Call<'a>,
        read: impl FnOnce(Json<'a>) -> Option<T>,
    ) -> Answer<T> {
        form_answer(call.answer(self.key), |content| read(content.get(self.field)?))
    }

    pub fn question(&self, call: &Call, field_schema: &str) -> Question {
        let (start, name) = (r#"{"type":"object","properties":{""#, self.field);
        let schema = [start, name, r#"":"#, field_schema, r#"},"required":[""#, name, r#""]}"#];
        form_question(call.revision(), self.key, self.message, &schema.concat())
    }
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
