//! Why a session could not go on.

use crate::text::RunError;

/// Why an exchange could not be finished. The judge has drawn its conclusions already.
#[derive(Clone, Debug)]
pub(crate) enum SessionError {
    /// The server died or stalled.
    Over,
    /// The server lives, and did not send what was waited for.
    Unanswered,
    /// The server did not take a step that the rest depends on.
    Refused,
    Interrupted,
    Failed(RunError),
}

pub(crate) type SessionResult<T = ()> = Result<T, SessionError>;
