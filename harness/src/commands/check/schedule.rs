//! Says which probe a lane runs next, so that no lane idles while any probe could run.

use parking_lot::{Condvar, Mutex};

use crate::probe::{Plan, Probe, Work};
use crate::spec::TransportKind;

/// A start is slow if it takes this part of the span.
const SLOW_START: u32 = 8;

/// One probe in one revision.
#[derive(Clone, Copy)]
pub(super) struct Task {
    /// The index of its survey. The newest is first.
    pub which: usize,
    /// That of the probe among all, from 1.
    pub position: u64,
    pub probe: &'static Probe,
}

pub(super) struct Schedule<'a> {
    plan: &'a Plan,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    waiting: Vec<Task>,
    running: Vec<Task>,
    is_exploring: bool,
}

/// What a lane is doing. Others may wait for it, so even a panic has to end it.
pub(super) struct Running<'s, 'a> {
    schedule: &'s Schedule<'a>,
    /// `None` for the exploration.
    task: Option<Task>,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(plan: &'a Plan, mut tasks: Vec<Task>, is_exploring: bool) -> Self {
        let is_spread = plan.jobs > 1 || plan.turns.is_some();
        // With a deadline, those that go through every argument might leave no time for the rest.
        if plan.deadline.is_some() {
            tasks.reverse();
        }
        let long_go_first = is_spread && plan.deadline.is_none() && !plan.is_rationed;
        // A planted process is of no use to others, and another may be slow to start.
        let is_start_cheap = plan.startup.is_none_or(|it| it < plan.span() / SLOW_START);
        tasks.sort_by_key(|task| match task.probe.work {
            Work::Opening if is_spread => 0,
            Work::Waiting if plan.turns.is_some() => 0,
            Work::Long if long_go_first => 1,
            Work::Planting if long_go_first && is_start_cheap => 1,
            Work::Planting if plan.deadline.is_none() => 3,
            Work::Ending => 4,
            _ => 2,
        });
        let state = State { waiting: tasks, running: Vec::new(), is_exploring };
        Self { plan, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(super) fn exploration(&self) -> Running<'_, 'a> {
        Running { schedule: self, task: None }
    }

    /// Waits for a task that can run, in the lane's `own` revision if there is one, since each
    /// process that a lane needs takes time to start.
    pub(super) fn next(&self, own: usize) -> Option<(Task, Running<'_, 'a>)> {
        let mut state = self.state.lock();
        while !state.waiting.is_empty() {
            let ready =
                state.waiting.iter().enumerate().filter(|(_, it)| self.is_ready(it, &state));
            match ready.min_by_key(|(_, task)| task.which != own) {
                Some((at, &task)) => {
                    state.waiting.remove(at);
                    state.running.push(task);
                    return Some((task, Running { schedule: self, task: Some(task) }));
                }
                None => self.changed.wait(&mut state),
            }
        }
        None
    }

    fn is_ready(&self, task: &Task, state: &State) -> bool {
        let open = || state.waiting.iter().chain(&state.running);
        // The newest revision shows which tools need to be gone through again.
        let follows_newest = task.which > 0
            && matches!(task.probe.work, Work::Tools | Work::Long | Work::Planting)
            && open().any(|other| (other.which, other.position) == (0, task.position));
        match task.probe.work {
            // The author's tools come first, and at a URL their first calls have no company.
            Work::Opening if self.plan.jobs > 1 => true,
            _ if state.is_exploring || follows_newest => false,
            _ if self.runs_alone(task) => {
                state.running.is_empty() && open().all(|other| self.runs_alone(other))
            }
            // The few calls of a rationed run are done before another process has started.
            _ if self.plan.is_rationed && state.running.iter().any(|it| it.which == task.which) => {
                false
            }
            // It would take the process that another probe is using between its cases.
            Work::Ending => open().filter(|other| other.which == task.which).all(|other| {
                matches!(other.probe.work, Work::Ending | Work::Opening | Work::Timed)
            }),
            _ => true,
        }
    }

    /// Over HTTP all sessions share one workspace, so it is planted only when the rest are done.
    /// What measures time waits too, or it would measure the harness's other servers.
    fn runs_alone(&self, task: &Task) -> bool {
        let is_http = self.plan.target.transport() == TransportKind::Http;
        task.probe.work == Work::Timed || task.probe.work == Work::Planting && is_http
    }
}

impl Drop for Running<'_, '_> {
    fn drop(&mut self) {
        let mut state = self.schedule.state.lock();
        match self.task {
            Some(own) => {
                state.running.retain(|it| (it.which, it.position) != (own.which, own.position))
            }
            None => state.is_exploring = false,
        }
        self.schedule.changed.notify_all();
    }
}
