//! The issuer on its port, with a thread of its own.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use http_body_util::{BodyExt, Limited};
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::grants::Grants;
use super::mint::Mint;
use super::routes::{PATH, respond};
use crate::text::RunError;

pub(crate) const USUAL_LIFETIME: Duration = Duration::from_secs(3600);
const BODY_LIMIT: usize = 64 << 10;
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// It serves until it is dropped.
pub(crate) struct Issuer {
    pub mint: Arc<Mint>,
    pub port: u16,
    _stop: oneshot::Sender<()>,
}

impl Issuer {
    /// Port 0 stands for a free one.
    pub(crate) fn start(port: u16, lifetime: Duration) -> Result<Self, RunError> {
        Self::listen(port, lifetime).map_err(|cause| RunError::cannot("start the issuer", cause))
    }

    fn listen(port: u16, lifetime: Duration) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
        let address = listener.local_addr()?;
        let mint = Arc::new(Mint::new(format!("http://{address}/{PATH}"), lifetime)?);
        let (stop, stopped) = oneshot::channel();
        runtime.spawn(serve(listener, Arc::clone(&mint)));
        std::thread::Builder::new().spawn(move || runtime.block_on(stopped))?;
        Ok(Self { mint, port: address.port(), _stop: stop })
    }
}

impl fmt::Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Issuer").field("port", &self.port).finish_non_exhaustive()
    }
}

async fn serve(listener: TcpListener, mint: Arc<Mint>) {
    let shared = Arc::new((mint, Mutex::new(Grants::default())));
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of descriptors, most likely, until another connection ends.
            tokio::time::sleep(ACCEPT_BACKOFF).await;
            continue;
        };
        let shared = Arc::clone(&shared);
        let service = service_fn(move |request: Request<Incoming>| {
            let (shared, (head, body)) = (Arc::clone(&shared), request.into_parts());
            async move {
                let (mint, grants) = &*shared;
                let body = Limited::new(body, BODY_LIMIT).collect().await;
                body.map(|body| respond(mint, &mut grants.lock(), &head, &body.to_bytes()))
            }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}
