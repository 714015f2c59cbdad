//! Connections to an endpoint, kept alive between requests.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;

use crate::endpoint::Endpoint;

/// Further requests of a session wait for one of these, so that descriptors do not run out.
const CONNECTION_LIMIT: usize = 512;

pub(super) type Connection = SendRequest<Full<Bytes>>;

pub(super) struct Pool {
    pub endpoint: Arc<Endpoint>,
    pub room: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    pub(super) fn new(endpoint: Arc<Endpoint>) -> Self {
        Self { endpoint, room: Semaphore::new(CONNECTION_LIMIT), idle: Mutex::default() }
    }

    pub(super) fn reuse(&self) -> Option<Connection> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.retain(|connection| !connection.is_closed());
        // One that is still writing a body which the server did not wait for is not ready.
        let ready = idle.iter().rposition(Connection::is_ready)?;
        Some(idle.swap_remove(ready))
    }

    pub(super) fn keep(&self, connection: Connection) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(connection);
    }

    pub(super) async fn connect(&self) -> io::Result<Connection> {
        let socket = TcpStream::connect(address(&self.endpoint)).await?;
        socket.set_nodelay(true)?;
        let Some(tls) = &self.endpoint.shared.tls else { return handshake(socket).await };
        let name = ServerName::try_from(address(&self.endpoint).0).map_err(io::Error::other)?;
        handshake(TlsConnector::from(Arc::clone(tls)).connect(name.to_owned(), socket).await?).await
    }
}

pub(super) fn address(endpoint: &Endpoint) -> (&str, u16) {
    (endpoint.url.host_str().unwrap_or_default().trim_matches(['[', ']']), endpoint.port())
}

async fn handshake(
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> io::Result<Connection> {
    let (connection, driver) =
        http1::handshake(TokioIo::new(socket)).await.map_err(io::Error::other)?;
    tokio::spawn(driver);
    Ok(connection)
}
