//! The tests of a suite, and the one run that gives each its verdict.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Failed};
use serde::{Deserialize, Serialize};

use super::settings::Suite;
use crate::commands::{check, replay};
use crate::connect::reaper;
use crate::probe::{Globs, Plan};
use crate::report::known::{FoundBy, Known};
use crate::report::{Outcome, Report, RuleResult, plain_finding};
use crate::text::{RunError, printable, printable_lines};
use crate::{rules, transcript};

/// By the name of the test.
pub(super) type Verdicts = BTreeMap<String, Verdict>;

/// Its text is ready to be printed, and holds no secret.
#[derive(Clone, Deserialize, Serialize)]
pub(super) enum Verdict {
    /// With its warnings, if it has any.
    Passed(String),
    Ignored(String),
    Failed(String),
}

pub(super) struct Tests {
    plan: Plan,
    known: Known,
    rules: Vec<&'static str>,
    transcripts: Vec<(String, PathBuf)>,
}

impl Tests {
    pub(super) fn of(suite: &Suite) -> Result<Self, RunError> {
        let plan = suite.plan()?;
        let rules =
            rules::checked().filter(|rule| plan.selects(rule)).map(|rule| rule.id).collect();
        let mut transcripts = Vec::new();
        for folder in &suite.folders {
            let found = transcript::find(std::slice::from_ref(folder))?;
            transcripts.extend(found.into_iter().map(|path| (name_of(folder, &path), path)));
        }
        Ok(Self { plan, known: Known::load(None, false, FoundBy::Check)?, rules, transcripts })
    }

    pub(super) fn names(&self) -> Vec<String> {
        let transcripts = self.transcripts.iter().map(|(name, _)| name.as_str());
        self.rules.iter().copied().chain(transcripts).map(str::to_owned).collect()
    }

    /// Makes one check and one replay, of just what the wanted tests need.
    pub(super) fn run(&self, is_wanted: &dyn Fn(&str) -> bool) -> Verdicts {
        let mut verdicts = Verdicts::new();
        let rules: Vec<_> = self.rules.iter().copied().filter(|id| is_wanted(id)).collect();
        if !rules.is_empty() {
            let report = self.check(&rules);
            for id in rules {
                let verdict = verdict(&report, |it| it.rule == id, |own| self.of_results(own));
                verdicts.insert(id.to_owned(), verdict);
            }
        }
        let files: Vec<_> = self.transcripts.iter().filter(|(name, _)| is_wanted(name)).collect();
        if !files.is_empty() {
            let report = self.replay(&Vec::from_iter(files.iter().map(|(_, path)| path.clone())));
            for (name, path) in files {
                let is_own = |result: &RuleResult| result.transcript.as_ref() == Some(path);
                let verdict = verdict(&report, is_own, |own| self.of_transcript(own));
                // Two folders may have one name, and a pass in one must not hide a failure.
                if !matches!(verdicts.get(name), Some(Verdict::Failed(_))) {
                    verdicts.insert(name.clone(), verdict);
                }
            }
        }
        if reaper::interrupted() {
            std::process::exit(130);
        }
        verdicts
    }

    fn check(&self, rules: &[&str]) -> Result<Report, RunError> {
        let plan = Plan { only: Globs::new(rules), ..self.plan.clone() };
        let mut report = check::check(&plan, &|_| {})?;
        self.known.apply(&mut report);
        report.verdict(plan.strict).map(|_| report)
    }

    fn replay(&self, paths: &[PathBuf]) -> Result<Report, RunError> {
        let report = replay::replay(&self.plan, paths, &|_| {})?;
        // Under a filter, one of the other files might have been played.
        match replay::nothing_played(&report).filter(|_| paths.len() == self.transcripts.len()) {
            Some(_) => report.verdict(false).map(|_| report),
            None => Ok(report),
        }
    }

    fn of_transcript(&self, results: &[&RuleResult]) -> Verdict {
        match results.iter().find_map(|result| replay::unproven(result)) {
            Some(why) => Verdict::Failed(printable(&why)),
            None => self.of_results(results),
        }
    }

    fn of_results(&self, results: &[&RuleResult]) -> Verdict {
        let strict = self.plan.strict;
        let findings = results.iter().filter(|result| result.outcome >= Outcome::Warn);
        let findings: String = findings.map(|result| plain_finding(result)).collect();
        let known = results.iter().find_map(|result| result.known.as_deref());
        let of_sdk = results.iter().find(|result| result.ignored && result.outcome.fails(strict));
        let excuse = known.map(|reason| format!("known: {}", printable(reason)));
        let excuse = excuse.or_else(|| of_sdk.map(|it| it.sdk_remark().unwrap_or_default()));
        match (results.iter().max_by_key(|result| result.outcome), excuse) {
            _ if results.iter().any(|result| result.fails(strict)) => Verdict::Failed(findings),
            (_, Some(excuse)) => Verdict::Ignored(excuse),
            (Some(worst), _) if worst.outcome == Outcome::Skip => {
                Verdict::Ignored(printable(&worst.message))
            }
            (Some(_), _) => Verdict::Passed(findings),
            (None, _) => Verdict::Ignored("it belongs to no revision that was tested".to_owned()),
        }
    }
}

impl Verdict {
    /// Ends the test with this name.
    pub(super) fn conclude(verdicts: &Verdicts, name: &str) -> Result<Completion, Failed> {
        match verdicts.get(name).ok_or("this test was added after the run was made")? {
            Self::Passed(warnings) => {
                eprint!("{warnings}");
                Ok(Completion::Completed)
            }
            Self::Ignored(why) => Ok(Completion::ignored_with(why)),
            Self::Failed(findings) => Err(findings.into()),
        }
    }
}

fn verdict(
    report: &Result<Report, RunError>,
    is_own: impl Fn(&RuleResult) -> bool,
    judge: impl Fn(&[&RuleResult]) -> Verdict,
) -> Verdict {
    match report {
        Ok(report) => judge(&Vec::from_iter(report.results.iter().filter(|it| is_own(it)))),
        Err(error) => Verdict::Failed(printable_lines(&error.to_string())),
    }
}

fn name_of(folder: &Path, transcript: &Path) -> String {
    let within = transcript.strip_prefix(folder.parent().unwrap_or(folder)).unwrap_or(transcript);
    within.with_extension("").to_string_lossy().replace('\\', "/")
}
