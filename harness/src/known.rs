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
}

impl Known {
    /// Reads `path`, or else the usual file. Only a file that was named has to be there.
    pub(crate) fn load(path: Option<&Path>, must_exist: bool) -> Result<Self, RunError> {
        let must_exist = must_exist && path.is_some();
        let path = path.unwrap_or(Path::new(FILE_NAME)).to_owned();
        if !must_exist && !path.exists() {
            return Ok(Self { path, ..Self::default() });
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
        Ok(Self { path, ..known })
    }

    /// Marks the findings that are known, so that they do not fail the run.
    pub(crate) fn excuse(&self, report: &mut Report) {
        for result in report.results.iter_mut().filter(|result| result.outcome >= Outcome::Warn) {
            let entry = self.entry_for(result).filter(|entry| result.outcome <= entry.outcome);
            result.known = entry.map(|entry| entry.reason.clone());
        }
    }

    /// Fails each rule that has an entry and now passes. Only a whole `check` can show that.
    pub(crate) fn expire(&self, report: &mut Report) {
        for result in &mut report.results {
            if result.outcome == Outcome::Pass && self.entry_for(result).is_some() {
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
            let is_covered =
                self.entry_for(result).is_some_and(|entry| result.outcome <= entry.outcome);
            let is_new = result.outcome.fails(strict) && !is_covered;
            if is_new || result.outcome == Outcome::Pass {
                self.entries.retain(|entry| !entry.is_for(result));
            }
            if is_new {
                let RuleResult { rule, revision, server, outcome, .. } = result.clone();
                self.entries.push(Entry {
                    rule,
                    revision,
                    server,
                    outcome,
                    reason: reason.to_owned(),
                });
            }
        }
        self.format = FORMAT;
        let source = toml::to_string(self).map_err(|cause| RunError::at(&self.path, cause))?;
        std::fs::write(&self.path, source).map_err(|cause| RunError::at(&self.path, cause))
    }

    fn entry_for(&self, result: &RuleResult) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.is_for(result))
    }
}

impl Entry {
    fn is_for(&self, result: &RuleResult) -> bool {
        self.rule == result.rule && self.revision == result.revision && self.server == result.server
    }
}
