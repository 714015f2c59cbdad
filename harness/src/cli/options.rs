//! The flags that commands share, and the plan that they make.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde_json::Value;

use super::access::AccessOptions;
use crate::Revision;
use crate::commands::servers_file;
use crate::connect::allowance::Allowance;
use crate::connect::endpoint::Access;
use crate::connect::target::Target;
use crate::connect::workspace::UserSamples;
use crate::probe::config::Config;
use crate::probe::{self, Globs, Plan};
use crate::rules::{self, OBSERVERS, Rule};
use crate::text::RunError;
use crate::text::placeholder::WORKSPACE;
use crate::text::secrets::env_flag;

/// The hidden first argument with which the program runs as the reference server.
pub(super) const REFERENCE_SERVER: &str = "reference-server";

#[derive(Args, Clone)]
#[command(next_help_heading = "Target")]
pub(super) struct TargetOptions {
    /// Test the built-in reference server
    #[arg(long, conflicts_with = "command")]
    reference: bool,
    /// Test the servers in a host's configuration: Codex's config.toml, .mcp.json, or the file of
    /// Claude Desktop, VS Code, Gemini CLI or Zed
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "reference", "url"])]
    servers: Option<PathBuf>,
    /// Test only the server of this name in the --servers file
    #[arg(long, requires = "servers")]
    name: Option<String>,
    #[command(flatten)]
    access: AccessOptions,
    /// Set an environment variable for the server; a secret value stays out of reports and transcripts
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Copy the sample files in this folder into each workspace, and offer them to the tools
    #[arg(long, value_name = "DIR")]
    workspace_from: Option<PathBuf>,
    /// Read this file instead of ./assay.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The command that starts the server; {workspace} in it becomes a new temporary folder
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Whether `--env` has a use beside a URL: to fill in the placeholders of transcripts.
    #[arg(skip)]
    pub(super) plays_transcripts: bool,
}

#[derive(Args)]
pub(super) struct RunOptions {
    /// Test this protocol revision; may be repeated [default: the newest with the `initialize` handshake, and the newest without]
    #[arg(long, value_name = "DATE", value_delimiter = ',')]
    revision: Vec<Revision>,
    /// Run only the rules that match, such as 'tools/*'
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    filters: FilterOptions,
    /// Run the server outside the sandbox, and so call only tools that are read-only or allowed
    #[arg(long, conflicts_with = "sandbox_allow")]
    no_sandbox: bool,
    /// Let the server in the sandbox write to this folder, or connect to this HOST:PORT; may be repeated
    #[arg(long, value_name = "FOLDER|HOST:PORT")]
    sandbox_allow: Vec<String>,
    /// Load no agent into a Node or Python server, and so report no coverage and fewer lines
    #[arg(long)]
    no_agent: bool,
    /// The seed for generated inputs; the same seed gives the same inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How long to wait for a reply; the first after a start gets four times as long [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    timeout: Option<Duration>,
    /// How many server processes may run at once [default: the number of cores, from 2 to 8; with --url or in fuzz, 1]
    #[arg(long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// Let warnings fail the run
    #[arg(long)]
    strict: bool,
    /// Keep findings from failing the run if a minimal server on the same SDK has them too
    #[arg(long)]
    ignore_sdk: bool,
    /// The folder in which the transcript of each finding is saved
    #[arg(long, value_name = "PATH", default_value = probe::DEFAULT_OUT)]
    out: PathBuf,
}

#[derive(Args)]
pub(super) struct FilterOptions {
    /// Leave out the rules that match this pattern
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    skip: Vec<String>,
    /// Let the tools that match reach the real world: they are called without limit, outside the sandbox
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    allow_tool: Vec<String>,
}

#[derive(Args)]
pub(super) struct RemoteOption {
    /// Allow a URL that is not on this machine; use it only on a server that is yours to put under load
    #[arg(long)]
    allow_remote: bool,
}

/// The servers that the flags name.
pub(super) struct Plans {
    pub usable: Vec<Plan>,
    /// By name, what is wrong with each entry of a host's configuration that has no plan.
    pub unusable: BTreeMap<String, String>,
}

impl Plans {
    /// The plan of a command that takes one server.
    pub(super) fn only(mut self) -> Result<Plan, RunError> {
        if self.usable.len() == 1 && self.unusable.is_empty() {
            return Ok(self.usable.remove(0));
        }
        let names = self.usable.into_iter().filter_map(|plan| plan.target.name);
        let names: Vec<_> = names.chain(self.unusable.into_keys()).collect();
        Err(RunError::SeveralServers(names))
    }
}

