//! A task belongs to the user who began it.

use super::{EXTENSION_PAGE, STARTED, created, probes};
use crate::Revision::V2025_11_25;
use crate::judge::{
    Claim, Connection, Expects, Form, Input, Message, Observer, Priority, Sent, Verdicts,
};
use crate::probe::Probe;
use crate::rules::{Group, Rule, observer};
use crate::spec::TransportKind;
use crate::spec::http::Credential;

pub(super) const GROUP: Group = Group {
    rules: &[&OTHER_PRINCIPAL],
    probes: &[Probe {
        name: "another user's task",
        rules: &[&OTHER_PRINCIPAL],
        run: probes::intrude,
    }],
    observer: Some(observer::<Owner>),
};

pub(super) static OTHER_PRINCIPAL: Rule = Rule {
    id: "tasks/other-principal",
    section: &[
        (V2025_11_25, "basic/utilities/tasks#task-isolation-and-access-control"),
        EXTENSION_PAGE,
    ],
    summary: "The user of the second credential is not shown a task that the first one began.",
    fix: "Keep the user with the task, and treat it as unknown for anybody else.",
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
        let intrudes = input.form == Form::Request
            && input.method.starts_with("tasks/")
            && input.http.as_deref()?.credential == Credential::Second
            && input.params["taskId"] == self.latest.as_deref()?;
        intrudes.then_some(Claim::new(&OTHER_PRINCIPAL, Priority::Wrong, Expects::Reply))
    }

    fn replied(
        &mut self,
        sent: &Sent,
        reply: &Message,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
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
