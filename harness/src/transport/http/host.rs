//! The process behind a URL, when the harness starts it. All sessions share it.

use std::io::{self, Read};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::connection::address;
use crate::endpoint::Endpoint;
use crate::error::RunError;
use crate::plan::Plan;
use crate::text::cut;
use crate::transport::process::{self, ENDING_TIME, LOG_BYTES_KEPT, TIDYING_TIME};
use crate::transport::reaper::{self, Group};
use crate::workspace::Workspace;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub(super) struct Host {
    child: Mutex<Child>,
    group: Mutex<Option<Group>>,
    /// The end of its stdout and stderr, which are both logs here.
    log: Arc<Mutex<Vec<u8>>>,
    reader: thread::JoinHandle<()>,
    pub workspace: Arc<Workspace>,
}

impl Host {
    /// Returns once the URL's port takes connections.
    pub(super) fn start(
        plan: &Plan,
        endpoint: &Endpoint,
        workspace: Arc<Workspace>,
    ) -> Result<Self, RunError> {
        let listens = || TcpStream::connect(address(endpoint)).is_ok();
        let port = endpoint.port();
        // The children of an earlier process may take a moment to let go of the port.
        if poll(ENDING_TIME, || (!listens()).then_some(())).is_none() {
            return Err(RunError(format!(
                "something listens on port {port} already: stop it, or leave the command out to test it"
            )));
        }
        let mut command = process::command(&plan.target, &workspace)?;
        let spawned = io::pipe().and_then(|(output, input)| {
            // Its input stays open, since some servers stop at the end of it.
            command.stdin(Stdio::piped()).stdout(input.try_clone()?).stderr(input);
            Ok((command.spawn()?, output))
        });
        let (child, output) = spawned.map_err(|cause| process::not_started(&command, cause))?;
        drop(command);
        let log = Arc::default();
        let host = Self {
            group: Mutex::new(Some(Group::adopt(child.id()))),
            child: Mutex::new(child),
            reader: keep_tail(output, Arc::clone(&log)),
            log,
            workspace,
        };
        let settled = || listens() || host.ending().is_some() || reaper::interrupted();
        poll(plan.startup_timeout(), || settled().then_some(()));
        if listens() {
            return Ok(host);
        }
        let mut lines = vec![match host.await_ending() {
            Some(how) => format!("the server {how} before it listened on port {port}"),
            None => format!("the server did not listen on port {port}; --timeout sets the wait"),
        }];
        lines.extend(host.log_tail().iter().map(|line| format!("  output: {}", cut(line, 300))));
        Err(RunError(plan.target.secrets().redact(&lines.join("\n"))))
    }

    /// How it ended, as in "the server …", if it has.
    pub(super) fn ending(&self) -> Option<String> {
        let status = self.child.lock().unwrap_or_else(PoisonError::into_inner).try_wait();
        status.ok().flatten().map(process::ending)
    }

    /// Like [`Self::ending`], after a first sign of it. Also waits for its last words.
    pub(super) fn await_ending(&self) -> Option<String> {
        poll(ENDING_TIME, || self.ending().filter(|_| self.reader.is_finished()));
        self.ending()
    }

    pub(super) fn process_id(&self) -> u32 {
        self.child.lock().unwrap_or_else(PoisonError::into_inner).id()
    }

    pub(super) fn log_tail(&self) -> Vec<String> {
        process::last_lines(&self.log.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn stop(&self) {
        let Some(group) = self.group.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            return;
        };
        group.ask_to_stop();
        poll(TIDYING_TIME, || self.ending());
        drop(group);
        poll(ENDING_TIME, || self.ending());
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.stop();
    }
}

fn keep_tail(mut output: io::PipeReader, log: Arc<Mutex<Vec<u8>>>) -> thread::JoinHandle<()> {
    thread::spawn(move || {
        let mut chunk = vec![0; LOG_BYTES_KEPT];
        while let Ok(count @ 1..) = output.read(&mut chunk) {
            let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
            log.extend_from_slice(&chunk[..count]);
            let excess = log.len().saturating_sub(LOG_BYTES_KEPT);
            log.drain(..excess);
        }
    })
}

fn poll<T>(patience: Duration, attempt: impl Fn() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + patience;
    loop {
        match attempt() {
            None if Instant::now() < deadline => thread::sleep(POLL_INTERVAL),
            outcome => return outcome,
        }
    }
}
