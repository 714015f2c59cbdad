//! Requests to URLs that a server has named, and that are therefore not trusted.

use std::net::SocketAddr;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{ACCEPT, ACCEPT_ENCODING, HOST, HeaderValue, LOCATION, USER_AGENT};
use hyper::{Request, Response};
use tokio::net::lookup_host;
use url::{Position, Url};

use crate::connect::net::tls::Trust;
use crate::connect::net::zone::{Zone, address, is_loopback};
use crate::connect::net::{self, Dialer};
use crate::spec::http::{Head, JSON};
use crate::text::brief;

const TIME_LIMIT: Duration = Duration::from_secs(20);
const SIZE_LIMIT: usize = 1 << 20;
const MOST_REDIRECTS: usize = 5;

/// Its calls block, so they are not for an asynchronous task.
#[derive(Clone, Debug)]
pub(crate) struct Web {
    /// The MCP server, whose URL the user gave.
    pub server: Url,
    trust: Trust,
    /// The issuer of an authorization server that the user named, which may be anywhere.
    pub(super) vouched: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unfetched {
    /// The URL is not one that a server may send a client to.
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Failed(String),
}

impl From<Unfetched> for String {
    fn from(cause: Unfetched) -> Self {
        cause.to_string()
    }
}

impl Web {
    pub(crate) fn new(server: Url, trust: Trust) -> Self {
        Self { server, trust, vouched: None }
    }

    pub(crate) fn vouching_for(&self, issuer: Option<&str>) -> Self {
        Self { vouched: issuer.map(|it| it.trim().to_owned()), ..self.clone() }
    }

    /// Gets a JSON document, and follows redirects to wherever the server could have pointed.
    pub(crate) fn get(&self, url: &Url) -> Result<(Head, Vec<u8>), Unfetched> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = Request::new(Vec::new());
            request.headers_mut().insert(ACCEPT, HeaderValue::from_static(JSON));
            let (parts, body) = self.send(&url, request)?.into_parts();
            let head = Head { status: parts.status.as_u16(), headers: parts.headers };
            let link = head.header(LOCATION).filter(|_| parts.status.is_redirection());
            match link.and_then(|link| url.join(link).ok()) {
                Some(next) => url = next,
                None => return Ok((head, body)),
            }
        }
        Err(failed(&url, "too many redirects"))
    }

    /// Follows no redirect, since the request may hold a secret.
    pub(super) fn send(
        &self,
        url: &Url,
        request: Request<Vec<u8>>,
    ) -> Result<Response<Vec<u8>>, Unfetched> {
        in_time(url, async {
            let dialer = self.admit(url).await?;
            let (parts, body) = exchange(&dialer, url, request).await?.into_parts();
            let body = Limited::new(body, SIZE_LIMIT).collect().await;
            let body = body.map_err(|cause| failed(url, cause))?.to_bytes();
            Ok(Response::from_parts(parts, body.into()))
        })
    }

    /// How the MCP server begins its response to a request.
    pub(super) fn ask_server(&self, request: Request<Vec<u8>>) -> Result<Head, Unfetched> {
        in_time(&self.server, async {
            let response = exchange(&self.dialer(&self.server)?, &self.server, request).await?;
            Ok(Head {
                status: response.status().as_u16(),
                headers: response.into_parts().0.headers,
            })
        })
    }

    /// Whether a browser may be sent there.
    pub(super) fn check(&self, url: &Url) -> Result<(), Unfetched> {
        in_time(url, self.admit(url)).map(drop)
    }

    /// A dialer that connects to just the addresses that were checked.
    async fn admit(&self, url: &Url) -> Result<Dialer, Unfetched> {
        if !is_secure(url) {
            return Err(forbidden(url, "is not HTTPS, which OAuth needs except on loopback"));
        }
        let mut dialer = self.dialer(url)?;
        let mut given =
            self.vouched.iter().flat_map(|it| Url::parse(it)).chain([self.server.clone()]);
        if is_loopback(&self.server) || given.any(|it| it.origin() == url.origin()) {
            return Ok(dialer);
        }
        let addresses: Vec<SocketAddr> = match lookup_host(address(url)).await {
            Ok(found) => found.collect(),
            // Behind a proxy, only the proxy may know the names of the internet.
            Err(_) if dialer.has_proxy() => Vec::new(),
            Err(cause) => return Err(failed(url, cause)),
        };
        let nearest = addresses.iter().map(|it| Zone::of(it.ip())).min().unwrap_or(Zone::Public);
        if nearest < Zone::Public && nearest < self.zone_of_server().await {
            let why = "is a private address, to which a remote server may not send a client; \
                       if it is your authorization server, name it with --auth-server";
            return Err(forbidden(url, why));
        }
        dialer.pinned = Some(addresses);
        Ok(dialer)
    }

    /// Anyone can make a name point to a private address, so the server has to answer from there.
    async fn zone_of_server(&self) -> Zone {
        let proven = async {
            let dialer = self.dialer(&self.server).ok().filter(|it| !it.has_proxy())?;
            let socket = dialer.dial().await.ok()?;
            let zone = Zone::of(socket.peer_addr().ok()?.ip());
            dialer.open(socket).await.ok().map(|_| zone)
        };
        proven.await.unwrap_or(Zone::Public)
    }

    fn dialer(&self, url: &Url) -> Result<Dialer, Unfetched> {
        let is_server = url.origin() == self.server.origin();
        let trust = if is_server { &self.trust } else { &self.trust.and_system() };
        Dialer::new(url, trust).map_err(|cause| failed(url, cause))
    }
}

