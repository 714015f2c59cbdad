//! The flags for known failures.

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::connect::reaper;
use crate::probe::Plan;
use crate::report::Report;
use crate::report::known::{FoundBy, Known};
use crate::text::RunError;

#[derive(Args)]
#[command(next_help_heading = "Known failures")]
pub(super) struct KnownOptions {
    /// Read known failures from this file instead of ./assay-known.toml
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// Add every current failure to that file with this reason; `check` also removes entries that now pass
    #[arg(long, value_name = "REASON", value_parser = NonEmptyStringValueParser::new())]
    accept: Option<String>,
}

impl KnownOptions {
    /// Reads the file before the run, and returns what applies it to the report.
    pub(super) fn read(
        self,
        running: FoundBy,
    ) -> Result<impl FnOnce(&mut Report, &Plan) -> Result<(), RunError>, RunError> {
        let mut known = Known::load(self.known.as_deref(), self.accept.is_none(), running)?;
        Ok(move |report: &mut Report, plan: &Plan| {
            // An entry names its server whether that is tested alone or among others.
            for result in report.results.iter_mut().filter(|result| result.server.is_none()) {
                result.server.clone_from(&plan.target.name);
            }
            if let Some(reason) = self.accept.filter(|_| !reaper::interrupted()) {
                known.accept(report, plan.strict, &reason)?;
            }
            known.apply(report);
            Ok(())
        })
    }
}
