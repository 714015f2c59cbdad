//! One connection in either version of HTTP. It carries one request at a time.

use std::io;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::{http1, http2};
use hyper::header::{HOST, HeaderValue};
use hyper::http::uri::Authority;
use hyper::{Response, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("mcp-assay/", env!("CARGO_PKG_VERSION")));

/// A request as HTTP/1.1 has it: with a path for its URI, and a `Host` header.
pub(crate) type Outgoing = hyper::Request<Full<Bytes>>;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>, Uri),
}

impl Connection {
    pub(super) async fn http1(stream: Box<dyn Stream>) -> io::Result<Self> {
        let (sender, driver) =
            http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        tokio::spawn(driver.with_upgrades());
        Ok(Self::Http1(sender))
    }

    pub(super) async fn http2(stream: Box<dyn Stream>, origin: Uri) -> io::Result<Self> {
        let opening = http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
        let (sender, driver) = opening.await.map_err(io::Error::other)?;
        tokio::spawn(driver);
        Ok(Self::Http2(sender, origin))
    }

    pub(crate) fn is_closed(&self) -> bool {
        match self {
            Self::Http1(sender) => sender.is_closed(),
            Self::Http2(sender, _) => sender.is_closed(),
        }
    }

    pub(crate) fn is_ready(&self) -> bool {
        match self {
            Self::Http1(sender) => sender.is_ready(),
            Self::Http2(sender, _) => sender.is_ready(),
        }
    }

    /// `None` if the peer drops the connection or the stream instead of responding.
    pub(crate) async fn send(&mut self, request: &Outgoing) -> Option<Response<Incoming>> {
        let mut request = request.clone();
        match self {
            Self::Http1(sender) => sender.send_request(request).await.ok(),
            Self::Http2(sender, origin) => {
                let host = request.headers_mut().remove(HOST);
                let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
                let mut uri = request.uri().clone().into_parts();
                uri.scheme = origin.scheme().cloned();
                uri.authority = host.or_else(|| origin.authority().cloned());
                *request.uri_mut() = Uri::from_parts(uri).ok()?;
                sender.send_request(request).await.ok()
            }
        }
    }
}
