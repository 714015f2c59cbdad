//! A server run as a child process.

use std::collections::VecDeque;
use std::pin::Pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use mcp_assay_wire::{Line, LineSplitter};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::runtime::{self, Runtime};
use tokio::time::timeout;

use super::log::{self, Copier, Log};
use super::process::{self, ENDING_TIME};
use super::reaper::Group;
use super::{Arrival, Transport};
use crate::connect::pace::Pace;
use crate::connect::target::Target;
use crate::connect::workspace::Workspace;
use crate::spec::MESSAGE_LIMIT;
use crate::text::RunError;

const READ_SIZE: usize = 64 << 10;
/// This much is written at once, so that the server works while the rest of a burst is being made.
const HEAD_START_BYTES: usize = 4 << 10;

pub(super) struct Stdio {
    process: Process,
    group: Option<Group>,
    runtime: Runtime,
    pace: Arc<Pace>,
    _copier: Option<Copier>,
}

struct Process {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    outbox: VecDeque<u8>,
    closing: bool,
    lines: LineSplitter,
    stdout_chunk: Vec<u8>,
    stderr_chunk: Vec<u8>,
    log: Log,
    status: Option<ExitStatus>,
    /// When to stop waiting for the rest of an ending that has begun.
    ends_by: Option<Instant>,
}

impl Stdio {
    pub(super) fn spawn(target: &Target, workspace: &Workspace) -> Result<Self, RunError> {
        let mut command = Command::from(process::command(target, workspace)?);
        let piped = std::process::Stdio::piped;
        command.stdin(piped()).stdout(piped()).stderr(piped()).kill_on_drop(true);
        let mut copier = None;
        if target.shares_stderr {
            let (started, pipe) =
                Copier::start().map_err(|cause| process::not_started(command.as_std(), cause))?;
            command.stderr(pipe);
            copier = Some(started);
        }
        let spawned = runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .and_then(|runtime| Ok((runtime.block_on(async { command.spawn() })?, runtime)));
        let (mut child, runtime) =
            spawned.map_err(|cause| process::not_started(command.as_std(), cause))?;
        let group = child.id().map(Group::adopt);
        let process = Process {
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            child,
            outbox: VecDeque::new(),
            closing: false,
            lines: LineSplitter::new(MESSAGE_LIMIT),
            stdout_chunk: Vec::with_capacity(READ_SIZE),
            stderr_chunk: Vec::with_capacity(log::BYTES_KEPT),
            log: Log::default(),
            status: None,
            ends_by: None,
        };
        Ok(Self { process, group, runtime, pace: Arc::clone(&target.pace), _copier: copier })
    }
}

impl Transport for Stdio {
    fn send(&mut self, bytes: &[u8]) {
        if self.process.stdin.is_some() {
            self.process.outbox.extend(bytes);
        }
        if self.process.outbox.len() >= HEAD_START_BYTES {
            let _runtime = self.runtime.enter();
            self.process.write_what_fits();
        }
    }

    fn close_input(&mut self) {
        self.process.closing = true;
    }

    fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        self.process.buffered().or_else(|| self.runtime.block_on(self.process.next(deadline)))
    }

    fn stop(&mut self) {
        let Some(group) = self.group.take() else { return };
        self.process.stdin = None;
        group.ask_to_stop();
        let Process { child, stdout, stderr, .. } = &mut self.process;
        self.runtime.block_on(async {
            // Behind a launcher such as `npx`, only the end of its output shows that the server left.
            let ending = async { tokio::join!(child.wait(), discard(stdout), discard(stderr)) };
            if timeout(self.pace.tidying_time(), ending).await.is_err() {
                self.pace.note_slow_stop();
                let _ = child.kill().await;
            }
        });
    }

    fn process_id(&self) -> Option<u32> {
        self.process.child.id()
    }

    fn log_length(&self) -> usize {
        self.process.log.length()
    }

    fn log_since(&self, length: usize) -> String {
        self.process.log.since(length)
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Process {
    /// Never waits. An error is met again by the next write.
    fn write_what_fits(&mut self) {
        let (bytes, mut context) = (self.outbox.as_slices().0, Context::from_waker(Waker::noop()));
        if let Some(stdin) = &mut self.stdin
            && let Poll::Ready(Ok(count)) = Pin::new(stdin).poll_write(&mut context, bytes)
        {
            self.outbox.drain(..count);
        }
    }

    fn buffered(&mut self) -> Option<Arrival> {
        self.lines.next_line().map(|line| match line {
            Line::Complete(line) => Arrival::Line(line.to_vec()),
            Line::TooLong => Arrival::TooLong,
        })
    }

    async fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        loop {
            self.advance(self.ends_by.map_or(deadline, |ends_by| ends_by.min(deadline))).await;
            if let Some(arrival) = self.buffered().or_else(|| self.ending()) {
                return Some(arrival);
            }
            if Instant::now() >= deadline {
                return None;
            }
        }
    }

    /// Waits for one piece of I/O. Reading goes on while a write is blocked, so nothing deadlocks.
    async fn advance(&mut self, until: Instant) {
        if self.closing && self.outbox.is_empty() {
            self.stdin = None;
        }
        tokio::select! {
            written = write(&mut self.stdin, self.outbox.as_slices().0) => match written {
                Some(count) => drop(self.outbox.drain(..count)),
                None => self.outbox.clear(),
            },
            () = read(&mut self.stdout, &mut self.stdout_chunk) => {
                self.lines.push(&self.stdout_chunk);
                self.stdout_chunk.clear();
            }
            () = read(&mut self.stderr, &mut self.stderr_chunk) => {
                self.log.push(&self.stderr_chunk);
                self.stderr_chunk.clear();
            }
            Ok(status) = self.child.wait(), if self.status.is_none() => self.status = Some(status),
            () = super::until(until) => {}
        }
    }

    fn ending(&mut self) -> Option<Arrival> {
        if self.stdout.is_some() && self.status.is_none() {
            return None;
        }
        let ends_by = *self.ends_by.get_or_insert_with(|| Instant::now() + ENDING_TIME);
        let complete = self.stdout.is_none() && self.stderr.is_none() && self.status.is_some();
        if !complete && Instant::now() < ends_by {
            return None;
        }
        let lines = std::mem::replace(&mut self.lines, LineSplitter::new(MESSAGE_LIMIT));
        if !lines.unfinished().is_empty() {
            return Some(Arrival::Unfinished(lines.unfinished().to_vec()));
        }
        Some(Arrival::Ended(self.status.map_or("closed its stdout".to_owned(), process::ending)))
    }
}

/// Appends what can be read, and drops the pipe at its end. A dropped pipe is never ready.
async fn read(pipe: &mut Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) {
    let Some(open) = pipe else { return std::future::pending().await };
    if !matches!(open.read_buf(into).await, Ok(1..)) {
        *pipe = None;
    }
}

async fn discard(pipe: &mut Option<impl AsyncRead + Unpin>) {
    if let Some(open) = pipe {
        let _ = tokio::io::copy(open, &mut tokio::io::sink()).await;
    }
}

/// Writes some of `bytes`, and drops the pipe if it is broken.
async fn write(pipe: &mut Option<ChildStdin>, bytes: &[u8]) -> Option<usize> {
    let Some(open) = pipe.as_mut().filter(|_| !bytes.is_empty()) else {
        return std::future::pending().await;
    };
    let written = open.write(bytes).await.ok();
    if written.is_none() {
        *pipe = None;
    }
    written
}
