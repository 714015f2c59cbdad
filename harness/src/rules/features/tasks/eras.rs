//! How each era declares, asks for and returns a task.

use crate::rules::prelude::*;

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub(super) const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// Whether the server says that a call may become a task.
pub(super) fn is_offered(catalog: &Catalog, revision: Revision) -> bool {
    match revision.is_modern() {
        true => has_extension(&catalog.capabilities),
        false => catalog.capabilities["tasks"]["requests"]["tools"]["call"].is_object(),
    }
}

/// Whether a server of 2025-11-25 says that it has this method of tasks.
pub(super) fn declares(catalog: &Catalog, method: &str) -> bool {
    catalog.capabilities["tasks"].get(method).is_some()
}

/// Whether the client, in this request, is ready for a task.
pub(super) fn client_accepts_task(input: &Input, conn: &Connection) -> bool {
    match conn.revision.is_modern() {
        true => has_extension(conn.client_capabilities(Some(input))),
        false => input.params.get("task").is_some(),
    }
}

pub(super) fn has_extension(capabilities: &Value) -> bool {
    capabilities["extensions"].get(EXTENSION).is_some()
}

/// The task that the result of a call stands for.
pub(super) fn created(result: &Value, revision: Revision) -> Option<&Value> {
    match revision.is_modern() {
        true => (result["resultType"] == "task").then_some(result),
        false => result.get("task").filter(|_| result.get("content").is_none()),
    }
}

pub(super) fn is_terminal(status: &str) -> bool {
    matches!(status, "completed" | "failed" | "cancelled")
}

/// What a 2025-11-25 tool says of being called as a task.
pub(super) fn support(tool: &Tool) -> &str {
    tool.definition["execution"]["taskSupport"].as_str().unwrap_or("forbidden")
}
