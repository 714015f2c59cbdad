//! Runs the probes of a check side by side.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::commands::{Event, Watcher};
use crate::judge::subject;
use crate::probe::{
    Permission, Plan, Probe, ProbeResults, Prober, Survey, exploration, in_parallel,
};
use crate::rules;
use crate::rules::behaviour::is_behaviour;
use crate::rules::transport::stdio::ends_its_process;
use crate::spec::TransportKind;
use crate::spec::protocol::TOOLS;
use crate::text::RunError;

/// Each probe numbers its requests from its own multiple of this.
const IDS_PER_PROBE: u64 = 100;
/// The probes of these rules call each tool many times.
const THROUGH_TOOLS: [&str; 3] = ["tools/call", "tools/invalid-arguments", "path/absolute"];
/// The probes of these rules start a process and call no tool, so they run beside the explorer.
const OPENINGS: [&str; 4] = [
    "lifecycle/version-negotiation",
    "lifecycle/initialize",
    "lifecycle/no-opening",
    "lifecycle/names-versions",
];
/// Those of these take longest, and so begin first.
const LONGEST: [&str; 3] = ["tools/call", "tools/runtime-error", "path/absolute"];

/// What a probe has shown, with the index of its survey and its first id.
type Shown = (usize, u64, ProbeResults);

fn has_any(probe: &Probe, rules: &[&str]) -> bool {
    probe.rules.iter().any(|rule| rules.contains(&rule.id))
}

/// The tools in which a probe has found nothing in the newest revision. Whatever it has found there
/// about the protocol is looked for in full in the others, so that none passes for want of trying.
fn cleared(plan: &Plan, newest: &Survey, shown: &[Shown], first_id: u64) -> BTreeSet<String> {
    let own = shown.iter().find(|it| (it.0, it.1) == (0, first_id)).map(|it| &it.2);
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
    let passive = || rules::checked().filter(|rule| plan.selects(rule) && rules::is_passive(rule));
    let (watches_protocol, watches_tools) =
        (passive().next().is_some(), passive().any(is_behaviour));
    let is_wanted = |probe: &Probe, survey: &Survey| {
        let mut applicable = probe.rules.iter().filter(|rule| {
            rule.covers(survey.revision)
                && rule.transport.is_none_or(|only| only == plan.target.transport())
        });
        // A skipped rule's inputs are never sent: they may be the ones that harm the server.
        applicable.any(|rule| {
            // The probes of tools' behaviour are long, and add no kind of message to the others'.
            let is_watched = if is_behaviour(rule) { watches_tools } else { watches_protocol };
            plan.selects(rule) || is_watched && !plan.skip.matches(rule.id)
        })
    };
    let queue_for = |survey: &Survey| {
        let mut wanted: Vec<_> = (1..)
            .zip(rules::probes())
            .filter(|(_, it)| is_due(it) && is_wanted(it, survey))
            .collect();
        if plan.deadline.is_some() {
            // The first go through every argument, and might leave no time for the short ones.
            wanted.reverse();
        }
        let is_long = |probe| {
            plan.deadline.is_none()
                && plan.jobs > 1
                && !plan.is_rationed
                && has_any(probe, &LONGEST)
        };
        wanted.sort_by_key(|(_, probe)| (ends_its_process(probe), !is_long(probe)));
        wanted
    };
    // Over HTTP all sessions share one workspace, so it is planted only when the rest are done.
    // What measures time waits too, or it would measure the harness's other servers.
    let waits = |(_, probe): &(u64, &Probe)| {
        plan.target.transport() == TransportKind::Http && rules::security::path::plants(probe)
            || rules::is_timed(probe)
    };
    let (last, mut queues): (Vec<Vec<_>>, Vec<Vec<_>>) =
        surveys.iter().map(|survey| queue_for(survey).into_iter().partition(waits)).unzip();

    // The author's tools come first. With a few rules selected, a probe explores if it needs to.
    let calls_tools = |(_, probe): &(u64, &Probe)| has_any(probe, &["tools/call"]);
    let explores = queues.first().is_some_and(|queue| queue.iter().any(calls_tools));
    let run = |which: usize, (position, probe): &(u64, &Probe), earlier: &[Shown]| {
        let first_id = position * IDS_PER_PROBE + 1;
        let cleared = cleared(plan, &surveys[0], earlier, first_id);
        (which, first_id, Prober::run(plan, &surveys[which], probe, first_id, cleared))
    };
    let mut first = Vec::from_iter(explores.then_some(None));
    for (which, queue) in queues.iter_mut().enumerate().filter(|_| explores && plan.jobs > 1) {
        let openings = queue.extract_if(.., |(_, probe)| has_any(probe, &OPENINGS));
        first.extend(openings.map(|probe| Some((which, probe))));
    }
    let mut shown = in_parallel(plan.jobs, first, |_, next| match next {
        Some((which, probe)) => run(which, &probe, &[]),
        None => (0, 0, explore(plan, surveys, watch)),
    });

    watch(Event::Stage { name: "probing", steps: queues.iter().chain(&last).map(Vec::len).sum() });
    let run = |which: usize, next: &(u64, &Probe), earlier: &[Shown]| {
        watch(Event::StepBegun(next.1.name));
        let shown = run(which, next, earlier);
        watch(Event::StepDone);
        shown
    };
    // An older revision goes through the tools when the newest has shown which of them need it.
    let split = |(which, queue): (usize, Vec<_>)| -> (Vec<_>, Vec<_>) {
        queue.into_iter().partition(|(_, probe): &(u64, &Probe)| {
            let is_late = has_any(probe, &THROUGH_TOOLS) || ends_its_process(probe);
            which == 0 || plan.jobs > 1 && !is_late
        })
    };
    let (early, late): (Vec<_>, Vec<_>) = queues.into_iter().enumerate().map(split).unzip();
    for queues in [early, late] {
        let taken: Vec<AtomicUsize> = surveys.iter().map(|_| AtomicUsize::new(0)).collect();
        // A lane keeps to one revision while it can, since each process that it needs takes time to start.
        let lanes = in_parallel(plan.jobs, &vec![(); plan.jobs], |lane, ()| {
            let mut own = Vec::new();
            for which in (0..surveys.len()).map(|step| (lane + step) % surveys.len()) {
                // The few calls of a rationed run are done before another process has started.
                let is_own = which % plan.jobs == lane;
                if plan.is_rationed && !is_own && !surveys[which].has_idle() {
                    continue;
                }
                let next = || queues[which].get(taken[which].fetch_add(1, Ordering::Relaxed));
                own.extend(std::iter::from_fn(next).map(|next| run(which, next, &shown)));
                if plan.jobs == 1 {
                    surveys[which].release();
                }
            }
            own
        });
        shown.extend(lanes.into_iter().flatten());
    }
    for (which, probes) in last.iter().enumerate() {
        for probe in probes {
            shown.push(run(which, probe, &shown));
        }
        if plan.jobs == 1 {
            surveys[which].release();
        }
    }
    in_parallel(plan.jobs, surveys, |_, survey| survey.release());

    shown.sort_by_key(|(_, first_id, _)| *first_id);
    let mut probed: Vec<ProbeResults> =
        surveys.iter().map(|survey| survey.results.clone()).collect();
    for (which, _, shown) in shown {
        probed[which].absorb(shown);
    }
    probed.iter().find_map(|probed| probed.error.clone()).map_or(Ok(probed), Err)
}
