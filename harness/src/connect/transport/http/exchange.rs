//! One request and its response.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use http_body_util::Full;
use hyper::Uri;
use hyper::body::Bytes;
use hyper::header::{ACCEPT_ENCODING, AUTHORIZATION, HOST, HeaderValue, LOCATION, USER_AGENT};
use url::{Position, Url, form_urlencoded};

use super::body::{self, Outlet};
use super::connection::{Connected, Pool};
use super::token::Carried;
use crate::connect::endpoint::Endpoint;
use crate::connect::net::{self, Outgoing, Responded};
use crate::connect::throttle::Retries;
use crate::spec::http::{Credential, Head, Part, Request};

const MOST_REDIRECTS: usize = 5;
const REDIRECTED: &str =
    "the URL redirects within its origin, which costs each request a second round trip";
const ONLY_HTTP2: &str = "the server speaks only HTTP/2, so a client of HTTP/1.1 cannot reach it";
/// How long a server that has dropped a connection may take to stop listening, if it is dying.
const DYING_TIME: Duration = Duration::from_millis(50);

/// Hands the response to `outlet`, part by part. Fails only if no connection can be made.
pub(super) async fn run(pool: &Pool, request: &Request, outlet: &Outlet) -> Connected<()> {
    let _room = pool.room(outlet.serial).await?;
    let last = persist(pool, request, outlet).await?;
    if last.is_none() {
        tokio::time::sleep(DYING_TIME).await;
        pool.keep(pool.connect(outlet.serial).await?);
    }
    outlet.deliver(last.unwrap_or(Part::Ended(None))).await;
    Ok(())
}

/// Sends the request again while it is redirected, put off or short of a fresh token, and returns
/// the last part of the response that stands. `None` if the connection breaks.
async fn persist(pool: &Pool, request: &Request, outlet: &Outlet) -> Connected<Option<Part>> {
    let (throttle, is_patient) = (&pool.state.throttle, pool.retries.load(Ordering::Relaxed));
    let (mut redirects, mut retries) = (0, Retries::default());
    let (mut carried, mut moved_to) = (Carried::new(pool, request, outlet.serial), None);
    loop {
        if is_patient {
            pool.queue.await_turn(outlet.serial, throttle).await;
        }
        let Some(mut composed) = compose(&pool.endpoint, request, carried.token().await?) else {
            return Ok(None);
        };
        moved_to.iter().for_each(|uri| composed.uri_mut().clone_from(uri));
        let left = Instant::now();
        let Some((connection, response)) = send(pool, &composed, outlet.serial).await? else {
            return Ok(None);
        };
        let is_served = response.status().is_success();
        if is_served {
            throttle.served();
        }
        let last = body::read(response, outlet).await;
        pool.keep(connection);
        let Some(Part::Whole(head, body)) = last.as_ref().filter(|_| !is_served) else {
            return Ok(last);
        };
        if head.is_busy(body) {
            if !is_patient || !throttle.put_off(request, left, head, &mut retries, pool.timeout) {
                return Ok(last);
            }
        } else if redirects < MOST_REDIRECTS
            && let Some(uri) = redirect(&pool.endpoint, &composed, head)
        {
            (moved_to, redirects) = (Some(uri), redirects + 1);
            if request.path.is_none() {
                pool.state.note(REDIRECTED.to_owned());
            }
        } else if !matches!(head.status, 401 | 403) || !carried.is_replaced_after(head).await {
            throttle.served();
            return Ok(last);
        }
    }
}

/// Where a 307 or 308 sends the request, unless that is another origin.
fn redirect(endpoint: &Endpoint, request: &Outgoing, head: &Head) -> Option<Uri> {
    let location = head.header(LOCATION).filter(|_| matches!(head.status, 307 | 308))?;
    // A server knows itself by the `Host` that it was sent. The connection stays with the endpoint.
    let host = request.headers().get(HOST)?.to_str().ok()?;
    let asked = Url::parse(&format!("{}://{host}{}", endpoint.url.scheme(), request.uri())).ok()?;
    let next = asked.join(location).ok()?;
    [asked.origin(), endpoint.url.origin()].contains(&next.origin()).then_some(())?;
    next[Position::BeforePath..Position::AfterQuery].parse().ok()
}

/// `None` if the server drops the connection instead of responding.
async fn send(pool: &Pool, request: &Outgoing, serial: u64) -> Connected<Option<Responded>> {
    // A server may close an idle connection at any moment, so only a new one is a fair test.
    if let Some(mut idle) = pool.reuse()
        && let Some(response) = idle.send(request).await
    {
        return Ok(Some((idle, response)));
    }
    let dialer = &pool.endpoint.dialer;
    let responded = dialer.send(|| pool.connect(serial), request).await;
    if dialer.is_http2() {
        pool.state.note(ONLY_HTTP2.to_owned());
    }
    responded
}

/// Adds what the judge never sees: the URL, the user's headers and the token that was `lent`.
fn compose(endpoint: &Endpoint, request: &Request, lent: Option<&str>) -> Option<Outgoing> {
    let url = &endpoint.url;
    let own_path = &url[Position::BeforePath..Position::AfterQuery];
    let mut path = request.path.as_deref().unwrap_or(own_path).to_owned();
    let mut headers = endpoint.principal(request.credential).headers.clone();
    if let Some(token) = lent {
        let mut value = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }
    let token = || lent.or(endpoint.first.fixed_token()).unwrap_or_default();
    match request.credential {
        Credential::First | Credential::Second | Credential::Flawed(_) => {}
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
    headers.entry(USER_AGENT).or_insert(net::USER_AGENT);
    // Without this header, a server may choose any coding.
    headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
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
