//! Known failures: findings that a team has accepted for now, each with its reason.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Revision;
use crate::config::parse_versioned;
use crate::error::RunError;
use crate::report::{Outcome, Report, RuleResult};
use crate::text::{self, brief};

pub(crate) const FILE_NAME: &str = "assay-known.toml";
const FORMAT: i64 = 1;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Known {
    #[serde(default)]
    format: i64,
    #[serde(default, rename = "failure", skip_serializing_if = "Vec::is_empty")]
    entries: Vec<Entry>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    running: Finder,
}

/// The command that made a finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Finder {
    #[default]
    Check,
    /// What it finds may pass in `check`, and in its own next run.
    Fuzz,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    rule: String,
    revision: Revision,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    /// The worst that is accepted, so that a warning which becomes a failure is new.
    outcome: Outcome,
    reason: String,
    #[serde(default, skip_serializing_if = "Finder::is_check")]
    command: Finder,
}

impl Finder {
    fn is_check(&self) -> bool {
        *self == Self::Check
    }
}

impl Known {
    /// Reads `path`, or else the usual file. Only a file that was named has to be there.
    pub(crate) fn load(
        path: Option<&Path>,
        must_exist: bool,
        running: Finder,
    ) -> Result<Self, RunError> {
        let must_exist = must_exist && path.is_some();
        let path = path.unwrap_or(Path::new(FILE_NAME)).to_owned();
        if !must_exist && !path.exists() {
            return Ok(Self { path, running, ..Self::default() });
        }
        let known: Self = parse_versioned(&text::read_typed(&path)?, FORMAT)
            .map_err(|(line, cause)| RunError(format!("{}:{line}: {cause}", path.display())))?;
        for entry in &known.entries {
            let rule = brief(&entry.rule);
            if crate::rules::find(&entry.rule).is_none() {
                return Err(RunError::at(&path, format!("no rule is called `{rule}`")));
            } else if entry.reason.trim().is_empty() || entry.outcome < Outcome::Warn {
                return Err(RunError::at(
                    &path,
                    format!("`{rule}` needs a reason, and the outcome `fail` or `warn`"),
                ));
            }
        }
        Ok(Self { path, running, ..known })
    }

    /// Marks the findings that are known, so that they do not fail the run.
    pub(crate) fn excuse(&self, report: &mut Report) {
        for result in report.results.iter_mut().filter(|result| result.outcome >= Outcome::Warn) {
            result.known = self.covering(result).map(|entry| entry.reason.clone());
        }
    }

    /// Fails each rule that has an entry and now passes.
    pub(crate) fn expire(&self, report: &mut Report) {
        for result in &mut report.results {
            if self.entries.iter().any(|entry| self.is_outdated(entry, result)) {
                result.outcome = Outcome::Fail;
                result.message = format!(
                    "it passes now; remove its entry from {}, as `check --accept` does",
                    self.path.display()
                );
            }
        }
    }

    /// Adds what fails the run, drops what passes, and saves the file. Other entries stay as they are.
    pub(crate) fn accept(
        &mut self,
        report: &Report,
        strict: bool,
        reason: &str,
    ) -> Result<(), RunError> {
        for result in &report.results {
            let is_new = result.outcome.fails(strict) && self.covering(result).is_none();
            let is_replaced =
                |it: &Entry| is_new && it.is_for(result) && it.command == self.running;
            let kept =
                self.entries.iter().filter(|it| !is_replaced(it) && !self.is_outdated(it, result));
            self.entries = kept.cloned().collect();
            if is_new {
                let RuleResult { rule, revision, server, outcome, .. } = result.clone();
                self.entries.push(Entry {
                    rule,
                    revision,
                    server,
                    outcome,
                    reason: reason.to_owned(),
                    command: self.running,
                });
            }
        }
        self.format = FORMAT;
        let source = toml::to_string(self).map_err(|cause| RunError::at(&self.path, cause))?;
        std::fs::write(&self.path, source).map_err(|cause| RunError::at(&self.path, cause))
    }

    fn covering(&self, result: &RuleResult) -> Option<&Entry> {
        let mut own =
            self.entries.iter().filter(|it| it.command.is_check() || it.command == self.running);
        own.find(|entry| entry.is_for(result) && result.outcome <= entry.outcome)
    }

    /// Only `check` can show that one of its findings is gone.
    fn is_outdated(&self, entry: &Entry, result: &RuleResult) -> bool {
        let is_checked = self.running.is_check() && entry.command.is_check();
        is_checked && result.outcome == Outcome::Pass && entry.is_for(result)
    }
}

impl Entry {
    fn is_for(&self, result: &RuleResult) -> bool {
        self.rule == result.rule && self.revision == result.revision && self.server == result.server
    }
}
