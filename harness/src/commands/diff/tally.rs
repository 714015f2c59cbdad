//! Counts what was compared, so that a report says what was not.

use std::collections::{BTreeMap, BTreeSet};

use super::agenda::Gap;
use super::pair::Pair;
use crate::commands::results;
use crate::judge::{self, Key};
use crate::report::{Report, RuleResult, ToolStatus};
use crate::rules::Skip;
use crate::rules::transcript::RESULT;
use crate::spec::protocol::TOOLS;
use crate::text::brief;

const NO_TOOL: &str = "no tool was compared";
const NOTHING: &str = "no call worked on the old server and was compared";
const NO_SANDBOX: &str = "tools were left alone, since a server did not come up in the sandbox; \
    --no-sandbox compares only the rest";

#[derive(Default)]
pub(super) struct Tally {
    /// For each subject, how many calls were compared, and whether one of them worked.
    compared: BTreeMap<String, (usize, bool)>,
    /// For each cause and subject, how many calls were not.
    gaps: BTreeMap<Gap, BTreeMap<String, usize>>,
    /// The subjects with a finding.
    pub differing: BTreeSet<String>,
    /// Those with a difference that did not come back in every play.
    pub unconfirmed: BTreeSet<String>,
}

impl Tally {
    pub(super) fn count(&mut self, subject: String, has_worked: bool) {
        let known = self.compared.entry(subject).or_default();
        *known = (known.0 + 1, known.1 || has_worked);
    }

    pub(super) fn miss(&mut self, subject: String, gap: Gap) {
        *self.gaps.entry(gap).or_default().entry(subject).or_default() += 1;
    }

    /// A pass for each subject that has worked and is the same, and a skip for any other tool.
    pub(super) fn add_to(self, pair: Pair<'_>, report: &mut Report) {
        let revision = pair.old.survey.revision;
        let about = |subject: &str, result| RuleResult {
            key: results::stored_key(&Key { subject: Some(subject.to_owned()), cause: None }),
            ..result
        };
        for (subject, (calls, has_worked)) in &self.compared {
            if !has_worked || self.differing.contains(subject) {
                continue;
            } else if self.unconfirmed.contains(subject) {
                let why = format!("{} differs in some plays, which may be chance", brief(subject));
                let skip = RuleResult::skipped(RESULT.id, revision, Skip::Untested(why));
                report.results.push(about(subject, skip));
            } else {
                let s = if *calls == 1 { "" } else { "s" };
                let message =
                    format!("{} has no difference of its own in {calls} call{s}", brief(subject));
                let pass = RuleResult::passed(RESULT.id, revision, &message);
                report.results.push(about(subject, pass));
            }
        }
        let is_missed = |name: &str| {
            let subject = judge::subject(&TOOLS, name);
            !self.differing.contains(&*subject)
                && self.compared.get(&*subject).is_none_or(|it| !it.1)
        };
        let missed: Vec<_> =
            report.tools.iter().filter(|it| is_missed(&it.name)).cloned().collect();
        for row in &missed {
            let why = format!("no call to `{}` worked and was compared", brief(&row.name));
            let skip = RuleResult::skipped(RESULT.id, revision, Skip::Untested(why));
            report.results.push(about(&judge::subject(&TOOLS, &row.name), skip));
        }
        let working: Vec<_> =
            missed.iter().filter(|it| it.succeeded > 0).map(|it| &*it.name).collect();
        if !working.is_empty() {
            let names = working.join(", ");
            report
                .note(format!("these work on the old server, and could not be compared: {names}"));
        }

        for (gap, subjects) in &self.gaps {
            let each = subjects.iter().map(|(it, calls)| format!("{calls} of {}", brief(it)));
            let each = Vec::from_iter(each).join(", ");
            report.note(format!("some calls were not compared, since {}: {each}", gap.why()));
        }
        let unconfirmed = Vec::from_iter(&self.unconfirmed - &self.differing).join(", ");
        if !unconfirmed.is_empty() {
            report
                .note(format!("a difference did not come back, and may be chance: {unconfirmed}"));
        }

        let sides = [pair.old, pair.new];
        let has_tools =
            sides.iter().any(|it| !it.survey.catalog.tools.is_empty() || it.survey.is_unlisted());
        let is_void = has_tools && missed.len() == report.tools.len();
        // A tool that the user forbade is no shortfall.
        let count = missed.iter().filter(|it| it.status != ToolStatus::Forbidden).count();
        let verb = if count == 1 { "was" } else { "were" };
        report.headline = match is_void {
            true => Some(NO_TOOL.to_owned()),
            false => (count > 0)
                .then(|| format!("{count} of {} tools {verb} not compared", report.tools.len())),
        };
        let has_lost_sandbox = pair.new.plan.unconfined.as_ref().is_some_and(|it| it.is_of_start)
            && missed.iter().any(|it| it.status == ToolStatus::LeftAlone);
        let has_only_failed = !self.compared.is_empty()
            && self.compared.values().all(|it| !it.1)
            && self.differing.is_empty();
        let void = (is_void || has_only_failed).then_some(NOTHING);
        let why = has_lost_sandbox.then_some(NO_SANDBOX).or(void);
        report.incomplete = report.incomplete.take().or(why.map(str::to_owned));
        report.cases = Some(self.compared.values().map(|it| it.0 as u64).sum());
    }
}
