//! What a session holds, and the plain ways to read it and to send.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::Value;

use super::handles::{choices_in, handles_in};
use super::turn::Turn;
use super::{Capture, Control, Entry, Listener, SessionOptions, Source};
use crate::Revision;
use crate::connect::transport::{self, Transport};
use crate::connect::workspace::{Planted, Snapshot, Workspace};
use crate::judge::{Catalog, Connection, Effect, Judge, Message, Phase, Verdicts};
use crate::spec::http::{Credential, HeaderChange};
use crate::text::RunError;
use crate::text::placeholder::{OUTSIDE, WORKSPACE};

/// Markers take their ids from here up, clear of those in transcripts.
const FIRST_MARKER_ID: u64 = 900_000_001;
/// About how many bytes the messages in a log may take before only their outlines are added.
const LOG_WEIGHT: usize = 16 << 20;

pub(crate) struct Session {
    // Declared first, so that the server is stopped before its workspace is removed.
    pub(super) transport: Transport,
    pub(super) workspace: Arc<Workspace>,
    pub watch: Watch,
    pub(super) listeners: Vec<Box<dyn Listener>>,
    pub(super) options: SessionOptions,
    pub judge: Judge,
    pub(super) client: HttpClient,
    /// What was done, from which a transcript can be written.
    pub(super) log: Vec<Entry>,
    /// Of the messages logged since the log was last cut.
    pub(super) log_weight: usize,
    /// Messages that nobody has waited for yet.
    pub(super) inbox: VecDeque<(Message, usize)>,
    pub(super) next_id: u64,
    pub(super) next_marker_id: u64,
    /// Whether the server has sent any message, which shows that it has started.
    pub(super) has_spoken: bool,
    /// Whether the server has sent a request, other than a ping, while no call was under way.
    pub(super) asked_unprompted: bool,
    /// The methods of server requests that the caller answers; the rest get a default answer.
    pub(super) answered_by_caller: Vec<String>,
    /// Default answers that wait for the caller to finish a line.
    pub(super) held_back: Vec<u8>,
    /// What default answers have cost since the caller last sent anything.
    pub(super) answers_weight: usize,
    pub(super) timing: Timing,
    pub(super) set_up: SetUp,
    pub(super) turn: Option<Turn>,
    /// What the server did instead of serving, once it is gone.
    pub(super) ending: Option<String>,
}

/// Who a line is from. Only the caller's lines are changed by the HTTP steps before them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sender {
    Caller,
    Marker,
    /// The session itself, which does not wait for its turn.
    Automatic,
}

#[derive(Default)]
pub(super) struct HttpClient {
    pub credential: Credential,
    pub changes: Vec<HeaderChange>,
    /// An exchange that later ones must not overtake, and how long they wait for it.
    pub ahead: Option<(u64, Duration)>,
    pub wants_stream: bool,
    /// Whether it opens no stream unless it is told to.
    pub posts_only: bool,
}

impl HttpClient {
    pub(super) fn forget_exchanges(&mut self) {
        (self.ahead, self.wants_stream) = (None, false);
    }
}

/// The values of a line that came from messages in the log, each with its pointer in the line.
pub(crate) type Uses = Vec<(Source, String)>;

/// Plays what a call depends on, and puts the values of this process in its params.
pub(crate) type Preparer = fn(&mut Session, &mut Value) -> Option<Uses>;

#[derive(Default)]
pub(super) struct SetUp {
    pub preparer: Option<Preparer>,
    /// Those of the call under way, if its sender has prepared it.
    pub uses: Option<Uses>,
    /// The length of the log when the case began.
    pub case_start: usize,
}

#[derive(Default)]
pub(super) struct Timing {
    /// No wait goes past this.
    pub deadline: Option<Instant>,
    pub is_hurried: bool,
    /// Whether a call gets the longest wait before it is called lost or endless.
    pub is_thorough: bool,
    /// The serial of the last marker that was sent to an idle server, whose reply shows the round trip.
    pub timed_marker: Option<u64>,
    /// The length of the server's log when it last finished something, or was idle.
    pub log_length: usize,
}

