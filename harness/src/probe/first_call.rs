//! What one plain call to a tool showed.

use std::time::Duration;

use serde_json::{Value, json};

use super::Permission;

const QUICK: Duration = Duration::from_millis(200);

#[derive(Clone, Debug)]
pub(crate) struct FirstCall {
    pub tool: String,
    pub permission: Permission,
    /// The best that were found: ones that worked, if any did.
    pub arguments: Value,
    pub ending: CallOutcome,
    /// Whether the server put a question to the client.
    pub asked: bool,
    /// The methods of its questions.
    pub questions: Vec<String>,
    /// What it said, if it refused.
    pub refusal: Option<String>,
    pub progressed: bool,
    pub logged: bool,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallOutcome {
    Worked,
    Refused,
    /// It ran past the timeout, or took the server down. Calling it again would cost as much.
    Unfinished,
}

impl FirstCall {
    pub(crate) fn params(&self) -> Value {
        json!({"name": self.tool, "arguments": self.arguments})
    }

    /// Whether repeating it costs next to nothing.
    pub(crate) fn is_quick(&self) -> bool {
        self.is_repeatable() && !self.asked && !self.progressed && self.elapsed < QUICK
    }

    /// Whether probes may repeat it as often as they like.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.permission == Permission::Unlimited && self.ending != CallOutcome::Unfinished
    }
}
