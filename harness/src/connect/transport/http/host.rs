//! The process behind a URL, when the harness starts it. All sessions share it.

use std::io::{self, Read};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::connection::address;
use crate::connect::endpoint::Endpoint;
use crate::connect::pace::Pace;
use crate::connect::target::Target;
use crate::connect::transport::log::{self, Log};
use crate::connect::transport::process::{self, ENDING_TIME};
use crate::connect::transport::reaper::{self, Group};
use crate::connect::transport::shortage;
use crate::connect::workspace::Workspace;
use crate::text::RunError;
use crate::text::cut;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub(super) struct Host {
    child: Mutex<Child>,
    group: Mutex<Option<Group>>,
    /// The end of its stdout and stderr, which are both logs here.
    log: Arc<Mutex<Log>>,
    reader: thread::JoinHandle<()>,
    pace: Arc<Pace>,
    pub workspace: Arc<Workspace>,
}

impl Host {
    /// Returns once the URL's port takes connections.
    pub(super) fn start(
        target: &Target,
        endpoint: &Endpoint,
        timeout: Duration,
        workspace: Arc<Workspace>,
    ) -> Result<Self, RunError> {
        let listens = || TcpStream::connect(address(endpoint)).is_ok();
        let port = endpoint.port();
        // The children of an earlier process may take a moment to let go of the port.
        if poll(ENDING_TIME, || (!listens()).then_some(())).is_none() {
            return Err(RunError::PortInUse(port));
        }
        let mut command = process::command(target, &workspace)?;
        let log = Arc::default();
        let spawned = io::pipe().and_then(|(output, input)| {
            // Its input stays open, since some servers stop at the end of it.
            command.stdin(Stdio::piped()).stdout(input.try_clone()?).stderr(input);
            let reader = keep_tail(output, Arc::clone(&log))?;
            Ok((command.spawn()?, reader))
        });
        let (child, reader) = spawned.map_err(|cause| process::not_started(&command, cause))?;
        drop(command);
        let host = Self {
            group: Mutex::new(Some(Group::adopt(child.id()))),
            child: Mutex::new(child),
            reader,
            log,
            pace: Arc::clone(&target.pace),
            workspace,
        };
        let settled = || listens() || host.ending().is_some() || reaper::interrupted();
        poll(timeout, || settled().then_some(()));
        match TcpStream::connect(address(endpoint)) {
            Ok(_) => return Ok(host),
            // A machine without IPv6 says the same of a closed port on `localhost`.
            Err(cause) if cause.kind() == io::ErrorKind::AddrNotAvailable => {}
            Err(cause) => shortage::explain(&cause)
                .map_or(Ok(()), |why| Err(RunError::Shortage(Arc::new(io::Error::other(why)))))?,
        }
        let what = match host.await_ending() {
            Some(how) => format!("{how} before it listened on port {port}"),
            None => format!("did not listen on port {port}; --timeout sets the wait"),
        };
        let logged = log::last_lines(&host.log().since(0));
        let log = logged.iter().map(|line| format!("output: {}", cut(line, 300))).collect();
        Err(RunError::Server { what, log })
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

    pub(super) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn stop(&self) {
        let Some(group) = self.group.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            return;
        };
        group.ask_to_stop();
        let has_left = || self.ending().filter(|_| self.reader.is_finished());
        if poll(self.pace.tidying_time(), has_left).is_none() {
            self.pace.note_slow_stop();
        }
        drop(group);
        poll(ENDING_TIME, || self.ending());
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.stop();
    }
}

fn keep_tail(
    mut output: io::PipeReader,
    log: Arc<Mutex<Log>>,
) -> io::Result<thread::JoinHandle<()>> {
    thread::Builder::new().spawn(move || {
        let mut chunk = vec![0; log::BYTES_KEPT];
        while let Ok(count @ 1..) = output.read(&mut chunk) {
            log.lock().unwrap_or_else(PoisonError::into_inner).push(&chunk[..count]);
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
