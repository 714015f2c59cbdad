//! The outcome of a run, and the forms in which it is written.

pub(crate) mod bench;
mod difference;
mod finding;
pub(crate) mod inspect;
pub(crate) mod known;
#[cfg(feature = "cli")]
pub(crate) mod render;
mod sandbox;
mod source;
mod tools;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

pub(crate) use self::finding::{plain_finding, styled_finding};
pub(crate) use self::sandbox::{SandboxReport, describe_effects};
pub(crate) use self::source::{Coverage, FileCoverage, Location, Thrown};
pub(crate) use self::tools::{Source, ToolRow, ToolStatus, unreached};
use crate::Revision;
use crate::judge::{Key, Severity};
use crate::probe::sdk::{Sdk, Sign};
use crate::rules::Skip;
use crate::text::RunError;
use crate::transcript::Row;

const FORMAT: u32 = 1;

/// Serialised as it stands for `--format json`, so its fields are promised. Secrets are already
/// hidden; control characters are not, and each writer escapes what its medium needs.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Report {
    format: u32,
    /// Says which tools were not reached. It holds no text of the server's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headline: Option<String>,
    pub seed: u64,
    pub server: Server,
    pub revisions: Vec<Revision>,
    pub sandbox: SandboxReport,
    pub tools: Vec<ToolRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    pub results: Vec<RuleResult>,
    pub tools_left_alone: BTreeSet<String>,
    pub notes: Vec<String>,
    /// Why the run did not test all that it was asked to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
    /// Whether that was for want of a credential, which no failure may hide.
    #[serde(skip)]
    pub lacks_credential: bool,
    /// Why it left things untried because of what it found, which a known failure cannot excuse.
    #[serde(skip)]
    pub gave_up: Option<String>,
    /// Whether the message of a pass says more than that it passed.
    #[serde(skip)]
    pub tells_passes: bool,
    /// How many cases `fuzz` sent, or how many calls `diff` compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<u64>,
    #[serde(rename = "seconds", serialize_with = "as_seconds")]
    pub elapsed: Duration,
}

/// What a server calls itself, and what it is built on.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Server {
    pub name: Option<String>,
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sdk: Option<Sdk>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RuleResult {
    pub rule: String,
    /// Which server it is about, in a report on several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub revision: Revision,
    /// Which of the rule's findings it is.
    #[serde(flatten, serialize_with = "with_tool")]
    pub key: Key,
    pub outcome: Outcome,
    pub message: String,
    pub transcript: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<SkipKind>,
    /// Why a finding has been accepted for now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
    /// The author's line that threw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exception: Option<Thrown>,
    /// Where the finding's tool is defined.
    #[serde(skip)]
    pub definition: Option<Location>,
    /// Whose code a finding is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Why a finding that is put down to the server may be its SDK's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin_doubt: Option<String>,
    /// The release of the SDK on which a minimal server has it too, in words.
    #[serde(skip)]
    pub sdk: Option<String>,
    /// The first release of that SDK which was seen without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<&'static str>,
    /// Whether `--ignore-sdk` keeps it from failing the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
    /// What an SDK's faults must include for it to be the SDK's. Empty if it cannot be.
    #[serde(skip)]
    pub signs: Vec<Sign>,
    #[serde(flatten)]
    pub evidence: Option<Evidence>,
    /// Other inputs on which `fuzz` met the same crash. Another run may meet only those.
    #[serde(skip)]
    pub other_causes: Vec<String>,
    #[serde(skip)]
    pub exercised: Exercised,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    Server,
    /// A minimal server on the same SDK has it too.
    Sdk,
}

