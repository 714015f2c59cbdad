//! Reads a text file inside the root.

use crate::prelude::*;

pub const TOOL: Tool = Tool {
    title: "Read a file",
    input_schema: r#"{"type": "object", "required": ["path"], "additionalProperties": false,
        "properties": {"path": {"type": "string", "minLength": 1,
            "description": "The file's path: absolute, or relative to the root."}}}"#,
    ..Tool::new("read_file", "Returns the text of a file inside the server's root folder.", run)
};

fn run(call: &mut Call) -> Result<Outcome, Failure> {
    let bytes =
        call.files.read(&call.text("path")).map_err(|error| Failure::tool(error.to_string()))?;
    let text = str::from_utf8(&bytes)
        .map_err(|_| Failure::tool("The file is not UTF-8 text. Read it as a resource."))?;
    Ok(Outcome::text(text))
}
