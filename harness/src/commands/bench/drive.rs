//! Keeps operations in flight on one session, and accounts for everything that comes back.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io::Write;
use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::Value;

use super::operation::{Place, Tail, tail};
use super::reply::{Failure, Incoming};
use super::reply_template::ReplyTemplate;
use super::shortcut;
use super::tally::Tally;
use super::work::Work;
use crate::connect::reaper;
use crate::connect::throttle::longest_wait;
use crate::connect::transport::Arrival;
use crate::report::bench::Pace;
use crate::session::{Question, Session, response};
use crate::spec::http::Part;
use crate::spec::{MESSAGE_LIMIT, TransportKind};

/// One operation in each such interval passes through the judge.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);
/// How often the requests in flight are searched for overdue ones.
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);
/// Timers may be this late, so the last stretch before a send that has its time is polled.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// Clear of the ids of the opening.
const FIRST_ID: u64 = 1_000_000;
/// Set in the serials of HTTP exchanges that the judge does not know.
const UNJUDGED: u64 = 1 << 63;
/// How many requests that were given up on are remembered, so that a late reply is no second error.
const MOST_WRITTEN_OFF: usize = 1 << 14;
/// A stream that stays open after its reply is dropped once this many others have replied.
const MOST_LINGERING: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Judging {
    All,
    Sample,
}

pub(super) struct Driver {
    pub session: Session,
    pub work: Work,
    timeout: Duration,
    judging: Judging,
    tally: Tally,
    /// By the id of the request that each waits on.
    flights: HashMap<u64, Flight>,
    /// The id that each open HTTP exchange carries, by serial.
    carriers: HashMap<u64, u64>,
    lingering: VecDeque<u64>,
    written_off: BTreeSet<u64>,
    next_id: u64,
    line: Vec<u8>,
    /// Of the last judged reply that completed an operation, if any like it would.
    mould: Option<ReplyTemplate>,
    next_sample: Instant,
    /// When a silent server was asked whether it lives.
    doubted: Option<Instant>,
    /// When the server last asked for a pause, and how long a one.
    pause: (Instant, Duration),
}

/// An operation under way.
struct Flight {
    /// When it was meant to begin.
    began: Instant,
    /// When its latest request was sent.
    sent: Instant,
    is_judged: bool,
    serial: Option<u64>,
    place: Place,
}

/// A reply's operation, with the request that follows if there is one.
type Landing = (Flight, Result<Option<Tail>, Failure>);

/// Completes the sentence "the server …".
type Ending = String;

impl Driver {
    pub(super) fn new(session: Session, work: Work, timeout: Duration) -> Self {
        let now = Instant::now();
        Self {
            session,
            work,
            timeout,
            judging: Judging::All,
            tally: Tally::new(now, Duration::ZERO),
            flights: HashMap::new(),
            carriers: HashMap::new(),
            lingering: VecDeque::new(),
            written_off: BTreeSet::new(),
            next_id: FIRST_ID,
            line: Vec::new(),
            mould: None,
            next_sample: now,
            doubted: None,
            pause: (now, Duration::ZERO),
        }
    }

    /// Begins operations for `time`, and waits for the last of them.
    pub(super) fn run(
        &mut self,
        pace: Pace,
        time: Duration,
        judging: Judging,
    ) -> (Tally, Option<Ending>) {
        if let Err(ending) = self.sit_out_pause() {
            return (Tally::new(Instant::now(), time), Some(ending));
        }
        let start = Instant::now();
        (self.judging, self.tally) = (judging, Tally::new(start, time));
        self.next_sample = start;
        let ending = self.keep_pace(pace, start, start + time).err();
        self.tally.failed_times(Failure::new("no reply"), self.flights.drain().count() as u64);
        (self.tally.clone(), ending)
    }

    fn pause_left(&self, now: Instant) -> Duration {
        self.pause.1.saturating_sub(now - self.pause.0)
    }

    fn sit_out_pause(&self) -> Result<(), Ending> {
        if self.pause.1 > longest_wait(self.timeout) {
            return Err(format!(
                "limits its rate, and asked for a pause of {} s",
                self.pause.1.as_secs()
            ));
        }
        while !self.pause_left(Instant::now()).is_zero() && !reaper::interrupted() {
            std::thread::sleep(SWEEP_INTERVAL);
        }
        Ok(())
    }

