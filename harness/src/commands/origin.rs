//! Says of each finding whether it is the server's own or its SDK's.

use crate::probe::Plan;
use crate::probe::sdk::Sdk;
use crate::report::{Origin, Outcome, Report};

/// If the server's files have not identified its SDK, the findings may.
pub(super) fn mark(plan: &Plan, report: &mut Report) {
    let signs: Vec<_> = report.results.iter().filter_map(|it| it.signs.first()).collect();
    let sdk = plan.sdk.clone().or_else(|| Sdk::from_behaviour(&signs));
    for result in report.results.iter_mut().filter(|result| result.outcome >= Outcome::Warn) {
        result.origin = Some(Origin::Server);
        if let (Some(sdk), Some(sign)) = (&sdk, result.signs.first())
            && result.signs.iter().all(|sign| sdk.has(sign))
        {
            result.origin = Some(Origin::Sdk);
            result.sdk = Some(sdk.to_string());
            result.fixed_in = sdk.fixed_in(sign);
            result.ignored = plan.ignores_sdk;
        }
    }
    report.server.sdk = sdk;
    if let Some(why) = &report.gave_up
        && report.results.iter().any(|result| {
            result.ignored && result.key.is_outage() && result.outcome == Outcome::Fail
        })
    {
        report.incomplete.get_or_insert(format!("{why}; --ignore-sdk does not excuse that"));
    }
}
