//! The tasks extension. A task's ending is known from the start, so its status follows from the
//! clock and nothing runs in the background.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::error::{RpcError, RpcResult};
use crate::question::{Answer, Ask, Question};
use crate::request::{Request, TASKS_EXTENSION};
use crate::revision::Revision;
use crate::state::uuid;

const MAX_TASKS: usize = 4096;
const LIFETIME: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Tasks(Mutex<Store>);

pub struct Job {
    pub duration: Duration,
    /// Those still to be answered.
    pub questions: Vec<Ask<'static>>,
    pub ending: RpcResult<Value>,
}

impl Tasks {
    /// The new task, or `None` if there is no room: a task may not be dropped before its time.
    pub fn create(&self, id: [u8; 16], principal: &str, job: Job) -> Option<Value> {
        let (id, now, mut store) = (uuid(id), SystemTime::now(), self.0.lock());
        store.expire(now);
        if store.by_id.len() == MAX_TASKS {
            return None;
        }
        let owner = principal.to_owned();
        let task = Task { owner, created: now, updated: now, cancelled: false, job };
        let summary = task.summary(&id, "working", now);
        store.by_age.push_back(id.clone());
        store.by_id.insert(id, task);
        Some(summary)
    }

    pub fn answer(&self, method: &str, request: &Request, principal: &str) -> RpcResult<Value> {
        require_extension(request)?;
        let (id, now, mut store) = (request.text("taskId")?, SystemTime::now(), self.0.lock());
        store.expire(now);
        let task = store.by_id.get_mut(&*id).filter(|task| task.owner == principal);
        let task = task.ok_or(RpcError::invalid_params("There is no such task."))?;
        let answers = request.object("inputResponses")?;
        let is_open = |ask: &Ask| matches!(ask.answer(answers.get(ask.key())), Answer::Missing);
        match method {
            "tasks/get" => return Ok(task.detail(&id, now)),
            _ if task.has_ended(now) => return Ok(json!({})),
            "tasks/cancel" => task.cancelled = true,
            _ => task.job.questions.retain(is_open),
        }
        task.updated = now;
        Ok(json!({}))
    }
}

pub fn require_extension(request: &Request) -> RpcResult {
    if request.terms.capabilities.tasks {
        return Ok(());
    }
    Err(RpcError::missing_capability(json!({"extensions": {TASKS_EXTENSION: {}}})))
}

#[derive(Default)]
struct Store {
    by_id: HashMap<String, Task>,
    by_age: VecDeque<String>,
}

impl Store {
    fn expire(&mut self, now: SystemTime) {
        while let Some(id) = self.by_age.front()
            && self.by_id.get(id).is_none_or(|task| task.created + LIFETIME < now)
        {
            self.by_id.remove(id);
            self.by_age.pop_front();
        }
    }
}

struct Task {
    owner: String,
    created: SystemTime,
    /// By the client.
    updated: SystemTime,
    cancelled: bool,
    job: Job,
}

impl Task {
    fn has_ended(&self, now: SystemTime) -> bool {
        self.cancelled || self.job.questions.is_empty() && self.created + self.job.duration <= now
    }

    fn detail(&self, id: &str, now: SystemTime) -> Value {
        let ended = self.updated.max(self.created + self.job.duration);
        let (mut task, key, detail) = match &self.job.ending {
            _ if self.cancelled => return self.summary(id, "cancelled", self.updated),
            _ if !self.job.questions.is_empty() => {
                let requests = self.job.questions.iter().map(|ask| {
                    let Question { key, kind, params } = ask.question(Revision::MODERN);
                    let params: Value = params.parse().unwrap_or_default();
                    (key, json!({"method": kind.method(), "params": params}))
                });
                let task = self.summary(id, "input_required", self.updated);
                (task, "inputRequests", requests.collect())
            }
            _ if !self.has_ended(now) => return self.summary(id, "working", self.updated),
            Ok(result) => (self.summary(id, "completed", ended), "result", result.clone()),
            Err(error) => (self.summary(id, "failed", ended), "error", json!(error)),
        };
        if let Some(why) = detail.get("message").filter(|_| key == "error") {
            task["statusMessage"] = why.clone();
        }
        task[key] = detail;
        task
    }

    fn summary(&self, id: &str, status: &str, updated: SystemTime) -> Value {
        json!({
            "taskId": id,
            "status": status,
            "createdAt": humantime::format_rfc3339_millis(self.created).to_string(),
            "lastUpdatedAt": humantime::format_rfc3339_millis(updated).to_string(),
            "ttlMs": LIFETIME.as_millis(),
            "pollIntervalMs": 100,
        })
    }
}
