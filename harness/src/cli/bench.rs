//! `mcp-assay bench`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, value_parser};
use serde_json::Value;

use super::options::{self, FilterOptions, RemoteOption, TargetOptions};
use super::output::Output;
use super::progress;
use crate::Revision;
use crate::commands::bench::{self, Baseline, Operation, Settings};
use crate::report::bench::{Figures, Load, MOST_IN_FLIGHT};
use crate::text::RunError;
use crate::transcript::Transcript;

const DEFAULT_CONCURRENCY: [u16; 3] = [1, 16, 256];

#[derive(Args)]
pub(super) struct Bench {
    /// Time calls of this tool instead of tools/list
    #[arg(long, value_name = "TOOL", groups = ["operation", "tool"])]
    call: Option<String>,
    /// Like --call, but answer each `input_required` and time the whole flow
    #[arg(long, value_name = "TOOL", groups = ["operation", "tool"])]
    flow: Option<String>,
    /// The tool's arguments [default: its first example in assay.toml, or ones that are found to work]
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = options::object)]
    args: Option<Value>,
    /// Time the requests of this transcript, as one operation
    #[arg(long, value_name = "FILE", group = "operation", conflicts_with = "revision")]
    transcript: Option<PathBuf>,
    /// How many operations to keep in flight; each number is measured as a stage of its own [default: 1,16,256]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u16).range(1..=i64::from(MOST_IN_FLIGHT)))]
    concurrency: Vec<u16>,
    /// Start this many operations a second instead, and count latency from when each should have started
    #[arg(long, value_name = "N", value_delimiter = ',', conflicts_with = "concurrency")]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000_000))]
    rate: Vec<u32>,
    /// How long each stage lasts
    #[arg(long, value_name = "TIME", value_parser = options::timeout, default_value = "2s")]
    time: Duration,
    /// Compare with a run saved as JSON, and fail if a figure has worsened past the threshold
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// How much worse than in the --compare file a figure may be
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value = "20%")]
    #[arg(requires = "compare")]
    threshold: f64,
    /// Use this protocol revision instead of the newest
    #[arg(long, value_name = "DATE")]
    revision: Option<Revision>,
    #[command(flatten)]
    filters: FilterOptions,
    #[command(flatten)]
    remote: RemoteOption,
    /// How long to wait for a reply [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = options::timeout)]
    timeout: Option<Duration>,
    #[command(flatten)]
    output: Output<Figures>,
    #[command(flatten)]
    target: TargetOptions,
}

impl Bench {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let mut plan = self.target.clone().plan()?;
        self.remote.permit(&plan)?;
        self.filters.apply(&mut plan);
        plan.revisions = Vec::from_iter(self.revision);
        plan.timeout = self.timeout.unwrap_or(plan.timeout);
        let saved = self.compare.as_ref().map(|path| Baseline::load(path, self.threshold));
        let baseline = saved.transpose()?;
        let loads = self.loads(baseline.as_ref());
        let settings = Settings { operation: self.operation()?, loads, time: self.time, baseline };
        let figures = progress::shown(|watch| bench::bench(&plan, &settings, watch))?;
        self.output.write(&figures, Default::default())?;
        Ok(ExitCode::from(u8::from(figures.has_failed())))
    }

    fn operation(&self) -> Result<Operation, RunError> {
        Ok(match (self.call.clone().or(self.flow.clone()), &self.transcript) {
            (Some(tool), _) => {
                Operation::Call { tool, arguments: self.args.clone(), is_flow: self.flow.is_some() }
            }
            (_, Some(path)) => {
                Operation::Transcript(path.clone(), Transcript::load(path, crate::rules::exists)?)
            }
            _ => Operation::List,
        })
    }

    /// Those asked for, or else those of the saved run, or else the usual ones.
    fn loads(&self, baseline: Option<&Baseline>) -> Vec<Load> {
        let concurrency = self.concurrency.iter().copied().map(Load::Concurrency);
        let asked = concurrency.chain(self.rate.iter().copied().map(Load::Rate)).collect();
        let choices = [asked, baseline.map(Baseline::loads).unwrap_or_default()];
        let chosen = choices.into_iter().find(|loads| !loads.is_empty());
        chosen.unwrap_or(DEFAULT_CONCURRENCY.map(Load::Concurrency).into())
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    number.filter(|it| it.is_finite() && *it >= 0.0).ok_or("give a percentage, such as 20%")
}
