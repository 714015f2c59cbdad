//! What the model is not told, or is told wrongly, after a schema's conversion.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::hosts::subschemas::{DEFINITIONS, children};

/// Keywords that decide whether arguments are valid. The rest only annotate.
const CONSTRAINTS: [&str; 24] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "maxItems",
    "uniqueItems",
    "prefixItems",
    "contains",
    "minProperties",
    "maxProperties",
    "patternProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "not",
    "if",
    "unevaluatedProperties",
    "unevaluatedItems",
];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Loss {
    /// A JSON pointer into the server's schema.
    pub(crate) at: String,
    #[serde(flatten)]
    pub(crate) kind: LossKind,
    /// The model is left to guess at valid arguments: no description that it sees makes up for it.
    pub(crate) misleads: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "loss", rename_all = "lowercase")]
pub(crate) enum LossKind {
    Dropped {
        keyword: String,
        value: Value,
    },
    /// Replaced by `{}`.
    Emptied,
    /// Presented as a string, which it need not or cannot be.
    Retyped,
}

pub(crate) fn between(original: &Value, converted: &Value) -> Vec<Loss> {
    let mut found = Vec::new();
    compare(original, converted, "#", "", &mut found);
    found
}

/// `told` is the nearest description, here or further out, that reaches the model.
fn compare(original: &Value, converted: &Value, at: &str, told: &str, found: &mut Vec<Loss>) {
    let told = converted["description"].as_str().unwrap_or(told);
    let mut lose = |at: &str, kind, misleads| found.push(Loss { at: at.into(), kind, misleads });
    let Some(node) = original.as_object() else {
        if original.is_boolean() && converted["type"] == "string" {
            lose(at, LossKind::Retyped, true);
        }
        return;
    };
    if converted.as_object().is_some_and(|node| node.is_empty()) {
        if !node.is_empty() {
            lose(at, LossKind::Emptied, node.keys().any(|key| key != "title" && key != "default"));
        }
        return;
    }

    for (keyword, value) in node {
        let survives = converted.get(if keyword == "const" { "enum" } else { keyword }).is_some();
        if !survives && keyword != "$schema" && !DEFINITIONS.contains(&keyword.as_str()) {
            let kind = LossKind::Dropped { keyword: keyword.clone(), value: value.clone() };
            lose(at, kind, keyword == "description" || is_missed(keyword, value, told));
        }
    }
    let choices = converted["enum"].as_array().map(Vec::as_slice).unwrap_or_default();
    if !node.contains_key("type")
        && converted["type"] == "string"
        && choices.iter().any(|choice| !choice.is_string())
    {
        lose(at, LossKind::Retyped, true);
    }
    if !node.contains_key("items") && converted.get("items").is_some() {
        lose(&format!("{at}/items"), LossKind::Retyped, true);
    }
    for (edge, inner) in children(original) {
        if let Some(converted) = converted.pointer(&edge.pointer("")) {
            let told = if edge.keyword == "properties" { "" } else { told };
            compare(inner, converted, &edge.pointer(at), told, found);
        }
    }
}

fn is_missed(keyword: &str, value: &Value, told: &str) -> bool {
    if !CONSTRAINTS.contains(&keyword) || *value == false {
        return false;
    }
    let Some(bound) = value.as_f64() else {
        // Whether prose restates a pattern cannot be judged, so any description counts.
        return told.is_empty() && !is_number_width(keyword, value);
    };
    // No model needs telling that a count is not negative, or that a number fits a machine word.
    let obvious = match keyword {
        "minimum" | "exclusiveMinimum" | "minLength" | "minProperties" => {
            bound == 0.0 || bound == 1.0 || bound <= f64::from(i32::MIN)
        }
        "maxLength" => bound >= 100.0,
        _ => bound >= f64::from(i32::MAX),
    };
    !obvious && !told.replace([',', '_'], "").contains(&bound.abs().to_string())
}

fn is_number_width(keyword: &str, value: &Value) -> bool {
    let name = value.as_str().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    keyword == "format" && ["int", "uint", "float", "double"].contains(&name)
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = &self.at;
        match &self.kind {
            LossKind::Dropped { keyword, value } if value.to_string().len() <= 40 => {
                write!(f, "{at} loses {keyword} {value}")
            }
            LossKind::Dropped { keyword, .. } => write!(f, "{at} loses its {keyword}"),
            LossKind::Emptied => write!(f, "{at} becomes {{}}"),
            LossKind::Retyped => write!(f, "{at} is presented as a string"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::hosts::codex::schema::{DEFAULT_BUDGET, convert};

    fn misleading(property: Value) -> Vec<String> {
        let original = json!({"type": "object", "properties": {"p": property}});
        let converted = convert(&original, DEFAULT_BUDGET).unwrap().schema;
        let losses = between(&original, &converted);
        losses.iter().filter(|loss| loss.misleads).map(Loss::to_string).collect()
    }

    #[test]
    fn a_loss_that_leaves_the_model_guessing_misleads() {
        for (property, expected) in [
            (json!({"type": "integer", "maximum": 50}), " loses maximum 50"),
            (json!({"type": "string", "pattern": "^a"}), " loses pattern \"^a\""),
            (json!({"enum": [1, 2]}), " is presented as a string"),
            (json!(true), " is presented as a string"),
            (json!({"type": "array"}), "/items is presented as a string"),
            (json!({"description": "anything"}), " becomes {}"),
        ] {
            assert_eq!(misleading(property), [format!("#/properties/p{expected}")]);
        }
    }

    #[test]
    fn an_obvious_or_restated_constraint_does_not() {
        for property in [
            json!({"type": "integer", "maximum": 1000, "description": "At most 1,000"}),
            json!({"type": "integer", "minimum": -9007199254740991_i64, "format": "int64"}),
            json!({"type": "string", "minLength": 1, "title": "P", "default": "a"}),
            json!({"anyOf": [{"type": "string", "format": "uri"}], "description": "A link"}),
            json!({"const": "a"}),
        ] {
            assert_eq!(misleading(property.clone()), [""; 0], "{property}");
        }
    }
}
