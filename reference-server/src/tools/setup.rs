//! A single choice.

use std::sync::LazyLock;

use super::form::{self, Form};
use crate::prelude::*;

pub const TOOL: Tool = Tool {
    title: "Choose how to get an API key",
    output_schema: Some(
        r#"{"type": "object", "required": ["status"], "properties": {
            "status": {"type": "string", "enum": ["selected", "not_selected"]},
            "choice": {"type": "string", "enum": ["create", "configured", "skip"]}}}"#,
    ),
    ..Tool::new(
        "choose_openai_api_key_setup",
        "Lets the user say whether to make a key, use one they have, or go without. \
         The status is not_selected if they dismiss the question.",
        run,
    )
};

const FORM: Form<'_> = Form {
    key: "confirmation",
    message: "How should this project get its key?",
    field: "setupChoice",
};

const OPTIONS: [(&str, &str); 3] =
    [("create", "Make a new key"), ("configured", "Use the key I have"), ("skip", "Not now")];

static FIELDS: LazyLock<[String; Revision::ALL.len()]> =
    LazyLock::new(|| Revision::ALL.map(|revision| form::choice(revision, "Key", &OPTIONS)));

fn run(call: &mut Call) -> Result<Outcome, Failure> {
    let answer = FORM.answer(call, |value| {
        value.as_str().filter(|value| OPTIONS.iter().any(|(option, _)| option == value))
    });
    match answer {
        Answer::Missing => call.ask(FORM.question(call, &FIELDS[call.revision() as usize])),
        Answer::Refused(_) => call.structured(r#"{"status":"not_selected"}"#),
        Answer::Accepted(choice) => {
            call.structured(&format!(r#"{{"status":"selected","choice":"{choice}"}}"#))
        }
    }
}
