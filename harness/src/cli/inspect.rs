//! `mcp-assay inspect`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::options::{self, TargetOptions, all_reached};
use super::output;
use crate::Revision;
use crate::commands::inspect::{self, compare, request};
use crate::commands::saved;
use crate::hosts::codex::result::Model;
use crate::hosts::{self, Host};
use crate::probe::Plan;
use crate::report::inspect::{Exchange, FORMAT, Inspection};
use crate::report::render::{Format, Render};
use crate::text::RunError;

#[derive(Args)]
pub(super) struct Inspect {
    /// Show how this host would present the server to its model: codex, claude, gemini or vscode
    #[arg(long, value_parser = hosts::find, conflicts_with_all = ["read", "compare"])]
    host: Option<&'static Host>,
    /// Call this tool once, even if it is not read-only, and fill in any form that it asks for
    #[arg(long, value_name = "TOOL", group = "action")]
    call: Option<String>,
    /// The arguments of the call, as an object
    #[arg(long, value_name = "JSON", requires = "call", value_parser = options::object)]
    args: Option<Value>,
    /// The kinds of content that the model in Codex accepts [default: text,image]
    #[arg(long, value_name = "KIND", value_delimiter = ',', requires = "call", requires = "host")]
    model_input: Vec<Modality>,
    /// Read this resource
    #[arg(long, value_name = "URI", group = "action")]
    read: Option<String>,
    /// Compare with a snapshot saved from --format json, and fail if a change breaks clients
    #[arg(long, value_name = "FILE", group = "action")]
    compare: Option<PathBuf>,
    /// Use this protocol revision instead of the newest
    #[arg(long, value_name = "DATE")]
    revision: Option<Revision>,
    /// How long to wait for a reply [default: 5s, and 5m for --call and --read]
    #[arg(long, value_name = "TIME", value_parser = options::timeout)]
    timeout: Option<Duration>,
    /// The format of the output
    #[arg(long, default_value = "text", value_parser = output::format_among(Inspection::FORMATS))]
    format: Format,
    #[command(flatten)]
    target: TargetOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Modality {
    Text,
    Image,
    Audio,
}

impl Inspect {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let saved = self
            .compare
            .as_deref()
            .map(|path| saved::load(path, FORMAT, "a snapshot from `inspect --format json`"));
        let saved = saved.transpose()?;
        let mut plans = self.target.clone().plans()?;
        for plan in &mut plans.usable {
            plan.revisions = Vec::from_iter(self.revision);
            plan.timeout = self.timeout.unwrap_or(plan.timeout);
        }
        if self.call.is_some() || self.read.is_some() {
            return self.print(&Inspection::Exchange(self.request(&plans.only()?)?.into()));
        }
        let mut snapshot = inspect::snapshot(&plans.usable, self.host).map_err(|error| {
            let others = all_reached(&plans.unusable).err();
            RunError::Several(others.into_iter().chain([error]).collect())
        })?;
        snapshot.unreachable.extend(plans.unusable);
        let reached = all_reached(&snapshot.unreachable);
        let status = self.print(&match saved.map(|saved| compare::changes(&saved, &snapshot)) {
            Some(changes) => Inspection::Comparison { changes, format: FORMAT },
            None => Inspection::Snapshot(snapshot),
        })?;
        reached.map(|()| status)
    }

    fn request(&self, plan: &Plan) -> Result<Exchange, RunError> {
        if let Some(prohibition) = self.call.as_ref().and_then(|tool| plan.prohibition(tool)) {
            return Err(RunError::CallForbidden(prohibition));
        }
        let timeout = self.timeout.unwrap_or(request::DEFAULT_TIMEOUT);
        let arguments = self.args.clone().unwrap_or(json!({}));
        match (&self.call, self.host) {
            (None, _) => request::make(plan, "resources/read", json!({"uri": self.read}), timeout),
            (Some(tool), None) => {
                let params = json!({"name": tool, "arguments": arguments});
                request::make(plan, "tools/call", params, timeout)
            }
            (Some(tool), Some(host)) if host.is_codex() => {
                request::call_as_codex(plan, tool, &arguments, self.model(), timeout)
            }
            (_, Some(host)) => Err(RunError::UnmodelledHost(host.name)),
        }
    }

    fn model(&self) -> Model {
        let takes = |kind| self.model_input.contains(&kind);
        if self.model_input.is_empty() {
            return Model::default();
        }
        Model { images: takes(Modality::Image), audio: takes(Modality::Audio), ..Model::default() }
    }

    fn print(&self, inspection: &Inspection) -> Result<ExitCode, RunError> {
        output::print(&inspection.render(self.format, Default::default()))?;
        Ok(ExitCode::from(u8::from(inspection.has_failed())))
    }
}
