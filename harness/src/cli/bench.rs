//! `mcp-assay bench`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use serde_json::Value;

use super::options::{self, TargetOptions};
use super::{inspect, output, progress};
use crate::Revision;
use crate::commands::bench::{self, Baseline, Figures, MOST_IN_FLIGHT, Operation, Pace, Settings};
use crate::probe::{Globs, Plan};
use crate::text::RunError;
use crate::transcript::Transcript;

const USUAL_SWEEP: [u16; 3] = [1, 16, 256];

#[derive(Args)]
pub(super) struct Bench {
    /// Time calls of this tool instead of tools/list
    #[arg(long, value_name = "TOOL", groups = ["operation", "tool"])]
    call: Option<String>,
    /// Like --call, but answer each `input_required` and time the whole flow
    #[arg(long, value_name = "TOOL", groups = ["operation", "tool"])]
    flow: Option<String>,
    /// The tool's arguments [default: its first example in assay.toml, or the plainest valid ones]
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = inspect::object)]
    args: Option<Value>,
    /// Time the requests of this transcript, as one operation
    #[arg(long, value_name = "FILE", group = "operation", conflicts_with = "revision")]
    transcript: Option<PathBuf>,
    /// How many operations to keep in flight, one stage for each [default: 1,16,256]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u16).range(1..=i64::from(MOST_IN_FLIGHT)))]
    concurrency: Vec<u16>,
    /// Begin this many a second instead, and count latency from when each was due
    #[arg(long, value_name = "N", value_delimiter = ',', conflicts_with = "concurrency")]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000_000))]
    rate: Vec<u32>,
    /// How long each stage lasts
    #[arg(long, value_name = "TIME", value_parser = options::timeout, default_value = "2s")]
    time: Duration,
    /// Compare with a run saved as JSON, and fail if a figure has worsened past the threshold
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// By how much a figure may worsen
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value = "20%")]
    #[arg(requires = "compare")]
    threshold: f64,
    /// Speak this revision instead of the newest
    #[arg(long, value_name = "DATE")]
    revision: Option<Revision>,
    /// Leave out the rules that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    skip: Vec<String>,
    /// Call the tools that match freely, whatever their annotations say
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    allow_tool: Vec<String>,
    /// Permit a URL beyond this machine; use it only on a server that is yours to load
    #[arg(long)]
    allow_remote: bool,
    /// How long a reply may take [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = options::timeout)]
    timeout: Option<Duration>,
    /// The form of the report on stdout
    #[arg(long, value_enum, default_value_t = Format::Text, help_heading = "Report")]
    format: Format,
    /// Also write the report to a file, as in json=bench.json; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", help_heading = "Report")]
    #[arg(value_parser = output::format_and_file::<Format>)]
    report: Vec<(Format, PathBuf)>,
    #[command(flatten)]
    target: TargetOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Html,
}

impl Bench {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let defaults = self.target.clone().plan()?;
        if !defaults.target.is_loopback() && !self.allow_remote {
            return Err(RunError("the URL is not on this machine; pass --allow-remote if the server is yours to load".into()));
        }
        let plan = Plan {
            revisions: Vec::from_iter(self.revision),
            skip: Globs::new(&self.skip),
            allowed_tools: Globs::new(&self.allow_tool),
            timeout: self.timeout.unwrap_or(defaults.timeout),
            ..defaults
        };
        let saved = self.compare.as_ref().map(|path| Baseline::load(path, self.threshold));
        let baseline = saved.transpose()?;
        let paces = self.paces(baseline.as_ref());
        let settings = Settings { operation: self.operation()?, paces, time: self.time, baseline };
        let figures = progress::shown(|watch| bench::bench(&plan, &settings, watch))?;
        output::print(&self.format.render(&figures))?;
        for (format, path) in &self.report {
            output::save(path, &format.render(&figures))?;
        }
        Ok(ExitCode::from(u8::from(figures.has_failed())))
    }

    fn operation(&self) -> Result<Operation, RunError> {
        Ok(match (self.call.clone().or(self.flow.clone()), &self.transcript) {
            (Some(tool), _) => {
                Operation::Call { tool, arguments: self.args.clone(), whole: self.flow.is_some() }
            }
            (_, Some(path)) => Operation::Transcript(path.clone(), Transcript::load(path)?),
            _ => Operation::List,
        })
    }

    /// Those asked for, or else those of the saved run, or else the usual ones.
    fn paces(&self, baseline: Option<&Baseline>) -> Vec<Pace> {
        let concurrency = self.concurrency.iter().copied().map(Pace::Concurrency);
        let asked = concurrency.chain(self.rate.iter().copied().map(Pace::Rate)).collect();
        let choices = [asked, baseline.map(Baseline::paces).unwrap_or_default()];
        let chosen = choices.into_iter().find(|paces| !paces.is_empty());
        chosen.unwrap_or(USUAL_SWEEP.map(Pace::Concurrency).into())
    }
}

impl Format {
    pub(super) fn render(self, figures: &Figures) -> String {
        match self {
            Self::Text => bench::text::render(figures),
            Self::Json => output::json(figures),
            Self::Html => bench::html::render(figures),
        }
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    number.filter(|it| it.is_finite() && *it >= 0.0).ok_or("give a percentage, such as 20%")
}
