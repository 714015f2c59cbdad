//! Says of each finding whether it is the server's own or its SDK's.

use crate::probe::Plan;
use crate::probe::sdk::Sdk;
use crate::report::{Origin, Outcome, Report};
use crate::spec::TransportKind;

/// If the server's files have not identified its SDK, the findings may.
pub(super) fn mark(plan: &Plan, report: &mut Report) {
    let signs: Vec<_> = report.results.iter().filter_map(|it| it.signs.first()).collect();
    let sdk = plan.sdk.clone().or_else(|| Sdk::from_behaviour(&signs));
    let doubt = doubt(sdk.as_ref(), plan.target.transport());
    for result in report.results.iter_mut().filter(|result| result.outcome >= Outcome::Warn) {
        result.origin = Some(Origin::Server);
        let Some(sign) = result.signs.first() else { continue };
        match &sdk {
            Some(sdk) if result.signs.iter().all(|sign| sdk.seen_in(sign).is_some()) => {
                result.origin = Some(Origin::Sdk);
                result.sdk = sdk.seen_in(sign).map(|release| release.to_string());
                result.fixed_in = sdk.fixed_in(sign);
                result.ignored = plan.ignores_sdk;
            }
            _ => result.origin_doubt = doubt.clone(),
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

/// Why a finding that no minimal server has shown may be the SDK's all the same.
fn doubt(sdk: Option<&Sdk>, transport: TransportKind) -> Option<String> {
    let Some(sdk) = sdk else { return Some("the server's SDK, if it has one, is unknown".into()) };
    let why = format!("no minimal server on {sdk} has been tested on {}", transport.as_str());
    (!sdk.is_tested_on(transport)).then_some(why)
}
