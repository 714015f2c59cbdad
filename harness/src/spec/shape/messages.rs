//! Results, notifications and errors.

use super::content::{
    CLIENT_CAPABILITIES, CONTENT, IMPLEMENTATION, PROMPT, RESOURCE, RESOURCE_CONTENTS,
    RESOURCE_TEMPLATE, RESULT, RESULT_TYPE, ROLE, SERVER_CAPABILITIES, SERVER_INFO, TOOL,
    TOOL_OUTPUT,
};
use super::requests::URL_ELICITATION;
use super::table::Shape::{self, *};
use super::table::{Member, OBJECT, TEXTS, case, may, must};
use crate::Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
use crate::spec::protocol::LOG_LEVELS;
use crate::spec::protocol::meta::SUBSCRIPTION_ID;

pub(super) const RESULTS: &[Member] = &[
    case("initialize", &INITIALIZE).legacy(),
    case("server/discover", &DISCOVER).modern(),
    case("ping", &RESULT).legacy(),
    case("logging/setLevel", &RESULT).legacy(),
    case("tools/list", &PAGE.with(&[must("tools", &List(&TOOL))])),
    case("tools/call", &CALL),
    case("prompts/list", &PAGE.with(&[must("prompts", &List(&PROMPT))])),
    case("prompts/get", &PROMPT_MESSAGES),
    case("resources/list", &PAGE.with(&[must("resources", &List(&RESOURCE))])),
    case("resources/templates/list", &TEMPLATES),
    case("resources/read", &CACHEABLE.with(&[must("contents", &List(&RESOURCE_CONTENTS))])),
    case("resources/subscribe", &RESULT).legacy(),
    case("resources/unsubscribe", &RESULT).legacy(),
    case("subscriptions/listen", &SUBSCRIPTION_ENDED).modern(),
    case("completion/complete", &RESULT.with(&[must("completion", &COMPLETION)])),
    case("tasks/get", &RESULT.with(TASK)).only(V2025_11_25),
    case("tasks/cancel", &RESULT.with(TASK)).only(V2025_11_25),
    case("tasks/result", &RESULT).only(V2025_11_25),
    case("tasks/list", &PAGE.with(&[must("tasks", &List(&Object(TASK)))])).only(V2025_11_25),
];

/// `must` and `may` say whether the method needs `params`.
pub(super) const NOTIFICATIONS: &[Member] = &[
    must("notifications/cancelled", &CANCELLED),
    must("notifications/progress", &PROGRESS),
    must("notifications/message", &LOG),
    may("notifications/tools/list_changed", &LIST_CHANGED),
    may("notifications/prompts/list_changed", &LIST_CHANGED),
    may("notifications/resources/list_changed", &LIST_CHANGED),
    must("notifications/resources/updated", &NOTICE.with(&[must("uri", &Text)])),
    must("notifications/subscriptions/acknowledged", &ACKNOWLEDGED).modern(),
    must("notifications/tasks/status", &NOTICE.with(TASK)).only(V2025_11_25),
    must("notifications/elicitation/complete", &ELICITED).only(V2025_11_25),
];

pub(super) const ERROR: Shape = Object(&[must("code", &Integer), must("message", &Text)]);

pub(super) const ERRORS_WITH_DATA: &[(i32, Revision, Shape)] = &[
    (-32042, V2025_11_25, ERROR.with(&[must("data", &VISITS_NEEDED)])),
    (-32021, V2026_07_28, ERROR.with(&[must("data", &CAPABILITIES_NEEDED)])),
    (-32022, V2026_07_28, ERROR.with(&[must("data", &VERSIONS)])),
];

const VISITS_NEEDED: Shape = Object(&[must("elicitations", &List(&URL_ELICITATION))]);
const CAPABILITIES_NEEDED: Shape = Object(&[must("requiredCapabilities", &CLIENT_CAPABILITIES)]);
const VERSIONS: Shape = Object(&[must("supported", &TEXTS), must("requested", &Text)]);

const CACHEABLE: Shape = RESULT.with(&[
    must("ttlMs", &Count).modern(),
    must("cacheScope", &Word(&["public", "private"])).modern(),
]);

const PAGE: Shape = CACHEABLE.with(&[may("nextCursor", &Text)]);
const TEMPLATES: Shape = PAGE.with(&[must("resourceTemplates", &List(&RESOURCE_TEMPLATE))]);

const INTRODUCTION: Shape =
    CACHEABLE.with(&[must("capabilities", &SERVER_CAPABILITIES), may("instructions", &Text)]);
const INITIALIZE: Shape =
    INTRODUCTION.with(&[must("protocolVersion", &Text), must("serverInfo", &IMPLEMENTATION)]);
const DISCOVER: Shape = INTRODUCTION.with(&[must("supportedVersions", &TEXTS)]);

const CALL: Shape = Either(&[
    case("a tool's output", &RESULT.with(TOOL_OUTPUT)),
    case("a task", &RESULT.with(&[must("task", &Object(TASK))])).only(V2025_11_25),
]);

const PROMPT_MESSAGES: Shape = RESULT.with(&[
    must("messages", &List(&Object(&[must("role", &ROLE), must("content", &CONTENT)]))),
    may("description", &Text),
]);

const COMPLETION: Shape = Object(&[
    must("values", &TEXTS).legacy(),
    must("values", &ListUpTo(100, &Text)).modern(),
    may("total", &Integer),
    may("hasMore", &Flag),
]);

const SUBSCRIPTION_ENDED: Shape =
    Object(&[RESULT_TYPE, must("_meta", &Object(&[must(SUBSCRIPTION_ID, &Id), SERVER_INFO]))]);

pub(super) const TASK: &[Member] = &[
    must("taskId", &Text),
    must("status", &Word(&["working", "input_required", "completed", "failed", "cancelled"])),
    may("statusMessage", &Text),
    must("createdAt", &Text),
    must("lastUpdatedAt", &Text),
    must("ttl", &IntegerOrNull).legacy(),
    may("pollInterval", &Integer).legacy(),
    must("ttlMs", &IntegerOrNull).modern(),
    may("pollIntervalMs", &Integer).modern(),
];

const NOTICE: Shape =
    Object(&[may("_meta", &Object(&[may(SUBSCRIPTION_ID, &Id).modern()])).since(V2025_11_25)]);
const LIST_CHANGED: Shape = NOTICE.with(&[may("_meta", &OBJECT).until(V2025_06_18)]);
const ELICITED: Shape = Object(&[must("elicitationId", &Text)]);

const CANCELLED: Shape = NOTICE.with(&[
    must("requestId", &Id).until(V2025_06_18),
    may("requestId", &Id).only(V2025_11_25),
    must("requestId", &Id).modern(),
    may("reason", &Text),
]);

const PROGRESS: Shape = NOTICE.with(&[
    must("progressToken", &Id),
    must("progress", &Number),
    may("total", &Number),
    may("message", &Text).since(V2025_03_26),
]);

const LEVEL: Shape = Word(&LOG_LEVELS);
const LOG: Shape = NOTICE.with(&[must("level", &LEVEL), must("data", &Any), may("logger", &Text)]);

const FILTER: Shape = Object(&[
    may("toolsListChanged", &Flag),
    may("promptsListChanged", &Flag),
    may("resourcesListChanged", &Flag),
    may("resourceSubscriptions", &TEXTS),
]);
const ACKNOWLEDGED: Shape = NOTICE.with(&[must("notifications", &FILTER)]);
