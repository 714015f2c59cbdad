//! Everything that a run was asked to do.

use std::path::PathBuf;
use std::time::Duration;

use wildmatch::WildMatch;

use crate::Revision;
use crate::connect::target::Target;
use crate::judge::Rule;
use crate::probe::config::Config;
pub(crate) use crate::probe::gate::Permission;
use crate::session::Profile;

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// As a multiple of the timeout.
const LONGEST_WAIT: u32 = 4;
pub(crate) const DEFAULT_OUT: &str = "assay-findings";

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub target: Target,
    pub config: Config,
    pub seed: u64,
    /// How many cases each property gets, in place of its own quick count.
    pub cases: Option<usize>,
    /// Empty for the newest revision of each era that the server speaks.
    pub revisions: Vec<Revision>,
    pub only: Globs,
    pub skip: Globs,
    pub allowed_tools: Globs,
    /// How long a reply may take.
    pub timeout: Duration,
    /// How long the server took to start, once that is known.
    pub startup: Option<Duration>,
    /// How many server processes may be at work at once.
    pub jobs: usize,
    pub strict: bool,
    /// The clients in whose guise the server is tested too.
    pub profiles: Vec<Profile>,
    /// The folder for the transcripts of findings.
    pub out: PathBuf,
}

impl Plan {
    pub(crate) fn new(target: Target, config: Config) -> Self {
        // Sessions share the server at a URL, and its death must have one suspect.
        let jobs = match target.endpoint {
            Some(_) => 1,
            None => std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)),
        };
        Self {
            target,
            config,
            seed: 0,
            cases: None,
            revisions: Vec::new(),
            only: Globs::default(),
            skip: Globs::default(),
            allowed_tools: Globs::default(),
            timeout: DEFAULT_TIMEOUT,
            startup: None,
            jobs,
            strict: false,
            profiles: Vec::new(),
            out: DEFAULT_OUT.into(),
        }
    }

    /// Whether a check gives a verdict on the rule.
    pub(crate) fn selects(&self, rule: &Rule) -> bool {
        let is_asked_for = !Profile::AREAS.contains(&rule.area())
            || self.profiles.iter().any(|profile| profile.area() == rule.area());
        is_asked_for && self.admits(rule)
    }

    /// Whether `--only` and `--skip` leave the rule in.
    pub(crate) fn admits(&self, rule: &Rule) -> bool {
        (self.only.is_empty() || self.only.matches(rule.id)) && !self.skip.matches(rule.id)
    }

    /// How long the first reply may take, which includes starting an interpreter.
    pub(crate) fn startup_timeout(&self) -> Duration {
        let longest = self.timeout.saturating_mul(LONGEST_WAIT);
        self.startup.map_or(longest, |startup| longest.min(self.timeout + startup * 4))
    }

    /// How long a reply may take at the server's pace.
    pub(crate) fn patience(&self) -> Duration {
        self.timeout + self.latency() + self.target.pace.warm_up() * 2
    }

    /// The wait after which a call that has not ended is taken to be endless.
    pub(crate) fn longest_wait(&self) -> Duration {
        self.timeout.saturating_mul(LONGEST_WAIT - 1) + self.patience()
    }

    /// How long to wait for a reply that may never come, once later requests have been answered.
    pub(crate) fn grace(&self) -> Duration {
        self.timeout / 10 + self.latency()
    }

    /// How long a reply that needs no work usually takes, with room to spare.
    pub(crate) fn moment(&self) -> Duration {
        self.timeout / 50 + self.latency()
    }

    fn latency(&self) -> Duration {
        self.round_trip() * 2
    }

    /// It has a bound, so that a server which gets ever slower cannot stretch a run for ever.
    pub(crate) fn round_trip(&self) -> Duration {
        let measured = self.target.pace.round_trip().unwrap_or_default();
        measured.min(self.timeout.saturating_mul(LONGEST_WAIT))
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
