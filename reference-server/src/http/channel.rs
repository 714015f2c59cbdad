//! A connection that outlives one exchange: a legacy session, or a modern request that streams.
//!
//! A modern channel is owned by its response body alone. When the client disconnects, the body is
//! dropped and the request with it, which is all that cancellation takes.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use hyper::body::{Body, Bytes, Frame};
use parking_lot::Mutex;
use tokio::task::AbortHandle;
use tokio::time::{Interval, MissedTickBehavior};

use super::events::EventStream;
use super::response::{self, Response};
use crate::call::Topic;
use crate::connection::{Connection, Mark, STANDALONE, StreamId};

/// The stream of the request with which a connection begins.
pub const FIRST_STREAM: StreamId = 1;

const MAX_SPARE_STREAMS: usize = 32;
const MAX_SPARE_BYTES: usize = 1 << 20;
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub struct Channel(Mutex<State>);

struct State {
    connection: Connection,
    streams: BTreeMap<StreamId, EventStream>,
    /// The last number given to a stream or a reader.
    serial: u64,
    alarm: Option<Alarm>,
    closed: bool,
}

impl Channel {
    pub fn new(connection: Connection) -> Arc<Self> {
        let streams = BTreeMap::new();
        let state = State { connection, streams, serial: FIRST_STREAM, alarm: None, closed: false };
        Arc::new(Self(Mutex::new(state)))
    }

    /// Streams what the connection has to say about its first request.
    pub fn stream_first(self: &Arc<Self>) -> Response {
        let mut state = self.0.lock();
        let response = self.open(&mut state, FIRST_STREAM, false);
        self.deliver(&mut state);
        response
    }

    /// Passes a POST to the connection. Returns the response, and what others should hear of.
    pub fn post(
        self: &Arc<Self>,
        receive: impl FnOnce(&mut Connection, StreamId),
    ) -> (Response, Vec<Topic>) {
        let mut state = self.0.lock();
        let stream = state.next_serial();
        receive(&mut state.connection, stream);
        let changes = std::mem::take(&mut state.connection.outbox.changes);
        let response = immediate_response(&state.connection, stream);
        let response = response.unwrap_or_else(|| self.open(&mut state, stream, false));
        self.deliver(&mut state);
        (response, changes)
    }

    /// Resumes the stream that `last_event_id` belongs to, or else opens a standalone one.
    pub fn get(self: &Arc<Self>, last_event_id: Option<&str>) -> Response {
        let mut state = self.0.lock();
        let resumable =
            last_event_id.and_then(EventStream::parse_event_id).filter(|(id, index)| {
                state.streams.get(id).is_some_and(|stream| *index < stream.count())
            });
        if let Some((stream, index)) = resumable {
            return self.read(&mut state, stream, index + 1);
        }
        let stream = state.next_serial();
        self.open(&mut state, stream, true)
    }

    pub fn report(self: &Arc<Self>, changes: &[Topic]) {
        let mut state = self.0.lock();
        changes.iter().for_each(|topic| state.connection.report_change(*topic));
        self.deliver(&mut state);
    }

    /// Ends every request and every stream.
    pub fn close(self: &Arc<Self>) {
        let mut state = self.0.lock();
        state.closed = true;
        state.connection.close();
        self.deliver(&mut state);
        state.streams.values_mut().for_each(EventStream::finish);
    }

    fn open(self: &Arc<Self>, state: &mut State, id: StreamId, standalone: bool) -> Response {
        state.streams.insert(id, EventStream::new(id, state.connection.revision(), standalone));
        self.read(state, id, 0)
    }

    fn read(self: &Arc<Self>, state: &mut State, stream: StreamId, from: usize) -> Response {
        let serial = state.next_serial();
        state.streams.entry(stream).and_modify(|stream| stream.attach(serial, from));
        let first_tick = tokio::time::Instant::now() + KEEP_ALIVE;
        let mut keep_alive = tokio::time::interval_at(first_tick, KEEP_ALIVE);
        keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
        response::events(EventBody { channel: self.clone(), stream, serial, keep_alive })
    }

