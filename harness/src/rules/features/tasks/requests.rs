//! Which calls become tasks, and which requests about tasks are refused.

use super::eras::{
    RELATED_TASK, client_accepts_task, created, declares, has_extension, is_offered, support,
};
use super::probes;
use super::rules::{EXTENSION_PAGE, STARTED};
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Requests>(&[
    Probe::new("calls that want no task", &[&UNINVITED, &REQUIRED], probes::call_without_tasks),
    Probe::new("calls that cannot be tasks", &[&FORBIDDEN, &IGNORED], probes::force_task),
    Probe::new("unknown tasks", &[&UNKNOWN], probes::unknown_tasks),
    Probe::new("tasks without the extension", &[&EXTENSION_NEEDED], probes::omit_extension),
]);

const TOOL_LEVEL: Section = &[(V2025_11_25, "basic/utilities/tasks#tool-level-negotiation")];
const OFFERED: Rule = Rule { needs: Needs::Behaviour("declared tasks"), ..STARTED };

static UNINVITED: Rule = Rule {
    id: "tasks/uninvited",
    section: &[(V2025_11_25, "basic/utilities/tasks#capability-negotiation"), EXTENSION_PAGE],
    summary: "A call becomes a task only if that request says that the client accepts one. Asking a client without the `tasks` capability to run a task is a warning.",
    fix: "Look for `params.task` or, from 2026-07-28, the extension in the request's capabilities.",
    ..OFFERED
};

static REQUIRED: Rule = Rule {
    id: "tasks/required",
    section: TOOL_LEVEL,
    summary: "A plain call to a tool that requires a task gets error -32601. Any other refusal is a warning.",
    fix: "Answer with that code, or mark the tool's `taskSupport` as `optional`.",
    until: V2025_11_25,
    needs: Needs::BehaviourInCall("offered a tool that requires a task"),
    ..STARTED
};

static FORBIDDEN: Rule = Rule {
    id: "tasks/forbidden",
    level: Level::Should,
    section: TOOL_LEVEL,
    summary: "On a server with tasks, asking for a task from a tool that does not support them gets error -32601.",
    fix: "Check the tool's `taskSupport` before running it.",
    until: V2025_11_25,
    ..OFFERED
};

static IGNORED: Rule = Rule {
    id: "tasks/ignored",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-support-and-handling")],
    summary: "A server without tasks handles a call with `params.task` like any other. This is only a warning, since no correct client sends one.",
    fix: "Ignore `params.task`.",
    until: V2025_11_25,
    needs: Needs::BehaviourInCall("served a call while declaring no tasks"),
    ..STARTED
};

static UNKNOWN: Rule = Rule {
    id: "tasks/unknown",
    section: &[(V2025_11_25, "basic/utilities/tasks#protocol-errors"), EXTENSION_PAGE],
    summary: "An unknown task id or cursor gets error -32602. In the tasks extension this is required of `tasks/get`, and a warning for the other methods.",
    fix: "Look the task up first, and answer with that code.",
    ..OFFERED
};

static EXTENSION_NEEDED: Rule = Rule {
    id: "tasks/extension-needed",
    section: &[EXTENSION_PAGE],
    summary: "A request about a task gets error -32021 if it does not declare the extension, and the retired `tasks/result` gets -32601.",
    fix: "Check the capabilities of each such request before anything else.",
    needs: OFFERED.needs,
    ..Rule::MODERN
};

#[derive(Default)]
struct Requests {
    /// The tool and arguments of the last plain call that worked.
    worked: Option<[Value; 2]>,
}

