//! A task from its creation to its end.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{EXTENSION_PAGE, RELATED_TASK, STARTED, created, is_terminal, is_welcome, probes};
use crate::Revision::V2025_11_25;
use crate::engine::Probe;
use crate::judge::{
    Claim, Form, Input, Message, Observer, Oddness, Peer, Sent, Severity, Verdicts, Wants,
};
use crate::protocol::code;
use crate::rules::{Group, Level, Needs, Rule, observer, shaped};
use crate::shape;
use crate::text::brief;

pub(super) const GROUP: Group = Group {
    rules: RULES,
    probes: &[Probe { name: "tasks", rules: RULES, run: probes::run_tasks }],
    observer: Some(observer::<Tasks>),
};

const RULES: &[&Rule] =
    &[&SHAPE, &CREATED, &ID, &TERMINAL, &RESULT, &FAILURE, &CANCEL, &RELATED, &LISTED, &INPUT];

static SHAPE: Rule = Rule {
    id: "tasks/shape",
    section: &[(V2025_11_25, "basic/utilities/tasks#task"), EXTENSION_PAGE],
    summary: "A task has an id, a known status, two ISO 8601 times and a lifetime.",
    fix: "Correct the member named; the lifetime is `ttl` in 2025-11-25 and `ttlMs` in the extension, and `null` for none.",
    ..STARTED
};

static CREATED: Rule = Rule {
    id: "tasks/created",
    section: &[(V2025_11_25, "basic/utilities/tasks#result-retrieval"), EXTENSION_PAGE],
    summary: "A new task can be got at once. In 2025-11-25, an accepted call for a task gets one, and it begins as `working`.",
    fix: "Store the task before replying with it.",
    ..STARTED
};

static ID: Rule = Rule {
    id: "tasks/id",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-id-requirements"), EXTENSION_PAGE],
    summary: "No two tasks have the same id. One that is short or counts up warns, since others could guess it.",
    fix: "Take ids from a secure random source, as a version 4 UUID does.",
    ..STARTED
};

static TERMINAL: Rule = Rule {
    id: "tasks/terminal",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-status-lifecycle"), EXTENSION_PAGE],
    summary: "A task that has completed, failed or been cancelled keeps that status, and reports no more progress.",
    fix: "Check the status before each update; work may finish after its task was cancelled.",
    ..STARTED
};

static RESULT: Rule = Rule {
    id: "tasks/result",
    section: &[(V2025_11_25, "basic/utilities/tasks#result-retrieval"), EXTENSION_PAGE],
    summary: "The outcome of a task is what its call would have got, and is given once the task has ended.",
    fix: "Hold `tasks/result` until the end. In the extension, give a completed task its `result` and a failed one its `error`.",
    needs: Needs::DeedInCall("finished a task"),
    ..STARTED
};

static FAILURE: Rule = Rule {
    id: "tasks/failure",
    level: Level::Should,
    section: &[(V2025_11_25, "basic/utilities/tasks#task-execution-errors"), EXTENSION_PAGE],
    summary: "A failed task says why in `statusMessage`.",
    fix: "Set it when the task fails.",
    needs: Needs::DeedInCall("had a task fail"),
    ..STARTED
};

static CANCEL: Rule = Rule {
    id: "tasks/cancel",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-cancellation"), EXTENSION_PAGE],
    summary: "Cancelling a running task succeeds. In 2025-11-25 the reply shows it `cancelled`, and one that has ended gets error -32602.",
    fix: "Set the status before replying, and check it first.",
    ..STARTED
};

static RELATED: Rule = Rule {
    id: "tasks/related",
    section: &[(V2025_11_25, "basic/utilities/tasks#associating-task-related-messages")],
    summary: "A task's result and its questions name it in `_meta`. Doing so where the message is the task itself warns.",
    fix: "Add `io.modelcontextprotocol/related-task`, with the `taskId`, to those messages only.",
    until: V2025_11_25,
    ..STARTED
};

static LISTED: Rule = Rule {
    id: "tasks/listed",
    section: &[(V2025_11_25, "basic/utilities/tasks#task-listing")],
    summary: "A task that can be got is in `tasks/list`.",
    fix: "List from the store that `tasks/get` reads, with a `nextCursor` while more remain.",
    until: V2025_11_25,
    needs: Needs::DeedInCall("listed a task"),
    ..STARTED
};

static INPUT: Rule = Rule {
    id: "tasks/input",
    section: &[EXTENSION_PAGE],
    summary: "A task that needs input lists its `inputRequests`, gives no key to two questions, and accepts `tasks/update` whatever keys it has.",
    fix: "Number the keys within each task, and pass over answers that are not outstanding.",
    needs: Needs::DeedInCall("had a task ask for input"),
    ..Rule::MODERN
};