    fn keep_pace(&mut self, pace: Pace, start: Instant, end: Instant) -> Result<(), Ending> {
        let (mut now, mut next_sweep, mut begun) = (start, start + SWEEP_INTERVAL, 0);
        loop {
            // A server that has fallen behind a rate gets one timeout in which to catch up.
            let is_over = now >= end + self.timeout;
            let pause = self.pause_left(now);
            let is_over =
                is_over || !pause.is_zero() && pause >= end.saturating_duration_since(now);
            let due = |begun| Some(pace.due(begun, start, now)).filter(|at| *at < end && !is_over);
            let room = if pause.is_zero() { pace.most_in_flight() } else { 0 };
            while self.flights.len() < room
                && let Some(at) = due(begun).filter(|at| *at <= now)
            {
                begun += 1;
                if !self.begin(at, now) {
                    return Ok(());
                }
            }
            let next = due(begun);
            if next.is_none() && self.flights.is_empty() && self.doubted.is_none() {
                let unsent = pace.owed(end - start).saturating_sub(begun);
                self.tally.failed_times(Failure::new("not sent, as the rate was too high"), unsent);
                return Ok(());
            }
            let next = next.filter(|_| self.flights.len() < room);
            let wake = next.map_or(next_sweep, |at| next_sweep.min(at - TIMER_SLACK));
            let arrival = self.session.transport_mut().next(wake);
            now = Instant::now();
            if let Some(arrival) = arrival {
                self.take(arrival, now)?;
            }
            if now >= next_sweep {
                self.sweep(now)?;
                next_sweep = now + SWEEP_INTERVAL;
            }
        }
    }

    /// Says whether there was a request to send.
    fn begin(&mut self, began: Instant, now: Instant) -> bool {
        let is_judged = self.judging == Judging::All || now >= self.next_sample;
        if is_judged {
            self.next_sample = now + SAMPLE_INTERVAL;
            self.tally.judged += 1;
        }
        let flight = Flight { began, sent: now, is_judged, serial: None, place: Place::default() };
        let first = self.work.first(&self.session);
        first.map(|tail| self.send(flight, &tail)).map_err(|it| self.tally.failed(it)).is_ok()
    }

    fn send(&mut self, mut flight: Flight, tail: &str) {
        let id = self.write_line(tail);
        let serial = if flight.is_judged {
            shortcut::send_judged(&mut self.session, &id.into(), &self.line)
        } else {
            shortcut::send_unjudged(&mut self.session, id | UNJUDGED, &self.line, self.work.post());
            Some(id | UNJUDGED)
        };
        let conn = self.session.conn();
        // On HTTP+SSE a POST ends before its reply comes.
        flight.serial =
            serial.filter(|_| conn.transport == TransportKind::Http && !conn.http.deprecated);
        self.carriers.extend(flight.serial.map(|serial| (serial, id)));
        self.flights.insert(id, flight);
    }

    /// Returns the line's id.
    fn write_line(&mut self, tail: &str) -> u64 {
        self.next_id += 1;
        self.line.clear();
        let _ = write!(self.line, r#"{{"jsonrpc":"2.0","id":{},{tail}"#, self.next_id);
        self.next_id
    }

    fn take(&mut self, arrival: Arrival, now: Instant) -> Result<(), Ending> {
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
            Arrival::Http(serial, Part::Whole(head, body)) => {
                (head.is_success() && self.carriers.contains_key(serial)).then_some(body.as_slice())
            }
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
            is_judged |=
                serial & UNJUDGED == 0 && (payload.is_none() || self.carriers.contains_key(serial));
        }
        let landing = payload.and_then(|payload| self.read(payload, &mut is_judged));
        let cut_short = self.cut_short(&arrival);
        // The judge must see a reply before the request that follows from it.
        if is_judged {
            shortcut::submit(&mut self.session, arrival);
        }
        if let Some((id, failure)) = cut_short {
            self.write_off(id, failure);
        }
        let Some((flight, next)) = landing else { return Ok(()) };
        if let Some(serial) = flight.serial.filter(|serial| self.carriers.contains_key(serial)) {
            self.linger(serial);
        }
        match next {
            Ok(Some(tail)) => self.send(Flight { sent: now, ..flight }, &tail),
            Ok(None) => self.tally.completed(flight.began, now),
            Err(failure) => self.tally.failed(failure),
        }
        Ok(())
    }