/// What is known of the server's files and its log.
#[derive(Default)]
pub(crate) struct Watch {
    pub planted: Option<Planted>,
    /// Whether the server has changed a canary inside the workspace since this was last cleared.
    pub changed_inside: bool,
    /// The server's files at the latest look, unless calls have gone unwatched since.
    pub(super) files: Option<Snapshot>,
    /// Whether that look was just before the one call that is under way.
    pub(super) is_armed: bool,
    pub(super) spent: Duration,
    /// Whether it looks at every call, however long that takes.
    pub is_constant: bool,
    /// If so, the id of the latest reply that it could watch for, and what had changed by then.
    pub latest: Option<(Id, Vec<Effect>)>,
    /// How much of the server's log the judge has seen.
    pub(super) log_length: usize,
}

impl Watch {
    pub(super) fn forget_files(&mut self) {
        (self.files, self.is_armed) = (None, false);
    }
}

impl Session {
    /// Starts the server in a fresh workspace, and sends nothing.
    pub(crate) fn start(
        options: SessionOptions,
        revision: Revision,
        catalog: Arc<Catalog>,
    ) -> Result<Self, RunError> {
        let SessionOptions { target, timeouts, .. } = &options;
        let (transport, workspace) =
            transport::connect(target, timeouts.reply, timeouts.first_reply(), None)?;
        let judge = options.new_judge(revision, catalog);
        Ok(Self::over(transport, workspace, options, judge))
    }

    pub(super) fn over(
        transport: Transport,
        workspace: Arc<Workspace>,
        options: SessionOptions,
        judge: Judge,
    ) -> Self {
        Self {
            transport,
            workspace,
            watch: Watch::default(),
            listeners: Vec::new(),
            options,
            judge,
            client: HttpClient::default(),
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
            timing: Timing::default(),
            set_up: SetUp::default(),
            turn: None,
            ending: None,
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
            self.transmit(&answers, Sender::Automatic);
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
        let folders = [(WORKSPACE, self.workspace.path()), (OUTSIDE, self.workspace.outside())];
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

    pub(crate) fn options(&self) -> &SessionOptions {
        &self.options
    }

    /// Neither the judge nor the log sees what goes this way.
    pub(crate) fn transport_mut(&mut self) -> &mut Transport {
        &mut self.transport
    }

    pub(crate) fn add_listener(&mut self, listener: impl Listener) {
        self.listeners.push(Box::new(listener));
    }

    pub(crate) fn listener<T: Listener>(&self) -> Option<&T> {
        self.listeners.iter().find_map(|it| (&**it as &dyn Any).downcast_ref())
    }

    pub(crate) fn listener_mut<T: Listener>(&mut self) -> Option<&mut T> {
        self.listeners.iter_mut().find_map(|it| (&mut **it as &mut dyn Any).downcast_mut())
    }

    /// Whether the server has sent any message.
    pub(crate) fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    pub(crate) fn is_usable(&self) -> bool {
        self.judge.conn.phase < Phase::InputClosed
    }

    pub(crate) fn catalog_mut(&mut self) -> &mut Catalog {
        Arc::make_mut(&mut self.judge.conn.catalog)
    }

    pub(crate) fn log(&self) -> &[Entry] {
        &self.log
    }

    /// Logs a step for a replay to take too.
    pub(crate) fn log_step(&mut self, step: Control) {
        self.log.push(Entry::Control(step));
    }

    /// Drops the log from `length` on, so that a long run keeps its memory flat.
    pub(crate) fn truncate_log(&mut self, length: usize) {
        self.log.truncate(length);
        self.set_up.case_start = self.set_up.case_start.min(length);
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
        self.explain_outages(&mut verdicts);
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
        self.set_up.case_start = self.log.len();
        self.next_id = self.next_id.max(first_id);
    }

    /// Like [`Self::send_bytes`], but leaves the bytes out of the log.
    pub(crate) fn transmit(&mut self, bytes: &[u8], sender: Sender) {
        if !self.admit(bytes) {
            return;
        }
        if sender == Sender::Caller {
            if self.workspace.provide(bytes) {
                // The new file is no effect of the server.
                self.watch.forget_files();
            }
            self.answers_weight = 0;
            if self.conn().ledger.in_flight().all(|sent| sent.is_marker) {
                self.timing.log_length = self.transport.log_length();
            }
        }
        self.wake_agent(bytes);
        self.watch_before(bytes);
        let Transport::Pipe(pipe) = &mut self.transport else { return self.post(bytes, sender) };
        match sender {
            Sender::Marker => self.judge.sent_marker(bytes, Instant::now()),
            _ => self.judge.sent(bytes, Instant::now()),
        }
        pipe.send(bytes);
    }
}
