//! A transcript on disk, and the results that can be given for it.

use std::path::PathBuf;

use crate::report::RuleResult;
use crate::rules::Skip;
use crate::rules::transcript::EXPECTED;
use crate::rules::transport::auth::needs_no_credential;
use crate::session::Control;
use crate::spec::http::{Credential, HttpStep};
use crate::transcript::{Played, Step, Transcript};

pub(super) struct TranscriptFile {
    pub path: PathBuf,
    pub transcript: Transcript,
    /// The number of each step's line.
    pub lines: Vec<usize>,
}

impl TranscriptFile {
    /// The rule that stands for the whole file.
    pub(super) fn subject(&self) -> &str {
        self.transcript.guards.first().map_or(EXPECTED.id, String::as_str)
    }

    /// Whether it is about the way in, and sends no token from its first step on.
    pub(super) fn needs_no_credential(&self) -> bool {
        let credential = |step: &Step| match step {
            Step::Control(Control::Http(HttpStep::Credential(credential))) => Some(*credential),
            _ => None,
        };
        let steps = &self.transcript.steps;
        needs_no_credential(self.subject())
            && steps.first().and_then(credential).is_some()
            && steps.iter().filter_map(credential).all(|it| it == Credential::None)
    }

    pub(super) fn passed(&self, how: &str) -> RuleResult {
        let result = RuleResult::passed(self.subject(), self.transcript.revision, how);
        RuleResult { transcript: Some(self.path.clone()), ..result }
    }

    pub(super) fn skipped(&self, why: Skip) -> RuleResult {
        let result = RuleResult::skipped(self.subject(), self.transcript.revision, why);
        RuleResult { transcript: Some(self.path.clone()), ..result }
    }

    /// The server gave it no chance to show its fault. Only a file for any server expects that.
    pub(super) fn inconclusive(&self, why: &str) -> RuleResult {
        let why = why.to_owned();
        self.skipped(match self.transcript.any_server {
            true => Skip::NotApplicable(why),
            false => Skip::Untested(why),
        })
    }

    /// Where the playback stopped, as in "line 9, `tools/call` of `add`".
    pub(super) fn place(&self, played: &Played) -> String {
        let Some(step) = played.stop else { return "after its last line".to_owned() };
        let request = match &self.transcript.steps[step] {
            Step::Expect(pattern) | Step::Await(pattern) => played.requests.behind(pattern),
            _ => None,
        };
        let subject = request.map(|request| format!(", {}", request.input.outline()));
        format!("line {}{}", self.lines[step], subject.unwrap_or_default())
    }
}
