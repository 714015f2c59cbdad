//! `mcp-assay fuzz`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::check::TestOptions;
use super::known::KnownOptions;
use super::options::RemoteOption;
use super::progress;
use crate::commands::fuzz::{self, Budget, Part, Settings};
use crate::report::known::FoundBy;
use crate::text::RunError;

const DEFAULT_TIME: Duration = Duration::from_secs(60);

#[derive(Args)]
pub(super) struct Fuzz {
    /// Send cases for this long, counted from when the server is ready [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "cases")]
    time: Option<Duration>,
    /// Stop after this many cases; with the same seed, they are the same cases
    #[arg(long, value_name = "N")]
    cases: Option<NonZeroU64>,
    /// Split the cases into N shards, as for N machines, and run shard I
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "1/1")]
    shard: Part,
    /// Start from the calls in this transcript, or in this folder of transcripts; may be repeated
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Keep the calls that reach new code in this folder, and start from those that are there
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Then write transcripts to this folder that reach every tool and check its results
    #[arg(long, value_name = "DIR")]
    save_suite: Option<PathBuf>,
    #[command(flatten)]
    remote: RemoteOption,
    #[command(flatten)]
    options: TestOptions,
    #[command(flatten)]
    known: KnownOptions,
}

impl Fuzz {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let TestOptions { run, output, target } = self.options;
        // The cases depend on it, so its default must not depend on the machine.
        let jobs = run.jobs.map_or(1, NonZeroUsize::get);
        let plan = run.plans(target)?.only()?;
        self.remote.permit(&plan)?;
        let mut above = self.save_suite.iter().flat_map(|folder| folder.ancestors());
        if let Some(file) = above.find(|path| path.is_file()) {
            return Err(RunError::at(file, "this is a file, and --save-suite takes a folder"));
        }
        let time = Budget::Time(self.time.unwrap_or(DEFAULT_TIME));
        let budget = self.cases.map_or(time, |cases| Budget::Cases(cases.get()));
        let settings = Settings {
            budget,
            shard: self.shard,
            jobs,
            recordings: self.from,
            corpus: self.corpus,
            suite: self.save_suite,
        };
        let apply_known = self.known.read(FoundBy::Fuzz)?;
        let mut report = progress::shown(|watch| fuzz::fuzz(&plan, &settings, watch))?;
        apply_known(&mut report, &plan)?;
        output.write(&report, &plan)
    }
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero());
    time.ok_or("give a time with its unit, such as 60s or 10m")
}

fn shard(text: &str) -> Result<Part, &'static str> {
    let read = || {
        let (number, count) = text.split_once('/')?;
        let (number, count): (u32, u32) = (number.trim().parse().ok()?, count.trim().parse().ok()?);
        (1..=count).contains(&number).then_some(Part { number: number.into(), count: count.into() })
    };
    read().ok_or("give a part from 1/N to N/N, such as 2/4")
}
