//! A running server with its descendants: its log, its exit, and how it is stopped.

use std::io;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use super::agent::Channel;
use super::confined::ConfinedProcess;
use super::log::Log;
use super::pace::Pace;
use super::reaper::Group;
use super::workspace::Workspace;

/// How long the rest of an ending (the exit, or the end of each pipe) may trail its first sign.
pub(super) const ENDING_TIME: Duration = Duration::from_millis(500);
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// What a server writes to stdout and stderr.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Streams {
    /// Messages on stdout, and a log on stderr.
    Messages,
    /// The log goes on to the harness's own stderr.
    MessagesAndSharedLog,
    OnlyLog,
}

/// Dropping it stops the server.
#[derive(Debug)]
pub(crate) struct ServerProcess {
    group: Group,
    /// `None` for an open process.
    pub(super) confined: Option<ConfinedProcess>,
    pub(super) agent: Option<Arc<Channel>>,
    output: Streams,
    pace: Arc<Pace>,
    stopping: Once,
    pub(super) log: Log,
    pub(super) workspace: Arc<Workspace>,
}

impl ServerProcess {
    pub(super) fn spawn(
        mut command: Command,
        confined: Option<ConfinedProcess>,
        agent: Option<Arc<Channel>>,
        output: Streams,
        workspace: Arc<Workspace>,
        pace: Arc<Pace>,
    ) -> io::Result<Self> {
        let (log, pipe) = Log::start(output == Streams::MessagesAndSharedLog)?;
        let stdout =
            if output == Streams::OnlyLog { pipe.try_clone()?.into() } else { Stdio::piped() };
        // The input stays open even if nothing is written, since some servers stop at its end.
        command.stdin(Stdio::piped()).stdout(stdout).stderr(pipe);
        let group = Group::spawn(command)?;
        Ok(Self { group, confined, agent, output, pace, stopping: Once::new(), log, workspace })
    }

    /// Of the process that leads the group.
    pub(super) fn id(&self) -> u32 {
        self.group.child().id()
    }

    pub(super) fn take_pipes(&self) -> (Option<ChildStdin>, Option<ChildStdout>) {
        let mut child = self.group.child();
        (child.stdin().take(), child.stdout().take())
    }

    /// How it ended, as in "the server …", if it has.
    pub(super) fn ending(&self) -> Option<String> {
        let status = self.group.leader_status()?;
        Some(match (self.confined.as_ref().and_then(ConfinedProcess::exceeded), status.code()) {
            (Some(bound), _) => format!("was stopped by the sandbox for taking more than {bound}"),
            (None, Some(code)) => format!("exited with status {code}"),
            (None, None) => format!("was ended by {status}"),
        })
    }

    /// Behind a launcher such as `npx`, only the end of its output shows that the server has left.
    pub(super) fn has_left(&self) -> bool {
        self.log.has_ended() && self.group.leader_status().is_some()
    }

    /// Like [`Self::ending`], after a first sign of it. Also waits for its last words.
    pub(super) fn await_ending(&self) -> Option<String> {
        poll(ENDING_TIME, || self.has_left());
        self.ending()
    }

    pub(super) fn stop(&self) {
        self.stop_draining(|| true);
    }

    /// Asks it to stop, gives it time to tidy up, and kills what is left. Meanwhile `drain` reads
    /// some of the pipe that the caller has taken, and says whether that has ended.
    pub(super) fn stop_draining(&self, mut drain: impl FnMut() -> bool) {
        self.stopping.call_once(|| {
            self.agent.iter().for_each(|agent| agent.close(!self.has_left()));
            self.group.ask_to_stop();
            if !poll(self.pace.tidying_time(), || drain() && self.has_left()) {
                self.pace.note_slow_stop();
            }
            self.group.kill();
            self.confined.iter().for_each(ConfinedProcess::kill);
            // The last lines of a shared log say why the server ended.
            poll(ENDING_TIME, || match self.output {
                Streams::MessagesAndSharedLog => self.has_left(),
                _ => self.group.leader_status().is_some(),
            });
        });
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Whether `is_done` came true in time. It looks often at first, since most waits are very short.
pub(super) fn poll(patience: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !is_done() {
        if began.elapsed() >= patience {
            return false;
        }
        std::thread::sleep((began.elapsed() / 4).clamp(POLL_INTERVAL / 20, POLL_INTERVAL));
    }
    true
}
