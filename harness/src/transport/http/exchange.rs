//! One request and its response.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::Response;
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{AUTHORIZATION, HOST, HeaderValue, USER_AGENT};
use mcp_assay_wire::EventSplitter;
use tokio::sync::mpsc;
use url::{Position, form_urlencoded};

use super::connection::{Connection, Pool};
use crate::endpoint::Endpoint;
use crate::http::{Credential, EVENT_STREAM, Head, Part, Request};
use crate::transport::{Arrival, MESSAGE_LIMIT};

/// How long a server that has dropped a connection may take to stop listening, if it is dying.
const DYING_TIME: Duration = Duration::from_millis(50);

type Responded = (Connection, Response<Incoming>);

/// Where the parts of one response go.
pub(super) struct Outlet {
    pub serial: u64,
    pub arrivals: mpsc::Sender<Arrival>,
}

impl Outlet {
    async fn deliver(&self, part: Part) {
        let _ = self.arrivals.send(Arrival::Http(self.serial, part)).await;
    }
}

/// Hands the response to `outlet`, part by part. Fails only if no connection can be made.
pub(super) async fn run(pool: &Pool, request: &Request, outlet: &Outlet) -> io::Result<()> {
    let _room = pool.room.acquire().await;
    let last = match send(pool, request).await? {
        Some((connection, response)) => {
            let last = read(response, outlet).await;
            pool.keep(connection);
            last
        }
        None => None,
    };
    if last.is_none() {
        tokio::time::sleep(DYING_TIME).await;
        pool.keep(pool.connect().await?);
    }
    outlet.deliver(last.unwrap_or(Part::Ended(None))).await;
    Ok(())
}

/// `None` if the server drops the connection instead of responding.
async fn send(pool: &Pool, request: &Request) -> io::Result<Option<Responded>> {
    // A server may close an idle connection at any moment, so only a new one is a fair test.
    if let Some(idle) = pool.reuse()
        && let Some(answered) = attempt(idle, pool, request).await
    {
        return Ok(Some(answered));
    }
    Ok(attempt(pool.connect().await?, pool, request).await)
}

async fn attempt(mut connection: Connection, pool: &Pool, request: &Request) -> Option<Responded> {
    let response = connection.send_request(compose(&pool.endpoint, request)?).await.ok()?;
    Some((connection, response))
}

/// Delivers all parts but the last, and returns that. `None` if the connection breaks.
async fn read(response: Response<Incoming>, outlet: &Outlet) -> Option<Part> {
    let (parts, mut body) = response.into_parts();
    let head = Head { status: parts.status.as_u16(), headers: parts.headers };
    if !head.is_success() || !head.is_of_type(EVENT_STREAM) {
        if body.size_hint().lower() > MESSAGE_LIMIT as u64 {
            return Some(Part::TooLong);
        }
        let mut whole = Vec::new();
        while let Some(frame) = body.frame().await {
            match frame {
                Ok(frame) => whole.extend_from_slice(&frame.into_data().unwrap_or_default()),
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
    while let Some(frame) = body.frame().await {
        let Ok(events) = splitter.push(&frame.ok()?.into_data().unwrap_or_default()) else {
            return Some(Part::TooLong);
        };
        for event in events {
            outlet.deliver(Part::Event(event)).await;
        }
    }
    Some(Part::Ended(splitter.finish()))
}

/// Adds what the judge never sees: the URL and the user's headers.
fn compose(endpoint: &Endpoint, request: &Request) -> Option<hyper::Request<Full<Bytes>>> {
    let url = &endpoint.url;
    let own_path = &url[Position::BeforePath..Position::AfterQuery];
    let mut path = request.path.as_deref().unwrap_or(own_path).to_owned();
    let mut headers = match (request.credential, &endpoint.second) {
        (Credential::Second, Some(second)) => second.clone(),
        _ => endpoint.first.clone(),
    };
    let token = || endpoint.token().unwrap_or_default();
    match request.credential {
        Credential::First | Credential::Second => {}
        Credential::None => drop(headers.remove(AUTHORIZATION)),
        Credential::Garbled => {
            headers.insert(AUTHORIZATION, format!("Bearer {}", garble(token())).parse().ok()?);
        }
        Credential::Query => {
            headers.remove(AUTHORIZATION);
            path.push_str(if path.contains('?') { "&access_token=" } else { "?access_token=" });
            path.extend(form_urlencoded::byte_serialize(token().as_bytes()));
        }
    }
    headers.entry(HOST).or_insert(url[Position::BeforeHost..Position::AfterPort].parse().ok()?);
    let agent = HeaderValue::from_static(concat!("mcp-assay/", env!("CARGO_PKG_VERSION")));
    headers.entry(USER_AGENT).or_insert(agent);
    for change in &request.changes {
        headers.remove(&change.name);
    }
    headers.extend(request.headers.iter().map(|(name, value)| (name.clone(), value.clone())));

    let mut composed = hyper::Request::new(Full::new(Bytes::from_owner(Arc::clone(&request.body))));
    *composed.method_mut() = request.method.clone();
    *composed.uri_mut() = path.parse().ok()?;
    *composed.headers_mut() = headers;
    Some(composed)
}

/// Replaces the letters and digits of the last part, which in a JWT is the signature. The token
/// keeps its form, and the real one cannot be worked out from a log that shows it.
fn garble(token: &str) -> String {
    let (kept, last) = token.split_at(token.rfind('.').unwrap_or(0));
    let garbled = last.replace(|c: char| c.is_ascii_alphanumeric(), "A");
    if garbled == last { format!("{token}B") } else { format!("{kept}{garbled}") }
}
