//! What a server asks of a client: as requests in legacy revisions, inside a result in modern ones.

use super::content::{AUDIO, DIALECT, IMAGE, META, RESULT, ROLE, TEXT, TOOL, TOOL_OUTPUT};
use super::table::Shape::{self, *};
use super::table::{Member, OBJECT, TEXTS, case, may, must};
use crate::Revision::{V2025_06_18, V2025_11_25};

/// `must` and `may` say whether the method needs `params`.
pub(super) const REQUESTS: &[Member] = &[
    may("ping", &PLAIN).legacy(),
    may("roots/list", &PLAIN).legacy(),
    must("sampling/createMessage", &SAMPLING).legacy(),
    must("elicitation/create", &ELICITATION).since(V2025_06_18).legacy(),
    must("tasks/get", &TASK_ID).only(V2025_11_25),
    must("tasks/result", &TASK_ID).only(V2025_11_25),
    must("tasks/cancel", &TASK_ID).only(V2025_11_25),
    may("tasks/list", &PLAIN.with(&[may("cursor", &Text)])).only(V2025_11_25),
];

pub(super) const INPUT_REQUIRED: Shape =
    RESULT.with(&[may("inputRequests", &Map(&INPUT_REQUEST)), may("requestState", &Text)]);

const INPUT_REQUEST: Shape = Tagged("method", QUESTIONS);
const QUESTIONS: &[Member] = &[
    case("elicitation/create", &Object(&[must("params", &ELICITATION)])),
    case("sampling/createMessage", &Object(&[must("params", &SAMPLING)])),
    case("roots/list", &Object(&[may("params", &Object(&[META]))])),
];

const REQUEST_META: Member = may("_meta", &Object(&[may("progressToken", &Id)]));
const PLAIN: Shape = Object(&[REQUEST_META]);
const TASK_ID: Shape = Object(&[must("taskId", &Text)]);

const MAY_BE_TASK: Shape = Object(&[
    REQUEST_META.only(V2025_11_25),
    may("task", &Object(&[may("ttl", &Integer)])).only(V2025_11_25),
]);

const SAMPLING: Shape = MAY_BE_TASK.with(&[
    must("messages", &List(&SAMPLING_MESSAGE)),
    must("maxTokens", &Integer),
    may("systemPrompt", &Text),
    may("includeContext", &Word(&["none", "thisServer", "allServers"])),
    may("temperature", &Number),
    may("stopSequences", &TEXTS),
    may("metadata", &OBJECT),
    may("modelPreferences", &MODEL_PREFERENCES),
    may("tools", &List(&TOOL)).since(V2025_11_25),
    may("toolChoice", &TOOL_CHOICE).since(V2025_11_25),
]);

const TOOL_CHOICE: Shape = Object(&[may("mode", &Word(&["auto", "required", "none"]))]);

const MODEL_PREFERENCES: Shape = Object(&[
    may("hints", &List(&Object(&[may("name", &Text)]))),
    may("costPriority", &Fraction),
    may("speedPriority", &Fraction),
    may("intelligencePriority", &Fraction),
]);

const SAMPLING_MESSAGE: Shape =
    Object(&[must("role", &ROLE), must("content", &SAMPLING_CONTENT), META.since(V2025_11_25)]);

const SAMPLING_CONTENT: Shape = Either(&[
    case("a content block", &SAMPLING_BLOCK),
    case("an array of them", &List(&SAMPLING_BLOCK)).since(V2025_11_25),
]);

const SAMPLING_BLOCK: Shape = Tagged("type", SAMPLING_BLOCKS);
const SAMPLING_BLOCKS: &[Member] = &[
    TEXT,
    IMAGE,
    AUDIO,
    case("tool_use", &TOOL_USE).since(V2025_11_25),
    case("tool_result", &TOOL_RESULT).since(V2025_11_25),
];

const TOOL_USE: Shape =
    Object(&[must("id", &Text), must("name", &Text), must("input", &OBJECT), META]);
const TOOL_RESULT: Shape = Object(TOOL_OUTPUT).with(&[must("toolUseId", &Text), META]);

pub(super) const ELICITATION: Shape =
    Either(&[case("a form", &FORM), case("a URL", &URL_ELICITATION).since(V2025_11_25)]);

pub(super) const URL_ELICITATION: Shape = MAY_BE_TASK.with(&[
    must("url", &Text),
    must("mode", &Word(&["url"])),
    must("message", &Text),
    must("elicitationId", &Text).legacy(),
]);

const FORM: Shape = MAY_BE_TASK.with(&[
    must("requestedSchema", &FORM_SCHEMA),
    may("mode", &Word(&["form"])).since(V2025_11_25),
    must("message", &Text),
]);

const FORM_SCHEMA: Shape = Object(&[
    must("type", &Word(&["object"])),
    must("properties", &Map(&Tagged("type", FIELDS))),
    may("required", &TEXTS),
    DIALECT,
]);

const FIELDS: &[Member] = &[
    case("string", &TEXT_FIELD),
    case("number", &NUMBER_FIELD),
    case("integer", &NUMBER_FIELD),
    case("boolean", &LABELLED.with(&[may("default", &Flag)])),
    case("array", &MULTIPLE_CHOICE).since(V2025_11_25),
];

const LABELLED: Shape = Object(&[may("title", &Text), may("description", &Text)]);
const LABELLED_TEXT: Shape = LABELLED.with(&[may("default", &Text).since(V2025_11_25)]);
const TITLED_OPTIONS: Shape = List(&Object(&[must("const", &Text), must("title", &Text)]));

const TEXT_FIELD: Shape = Either(&[
    case("free text", &FREE_TEXT),
    case("a choice", &CHOICE),
    case("a titled choice", &LABELLED_TEXT.with(&[must("oneOf", &TITLED_OPTIONS)]))
        .since(V2025_11_25),
]);

const FREE_TEXT: Shape = LABELLED_TEXT.with(&[
    may("format", &Word(&["email", "uri", "date", "date-time"])),
    may("minLength", &Integer),
    may("maxLength", &Integer),
]);

const CHOICE: Shape =
    LABELLED_TEXT.with(&[must("enum", &TEXTS), may("enumNames", &TEXTS).only(V2025_06_18)]);

const NUMBER_FIELD: Shape = LABELLED.with(&[
    may("minimum", &Number),
    may("maximum", &Number),
    may("default", &Number).since(V2025_11_25),
]);

const MULTIPLE_CHOICE: Shape = LABELLED.with(&[
    must("items", &OPTIONS),
    may("minItems", &Integer),
    may("maxItems", &Integer),
    may("default", &TEXTS),
]);

const OPTIONS: Shape = Either(&[
    case("options", &Object(&[must("enum", &TEXTS), must("type", &Word(&["string"]))])),
    case("titled options", &Object(&[must("anyOf", &TITLED_OPTIONS)])),
]);
