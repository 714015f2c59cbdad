//! `record`: passes a real client's bytes to the server and back, and saves them as a transcript.

use std::collections::HashSet;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use mcp_assay_wire::{Line, LineSplitter};

use super::relay::Relayed;
use super::results;
use crate::Revision;
use crate::judge::{Delivery, Input, Symptom};
use crate::probe::Plan;
use crate::report::RuleResult;
use crate::session::{Sender, Session};
use crate::spec::TransportKind;
use crate::text::RunError;
use crate::transcript::{Recording, RecordingFile};

/// The two sides are listened to in turn. This long goes to the server, and this long to a client
/// that is owed nothing.
const SERVER_TURN: Duration = Duration::from_millis(1);
const CLIENT_TURN: Duration = Duration::from_millis(25);
/// The file is written again after each step, since a client may kill its server without notice.
/// That may take this long in all, and then a tenth of the time.
const SAVING_ALLOWANCE: Duration = Duration::from_millis(500);

/// How a recording ended.
pub(crate) struct Recorded {
    /// Where it is, which is not where it was asked for if a file was there.
    pub path: PathBuf,
    pub steps: usize,
    /// Whether the traffic passed the limit, so that the transcript stops early.
    pub is_cut: bool,
}

/// Serves the client on stdio until it or the server ends. `found` hears once of each broken rule.
pub(crate) fn record(
    plan: &Arc<Plan>,
    out: &Path,
    found: &mut dyn FnMut(RuleResult),
) -> Result<Recorded, RunError> {
    let file = RecordingFile::new(out)?;
    let mut session =
        Session::start(plan.session_options(), Revision::NEWEST_LEGACY, Arc::default())?;
    session.add_listener(Relayed::default());
    let mut relay = Relay {
        session,
        recording: Recording::default(),
        from_client: Some(LineSplitter::new(usize::MAX)),
        plan,
        file,
        reported: HashSet::new(),
        began: Instant::now(),
        saved_length: 0,
        time_saving: Duration::ZERO,
    };
    let relayed = relay.run(&read_stdin(), found);
    relay.save()?;
    relay.report(true, found);
    relayed?;
    Ok(Recorded {
        path: relay.file.path,
        steps: relay.recording.length(),
        is_cut: relay.recording.is_full(),
    })
}

struct Relay<'a> {
    session: Session,
    recording: Recording,
    /// `None` once the client has closed its end.
    from_client: Option<LineSplitter>,
    plan: &'a Plan,
    file: RecordingFile,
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
            let conn = self.session.conn();
            let is_owed = conn.ledger.in_flight().any(|sent| !conn.http.has_lost(sent));
            if self.from_client.is_some() {
                let is_quiet = !is_owed && last_active.elapsed() > CLIENT_TURN;
                if self.hear_client(client, if is_quiet { CLIENT_TURN } else { Duration::ZERO }) {
                    last_active = Instant::now();
                }
            } else if self.plan.target.transport() != TransportKind::Stdio {
                // A subscription is owed its reply for ever.
                if !is_owed || last_active.elapsed() > self.plan.timeout {
                    return Ok(());
                }
            } else if last_active.elapsed() > self.plan.timeout {
                self.session.judge.still_running();
                return Ok(());
            }
            let Ok(new) = Relayed::take(&mut self.session, SERVER_TURN) else { return Ok(()) };
            self.recording.received(new.messages, new.bytes.len(), self.session.workspace().path());
            if self.time_saving < SAVING_ALLOWANCE + self.began.elapsed() / 10 {
                self.save()?;
            }
            self.report(false, found);
            if !new.bytes.is_empty() {
                last_active = Instant::now();
                let mut stdout = io::stdout().lock();
                if stdout.write_all(&new.bytes).and_then(|()| stdout.flush()).is_err() {
                    return Ok(());
                }
            }
        }
    }

    /// Says whether the client wrote, or closed its end, within `patience`.
    fn hear_client(&mut self, client: &Receiver<Vec<u8>>, patience: Duration) -> bool {
        let chunk = client.recv_timeout(patience);
        if chunk == Err(RecvTimeoutError::Timeout) {
            return false;
        }
        let Some(mut lines) = self.from_client.take() else { return false };
        if let Ok(chunk) = chunk {
            lines.push(&chunk);
            while let Some(Line::Complete(line)) = lines.next_line() {
                self.pass_on(line);
            }
            self.from_client = Some(lines);
        } else if self.plan.target.transport() == TransportKind::Stdio {
            self.session.transmit(lines.unfinished(), Sender::Caller);
            self.session.close_input();
        }
        true
    }

    fn pass_on(&mut self, line: &[u8]) {
        let revision = self.session.revision();
        let inputs = Input::read(line, Delivery::default(), revision);
        if let Some(other) = inputs.iter().find_map(|it| self.recording.other_era(it, revision)) {
            self.session.switch_to(other);
            (self.recording, self.saved_length) = (Recording::default(), 0);
        }
        let line = [line, b"\n"].concat();
        self.recording.sent(&line, inputs);
        self.session.transmit(&line, Sender::Caller);
    }

    fn save(&mut self) -> Result<(), RunError> {
        if self.recording.length() == self.saved_length {
            return Ok(());
        }
        let began = Instant::now();
        let secrets = self.plan.target.secrets();
        let (conn, workspace) = (self.session.conn(), self.session.workspace().path());
        let text = self.recording.transcript(conn, workspace, &secrets).to_string();
        self.file.write(text)?;
        self.saved_length = self.recording.length();
        self.time_saving += began.elapsed();
        Ok(())
    }

    /// Until the client has settled on an era, a refusal may be the right answer to a wrong guess.
    fn report(&mut self, is_last: bool, found: &mut dyn FnMut(RuleResult)) {
        let is_settled = self.recording.is_settled;
        if !is_settled && !is_last {
            return;
        }
        let violations = self.session.take_verdicts().violations;
        let (revision, workspace) = (self.session.revision(), self.session.workspace().path());
        for violation in violations {
            let counts = is_settled || violation.symptom == Symptom::Death;
            if counts && self.reported.insert(violation.rule.id) {
                let path = &self.file.path;
                found(results::describe(self.plan, &violation, revision, workspace, &[], path));
            }
        }
    }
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