/// The most tasks, and questions of one task, that are remembered.
const MEMORY: usize = 256;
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

#[derive(Default)]
struct Task {
    /// The serial of the last input before it was created.
    born: u64,
    progress_token: Option<Value>,
    may_have_expired: bool,
    was_got: bool,
    /// Its terminal status, and the serial of the last input before that was seen.
    ended: Option<(String, u64)>,
    /// The serial of the last input before its result was given.
    delivered: Option<u64>,
    was_unlisted: bool,
    questions: HashMap<String, Value>,
}

impl Observer for Tasks {
    fn claim(&self, input: &Input, peer: &Peer) -> Option<Claim> {
        let rule = match input.method.strip_prefix("tasks/")? {
            "get" => &CREATED,
            "result" => &RESULT,
            "cancel" => &CANCEL,
            "update" => &INPUT,
            "list" if input.form == Form::Request => {
                return Some(Claim::new(&LISTED, Oddness::Plain, Wants::Observation));
            }
            _ => return None,
        };
        let is_known = self.tasks.contains_key(input.params["taskId"].as_str()?);
        let is_legal = !peer.revision.is_modern() || is_welcome(input, peer);
        (input.form == Form::Request && is_known && is_legal).then_some(Claim::new(
            rule,
            Oddness::Plain,
            Wants::Observation,
        ))
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Peer) {
        self.serial = sent.serial;
    }

    fn replied(&mut self, sent: &Sent, reply: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        if !sent.is_legal() {
            return;
        }
        if sent.input.method == "tools/call" && is_welcome(&sent.input, peer) {
            return self.began(sent, reply, peer, verdicts);
        }
        if sent.tests(&LISTED) {
            return self.listed(sent, reply, peer, verdicts);
        }
        let Some(id) = sent.input.params["taskId"].as_str() else { return };
        let Some(task) = self.tasks.get_mut(id) else { return };
        let exchange = Exchange { id, sent, reply, peer, now: self.serial };
        match sent.input.method.as_str() {
            "tasks/get" => task.got(&exchange, verdicts),
            "tasks/result" => task.delivered(&exchange, verdicts),
            "tasks/cancel" => task.cancelled(&exchange, verdicts),
            "tasks/update" if task.ended.is_none() && !task.questions.is_empty() => {
                // A malformed answer may be refused, and an unknown key may not.
                let answers = sent.input.params["inputResponses"].as_object();
                if answers.is_some_and(|it| !it.keys().any(|key| task.questions.contains_key(key)))
                {
                    let fault = reply.error().map(|_| exchange.outline());
                    if let Some(fault) = fault {
                        verdicts.broke(&INPUT, fault).severity(Severity::Warn);
                    }
                }
            }
            _ => {}
        }
    }

    fn requested(&mut self, method: &str, message: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        // Only while nothing else is under way can a question be known to come from the task.
        let mut requests = peer.ledger.in_flight().filter(|sent| !sent.is_marker);
        if let (Some(only), None) = (requests.next(), requests.next())
            && only.tests(&RESULT)
            && matches!(method, "elicitation/create" | "sampling/createMessage")
        {
            verdicts.require(&RELATED, related(message.params()).is_some(), || {
                format!("a task's `{method}` does not name it")
            });
        }
    }

    fn notified(&mut self, method: &str, message: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        let params = message.params();
        match method {
            "notifications/tasks/status" | "notifications/tasks" => {
                judge_shape(params, &format!("`{method}`"), peer, verdicts);
                judge_unrelated(params, method, verdicts);
            }
            "notifications/progress" => {
                let token = params.get("progressToken");
                let mut own = self.tasks.values().filter(|it| it.progress_token.as_ref() == token);
                // One may trail the end a little, and the client may have used the token again.
                let has_ended =
                    |task: &Task| task.ended.as_ref().is_some_and(|(_, at)| at + 2 < self.serial);
                let is_reused =
                    peer.ledger.in_flight().any(|it| it.input.meta().get("progressToken") == token);
                if !is_reused && own.clone().next().is_some() && own.all(has_ended) {
                    verdicts.broke(&TERMINAL, "progress came after its task had ended".to_owned());
                }
            }
            _ => {}
        }
    }
}

