//! What is known of one task, and the judging of each reply about it.

use std::sync::LazyLock;

use regex::Regex;

use super::eras::{RELATED_TASK, declares, is_terminal};
use super::rules::{CANCEL, CREATED, FAILURE, INPUT, LISTED, RELATED, RESULT, SHAPE, TERMINAL};
use crate::rules::prelude::*;

/// The most tasks, and questions of one task, that are remembered.
pub(super) const MEMORY: usize = 256;

#[derive(Default)]
pub(super) struct Task {
    /// The serial of the last input before it was created.
    pub created_after: u64,
    pub progress_token: Option<Value>,
    pub may_have_expired: bool,
    pub was_got: bool,
    /// Its terminal status, and the serial of the last input before that was seen.
    pub ended: Option<(String, u64)>,
    /// The serial of the last input before its result was given.
    pub delivered: Option<u64>,
    pub was_unlisted: bool,
    pub questions: HashMap<String, Value>,
}

/// A request about a known task, and its reply.
pub(super) struct TaskReply<'a> {
    pub id: &'a str,
    pub sent: &'a Sent,
    pub reply: &'a Message,
    pub conn: &'a Connection,
    /// The serial of the last thing that the client has sent.
    pub now: u64,
}

impl TaskReply<'_> {
    pub(super) fn outline(&self) -> String {
        self.sent.input.got(self.reply)
    }
}

impl Task {
    /// The terminal status that the task had been seen in when `sent` was sent.
    fn ended_before(&self, sent: &Sent) -> Option<&str> {
        self.ended.as_ref().filter(|(_, at)| *at < sent.serial).map(|(status, _)| status.as_str())
    }

    pub(super) fn got(&mut self, answered: &TaskReply<'_>, verdicts: &mut Verdicts) {
        let TaskReply { sent, reply, conn, .. } = answered;
        let is_first = !std::mem::replace(&mut self.was_got, true);
        let Some(task) = reply.result() else {
            // Any other error may be a limit on polling.
            let is_lost =
                matches!(reply.code(), Some(code::INVALID_PARAMS | code::METHOD_NOT_FOUND));
            if is_first && is_lost && !self.may_have_expired && self.ended.is_none() {
                verdicts.broke(&CREATED, format!("for a new task, {}", answered.outline()));
            }
            return;
        };
        verdicts.held(&CREATED);
        judge_shape(task, "the result of `tasks/get`", conn, verdicts);
        judge_unrelated(task, "tasks/get", verdicts);
        if std::mem::take(&mut self.was_unlisted) {
            verdicts
                .broke(&LISTED, "`tasks/get` finds a task that is not in `tasks/list`".to_owned());
        }
        let Some(status) = task["status"].as_str() else { return };
        if let Some(ended) = self.ended_before(sent) {
            verdicts.require(&TERMINAL, status == ended, || {
                format!("a task went from `{ended}` to `{}`", brief(status))
            });
        } else if is_terminal(status) {
            self.ended.get_or_insert((status.to_owned(), answered.now));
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
        if conn.revision.is_modern() {
            self.judge_detail(task, conn, verdicts);
        }
    }

    /// What the extension adds to a task in each status.
    fn judge_detail(&mut self, task: &Value, conn: &Connection, verdicts: &mut Verdicts) {
        match task["status"].as_str().unwrap_or_default() {
            "completed" => judge_output(&task["result"], conn, verdicts),
            "failed" => {
                let mismatches = shape::error(conn.revision, &task["error"]);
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

    pub(super) fn delivered(&mut self, answered: &TaskReply<'_>, verdicts: &mut Verdicts) {
        let TaskReply { id, sent, reply, conn, now } = answered;
        if let Some(result) = reply.result() {
            self.delivered = Some(*now);
            judge_output(result, conn, verdicts);
            verdicts.require(&RELATED, related(result) == Some(id), || {
                "the result of `tasks/result` does not name its task".to_owned()
            });
        } else if self.ended_before(sent) == Some("completed") {
            // Error -32602 may say that the task has expired since.
            verdicts.require(&RESULT, reply.code() == Some(code::INVALID_PARAMS), || {
                format!("for a completed task, {}", answered.outline())
            });
        } else if reply.code() != Some(code::INVALID_PARAMS) {
            self.delivered = Some(*now);
        }
    }

    pub(super) fn cancelled(&mut self, answered: &TaskReply<'_>, verdicts: &mut Verdicts) {
        let TaskReply { sent, reply, conn, now, .. } = answered;
        let is_modern = conn.revision.is_modern();
        if !is_modern && !declares(&conn.catalog, "cancel") {
            return;
        }
        // The task may have ended, or expired, while the request was on its way.
        let is_over = reply.code() == Some(code::INVALID_PARAMS);
        let fault = match (self.ended_before(sent), reply.result()) {
            (Some(_), _) if is_modern => return,
            (Some(ended), _) => {
                (!is_over).then(|| format!("for a {ended} task, {}", answered.outline()))
            }
            (None, None) if is_over => return,
            (None, None) => Some(answered.outline()),
            (None, Some(_)) if is_modern => {
                self.may_have_expired = true;
                None
            }
            (None, Some(task)) if task["status"] == "cancelled" => {
                judge_shape(task, "the result of `tasks/cancel`", conn, verdicts);
                judge_unrelated(task, "tasks/cancel", verdicts);
                self.ended = Some(("cancelled".to_owned(), *now));
                None
            }
            (None, Some(task)) => Some(format!("a cancelled task is {}", brief(&task["status"]))),
        };
        verdicts.judge(&CANCEL, fault);
    }
}

pub(super) fn judge_shape(task: &Value, subject: &str, conn: &Connection, verdicts: &mut Verdicts) {
    // The start of any ISO 8601 date and time: calendar, week or ordinal, basic or extended.
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[0-9]{4}-?[0-9W][0-9-]{2,4}[Tt ][0-9]{2}").expect("a valid pattern")
    });
    shaped::judge(&SHAPE, subject, &shape::task(conn.revision, task), verdicts);
    for member in ["createdAt", "lastUpdatedAt"] {
        if let Some(time) = task[member].as_str().filter(|time| !TIME.is_match(time)) {
            let fault = format!("in {subject}, `/{member}` is `{}`", brief(time));
            verdicts.broke(&SHAPE, fault).expected("an ISO 8601 date and time");
        }
    }
}

fn judge_output(result: &Value, conn: &Connection, verdicts: &mut Verdicts) {
    let mut mismatches = shape::result(conn.revision, "tools/call", result).unwrap_or_default();
    // The extension's own examples leave it out of a result inside a task.
    mismatches.retain(|mismatch| mismatch.pointer != "/resultType");
    shaped::judge(&RESULT, "a task's result", &mismatches, verdicts);
}

pub(super) fn related(body: &Value) -> Option<&str> {
    body["_meta"][RELATED_TASK]["taskId"].as_str()
}

pub(super) fn judge_unrelated(body: &Value, method: &str, verdicts: &mut Verdicts) {
    if related(body).is_some() {
        let fault = format!("`{method}` names its task in `_meta` too");
        verdicts.warn(&RELATED, fault);
    }
}
