//! Messages as lines on the stdin and stdout of a server's process.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use mcp_assay_wire::{Line, LineSplitter};
use tokio::io::{self, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::runtime::Runtime;
use tokio::time::timeout;

use super::arrival::{self, Arrival, not_connected};
use crate::connect::launch::launch;
use crate::connect::process::{ENDING_TIME, POLL_INTERVAL, ServerProcess, poll};
use crate::connect::target::Target;
use crate::connect::workspace::Workspace;
use crate::spec::MESSAGE_LIMIT;
use crate::text::RunError;

const READ_SIZE: usize = 64 << 10;
/// This much is written at once, so that the server works while the rest of a burst is being made.
const HEAD_START_BYTES: usize = 4 << 10;
/// After this much silence, the process is checked: it may have left a child with its pipes.
const QUIET_TIME: Duration = Duration::from_millis(20);

/// A stream of bytes each way, in which a newline ends each message.
pub(crate) trait Pipe: Send {
    /// Queues bytes. They leave during [`Self::next`].
    fn send(&mut self, bytes: &[u8]);

    /// Ends the input once the queue has been written.
    fn close_input(&mut self);

    /// Writes what is queued and waits for the next arrival; `None` at the deadline.
    fn next(&mut self, deadline: Instant) -> Option<Arrival>;

    /// Stops the server now, as dropping would.
    fn stop(&mut self);

    /// `None` for a simulated server.
    fn server(&self) -> Option<&ServerProcess>;
}

pub(super) struct Stdio {
    streams: Streams,
    runtime: Runtime,
}

struct Streams {
    server: ServerProcess,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    outbox: VecDeque<u8>,
    closing: bool,
    lines: LineSplitter,
    chunk: Vec<u8>,
    /// When to stop waiting for the rest of an ending that has begun.
    ends_by: Option<Instant>,
}

impl Stdio {
    pub(super) fn start(target: &Target, workspace: Arc<Workspace>) -> Result<Self, RunError> {
        let (server, runtime) = (launch(target, workspace)?, arrival::runtime()?);
        let ((stdin, stdout), entered) = (server.take_pipes(), runtime.enter());
        let streams = Streams {
            server,
            stdin: stdin.map(ChildStdin::from_std).transpose().map_err(not_connected)?,
            stdout: stdout.map(ChildStdout::from_std).transpose().map_err(not_connected)?,
            outbox: VecDeque::new(),
            closing: false,
            lines: LineSplitter::new(MESSAGE_LIMIT),
            chunk: Vec::with_capacity(READ_SIZE),
            ends_by: None,
        };
        drop(entered);
        Ok(Self { streams, runtime })
    }
}

impl Pipe for Stdio {
    fn send(&mut self, bytes: &[u8]) {
        let Streams { stdin: Some(stdin), outbox, .. } = &mut self.streams else { return };
        outbox.extend(bytes);
        if outbox.len() >= HEAD_START_BYTES {
            let (_runtime, mut context) =
                (self.runtime.enter(), Context::from_waker(Waker::noop()));
            // This never waits. An error is met again by the next write.
            let written = Pin::new(stdin).poll_write(&mut context, outbox.as_slices().0);
            if let Poll::Ready(Ok(count)) = written {
                outbox.drain(..count);
            }
        }
    }

    fn close_input(&mut self) {
        self.streams.closing = true;
    }

    fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        self.streams.buffered().or_else(|| self.runtime.block_on(self.streams.next(deadline)))
    }

    fn stop(&mut self) {
        let Streams { server, stdin, stdout, .. } = &mut self.streams;
        *stdin = None;
        server.stop_draining(|| {
            let Some(open) = stdout else { return true };
            let discard = async { timeout(POLL_INTERVAL, io::copy(open, &mut io::sink())).await };
            self.runtime.block_on(discard).is_ok()
        });
    }

    fn server(&self) -> Option<&ServerProcess> {
        Some(&self.streams.server)
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Streams {
    fn buffered(&mut self) -> Option<Arrival> {
        self.lines.next_line().map(|line| match line {
            Line::Complete(line) => Arrival::Line(line.to_vec()),
            Line::TooLong => Arrival::TooLong,
        })
    }

    /// Reading goes on while a write is blocked, so nothing deadlocks.
    async fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        loop {
            if self.closing && self.outbox.is_empty() {
                self.stdin = None;
            }
            let mut has_exited = false;
            tokio::select! {
                written = write(&mut self.stdin, self.outbox.as_slices().0) => match written {
                    Some(count) => drop(self.outbox.drain(..count)),
                    None => self.outbox.clear(),
                },
                () = read(&mut self.stdout, &mut self.chunk) => {
                    self.lines.push(&self.chunk);
                    self.chunk.clear();
                }
                () = arrival::until(deadline.min(Instant::now() + QUIET_TIME)) => {
                    has_exited = self.server.ending().is_some();
                }
            }
            if has_exited || self.stdout.is_none() {
                self.ends_by.get_or_insert_with(|| Instant::now() + ENDING_TIME);
            }
            let arrival = self.buffered().or_else(|| self.ending());
            if arrival.is_some() || Instant::now() >= deadline {
                return arrival;
            }
        }
    }

    fn ending(&mut self) -> Option<Arrival> {
        let is_overdue = Instant::now() >= self.ends_by?;
        if !(is_overdue || self.stdout.is_none() && poll(POLL_INTERVAL, || self.server.has_left()))
        {
            return None;
        }
        let lines = std::mem::replace(&mut self.lines, LineSplitter::new(MESSAGE_LIMIT));
        Some(match lines.unfinished() {
            [] => Arrival::Ended(self.server.ending().unwrap_or("closed its stdout".to_owned())),
            unfinished => Arrival::Unfinished(unfinished.to_vec()),
        })
    }
}

/// Appends what can be read, and drops the pipe at its end. A dropped pipe is never ready.
async fn read(pipe: &mut Option<ChildStdout>, into: &mut Vec<u8>) {
    let Some(open) = pipe else { return std::future::pending().await };
    if !matches!(open.read_buf(into).await, Ok(1..)) {
        *pipe = None;
    }
}

/// Writes some of `bytes`, and drops the pipe if it is broken.
async fn write(pipe: &mut Option<ChildStdin>, bytes: &[u8]) -> Option<usize> {
    let Some(open) = pipe.as_mut().filter(|_| !bytes.is_empty()) else {
        return std::future::pending().await;
    };
    open.write(bytes).await.inspect_err(|_| *pipe = None).ok()
}
