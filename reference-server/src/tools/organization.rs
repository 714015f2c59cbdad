//! Two steps: the user picks an organisation, then acknowledges a disclosure.

use std::collections::HashSet;

use super::form::{self, Form};
use crate::prelude::*;
use crate::state::{derive_id, uuid};

pub const TOOL: Tool = Tool {
    title: "Confirm who receives a credit",
    input_schema: r#"{"type": "object", "required": ["destinations"], "additionalProperties": false,
        "properties": {"destinations": {"type": "array", "minItems": 1,
            "description": "The organisations to choose from, each with a different id.",
            "items": {"type": "object",
                "required": ["destination_type", "destination_account_id", "display_name"],
                "properties": {
                    "destination_type": {"type": "string", "const": "api_org"},
                    "destination_account_id": {"type": "string", "minLength": 1, "maxLength": 128},
                    "display_name": {"type": "string"}}}}}}"#,
    output_schema: Some(
        r#"{"type": "object", "required": ["status"], "properties": {
            "status": {"type": "string", "enum": ["approved", "not_approved"]},
            "link_arguments": {"type": "object",
                "required": ["destination_account_id", "operation_id"],
                "properties": {
                    "destination_account_id": {"type": "string"},
                    "operation_id": {"type": "string", "format": "uuid"}}}}}"#,
    ),
    idempotent: false,
    ..Tool::new(
        "confirm_api_credit_promo_org",
        "Has the user pick the organisation for a credit and accept its terms. If both happen, \
         link_arguments holds the pick and an operation_id that a retry does not change.",
        run,
    )
};

const PICKER: Form<'_> = Form {
    key: "organization",
    message: "Which organisation should get the credit? The choice is final.",
    field: "destination_account_id",
};

const DISCLOSURE: Form<'_> = Form {
    key: "disclosure",
    message: "Taking the credit restricts what the organisation's keys can be used for.",
    field: "acknowledged",
};

const NOT_APPROVED: &str = r#"{"status":"not_approved"}"#;

fn run(call: &mut Call) -> Result<Outcome, Failure> {
    let destinations = call.arguments.get("destinations").into_iter().flat_map(Json::items);
    let (ids, names): (Vec<_>, Vec<_>) = destinations
        .filter_map(|one| one.text("destination_account_id").zip(one.text("display_name")))
        .unzip();
    if HashSet::<_>::from_iter(&ids).len() < ids.len() {
        return Err(Failure::tool("Two destinations have the same destination_account_id."));
    }
    if call.position.step > 0 {
        let chosen = ids.get(call.position.choice as usize);
        return disclose(call, chosen.ok_or(Failure::tool("The choice is not on offer."))?);
    }
    let answer = PICKER.answer(call, |picked| {
        let picked = picked.as_str()?;
        ids.iter().position(|id| *id == picked)
    });
    match answer {
        Answer::Missing => {
            let options = ids.iter().zip(names).map(|(id, name)| (&**id, label(id, &name)));
            let field = form::choice(call.revision(), "Organisation", &Vec::from_iter(options));
            call.ask(PICKER.question(call, &field))
        }
        Answer::Refused(_) => call.structured(NOT_APPROVED),
        Answer::Accepted(index) => {
            let next = Position { step: 1, choice: index as u32, ..call.position };
            Ok(Outcome::Ask(vec![disclosure(call)], next))
        }
    }
}

fn disclose(call: &Call, chosen: &str) -> Result<Outcome, Failure> {
    match DISCLOSURE.answer(call, Json::as_bool) {
        Answer::Missing => call.ask(disclosure(call)),
        Answer::Refused(_) | Answer::Accepted(false) => call.structured(NOT_APPROVED),
        Answer::Accepted(true) => {
            // The first step can be answered twice, and each pick is an operation of its own.
            let operation = uuid(derive_id(&call.position.flow, call.position.choice.into()));
            let link = format!(
                r#"{{"destination_account_id":{},"operation_id":"{operation}"}}"#,
                quote(chosen)
            );
            call.structured(&format!(r#"{{"status":"approved","link_arguments":{link}}}"#))
        }
    }
}

fn disclosure(call: &Call) -> Question {
    DISCLOSURE.question(call, r#"{"type":"boolean","title":"I accept that","default":false}"#)
}

/// Always shows the id, since two organisations may share a name.
fn label(id: &str, name: &str) -> String {
    if name.is_empty() { id.to_owned() } else { format!("{name} ({id})") }
}
