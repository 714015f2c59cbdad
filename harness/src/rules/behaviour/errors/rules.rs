//! The rules about how a tool fails.

use crate::rules::prelude::*;

const ERRORS: Rule = Rule {
    section: &[(Revision::OLDEST, "server/tools#error-handling")],
    needs: Needs::Call,
    ..Rule::ADVICE
};

pub(crate) static RUNTIME_ERROR: Rule = Rule {
    id: "tools/runtime-error",
    level: Level::Harm,
    summary: "No call that fits the schema draws an error of the language's runtime, such as a null access, a missing key, a bad index, a division by zero, a bad regular expression, a codec error or a panic.",
    fix: "Handle this input, or refuse it in words that tell the model what to send instead.",
    ..ERRORS
};

pub(super) static UNFORMATTED: Rule = Rule {
    id: "tools/unformatted-value",
    section: &[(Revision::OLDEST, "server/tools#tool-result")],
    summary: "No reply holds `undefined` or `[object Object]` in place of a value.",
    fix: "Give a missing value a default or leave it out, and pass an object through `JSON.stringify`.",
    ..ERRORS
};

pub(super) static FAILURE_AS_SUCCESS: Rule = Rule {
    id: "tools/failure-as-success",
    summary: "A result that tells of the call's failure has `isError`. Hosts and programs go by the flag, and not by the words.",
    fix: "Set `\"isError\": true` on the result, or throw the error and let the SDK set it.",
    ..ERRORS
};

pub(super) static STACK_TRACE: Rule = Rule {
    id: "tools/stack-trace",
    summary: "A tool's error holds no stack trace, which shows the model the server's files and tells it nothing that it can act on.",
    fix: "Log the trace to stderr, and return only the message.",
    ..ERRORS
};

pub(super) static HIDDEN_REQUIRED: Rule = Rule {
    id: "tools/hidden-required",
    section: &[(Revision::OLDEST, "server/tools#tool")],
    summary: "A call is not refused for lack of an argument that the schema leaves optional.",
    fix: "List the argument under `required` in `inputSchema`, or give it a default.",
    ..ERRORS
};

pub(super) static OFFLINE: Rule = Rule {
    id: "tools/offline",
    summary: "A tool whose connection is refused says so, and neither hangs nor reports success.",
    fix: "Catch the connection's error, limit the retries, and return the failure with `isError`.",
    needs: Needs::BehaviourInCall("tried to connect from the sandbox"),
    ..ERRORS
};
