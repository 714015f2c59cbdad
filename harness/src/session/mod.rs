//! One connection to the server, as blocking calls. Every byte goes through the judge, except by
//! the [`shortcut`] that `bench` takes.

mod answers;
mod capture;
mod client;
pub(crate) mod codex;
mod handles;
mod http;
mod log;
mod markers;
mod patience;
mod pipelining;
mod planting;
mod profile;
mod relay;
mod shortcut;
#[cfg(test)]
mod tests;
mod waiting;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

pub(crate) use self::answers::{Question, response};
pub(crate) use self::capture::{Capture, Source, find_json};
pub(crate) use self::client::{ROUND_LIMIT, abridged, envelope, retry};
use self::handles::choices_in;
pub(crate) use self::handles::handles_in;
use self::http::Sender;
pub(crate) use self::log::{Control, Entry};
pub(crate) use self::profile::Profile;
use crate::Revision;
use crate::connect::transport::{self, Transport};
use crate::connect::workspace::{Planted, Workspace};
use crate::judge::{Catalog, Connection, Judge, Message, Phase, Verdicts};
use crate::probe::Plan;
use crate::text::RunError;
use crate::text::placeholder::{OUTSIDE, PLACEHOLDER};

/// Markers take their ids from here up, clear of those in transcripts.
const FIRST_MARKER_ID: u64 = 900_000_001;
/// About how many bytes the messages in a log may take before only their outlines are added.
const LOG_WEIGHT: usize = 16 << 20;

pub(crate) struct Session {
    // Declared first, so that the server is stopped before its workspace is removed.
    transport: Box<dyn Transport>,
    workspace: Arc<Workspace>,
    planted: Option<Planted>,
    changed_inside: bool,
    plan: Arc<Plan>,
    judge: Judge,
    client: http::Client,
    /// What was done, from which a transcript can be written.
    log: Vec<Entry>,
    /// Of the messages logged since the log was last cut.
    log_weight: usize,
    /// Messages that nobody has waited for yet.
    inbox: VecDeque<(Message, usize)>,
    next_id: u64,
    next_marker_id: u64,
    /// Whether the server has sent any message, which shows that it has started.
    has_spoken: bool,
    /// Whether the server has sent a request, other than a ping, while no call was under way.
    asked_unprompted: bool,
    /// The methods of server requests that the caller answers; the rest get a default answer.
    answered_by_caller: Vec<String>,
    /// Default answers that wait for the caller to finish a line.
    held_back: Vec<u8>,
    /// What default answers have cost since the caller last sent anything.
    answers_weight: usize,
    timing: patience::Timing,
    /// What the server did instead of serving, once it is gone.
    ending: Option<String>,
    /// What waits for the real client, if the session carries one.
    relayed: Option<relay::Relayed>,
}

/// Why an exchange could not be finished. The judge has drawn its conclusions already.
#[derive(Clone, Debug)]
pub(crate) enum SessionError {
    /// The server died or stalled.
    Over,
    /// The server lives, and did not send what was waited for.
    Unanswered,
    /// The server did not take a step that the rest depends on.
    Refused,
    Interrupted,
    Failed(RunError),
}

pub(crate) type SessionResult<T = ()> = Result<T, SessionError>;

impl Session {
    /// Starts the server in a fresh workspace, and sends nothing.
    pub(crate) fn start(
        plan: &Arc<Plan>,
        revision: Revision,
        catalog: Arc<Catalog>,
    ) -> Result<Self, RunError> {
        let (transport, workspace) =
            transport::connect(&plan.target, plan.timeout, plan.startup_timeout(), None)?;
        Ok(Self::over(transport, workspace, plan, fresh_judge(plan, revision, catalog)))
    }

    fn over(
        transport: Box<dyn Transport>,
        workspace: Arc<Workspace>,
        plan: &Arc<Plan>,
        judge: Judge,
    ) -> Self {
        Self {
            transport,
            workspace,
            planted: None,
            changed_inside: false,
            plan: Arc::clone(plan),
            judge,
            client: http::Client::default(),
            log: Vec::new(),
            log_weight: 0,
            inbox: VecDeque::new(),
            next_id: 1,
            next_marker_id: FIRST_MARKER_ID,
            has_spoken: false,
            asked_unprompted: false,
            answered_by_caller: Vec::new(),
            held_back: Vec::new(),
            answers_weight: 0,
            timing: patience::Timing::default(),
            ending: None,
            relayed: None,
        }
    }

