//! Keeps operations in flight on one session, and accounts for everything that comes back.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io::Write;
use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::Value;

use super::operation::{Next, Progress, request_text};
use super::reply::{Failure, Incoming};
use super::reply_template::ReplyTemplate;
use super::shortcut;
use super::stats::Stats;
use super::workload::Workload;
use crate::connect::reaper;
use crate::connect::throttle::longest_wait;
use crate::connect::transport::Arrival;
use crate::report::bench::Load;
use crate::session::{Question, Sender, Session};
use crate::spec::client::response;
use crate::spec::http::Part;
use crate::spec::{MESSAGE_LIMIT, TransportKind};

/// One operation in each such interval passes through the judge.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);
/// How often the requests in flight are searched for overdue ones.
const EXPIRY_INTERVAL: Duration = Duration::from_millis(50);
/// Timers may be this late, so the last stretch before a send that has its time is polled.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// Clear of the ids of the opening.
const FIRST_ID: u64 = 1_000_000;
/// Set in the serials of HTTP exchanges that the judge does not know.
const UNJUDGED: u64 = 1 << 63;
/// How many requests that were given up on are remembered, so that a late reply is no second error.
const MOST_ABANDONED: usize = 1 << 14;
/// A stream that stays open after its reply is dropped once this many others have replied.
const MOST_LEFT_OPEN: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Judging {
    All,
    Sample,
}

pub(super) struct Driver {
    pub session: Session,
    pub workload: Workload,
    timeout: Duration,
    judging: Judging,
    stats: Stats,
    /// By the id of the request that each waits on.
    pending: HashMap<u64, Pending>,
    /// The id that each open HTTP exchange carries, by serial.
    request_ids: HashMap<u64, u64>,
    left_open: VecDeque<u64>,
    abandoned: BTreeSet<u64>,
    next_id: u64,
    line: Vec<u8>,
    /// Of the last judged reply that completed an operation, if any like it would.
    template: Option<ReplyTemplate>,
    next_sample: Instant,
    /// When a silent server was asked whether it lives.
    pinged_at: Option<Instant>,
    /// When the server last asked for a pause, and how long a one.
    pause: (Instant, Duration),
}

/// An operation under way.
struct Pending {
    /// When it was meant to begin.
    began: Instant,
    /// When its latest request was sent.
    sent: Instant,
    is_judged: bool,
    serial: Option<u64>,
    progress: Progress,
}

/// Completes the sentence "the server …".
type EndReason = String;

impl Driver {
    pub(super) fn new(session: Session, workload: Workload, timeout: Duration) -> Self {
        let now = Instant::now();
        Self {
            session,
            workload,
            timeout,
            judging: Judging::All,
            stats: Stats::new(now, Duration::ZERO),
            pending: HashMap::new(),
            request_ids: HashMap::new(),
            left_open: VecDeque::new(),
            abandoned: BTreeSet::new(),
            next_id: FIRST_ID,
            line: Vec::new(),
            template: None,
            next_sample: now,
            pinged_at: None,
            pause: (now, Duration::ZERO),
        }
    }

    /// Begins operations for `time`, and waits for the last of them.
    pub(super) fn run(
        &mut self,
        load: Load,
        time: Duration,
        judging: Judging,
    ) -> (Stats, Option<EndReason>) {
        if let Err(ending) = self.wait_for_pause() {
            return (Stats::new(Instant::now(), time), Some(ending));
        }
        let start = Instant::now();
        (self.judging, self.stats) = (judging, Stats::new(start, time));
        self.next_sample = start;
        let ending = self.apply_load(load, start, start + time).err();
        self.stats.failed_times(Failure::new("no reply"), self.pending.drain().count() as u64);
        (self.stats.clone(), ending)
    }

    fn pause_left(&self, now: Instant) -> Duration {
        self.pause.1.saturating_sub(now - self.pause.0)
    }

    fn wait_for_pause(&self) -> Result<(), EndReason> {
        if self.pause.1 > longest_wait(self.timeout) {
            let seconds = self.pause.1.as_secs();
            return Err(format!("limits its rate, and asked for a pause of {seconds} s"));
        }
        while !self.pause_left(Instant::now()).is_zero() && !reaper::interrupted() {
            std::thread::sleep(EXPIRY_INTERVAL);
        }
        Ok(())
    }

