//! How Codex treats what a server asks of it during a call.

use serde::Serialize;
use serde_json::{Value, json};

use super::approval::Policy;
use super::fields::FieldType::{self, *};
use super::fields::{Field, read};

#[derive(Debug, PartialEq)]
pub(crate) enum Treatment {
    /// The user is shown the form or the link.
    Shown,
    /// Codex gives this result without asking anyone.
    Answered(Value),
    /// Codex cannot show the form, for this reason, and answers `cancel`.
    Cancelled(String),
    /// A legacy server gets this error; in 2026-07-28 the call ends with it.
    Refused { code: i64, message: String, why: String },
}

/// A request of the server, and what came of it.
#[derive(Debug, Serialize)]
pub(crate) struct Asked {
    pub(crate) method: String,
    pub(crate) params: Value,
    /// A `result` or an `error`.
    pub(crate) answer: Value,
    /// Why Codex did not put it to the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) obstacle: Option<String>,
}

const TITLE: Field = ("title?", Text);
const DESCRIPTION: Field = ("description?", Text);
const STRING: Field = ("type", Word(&["string"]));
const CHOICES: FieldType = List(&Record(&[("const", Text), ("title", Text)]));
const FORM_FIELD: FieldType = Either(&[
    Record(&[STRING, TITLE, DESCRIPTION, ("enum", List(&Text)), ("default?", Text)]),
    Record(&[STRING, TITLE, DESCRIPTION, ("oneOf", CHOICES), ("default?", Text)]),
    Record(&[
        STRING,
        TITLE,
        DESCRIPTION,
        ("minLength?", Count),
        ("maxLength?", Count),
        ("format?", Word(&["email", "uri", "date", "date-time"])),
        ("default?", Text),
    ]),
    Record(&[
        ("type", Word(&["number"])),
        TITLE,
        DESCRIPTION,
        ("minimum?", Number),
        ("maximum?", Number),
        ("default?", Number),
    ]),
    Record(&[
        ("type", Word(&["integer"])),
        TITLE,
        DESCRIPTION,
        ("minimum?", Integer),
        ("maximum?", Integer),
        ("default?", Integer),
    ]),
    Record(&[("type", Word(&["boolean"])), TITLE, DESCRIPTION, ("default?", Flag)]),
    Record(&[
        ("type", Word(&["array"])),
        TITLE,
        DESCRIPTION,
        ("minItems?", Count),
        ("maxItems?", Count),
        ("default?", List(&Text)),
        ("items", OPTIONS),
    ]),
]);
const OPTIONS: FieldType = Either(&[
    Record(&[STRING, ("enum", List(&Text))]),
    Record(&[("anyOf", CHOICES)]),
    Record(&[("oneOf", CHOICES)]),
]);
const SCHEMA: FieldType = Record(&[
    ("type", Word(&["object"])),
    ("properties", Object),
    ("required?", List(&Text)),
    TITLE,
    DESCRIPTION,
]);
const FORM: FieldType = Record(&[("message", Text), ("requestedSchema", SCHEMA)]);
const LINK: FieldType = Record(&[("message", Text), ("url", Text), ("elicitationId", Text)]);

/// `request` has a `method` and `params`: a legacy request, or an entry of `inputRequests`.
pub(crate) fn treat(request: &Value, modern: bool, policy: Policy) -> Treatment {
    let method = request["method"].as_str().unwrap_or_default();
    let refuse = |code, message: &str, why: String| match modern {
        true if method != "sampling/createMessage" => Treatment::Refused {
            code: -32600,
            message: "unsupported MCP input request".into(),
            why,
        },
        _ => Treatment::Refused { code, message: message.into(), why },
    };
    match method {
        "roots/list" => Treatment::Answered(json!({"roots": []})),
        "ping" if !modern => Treatment::Answered(json!({})),
        "elicitation/create" => elicit(&request["params"], policy)
            .unwrap_or_else(|why| refuse(-32602, "Invalid params", why)),
        _ => refuse(-32601, method, format!("Codex does not offer `{method}`")),
    }
}

fn elicit(params: &Value, policy: Policy) -> Result<Treatment, String> {
    let is_link = params["mode"] == "url";
    let params = read(if is_link { LINK } else { FORM }, params).map_err(|at| {
        format!("`{}` is missing or has a form that Codex cannot read", at.trim_start_matches('/'))
    })?;
    let schema = &params["requestedSchema"];
    let fields = schema["properties"].as_object();
    let unfit = fields.into_iter().flatten().find(|(_, f)| read(FORM_FIELD, f).is_err());
    if let Some((name, _)) = unfit {
        return Err(format!("the field `{name}` is not one of the flat kinds that Codex shows"));
    }
    let heading = ["title", "description"].into_iter().find(|key| schema.get(key).is_some());
    Ok(match (policy, heading) {
        (Policy::NeverFullAccess, _) if fields.is_some_and(|fields| fields.is_empty()) => {
            Treatment::Answered(json!({"action": "accept", "content": {}}))
        }
        (Policy::Never | Policy::NeverFullAccess, _) => {
            Treatment::Answered(json!({"action": "decline"}))
        }
        (Policy::OnRequest, Some(key)) => {
            Treatment::Cancelled(format!("`requestedSchema` has a `{key}` of its own"))
        }
        (Policy::OnRequest, None) => Treatment::Shown,
    })
}
