//! Folds the findings that are the SDK's into a few closing lines.

use super::parts::{Remark, grouped};
use crate::report::{Outcome, Report, RuleResult};

pub(super) const VERBOSE: &str = "--verbose shows them";

/// One that fails the run is shown in full, since the reader has to act on it.
pub(super) fn is_folded(result: &RuleResult, strict: bool) -> bool {
    result.sdk.is_some() && result.known.is_none() && !result.fails(strict)
}

/// A remark for each server and tested release, with a line for each release that would help, and
/// one where the origin is in doubt. `whereabouts` says where to read the folded findings.
pub(super) fn remarks(report: &Report, strict: bool, whereabouts: &str) -> Vec<Remark> {
    let new = || report.results.iter().filter(|it| it.known.is_none());
    let remark = |own: Vec<&RuleResult>| {
        let server = server(own[0]);
        let advice = match own.iter().any(|result| result.fails(strict)) {
            true => "--ignore-sdk keeps them from failing the run",
            false => whereabouts,
        };
        let sdk = own[0].sdk.as_deref().unwrap_or_default();
        let text = format!("{server}a minimal server on {sdk} has these findings too; {advice}");
        let mut releases = grouped(own.into_iter(), |result| result.fixed_in);
        releases.sort_by_key(|group| (group[0].fixed_in.is_none(), group[0].fixed_in));
        Remark {
            details: releases.into_iter().map(line).collect(),
            ..Remark::neutral("sdk:", text)
        }
    };
    let shown = grouped(new().filter(|it| it.sdk.is_some()), |it| (&it.server, &it.sdk));
    let doubted = grouped(new().filter(|it| it.origin_doubt.is_some()), |it| &it.server);
    shown.into_iter().map(remark).chain(doubted.iter().filter_map(|own| doubt(own[0]))).collect()
}

fn doubt(result: &RuleResult) -> Option<Remark> {
    let (server, why) = (server(result), result.origin_doubt.as_ref()?);
    Some(Remark::neutral(
        "sdk:",
        format!("{server}{why}, so findings about no tool may be the SDK's"),
    ))
}

fn server(result: &RuleResult) -> String {
    result.server.as_ref().map_or(String::new(), |name| format!("{name}: "))
}

fn line(results: Vec<&RuleResult>) -> String {
    let when =
        results[0].fixed_in.map_or("no fix is known".to_owned(), |it| format!("gone by {it}"));
    let name = |own: Vec<&RuleResult>| match own.iter().any(|it| it.outcome == Outcome::Fail) {
        true => format!("{} (fail)", own[0].rule),
        false => own[0].rule.clone(),
    };
    let rules: Vec<_> = grouped(results.into_iter(), |it| &it.rule).into_iter().map(name).collect();
    format!("{when}: {}", rules.join(", "))
}
