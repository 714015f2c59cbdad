//! The process behind a URL, when the harness starts it. All sessions share it.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use crate::connect::endpoint::Endpoint;
use crate::connect::launch::launch;
use crate::connect::process::{ENDING_TIME, ServerProcess, poll};
use crate::connect::target::Target;
use crate::connect::{log, reaper, shortage};
use crate::text::{RunError, cut};

/// Starts the server unless it is running, and returns once the URL's port takes connections.
pub(super) fn running(
    target: &Target,
    endpoint: &Endpoint,
    timeout: Duration,
) -> Result<Arc<ServerProcess>, RunError> {
    let mut current = target.state.server.lock();
    let workspace = match &*current {
        // A process on one side of the walls never stands in for one on the other.
        Some(other) if other.confined.is_some() != target.confinement.is_some() => {
            other.stop();
            target.fresh_workspace()?
        }
        Some(server) if server.ending().is_none() && has_right_agent(server, target) => {
            return Ok(Arc::clone(server));
        }
        Some(ended) => {
            ended.stop();
            Arc::clone(&ended.workspace)
        }
        None => target.fresh_workspace()?,
    };
    let (port, connect) = (endpoint.port(), || TcpStream::connect(endpoint.address()));
    // The children of an earlier process may take a moment to let go of the port.
    if !poll(ENDING_TIME, || connect().is_err()) {
        return Err(RunError::PortInUse(port));
    }
    let server = launch(target, workspace)?;
    poll(timeout, || connect().is_ok() || server.ending().is_some() || reaper::interrupted());
    match connect() {
        Ok(_) if server.confined.as_ref().is_some_and(|it| !it.owns_port(port)) => {
            let what = format!("is not the only one to listen on port {port}");
            return Err(RunError::Server { what, log: Vec::new() });
        }
        Ok(_) => return Ok(Arc::clone(current.insert(Arc::new(server)))),
        // A machine without IPv6 says the same of a closed port on `localhost`.
        Err(cause) if cause.kind() == io::ErrorKind::AddrNotAvailable => {}
        Err(cause) => shortage::explain(&cause).map(RunError::Shortage).map_or(Ok(()), Err)?,
    }
    let what = match server.await_ending() {
        Some(how) => format!("{how} before it listened on port {port}"),
        None => format!("did not listen on port {port}; --timeout sets the wait"),
    };
    let logged = log::last_lines(&server.log.tail.lock().since(0));
    let log = logged.iter().map(|line| format!("output: {}", cut(line, 300))).collect();
    Err(RunError::Server { what, log })
}

/// A finding is confirmed on a process without the agent, and a line found on one with it.
fn has_right_agent(server: &ServerProcess, target: &Target) -> bool {
    match &server.agent {
        Some(agent) => target.active_agent().is_some() || !agent.has_loaded(),
        None => target.active_agent().is_none(),
    }
}
