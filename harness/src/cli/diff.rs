//! `mcp-assay diff`.

use std::process::ExitCode;

use clap::Args;

use super::check::TestOptions;
use super::known::KnownOptions;
use super::options::RemoteOption;
use super::progress;
use crate::commands::diff;
use crate::probe::Plan;
use crate::report::known::FoundBy;
use crate::text::RunError;

#[derive(Args)]
pub(super) struct Diff {
    /// The server to compare with: its command, quoted as one word, or its URL
    #[arg(long, value_name = "COMMAND|URL")]
    old: String,
    #[command(flatten)]
    remote: RemoteOption,
    #[command(flatten)]
    options: TestOptions,
    #[command(flatten)]
    known: KnownOptions,
}

impl Diff {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let TestOptions { run, output, mut target } = self.options;
        // One of the two may have a use for `--env` that the other has not.
        target.plays_transcripts = true;
        let new = run.plans(target.clone())?.only()?;
        let old = Plan { target: target.other(&self.old, &new.target)?, ..new.clone() };
        [&old, &new].into_iter().try_for_each(|plan| self.remote.permit(plan))?;
        let apply_known = self.known.read(FoundBy::Diff)?;
        let mut report = progress::shown(|watch| diff::diff(&old, &new, watch))?;
        apply_known(&mut report, &new)?;
        output.write(&report, &new)
    }
}