impl TargetOptions {
    /// A plan with default settings, for a command that takes one server.
    pub(super) fn plan(self) -> Result<Plan, RunError> {
        self.plans()?.only()
    }

    /// A plan for each server. Only `--servers` can name several.
    pub(super) fn plans(self) -> Result<Plans, RunError> {
        let config = Config::load(self.config.as_deref())?;
        let access = self.access.clone().access()?;
        let mut unusable = BTreeMap::new();
        let targets = if let Some(path) = &self.servers {
            let given = BTreeMap::from_iter(self.settings()?);
            let variable =
                |name: &str| given.get(name).cloned().or_else(|| std::env::var(name).ok());
            let mut targets = Vec::new();
            for server in servers_file::load(path, self.name.as_deref(), &variable)? {
                match server.target {
                    Ok(target) => targets.push(target),
                    Err(cause) => _ = unusable.insert(server.name, cause),
                }
            }
            targets
        } else if self.reference {
            vec![reference()?]
        } else if !self.command.is_empty() {
            vec![Target::from_command(self.command.clone())]
        } else if access.url.is_some() {
            vec![Target::default()]
        } else if let Some(path) = &config.path
            && config.target().is_none_or(|it| !it.starts_server() && it.access.url.is_none())
        {
            let cause = r#"[server] needs a `url`, or a `command` such as ["node", "server.js"]"#;
            return Err(RunError::at(path, cause));
        } else {
            vec![config.target().ok_or(RunError::Usage("no server to test: run `mcp-assay init` in its project, give its --url, or put its command after `--`, as in `mcp-assay check -- node server.js`"))?]
        };
        let is_alone = targets.len() + unusable.len() == 1;
        if !is_alone && !access.shell_words().is_empty() {
            return Err(RunError::Usage(
                "a header or a token is for one server, and the file lists several; choose one with --name",
            ));
        }
        let samples = config.samples(self.workspace_from.as_deref())?;
        let mut usable = Vec::new();
        for mut target in targets {
            target.samples = Arc::clone(&samples);
            let name = target.name.clone().unwrap_or_default();
            match self.complete(target, access.clone(), is_alone) {
                Ok(target) => usable.push(Plan::new(target, config.clone(), OBSERVERS)),
                Err(error) if is_alone => return Err(error),
                Err(error) => _ = unusable.insert(name, error.to_string()),
            }
        }
        if usable.is_empty() {
            all_reached(&unusable)?;
        }
        Ok(Plans { usable, unusable })
    }

    /// The server at the URL or with the command in `text`, reached as the flags reach `beside`.
    pub(super) fn other(&self, text: &str, beside: &Target) -> Result<Target, RunError> {
        let mut access = self.access.clone().access()?;
        let mut target = Target::default();
        if ["http://", "https://"].iter().any(|scheme| text.trim().starts_with(scheme)) {
            access.url = Some(text.trim().to_owned());
        } else {
            let words = shlex::split(text).filter(|words| !words.is_empty());
            let cause =
                "--old takes a URL, or a command with balanced quotes such as 'node old.js'";
            target = Target::from_command(words.ok_or(RunError::Usage(cause))?);
            target.env.clone_from(&beside.env);
            // A server that is started at a URL has a build that is started there too.
            access = if beside.starts_server() { beside.access.clone() } else { Access::default() };
        }
        target.samples = Arc::clone(&beside.samples);
        target.tool_filters.clone_from(&beside.tool_filters);
        self.complete(target, access, true)
    }

    /// The name and value of each `--env`.
    fn settings(&self) -> Result<Vec<(String, String)>, RunError> {
        let split = self.env.iter().map(|it| it.split_once('=').filter(|it| !it.0.is_empty()));
        let owned = split.map(|it| it.map(|(name, value)| (name.to_owned(), value.to_owned())));
        // The error leaves the text out, since it may be a secret.
        owned.collect::<Option<_>>().ok_or(RunError::Usage("--env takes NAME=VALUE"))
    }

