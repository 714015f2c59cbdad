//! Moves bytes to and from a server, and judges nothing.

pub(crate) mod http;
mod log;
mod process;
pub(crate) mod reaper;
mod shortage;
mod stdio;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::http::Http;
pub(crate) use self::log::last_lines;
use crate::connect::target::Target;
use crate::connect::workspace::Workspace;
use crate::spec::http::Part;
use crate::text::RunError;

/// Opens a connection. A server that it starts works in `workspace`, or else in a fresh one.
pub(crate) fn connect(
    target: &Target,
    reply_timeout: Duration,
    startup_timeout: Duration,
    workspace: Option<Arc<Workspace>>,
) -> Result<(Box<dyn Transport>, Arc<Workspace>), RunError> {
    let descriptors = shortage::claim_descriptors();
    let http = (target.endpoint.as_ref())
        .map(|at| Http::new(target, at, reply_timeout, startup_timeout, descriptors));
    let http = http.transpose()?;
    let workspace = http.as_ref().and_then(Http::workspace).or(workspace);
    let workspace = workspace.map_or_else(fresh_workspace, Ok)?;
    Ok(match http {
        Some(http) => (Box::new(http), workspace),
        None => (Box::new(stdio::Stdio::spawn(target, &workspace)?), workspace),
    })
}

fn fresh_workspace() -> Result<Arc<Workspace>, RunError> {
    let workspace = Workspace::create().map(Arc::new);
    workspace.map_err(|cause| RunError::cannot("make a temporary folder", cause))
}

/// One connection. Dropping it stops whatever it started.
pub(crate) trait Transport: Send {
    /// The way to send over HTTP, which has requests in place of a stream of bytes.
    fn http(&mut self) -> Option<&mut Http> {
        None
    }

    /// Queues bytes for a pipe, in which a newline ends each message. They leave during [`Self::next`].
    fn send(&mut self, _bytes: &[u8]) {}

    /// Ends the input once the queue has been written.
    fn close_input(&mut self) {}

    /// Writes what is queued and waits for the next arrival; `None` at the deadline.
    fn next(&mut self, deadline: Instant) -> Option<Arrival>;

    /// For how long it has held requests back so far, as for a rate limit.
    fn paused(&self) -> Duration {
        Duration::ZERO
    }

    /// Stops the server now, as dropping would.
    fn stop(&mut self);

    /// How many bytes the server has logged.
    fn log_length(&self) -> usize;

    /// The end of what the server has logged since its log had this `length`.
    fn log_since(&self, length: usize) -> String;

    /// The process that leads the server's group, if the harness started it.
    fn process_id(&self) -> Option<u32>;
}

/// Timers tick each millisecond, so a deadline that has passed takes one look at the I/O instead.
async fn until(deadline: Instant) {
    if deadline <= Instant::now() {
        tokio::task::yield_now().await;
    } else {
        tokio::time::sleep_until(deadline.into()).await;
    }
}

#[derive(Debug)]
pub(crate) enum Arrival {
    Line(Vec<u8>),
    /// What the server left after its last newline.
    Unfinished(Vec<u8>),
    /// A message past [`crate::spec::MESSAGE_LIMIT`].
    TooLong,
    /// Part of the response to the request with this serial.
    Http(u64, Part),
    /// The server is gone. The text completes the sentence "the server …".
    Ended(String),
}
