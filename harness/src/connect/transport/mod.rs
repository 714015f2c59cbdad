//! Moves bytes to and from a server, and judges nothing.

mod arrival;
pub(crate) mod http;
mod stdio;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use self::arrival::Arrival;
use self::http::Http;
pub(crate) use self::stdio::Pipe;
use self::stdio::Stdio;
use super::agent::Channel;
use super::confined::ConfinedProcess;
pub(crate) use super::log::last_lines;
use super::process::ServerProcess;
use super::shortage;
use super::target::Target;
use super::workspace::Workspace;
use crate::text::RunError;

/// One connection. Dropping it stops whatever it started.
pub(crate) enum Transport {
    Pipe(Box<dyn Pipe>),
    /// It has requests in place of a stream of bytes.
    Http(Box<Http>),
}

/// Opens a connection. A server that it starts works in `workspace`, or else in a fresh one.
pub(crate) fn connect(
    target: &Target,
    reply_timeout: Duration,
    startup_timeout: Duration,
    workspace: Option<Arc<Workspace>>,
) -> Result<(Transport, Arc<Workspace>), RunError> {
    let descriptors = shortage::claim_descriptors();
    let Some(endpoint) = &target.endpoint else {
        let workspace = workspace.map_or_else(|| target.fresh_workspace(), Ok)?;
        let stdio = Stdio::start(target, Arc::clone(&workspace))?;
        return Ok((Transport::Pipe(Box::new(stdio)), workspace));
    };
    let http = Http::new(target, endpoint, reply_timeout, startup_timeout, descriptors)?;
    let own = http.server.as_ref().map(|server| Arc::clone(&server.workspace));
    Ok((
        Transport::Http(Box::new(http)),
        own.or(workspace).map_or_else(|| target.fresh_workspace(), Ok)?,
    ))
}

impl Transport {
    pub(crate) fn http(&mut self) -> Option<&mut Http> {
        if let Self::Http(http) = self { Some(http) } else { None }
    }

    /// Writes what is queued and waits for the next arrival; `None` at the deadline.
    pub(crate) fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        match self {
            Self::Pipe(pipe) => pipe.next(deadline),
            Self::Http(http) => http.next(deadline),
        }
    }

    /// For how long it has held requests back so far, as for a rate limit.
    pub(crate) fn paused(&self) -> Duration {
        if let Self::Http(http) = self { http.paused() } else { Duration::ZERO }
    }

    /// Ends the connection now, as dropping would.
    pub(crate) fn stop(&mut self) {
        match self {
            Self::Pipe(pipe) => pipe.stop(),
            Self::Http(http) => http.stop(),
        }
    }

    /// How many bytes the server has logged.
    pub(crate) fn log_length(&self) -> usize {
        self.server().map_or(0, |server| server.log.length())
    }

    /// The end of what the server has logged since its log had this `length`.
    pub(crate) fn log_since(&self, length: usize) -> String {
        let logged = self.server().map(|it| it.log.tail.lock().since(length)).unwrap_or_default();
        self.confined().iter().fold(logged, |logged, process| process.with_real_paths(&logged))
    }

    pub(crate) fn agent(&self) -> Option<&Channel> {
        self.server()?.agent.as_deref()
    }

    /// The process at the other end, if it is inside the sandbox.
    pub(crate) fn confined(&self) -> Option<&ConfinedProcess> {
        self.server()?.confined.as_ref()
    }

    /// The process that leads the server's group, if the harness started it.
    pub(crate) fn process_id(&self) -> Option<u32> {
        self.server().map(ServerProcess::id)
    }

    fn server(&self) -> Option<&ServerProcess> {
        match self {
            Self::Pipe(pipe) => pipe.server(),
            Self::Http(http) => http.server.as_deref(),
        }
    }
}
