//! Runs that cover every server in a host's configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use super::known::KnownOptions;
use super::output::OutputOptions;
use super::{failure, progress};
use crate::commands::{check, results};
use crate::connect::transport::reaper;
use crate::probe::Plan;
use crate::report::known::Finder;
use crate::report::{Outcome, Report, RuleResult, Server};
use crate::rules::features::tools::ALLOWED;
use crate::text::RunError;

/// The servers that the flags name.
pub(super) struct Plans {
    pub usable: Vec<Plan>,
    /// By name, what is wrong with each entry of a host's configuration that has no plan.
    pub unusable: BTreeMap<String, String>,
}

impl Plans {
    pub(super) fn map(self, adjust: impl FnMut(Plan) -> Plan) -> Self {
        Self { usable: self.usable.into_iter().map(adjust).collect(), ..self }
    }

    /// The plan of a command that takes one server.
    pub(super) fn only(mut self) -> Result<Plan, RunError> {
        if self.usable.len() == 1 && self.unusable.is_empty() {
            return Ok(self.usable.remove(0));
        }
        let names = self.usable.into_iter().filter_map(|plan| plan.target.name);
        let names: Vec<_> = names.chain(self.unusable.into_keys()).collect();
        Err(RunError(format!("this takes one server; pick it with --name: {}", names.join(", "))))
    }
}

impl<'a> IntoIterator for &'a mut Plans {
    type Item = &'a mut Plan;
    type IntoIter = std::slice::IterMut<'a, Plan>;

    fn into_iter(self) -> Self::IntoIter {
        self.usable.iter_mut()
    }
}

/// Checks the servers one after another and writes one report. One that cannot be checked does not
/// hold up the rest.
pub(super) fn check(
    Plans { usable: plans, unusable: mut unreached }: Plans,
    output: &OutputOptions,
    known: KnownOptions,
) -> Result<ExitCode, RunError> {
    let check = |plan: &Plan| progress::shown(|watch| check::check(plan, watch));
    let apply_known = known.read(Finder::Check)?;
    let write = |mut report: Report, plan: &Plan| {
        apply_known(&mut report, plan)?;
        output.write(&report, plan)
    };
    let first = match plans.as_slice() {
        [] => return Ok(ExitCode::SUCCESS),
        [only] if unreached.is_empty() => return write(check(only)?, only),
        [first, ..] => first,
    };
    let count = plans.len() + unreached.len();
    let name = Some(format!("{count} servers"));
    let mut whole = Report::new(first.seed, Server { name, version: None }, Vec::new());
    let mut reports = Vec::new();
    for plan in plans.iter().take_while(|_| !reaper::interrupted()) {
        let name = plan.target.name.clone().unwrap_or_default();
        let folder = percent_encoding::utf8_percent_encode(&name, NOT_IN_FOLDER_NAMES).to_string();
        match check(&Plan { out: plan.out.join(folder), ..plan.clone() }) {
            Ok(report) => reports.push((name, report)),
            Err(RunError(cause)) => _ = unreached.insert(name, cause),
        }
    }
    unreached.keys().for_each(|name| whole.note(format!("{name}: it could not be checked")));
    let short = reports.iter().filter(|(_, report)| report.headline.is_some()).count();
    whole.headline =
        (short > 0).then(|| format!("no tool call succeeded on {short} of {count} servers"));
    forgive_patterns(&mut reports);
    reports.into_iter().for_each(|(name, report)| absorb(&mut whole, &name, report));
    let reached = all_reached(&unreached);
    let missed = reached.clone().err().map(|RunError(causes)| causes);
    whole.incomplete = missed.or(whole.incomplete).or_else(|| results::cut_short(first));
    let status = write(whole, first)?;
    // A failure of one server must not hide that another was not checked.
    Ok(match reached {
        Err(error) if status == ExitCode::from(1) => failure::complain(&error),
        _ => status,
    })
}

/// Fails with the cause for each server, by name, that was not reached.
pub(super) fn all_reached(unreached: &BTreeMap<String, String>) -> Result<(), RunError> {
    let causes: Vec<_> = unreached.iter().map(|(name, why)| format!("{name}: {why}")).collect();
    if causes.is_empty() { Ok(()) } else { Err(RunError(causes.join("\n"))) }
}

/// An `--allow-tool` pattern is for all the servers, and need match a tool of only one.
fn forgive_patterns(reports: &mut [(String, Report)]) {
    let is_unmatched = |it: &RuleResult| it.rule == ALLOWED.id && it.outcome == Outcome::Warn;
    let warnings = |(_, report): &(String, Report)| -> BTreeSet<String> {
        report.results.iter().filter(|it| is_unmatched(it)).map(|it| it.message.clone()).collect()
    };
    let common = reports.iter().map(warnings).reduce(|all, own| &all & &own).unwrap_or_default();
    for (_, report) in reports {
        report.results.retain(|it| !is_unmatched(it) || common.contains(&it.message));
    }
}

const NOT_IN_FOLDER_NAMES: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');

fn absorb(whole: &mut Report, name: &str, report: Report) {
    let named = |text: &String| format!("{name}: {text}");
    whole.results.extend(report.results.into_iter().map(|result| RuleResult {
        server: Some(name.to_owned()),
        message: named(&result.message),
        ..result
    }));
    whole
        .tools_left_alone
        .extend(report.tools_left_alone.iter().map(|tool| format!("{name}/{tool}")));
    whole.notes.extend(report.notes.iter().map(named));
    whole.incomplete = whole.incomplete.take().or(report.incomplete.as_ref().map(named));
    whole.gave_up = whole.gave_up.take().or(report.gave_up.as_ref().map(named));
    whole.revisions.extend(report.revisions);
    whole.revisions.sort_by(|one, other| other.cmp(one));
    whole.revisions.dedup();
    whole.elapsed += report.elapsed;
}
