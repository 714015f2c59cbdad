//! One stream of server-sent events, which can outlive the connection that reads it.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use hyper::body::Bytes;

use crate::connection::StreamId;
use crate::revision::Revision;

const MAX_RETAINED_EVENTS: usize = 256;
const RETRY_MS: u32 = 100;

pub struct EventStream {
    id: StreamId,
    revision: Revision,
    /// Opened by GET, for the messages that belong to no request.
    pub standalone: bool,
    events: VecDeque<Bytes>,
    /// The index of the first of `events`.
    dropped: usize,
    finished: bool,
    reader: Option<Reader>,
}

struct Reader {
    /// A resumption replaces the reader, and the old one must notice.
    serial: u64,
    next: usize,
    /// To end once it has caught up, although the stream goes on.
    dismissed: bool,
    waker: Option<Waker>,
}

impl EventStream {
    pub fn new(id: StreamId, revision: Revision, standalone: bool) -> Self {
        let mut events = VecDeque::new();
        // It gives the client an id to resume from. Older clients would stumble on its empty data.
        if revision == Revision::V2025_11_25 {
            events.push_back(format!("id: {id}-0\nretry: {RETRY_MS}\ndata:\n\n").into());
        }
        Self { id, revision, standalone, events, dropped: 0, finished: false, reader: None }
    }

    /// The stream and the index in a `Last-Event-ID`.
    pub fn parse_event_id(text: &str) -> Option<(StreamId, usize)> {
        let (stream, index) = text.split_once('-')?;
        Some((stream.parse().ok()?, index.parse().ok()?))
    }

    pub fn push(&mut self, message: &str) {
        let event = if self.revision.is_modern() {
            format!("data: {message}\n\n")
        } else {
            format!("id: {}-{}\ndata: {message}\n\n", self.id, self.count())
        };
        self.events.push_back(event.into());
        // A request's stream is short, unless it is a batch's, which must lose nothing.
        if self.events.len() > MAX_RETAINED_EVENTS && (self.standalone || self.revision.is_modern())
        {
            self.events.pop_front();
            self.dropped += 1;
        }
        self.wake();
    }

    pub fn finish(&mut self) {
        self.finished = true;
        self.wake();
    }

    pub fn dismiss_reader(&mut self) {
        if let (Some(reader), Revision::V2025_11_25) = (&mut self.reader, self.revision) {
            reader.dismissed = true;
            self.wake();
        }
    }

    pub fn attach(&mut self, serial: u64, next: usize) {
        self.wake();
        self.reader = Some(Reader { serial, next, dismissed: false, waker: None });
    }

    pub fn detach(&mut self, serial: u64) {
        self.reader.take_if(|reader| reader.serial == serial);
    }

    pub fn poll(&mut self, serial: u64, context: &Context) -> Poll<Option<Bytes>> {
        let Some(reader) = self.reader.as_mut().filter(|reader| reader.serial == serial) else {
            return Poll::Ready(None);
        };
        let at = reader.next.saturating_sub(self.dropped);
        if let Some(event) = self.events.get(at) {
            reader.next = self.dropped + at + 1;
            Poll::Ready(Some(event.clone()))
        } else if self.finished || reader.dismissed {
            Poll::Ready(None)
        } else {
            reader.waker = Some(context.waker().clone());
            Poll::Pending
        }
    }

    /// How many events there have been.
    pub fn count(&self) -> usize {
        self.dropped + self.events.len()
    }

    pub fn has_reader(&self) -> bool {
        self.reader.is_some()
    }

    /// Whether it is kept only in case the client resumes it.
    pub fn is_spare(&self) -> bool {
        !self.has_reader() && (self.finished || self.standalone)
    }

    pub fn bytes(&self) -> usize {
        self.events.iter().map(Bytes::len).sum()
    }

    fn wake(&mut self) {
        if let Some(waker) = self.reader.as_mut().and_then(|reader| reader.waker.take()) {
            waker.wake();
        }
    }
}
