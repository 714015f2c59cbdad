//! What reaches the model from the result of a call.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fields::FieldType::{self, *};
use super::fields::{Field, ICONS, META, read};
use super::settings::Settings;
use super::truncate;
pub(crate) use super::truncate::Item;
use crate::judge::Connection;
use crate::spec::TransportKind;

const LONGEST_LINE: usize = 8 << 20;

/// What the model can take in.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct Model {
    pub(crate) images: bool,
    pub(crate) audio: bool,
    pub(crate) output_tokens: usize,
}

impl Model {
    /// With the limit that the configuration sets on this tool's output.
    pub(crate) fn calling(self, tool: &str, settings: &Settings) -> Self {
        Self { output_tokens: settings.output_tokens(tool).unwrap_or(self.output_tokens), ..self }
    }
}

impl Default for Model {
    /// Like all but one of the models that Codex lists.
    fn default() -> Self {
        Self { images: true, audio: false, output_tokens: 10_000 }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct DeliveredResult {
    /// What a model that calls the tool directly reads, after a line of timing.
    pub(crate) direct: Vec<Item>,
    /// What a script gets in code mode.
    pub(crate) code_mode: Value,
    /// What was discarded or replaced on the way.
    pub(crate) notes: Vec<String>,
    /// Bytes of text that a direct call loses for length.
    pub(crate) bytes_cut: usize,
}

const HINTS: FieldType = Record(&[
    ("audience?", List(&Word(&["user", "assistant"]))),
    ("priority?", Number),
    ("lastModified?", Text),
]);
const ANNOTATIONS: Field = ("annotations?", HINTS);
const BLOCK: FieldType = Either(&[
    Record(&[("type", Word(&["text"])), ("text", Text), META, ANNOTATIONS]),
    Record(&[
        ("type", Word(&["image", "audio"])),
        ("data", Text),
        ("mimeType", Text),
        META,
        ANNOTATIONS,
    ]),
    Record(&[
        ("type", Word(&["resource_link"])),
        ("uri", Text),
        ("name", Text),
        ("title?", Text),
        ("description?", Text),
        ("mimeType?", Text),
        ("size?", Count),
        ICONS,
        META,
        ANNOTATIONS,
    ]),
    Record(&[("type", Word(&["resource"])), ("resource", CONTENTS), META, ANNOTATIONS]),
]);
const CONTENTS: FieldType = Either(&[
    Record(&[("uri", Text), ("mimeType?", Text), ("text", Text), META]),
    Record(&[("uri", Text), ("mimeType?", Text), ("blob", Text), META]),
]);
const RESULT: FieldType = Record(&[
    ("resultType?", Word(&["complete"])),
    ("content?", List(&BLOCK)),
    ("structuredContent?", Any),
    ("isError?", Flag),
    META,
]);

/// Why Codex closes the connection on this message, if it does.
pub(crate) fn overflow(message: &Value, conn: &Connection) -> Option<String> {
    let is_limited = conn.revision.is_modern() && conn.transport == TransportKind::Stdio;
    (is_limited && message.to_string().len() > LONGEST_LINE)
        .then(|| "the result is over 8 MiB, so Codex closes the connection".to_owned())
}

/// The result as Codex keeps it, or why it fails the call instead.
pub(crate) fn accept(result: &Value) -> Result<Value, String> {
    let mut kept = read(RESULT, result).map_err(|at| format!("Codex cannot read result{at}"))?;
    if ["content", "structuredContent", "isError", "_meta"].iter().all(|k| kept.get(k).is_none()) {
        return Err("the result has none of the fields of a tool result".into());
    }
    if let Some(structured) = result.get("structuredContent") {
        kept["structuredContent"] = structured.clone();
    }
    Ok(kept)
}

/// `label` is `server/tool`.
pub(crate) fn deliver(result: &Value, label: &str, model: Model) -> DeliveredResult {
    let result = match accept(result) {
        Ok(result) => result,
        Err(why) => {
            let failure = failure("Unexpected response type", label, model);
            return DeliveredResult { notes: vec![why], ..failure };
        }
    };
    let mut notes = Vec::new();
    let blocks = result["content"].as_array().map(Vec::as_slice).unwrap_or_default();
    let blocks: Vec<_> = blocks.iter().map(|block| for_model(block, model, &mut notes)).collect();

    let structured = &result["structuredContent"];
    let (direct, bytes_cut) = if structured.is_null() {
        let items = blocks.iter().map(|block| item(block, &mut notes)).collect();
        truncate::items(items, model.output_tokens)
    } else {
        if !blocks.is_empty() {
            notes.push("structuredContent displaces every content block in a direct call".into());
        }
        truncate::whole(&structured.to_string(), model.output_tokens)
    };
    if bytes_cut > 0 {
        notes.push(format!("a direct call loses {bytes_cut} bytes of text for length"));
    }
    if result["isError"] == true {
        notes.push("nothing marks the result as an error in a direct call".into());
    }
    if result.get("_meta").is_some() {
        notes.push("_meta is withheld".into());
    }

    let mut code_mode = json!({"content": blocks});
    for key in ["structuredContent", "isError"] {
        if let Some(value) = result.get(key) {
            code_mode[key] = value.clone();
        }
    }
    DeliveredResult { direct, code_mode, notes, bytes_cut }
}

/// A call that ended without a result.
pub(crate) fn failure(cause: &str, label: &str, model: Model) -> DeliveredResult {
    let text =
        format!("tool call error: tool call failed for `{label}`\n\nCaused by:\n    {cause}");
    let result = json!({"content": [{"type": "text", "text": text}], "isError": true});
    DeliveredResult { notes: Vec::new(), ..deliver(&result, label, model) }
}

/// How Codex words a JSON-RPC error object.
pub(crate) fn error_cause(error: &Value) -> String {
    let message = error["message"].as_str().unwrap_or_default();
    let data = Some(&error["data"]).filter(|data| !data.is_null());
    let data = data.map(|data| format!("({data})")).unwrap_or_default();
    format!("Mcp error: {}: {message}{data}", error["code"])
}

fn for_model(block: &Value, model: Model, notes: &mut Vec<String>) -> Value {
    let kind = block["type"].as_str().unwrap_or_default();
    if (kind == "image" && !model.images) || (kind == "audio" && !model.audio) {
        notes.push(format!("this model takes no {kind}, so a sentence replaces it"));
        let text = format!("<{kind} content omitted because you do not support {kind} input>");
        return json!({"type": "text", "text": text});
    }
    block.clone()
}

fn item(block: &Value, notes: &mut Vec<String>) -> Item {
    let text = |key: &str| block[key].as_str().unwrap_or_default();
    let image = (text("type") == "image").then(|| image_type(text("data")));
    match (text("type"), image.flatten()) {
        (_, Some(kind)) => Item::Image(kind.into()),
        ("text", _) => Item::Text(text("text").into()),
        ("audio", _) => Item::Audio(text("mimeType").into()),
        ("image", None) => {
            notes.push("an image is not PNG, JPEG, GIF or WebP, so a sentence replaces it".into());
            Item::Text("image content omitted because it could not be processed".into())
        }
        _ => Item::Text(block.to_string()),
    }
}

/// Codex goes by the bytes, not by `mimeType`.
fn image_type(data: &str) -> Option<&'static str> {
    match BASE64_STANDARD.decode(data.rsplit(',').next()?).ok()?[..] {
        [0x89, b'P', b'N', b'G', ..] | [b'G', b'I', b'F', b'8', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
