//! Runs the probes of a check side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::schedule::{Schedule, Task};
use crate::commands::{Event, Watcher};
use crate::judge::subject;
use crate::probe::{
    Permission, Plan, Probe, ProbeResults, Prober, Survey, Work, exploration, in_parallel,
};
use crate::rules;
use crate::rules::behaviour::is_behaviour;
use crate::session::Turns;
use crate::spec::protocol::TOOLS;
use crate::text::RunError;

/// Each probe numbers its requests from its own multiple of this.
const IDS_PER_PROBE: u64 = 100;
/// How many probes may be under way at a URL, all but one of them waiting.
const LANES_IN_TURN: usize = 16;

/// What each probe has shown, by its position and the index of its survey.
type Shown = BTreeMap<(u64, usize), ProbeResults>;

/// The tools in which a probe has found nothing in the newest revision. Whatever it has found there
/// about the protocol is looked for in full in the others, so that none passes for want of trying.
fn cleared(plan: &Plan, newest: &Survey, own: Option<&ProbeResults>) -> BTreeSet<String> {
    let is_usual = plan.revisions.is_empty() && plan.cases.is_none();
    let (Some(own), Some(explored), true) = (own, newest.exploration(), is_usual) else {
        return BTreeSet::new();
    };
    let is_cleared = |tool: &&String| {
        let tool = subject(&TOOLS, tool);
        let mut found = own.unconfirmed.iter().map(|it| &it.violation);
        !own.gave_up
            && found.all(|it| {
                plan.is_of_sdk(it, newest.revision)
                    || is_behaviour(it.rule)
                    || it.subject.as_ref().is_some_and(|it| *it != tool)
            })
    };
    explored.calls.iter().map(|call| &call.tool).filter(is_cleared).cloned().collect()
}

/// Its steps are the tools, and one is done when it has been reached.
fn explore(plan: &Arc<Plan>, surveys: &[Survey], watch: Watcher<'_>) -> ProbeResults {
    let tools = surveys.iter().take(1).flat_map(|survey| survey.catalog.tools.iter());
    let steps = tools.filter(|tool| plan.permission(tool) > Permission::Never).count();
    watch(Event::Stage { name: "reaching tools", steps });
    exploration::explore_first(plan, surveys, &|tool, is_reached| {
        watch(Event::StepBegun(tool));
        if is_reached {
            watch(Event::StepDone);
        }
        ControlFlow::Continue(())
    })
}

/// Runs the probes that are due, and returns what they showed for each survey.
pub(super) fn probe(
    plan: &Arc<Plan>,
    surveys: &[Survey],
    is_due: &dyn Fn(&Probe) -> bool,
    watch: Watcher<'_>,
) -> Result<Vec<ProbeResults>, RunError> {
    let tasks = tasks(plan, surveys, is_due);
    let turns = may_overlap(plan, surveys).then(Arc::default);
    let plan = &Arc::new(Plan { turns, ..Plan::clone(plan) });
    // With a few rules selected, a probe explores if it needs to.
    let calls_tools = |task: &Task| task.probe.rules.iter().any(|rule| rule.id == "tools/call");
    let explores = tasks.iter().any(|task| task.which == 0 && calls_tools(task));
    let (steps, shown) = (tasks.len(), Mutex::new(Shown::new()));
    let schedule = Schedule::new(plan, tasks, explores);
    let lanes = if plan.turns.is_some() { LANES_IN_TURN } else { plan.jobs };
    in_parallel(lanes, 0..lanes, |_, lane| {
        if lane == 0 {
            let _exploring = schedule.exploration();
            let explored = explores.then(|| explore(plan, surveys, watch));
            shown.lock().extend(explored.map(|it| ((0, 0), it)));
            watch(Event::Stage { name: "probing", steps });
        }
        let mut own = lane % surveys.len().max(1);
        let next = |own| {
            let admission = plan.turns.as_deref().map(Turns::admit);
            schedule.next(own).map(|(task, running)| (task, running, admission))
        };
        while let Some((Task { which, position, probe }, _running, admission)) = next(own) {
            if lanes == 1 && which != own {
                surveys[std::mem::replace(&mut own, which)].release();
            }
            watch(Event::StepBegun(probe.name));
            // The short probes go on beside a long one, case by case.
            let admission = admission.filter(|_| probe.work != Work::Long);
            let cleared = cleared(plan, &surveys[0], shown.lock().get(&(position, 0)));
            let first_id = position * IDS_PER_PROBE + 1;
            let results = Prober::run(plan, &surveys[which], probe, first_id, cleared, admission);
            shown.lock().insert((position, which), results);
            watch(Event::StepDone);
        }
    });
    in_parallel(plan.jobs, surveys, |_, survey| survey.release());

    let mut probed: Vec<ProbeResults> =
        surveys.iter().map(|survey| survey.results.clone()).collect();
    for ((_, which), shown) in shown.into_inner() {
        probed[which].absorb(shown);
    }
    probed.iter().find_map(|probed| probed.error.clone()).map_or(Ok(probed), Err)
}

fn tasks(plan: &Plan, surveys: &[Survey], is_due: &dyn Fn(&Probe) -> bool) -> Vec<Task> {
    let passive = || rules::checked().filter(|rule| plan.selects(rule) && rules::is_passive(rule));
    let (watches_protocol, watches_tools) =
        (passive().next().is_some(), passive().any(is_behaviour));
    let is_wanted = |task: &Task| {
        let mut applicable = task.probe.rules.iter().filter(|rule| {
            rule.covers(surveys[task.which].revision)
                && rule.transport.is_none_or(|only| only == plan.target.transport())
        });
        // A skipped rule's inputs are never sent: they may be the ones that harm the server.
        applicable.any(|rule| {
            // The probes of tools' behaviour are long, and add no kind of message to the others'.
            let is_watched = if is_behaviour(rule) { watches_tools } else { watches_protocol };
            plan.selects(rule) || is_watched && !plan.skip.matches(rule.id)
        })
    };
    let due = (1..).zip(rules::probes()).filter(|(_, probe)| is_due(probe));
    let all = due.flat_map(|(position, probe)| {
        (0..surveys.len()).map(move |which| Task { which, position, probe })
    });
    all.filter(is_wanted).collect()
}

/// A tool that writes would change what another probe is looking at, and a server that the harness
/// starts is replaced after a death.
fn may_overlap(plan: &Arc<Plan>, surveys: &[Survey]) -> bool {
    let mut tools = surveys.iter().flat_map(|survey| survey.catalog.tools.iter());
    plan.overlaps_waits
        && !plan.target.starts_server()
        && !plan.is_locked_out
        && plan.deadline.is_none()
        && plan.config.set_up.is_none()
        && tools.all(|tool| tool.is_read_only() || plan.permission(tool) == Permission::Never)
        && surveys
            .iter()
            .all(|it| it.revision.is_modern() || it.holds_sessions(plan, LANES_IN_TURN))
}
