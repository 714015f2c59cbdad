//! Everything that a run was asked to do.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wildmatch::WildMatch;

use crate::Revision;
use crate::connect::allowance::Allowance;
use crate::connect::confinement::Unconfined;
use crate::connect::target::Target;
use crate::judge::{Rule, Subject, Violation};
use crate::probe::config::Config;
pub(crate) use crate::probe::gate::Permission;
use crate::probe::sdk::{Likeness, Sdk, Sign};
use crate::session::{ObserverFactory, Profile, Session, SessionOptions, Timeouts, Turns};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
pub(crate) const DEFAULT_OUT: &str = "assay-findings";

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub target: Target,
    pub config: Config,
    pub observers: ObserverFactory,
    pub seed: u64,
    /// How many cases each property gets, in place of its own quick count.
    pub cases: Option<usize>,
    /// Empty for the newest revision of each era that the server speaks.
    pub revisions: Vec<Revision>,
    pub only: Globs,
    pub skip: Globs,
    pub allowed_tools: Globs,
    /// What flags say of the sandbox. The configuration may say more.
    pub no_sandbox: bool,
    pub sandbox_allow: Vec<Allowance>,
    /// Why a run that looked for a sandbox has none.
    pub unconfined: Option<Unconfined>,
    /// In a run with a sandbox, the tools, prompts and resources that are kept from open processes.
    pub barred: Arc<BTreeSet<Subject>>,
    /// Whether no tool gets more than a handful of calls on an open process.
    pub is_rationed: bool,
    /// The tools that have worked in the sandbox without meeting a wall, and were tested in full there.
    pub tested_inside: Arc<BTreeSet<String>>,
    /// Whether the server lists fewer prompts and resources in the sandbox than outside it.
    pub lists_less: bool,
    /// Whether the server wants a credential and the run has none.
    pub is_locked_out: bool,
    /// How long a reply may take.
    pub timeout: Duration,
    /// How long the server took to start, once that is known.
    pub startup: Option<Duration>,
    /// How many server processes may be at work at once.
    pub jobs: usize,
    /// Whether probes at a URL may go on while another waits.
    pub overlaps_waits: bool,
    /// Set while they do.
    pub turns: Option<Arc<Turns>>,
    /// After this, probes begin no case.
    pub deadline: Option<Instant>,
    pub strict: bool,
    /// What the server's files say that it is built on, once it has been surveyed.
    pub sdk: Option<Sdk>,
    /// Whether the SDK's findings are kept from failing the run.
    pub ignores_sdk: bool,
    /// The clients that the harness also acts as.
    pub profiles: Vec<Profile>,
    /// Whether probes hand back the cases that they have sent.
    pub keeps_cases: bool,
    /// The folder for the transcripts of findings.
    pub out: PathBuf,
}

impl Plan {
    pub(crate) fn new(target: Target, config: Config, observers: ObserverFactory) -> Self {
        // Sessions share the server at a URL, and its death must have one suspect.
        let jobs = match target.endpoint {
            Some(_) => 1,
            None => std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)),
        };
        Self {
            target,
            config,
            observers,
            seed: 0,
            cases: None,
            revisions: Vec::new(),
            only: Globs::default(),
            skip: Globs::default(),
            allowed_tools: Globs::default(),
            no_sandbox: false,
            sandbox_allow: Vec::new(),
            unconfined: None,
            barred: Arc::default(),
            is_rationed: false,
            tested_inside: Arc::default(),
            lists_less: false,
            is_locked_out: false,
            timeout: DEFAULT_TIMEOUT,
            startup: None,
            jobs,
            overlaps_waits: true,
            turns: None,
            deadline: None,
            strict: false,
            sdk: None,
            ignores_sdk: false,
            profiles: Vec::new(),
            keeps_cases: false,
            out: DEFAULT_OUT.into(),
        }
    }

    /// Whether a check gives a verdict on the rule.
    pub(crate) fn selects(&self, rule: &Rule) -> bool {
        let is_asked_for = !Profile::AREAS.contains(&rule.area())
            || self.profiles.iter().any(|profile| profile.area() == rule.area());
        is_asked_for && self.admits(rule)
    }

    /// Whether the user has asked for some rules or a number of cases, and so wants none spared.
    pub(crate) fn is_focused(&self) -> bool {
        self.cases.is_some() || !self.only.is_empty()
    }

    /// Whether `--only` and `--skip` leave the rule in.
    pub(crate) fn admits(&self, rule: &Rule) -> bool {
        (self.only.is_empty() || self.only.matches(rule.id)) && !self.skip.matches(rule.id)
    }

    /// Whether a minimal server on the installed SDK has this fault too.
    pub(crate) fn is_of_sdk(&self, violation: &Violation, revision: Revision) -> bool {
        self.sdk_likeness(violation, revision) == Likeness::SameFault
    }

    pub(crate) fn sdk_likeness(&self, violation: &Violation, revision: Revision) -> Likeness {
        let sign = || Sign::of(violation, revision, self.target.transport());
        self.sdk.as_ref().and_then(|sdk| Some(sdk.likeness(&sign()?))).unwrap_or(Likeness::Unlike)
    }

    /// What the time for probing and confirming is reckoned in. A short wait for replies does not cut it.
    pub(crate) fn span(&self) -> Duration {
        self.timeout.max(DEFAULT_TIMEOUT)
    }

    pub(crate) fn allowances(&self) -> Vec<Allowance> {
        [&self.config.sandbox.allowances[..], &self.sandbox_allow].concat()
    }

    /// Plays the user's set-up on an opened session. The survey has said what is wrong with it.
    pub(crate) fn play_set_up(&self, session: &mut Session) {
        if let Some(set_up) = &self.config.set_up {
            let _ = set_up.play(session);
        }
    }

    pub(crate) fn timeouts(&self) -> Timeouts {
        Timeouts { reply: self.timeout, startup: self.startup, pace: Arc::clone(&self.target.pace) }
    }

    pub(crate) fn session_options(&self) -> SessionOptions {
        SessionOptions {
            target: self.target.clone(),
            timeouts: self.timeouts(),
            declarations: Arc::new(self.config.declarations()),
            observers: self.observers,
            is_locked_out: self.is_locked_out,
            barred: match &self.config.set_up {
                Some(set_up) => Arc::new(set_up.unbar(&self.barred)),
                None => Arc::clone(&self.barred),
            },
        }
    }
}

/// Patterns with `*` and `?`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Globs(Vec<WildMatch>);

impl Globs {
    pub(crate) fn new(patterns: &[impl AsRef<str>]) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(pattern.as_ref())).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The patterns that match none of `names`.
    pub(crate) fn unmatched(&self, names: &[&str]) -> Vec<String> {
        let unmatched = self.0.iter().filter(|it| !names.iter().any(|name| it.matches(name)));
        unmatched.map(ToString::to_string).collect()
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(WildMatch::pattern)
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}
