//! The probes of the tools' behaviour by themselves, for `fuzz`. They need one call after another
//! on things of their own, which generated cases in flight together never give.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::findings::confirm_all;
use super::probing::probe;
use crate::judge::{Symptom, subject};
use crate::probe::{Finding, Permission, Plan, Probe, ProbeResults, Prover, Survey};
use crate::rules::{Rule, behaviour};
use crate::spec::protocol::TOOLS;
use crate::text::RunError;

/// Confirming takes about this fraction of the probes' time, twice over for shrinking failures.
const CONFIRMING_SHARE: u32 = 5;
const CUT_SHORT: &str =
    "time ran out before every tool was probed for bugs; a longer --time gives more";

/// The probes stop after `time`. Gives only the findings of those rules, since the campaigns trace
/// the rest to their causes. A death that keeps the server from starting is given too, as no
/// campaign can meet it again.
pub(in crate::commands) fn probe_behaviour(
    plan: &Plan,
    survey: &Survey,
    time: Option<Duration>,
) -> Result<(ProbeResults, Vec<Finding>), RunError> {
    let is_own = |rule: &Rule| {
        behaviour::GROUPS.iter().flat_map(|group| group.all_rules()).any(|it| it.id == rule.id)
    };
    let is_due = |probe: &Probe| probe.rules.iter().any(|it| is_own(it) && plan.selects(it));
    let tools = || survey.catalog.tools.iter();
    if tools().all(|tool| plan.permission(tool) < Permission::Unlimited) {
        return Ok(Default::default());
    }
    // The few calls that a tool may have, if they cost money, are left to the campaigns.
    let limited = tools().filter(|tool| plan.permission(tool) == Permission::Limited);
    let mut barred = (*plan.barred).clone();
    barred.extend(limited.map(|tool| subject(&TOOLS, &tool.name)));
    let deadline = time.and_then(|time| Instant::now().checked_add(time));
    let plan = Arc::new(Plan { barred: Arc::new(barred), deadline, ..plan.clone() });
    let surveys = std::slice::from_ref(survey);
    let mut probed = probe(&plan, surveys, &is_due, &|_| {})?;
    let ended = Instant::now();
    let prover = Prover { plan: &plan, survey, until: None };
    let mut seen = probed.iter().flat_map(|it| &it.unconfirmed).map(|it| &it.violation);
    let death = seen.find(|it| it.symptom == Symptom::Death);
    let is_blocked = death.is_some_and(|it| prover.blocks_restart(it));
    for results in &mut probed {
        results.unconfirmed.retain(|seen| {
            is_own(seen.violation.rule) || is_blocked && seen.violation.symptom == Symptom::Death
        });
    }
    let span = plan.span().min(time.unwrap_or(Duration::MAX) / CONFIRMING_SHARE);
    let is_cut_short = deadline.is_some_and(|deadline| ended >= deadline);
    let (findings, untried) = confirm_all(&plan, surveys, &mut probed, span, &|_| {});
    let mut results = probed.pop().unwrap_or_default();
    if is_cut_short {
        results.notes = vec![CUT_SHORT.to_owned()];
    }
    results.notes.extend(untried);
    Ok((results, findings))
}
