//! Writes a report where the user asked for it.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use crate::error::RunError;
use crate::plan::Plan;
use crate::report::{self, Report};

#[derive(Args)]
#[command(next_help_heading = "Report")]
pub(super) struct OutputOptions {
    /// The form of the report on stdout
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// List every pass and skip too
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

impl OutputOptions {
    /// Returns the exit status that the report calls for.
    pub(super) fn write(&self, report: &Report, plan: &Plan) -> Result<ExitCode, RunError> {
        print(&match self.format {
            Format::Text => report::render_text(report, self.verbose),
            Format::Json => json(report),
        })?;
        Ok(ExitCode::from(u8::from(report.has_failed(plan.strict))))
    }
}

pub(super) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

/// Writes to stdout, with styles only where they are wanted. A reader that has left is no error.
pub(super) fn print(text: &str) -> Result<(), RunError> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(RunError(format!("cannot write the report: {cause}")))
        }
        _ => Ok(()),
    }
}
