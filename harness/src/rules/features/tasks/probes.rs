//! What is sent to bring tasks about. None of it waits for a task by polling.

use super::eras::{EXTENSION, RELATED_TASK, created, declares, is_offered, is_terminal, support};
use crate::judge::Pager;
use crate::probe::{CallOutcome, FirstCall};
use crate::rules::prelude::*;

pub(super) const TASK_TOOLS: &str = "tools to call as tasks";
const MOST_PAGES: usize = 20;
const MOST_ROUNDS: usize = 4;
/// The lifetime asked for, in milliseconds.
const LIFETIME: u64 = 60_000;

pub(super) fn run_tasks(prober: &mut Prober<'_>) {
    if !is_offered(prober.catalog, prober.revision) {
        return;
    }
    if prober.revision.is_modern() {
        // The extension marks no tool, so any may become a task.
        let calls = prober.first_calls().iter().filter(|it| it.is_repeatable());
        let backlog = Backlog::of_calls(prober, TASK_TOOLS, calls);
        cases::for_each(prober, backlog, |session, call| run_in_extension(session, call.params()));
        return;
    }
    let calls = legacy_calls(prober, |support| support != "forbidden");
    Backlog::of_calls(prober, TASK_TOOLS, calls).at_least(3).run(prober, |prober, call| {
        prober.case(|session| await_one(session, call));
        if call.is_repeatable() {
            prober.case(|session| cancel_one(session, call));
        }
    });
}

/// A client that has another extension, and asks for a task in the way of 2025-11-25.
pub(super) fn call_without_tasks(prober: &mut Prober<'_>) {
    if !is_offered(prober.catalog, prober.revision) {
        return;
    }
    let calls = prober.first_calls();
    if !prober.revision.is_modern() {
        return;
    }
    let about_tasks = |call: &&FirstCall| {
        call.is_repeatable()
            && (call.ending == CallOutcome::Refused || !call.is_quick() && !call.asked)
    };
    let calls = calls.iter().filter(about_tasks).chain(calls.iter().find(|it| it.is_quick()));
    let backlog = Backlog::of_calls(prober, TASK_TOOLS, calls);
    cases::for_each(prober, backlog, |session, call| {
        let params = declaring(session, "invalid.mcp-assay/other", as_task(call));
        session.request("tools/call", params)
    });
}

pub(super) fn force_task(prober: &mut Prober<'_>) {
    let is_offered = is_offered(prober.catalog, prober.revision);
    let calls = legacy_calls(prober, |support| support == "forbidden" || !is_offered);
    let Some(call) =
        calls.into_iter().find(|call| call.is_quick() && call.ending == CallOutcome::Worked)
    else {
        return;
    };
    prober.case(|session| {
        session.result("tools/call", call.params())?;
        session.request("tools/call", as_task(call))
    });
}

pub(super) fn unknown_tasks(prober: &mut Prober<'_>) {
    if !is_offered(prober.catalog, prober.revision) {
        return;
    }
    let unknown = json!({"taskId": MADE_UP});
    let mut requests = vec![("tasks/get", unknown.clone()), ("tasks/get", json!({"taskId": ""}))];
    let declares = |method| declares(prober.catalog, method);
    if prober.revision.is_modern() {
        requests.push(("tasks/update", json!({"taskId": MADE_UP, "inputResponses": {}})));
    } else {
        requests.push(("tasks/result", unknown.clone()));
        requests.extend(declares("list").then(|| ("tasks/list", json!({"cursor": MADE_UP}))));
    }
    requests.extend(
        (prober.revision.is_modern() || declares("cancel")).then_some(("tasks/cancel", unknown)),
    );
    for (method, params) in requests {
        prober.case(|session| session.request(method, declaring(session, EXTENSION, params)));
    }
}

pub(super) fn omit_extension(prober: &mut Prober<'_>) {
    if !is_offered(prober.catalog, prober.revision) {
        return;
    }
    for method in ["tasks/get", "tasks/update", "tasks/cancel", "tasks/result"] {
        // A strict server would refuse a member that the method does not have.
        let params = match method {
            "tasks/update" => json!({"taskId": MADE_UP, "inputResponses": {}}),
            _ => json!({"taskId": MADE_UP}),
        };
        cases::request(prober, method, params);
    }
    prober.case(|session| {
        let id =
            crate::rules::features::subscriptions::open(session, json!({"taskIds": [MADE_UP]}))?;
        session.cancel(&id);
        Ok(())
    });
}

