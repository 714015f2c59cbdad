//! `mcp-assay record`. Stdout belongs to the client, so everything else goes to stderr.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::options::TargetOptions;
use crate::commands;
use crate::report::styled_finding;
use crate::text::{RunError, printable};
use crate::transcript::RECORDING_LIMIT;

#[derive(Args)]
pub(super) struct Record {
    /// The transcript to write; if a file is there, the name gets a number, as in NAME.2.assay
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Let warnings fail the run
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    target: TargetOptions,
}

impl Record {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let mut plan = self.target.plan()?;
        plan.target.shares_stderr = true;
        let mut has_failed = false;
        let recorded = commands::record::record(&plan.into(), &self.out, &mut |result| {
            has_failed |= result.outcome.fails(self.strict);
            say(&styled_finding(&[&result], true));
        })?;
        let out = printable(&recorded.path.to_string_lossy());
        say(&match recorded.steps {
            0 => format!("mcp-assay: nothing was recorded, so {out} was not written"),
            steps if recorded.is_cut => format!(
                "mcp-assay: recorded {steps} steps in {out}; traffic past {} MiB is left out",
                RECORDING_LIMIT >> 20
            ),
            steps => format!("mcp-assay: recorded {steps} steps in {out}"),
        });
        Ok(ExitCode::from(u8::from(has_failed)))
    }
}

/// A client that has closed stderr is no reason to stop.
fn say(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}
