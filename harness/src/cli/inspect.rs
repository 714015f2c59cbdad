//! `mcp-assay inspect`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::options::{self, TargetOptions};
use super::output;
use crate::Revision;
use crate::commands::inspect::request::{self, Outcome};
use crate::commands::inspect::snapshot::{FORMAT, Snapshot};
use crate::commands::inspect::{self, compare, text};
use crate::hosts::codex::result::Model;
use crate::hosts::{self, Host};
use crate::probe::Plan;
use crate::text::RunError;

#[derive(Args)]
pub(super) struct Inspect {
    /// Show what this host makes of the server: codex, claude, gemini or vscode
    #[arg(long, value_parser = hosts::find, conflicts_with_all = ["read", "compare"])]
    host: Option<&'static Host>,
    /// Call this tool once, whatever its annotations say, and accept the forms that it sends
    #[arg(long, value_name = "TOOL", group = "action")]
    call: Option<String>,
    /// The arguments of the call, as an object
    #[arg(long, value_name = "JSON", requires = "call", value_parser = object)]
    args: Option<Value>,
    /// What the model in Codex takes in [default: text,image]
    #[arg(long, value_name = "KIND", value_delimiter = ',', requires = "call", requires = "host")]
    model_input: Vec<Modality>,
    /// Read this resource
    #[arg(long, value_name = "URI", group = "action")]
    read: Option<String>,
    /// Compare with a snapshot saved from --format json, and fail if a change breaks clients
    #[arg(long, value_name = "FILE", group = "action")]
    compare: Option<PathBuf>,
    /// Speak this revision instead of the newest
    #[arg(long, value_name = "DATE")]
    revision: Option<Revision>,
    /// How long a reply may take [default: 5s, and 5m for --call and --read]
    #[arg(long, value_name = "TIME", value_parser = options::timeout)]
    timeout: Option<Duration>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    target: TargetOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Modality {
    Text,
    Image,
    Audio,
}

impl Inspect {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let adjust = |plan: Plan| Plan {
            revisions: Vec::from_iter(self.revision),
            timeout: self.timeout.unwrap_or(plan.timeout),
            ..plan
        };
        if self.call.is_some() || self.read.is_some() {
            let outcome = self.request(&adjust(self.target.clone().plan()?))?;
            self.print(&outcome, || text::outcome(&outcome))?;
            return Ok(ExitCode::from(u8::from(outcome.has_failed())));
        }
        let saved = self.compare.as_deref().map(Snapshot::load).transpose()?;
        let plans = self.target.clone().plans()?.map(adjust);
        let mut snapshot = inspect::snapshot(&plans.usable, self.host).map_err(|error| {
            let others = super::several::all_reached(&plans.unusable).err();
            RunError(others.map_or(String::new(), |others| others.0 + "\n") + &error.0)
        })?;
        snapshot.unreachable.extend(plans.unusable);
        let changes = saved.map(|saved| compare::changes(&saved, &snapshot));
        match &changes {
            Some(changes) => {
                self.print(&json!({"format": FORMAT, "changes": changes}), || {
                    text::changes(changes)
                })?;
            }
            None => self.print(&snapshot, || text::snapshot(&snapshot))?,
        }
        super::several::all_reached(&snapshot.unreachable)?;
        Ok(ExitCode::from(u8::from(changes.iter().flatten().any(|change| change.breaking))))
    }

    fn request(&self, plan: &Plan) -> Result<Outcome, RunError> {
        if let Some(prohibition) = self.call.as_ref().and_then(|tool| plan.prohibition(tool)) {
            return Err(RunError(prohibition));
        }
        let patience = self.timeout.unwrap_or(request::DEFAULT_PATIENCE);
        let arguments = self.args.clone().unwrap_or(json!({}));
        match (&self.call, self.host) {
            (None, _) => request::make(plan, "resources/read", json!({"uri": self.read}), patience),
            (Some(tool), None) => {
                let params = json!({"name": tool, "arguments": arguments});
                request::make(plan, "tools/call", params, patience)
            }
            (Some(tool), Some(host)) if host.is_codex() => {
                request::call_as_codex(plan, tool, &arguments, self.model(), patience)
            }
            (_, Some(host)) => Err(RunError(format!(
                "how {} makes a call is not known; --call takes only --host codex",
                host.name
            ))),
        }
    }

    fn model(&self) -> Model {
        let takes = |kind| self.model_input.contains(&kind);
        if self.model_input.is_empty() {
            return Model::default();
        }
        Model { images: takes(Modality::Image), audio: takes(Modality::Audio), ..Model::default() }
    }

    fn print(
        &self,
        value: &impl serde::Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<(), RunError> {
        output::print(&match self.format {
            Format::Text => text(),
            Format::Json => output::json(value),
        })
    }
}

pub(super) fn object(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(r#"give an object, such as '{"name": "value"}'"#.to_owned()),
        Err(error) => Err(format!("it is not JSON: {error}")),
    }
}
