//! A way past the judge, for a load that it could not keep up with. The caller reads every arrival
//! itself, and shows the judge the exchanges that it picks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::Method;
use mcp_assay_wire::Id;

use super::{Sender, Session};
use crate::connect::transport::Arrival;
use crate::judge::{Delivery, Input};
use crate::spec::http::Request;

impl Session {
    /// Sends a request without logging it or waiting for its turn. Returns the judge's serial.
    pub(crate) fn send_judged(&mut self, id: &Id, line: &[u8]) -> Option<u64> {
        self.transmit(line, Sender::Reflex);
        self.conn().ledger.waiting(id).map(|sent| sent.serial)
    }

    /// The POST that would carry `line`, if this is HTTP.
    pub(crate) fn post_for(&mut self, line: &[u8]) -> Option<Request> {
        self.transport.http()?;
        let inputs = Input::read(line.trim_ascii_end(), Delivery::default(), self.revision());
        Some(self.compose(Method::POST, inputs.first(), Sender::Reflex))
    }

    /// Over HTTP, the response comes under `serial`, and `like` saves working out the headers.
    pub(crate) fn send_unjudged(&mut self, serial: u64, line: &[u8], like: Option<&Request>) {
        let post = like.cloned().or_else(|| self.post_for(line));
        match post.zip(self.transport.http()) {
            Some((post, http)) => {
                let post = Request { body: line.trim_ascii_end().into(), ..post };
                http.request(serial, Arc::new(post), Duration::ZERO);
            }
            None => self.transport.send(line),
        }
    }

    /// Leaves requests that are put off to the caller. Over HTTP, says how many can be under way.
    pub(crate) fn take_over_pacing(&mut self) -> Option<usize> {
        let http = self.transport.http()?;
        http.stop_retrying();
        Some(http.most_connections())
    }

    pub(crate) fn next_unjudged(&mut self, deadline: Instant) -> Option<Arrival> {
        self.transport.next(deadline)
    }

    /// Shows the judge what [`Self::next_unjudged`] gave. A request in it gets a default answer.
    pub(crate) fn submit(&mut self, arrival: Arrival) {
        self.take_arrival(arrival);
        self.inbox.clear();
    }

    /// Tells the judge that the reply to this request is no longer waited for.
    pub(crate) fn abandon(&mut self, id: &Id) {
        if let Some(sent) = self.conn().ledger.waiting(id).cloned() {
            self.give_up(&sent);
        }
    }

    /// The process that leads the server's group, if the harness started it.
    pub(crate) fn process_id(&self) -> Option<u32> {
        self.transport.process_id()
    }
}
