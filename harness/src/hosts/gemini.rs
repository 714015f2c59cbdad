//! Google's Gemini API, given schemas as `parametersJsonSchema`.

use serde_json::Value;

use super::Host;
use super::listing::{Harm, is_spelt_with, objections};

pub(super) const HOST: Host = Host {
    id: "gemini",
    name: "Gemini",
    version: "@google/genai 2.32.0",
    evidence: "the SDK's type definitions; not reproduced",
    inherits: None,
    harms: &[Harm::NameUnfit, Harm::ToolDropped, Harm::OverLimit],
    objections: |listings| objections(listings, judge, 512),
};

fn judge(name: &str, schema: &Value) -> Vec<(Harm, String)> {
    let mut found = Vec::new();
    if !is_identifier(name, "_.:-", 128) {
        let why = "a name is a letter or `_`, then up to 127 letters, digits and `_ . : -`";
        found.push((Harm::NameUnfit, why.into()));
    }
    for (parameter, _) in schema["properties"].as_object().into_iter().flatten() {
        if !is_identifier(parameter, "_", 64) {
            let why = format!("the parameter `{parameter}` is not an identifier of up to 64");
            found.push((Harm::NameUnfit, why + " letters, digits and `_`"));
        }
    }
    if schema["type"] != "object" {
        found.push((Harm::ToolDropped, "the root of the schema is not an object".into()));
    }
    found
}

fn is_identifier(name: &str, also: &str, longest: usize) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && is_spelt_with(name, also, longest)
}
