//! What is left of a check when the server wants a credential and the run has none.

use super::findings::confirm_all;
use super::probing::probe;
use crate::commands::{Watcher, results};
use crate::probe::{Plan, Probe, Surveyed, survey_locked_out};
use crate::report::{Outcome, Report};
use crate::rules::transport::auth::needs_no_credential;
use crate::rules::{self, Rule, Skip};
use crate::text::RunError;

/// `error` is why the survey failed. It stands unless that was for want of a credential.
pub(super) fn check(plan: &Plan, error: RunError, watch: Watcher<'_>) -> Result<Report, RunError> {
    let (possible, barred): (Vec<&Rule>, Vec<&Rule>) =
        rules::checked().partition(|rule| needs_no_credential(rule.id));
    if !possible.iter().any(|rule| plan.selects(rule)) {
        return Err(error);
    }
    let Surveyed { plan, surveys, .. } = survey_locked_out(plan, &plan.revisions, &error)?;
    let is_due = |probe: &Probe| probe.rules.iter().any(|rule| needs_no_credential(rule.id));
    let mut probed = probe(&plan, &surveys, &is_due, watch)?;
    for probed in &mut probed {
        // How a refusal is worded says nothing about the protocol behind it.
        probed.held.retain(|id| needs_no_credential(id));
        probed.unconfirmed.retain(|seen| needs_no_credential(seen.violation.rule.id));
        let why = Skip::Untested("it needs a credential".into());
        probed.skips.extend(barred.iter().map(|rule| (rule.id, why.clone())));
    }
    let (findings, untried) = confirm_all(&plan, &surveys, &mut probed, plan.span(), watch);
    let mut report = results::report(&plan, &surveys, &probed, findings)?;
    // The configuration's tools are not missing, only out of sight.
    report.notes = Vec::from_iter(untried);

    // `auth/*` asks for as much of that area as can be tested.
    let takes_area = possible.iter().all(|rule| plan.selects(rule) || plan.skip.matches(rule.id));
    let is_missed = |rule: &&Rule| plan.selects(rule) && !(takes_area && rule.area() == "auth");
    // A 403 may come from a firewall, and then nothing of the server was tested.
    let has_401 = probed.iter().any(|probed| !probed.held.is_empty());
    let has_verdict = report.results.iter().any(|it| it.outcome != Outcome::Skip);
    report.lacks_credential = !has_401 || !has_verdict || barred.iter().any(is_missed);
    let wanting = error.to_string().lines().next().map(str::to_owned);
    report.incomplete = results::cut_short(&plan).or(wanting.filter(|_| report.lacks_credential));
    Ok(report)
}
