//! The things that messages carry: content, tools, resources, prompts and capabilities.

use super::table::Shape::{self, *};
use super::table::{Member, OBJECT, TEXTS, case, may, must};
use crate::Revision::{V2025_03_26, V2025_06_18, V2025_11_25};
use crate::spec::protocol::meta;

pub(super) const META: Member = may("_meta", &OBJECT).since(V2025_06_18);
pub(super) const ROLE: Shape = Word(&["user", "assistant"]);
const DESCRIPTION: Member = may("description", &Text);
const MIME_TYPE: Member = may("mimeType", &Text);

const ICON: Shape = Object(&[
    must("src", &Text),
    MIME_TYPE,
    may("sizes", &TEXTS),
    may("theme", &Word(&["light", "dark"])),
]);
const ICONS: Member = may("icons", &List(&ICON)).since(V2025_11_25);

const CONTENT_HINTS: Shape = Object(&[
    may("audience", &List(&ROLE)),
    may("priority", &Fraction),
    may("lastModified", &Text).since(V2025_06_18),
]);
const ANNOTATIONS: Member = may("annotations", &CONTENT_HINTS);

const NAMED: Shape = Object(&[must("name", &Text), may("title", &Text).since(V2025_06_18)]);
const LISTED: Shape = NAMED.with(&[DESCRIPTION, ICONS, META]);

pub(super) const IMPLEMENTATION: Shape = NAMED.with(&[
    must("version", &Text),
    DESCRIPTION.since(V2025_11_25),
    may("websiteUrl", &Text).since(V2025_11_25),
    ICONS,
]);

pub(super) const RESOURCE: Shape =
    LISTED.with(&[must("uri", &Text), MIME_TYPE, may("size", &Integer), ANNOTATIONS]);

pub(super) const RESOURCE_TEMPLATE: Shape =
    LISTED.with(&[must("uriTemplate", &Text), MIME_TYPE, ANNOTATIONS]);

const LOCATED: Shape = Object(&[must("uri", &Text), MIME_TYPE, META]);

pub(super) const RESOURCE_CONTENTS: Shape = Either(&[
    case("text contents", &LOCATED.with(&[must("text", &Text)])),
    case("blob contents", &LOCATED.with(&[must("blob", &Base64)])),
]);

const MEDIA: Shape = Object(&[must("data", &Base64), must("mimeType", &Text), ANNOTATIONS, META]);
pub(super) const TEXT: Member = case("text", &Object(&[must("text", &Text), ANNOTATIONS, META]));
pub(super) const IMAGE: Member = case("image", &MEDIA);
pub(super) const AUDIO: Member = case("audio", &MEDIA).since(V2025_03_26);

pub(super) const CONTENT: Shape = Tagged("type", BLOCKS);
const BLOCKS: &[Member] = &[
    TEXT,
    IMAGE,
    AUDIO,
    case("resource_link", &RESOURCE).since(V2025_06_18),
    case("resource", &Object(&[must("resource", &RESOURCE_CONTENTS), ANNOTATIONS, META])),
];

pub(super) const TOOL_OUTPUT: &[Member] = &[
    must("content", &List(&CONTENT)),
    may("isError", &Flag),
    may("structuredContent", &OBJECT).since(V2025_06_18).legacy(),
];

pub(super) const DIALECT: Member = may("$schema", &Text).since(V2025_11_25);

const OBJECT_SCHEMA: Shape = Object(&[
    must("type", &Word(&["object"])),
    may("properties", &Map(&OBJECT)).legacy(),
    may("required", &TEXTS).legacy(),
    DIALECT,
]);

const TOOL_HINTS: Shape = Object(&[
    may("title", &Text),
    may("readOnlyHint", &Flag),
    may("destructiveHint", &Flag),
    may("idempotentHint", &Flag),
    may("openWorldHint", &Flag),
]);

const EXECUTION: Shape =
    Object(&[may("taskSupport", &Word(&["forbidden", "optional", "required"]))]);

pub(super) const TOOL: Shape = LISTED.with(&[
    must("inputSchema", &OBJECT_SCHEMA),
    may("outputSchema", &OBJECT_SCHEMA).since(V2025_06_18).legacy(),
    may("outputSchema", &Object(&[DIALECT])).modern(),
    may("annotations", &TOOL_HINTS).since(V2025_03_26),
    may("execution", &EXECUTION).only(V2025_11_25),
]);

const PROMPT_ARGUMENT: Shape = NAMED.with(&[DESCRIPTION, may("required", &Flag)]);
pub(super) const PROMPT: Shape = LISTED.with(&[may("arguments", &List(&PROMPT_ARGUMENT))]);

const LIST_CHANGED: Member = may("listChanged", &Flag);
const EXTENSIBLE: Shape =
    Object(&[may("experimental", &Map(&OBJECT)), may("extensions", &Map(&OBJECT)).modern()]);

const TASK_CAPABILITIES: Shape = Object(&[
    may("list", &OBJECT),
    may("cancel", &OBJECT),
    may("requests", &Object(&[may("tools", &Object(&[may("call", &OBJECT)]))])),
]);

pub(super) const SERVER_CAPABILITIES: Shape = EXTENSIBLE.with(&[
    may("tools", &Object(&[LIST_CHANGED])),
    may("prompts", &Object(&[LIST_CHANGED])),
    may("resources", &Object(&[LIST_CHANGED, may("subscribe", &Flag)])),
    may("logging", &OBJECT),
    may("completions", &OBJECT).since(V2025_03_26),
    may("tasks", &TASK_CAPABILITIES).only(V2025_11_25),
]);

/// As a modern server names them when it misses one.
pub(super) const CLIENT_CAPABILITIES: Shape = EXTENSIBLE.with(&[
    may("roots", &OBJECT),
    may("elicitation", &Object(&[may("form", &OBJECT), may("url", &OBJECT)])),
    may("sampling", &Object(&[may("context", &OBJECT), may("tools", &OBJECT)])),
]);

pub(super) const SERVER_INFO: Member = may(meta::SERVER_INFO, &IMPLEMENTATION).modern();

// Extensions add result types, so the tables cannot list them.
pub(super) const RESULT_TYPE: Member = must("resultType", &Text).modern();
pub(super) const RESULT: Shape = Object(&[RESULT_TYPE, may("_meta", &Object(&[SERVER_INFO]))]);
