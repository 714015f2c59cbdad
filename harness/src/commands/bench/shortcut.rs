//! A way past the judge, for a load that it could not keep up with. The caller reads every arrival
//! itself, and shows the judge the exchanges that it picks.

use std::sync::Arc;
use std::time::Duration;

use hyper::Method;

use crate::connect::transport::{Arrival, Transport};
use crate::judge::{Delivery, Input};
use crate::session::{Sender, Session};
use crate::spec::http::Request;

/// The POST that would carry `line`, if this is HTTP.
pub(super) fn post_for(session: &mut Session, line: &[u8]) -> Option<Request> {
    session.transport_mut().http()?;
    let inputs = Input::read(line.trim_ascii_end(), Delivery::default(), session.revision());
    Some(session.compose(Method::POST, inputs.first(), Sender::Automatic))
}

/// Over HTTP, the response comes under `serial`, and `like` saves working out the headers.
pub(super) fn send_unjudged(
    session: &mut Session,
    serial: u64,
    line: &[u8],
    like: Option<&Request>,
) {
    let post = like.cloned().or_else(|| post_for(session, line));
    match session.transport_mut() {
        Transport::Http(http) => {
            let Some(post) = post else { return };
            let post = Request { body: line.trim_ascii_end().into(), ..post };
            http.request(serial, Arc::new(post), Duration::ZERO);
        }
        Transport::Pipe(pipe) => pipe.send(line),
    }
}

/// Leaves requests that are put off to the caller. Over HTTP, says how many can be under way.
pub(super) fn take_over_pacing(session: &mut Session) -> Option<usize> {
    let http = session.transport_mut().http()?;
    http.stop_retrying();
    Some(http.most_connections())
}

/// Shows the judge what came from the transport. A request in it gets a default answer.
pub(super) fn submit(session: &mut Session, arrival: Arrival) {
    session.take_arrival(arrival);
    session.forget_unread();
}
