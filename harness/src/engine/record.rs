//! `record`: passes a real client's bytes to the server and back, and saves them as a transcript.

use std::collections::HashSet;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::tally;
use crate::error::RunError;
use crate::judge::Phase;
use crate::plan::Plan;
use crate::report::RuleResult;
use crate::transcript::Recording;
use crate::transport::{self, Arrival, Transport, reaper};
use crate::workspace::Workspace;

/// The two sides are listened to in turn. This long goes to the server, and this long to a client
/// that is owed nothing.
const SERVER_TURN: Duration = Duration::from_millis(1);
const CLIENT_TURN: Duration = Duration::from_millis(25);
/// The file is written again after each step, since a client may kill its server without notice.
/// That may take this long in all, and then a tenth of the time.
const SAVING_ALLOWANCE: Duration = Duration::from_millis(500);

/// How a recording ended.
pub(crate) struct Recorded {
    pub steps: usize,
    /// Whether the traffic passed the limit, so that the transcript stops early.
    pub is_cut: bool,
}

/// Serves the client on stdio until it or the server ends. `found` hears once of each broken rule.
pub(crate) fn record(
    plan: &Plan,
    out: &Path,
    found: &mut dyn FnMut(RuleResult),
) -> Result<Recorded, RunError> {
    draft(out)?;
    if plan.target.endpoint.is_some() {
        return Err(RunError("`record` needs a server on stdio".into()));
    }
    let (server, workspace) = transport::connect(plan, None)?;
    let mut relay = Relay {
        server,
        recording: Recording::new(plan.target.transport()),
        plan,
        out,
        workspace: &workspace,
        reported: HashSet::new(),
        began: Instant::now(),
        saved_length: 0,
        time_saving: Duration::ZERO,
    };
    let relayed = relay.run(&read_stdin(), found);
    relay.save()?;
    relay.report(true, found);
    relayed?;
    Ok(Recorded { steps: relay.recording.length(), is_cut: relay.recording.is_full() })
}

struct Relay<'a> {
    server: Box<dyn Transport>,
    recording: Recording,
    plan: &'a Plan,
    out: &'a Path,
    workspace: &'a Workspace,
    reported: HashSet<&'static str>,
    began: Instant,
    saved_length: usize,
    time_saving: Duration,
}

impl Relay<'_> {
    fn run(
        &mut self,
        client: &Receiver<Vec<u8>>,
        found: &mut dyn FnMut(RuleResult),
    ) -> Result<(), RunError> {
        let mut last_active = Instant::now();
        loop {
            let peer = &self.recording.judge.peer;
            let is_owed = peer.ledger.oldest_owed().is_some();
            if peer.phase < Phase::InputClosed {
                let is_quiet = !is_owed && last_active.elapsed() > CLIENT_TURN;
                if self.hear_client(client, if is_quiet { CLIENT_TURN } else { Duration::ZERO }) {
                    last_active = Instant::now();
                }
            } else if !is_owed && last_active.elapsed() > self.plan.timeout {
                self.recording.judge.outstayed();
                return Ok(());
            }
            let arrival = self.server.next(Instant::now() + SERVER_TURN);
            // After an interrupt the server is killed, which is no fault of its own.
            if reaper::interrupted() {
                return Ok(());
            }
            let for_client = match arrival {
                Some(Arrival::Line(mut line)) => {
                    self.recording.received(&line);
                    line.push(b'\n');
                    line
                }
                Some(Arrival::Unfinished(bytes)) => {
                    self.recording.judge.unframed(Some(&bytes));
                    bytes
                }
                Some(Arrival::TooLong) => {
                    self.recording.judge.unframed(None);
                    return Ok(());
                }
                Some(Arrival::Ended(how)) => {
                    self.recording.judge.ended(&how);
                    return Ok(());
                }
                Some(Arrival::Http(..)) | None => Vec::new(),
            };
            if self.time_saving < SAVING_ALLOWANCE + self.began.elapsed() / 10 {
                self.save()?;
            }
            self.report(false, found);
            if !for_client.is_empty() {
                last_active = Instant::now();
                let mut stdout = io::stdout().lock();
                if stdout.write_all(&for_client).and_then(|()| stdout.flush()).is_err() {
                    return Ok(());
                }
            }
        }
    }

    /// Says whether the client wrote, or closed its end, within `patience`.
    fn hear_client(&mut self, client: &Receiver<Vec<u8>>, patience: Duration) -> bool {
        match client.recv_timeout(patience) {
            Ok(chunk) => {
                self.recording.sent(&chunk);
                self.server.send(&chunk);
            }
            Err(RecvTimeoutError::Disconnected) => {
                self.recording.judge.input_closed();
                self.server.close_input();
            }
            Err(RecvTimeoutError::Timeout) => return false,
        }
        true
    }

    /// Replaces the file in one move, so that it is whole whenever this process is killed.
    fn save(&mut self) -> Result<(), RunError> {
        if self.recording.length() == self.saved_length {
            return Ok(());
        }
        let began = Instant::now();
        let secrets = self.plan.target.secrets();
        let text = self.recording.transcript(self.workspace.path(), &secrets).to_string();
        let mut draft = draft(self.out)?;
        let written = draft.write_all(text.as_bytes());
        written
            .and_then(|()| Ok(draft.persist(self.out)?))
            .map_err(|cause| RunError::at(self.out, cause))?;
        self.saved_length = self.recording.length();
        self.time_saving += began.elapsed();
        Ok(())
    }

    fn report(&mut self, is_last: bool, found: &mut dyn FnMut(RuleResult)) {
        let (revision, workspace) = (self.recording.judge.peer.revision, self.workspace.path());
        for violation in self.recording.take_violations(is_last) {
            if self.reported.insert(violation.rule.id) {
                found(tally::broken(self.plan, &violation, revision, workspace, &[], self.out));
            }
        }
    }
}

/// A new file beside `out`, to take its place.
fn draft(out: &Path) -> Result<NamedTempFile, RunError> {
    if out.exists() && !out.is_file() {
        return Err(RunError::at(
            out,
            "this is no file; `record --out` names the transcript itself",
        ));
    }
    let folder = out.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)
        .and_then(|()| NamedTempFile::new_in(folder))
        .map_err(|cause| RunError::at(out, cause))
}

/// Each read of stdin, until it ends.
fn read_stdin() -> Receiver<Vec<u8>> {
    let (chunks, received) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Ok(chunk @ [_, ..]) = stdin.fill_buf() {
            let length = chunk.len();
            if chunks.send(chunk.to_vec()).is_err() {
                break;
            }
            stdin.consume(length);
        }
    });
    received
}
