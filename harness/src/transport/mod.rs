//! Moves bytes to and from a server, and judges nothing.

pub(crate) mod reaper;
mod stdio;

use std::time::Instant;

use crate::error::RunError;
use crate::target::Target;
use crate::workspace::Workspace;

/// The longest message that is read, well above the largest results of real servers.
pub(crate) const MESSAGE_LIMIT: usize = 32 << 20;

pub(crate) fn connect(
    target: &Target,
    workspace: &Workspace,
) -> Result<Box<dyn Transport>, RunError> {
    Ok(Box::new(stdio::Stdio::spawn(target, workspace)?))
}

/// One connection. Dropping it stops whatever it started.
pub(crate) trait Transport: Send {
    /// Queues bytes, in which a newline ends each message. They leave during [`Self::next`].
    fn send(&mut self, bytes: &[u8]);

    /// Ends the input once the queue has been written.
    fn close_input(&mut self);

    /// Writes what is queued and waits for the next arrival; `None` at the deadline.
    fn next(&mut self, deadline: Instant) -> Option<Arrival>;

    /// Stops the server now, as dropping would.
    fn stop(&mut self);

    /// The last lines that the server logged.
    fn stderr_tail(&self) -> Vec<String>;
}

#[derive(Debug)]
pub(crate) enum Arrival {
    Line(Vec<u8>),
    /// What the server left after its last newline.
    Unfinished(Vec<u8>),
    /// A message past [`MESSAGE_LIMIT`].
    TooLong,
    /// The server is gone. The text completes the sentence "the server …".
    Ended(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TransportKind {
    Stdio,
    Http,
}

impl TransportKind {
    pub(crate) const ALL: [Self; 2] = [Self::Stdio, Self::Http];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
        }
    }
}