    /// Reads one message, and corrects `is_judged` by what it turns out to be.
    fn read(&mut self, line: &[u8], is_judged: &mut bool) -> Option<Landing> {
        let repeated = self.mould.as_ref().and_then(|mould| mould.id_of(line));
        if let Some(flight) = repeated.and_then(|id| self.flights.remove(&id)) {
            (*is_judged, self.doubted) = (flight.is_judged, None);
            return Some((flight, Ok(None)));
        }
        match Incoming::read(line) {
            Incoming::Reply { id, outcome } => {
                self.doubted = None;
                if let Some(mut flight) = id.and_then(|id| self.flights.remove(&id)) {
                    *is_judged = flight.is_judged;
                    let (work, place) = (&mut self.work, &mut flight.place);
                    let next = outcome.and_then(|it| work.next(place, &it, line, &self.session));
                    if flight.is_judged && matches!((&next, work), (Ok(None), Work::Repeated(_))) {
                        self.mould = ReplyTemplate::of(line);
                    }
                    return Some((flight, next));
                } else if id.is_some_and(|id| self.written_off.remove(&id)) {
                    *is_judged = false;
                } else {
                    self.tally.failed(Failure::shown_by("a reply with a wrong id", line));
                }
            }
            Incoming::Request { id, method, params } => {
                // The session would give its default answer to a request that it is shown.
                *is_judged &= self.work.recorded_answer(&method).is_none();
                if !*is_judged {
                    self.answer(&Id::from_json(id), &method, params);
                }
            }
            Incoming::Notification => {}
            Incoming::Unreadable => {
                self.tally.failed(Failure::shown_by("text that is no message", line));
            }
        }
        None
    }

    fn answer(&mut self, id: &Id, method: &str, params: &str) {
        let params: Value = serde_json::from_str(params).unwrap_or_default();
        let result = self.work.answer(&Question { method, params: &params }, &self.session);
        let line = self.session.fill_in(&response(id, result)) + "\n";
        self.next_id += 1;
        shortcut::send_unjudged(&mut self.session, self.next_id | UNJUDGED, line.as_bytes(), None);
    }

    /// The request whose HTTP response ends with `arrival` and has not answered it.
    fn cut_short(&mut self, arrival: &Arrival) -> Option<(u64, Failure)> {
        let Arrival::Http(serial, part @ (Part::Whole(..) | Part::Ended(_) | Part::TooLong)) =
            arrival
        else {
            return None;
        };
        self.doubted.take_if(|_| !self.session.conn().http.deprecated);
        let id = self.carriers.remove(serial).filter(|id| self.flights.contains_key(id))?;
        Some(match part {
            Part::Whole(head, body) if !head.is_success() => {
                (id, Failure::shown_by(&format!("status {}", head.status), body))
            }
            _ => (id, Failure::new("no reply")),
        })
    }

    fn linger(&mut self, serial: u64) {
        self.lingering.push_back(serial);
        if self.lingering.len() > MOST_LINGERING
            && let Some(oldest) = self.lingering.pop_front()
        {
            self.hang_up(oldest);
        }
    }

    fn hang_up(&mut self, serial: u64) {
        if self.carriers.remove(&serial).is_some() {
            self.session.disconnect(serial);
        }
    }

    fn write_off(&mut self, id: u64, failure: Failure) {
        let Some(flight) = self.flights.remove(&id) else { return };
        self.tally.failed(failure);
        shortcut::abandon(&mut self.session, &id.into());
        flight.serial.inspect(|serial| self.hang_up(*serial));
        self.written_off.insert(id);
        if self.written_off.len() > MOST_WRITTEN_OFF {
            self.written_off.pop_first();
        }
    }

    /// Gives up on overdue requests, and tells a server that drops some from one that has stalled.
    fn sweep(&mut self, now: Instant) -> Result<(), Ending> {
        if reaper::interrupted() {
            return Err("was stopped by an interrupt".to_owned());
        }
        if self.doubted.is_some_and(|since| now - since >= self.timeout) {
            return Err("stopped answering; --timeout sets the wait".to_owned());
        }
        let overdue = self.flights.iter().filter(|(_, flight)| now - flight.sent >= self.timeout);
        let overdue: Vec<u64> = overdue.map(|(id, _)| *id).collect();
        if !overdue.is_empty() && self.doubted.is_none() {
            let method = self.session.harmless_method();
            let params = self.session.with_meta(method, serde_json::json!({}));
            let id = self.write_line(&tail(&Value::from(method).to_string(), &params.to_string()));
            shortcut::send_unjudged(&mut self.session, id | UNJUDGED, &self.line, None);
            self.written_off.insert(id);
            self.doubted = Some(now);
        }
        overdue.into_iter().for_each(|id| self.write_off(id, Failure::new("no reply")));
        Ok(())
    }
}