impl Tasks {
    fn began(&mut self, sent: &Sent, reply: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        let (call, is_modern) = (sent.input.outline(), peer.revision.is_modern());
        let Some(task) = reply.result().and_then(|result| created(result, peer.revision)) else {
            let is_listed = sent.input.name().is_some_and(|it| peer.offer.tools.get(it).is_some());
            if !is_modern && is_listed && !reply.is_refusal() {
                verdicts
                    .broke(&CREATED, format!("{call} asked for a task, and got a plain result"));
            }
            return;
        };
        judge_shape(task, &format!("the task of {call}"), peer, verdicts);
        if let Some(status) = task["status"].as_str().filter(|it| !is_modern && *it != "working") {
            // It may have moved on before the reply was written.
            let fault = format!("a task began as `{}`", brief(status));
            verdicts.broke(&CREATED, fault).severity(Severity::Warn);
        }
        let Some(id) = task["taskId"].as_str() else { return };
        let earlier = self.latest_id.replace(id.to_owned());
        if self.tasks.contains_key(id) {
            verdicts.broke(&ID, format!("two tasks have the id `{}`", brief(id)));
        } else if id.len() < SHORTEST_SAFE_ID || earlier.is_some_and(|it| counts_up(&it, id)) {
            let fault = format!("the task id `{}` can be guessed", brief(id));
            verdicts.broke(&ID, fault).severity(Severity::Warn);
        } else {
            verdicts.held(&ID);
        }
        if self.tasks.len() >= MEMORY {
            self.tasks.clear();
        }
        let lifetime = task[if is_modern { "ttlMs" } else { "ttl" }].as_u64();
        let record = Task {
            born: self.serial,
            progress_token: sent.input.meta().get("progressToken").cloned(),
            may_have_expired: lifetime.is_some_and(|lifetime| lifetime < SHORT_LIFETIME),
            ..Task::default()
        };
        self.tasks.insert(id.to_owned(), record);
    }

    fn listed(&mut self, sent: &Sent, reply: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        let Some(page) = reply.result() else { return };
        shaped::result(&SHAPE, sent, reply, peer, verdicts);
        judge_unrelated(page, &sent.input.method, verdicts);
        if sent.input.params.get("cursor").is_none() {
            self.listing = (HashSet::new(), sent.serial);
        }
        let (ids, began) = &mut self.listing;
        let listed = page["tasks"].as_array().into_iter().flatten();
        let listed = listed.filter_map(|task| task["taskId"].as_str());
        ids.extend(listed.filter(|id| self.tasks.contains_key(*id)).map(str::to_owned));
        if !page["nextCursor"].is_string() {
            for (id, task) in self.tasks.iter_mut().filter(|(_, task)| task.born < *began) {
                // It may have been deleted, so only a later `tasks/get` shows a fault.
                task.was_unlisted = !ids.contains(id);
                if !task.was_unlisted {
                    verdicts.held(&LISTED);
                }
            }
        }
    }
}

/// A request about a known task, and its reply.
struct Exchange<'a> {
    id: &'a str,
    sent: &'a Sent,
    reply: &'a Message,
    peer: &'a Peer,
    /// The serial of the last thing that the client has sent.
    now: u64,
}

impl Exchange<'_> {
    fn outline(&self) -> String {
        format!("{} got {}", self.sent.input.outline(), self.reply.outline())
    }
}

impl Task {
    /// The terminal status that the task had been seen in when `sent` was sent.
    fn ended_before(&self, sent: &Sent) -> Option<&str> {
        self.ended.as_ref().filter(|(_, at)| *at < sent.serial).map(|(status, _)| status.as_str())
    }

    fn got(&mut self, exchange: &Exchange<'_>, verdicts: &mut Verdicts) {
        let Exchange { sent, reply, peer, .. } = exchange;
        let is_first = !std::mem::replace(&mut self.was_got, true);
        let Some(task) = reply.result() else {
            // Any other error may be a limit on polling.
            let is_lost =
                matches!(reply.code(), Some(code::INVALID_PARAMS | code::METHOD_NOT_FOUND));
            if is_first && is_lost && !self.may_have_expired && self.ended.is_none() {
                verdicts.broke(&CREATED, format!("for a new task, {}", exchange.outline()));
            }
            return;
        };
        verdicts.held(&CREATED);
        judge_shape(task, "the result of `tasks/get`", peer, verdicts);
        judge_unrelated(task, "tasks/get", verdicts);
        if std::mem::take(&mut self.was_unlisted) {
            verdicts.broke(&LISTED, "a task can be got, and is not in `tasks/list`".to_owned());
        }
        let Some(status) = task["status"].as_str() else { return };
        if let Some(ended) = self.ended_before(sent) {
            verdicts.require(&TERMINAL, status == ended, || {
                format!("a task went from `{ended}` to `{}`", brief(status))
            });
        } else if is_terminal(status) {
            self.ended.get_or_insert((status.to_owned(), exchange.now));
        } else if self.delivered.is_some_and(|at| at < sent.serial) {
            let fault =
                format!("`tasks/result` was answered while its task is `{}`", brief(status));
            verdicts.broke(&RESULT, fault);
        }
        if status == "failed" {
            verdicts.require(&FAILURE, task["statusMessage"].is_string(), || {
                "a failed task has no `statusMessage`".to_owned()
            });
        }
        if peer.revision.is_modern() {
            self.judge_detail(status, task, peer, verdicts);
        }
    }

