//! The rules about a task from its creation to its end.

use crate::rules::prelude::*;

pub(super) const EXTENSION_PAGE: (Revision, &str) =
    (Revision::MODERN, "https://modelcontextprotocol.io/seps/2663-tasks-extension");
pub(super) const STARTED: Rule =
    Rule { since: V2025_11_25, needs: Needs::BehaviourInCall("started a task"), ..Rule::ANY };

pub(super) const RULES: &[&Rule] =
    &[&SHAPE, &CREATED, &ID, &TERMINAL, &RESULT, &FAILURE, &CANCEL, &RELATED, &LISTED, &INPUT];

pub(super) static SHAPE: Rule = Rule {
    id: "tasks/shape",
    section: &[(V2025_11_25, "basic/utilities/tasks#task"), EXTENSION_PAGE],
    summary: "A task has an id, a known status, two ISO 8601 times and a lifetime.",
    fix: "Correct the member that the finding names; the lifetime is `ttl` in 2025-11-25 and `ttlMs` in the extension, and `null` for none.",
    ..STARTED
};

pub(super) static CREATED: Rule = Rule {
    id: "tasks/created",
    section: &[(V2025_11_25, "basic/utilities/tasks#result-retrieval"), EXTENSION_PAGE],
    summary: "`tasks/get` finds a new task at once. In 2025-11-25, an accepted call that asks for a task gets one, with the status `working`.",
    fix: "Store the task before replying with it.",
    ..STARTED
};

pub(super) static ID: Rule = Rule {
    id: "tasks/id",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-id-requirements"), EXTENSION_PAGE],
    summary: "No two tasks have the same id. A short or sequential id is a warning, since others could guess it.",
    fix: "Take ids from a secure random source, as a version 4 UUID does.",
    ..STARTED
};

pub(super) static TERMINAL: Rule = Rule {
    id: "tasks/terminal",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-status-lifecycle"), EXTENSION_PAGE],
    summary: "A task that has completed, failed or been cancelled keeps that status, and reports no more progress.",
    fix: "Check the status before each update; work may finish after its task was cancelled.",
    ..STARTED
};

pub(super) static RESULT: Rule = Rule {
    id: "tasks/result",
    section: &[(V2025_11_25, "basic/utilities/tasks#result-retrieval"), EXTENSION_PAGE],
    summary: "A task's result is what the call would have returned, and is given only once the task has ended.",
    fix: "Hold `tasks/result` until the end. In the extension, give a completed task its `result` and a failed one its `error`.",
    needs: Needs::BehaviourInCall("finished a task"),
    ..STARTED
};

pub(super) static FAILURE: Rule = Rule {
    id: "tasks/failure",
    level: Level::Should,
    section: &[(V2025_11_25, "basic/utilities/tasks#task-execution-errors"), EXTENSION_PAGE],
    summary: "A failed task says why in `statusMessage`.",
    fix: "Set it when the task fails.",
    needs: Needs::BehaviourInCall("had a task fail"),
    ..STARTED
};

pub(super) static CANCEL: Rule = Rule {
    id: "tasks/cancel",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-cancellation"), EXTENSION_PAGE],
    summary: "Cancelling a running task succeeds. In 2025-11-25 the reply has the status `cancelled`, and cancelling a finished task gets error -32602.",
    fix: "Refuse if the task has already ended. Otherwise set its status to `cancelled` before replying.",
    ..STARTED
};

pub(super) static RELATED: Rule = Rule {
    id: "tasks/related",
    section: &[(V2025_11_25, "basic/utilities/tasks#associating-task-related-messages")],
    summary: "A task's result and its requests to the client name the task in `_meta`. Adding that to a message that already is the task, such as the reply to `tasks/get`, is a warning.",
    fix: "Add `io.modelcontextprotocol/related-task`, with the `taskId`, to those messages only.",
    until: V2025_11_25,
    ..STARTED
};

pub(super) static LISTED: Rule = Rule {
    id: "tasks/listed",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-listing")],
    summary: "Every task that `tasks/get` finds is also in `tasks/list`.",
    fix: "List from the store that `tasks/get` reads, with a `nextCursor` while more remain.",
    until: V2025_11_25,
    needs: Needs::BehaviourInCall("listed a task"),
    ..STARTED
};

pub(super) static INPUT: Rule = Rule {
    id: "tasks/input",
    section: &[EXTENSION_PAGE],
    summary: "A task that needs input lists its `inputRequests`, never reuses a key for another question, and accepts unknown keys in `tasks/update`.",
    fix: "Number the keys within each task, and ignore answers to questions that are not open.",
    needs: Needs::BehaviourInCall("had a task ask for input"),
    ..Rule::MODERN
};
