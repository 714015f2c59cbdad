//! A path that the user confirms or edits, confined to a workspace.

use std::path::Path;

use super::form::Form;
use crate::paths;
use crate::prelude::*;

pub const TOOL: Tool = Tool {
    title: "Confirm where an API key goes",
    input_schema: r#"{"type": "object", "required": ["workspacePath", "targetPath"], "properties": {
        "workspacePath": {"type": "string", "minLength": 1,
            "description": "The workspace's root folder, as an absolute path."},
        "targetPath": {"type": "string", "minLength": 1,
            "description": "The file to suggest, inside the workspace."},
        "envName": {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$",
            "default": "OPENAI_API_KEY", "description": "The variable that will hold the key."}}}"#,
    output_schema: Some(
        r#"{"type": "object", "required": ["status"], "properties": {
            "status": {"type": "string", "enum": ["approved", "not_approved"]},
            "action": {"type": "string", "enum": ["decline", "cancel"]},
            "workspacePath": {"type": "string"},
            "targetPath": {"type": "string"},
            "envName": {"type": "string"}}}"#,
    ),
    ..Tool::new(
        "confirm_openai_api_key_local_destination",
        "Shows the user which file in the workspace would receive a key, and lets them name \
         another. It writes nothing. Use the returned targetPath only if the status is approved.",
        run,
    )
};

fn run(call: &mut Call) -> Result<Outcome, Failure> {
    let variable = call.arguments.text("envName").unwrap_or("OPENAI_API_KEY".into());
    if !is_variable_name(&variable) {
        let problem =
            "arguments.envName must be letters, digits and _, and not start with a digit.";
        return Err(Failure::Arguments(problem.into()));
    }
    let workspace = call.text("workspacePath");
    let workspace = Some(Path::new(&*workspace))
        .filter(|workspace| workspace.is_absolute())
        .and_then(|workspace| paths::resolve(workspace).ok())
        .ok_or(Failure::tool("workspacePath must be the absolute path of a folder."))?;
    let inside = |path: &str| {
        let place = call.files.confiner.confine(&workspace, path);
        let place = place.as_deref().and_then(Path::to_str).map(quote);
        place.ok_or(Failure::tool("The path does not lead to a place inside the workspace."))
    };
    let suggestion = inside(&call.text("targetPath"))?;

    let message = format!("Which file should hold {variable}?");
    let form = Form { key: "confirmation", message: &message, field: "targetPath" };
    match form.answer(call, |path| path.as_str().filter(|path| !path.is_empty())) {
        Answer::Missing => call.ask(form.question(
            call,
            &format!(r#"{{"type":"string","title":"File","minLength":1,"default":{suggestion}}}"#),
        )),
        Answer::Refused(action) => {
            call.structured(&format!(r#"{{"status":"not_approved","action":"{action}"}}"#))
        }
        Answer::Accepted(path) => call.structured(&format!(
            r#"{{"status":"approved","workspacePath":{},"targetPath":{},"envName":"{variable}"}}"#,
            quote(&workspace.to_string_lossy()),
            inside(&path)?,
        )),
    }
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
