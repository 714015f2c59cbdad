//! Whether Codex runs a tool, asks first or refuses.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A server's `default_tools_approval_mode`, or a tool's `approval_mode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Auto,
    Writes,
    Prompt,
    Approve,
}

/// `approval_policy`, with as much of `sandbox_mode` as bears on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Policy {
    #[default]
    OnRequest,
    Never,
    NeverFullAccess,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Decision {
    Runs,
    /// Asks, and offers to remember the answer for the session or for good.
    AsksOnce,
    AsksAlways,
    Denied,
}

impl Mode {
    pub(crate) const ALL: [Self; 4] = [Self::Auto, Self::Writes, Self::Prompt, Self::Approve];
}

impl Policy {
    pub(crate) const ALL: [Self; 3] = [Self::OnRequest, Self::Never, Self::NeverFullAccess];
}

pub(crate) fn decide(annotations: &Value, mode: Mode, policy: Policy) -> Decision {
    let read_only = annotations["readOnlyHint"] == true;
    let contained =
        annotations["destructiveHint"] == false && annotations["openWorldHint"] == false;
    let trusted = match mode {
        Mode::Auto => read_only || contained,
        Mode::Writes => read_only,
        Mode::Prompt => false,
        Mode::Approve => true,
    };
    match (policy, mode) {
        _ if trusted => Decision::Runs,
        (Policy::NeverFullAccess, _) => Decision::Runs,
        (Policy::Never, _) => Decision::Denied,
        (Policy::OnRequest, Mode::Auto) => Decision::AsksOnce,
        (Policy::OnRequest, _) => Decision::AsksAlways,
    }
}