    fn apply_load(&mut self, load: Load, start: Instant, end: Instant) -> Result<(), EndReason> {
        let (mut now, mut next_expiry, mut begun) = (start, start + EXPIRY_INTERVAL, 0);
        loop {
            // A server that has fallen behind a rate gets one timeout in which to catch up.
            let is_over = now >= end + self.timeout;
            let pause = self.pause_left(now);
            let is_over =
                is_over || !pause.is_zero() && pause >= end.saturating_duration_since(now);
            let due = |begun| Some(load.due(begun, start, now)).filter(|at| *at < end && !is_over);
            let room = if pause.is_zero() { load.most_in_flight() } else { 0 };
            while self.pending.len() < room
                && let Some(at) = due(begun).filter(|at| *at <= now)
            {
                begun += 1;
                if !self.begin(at, now) {
                    return Ok(());
                }
            }
            let next = due(begun);
            if next.is_none() && self.pending.is_empty() && self.pinged_at.is_none() {
                let unsent = load.expected_count(end - start).saturating_sub(begun);
                self.stats.failed_times(Failure::new("not sent, as the rate was too high"), unsent);
                return Ok(());
            }
            let next = next.filter(|_| self.pending.len() < room);
            let wake = next.map_or(next_expiry, |at| next_expiry.min(at - TIMER_SLACK));
            let arrival = self.session.transport_mut().next(wake);
            now = Instant::now();
            if let Some(arrival) = arrival {
                self.take(arrival, now)?;
            }
            if now >= next_expiry {
                self.expire(now)?;
                next_expiry = now + EXPIRY_INTERVAL;
            }
        }
    }

    /// Says whether there was a request to send.
    fn begin(&mut self, began: Instant, now: Instant) -> bool {
        let is_judged = self.judging == Judging::All || now >= self.next_sample;
        if is_judged {
            self.next_sample = now + SAMPLE_INTERVAL;
            self.stats.judged += 1;
        }
        let operation =
            Pending { began, sent: now, is_judged, serial: None, progress: Progress::default() };
        let first = self.workload.first(&self.session).map_err(|it| self.stats.failed(it));
        first.map(|request_text| self.send(operation, &request_text)).is_ok()
    }

    fn send(&mut self, mut operation: Pending, request_text: &str) {
        let id = self.write_line(request_text);
        let serial = if operation.is_judged {
            // It is not logged, and does not wait for its turn.
            self.session.transmit(&self.line, Sender::Automatic);
            self.session.conn().ledger.waiting(&id.into()).map(|sent| sent.serial)
        } else {
            let post = self.workload.post();
            shortcut::send_unjudged(&mut self.session, id | UNJUDGED, &self.line, post);
            Some(id | UNJUDGED)
        };
        let conn = self.session.conn();
        // On HTTP+SSE a POST ends before its reply comes.
        operation.serial =
            serial.filter(|_| conn.transport == TransportKind::Http && !conn.http.deprecated);
        self.request_ids.extend(operation.serial.map(|serial| (serial, id)));
        self.pending.insert(id, operation);
    }

