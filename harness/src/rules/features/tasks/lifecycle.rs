//! A task from its creation to its end.

use super::eras::{client_accepts_task, created};
use super::probes;
use super::rules::{CANCEL, CREATED, ID, INPUT, LISTED, RELATED, RESULT, RULES, SHAPE, TERMINAL};
use super::task::{MEMORY, Task, TaskReply, judge_shape, judge_unrelated, related};
use crate::rules::prelude::*;

pub(super) static GROUP: Group =
    Group::probed::<Tasks>(&[Probe::new("tasks", RULES, probes::run_tasks)]);

/// A task with a shorter lifetime, in milliseconds, may be gone by the time it is asked for.
const SHORT_LIFETIME: u64 = 10_000;
const SHORTEST_SAFE_ID: usize = 8;

#[derive(Default)]
struct Tasks {
    tasks: HashMap<String, Task>,
    latest_id: Option<String>,
    /// The serial of the last thing that the client sent.
    serial: u64,
    /// The ids on the pages so far of the latest listing, and the serial of its first request.
    listing: (HashSet<String>, u64),
}

impl Observer for Tasks {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let rule = match input.method.strip_prefix("tasks/")? {
            "get" => &CREATED,
            "result" => &RESULT,
            "cancel" => &CANCEL,
            "update" => &INPUT,
            "list" if input.form == Form::Request => {
                return Some(Claim::observation(&LISTED, Priority::Plain));
            }
            _ => return None,
        };
        let is_known = self.tasks.contains_key(input.params["taskId"].as_str()?);
        let is_legal = !conn.revision.is_modern() || client_accepts_task(input, conn);
        let claim = Claim::observation(rule, Priority::Plain);
        (input.form == Form::Request && is_known && is_legal).then_some(claim)
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        self.serial = sent.serial;
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if !sent.is_legal() {
            return;
        }
        if sent.input.method == "tools/call" && client_accepts_task(&sent.input, conn) {
            return self.began(sent, reply, conn, verdicts);
        }
        if sent.tests(&LISTED) {
            return self.listed(sent, reply, conn, verdicts);
        }
        let Some(id) = sent.input.params["taskId"].as_str() else { return };
        let Some(task) = self.tasks.get_mut(id) else { return };
        let answered = TaskReply { id, sent, reply, conn, now: self.serial };
        match sent.input.method.as_str() {
            "tasks/get" => task.got(&answered, verdicts),
            "tasks/result" => task.delivered(&answered, verdicts),
            "tasks/cancel" => task.cancelled(&answered, verdicts),
            "tasks/update" if task.ended.is_none() && !task.questions.is_empty() => {
                // A malformed answer may be refused, and an unknown key may not.
                let answers = sent.input.params["inputResponses"].as_object();
                if answers.is_some_and(|it| !it.keys().any(|key| task.questions.contains_key(key)))
                    && reply.error().is_some()
                {
                    verdicts.warn(&INPUT, answered.outline());
                }
            }
            _ => {}
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let method = call.method;
        // Only while nothing else is under way can a question be known to come from the task.
        let mut requests = conn.ledger.in_flight().filter(|sent| !sent.is_marker);
        if let (Some(only), None) = (requests.next(), requests.next())
            && only.tests(&RESULT)
            && matches!(method, "elicitation/create" | "sampling/createMessage")
        {
            verdicts.require(&RELATED, related(call.params()).is_some(), || {
                format!("a task's `{method}` does not name it")
            });
        }
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let method = call.method;
        let params = call.params();
        match method {
            "notifications/tasks/status" | "notifications/tasks" => {
                judge_shape(params, &format!("`{method}`"), conn, verdicts);
                judge_unrelated(params, method, verdicts);
            }
            "notifications/progress" => {
                let token = params.get("progressToken");
                let mut own = self.tasks.values().filter(|it| it.progress_token.as_ref() == token);
                // One may trail the end a little, and the client may have used the token again.
                let has_ended =
                    |task: &Task| task.ended.as_ref().is_some_and(|(_, at)| at + 2 < self.serial);
                let is_reused =
                    conn.ledger.in_flight().any(|it| it.input.meta().get("progressToken") == token);
                if !is_reused && own.clone().next().is_some() && own.all(has_ended) {
                    verdicts.broke(&TERMINAL, "progress came after its task had ended".to_owned());
                }
            }
            _ => {}
        }
    }
}

impl Tasks {
    fn began(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let (call, is_modern) = (sent.input.outline(), conn.revision.is_modern());
        let Some(task) = reply.result().and_then(|result| created(result, conn.revision)) else {
            let is_listed =
                sent.input.name().is_some_and(|it| conn.catalog.tools.get(it).is_some());
            if !is_modern && is_listed && !reply.is_refusal() {
                verdicts
                    .broke(&CREATED, format!("{call} asked for a task, and got a plain result"));
            }
            return;
        };
        judge_shape(task, &format!("the task of {call}"), conn, verdicts);
        if let Some(status) = task["status"].as_str().filter(|it| !is_modern && *it != "working") {
            // It may have moved on before the reply was written.
            let fault = format!("a task began as `{}`", brief(status));
            verdicts.warn(&CREATED, fault);
        }
        let Some(id) = task["taskId"].as_str() else { return };
        let earlier = self.latest_id.replace(id.to_owned());
        if self.tasks.contains_key(id) {
            verdicts.broke(&ID, format!("two tasks have the id `{}`", brief(id)));
        } else if id.len() < SHORTEST_SAFE_ID || earlier.is_some_and(|it| counts_up(&it, id)) {
            let fault = format!("the task id `{}` can be guessed", brief(id));
            verdicts.warn(&ID, fault);
        } else {
            verdicts.held(&ID);
        }
        if self.tasks.len() >= MEMORY {
            self.tasks.clear();
        }
        let lifetime = task[if is_modern { "ttlMs" } else { "ttl" }].as_u64();
        let record = Task {
            created_after: self.serial,
            progress_token: sent.input.meta().get("progressToken").cloned(),
            may_have_expired: lifetime.is_some_and(|lifetime| lifetime < SHORT_LIFETIME),
            ..Task::default()
        };
        self.tasks.insert(id.to_owned(), record);
    }

    fn listed(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(page) = reply.result() else { return };
        shaped::result(&SHAPE, sent, reply, conn, verdicts);
        judge_unrelated(page, &sent.input.method, verdicts);
        if sent.input.params.get("cursor").is_none() {
            self.listing = (HashSet::new(), sent.serial);
        }
        let (ids, began) = &mut self.listing;
        let listed = page["tasks"].as_array().into_iter().flatten();
        let listed = listed.filter_map(|task| task["taskId"].as_str());
        ids.extend(listed.filter(|id| self.tasks.contains_key(*id)).map(str::to_owned));
        if !page["nextCursor"].is_string() {
            for (id, task) in self.tasks.iter_mut().filter(|(_, task)| task.created_after < *began)
            {
                // It may have been deleted, so only a later `tasks/get` shows a fault.
                task.was_unlisted = !ids.contains(id);
                if !task.was_unlisted {
                    verdicts.held(&LISTED);
                }
            }
        }
    }
}

/// Whether two ids differ only in a number at their end, and by little.
fn counts_up(earlier: &str, later: &str) -> bool {
    let split = |id: &str| {
        let stem = id.trim_end_matches(|it: char| it.is_ascii_digit());
        Some((stem.to_owned(), id[stem.len()..].parse::<u128>().ok()?))
    };
    let pair = split(earlier).zip(split(later));
    pair.is_some_and(|((stem, one), (same, other))| stem == same && one.abs_diff(other) < 100)
}
