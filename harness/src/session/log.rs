//! What a session has done, from which a transcript can be written.

use std::sync::Arc;
use std::time::Duration;

use super::Profile;
use crate::judge::Message;
use crate::spec::http::HttpStep;

/// One step of a session. Markers and default answers are left out, since a replay makes its own.
#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Sent(Arc<[u8]>),
    Awaited(Arc<Message>),
    Sync,
    Pause(Duration),
    Close,
    Restart,
    Http(HttpStep),
    Plant,
    As(Profile),
}
