//! Copilot Chat in Visual Studio Code.

use serde_json::Value;

use super::listing::{Harm, objections};
use super::{Host, subschemas};

pub(super) const HOST: Host = Host {
    id: "vscode",
    name: "VS Code",
    version: "Copilot Chat at commit 1700547",
    evidence: "the extension's source; not reproduced",
    inherits: None,
    harms: &[Harm::ToolDropped, Harm::ConstraintLost, Harm::OverLimit],
    objections: |listings| objections(listings, judge, 128),
};

fn judge(_name: &str, schema: &Value) -> Vec<(Harm, String)> {
    if schema["type"] != "object" {
        return vec![(Harm::ConstraintLost, "a root that is not an object is replaced".into())];
    }
    if let Err(error) = jsonschema::draft7::meta::validate(schema) {
        let why = format!("the schema is not valid draft-07 at #{}", error.instance_path());
        return vec![(Harm::ToolDropped, why)];
    }
    let mut found = Vec::new();
    for (at, inner) in subschemas::all(schema) {
        if inner["type"] == "array" && inner.get("items").is_none() {
            found.push((Harm::ToolDropped, format!("the array at {at} has no `items`")));
        }
    }
    for keyword in ["oneOf", "anyOf", "allOf", "not", "if"] {
        if schema.get(keyword).is_some() {
            found.push((Harm::ConstraintLost, format!("`{keyword}` is removed from the root")));
        }
    }
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if schema["properties"].get(name).is_none() {
            let why = format!("`{name}` is removed from `required`, having no property");
            found.push((Harm::ConstraintLost, why));
        }
    }
    found
}
