//! `Suite`, and the methods that say what it tests.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Revision;
use crate::connect::allowance::Allowance;
use crate::connect::target::Target;
use crate::connect::workspace::UserSamples;
use crate::probe::config::Config;
use crate::probe::{Globs, Plan};
use crate::rules::OBSERVERS;
use crate::text::RunError;
use crate::text::secrets::env_flag;

/// One test for each rule and each transcript, against a server that any command starts.
///
/// Put it in the `main` of a test target with `harness = false`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     mcp_assay::Suite::new(["node", "server.js"]).transcripts("tests/transcripts").run()
/// }
/// ```
///
/// Settings come from `assay.toml`, and known failures from `assay-known.toml`, in the package's
/// folder. A rule that does not apply or could not be tested shows as ignored, with the reason.
///
/// The tests share one run. Under nextest, that run is made while the tests are listed.
#[derive(Clone)]
#[must_use]
pub struct Suite {
    pub(super) plan: Plan,
    config: Option<PathBuf>,
    samples: Option<PathBuf>,
    pub(super) folders: Vec<PathBuf>,
    skipped: Vec<String>,
    allowed: Vec<String>,
    sandbox_allow: Vec<String>,
}

/// Leaves out the settings, which may hold secrets.
impl std::fmt::Debug for Suite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Suite").finish_non_exhaustive()
    }
}

impl Suite {
    /// `command` is the program and its arguments. `{workspace}` in it becomes a fresh folder.
    pub fn new(command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        crate::commands::never_hide_names();
        let words = command.into_iter().map(|word| word.as_ref().to_string_lossy().into_owned());
        let plan = Plan::new(Target::from_command(words.collect()), Config::default(), OBSERVERS);
        Self {
            plan,
            config: None,
            samples: None,
            folders: Vec::new(),
            skipped: Vec::new(),
            allowed: Vec::new(),
            sandbox_allow: Vec::new(),
        }
    }

    /// Tests a server that is already running at this URL.
    pub fn at(url: impl Into<String>) -> Self {
        let mut suite = Self::new([""; 0]).url(url);
        suite.plan.target.shell_words.clear();
        suite
    }

    /// Takes the command from an environment variable, split as a shell would. `None` if it is unset.
    pub fn from_env(variable: &str) -> Option<Self> {
        let line = std::env::var(variable).ok()?;
        // A line that cannot be split is named in the error of every test, as a program not found.
        Some(Self::new(shlex::split(&line).unwrap_or(vec![line])))
    }

    /// Adds a test for every `.assay` file in this folder and below.
    pub fn transcripts(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// Sets a variable for the server. A secret value stays out of reports and transcripts.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.plan.target.env.push((name.into(), value.into()));
        self
    }

    /// Reaches the server over HTTP once the command has started it. `{port}` here, in the command
    /// and in variables becomes a free port.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.plan.target.access.url = Some(url.into());
        self
    }

    /// Runs the server in this folder, which is then the place for a finding's replay command.
    pub fn current_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.plan.target.cwd = Some(folder.into());
        self
    }

    /// Copies the sample files in this folder into each workspace, and offers them to the tools.
    pub fn workspace_from(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        // A finding's replay command may be run from another folder.
        self.samples = Some(std::path::absolute(&folder).unwrap_or(folder));
        self
    }

    /// Reads this file instead of `assay.toml`.
    pub fn config(mut self, path: impl Into<PathBuf>) -> Self {
        self.config = Some(path.into());
        self
    }

    /// Runs the server outside the sandbox, and so calls only tools that are read-only or allowed.
    pub fn no_sandbox(mut self) -> Self {
        self.plan.no_sandbox = true;
        self
    }

    /// Loads no agent into a Node or Python server, and so shows fewer of the lines that threw.
    pub fn no_agent(mut self) -> Self {
        self.plan.target.refuses_agent = true;
        self
    }

    /// Lets the server in the sandbox write to this folder, or connect to this `HOST:PORT`.
    pub fn sandbox_allow(mut self, place: impl AsRef<OsStr>) -> Self {
        self.sandbox_allow.push(place.as_ref().to_string_lossy().into_owned());
        self
    }

    /// Lets the tools that match reach the real world: they are called freely, outside the sandbox.
    pub fn allow_tool(mut self, glob: impl Into<String>) -> Self {
        self.allowed.push(glob.into());
        self
    }

    /// Leaves out the rules that match, such as `logging/*`.
    pub fn skip(mut self, glob: impl Into<String>) -> Self {
        self.skipped.push(glob.into());
        self
    }

    /// Tests this revision instead of the newest of each era. May be repeated.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.plan.revisions.push(revision);
        self
    }

    /// Decides the generated inputs.
    pub fn seed(mut self, seed: u64) -> Self {
        self.plan.seed = seed;
        self
    }

    /// How long a reply may take. The first may take four times as long.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.plan.timeout = timeout;
        self
    }

    /// Lets warnings fail their tests.
    pub fn strict(mut self) -> Self {
        self.plan.strict = true;
        self
    }

    /// Keeps findings from failing their tests if a minimal server on the same SDK has them too.
    pub fn ignore_sdk(mut self) -> Self {
        self.plan.ignores_sdk = true;
        self
    }

    /// Saves the transcripts of findings in this folder instead of `assay-findings`.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.plan.out = folder.into();
        self
    }

    /// The settings, joined with those of `assay.toml`.
    pub(super) fn plan(&self) -> Result<Plan, RunError> {
        let mut target = self.plan.target.clone().resolved()?;
        target.shell_words.splice(..0, target.access.shell_words());
        target
            .shell_words
            .splice(..0, target.env.iter().map(|(name, value)| env_flag(name, value)));
        let config = Config::load(self.config.as_deref())?;
        target.samples = config.samples(self.samples.as_deref())?;
        target.shell_words.splice(..0, self.samples.as_deref().map(UserSamples::flag));
        let allowances = self.sandbox_allow.iter().map(|it| Allowance::read(it, Path::new("")));
        Ok(Plan {
            sandbox_allow: allowances.collect::<Result<_, _>>()?,
            // It has no method for the jobs, with which to tell the suspects of a death apart.
            overlaps_waits: false,
            jobs: Plan::new(target.clone(), Config::default(), OBSERVERS).jobs,
            target,
            config,
            skip: Globs::new(&self.skipped),
            allowed_tools: Globs::new(&self.allowed),
            ..self.plan.clone()
        })
    }
}