impl Observer for Requests {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        if input.form != Form::Request {
            return None;
        }
        let is_offered = is_offered(&conn.catalog, conn.revision);
        if input.method == "tools/call" {
            return claim_call(input, is_offered, conn);
        }
        let is_modern = conn.revision.is_modern();
        let watches = input.method == "subscriptions/listen"
            && input.params["notifications"].get("taskIds").is_some();
        if !is_offered || !(watches || input.method.starts_with("tasks/")) {
            return None;
        }
        let refused = |rule, codes| Claim::exact_error(rule, Priority::Wrong, codes);
        let is_made_up = |name| input.params[name].as_str().is_some_and(|it| it.contains(MADE_UP));
        Some(match input.method.as_str() {
            "tasks/result" if is_modern => refused(&EXTENSION_NEEDED, &[code::METHOD_NOT_FOUND]),
            // A server need not have subscriptions for tasks, or any at all.
            _ if watches && client_accepts_task(input, conn) => return None,
            _ if watches => Claim::survival(&EXTENSION_NEEDED, Priority::Wrong)
                .described("for tasks, without their extension"),
            "tasks/get" | "tasks/update" | "tasks/cancel"
                if is_modern && !client_accepts_task(input, conn) =>
            {
                refused(&EXTENSION_NEEDED, &[code::MISSING_CAPABILITY])
                    .described("without the extension for tasks")
            }
            _ if is_made_up("taskId") && input.meta().get(RELATED_TASK).is_some() => {
                Claim::observation(&UNKNOWN, Priority::Wrong)
                    .described("for an unknown task whose `_meta` names another")
            }
            _ if is_made_up("taskId") || is_made_up("cursor") => {
                Claim::observation(&UNKNOWN, Priority::Wrong)
                    .described("for an unknown task or cursor")
            }
            _ => return None,
        })
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let input = &sent.input;
        let got = || input.got(reply);
        if sent.tests(&UNKNOWN) {
            return judge_unknown(input, reply, conn, verdicts);
        }
        if input.method != "tools/call" {
            return;
        }
        let call = || [&input.params["name"], &input.params["arguments"]].map(Clone::clone);
        if sent.tests(&IGNORED) {
            if !reply.is_refusal() {
                verdicts.held(&IGNORED);
            } else if self.worked == Some(call()) && blames_tasks(reply) {
                verdicts.warn(&IGNORED, format!("with `task`, {}", got()));
            }
        } else if conn.revision == V2025_11_25 && !reply.is_refusal() {
            self.worked = Some(call());
        }
        // With no extension declared at all, `lifecycle/result-type` has the case.
        let has_others = conn.client_capabilities(Some(input)).get("extensions").is_some();
        if let Some(result) = reply.result()
            && !client_accepts_task(input, conn)
            && !sent.tests(&REQUIRED)
            && (has_others || !conn.revision.is_modern())
        {
            if created(result, conn.revision).is_some() {
                let fault = format!("{} got a task without asking for one", input.outline());
                verdicts.broke(&UNINVITED, fault);
            } else if is_offered(&conn.catalog, conn.revision) {
                verdicts.held(&UNINVITED);
            }
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        if call.params()["task"].is_object() && conn.client_capabilities(None)["tasks"].is_null() {
            let fault =
                format!("`{}` asks for a task, and the client has none", brief(call.method));
            verdicts.warn(&UNINVITED, fault);
        }
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let granted = call.params()["notifications"]["taskIds"].as_array();
        let mut listens =
            conn.ledger.in_flight().filter(|it| it.input.method == "subscriptions/listen");
        if granted.is_some_and(|ids| !ids.is_empty())
            && !listens.any(|it| has_extension(conn.client_capabilities(Some(&it.input))))
        {
            let fault = "a client without the extension was subscribed to a task".to_owned();
            verdicts.broke(&EXTENSION_NEEDED, fault).expected("error -32021");
        }
    }
}

fn claim_call(input: &Input, is_offered: bool, conn: &Connection) -> Option<Claim> {
    let tool = conn.catalog.tools.get(input.name()?).filter(|_| conn.revision == V2025_11_25)?;
    let refused = |rule| Claim::error(rule, Priority::Wrong, &[code::METHOD_NOT_FOUND]);
    match (client_accepts_task(input, conn), is_offered, support(tool)) {
        (true, false, _) => {
            Some(Claim::observation(&IGNORED, Priority::Wrong).described("as a task"))
        }
        (true, true, "forbidden") => Some(refused(&FORBIDDEN).described("as a task")),
        (false, true, "required") => Some(refused(&REQUIRED).described("without `task`")),
        _ => None,
    }
}

/// A second call may fail by itself, as one that creates something does.
fn blames_tasks(reply: &Message) -> bool {
    reply.error().is_some() || reply.refusal_text().is_some_and(|said| said.contains("task"))
}

fn judge_unknown(input: &Input, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
    let is_modern = conn.revision.is_modern();
    let is_optional = match input.method.strip_prefix("tasks/") {
        Some("get" | "result") => false,
        Some("update" | "cancel") if is_modern => false,
        Some(name) => !declares(&conn.catalog, name),
        None => true,
    };
    if reply.code() == Some(code::INVALID_PARAMS) {
        verdicts.held(&UNKNOWN);
    } else if !is_optional {
        let is_advised = is_modern && input.method != "tasks/get";
        let fault = format!("for an unknown task or cursor, {}", input.got(reply));
        verdicts.broke(&UNKNOWN, fault).fails_if(!is_advised).expected("error -32602");
    }
}
