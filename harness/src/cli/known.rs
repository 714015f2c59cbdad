//! The flags for known failures.

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::error::RunError;
use crate::known::Known;
use crate::report::Report;
use crate::transport::reaper;

#[derive(Args)]
#[command(next_help_heading = "Known failures")]
pub(super) struct KnownOptions {
    /// Read known failures from this file instead of ./assay-known.toml
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// Write what fails now to that file with this reason, and drop the entries that pass
    #[arg(long, value_name = "REASON", value_parser = NonEmptyStringValueParser::new())]
    accept: Option<String>,
}

impl KnownOptions {
    /// Reads the file before the run, and returns what applies it to the report.
    pub(super) fn read(
        self,
    ) -> Result<impl FnOnce(&mut Report, bool) -> Result<(), RunError>, RunError> {
        let mut known = Known::load(self.known.as_deref(), self.accept.is_none())?;
        Ok(move |report: &mut Report, strict: bool| {
            if let Some(reason) = self.accept.filter(|_| !reaper::interrupted()) {
                known.accept(report, strict, &reason)?;
            }
            known.excuse(report);
            known.expire(report);
            Ok(())
        })
    }
}