    /// Returns the line's id.
    fn write_line(&mut self, request_text: &str) -> u64 {
        self.next_id += 1;
        self.line.clear();
        let _ = write!(self.line, r#"{{"jsonrpc":"2.0","id":{},{request_text}"#, self.next_id);
        self.next_id
    }

    fn take(&mut self, arrival: Arrival, now: Instant) -> Result<(), EndReason> {
        let payload = match &arrival {
            Arrival::Line(line) => Some(line.as_slice()),
            Arrival::Http(serial, Part::Whole(head, body)) if head.is_busy(body) => {
                let asked = head.retry_after().unwrap_or_default();
                self.pause = (now, asked.max(self.pause_left(now)));
                self.session.disconnect(*serial);
                None
            }
            Arrival::Http(_, Part::Unsent(_)) => {
                shortcut::submit(&mut self.session, arrival);
                return Err("could not be sent a request".to_owned());
            }
            // A POST that is only acknowledged may have any body.
            Arrival::Http(serial, Part::Whole(head, body)) => (head.is_success()
                && self.request_ids.contains_key(serial))
            .then_some(body.as_slice()),
            Arrival::Http(_, Part::Event(event)) => event.message(),
            Arrival::Http(..) | Arrival::Unfinished(_) => None,
            Arrival::TooLong => {
                return Err(format!("wrote a line of over {} MiB", MESSAGE_LIMIT >> 20));
            }
            Arrival::Ended(how) => return Err(how.clone()),
        };
        let payload = payload.filter(|payload| !payload.trim_ascii().is_empty());
        let mut is_judged = self.judging == Judging::All;
        if let Arrival::Http(serial, _) = &arrival {
            is_judged |= serial & UNJUDGED == 0
                && (payload.is_none() || self.request_ids.contains_key(serial));
        }
        let replied = payload.and_then(|payload| self.read(payload, &mut is_judged));
        let cut_short = self.cut_short(&arrival);
        // The judge must see a reply before the request that follows from it.
        if is_judged {
            shortcut::submit(&mut self.session, arrival);
        }
        if let Some((id, failure)) = cut_short {
            self.abandon(id, failure);
        }
        let Some((operation, next)) = replied else { return Ok(()) };
        if let Some(serial) = operation.serial.filter(|it| self.request_ids.contains_key(it)) {
            self.leave_open(serial);
        }
        match next {
            Ok(Some(request_text)) => self.send(Pending { sent: now, ..operation }, &request_text),
            Ok(None) => self.stats.completed(operation.began, now),
            Err(failure) => self.stats.failed(failure),
        }
        Ok(())
    }

    /// Reads one message, and corrects `is_judged` by what it turns out to be.
    fn read(&mut self, line: &[u8], is_judged: &mut bool) -> Option<(Pending, Next)> {
        let repeated = self.template.as_ref().and_then(|template| template.id_of(line));
        if let Some(operation) = repeated.and_then(|id| self.pending.remove(&id)) {
            (*is_judged, self.pinged_at) = (operation.is_judged, None);
            return Some((operation, Ok(None)));
        }
        match Incoming::read(line) {
            Incoming::Reply { id, outcome } => {
                self.pinged_at = None;
                if let Some(mut operation) = id.and_then(|id| self.pending.remove(&id)) {
                    *is_judged = operation.is_judged;
                    let (workload, progress) = (&mut self.workload, &mut operation.progress);
                    let next =
                        outcome.and_then(|it| workload.next(progress, &it, line, &self.session));
                    if *is_judged && matches!(next, Ok(None)) && workload.repeated().is_some() {
                        self.template = ReplyTemplate::of(line);
                    }
                    return Some((operation, next));
                } else if id.is_some_and(|id| self.abandoned.remove(&id)) {
                    *is_judged = false;
                } else {
                    self.stats.failed(Failure::shown_by("a reply with a wrong id", line));
                }
            }
            Incoming::Request { id, method, params } => {
                // The session would give its default answer to a request that it is shown.
                *is_judged &= self.workload.recorded_answer(&method).is_none();
                if !*is_judged {
                    self.answer(&Id::from_json(id), &method, params);
                }
            }
            Incoming::Notification => {}
            Incoming::Unreadable => {
                self.stats.failed(Failure::shown_by("text that is no message", line));
            }
        }
        None
    }

    fn answer(&mut self, id: &Id, method: &str, params: &str) {
        let params: Value = serde_json::from_str(params).unwrap_or_default();
        let result = self.workload.answer(&Question { method, params: &params }, &self.session);
        let line = self.session.fill_in(&response(id, result)) + "\n";
        self.next_id += 1;
        shortcut::send_unjudged(&mut self.session, self.next_id | UNJUDGED, line.as_bytes(), None);
    }

    /// The request whose HTTP response ends with `arrival` and has not answered it.
    fn cut_short(&mut self, arrival: &Arrival) -> Option<(u64, Failure)> {
        let Arrival::Http(serial, part) = arrival else { return None };
        matches!(part, Part::Whole(..) | Part::Ended(_) | Part::TooLong).then_some(())?;
        self.pinged_at.take_if(|_| !self.session.conn().http.deprecated);
        let id = self.request_ids.remove(serial).filter(|id| self.pending.contains_key(id))?;
        Some(match part {
            Part::Whole(head, body) if !head.is_success() => {
                (id, Failure::shown_by(&format!("status {}", head.status), body))
            }
            _ => (id, Failure::new("no reply")),
        })
    }

    fn leave_open(&mut self, serial: u64) {
        self.left_open.push_back(serial);
        if self.left_open.len() > MOST_LEFT_OPEN
            && let Some(oldest) = self.left_open.pop_front()
        {
            self.disconnect(oldest);
        }
    }

    fn disconnect(&mut self, serial: u64) {
        if self.request_ids.remove(&serial).is_some() {
            self.session.disconnect(serial);
        }
    }

    fn abandon(&mut self, id: u64, failure: Failure) {
        let Some(operation) = self.pending.remove(&id) else { return };
        self.stats.failed(failure);
        if let Some(sent) = self.session.conn().ledger.waiting(&id.into()).cloned() {
            self.session.give_up(&sent);
        }
        operation.serial.inspect(|serial| self.disconnect(*serial));
        self.abandoned.insert(id);
        if self.abandoned.len() > MOST_ABANDONED {
            self.abandoned.pop_first();
        }
    }

    /// Gives up on overdue requests, and tells a server that drops some from one that has stalled.
    fn expire(&mut self, now: Instant) -> Result<(), EndReason> {
        if reaper::interrupted() {
            return Err("was stopped by an interrupt".to_owned());
        }
        if self.pinged_at.is_some_and(|since| now - since >= self.timeout) {
            return Err("stopped answering; --timeout sets the wait".to_owned());
        }
        let overdue =
            self.pending.iter().filter(|(_, operation)| now - operation.sent >= self.timeout);
        let overdue: Vec<u64> = overdue.map(|(id, _)| *id).collect();
        if !overdue.is_empty() && self.pinged_at.is_none() {
            let method = self.session.harmless_method();
            let params = self.session.with_meta(method, serde_json::json!({}));
            let id = self
                .write_line(&request_text(&Value::from(method).to_string(), &params.to_string()));
            shortcut::send_unjudged(&mut self.session, id | UNJUDGED, &self.line, None);
            self.abandoned.insert(id);
            self.pinged_at = Some(now);
        }
        overdue.into_iter().for_each(|id| self.abandon(id, Failure::new("no reply")));
        Ok(())
    }
}