/// Whether OAuth allows an endpoint there.
pub(crate) fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
}

async fn exchange(
    dialer: &Dialer,
    url: &Url,
    request: Request<Vec<u8>>,
) -> Result<Response<Incoming>, Unfetched> {
    let mut request = request.map(Full::from);
    let path = url[Position::BeforePath..Position::AfterQuery].parse();
    *request.uri_mut() = path.map_err(|cause| failed(url, cause))?;
    let host = url[Position::BeforeHost..Position::AfterPort].parse();
    let headers = request.headers_mut();
    headers.entry(HOST).or_insert(host.map_err(|cause| failed(url, cause))?);
    headers.entry(USER_AGENT).or_insert(net::USER_AGENT);
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    let connect = || async { dialer.open(dialer.dial().await?).await };
    let responded = dialer.send(connect, &request).await.map_err(|cause| failed(url, cause))?;
    Ok(responded.ok_or_else(|| failed(url, "the connection was closed"))?.1)
}

fn in_time<T>(url: &Url, work: impl Future<Output = Result<T, Unfetched>>) -> Result<T, Unfetched> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| failed(url, cause))?;
    let outcome = runtime.block_on(async { tokio::time::timeout(TIME_LIMIT, work).await });
    // A look-up cannot be cancelled.
    runtime.shutdown_background();
    outcome.map_err(|_| failed(url, "no response in time"))?
}

fn failed(url: &Url, cause: impl std::fmt::Display) -> Unfetched {
    Unfetched::Failed(format!("{} could not be reached ({cause})", shown(url)))
}

fn forbidden(url: &Url, why: &str) -> Unfetched {
    Unfetched::Forbidden(format!("{} {why}", shown(url)))
}

fn shown(url: &Url) -> String {
    brief(&url[..Position::AfterPath])
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    fn is_forbidden(web: &Web, link: &str) -> bool {
        matches!(web.check(&link.parse().unwrap()), Err(Unfetched::Forbidden(_)))
    }

    fn web(server: &str) -> Web {
        Web::new(server.parse().unwrap(), Trust::of(None).unwrap())
    }

    #[test]
    fn only_loopback_may_do_without_tls() {
        let web = web("http://127.0.0.1:1/mcp");
        for link in ["http://a.invalid/", "file:///a", "javascript:a", "ftp://localhost/"] {
            assert!(is_forbidden(&web, link), "{link}");
        }
        assert!(!is_forbidden(&web, "http://localhost:2/"));
    }

    #[test]
    fn a_remote_server_cannot_point_to_this_machine() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (web, port) = (web("https://a.invalid/mcp"), listener.local_addr().unwrap().port());
        for start in ["http://localhost", "https://127.1", "https://[::ffff:127.0.0.1]"] {
            let outcome = web.get(&format!("{start}:{port}/").parse().unwrap());
            assert!(matches!(outcome, Err(Unfetched::Forbidden(_))), "{start}");
        }
        assert!(listener.accept().is_err(), "a connection was made");

        let own = format!("https://localhost:{port}");
        assert!(!is_forbidden(&web.vouching_for(Some(&own)), &format!("{own}/token")));
    }
}
