//! Makes connections to one origin, and learns which version of HTTP it speaks.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::{Response, StatusCode, Uri, Version};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;
use url::Url;

use super::connection::{Connection, Outgoing, Stream};
use super::proxy::Proxy;
use super::tls::Trust;
use super::zone::address;
use crate::connect::shortage;
use crate::text::{RunError, brief};

/// How a client opens HTTP/2: the preface, and a frame without settings.
const HTTP2_OPENING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
/// What follows the length in the frame with which a server opens it.
const SETTINGS: [u8; 6] = [4, 0, 0, 0, 0, 0];
const HTTP2_OPENING_TIME: Duration = Duration::from_secs(2);

pub(crate) type Responded = (Connection, Response<Incoming>);

#[derive(Debug)]
pub(crate) struct Dialer {
    url: Url,
    origin: Uri,
    tls: Option<ClientConfig>,
    /// With the settings for TLS to the proxy itself.
    proxy: Option<(Proxy, Option<ClientConfig>)>,
    /// The addresses to use in place of a look-up.
    pub pinned: Option<Vec<SocketAddr>>,
    version: OnceLock<Version>,
}

impl Dialer {
    pub(crate) fn new(url: &Url, trust: &Trust) -> Result<Self, RunError> {
        let origin = url.origin().ascii_serialization();
        let origin = origin.parse().map_err(|_| RunError::InvalidUrl(brief(&origin)))?;
        let tls = |url: &Url, trust: &Trust| (url.scheme() == "https").then(|| trust.config());
        let proxy = Proxy::of(url, &origin)?
            .map(|proxy| tls(&proxy.url, &trust.and_system()).transpose().map(|tls| (proxy, tls)));
        Ok(Self {
            tls: tls(url, trust).transpose()?,
            proxy: proxy.transpose()?,
            url: url.clone(),
            origin,
            pinned: None,
            version: OnceLock::new(),
        })
    }

    pub(crate) fn has_proxy(&self) -> bool {
        self.proxy.is_some()
    }

    /// Whether the origin turned out to speak only HTTP/2.
    pub(crate) fn is_http2(&self) -> bool {
        self.version.get() == Some(&Version::HTTP_2)
    }

    /// A socket to the origin, or to its proxy.
    pub(crate) async fn dial(&self) -> io::Result<TcpStream> {
        match (&self.proxy, &self.pinned) {
            (Some((proxy, _)), _) => dial(&proxy.url).await.map_err(|cause| {
                if shortage::explain(&cause).is_some() { cause } else { proxy.failed(cause) }
            }),
            (None, Some(addresses)) => dial_any(addresses.iter().copied()).await,
            (None, None) => dial(&self.url).await,
        }
    }

    pub(crate) async fn open(&self, socket: TcpStream) -> io::Result<Connection> {
        match self.is_http2() {
            true => Connection::http2(self.stream(socket, "h2").await?, self.origin.clone()).await,
            false => Connection::http1(self.stream(socket, "http/1.1").await?).await,
        }
    }

    /// Sends a request on a new connection. `None` if the server drops that instead of responding.
    ///
    /// Most MCP clients speak HTTP/1.1, so HTTP/2 is only for a server that has never answered that.
    pub(crate) async fn send<E, F: Future<Output = Result<Connection, E>>>(
        &self,
        connect: impl Fn() -> F,
        request: &Outgoing,
    ) -> Result<Option<Responded>, E> {
        let attempt = || async {
            let mut connection = connect().await?;
            Ok(connection.send(request).await.map(|response| (connection, response)))
        };
        let is_settled = self.version.get().is_some();
        let outcome = attempt().await;
        if is_settled {
            return outcome;
        }
        let refusals = [StatusCode::HTTP_VERSION_NOT_SUPPORTED, StatusCode::UPGRADE_REQUIRED];
        let status = outcome.iter().flatten().map(|(_, response)| response.status()).next();
        if status.is_none_or(|status| refusals.contains(&status))
            && let Ok(Ok(true)) = timeout(HTTP2_OPENING_TIME, self.speaks_http2()).await
            && *self.version.get_or_init(|| Version::HTTP_2) == Version::HTTP_2
        {
            return attempt().await;
        }
        status.inspect(|_| _ = self.version.set(Version::HTTP_11));
        outcome
    }

    async fn speaks_http2(&self) -> io::Result<bool> {
        let mut stream = self.stream(self.dial().await?, "h2").await?;
        stream.write_all(HTTP2_OPENING).await?;
        stream.flush().await?;
        let mut frame = [0; 9];
        stream.read_exact(&mut frame).await?;
        Ok(frame.ends_with(&SETTINGS))
    }

    async fn stream(&self, socket: TcpStream, protocol: &str) -> io::Result<Box<dyn Stream>> {
        socket.set_nodelay(true)?;
        let mut stream: Box<dyn Stream> = Box::new(socket);
        if let Some((proxy, tls)) = &self.proxy {
            let secured = secure(stream, &proxy.url, tls.as_ref(), "http/1.1").await;
            let to = format!("{}:{}", self.origin.host().unwrap_or_default(), address(&self.url).1);
            stream = proxy.tunnel(secured.map_err(|cause| proxy.failed(cause))?, &to).await?;
        }
        secure(stream, &self.url, self.tls.as_ref(), protocol).await
    }
}

async fn dial(url: &Url) -> io::Result<TcpStream> {
    // A look-up that lacks a descriptor only says that the name is unknown.
    let found = lookup_host(address(url)).await;
    dial_any(found.map_err(|cause| TcpSocket::new_v4().err().unwrap_or(cause))?).await
}

async fn dial_any(addresses: impl Iterator<Item = SocketAddr>) -> io::Result<TcpStream> {
    let mut failure = io::Error::from(io::ErrorKind::NetworkUnreachable);
    for address in addresses {
        match TcpStream::connect(address).await {
            Ok(socket) => return Ok(socket),
            // What a machine without IPv6 says.
            Err(cause) if address.is_ipv6() && cause.kind() == io::ErrorKind::AddrNotAvailable => {}
            // The server may be at just the address that could not be tried.
            Err(_) if shortage::explain(&failure).is_some() => {}
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}

async fn secure(
    stream: Box<dyn Stream>,
    url: &Url,
    tls: Option<&ClientConfig>,
    protocol: &str,
) -> io::Result<Box<dyn Stream>> {
    let Some(mut tls) = tls.cloned() else { return Ok(stream) };
    tls.alpn_protocols = vec![protocol.into()];
    let name = ServerName::try_from(address(url).0).map_err(io::Error::other)?;
    Ok(Box::new(TlsConnector::from(Arc::new(tls)).connect(name.to_owned(), stream).await?))
}
