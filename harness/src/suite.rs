//! Runs the harness as named tests under `cargo test` or nextest.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::commands::{check, replay};
use crate::connect::allowance::Allowance;
use crate::connect::oauth::TokenCommand;
use crate::connect::reaper;
use crate::connect::target::Target;
use crate::connect::workspace::UserSamples;
use crate::probe::config::Config;
use crate::probe::{Globs, Plan};
use crate::report::known::{FoundBy, Known};
use crate::report::{Outcome, Report, RuleResult, plain_finding};
use crate::rules::OBSERVERS;
use crate::text::secrets::env_flag;
use crate::text::{RunError, printable_lines};
use crate::{Revision, rules, transcript};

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
/// Settings come from `assay.toml`, and known failures from `assay-known.toml`, in the package's folder. A rule that does not
/// apply or could not be tested shows as ignored, with the reason.
#[derive(Clone)]
#[must_use]
pub struct Suite {
    plan: Plan,
    config: Option<PathBuf>,
    samples: Option<PathBuf>,
    folders: Vec<PathBuf>,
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

    /// Sets a variable for the server. Its value stays out of reports and transcripts.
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

    /// Sends this header. Its value stays out of reports and transcripts.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.plan.target.access.first.headers.push((name.into(), value.into()));
        self
    }

    /// Sends the bearer token that this environment variable holds.
    pub fn token_env(mut self, variable: impl Into<String>) -> Self {
        self.plan.target.access.first.token_env = Some(variable.into());
        self
    }

    /// Sends the bearer token that this shell command prints, and runs it again when that is refused.
    pub fn token_command(mut self, line: impl Into<String>) -> Self {
        self.plan.target.access.first.token_command = Some(TokenCommand::new(line.into()));
        self
    }

    /// Gets tokens as the OAuth client `id`, whose secret this environment variable holds.
    pub fn client_secret_env(mut self, id: impl Into<String>, variable: impl Into<String>) -> Self {
        let login = &mut self.plan.target.access.first;
        (login.client_id, login.client_secret_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Gets tokens as the OAuth client `id`, whose private key this environment variable holds.
    pub fn client_key_env(mut self, id: impl Into<String>, variable: impl Into<String>) -> Self {
        let login = &mut self.plan.target.access.first;
        (login.client_id, login.client_key_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Has a client ask for this scope instead of those that the server names. May be repeated.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.plan.target.access.scopes.push(scope.into());
        self
    }

    /// Names the issuer of the authorization server to which a client belongs.
    pub fn auth_server(mut self, issuer: impl Into<String>) -> Self {
        self.plan.target.access.auth_server = Some(issuer.into());
        self
    }

    /// Like [`Self::header`], for a second user, who must not get at the first one's state.
    pub fn second_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.plan.target.access.second.headers.push((name.into(), value.into()));
        self
    }

    /// Like [`Self::token_env`], for that second user.
    pub fn second_token_env(mut self, variable: impl Into<String>) -> Self {
        self.plan.target.access.second.token_env = Some(variable.into());
        self
    }

    /// Like [`Self::token_command`], for that second user.
    pub fn second_token_command(mut self, line: impl Into<String>) -> Self {
        self.plan.target.access.second.token_command = Some(TokenCommand::new(line.into()));
        self
    }

    /// Like [`Self::client_secret_env`], for that second user.
    pub fn second_client_secret_env(
        mut self,
        id: impl Into<String>,
        variable: impl Into<String>,
    ) -> Self {
        let login = &mut self.plan.target.access.second;
        (login.client_id, login.client_secret_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Like [`Self::client_key_env`], for that second user.
    pub fn second_client_key_env(
        mut self,
        id: impl Into<String>,
        variable: impl Into<String>,
    ) -> Self {
        let login = &mut self.plan.target.access.second;
        (login.client_id, login.client_key_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Trusts the certificates in this PEM file instead of the system's.
    pub fn ca(mut self, file: impl Into<PathBuf>) -> Self {
        self.plan.target.access.ca = Some(file.into());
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

    /// Runs the tests that the command line selects, as the standard test harness would.
    pub fn run(self) -> ExitCode {
        let arguments = Arguments::from_args();
        reaper::watch_for_interrupt();
        match self.trials(&arguments) {
            Ok(trials) => libtest_mimic::run(&arguments, trials).exit_code(),
            Err(error) => {
                eprintln!("error: {}", printable_lines(&error.to_string()));
                ExitCode::from(2)
            }
        }
    }

    fn trials(self, arguments: &Arguments) -> Result<Vec<Trial>, RunError> {
        let mut target = self.plan.target.clone().resolved()?;
        target.shell_words.splice(..0, target.access.shell_words());
        target
            .shell_words
            .splice(..0, target.env.iter().map(|(name, value)| env_flag(name, value)));
        let config = Config::load(self.config.as_deref())?;
        target.samples = config.samples(self.samples.as_deref())?;
        target.shell_words.splice(..0, self.samples.as_deref().map(UserSamples::flag));
        let allowances = self.sandbox_allow.iter().map(|it| Allowance::read(it, Path::new("")));
        let mut plan = Plan {
            sandbox_allow: allowances.collect::<Result<_, _>>()?,
            jobs: Plan::new(target.clone(), Config::default(), OBSERVERS).jobs,
            target,
            config,
            skip: Globs::new(&self.skipped),
            allowed_tools: Globs::new(&self.allowed),
            ..self.plan
        };
        let is_run = |name: &str| !arguments.is_filtered_out(&Trial::test(name, || Ok(())));
        let rules: Vec<&str> =
            rules::checked().filter(|rule| plan.selects(rule)).map(|rule| rule.id).collect();
        let mut files = Vec::new();
        for folder in &self.folders {
            let found = transcript::find(std::slice::from_ref(folder))?;
            files.extend(found.into_iter().map(|path| (transcript_name(folder, &path), path)));
        }

        // All the tests of one process share one check and one replay, of just what they need.
        let to_play: Vec<_> =
            files.iter().filter(|(name, _)| is_run(name)).map(|(_, path)| path.clone()).collect();
        let replay_plan = plan.clone();
        let plays_all = to_play.len() == files.len();
        let replayed = SharedRun::new(move || {
            let report = replay::replay(&replay_plan, &to_play, &|_| {})?;
            // Under a filter, as in each process of nextest, the other files may yet be played.
            match replay::nothing_played(&report).filter(|_| plays_all) {
                Some(_) => report.verdict(false).map(|_| report),
                None => Ok(report),
            }
        });
        let (strict, known) = (plan.strict, Known::load(None, false, FoundBy::Check)?);
        plan.only = Globs::new(&rules.iter().filter(|id| is_run(id)).collect::<Vec<_>>());
        let checked = SharedRun::new(move || {
            let mut report = check::check(&plan, &|_| {})?;
            known.apply(&mut report);
            report.verdict(strict).map(|_| report)
        });

        let of_rules = rules.into_iter().map(|id| {
            checked.trial(
                id,
                move |result| result.rule == id,
                move |results| conclude(results, strict),
            )
        });
        let of_files = files.into_iter().map(|(name, path)| {
            let own = move |result: &RuleResult| result.transcript.as_ref() == Some(&path);
            replayed.trial(&name, own, move |results| {
                let unproven = results.iter().find_map(|result| replay::unproven(result));
                unproven.map_or_else(
                    || conclude(results, strict),
                    |why| Err(crate::text::printable(&why).into()),
                )
            })
        });
        Ok(of_rules.chain(of_files).collect())
    }
}

fn transcript_name(folder: &Path, path: &Path) -> String {
    let within = path.strip_prefix(folder.parent().unwrap_or(folder)).unwrap_or(path);
    within.with_extension("").to_string_lossy().replace('\\', "/")
}

type Ran = Result<Report, RunError>;
type Run = Box<dyn FnOnce() -> Ran + Send>;

/// A run that the first test to need it makes.
struct SharedRun(Arc<LazyLock<Ran, Run>>);

impl SharedRun {
    fn new(run: impl FnOnce() -> Ran + Send + 'static) -> Self {
        // Two runs at once would share the server at a URL, or start one that cannot run twice.
        static TURN: Mutex<()> = Mutex::new(());
        Self(Arc::new(LazyLock::new(Box::new(|| {
            let _turn = TURN.lock();
            run()
        }))))
    }

    fn trial(
        &self,
        name: &str,
        own: impl Fn(&RuleResult) -> bool + Send + 'static,
        conclude: impl Fn(&[&RuleResult]) -> Result<Completion, Failed> + Send + 'static,
    ) -> Trial {
        let shared = Arc::clone(&self.0);
        Trial::ignorable_test(name, move || {
            let report = LazyLock::force(&shared);
            if reaper::interrupted() {
                std::process::exit(130);
            }
            let report = report.as_ref().map_err(|error| printable_lines(&error.to_string()))?;
            let results: Vec<_> = report.results.iter().filter(|result| own(result)).collect();
            conclude(&results)
        })
    }
}

fn conclude(results: &[&RuleResult], strict: bool) -> Result<Completion, Failed> {
    let findings = results.iter().filter(|result| result.outcome >= Outcome::Warn);
    let findings: String = findings.map(|result| plain_finding(result)).collect();
    let known = results.iter().find_map(|result| result.known.as_deref());
    let ignored = results.iter().find(|result| result.ignored && result.outcome.fails(strict));
    match results.iter().max_by_key(|result| result.outcome) {
        _ if results.iter().any(|result| result.fails(strict)) => Err(findings.into()),
        _ if known.is_some() => Ok(Completion::ignored_with(format!(
            "known: {}",
            crate::text::printable(known.unwrap_or_default())
        ))),
        _ if ignored.is_some() => {
            Ok(Completion::ignored_with(ignored.and_then(|it| it.sdk_remark()).unwrap_or_default()))
        }
        Some(worst) if worst.outcome == Outcome::Skip => {
            Ok(Completion::ignored_with(crate::text::printable(&worst.message)))
        }
        Some(_) => {
            eprint!("{findings}");
            Ok(Completion::Completed)
        }
        None => Ok(Completion::ignored_with("it belongs to no revision that was tested")),
    }
}