/// The first calls of the 2025-11-25 tools whose `taskSupport` is `wanted`.
pub(super) fn legacy_calls<'a>(
    prober: &mut Prober<'a>,
    wanted: impl Fn(&str) -> bool,
) -> Vec<&'a FirstCall> {
    let catalog = prober.catalog;
    if prober.revision != V2025_11_25 {
        return Vec::new();
    }
    let fits = |call: &&FirstCall| {
        let tool = catalog.tools.get(&call.tool);
        tool.is_some_and(|tool| wanted(support(tool)))
    };
    prober.first_calls().iter().filter(fits).collect()
}

pub(super) fn as_task(call: &FirstCall) -> Value {
    let mut params = call.params();
    params["task"] = json!({"ttl": LIFETIME});
    params
}

/// Adds an extension to the capabilities of a modern request.
fn declaring(session: &Session, extension: &str, mut params: Value) -> Value {
    if session.revision().is_modern() {
        let mut capabilities = session.full_capabilities();
        capabilities["extensions"] = json!({extension: {}});
        params["_meta"][meta::CLIENT_CAPABILITIES] = capabilities;
    }
    params
}

/// Makes a call, and returns the params that name the task it became.
pub(super) fn start(session: &mut Session, params: Value) -> SessionResult<Value> {
    let reply = session.complete("tools/call", declaring(session, EXTENSION, params))?;
    let task = reply.result().and_then(|result| created(result, session.revision()));
    let id = task.and_then(|task| task["taskId"].as_str()).ok_or(SessionError::Refused)?;
    Ok(declaring(session, EXTENSION, json!({"taskId": id})))
}

fn run_in_extension(session: &mut Session, params: Value) -> SessionResult {
    let named = start(session, params.clone())?;
    let mut task = session.result("tasks/get", named.clone())?;
    for _ in 0..MOST_ROUNDS {
        if task["status"] != "input_required" {
            break;
        }
        let unasked = json!({MADE_UP: {"action": "decline"}});
        for answers in [unasked, session.input_responses(&params, &task, &mut |_| None)] {
            let mut update = named.clone();
            update["inputResponses"] = answers;
            session.request("tasks/update", update)?;
        }
        task = session.result("tasks/get", named.clone())?;
    }
    if !task["status"].as_str().is_some_and(is_terminal) {
        session.request("tasks/cancel", named.clone())?;
        session.request("tasks/get", named.clone())?;
    }
    session.request("tasks/get", named.clone())?;
    // A second task shows whether ids repeat or count up.
    let second = start(session, params)?;
    session.request("tasks/cancel", second).map(drop)
}

fn await_one(session: &mut Session, call: &FirstCall) -> SessionResult {
    let mut params = as_task(call);
    params["_meta"] = json!({"progressToken": format!("progress-{}", session.fresh_id())});
    let named = start(session, params)?;
    session.request("tasks/get", named.clone())?;

    if declares(&session.conn().catalog, "list") {
        Pager::up_to(MOST_PAGES).read(|params| {
            session.request("tasks/list", params).map(|reply| reply.value["result"].clone())
        })?;
    }
    // The id in the params decides, whatever the metadata says.
    session.request("tasks/get", json!({"taskId": MADE_UP, "_meta": {RELATED_TASK: named}}))?;
    // A task that outlasts the timeout is cancelled below, which is no fault.
    let _ = session.request("tasks/result", named.clone());
    session.request("tasks/get", named.clone())?;
    if declares(&session.conn().catalog, "cancel") {
        session.request("tasks/cancel", named.clone())?;
    }
    session.request("tasks/get", named).map(drop)
}

fn cancel_one(session: &mut Session, call: &FirstCall) -> SessionResult {
    if declares(&session.conn().catalog, "cancel") {
        for named in [start(session, as_task(call))?, start(session, as_task(call))?] {
            session.request("tasks/cancel", named.clone())?;
            session.request("tasks/get", named)?;
        }
    }
    Ok(())
}
