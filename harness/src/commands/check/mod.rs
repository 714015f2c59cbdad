//! `check`: survey, probe, confirm.

pub(super) mod behaviour;
mod choice;
mod deaths;
mod findings;
mod locked_out;
mod open;
mod probing;
mod schedule;

use std::time::Instant;

use self::findings::confirm_all;
use self::probing::probe;
use super::reach::report_reach;
use super::results;
use crate::commands::Watcher;
use crate::probe::{Plan, Surveyed, survey_confined};
use crate::report::{Outcome, Report};
use crate::rules;
use crate::text::RunError;

const NO_TOKEN_DEMANDED: &str = "the server was given {issuer} and demanded no token";

pub(crate) fn check(plan: &Plan, watch: Watcher<'_>) -> Result<Report, RunError> {
    let began = Instant::now();
    if !rules::checked().any(|rule| plan.selects(rule)) {
        let cause = if rules::checked().any(|rule| plan.admits(rule)) {
            "the host/ rules need --host, and the tunnel/ rules `mcp-assay tunnel check`"
        } else {
            "--only and --skip leave no rule; `mcp-assay rules` lists them"
        };
        return Err(RunError::Usage(cause));
    }
    let Surveyed { plan, surveys, unsupported } =
        match results::survey(survey_confined, plan, &plan.revisions, watch) {
            Ok(surveyed) => surveyed,
            Err(error) => {
                let mut report = locked_out::check(plan, error, watch)?;
                report.elapsed = began.elapsed();
                return Ok(report);
            }
        };

    let mut probed = probe(&plan, &surveys, &|_| true, watch)?;
    let open = open::check(&plan, &surveys, &mut probed, watch)?;
    let (mut findings, untried) = confirm_all(&plan, &surveys, &mut probed, plan.span(), watch);
    findings.extend(open.add_to(&surveys, &mut probed));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.violation.severity));

    let mut report = results::report(&plan, &surveys, &probed, findings)?;
    report.notes.extend(untried);
    let reach: Vec<_> = probed.into_iter().map(|probed| probed.reach).collect();
    report_reach(&plan, &surveys, &reach, &mut report);
    super::origin::mark(&plan, &mut report);
    super::source::mark(&plan, &mut report);
    results::note_connection(&plan, &unsupported, &mut report);
    // With no failure to show, the reason for stopping is all that is worth saying.
    if let Some(stop_reason) = plan.target.stop_reason()
        && report.results.iter().all(|result| !result.fails(plan.strict))
    {
        return Err(RunError::Incomplete(stop_reason.to_owned()));
    }
    (report.incomplete, report.elapsed) = (results::cut_short(&plan), began.elapsed());
    if report.incomplete.is_none() && takes_no_token(&plan, &report) {
        report.incomplete = Some(NO_TOKEN_DEMANDED.to_owned());
    }
    Ok(report)
}

/// Whether a server that was given the test issuer has left every selected rule about tokens idle.
fn takes_no_token(plan: &Plan, report: &Report) -> bool {
    // A server need not have scopes.
    let is_about_tokens =
        |rule: &str| rule.starts_with("auth/token-") && rule != "auth/token-scope";
    let mut results = report.results.iter().filter(|it| is_about_tokens(&it.rule)).peekable();
    plan.target.issuer().is_some()
        && results.peek().is_some()
        && results.all(|it| it.outcome == Outcome::Skip)
}
