//! `bench`: how fast a server is.

mod arguments;
mod compare;
mod drive;
mod operation;
mod reply;
mod reply_template;
mod script;
mod shortcut;
mod stats;
mod workload;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use self::compare::Baseline;
use self::drive::{Driver, Judging};
pub(crate) use self::operation::Operation;
use self::reply::short;
use self::workload::Workload;
use crate::commands::{Event, Watcher, results};
use crate::connect::{reaper, usage};
use crate::judge::Symptom;
use crate::probe::{Plan, Survey, Surveyed};
use crate::report::bench::{FORMAT, Figures, Finding, Load};
use crate::session::Session;
use crate::text::RunError;

/// The start-up time is the median of this many.
const STARTS: usize = 3;

pub(crate) struct Settings {
    pub operation: Operation,
    pub loads: Vec<Load>,
    /// Of each load.
    pub time: Duration,
    pub baseline: Option<Baseline>,
}

pub(crate) fn bench(plan: &Plan, settings: &Settings, watch: Watcher) -> Result<Figures, RunError> {
    let stage = |name: &str| watch(Event::Stage { name, steps: 0 });
    let wanted = match &settings.operation {
        Operation::Transcript(_, transcript) => vec![transcript.revision],
        _ => plan.revisions.clone(),
    };
    let Surveyed { plan, surveys, .. } =
        results::survey(crate::probe::survey, plan, &wanted, watch)?;
    surveys.iter().for_each(Survey::release);
    let survey = &surveys[0];
    let call = arguments::find(&settings.operation, &plan, survey)?;
    let (mut session, startup) = start(&plan, survey)?;
    let workload = Workload::new(&settings.operation, call.as_ref(), &plan, &mut session)?;
    let mut figures = Figures {
        format: FORMAT,
        server: short(&crate::hosts::server_name(plan.target.name.as_deref(), &survey.catalog)),
        revision: survey.revision.to_string(),
        transport: plan.target.transport().as_str().to_owned(),
        operation: settings.operation.label(),
        startup_ms: startup.map(|time| time.as_secs_f64() * 1e3),
        ..Figures::default()
    };
    if let Some(baseline) = &settings.baseline {
        baseline.fits(&figures, &settings.loads)?;
    }

    stage("warming up");
    // What the rules make of the opening is for `check` to say.
    session.take_verdicts();
    let connections = shortcut::take_over_pacing(&mut session).unwrap_or(usize::MAX);
    let mut driver = Driver::new(session, workload, plan.timeout);
    let (warm_up, ending) = driver.run(Load::Concurrency(1), settings.time / 5, Judging::All);
    check_not_stopped(&plan)?;
    if let Some(how) = ending {
        return Err(ended(&driver.session, &how));
    }
    if let Some(failure) = warm_up.total_failure() {
        return Err(RunError::WarmUp(failure));
    }
    for load in &settings.loads {
        stage(&format!("measuring {load}"));
        let (stats, ending) = driver.run(*load, settings.time, Judging::Sample);
        if reaper::interrupted() {
            break;
        }
        check_not_stopped(&plan)?;
        figures.stages.push(stats.into_stage(*load));
        let peak = driver.session.transport_mut().process_id().and_then(usage::peak_bytes);
        figures.peak_memory_bytes = figures.peak_memory_bytes.max(peak);
        if let Some(how) = ending {
            figures.ended = Some(ended(&driver.session, &how).to_string());
            break;
        }
    }
    figures.findings = findings(&plan, &mut driver.session);
    figures.notes.extend(driver.workload.note().map(str::to_owned));
    figures.notes.extend(plan.target.state.notes());
    if settings.loads.iter().any(|load| load.most_in_flight() > connections) {
        figures.notes.push(format!(
            "`ulimit -n` leaves room for {connections} connections; an operation past that waits \
             for one, which adds to its latency"
        ));
    }
    figures.changes = settings.baseline.iter().flat_map(|saved| saved.changes(&figures)).collect();
    Ok(figures)
}

/// An opened session, and how long the server takes from its launch to its first reply.
fn start(plan: &Arc<Plan>, survey: &Survey) -> Result<(Session, Option<Duration>), RunError> {
    let mut times = Vec::new();
    loop {
        plan.target.stop_server();
        let began = Instant::now();
        let mut session = survey.start(plan)?;
        let opened = session.open();
        times.push(began.elapsed());
        plan.play_set_up(&mut session);
        if opened.and_then(|_| session.settle()).is_err() {
            check_not_stopped(plan)?;
            let how = session.ending().unwrap_or("did not answer when it was started again");
            return Err(ended(&session, how));
        }
        if !plan.target.starts_server() {
            return Ok((session, None));
        }
        if times.len() == STARTS {
            times.sort();
            return Ok((session, Some(times[STARTS / 2])));
        }
    }
}

/// Fails if something other than a fault of the server has ended the run.
fn check_not_stopped(plan: &Plan) -> Result<(), RunError> {
    plan.target.stop_reason().map_or(Ok(()), |why| Err(RunError::Incomplete(why.to_owned())))
}

/// `how` completes the sentence "the server …".
fn ended(session: &Session, how: &str) -> RunError {
    let log = session.stderr_tail().iter().map(|line| format!("stderr: {}", short(line))).collect();
    RunError::Server { what: how.to_owned(), log }
}

/// The gravest violation of each rule, but for silences, which are counted as errors.
fn findings(plan: &Plan, session: &mut Session) -> Vec<Finding> {
    let mut violations = session.take_verdicts().violations;
    violations.retain(|found| found.symptom == Symptom::Wrong && plan.admits(found.rule));
    violations.sort_by_key(|found| (found.rule.id, std::cmp::Reverse(found.seriousness())));
    violations.dedup_by_key(|found| found.rule.id);
    let described = violations.iter().map(|found| Finding {
        rule: found.rule.id.to_owned(),
        outcome: found.severity.into(),
        message: short(&found.message),
    });
    described.collect()
}
