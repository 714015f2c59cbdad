//! Reading a response, with its content coding undone.

use std::io::Write;

use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::CONTENT_ENCODING;
use mcp_assay_wire::EventSplitter;
use tokio::sync::mpsc;

use crate::connect::transport::arrival::Arrival;
use crate::spec::MESSAGE_LIMIT;
use crate::spec::http::{EVENT_STREAM, Head, Part};

/// How much is inflated at once. It grows about a thousandfold at most.
const PACKED_PIECE: usize = 1 << 10;

/// Where the parts of one response go.
pub(super) struct Outlet {
    pub serial: u64,
    pub arrivals: mpsc::Sender<Arrival>,
}

impl Outlet {
    pub(super) async fn deliver(&self, part: Part) {
        let _ = self.arrivals.send(Arrival::Http(self.serial, part)).await;
    }
}

struct Pieces {
    body: Incoming,
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    packed: Bytes,
}

/// Delivers all parts but the last, and returns that. `None` if the connection breaks.
pub(super) async fn read(response: Response<Incoming>, outlet: &Outlet) -> Option<Part> {
    let (parts, body) = response.into_parts();
    let head = Head { status: parts.status.as_u16(), headers: parts.headers };
    let coding = head.header(CONTENT_ENCODING).unwrap_or_default().trim();
    let is_gzip = ["gzip", "x-gzip"].iter().any(|name| name.eq_ignore_ascii_case(coding));
    let gzip = is_gzip.then(|| MultiGzDecoder::new(Vec::new()));
    let mut pieces = Pieces { body, gzip, packed: Bytes::new() };
    if !head.is_success() || !head.is_of_type(EVENT_STREAM) {
        if pieces.body.size_hint().lower() > MESSAGE_LIMIT as u64 {
            return Some(Part::TooLong);
        }
        let mut whole = Vec::new();
        while let Some(piece) = pieces.next().await {
            match piece {
                Ok(piece) => whole.extend_from_slice(&piece),
                Err(_) if head.is_success() => return None,
                // The status has said what matters.
                Err(_) => break,
            }
            if whole.len() > MESSAGE_LIMIT {
                return Some(Part::TooLong);
            }
        }
        return Some(Part::Whole(head, whole));
    }
    outlet.deliver(Part::Stream(head)).await;
    let mut splitter = EventSplitter::new(MESSAGE_LIMIT);
    while let Some(piece) = pieces.next().await {
        let Ok(events) = splitter.push(&piece.ok()?) else { return Some(Part::TooLong) };
        for event in events {
            outlet.deliver(Part::Event(event)).await;
        }
    }
    Some(Part::Ended(splitter.finish()))
}

impl Pieces {
    /// The body ends where it cannot be inflated, as it does for a client.
    async fn next(&mut self) -> Option<hyper::Result<Bytes>> {
        if self.packed.is_empty() {
            match self.body.frame().await? {
                Ok(frame) => self.packed = frame.into_data().unwrap_or_default(),
                Err(broken) => return Some(Err(broken)),
            }
        }
        let Some(gzip) = &mut self.gzip else { return Some(Ok(std::mem::take(&mut self.packed))) };
        // A little input can make much work, during which deadlines must still be met.
        tokio::task::yield_now().await;
        let piece = self.packed.split_to(self.packed.len().min(PACKED_PIECE));
        gzip.write_all(&piece).and_then(|()| gzip.flush()).ok()?;
        Some(Ok(std::mem::take(gzip.get_mut()).into()))
    }
}
