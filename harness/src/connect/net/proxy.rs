//! The proxy that `HTTPS_PROXY` and `NO_PROXY` choose for a URL, and a tunnel through it.

use std::io;

use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use url::Url;

use super::connection::{self, Connection, Outgoing, Stream};
use super::zone::is_loopback;
use crate::text::RunError;

#[derive(Debug)]
pub(super) struct Proxy {
    /// Without its user and password.
    pub url: Url,
    credential: Option<HeaderValue>,
}

impl Proxy {
    /// Plain HTTP takes none, since a proxy would rewrite the requests and responses under test.
    pub(super) fn of(url: &Url, origin: &Uri) -> Result<Option<Self>, RunError> {
        let may_take = url.scheme() == "https" && !is_loopback(url);
        let Some(chosen) = may_take.then(|| Matcher::from_env().intercept(origin)).flatten() else {
            return Ok(None);
        };
        let url = Url::parse(&chosen.uri().to_string()).ok();
        let url =
            url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(RunError::Usage(
                "the proxy in HTTPS_PROXY or ALL_PROXY must be an http or https URL; \
             NO_PROXY lists the hosts that need none",
            ))?;
        Ok(Some(Self { url, credential: chosen.basic_auth().cloned() }))
    }

    /// Asks the proxy at the other end of `stream` to pass it on to `host:port`.
    pub(super) async fn tunnel(
        &self,
        stream: Box<dyn Stream>,
        to: &str,
    ) -> io::Result<Box<dyn Stream>> {
        let request = Request::connect(to).header(HOST, to);
        let request = request.header(USER_AGENT, connection::USER_AGENT).body(Default::default());
        let mut request: Outgoing = request.map_err(io::Error::other)?;
        request.headers_mut().extend(self.credential.clone().map(|it| (PROXY_AUTHORIZATION, it)));
        let response = Connection::http1(stream).await?.send(&request).await;
        let response = response.ok_or_else(|| self.failed("closed the connection"))?;
        if !response.status().is_success() {
            return Err(self.failed(format!("answered with status {}", response.status().as_u16())));
        }
        let tunnel = hyper::upgrade::on(response).await.map_err(|cause| self.failed(cause))?;
        Ok(Box::new(TokioIo::new(tunnel)))
    }

    pub(super) fn failed(&self, how: impl std::fmt::Display) -> io::Error {
        io::Error::other(format!("the proxy at {}: {how}", self.url.authority()))
    }
}