    /// Writes exactly these bytes, which need not end a line.
    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) {
        self.log_and_send(bytes, Vec::new());
    }

    fn log_and_send(&mut self, bytes: &[u8], mut captures: Vec<Capture>) {
        captures.extend(handles_in(bytes, &self.log));
        captures.extend(choices_in(bytes, &self.log));
        self.log.push(Entry::Sent(bytes.into(), captures));
        self.transmit(bytes, Sender::Caller);
        if !self.judge.mid_line() && !self.held_back.is_empty() {
            let answers = std::mem::take(&mut self.held_back);
            self.transmit(&answers, Sender::Reflex);
        }
    }

    /// Writes one line, with `{workspace}` filled in.
    pub(crate) fn send(&mut self, line: &str) {
        self.send_using(line, &[]);
    }

    /// Like [`Self::send`], for a line with values from messages in the log, each at a pointer. A
    /// transcript then captures them. The protocol's own handles need not be named.
    pub(crate) fn send_using(&mut self, line: &str, uses: &[(Source, String)]) {
        let line = (self.fill_in(line) + "\n").into_bytes();
        let captures = uses.iter().filter_map(|(source, at)| source.clone().used_in(&line, at));
        self.log_and_send(&line, captures.collect());
    }

    /// JSON text with `{workspace}` and `{outside}` filled in.
    pub(crate) fn fill_in(&self, json: &str) -> String {
        let folders = [(PLACEHOLDER, self.workspace.path()), (OUTSIDE, self.workspace.outside())];
        let used = folders.into_iter().filter(|(placeholder, _)| json.contains(placeholder));
        used.fold(json.to_owned(), |json, (placeholder, path)| {
            json.replace(placeholder, &crate::text::json_escaped(path))
        })
    }

    /// The clock of every wait and of [`Sent::at`]. It stands still while the transport holds a
    /// request back, since that is no silence of the server's.
    ///
    /// [`Sent::at`]: crate::judge::Sent::at
    pub(crate) fn now(&self) -> Instant {
        Instant::now() - self.transport.paused()
    }

    pub(crate) fn conn(&self) -> &Connection {
        &self.judge.conn
    }

    pub(crate) fn revision(&self) -> Revision {
        self.judge.conn.revision
    }

    pub(crate) fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    /// The server's end, if it has come, blamed on the first request that got no reply.
    pub(crate) fn death_by_oldest(&self) -> Option<crate::judge::Violation> {
        self.judge.death_by_oldest(self.ending()?)
    }

    /// Whether the server has sent any message.
    pub(crate) fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    pub(crate) fn is_usable(&self) -> bool {
        self.judge.conn.phase < Phase::InputClosed
    }

    /// Whether the client has broken the protocol in a way that leaves only survival to judge.
    pub(crate) fn is_spoilt(&self) -> bool {
        self.judge.is_spoilt()
    }

    /// Stops the server, and keeps what the session knows.
    pub(crate) fn stop(&mut self) {
        self.transport.stop();
        self.judge.conn.phase = Phase::Over;
    }

    pub(crate) fn catalog_mut(&mut self) -> &mut Catalog {
        Arc::make_mut(&mut self.judge.conn.catalog)
    }

    pub(crate) fn log(&self) -> &[Entry] {
        &self.log
    }

    /// Drops the log from `length` on, so that a long run keeps its memory flat.
    pub(crate) fn truncate_log(&mut self, length: usize) {
        self.log.truncate(length);
        self.log_weight = 0;
    }

    pub(crate) fn log_is_full(&self) -> bool {
        self.log_weight > LOG_WEIGHT
    }

    /// The verdicts that have not been taken yet.
    pub(crate) fn verdicts(&mut self) -> &mut Verdicts {
        self.judge.verdicts()
    }

    pub(crate) fn take_verdicts(&mut self) -> Verdicts {
        let mut verdicts = self.judge.take_verdicts();
        verdicts.generalize(self.workspace().path());
        self.contain_trouble(&mut verdicts);
        verdicts
    }

    pub(crate) fn stderr_tail(&self) -> Vec<String> {
        transport::last_lines(&self.transport.log_since(0))
    }

    /// How the server ended, as in "the server …", if it has.
    pub(crate) fn ending(&self) -> Option<&str> {
        self.ending.as_deref()
    }

    /// Starts a case afresh: forgets unread messages, and numbers requests from `first_id` or above.
    pub(crate) fn begin_case(&mut self, first_id: u64) {
        self.inbox.clear();
        self.reset_http();
        self.next_id = self.next_id.max(first_id);
    }

    fn transmit(&mut self, bytes: &[u8], sender: Sender) {
        if sender == Sender::Caller {
            self.answers_weight = 0;
            if self.conn().ledger.in_flight().all(|sent| sent.is_marker) {
                self.timing.log_length = self.transport.log_length();
            }
        }
        if self.transport.http().is_some() {
            return self.post(bytes, sender);
        }
        match sender {
            Sender::Marker => self.judge.sent_marker(bytes, Instant::now()),
            _ => self.judge.sent(bytes, Instant::now()),
        }
        self.transport.send(bytes);
    }
}

fn fresh_judge(plan: &Plan, revision: Revision, catalog: Arc<Catalog>) -> Judge {
    let mut judge = Judge::new(
        revision,
        plan.target.transport(),
        catalog,
        crate::rules::observers(),
        Instant::now(),
    );
    judge.conn.declarations = Arc::new(plan.config.declarations());
    judge.conn.http.deprecated = plan.target.endpoint.as_ref().is_some_and(|at| at.is_deprecated());
    judge.conn.http.is_loopback = plan.target.is_loopback();
    judge
}