    /// What the extension adds to a task in each status.
    fn judge_detail(&mut self, status: &str, task: &Value, peer: &Peer, verdicts: &mut Verdicts) {
        match status {
            "completed" => judge_output(&task["result"], peer, verdicts),
            "failed" => {
                let mismatches = shape::error(peer.revision, &task["error"]);
                shaped::judge(&RESULT, "a failed task's `error`", &mismatches, verdicts);
            }
            "input_required" => {
                let Some(requests) = task["inputRequests"].as_object() else {
                    verdicts.broke(&INPUT, "a task needs input, and has no `inputRequests`".into());
                    return;
                };
                shaped::judge(&INPUT, "a task", &shape::input_required(task), verdicts);
                for (key, request) in requests {
                    if self.questions.get(key).is_some_and(|earlier| earlier != request) {
                        verdicts
                            .broke(&INPUT, format!("two questions have the key `{}`", brief(key)));
                    } else if self.questions.len() < MEMORY {
                        self.questions.insert(key.clone(), request.clone());
                    }
                }
            }
            _ => {}
        }
    }

    fn delivered(&mut self, exchange: &Exchange<'_>, verdicts: &mut Verdicts) {
        let Exchange { id, sent, reply, peer, now } = exchange;
        if let Some(result) = reply.result() {
            self.delivered = Some(*now);
            judge_output(result, peer, verdicts);
            verdicts.require(&RELATED, related(result) == Some(id), || {
                "the result of `tasks/result` does not name its task".to_owned()
            });
        } else if self.ended_before(sent) == Some("completed") {
            // Error -32602 may say that the task has expired since.
            verdicts.require(&RESULT, reply.code() == Some(code::INVALID_PARAMS), || {
                format!("for a completed task, {}", exchange.outline())
            });
        } else if reply.code() != Some(code::INVALID_PARAMS) {
            self.delivered = Some(*now);
        }
    }

    fn cancelled(&mut self, exchange: &Exchange<'_>, verdicts: &mut Verdicts) {
        let Exchange { sent, reply, peer, now, .. } = exchange;
        let is_modern = peer.revision.is_modern();
        if !is_modern && peer.offer.capabilities["tasks"].get("cancel").is_none() {
            return;
        }
        // The task may have ended, or expired, while the request was on its way.
        let is_over = reply.code() == Some(code::INVALID_PARAMS);
        let fault = match (self.ended_before(sent), reply.result()) {
            (Some(_), _) if is_modern => return,
            (Some(ended), _) => {
                (!is_over).then(|| format!("for a {ended} task, {}", exchange.outline()))
            }
            (None, None) if is_over => return,
            (None, None) => Some(exchange.outline()),
            (None, Some(_)) if is_modern => {
                self.may_have_expired = true;
                None
            }
            (None, Some(task)) if task["status"] == "cancelled" => {
                judge_shape(task, "the result of `tasks/cancel`", peer, verdicts);
                judge_unrelated(task, "tasks/cancel", verdicts);
                self.ended = Some(("cancelled".to_owned(), *now));
                None
            }
            (None, Some(task)) => Some(format!("a cancelled task is {}", brief(&task["status"]))),
        };
        verdicts.judge(&CANCEL, fault);
    }
}

fn judge_shape(task: &Value, subject: &str, peer: &Peer, verdicts: &mut Verdicts) {
    // The start of any ISO 8601 date and time: calendar, week or ordinal, basic or extended.
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[0-9]{4}-?[0-9W][0-9-]{2,4}[Tt ][0-9]{2}").expect("a valid pattern")
    });
    shaped::judge(&SHAPE, subject, &shape::task(peer.revision, task), verdicts);
    for member in ["createdAt", "lastUpdatedAt"] {
        if let Some(time) = task[member].as_str().filter(|time| !TIME.is_match(time)) {
            let fault = format!("in {subject}, `/{member}` is `{}`", brief(time));
            verdicts.broke(&SHAPE, fault).expected("an ISO 8601 date and time");
        }
    }
}

fn judge_output(result: &Value, peer: &Peer, verdicts: &mut Verdicts) {
    let mut mismatches = shape::result(peer.revision, "tools/call", result).unwrap_or_default();
    // The extension's own examples leave it out of a result inside a task.
    mismatches.retain(|mismatch| mismatch.pointer != "/resultType");
    shaped::judge(&RESULT, "a task's result", &mismatches, verdicts);
}

fn related(body: &Value) -> Option<&str> {
    body["_meta"][RELATED_TASK]["taskId"].as_str()
}

fn judge_unrelated(body: &Value, method: &str, verdicts: &mut Verdicts) {
    if related(body).is_some() {
        let fault = format!("`{method}` names its task in `_meta` too");
        verdicts.broke(&RELATED, fault).severity(Severity::Warn);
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