    /// Adds what the flags say to the target.
    fn complete(
        &self,
        mut target: Target,
        access: Access,
        is_alone: bool,
    ) -> Result<Target, RunError> {
        target.shell_words.splice(..0, access.shell_words());
        target.shell_words.splice(..0, self.workspace_from.as_deref().map(UserSamples::flag));
        target.access.overlay(access);
        let settings = self.settings()?;
        target.shell_words.splice(..0, settings.iter().map(|(name, value)| env_flag(name, value)));
        // For a URL or several servers, they only fill in a host's variables or a transcript's.
        let fills_in = self.servers.is_some() || self.plays_transcripts;
        if target.starts_server() && is_alone || !fills_in {
            target.env.extend(settings);
        } else {
            target.substituted.extend(settings);
        }
        target.resolved()
    }
}

impl RunOptions {
    pub(super) fn plans(self, target: TargetOptions) -> Result<Plans, RunError> {
        for glob in self.only.iter().chain(&self.filters.skip) {
            rules_matching(&[glob])?;
        }
        if let Some(file) = self.out.ancestors().find(|path| path.is_file()) {
            return Err(RunError::at(file, "this is a file, and --out takes a folder"));
        }
        let allowances = self.sandbox_allow.iter().map(|it| Allowance::read(it, Path::new("")));
        let allowances = allowances.collect::<Result<Vec<_>, _>>()?;
        let mut plans = target.plans()?;
        for plan in &mut plans.usable {
            self.filters.apply(plan);
            (plan.no_sandbox, plan.sandbox_allow) = (self.no_sandbox, allowances.clone());
            plan.target.refuses_agent = self.no_agent;
            plan.seed = self.seed;
            plan.revisions.clone_from(&self.revision);
            plan.only = Globs::new(&self.only);
            plan.timeout = self.timeout.unwrap_or(plan.timeout);
            if let Some(jobs) = self.jobs {
                (plan.jobs, plan.overlaps_waits) = (jobs.get(), false);
            }
            plan.strict = self.strict;
            plan.ignores_sdk = self.ignore_sdk;
            plan.out.clone_from(&self.out);
        }
        Ok(plans)
    }
}

impl FilterOptions {
    pub(super) fn apply(&self, plan: &mut Plan) {
        (plan.skip, plan.allowed_tools) = (Globs::new(&self.skip), Globs::new(&self.allow_tool));
    }
}

impl RemoteOption {
    pub(super) fn permit(&self, plan: &Plan) -> Result<(), RunError> {
        let refusal = "the URL is not on this machine; pass --allow-remote if the server is yours to put under load";
        if self.allow_remote || plan.target.is_loopback() {
            Ok(())
        } else {
            Err(RunError::Usage(refusal))
        }
    }
}

/// Fails with the cause for each server, by name, that was not reached.
pub(super) fn all_reached(unreached: &BTreeMap<String, String>) -> Result<(), RunError> {
    let causes = unreached.clone().into_iter().map(|(name, why)| RunError::Unreached { name, why });
    if unreached.is_empty() { Ok(()) } else { Err(RunError::Several(causes.collect())) }
}

/// The rules that match any of the globs. If there is none, the error names the first glob.
pub(super) fn rules_matching(globs: &[&str]) -> Result<Vec<&'static Rule>, RunError> {
    let matcher = Globs::new(globs);
    let found: Vec<_> = rules::all().filter(|rule| matcher.matches(rule.id)).collect();
    if found.is_empty() {
        return Err(RunError::NoSuchRule(globs[0].to_owned()));
    }
    Ok(found)
}

fn reference() -> Result<Target, RunError> {
    let program = std::env::current_exe()
        .map_err(|cause| RunError::cannot("find the mcp-assay program itself", cause))?;
    let command = [&program.to_string_lossy(), REFERENCE_SERVER, "--root", WORKSPACE];
    Ok(Target {
        command: command.map(str::to_owned).into(),
        shell_words: vec!["--reference".to_owned()],
        ..Target::default()
    })
}

pub(super) fn timeout(text: &str) -> Result<Duration, String> {
    let range = Duration::from_millis(1)..=Duration::from_secs(3600);
    let timeout = humantime::parse_duration(text).ok().filter(|timeout| range.contains(timeout));
    timeout.ok_or("give a time from 1ms to 1h with its unit, such as 10s".to_owned())
}

pub(super) fn object(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(r#"give an object, such as '{"name": "value"}'"#.to_owned()),
        Err(error) => Err(format!("it is not JSON: {error}")),
    }
}
