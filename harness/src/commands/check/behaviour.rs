//! The probes of the tools' behaviour by themselves, for `fuzz`. They need one call after another
//! on things of their own, which generated cases in flight together never give.

use std::sync::Arc;

use super::findings::confirm_all;
use super::probing::probe;
use crate::judge::subject;
use crate::probe::{Finding, Permission, Plan, Probe, ProbeResults, Survey};
use crate::rules::{Rule, behaviour};
use crate::spec::protocol::TOOLS;
use crate::text::RunError;

/// Gives only the findings of those rules, since the campaigns trace the rest to their causes.
pub(in crate::commands) fn probe_behaviour(
    plan: &Plan,
    survey: &Survey,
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
    let plan = Arc::new(Plan { barred: Arc::new(barred), ..plan.clone() });
    let surveys = std::slice::from_ref(survey);
    let mut probed = probe(&plan, surveys, &is_due, &|_| {})?;
    probed.iter_mut().for_each(|it| it.unconfirmed.retain(|seen| is_own(seen.violation.rule)));
    let (findings, _) = confirm_all(&plan, surveys, &probed, &|_| {});
    Ok((probed.pop().unwrap_or_default(), findings))
}
