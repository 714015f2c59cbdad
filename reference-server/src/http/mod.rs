//! The Streamable HTTP transport, with both eras on one endpoint.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::TcpListener;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub use gate::Gate;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

pub use self::endpoint::Endpoint;
use self::gate::PATH;
pub use self::issuer::{Issuer, on_loopback};

mod channel;
mod endpoint;
mod events;
mod gate;
mod headers;
mod issuer;
mod registry;
mod response;

const MAX_CONNECTIONS: usize = 4096;
/// For a request's head, and so also the longest that a connection stays idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(120);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// Prints the URL, and serves until the process is asked to stop.
pub fn serve_until_signal(endpoint: Endpoint, listener: TcpListener) -> io::Result<()> {
    tokio::runtime::Runtime::new()?.block_on(async {
        // Whoever reads the URL may send the signal at once.
        let stop = stop_signal()?;
        writeln!(io::stdout(), "{}", url(&listener)?)?;
        serve(endpoint, listener, stop).await
    })
}

pub fn url(listener: &TcpListener) -> io::Result<String> {
    Ok(format!("http://{}{PATH}", listener.local_addr()?))
}

pub async fn serve(endpoint: Endpoint, listener: TcpListener, stop: impl Future) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let endpoint = Arc::new(endpoint);
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let connections = GracefulShutdown::new();
    let mut stop = pin!(stop);
    loop {
        let next = async { (room.clone().acquire_owned().await, listener.accept().await) };
        let (permit, accepted) = tokio::select! {
            next = next => next,
            _ = &mut stop => break,
        };
        let Ok((socket, _)) = accepted else {
            // Out of descriptors, most likely, until another connection ends.
            sleep(ACCEPT_BACKOFF).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let endpoint = endpoint.clone();
        let service = service_fn(move |request| {
            let endpoint = endpoint.clone();
            async move { Ok::<_, Infallible>(endpoint.respond(request).await) }
        });
        let connection = connections.watch(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_TIMEOUT)
                .serve_connection(TokioIo::new(socket), service),
        );
        tokio::spawn(async move { (connection.await, permit) });
    }
    drop(listener);
    endpoint.close();
    let _ = timeout(SHUTDOWN_GRACE, connections.shutdown()).await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future> {
    Ok(tokio::signal::ctrl_c())
}
