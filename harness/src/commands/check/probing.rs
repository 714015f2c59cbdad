//! Runs the probes of a check side by side.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::commands::{Event, Watcher};
use crate::probe::{
    Permission, Plan, Probe, ProbeResults, Prober, Survey, exploration, in_parallel,
};
use crate::rules;
use crate::spec::TransportKind;
use crate::text::RunError;

/// Each probe numbers its requests from its own multiple of this.
const IDS_PER_PROBE: u64 = 100;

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
    let watches_all = rules::checked().any(|rule| plan.selects(rule) && rules::is_passive(rule));
    let is_wanted = |probe: &Probe, survey: &Survey| {
        let mut applicable = probe.rules.iter().filter(|rule| {
            rule.covers(survey.revision)
                && rule.transport.is_none_or(|only| only == plan.target.transport())
        });
        // A skipped rule's inputs are never sent: they may be the ones that harm the server.
        applicable.any(|rule| plan.selects(rule) || watches_all && !plan.skip.matches(rule.id))
    };
    let queue_for = |survey: &Survey| {
        let mut wanted: Vec<_> = (1..)
            .zip(rules::probes())
            .filter(|(_, it)| is_due(it) && is_wanted(it, survey))
            .collect();
        wanted.sort_by_key(|(_, probe)| rules::transport::stdio::ends_its_process(probe));
        wanted
    };
    // Over HTTP all sessions share one workspace, so it is planted only when the rest are done.
    // What measures time waits too, or it would measure the harness's other servers.
    let waits = |(_, probe): &(u64, &Probe)| {
        plan.target.transport() == TransportKind::Http && rules::security::path::plants(probe)
            || rules::is_timed(probe)
    };
    let (last, queues): (Vec<Vec<_>>, Vec<Vec<_>>) =
        surveys.iter().map(|survey| queue_for(survey).into_iter().partition(waits)).unzip();
    let taken: Vec<AtomicUsize> = surveys.iter().map(|_| AtomicUsize::new(0)).collect();

    // The author's tools come first. With a few rules selected, a probe explores if it needs to.
    let calls_tools =
        |(_, probe): &(u64, &Probe)| probe.rules.iter().any(|it| it.id == "tools/call");
    let explored = queues.first().is_some_and(|queue| queue.iter().any(calls_tools));
    let explored = explored.then(|| (0, 0, explore(plan, surveys, watch)));

    watch(Event::Stage { name: "probing", steps: queues.iter().chain(&last).map(Vec::len).sum() });
    let run = |which: usize, (position, probe): &(u64, &Probe)| {
        watch(Event::StepBegun(probe.name));
        let first_id = position * IDS_PER_PROBE + 1;
        let probed = Prober::run(plan, &surveys[which], probe, first_id);
        watch(Event::StepDone);
        (which, first_id, probed)
    };
    // A lane keeps to one revision while it can, since each process that it needs takes time to start.
    let lanes = in_parallel(plan.jobs, &vec![(); plan.jobs], |lane, ()| {
        let mut shown = Vec::new();
        for which in (0..surveys.len()).map(|step| (lane + step) % surveys.len()) {
            while let Some(next) = queues[which].get(taken[which].fetch_add(1, Ordering::Relaxed)) {
                shown.push(run(which, next));
            }
            if plan.jobs == 1 {
                surveys[which].release();
            }
        }
        shown
    });
    let mut shown: Vec<_> = lanes.into_iter().flatten().chain(explored).collect();
    for (which, probes) in last.iter().enumerate() {
        shown.extend(probes.iter().map(|probe| run(which, probe)));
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
