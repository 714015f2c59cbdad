//! The methods that are answered at once, from the request alone.

use serde_json::{Value, json};

use crate::context::Context;
use crate::error::{RpcError, RpcResult};
use crate::files::{self, ReadError};
use crate::fixtures;
use crate::message::{Body, ResultKind};
use crate::request::{Request, TASKS_EXTENSION};
use crate::revision::Revision;

const PAGE_SIZE: usize = 50;
const INSTRUCTIONS: &str = "A reference server for testing. Its confirmation tools put a question \
                            to the user and report the answer. No tool changes anything.";

pub fn answer<'a>(
    context: &'a Context,
    method: &str,
    request: &Request,
    principal: &str,
) -> RpcResult<Body<'a>> {
    let revision = request.terms.revision;
    let root = context.files.root.as_deref();
    let has_resources = root.is_some() || context.fixtures;
    Ok(match method {
        "ping" if !revision.is_modern() => Body::EMPTY,
        "server/discover" if revision.is_modern() => Body::new(
            ResultKind::Fixed,
            json!({
                "supportedVersions": [revision.name()],
                "capabilities": capabilities(context, revision),
                "instructions": INSTRUCTIONS,
            }),
        ),
        "tools/list" => {
            page_start(request, 0)?;
            Body { kind: ResultKind::Fixed, object: context.tools.listing(revision).into() }
        }
        "resources/list" if has_resources => {
            let mut resources = if context.fixtures { fixtures::resources::list() } else { vec![] };
            resources.extend(root.into_iter().flat_map(files::resources));
            Body::new(ResultKind::Volatile, page(request, "resources", resources)?)
        }
        "resources/templates/list" if has_resources => {
            Body::new(ResultKind::Fixed, page(request, "resourceTemplates", templates(context))?)
        }
        "resources/read" if has_resources => {
            Body::new(ResultKind::Volatile, json!({"contents": [read_resource(context, request)?]}))
        }
        "prompts/list" if context.fixtures => Body::new(
            ResultKind::Fixed,
            page(request, "prompts", fixtures::prompts::list(revision))?,
        ),
        "completion/complete" if context.fixtures => Body::new(
            ResultKind::Plain,
            fixtures::completion::complete(request, &templates(context))?,
        ),
        "tasks/get" | "tasks/update" | "tasks/cancel"
            if context.fixtures && revision.is_modern() =>
        {
            Body::new(ResultKind::Plain, context.tasks.answer(method, request, principal)?)
        }
        _ => return Err(RpcError::method_not_found()),
    })
}

pub fn initialize_result(context: &Context, revision: Revision) -> Value {
    json!({
        "protocolVersion": revision.name(),
        "capabilities": capabilities(context, revision),
        "serverInfo": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        "instructions": INSTRUCTIONS,
    })
}

fn capabilities(context: &Context, revision: Revision) -> Value {
    if !context.fixtures {
        return match context.files.root {
            Some(_) => json!({"tools": {}, "resources": {}}),
            None => json!({"tools": {}}),
        };
    }
    let mut capabilities = json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "logging": {},
    });
    if revision >= Revision::V2025_03_26 {
        capabilities["completions"] = json!({});
    }
    if revision.is_modern() {
        capabilities["extensions"] = json!({TASKS_EXTENSION: {}});
    }
    capabilities
}

fn templates(context: &Context) -> Vec<Value> {
    let fixture = context.fixtures.then(fixtures::resources::template);
    fixture.into_iter().chain(context.files.root.as_deref().map(files::template)).collect()
}

pub fn read_resource(context: &Context, request: &Request) -> RpcResult<Value> {
    let uri = request.text("uri")?;
    if context.fixtures
        && let Some(contents) = fixtures::resources::read(&uri)
    {
        return Ok(contents);
    }
    context.files.read_resource(&uri).map_err(|error| match error {
        ReadError::NotFound => RpcError::resource_not_found(request.terms.revision, &uri),
        ReadError::TooLarge => RpcError::internal(error.to_string()),
    })
}

fn page(request: &Request, key: &str, items: Vec<Value>) -> RpcResult<Value> {
    let (start, total) = (page_start(request, items.len())?, items.len());
    let mut page = json!({key: Value::from_iter(items.into_iter().skip(start).take(PAGE_SIZE))});
    if start + PAGE_SIZE < total {
        page["nextCursor"] = cursor(start + PAGE_SIZE).into();
    }
    Ok(page)
}

fn page_start(request: &Request, total: usize) -> RpcResult<usize> {
    let Some(given) = request.params.get("cursor") else { return Ok(0) };
    let given = given.as_str().unwrap_or_default();
    let start = (PAGE_SIZE..total).step_by(PAGE_SIZE).find(|start| cursor(*start) == given);
    start.ok_or_else(|| RpcError::invalid_params("The cursor names no page of this list."))
}

fn cursor(start: usize) -> String {
    format!("from-{start}")
}
