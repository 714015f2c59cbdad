//! A task belongs to the user who began it.

use super::eras::{created, is_offered};
use super::probes::{TASK_TOOLS, as_task, legacy_calls, start};
use super::rules::{EXTENSION_PAGE, STARTED};
use crate::probe::FirstCall;
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Owner>(&[Probe::new(
    "another user's task",
    &[&OTHER_PRINCIPAL],
    ask_as_second_user,
)]);

static OTHER_PRINCIPAL: Rule = Rule {
    id: "tasks/other-principal",
    section: &[
        (V2025_11_25, "basic/utilities/tasks#task-isolation-and-access-control"),
        EXTENSION_PAGE,
    ],
    summary: "One user cannot see a task that another user started.",
    fix: "Store the user with the task, and treat the task as unknown for anybody else.",
    transport: Some(TransportKind::Http),
    ..STARTED
};

#[derive(Default)]
struct Owner {
    /// The id of the latest task that the first user began.
    latest: Option<String>,
}

impl Observer for Owner {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        let is_second_user = input.form == Form::Request
            && input.method.starts_with("tasks/")
            && input.http.as_deref()?.credential == Credential::Second
            && input.params["taskId"] == self.latest.as_deref()?;
        is_second_user.then_some(Claim::reply(&OTHER_PRINCIPAL, Priority::Wrong))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(result) = reply.result() else { return };
        let input = &sent.input;
        // In the extension, a cancellation is only acknowledged, perhaps whatever its id.
        if sent.tests(&OTHER_PRINCIPAL) && result.get("status").is_some() {
            verdicts
                .broke(&OTHER_PRINCIPAL, format!("{} showed another user's task", input.outline()));
        } else if input.http.as_deref().is_some_and(|it| it.credential == Credential::First)
            && let Some(task) = created(result, conn.revision)
        {
            self.latest = task["taskId"].as_str().map(str::to_owned);
        }
    }
}

fn ask_as_second_user(prober: &mut Prober<'_>) {
    if !is_offered(prober.catalog, prober.revision) {
        return;
    }
    if !prober.plan.target.has_second_credential() {
        return prober.not_applicable(&OTHER_PRINCIPAL, "no second credential was given");
    }
    let calls: Vec<Value> = if prober.revision.is_modern() {
        prober.first_calls().iter().filter(|it| it.is_repeatable()).map(FirstCall::params).collect()
    } else {
        legacy_calls(prober, |support| support != "forbidden").into_iter().map(as_task).collect()
    };
    // Any call may become a task, and one that does is enough.
    let mut calls = Backlog::of_params(prober, TASK_TOOLS, calls);
    if calls.find_map(|call| prober.case(|it| show_to_second(it, call))).is_none() {
        calls.finish(prober);
    }
}

fn show_to_second(session: &mut Session, call: Value) -> SessionResult {
    let named = start(session, call)?;
    session.result("tasks/get", named.clone())?;
    session.act_as(Credential::Second)?;
    // A credential that is refused everywhere shows nothing.
    if session.result(session.harmless_method(), json!({})).is_ok() {
        session.request("tasks/get", named.clone())?;
        session.request("tasks/cancel", named.clone())?;
    }
    session.act_as(Credential::First)?;
    session.request("tasks/cancel", named).map(drop)
}