    /// Empties the outbox into the streams, and sets the alarm for whatever now waits.
    fn deliver(self: &Arc<Self>, state: &mut State) {
        state.route();
        let Some(at) = state.connection.next_deadline() else { return };
        if state.alarm.as_ref().is_none_or(|alarm| at < alarm.at) {
            let channel = Arc::downgrade(self);
            let task = tokio::spawn(async move {
                tokio::time::sleep_until(at.into()).await;
                let Some(channel) = channel.upgrade() else { return };
                let mut state = channel.0.lock();
                state.alarm = None;
                state.connection.advance(Instant::now());
                channel.deliver(&mut state);
            });
            state.alarm = Some(Alarm { at, task: task.abort_handle() });
        }
    }
}

/// The response to the POST on `stream`, unless that needs events.
pub fn immediate_response(connection: &Connection, stream: StreamId) -> Option<Response> {
    let outbox = &connection.outbox;
    let mut lines = outbox.routed_lines().filter(|(owner, _)| *owner == stream);
    match (lines.next(), lines.next()) {
        _ if connection.is_open(stream) => None,
        (None, _) => Some(response::empty(StatusCode::ACCEPTED)),
        (Some((_, reply)), None) => {
            let status = response::status(outbox.error_code, connection.revision());
            Some(response::json(status, reply.to_owned()))
        }
        _ => None,
    }
}

impl State {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn route(&mut self) {
        let Self { connection, streams, .. } = self;
        for (id, line) in connection.outbox.routed_lines() {
            let stream = if id == STANDALONE {
                let standalone = streams.values_mut().filter(|stream| stream.standalone);
                standalone.max_by_key(|stream| stream.has_reader())
            } else {
                streams.get_mut(&id)
            };
            stream.into_iter().for_each(|stream| stream.push(line));
        }
        let mut spare_added = false;
        for (id, mark) in &connection.outbox.marks {
            match (streams.get_mut(id), mark) {
                (Some(stream), _) if !connection.is_open(*id) => {
                    stream.finish();
                    spare_added |= stream.is_spare();
                }
                (Some(stream), Mark::Disconnect) => stream.dismiss_reader(),
                _ => {}
            }
        }
        connection.outbox.clear();
        if spare_added {
            self.drop_old_spares();
        }
    }

    fn drop_old_spares(&mut self) {
        let spares = self.streams.iter().rev().filter(|(_, stream)| stream.is_spare());
        let mut bytes = 0;
        let excess = spares.enumerate().filter(|(newer, (_, stream))| {
            bytes += stream.bytes();
            *newer >= MAX_SPARE_STREAMS || *newer > 0 && bytes > MAX_SPARE_BYTES
        });
        for id in excess.map(|(_, (id, _))| *id).collect::<Vec<_>>() {
            self.streams.remove(&id);
        }
    }
}

struct Alarm {
    at: Instant,
    task: AbortHandle,
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The body of a response that reads one of a channel's streams.
struct EventBody {
    channel: Arc<Channel>,
    stream: StreamId,
    serial: u64,
    keep_alive: Interval,
}

impl Body for EventBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let Self { channel, stream, serial, keep_alive } = self.get_mut();
        let mut state = channel.0.lock();
        let closed = state.closed;
        let event = match state.streams.get_mut(stream).map(|stream| stream.poll(*serial, context))
        {
            Some(Poll::Ready(event)) => Poll::Ready(event),
            Some(Poll::Pending) if !closed => {
                keep_alive.poll_tick(context).map(|_| Some(Bytes::from_static(b":\n\n")))
            }
            _ => Poll::Ready(None),
        };
        event.map(|event| event.map(|event| Ok(Frame::data(event))))
    }
}

impl Drop for EventBody {
    fn drop(&mut self) {
        let mut state = self.channel.0.lock();
        state.streams.entry(self.stream).and_modify(|stream| stream.detach(self.serial));
        state.drop_old_spares();
    }
}
