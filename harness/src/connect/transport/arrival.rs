//! What comes from a server, and the wait for it.

use std::io;
use std::time::Instant;

use tokio::runtime::{Builder, Runtime};

use crate::connect::shortage;
use crate::spec::http::Part;
use crate::text::RunError;

#[derive(Debug)]
pub(crate) enum Arrival {
    Line(Vec<u8>),
    /// What the server left after its last newline.
    Unfinished(Vec<u8>),
    /// A message past the limit on length.
    TooLong,
    /// Part of the response to the request with this serial.
    Http(u64, Part),
    /// The server is gone. The text completes the sentence "the server …".
    Ended(String),
}

/// Each connection has its own, which runs only while its session waits.
pub(super) fn runtime() -> Result<Runtime, RunError> {
    Builder::new_current_thread().enable_all().build().map_err(not_connected)
}

pub(super) fn not_connected(cause: io::Error) -> RunError {
    shortage::explain(&cause).map_or_else(|| RunError::cannot("connect", cause), RunError::Shortage)
}

/// Timers tick each millisecond, so a deadline that has passed takes one look at the I/O instead.
pub(super) async fn until(deadline: Instant) {
    if deadline <= Instant::now() {
        tokio::task::yield_now().await;
    } else {
        tokio::time::sleep_until(deadline.into()).await;
    }
}
