//! How far a run got into each of the server's tools.

use serde::Serialize;

/// One row of the table that opens a report. The counts are of valid calls, in all revisions.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ToolRow {
    pub name: String,
    /// Which server has it, in a report on several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub status: ToolStatus,
    pub calls: u64,
    pub succeeded: u64,
    /// If no call succeeded, the commonest refusal, or why none was made.
    pub why: Option<String>,
    /// What it did in the sandbox besides replying, such as "writes tasks.db".
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<String>,
    /// Whether it never succeeded and met a wall, so that no example would help.
    #[serde(skip)]
    pub is_walled_in: bool,
    /// Whether it never succeeded because of a failure in the report, so that none would either.
    #[serde(skip)]
    pub is_broken: bool,
    /// The lines of `assay.toml` that would help.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fed_by: Vec<Source>,
}

/// In the order in which a reader should see them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ToolStatus {
    NeverSucceeded,
    /// It may be called, and was sent no valid call.
    NotCalled,
    Reached,
    /// It is not known to be safe.
    LeftAlone,
    /// The user has said that it must not be called.
    Forbidden,
}

/// A tool that supplied the value of an argument in a call that succeeded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Source {
    pub tool: String,
    pub argument: String,
}

impl ToolRow {
    /// Its name, after that of its server if the report is on several.
    #[cfg(feature = "cli")]
    pub(crate) fn title(&self) -> String {
        self.server.iter().fold(self.name.clone(), |name, server| format!("{server}/{name}"))
    }
}

/// What was not reached, for a headline. A tool that the user forbade is no shortfall.
pub(crate) fn unreached(tools: &[ToolRow]) -> Option<String> {
    use ToolStatus::{LeftAlone, NeverSucceeded, NotCalled};
    let count = |of: &[ToolStatus]| tools.iter().filter(|it| of.contains(&it.status)).count();
    let (failed, uncalled, all) =
        (count(&[NeverSucceeded]), count(&[NotCalled, LeftAlone]), tools.len());
    let not_called = if uncalled == 1 { "was not called" } else { "were not called" };
    match (failed, uncalled) {
        (0, 0) => None,
        (_, 0) => Some(format!("{failed} of {all} tools never succeeded")),
        (0, _) => Some(format!("{uncalled} of {all} tools {not_called}")),
        _ => Some(format!("{failed} of {all} tools never succeeded, and {uncalled} {not_called}")),
    }
}
