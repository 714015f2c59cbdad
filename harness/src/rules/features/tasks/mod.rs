//! Calls that outlast their first reply: the tasks of 2025-11-25, and the extension that replaces
//! them from 2026-07-28.

mod lifecycle;
mod owner;
mod probes;
mod requests;
mod task;

use serde_json::Value;

use crate::Revision::{self, V2025_11_25};
use crate::judge::{Catalog, Connection, Input};
use crate::rules::{Group, Needs, Rule};

pub(crate) const GROUPS: &[Group] = &[lifecycle::GROUP, requests::GROUP, owner::GROUP];

const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

const EXTENSION_PAGE: (Revision, &str) =
    (Revision::MODERN, "https://modelcontextprotocol.io/seps/2663-tasks-extension");
const STARTED: Rule =
    Rule { since: V2025_11_25, needs: Needs::DeedInCall("started a task"), ..Rule::ANY };

/// Whether the server says that a call may become a task.
fn is_offered(catalog: &Catalog, revision: Revision) -> bool {
    match revision.is_modern() {
        true => has_extension(&catalog.capabilities),
        false => catalog.capabilities["tasks"]["requests"]["tools"]["call"].is_object(),
    }
}

/// Whether the client, in this request, is ready for a task.
fn is_welcome(input: &Input, conn: &Connection) -> bool {
    match conn.revision.is_modern() {
        true => has_extension(conn.client_capabilities(Some(input))),
        false => input.params.get("task").is_some(),
    }
}

fn has_extension(capabilities: &Value) -> bool {
    capabilities["extensions"].get(EXTENSION).is_some()
}

/// The task that the result of a call stands for.
fn created(result: &Value, revision: Revision) -> Option<&Value> {
    match revision.is_modern() {
        true => (result["resultType"] == "task").then_some(result),
        false => result.get("task").filter(|_| result.get("content").is_none()),
    }
}

fn is_terminal(status: &str) -> bool {
    matches!(status, "completed" | "failed" | "cancelled")
}

/// What a 2025-11-25 tool says of being called as a task.
fn support(tool: &crate::judge::Tool) -> &str {
    tool.definition["execution"]["taskSupport"].as_str().unwrap_or("forbidden")
}
