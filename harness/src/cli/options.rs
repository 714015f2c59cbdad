//! The flags that commands share, and the plan that they make.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::access::AccessOptions;
use crate::Revision;
use crate::config::Config;
use crate::endpoint::PORT_PLACEHOLDER;
use crate::error::RunError;
use crate::plan::{self, Globs, Plan};
use crate::target::Target;
use crate::text::shell_word;
use crate::workspace::PLACEHOLDER;

#[derive(Args)]
#[command(next_help_heading = "Target")]
pub(super) struct TargetOptions {
    /// Test the built-in reference server
    #[arg(long, conflicts_with = "command")]
    reference: bool,
    #[command(flatten)]
    access: AccessOptions,
    /// Set a variable for the server; its value stays out of reports and transcripts
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Read this file instead of ./assay.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The command that starts the server; {workspace} in it becomes a fresh folder
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(Args)]
pub(super) struct RunOptions {
    /// Test this revision instead of the newest of each era; may be repeated
    #[arg(long, value_name = "DATE", value_delimiter = ',')]
    revision: Vec<Revision>,
    /// Run only the rules that match, such as 'tools/*'
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out the rules that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    skip: Vec<String>,
    /// Call the tools that match freely, whatever their annotations say
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    allow_tool: Vec<String>,
    /// Decides the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How long a reply may take; the first may take four times as long [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    timeout: Option<Duration>,
    /// How many server processes may be at work at once [default: the cores, from 2 to 8; with --url, 1]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Let warnings fail the run
    #[arg(long)]
    strict: bool,
    /// The folder for the transcripts of findings
    #[arg(long, value_name = "PATH", default_value = plan::DEFAULT_OUT)]
    out: PathBuf,
}

impl TargetOptions {
    /// A plan with default settings.
    pub(super) fn plan(self) -> Result<Plan, RunError> {
        let config = Config::load(self.config.as_deref())?;
        let access = self.access.access()?;
        let mut target = if self.reference {
            reference()?
        } else if !self.command.is_empty() {
            Target::from_command(self.command)
        } else if access.url.is_some() {
            Target::default()
        } else {
            config.target().ok_or(RunError(
                "no server to test: give its --url, or put its command after `--`, as in `mcp-assay check -- node server.js`".into(),
            ))?
        };
        target.shell_words.splice(..0, access.shell_words());
        target.access.overlay(access);
        for setting in self.env.iter().rev() {
            // The error leaves the text out, since it may be a secret.
            let split = setting.split_once('=').filter(|(name, _)| !name.is_empty());
            let (name, value) = split.ok_or(RunError("--env takes NAME=VALUE".into()))?;
            let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let shown = match value.contains(PLACEHOLDER) || value.contains(PORT_PLACEHOLDER) {
                true => shell_word(setting),
                false if is_name => format!("{name}=\"${name}\""),
                false => shell_word(&format!("{name}=VALUE")),
            };
            target.shell_words.insert(0, format!("--env {shown}"));
        }
        let settings = self.env.iter().filter_map(|setting| setting.split_once('='));
        target.env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok(Plan::new(target.resolved()?, config))
    }
}

impl RunOptions {
    pub(super) fn plan(self, target: TargetOptions) -> Result<Plan, RunError> {
        let matches_nothing = |glob: &&String| {
            let glob = Globs::new(&[glob]);
            !crate::rules::all().any(|rule| glob.matches(rule.id))
        };
        if let Some(glob) = self.only.iter().chain(&self.skip).find(matches_nothing) {
            return Err(RunError(format!(
                "no rule matches `{glob}`; `mcp-assay rules` lists them"
            )));
        }
        let defaults = target.plan()?;
        Ok(Plan {
            seed: self.seed,
            revisions: self.revision,
            only: Globs::new(&self.only),
            skip: Globs::new(&self.skip),
            allowed_tools: Globs::new(&self.allow_tool),
            timeout: self.timeout.unwrap_or(defaults.timeout),
            jobs: self.jobs.map_or(defaults.jobs, NonZeroUsize::get),
            strict: self.strict,
            out: self.out,
            ..defaults
        })
    }
}

fn reference() -> Result<Target, RunError> {
    let program = std::env::current_exe()
        .map_err(|cause| RunError(format!("cannot find the mcp-assay program itself: {cause}")))?;
    let command = [&program.to_string_lossy(), super::REFERENCE_SERVER, "--root", PLACEHOLDER];
    Ok(Target {
        command: command.map(str::to_owned).into(),
        shell_words: vec!["--reference".to_owned()],
        ..Target::default()
    })
}

fn timeout(text: &str) -> Result<Duration, String> {
    let range = Duration::from_millis(1)..=Duration::from_secs(3600);
    let timeout = humantime::parse_duration(text).ok().filter(|timeout| range.contains(timeout));
    timeout.ok_or("give a time from 1ms to 1h with its unit, such as 10s".to_owned())
}
