//! Has the explorer and the probes of `check` call a server's tools, and keeps what they send.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::further;
use crate::commands::plays::Stage;
use crate::commands::results::TIMED_OUT;
use crate::commands::{Event, Watcher};
use crate::judge::subject;
use crate::probe::{Case, Globs, Plan, Probe, ProbeResults, Prober, Surveyed};
use crate::rules::{self, transcript::EXPECTED};
use crate::session::Entry;
use crate::spec::protocol::TOOLS;
use crate::text::RunError;
use crate::transcript::{Transcript, steps_from_log};

/// The rules whose probes send only what a correct client might, one call after another.
const OF_PLAIN_CLIENTS: [&str; 9] = [
    "data/text-changed",
    "data/filter-disagrees",
    "data/edit-misses",
    "data/refused-changes",
    "data/collateral",
    "tools/runtime-error",
    "resources/read",
    "templates/read",
    "prompts/get",
];
/// Calls that each take this share of the timeout would cost too much to play often.
const SLOW_SHARE: u32 = 2;

/// The cases of the results are in the order in which they were sent.
pub(in crate::commands) fn gather(
    stage: Stage<'_>,
    watch: Watcher<'_>,
) -> Result<ProbeResults, RunError> {
    let (only, skip) = (Globs::default(), Globs::default());
    let plan = Arc::new(Plan { keeps_cases: true, only, skip, ..Plan::clone(stage.plan) });
    let of_rule = |id| rules::probes().find(|it| it.rules.iter().any(|rule| rule.id == id));
    let probes: Vec<&Probe> =
        OF_PLAIN_CLIENTS.into_iter().filter_map(of_rule).chain([&further::PROBE]).collect();
    watch(Event::Stage { name: "calling the tools", steps: probes.len() });
    let mut all = stage.survey.results.clone();
    for probe in probes {
        watch(Event::StepBegun(probe.name));
        all.absorb(Prober::run(&plan, stage.survey, probe, 1, Default::default(), None));
        watch(Event::StepDone);
    }
    stage.survey.release();
    plan.target.discard_server();
    let limit = plan.timeout / SLOW_SHARE;
    let is_slow = |case: &mut Case| case.elapsed >= limit.mul_f64(case.calls.len() as f64);
    let slow: Vec<_> = all.cases.extract_if(.., is_slow).collect();
    let names: BTreeSet<_> =
        slow.iter().flat_map(|it| Some(it.calls.last()?.0.outline())).collect();
    if !names.is_empty() {
        let names = Vec::from_iter(names).join(", ");
        all.notes.push(format!(
            "slow calls were not played again, and a longer --timeout includes them: {names}"
        ));
    }
    all.notes.extend(all.gave_up.then(|| TIMED_OUT.to_owned()));
    all.error.take().map_or(Ok(all), Err)
}

/// After confined processes, open ones are due for the tools that the user has let out.
pub(in crate::commands) fn has_open_pass(Stage { plan, survey }: Stage<'_>) -> bool {
    plan.is_confined() && survey.catalog.tools.iter().any(|tool| plan.allows(&tool.name))
}

/// Leaves the open pass only those tools. Any other call has been made in the sandbox, where it
/// may have shown that it writes, whatever its annotations say.
pub(in crate::commands) fn keep_to_allowed(open: &mut Surveyed) {
    let mut plan = Plan::clone(&open.plan);
    for survey in &mut open.surveys {
        let catalog = Arc::make_mut(&mut survey.catalog);
        (catalog.prompts, catalog.resources, catalog.templates) = Default::default();
        let others = catalog.tools.iter().filter(|tool| !open.plan.allows(&tool.name));
        Arc::make_mut(&mut plan.barred).extend(others.map(|tool| subject(&TOOLS, &tool.name)));
        // Its idle processes were started without that bar.
        survey.release();
    }
    open.plan = Arc::new(plan);
}

/// `entries` after the opening of `case`, on whose connection they were sent.
pub(in crate::commands) fn transcript_of(
    stage: Stage<'_>,
    case: &Case,
    entries: &[Entry],
) -> Transcript {
    let log = [&case.opening, entries].concat();
    let steps = steps_from_log(&log, &case.workspace, &stage.plan.target.secrets());
    Transcript {
        guards: vec![EXPECTED.id.to_owned()],
        sandbox: stage.plan.is_confined(),
        tools: crate::probe::tools_called(&log, stage.survey),
        ..Transcript::new(stage.survey.revision, steps)
    }
}
