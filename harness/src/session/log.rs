//! What a session has done, from which a transcript can be written.

use std::sync::Arc;
use std::time::Duration;

use super::Profile;
use super::capture::Capture;
use crate::judge::Message;
use crate::spec::http::HttpStep;

/// One step of a session. Markers and default answers are left out, since a replay makes its own.
#[derive(Clone, Debug)]
pub(crate) enum Entry {
    /// Bytes, and the values in them that came from the server.
    Sent(Arc<[u8]>, Vec<Capture>),
    Awaited(Arc<Message>),
    Control(Control),
}

/// A step that is no message, in a log or in a transcript.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Control {
    Sync,
    Pause(Duration),
    Close,
    Restart,
    Http(HttpStep),
    /// Plants the canaries and links of the path rules.
    Plant,
    /// Shows the rules what the server's processes hold.
    Measure,
    /// Starts again as that client would, and leaves the judging to its rules.
    As(Profile),
}

impl Entry {
    pub(crate) fn message(&self) -> Option<&Arc<Message>> {
        if let Self::Awaited(message) = self { Some(message) } else { None }
    }

    pub(crate) fn captures(&self) -> &[Capture] {
        if let Self::Sent(_, captures) = self { captures } else { &[] }
    }
}