/// What a rule was tried on. The first of the rule's results in a revision carries it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exercised {
    /// The subjects, such as tools, that passed it at least once.
    pub subjects: BTreeSet<String>,
    /// Whether it judges calls, and a tool was not called.
    pub misses_tools: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Skip,
    Pass,
    Warn,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SkipKind {
    NotApplicable,
    Untested,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Evidence {
    pub sent: Option<String>,
    pub expected: Option<String>,
    pub seen: Option<String>,
    /// The lines that were expected and those that were seen, around where they differ.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub difference: Vec<Row>,
    /// The server's last stderr lines, where it died or stalled.
    pub stderr: Vec<String>,
    /// Other ways in which the same rule was broken.
    pub also: Vec<String>,
    /// Whether it happened again on a fresh process.
    pub repeats: bool,
    /// The shell command that shows it again.
    pub replay: String,
}

impl Server {
    pub(crate) fn from_info(info: &serde_json::Value) -> Self {
        let member = |name: &str| info[name].as_str().map(str::to_owned);
        Self { name: member("name"), version: member("version"), sdk: None }
    }
}

impl Report {
    pub(crate) fn new(seed: u64, server: Server, revisions: Vec<Revision>) -> Self {
        Self { format: FORMAT, seed, server, revisions, ..Self::default() }
    }

    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Whether the run failed. One that was cut short must not pass for a clean one.
    pub(crate) fn verdict(&self, strict: bool) -> Result<bool, RunError> {
        match (self.results.iter().any(|result| result.fails(strict)), &self.incomplete) {
            (has_failed, Some(cause)) if !has_failed || self.lacks_credential => {
                Err(RunError::Incomplete(cause.clone()))
            }
            (has_failed, _) => Ok(has_failed),
        }
    }
}

impl RuleResult {
    pub(crate) fn passed(rule: &str, revision: Revision, message: &str) -> Self {
        Self {
            rule: rule.to_owned(),
            server: None,
            revision,
            outcome: Outcome::Pass,
            message: message.to_owned(),
            transcript: None,
            skip: None,
            known: None,
            location: None,
            exception: None,
            definition: None,
            origin: None,
            origin_doubt: None,
            sdk: None,
            fixed_in: None,
            ignored: false,
            signs: Vec::new(),
            evidence: None,
            key: Key::default(),
            other_causes: Vec::new(),
            exercised: Exercised::default(),
        }
    }

    /// The rule's id, and what sets the finding apart from the rule's others.
    pub(crate) fn title(&self) -> String {
        match self.key.is_plain() {
            true => self.rule.clone(),
            false => format!("{} ({})", self.rule, self.key),
        }
    }

    /// Whether it compares two servers, and not a server with a transcript.
    pub(crate) fn is_of_diff(&self) -> bool {
        self.rule.starts_with("diff/")
    }

    /// For a finding of the SDK's, a sentence that says so.
    pub(crate) fn sdk_remark(&self) -> Option<String> {
        let cure = self
            .fixed_in
            .map_or(String::new(), |version| format!(", and one on {version} does not"));
        Some(format!("a minimal server on {} has this too{cure}", self.sdk.as_ref()?))
    }

    pub(crate) fn fails(&self, strict: bool) -> bool {
        self.outcome.fails(strict) && self.known.is_none() && !self.ignored
    }

    pub(crate) fn skipped(rule: &str, revision: Revision, why: Skip) -> Self {
        let (kind, message) = match why {
            Skip::NotApplicable(message) => (SkipKind::NotApplicable, message),
            Skip::Untested(message) => (SkipKind::Untested, message),
        };
        Self { outcome: Outcome::Skip, skip: Some(kind), ..Self::passed(rule, revision, &message) }
    }
}

impl Outcome {
    pub(crate) fn fails(self, strict: bool) -> bool {
        self >= if strict { Self::Warn } else { Self::Fail }
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Skip => "skip",
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Fail => "fail",
        }
    }
}

impl From<Severity> for Outcome {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Warn => Self::Warn,
            Severity::Fail => Self::Fail,
        }
    }
}

fn with_tool<S: Serializer>(key: &Key, serializer: S) -> Result<S::Ok, S::Error> {
    let (subject, cause) = (key.subject.as_deref(), key.cause.as_deref());
    let fields = [("subject", subject), ("tool", key.tool()), ("cause", cause)];
    serializer.collect_map(fields.into_iter().filter_map(|(name, text)| Some((name, text?))))
}

fn as_seconds<S: Serializer>(elapsed: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(elapsed.as_millis() as f64 / 1000.0)
}
