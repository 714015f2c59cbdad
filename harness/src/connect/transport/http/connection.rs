//! Connections to an endpoint, kept alive between requests.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, timeout};
use tokio_rustls::rustls;

use super::queue::Queue;
use crate::connect::endpoint::Endpoint;
use crate::connect::net::Connection;
use crate::connect::shortage;
use crate::connect::state::RunState;

/// Further requests of a session wait for one of these, so that descriptors do not run out.
const CONNECTION_LIMIT: usize = 512;
/// How many are left for files and processes, at most.
const DESCRIPTORS_SPARED: usize = 48;
/// How often a request that this process has no socket for tries again.
const SHORTAGE_POLL: Duration = Duration::from_millis(20);

pub(super) type Connected<T> = Result<T, Unconnected>;

/// Why there is no connection.
pub(super) enum Unconnected {
    Server(io::Error),
    /// A shortage on this side, explained.
    Ours(String),
}

pub(super) struct Pool {
    pub endpoint: Arc<Endpoint>,
    pub state: Arc<RunState>,
    /// The time for a reply, which the waits on this side are measured by.
    pub timeout: Duration,
    pub queue: Queue,
    /// Whether a request that is put off is sent again.
    pub retries: AtomicBool,
    /// The most connections at once.
    pub size: usize,
    room: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    pub(super) fn new(
        endpoint: Arc<Endpoint>,
        state: Arc<RunState>,
        timeout: Duration,
        descriptors: usize,
    ) -> Self {
        let size = CONNECTION_LIMIT.min(descriptors - DESCRIPTORS_SPARED.min(descriptors / 2));
        Self {
            endpoint,
            state,
            timeout,
            queue: Queue::default(),
            retries: AtomicBool::new(true),
            size,
            room: Semaphore::new(size),
            idle: Mutex::default(),
        }
    }

    /// Waits until the request with this serial may have a connection.
    pub(super) async fn room(&self, serial: u64) -> Connected<SemaphorePermit<'_>> {
        let permit = if self.size < CONNECTION_LIMIT && self.room.available_permits() == 0 {
            let _held = self.queue.hold(serial);
            timeout(self.timeout, self.room.acquire()).await.ok()
        } else {
            Some(self.room.acquire().await)
        };
        permit.and_then(Result::ok).ok_or_else(|| Unconnected::Ours(shortage::of_descriptors()))
    }

    pub(super) fn reuse(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|connection| !connection.is_closed());
        // One that is still writing a body which the server did not wait for is not ready.
        let ready = idle.iter().rposition(Connection::is_ready)?;
        Some(idle.swap_remove(ready))
    }

    pub(super) fn keep(&self, connection: Connection) {
        self.idle.lock().push(connection);
    }

    /// A new connection. If this process has no socket to spare, it waits for one.
    pub(super) async fn connect(&self, serial: u64) -> Connected<Connection> {
        let mut held = None;
        loop {
            let cause = match self.endpoint.dialer.dial().await {
                Ok(socket) => {
                    drop(held);
                    return self.open(socket).await.map_err(Unconnected::Server);
                }
                Err(cause) => cause,
            };
            let Some(why) = shortage::explain(&cause) else {
                return Err(Unconnected::Server(cause));
            };
            let (_, since) = held.get_or_insert_with(|| (self.queue.hold(serial), Instant::now()));
            if since.elapsed() >= self.timeout {
                return Err(Unconnected::Ours(why));
            }
            self.idle.lock().clear();
            sleep(SHORTAGE_POLL).await;
        }
    }

    async fn open(&self, socket: TcpStream) -> io::Result<Connection> {
        let opened = self.endpoint.dialer.open(socket).await;
        let cause = opened.as_ref().err().and_then(|cause| cause.get_ref()?.downcast_ref());
        if let Some(rustls::Error::InvalidCertificate(_)) = cause {
            self.state.certificate_refused.store(true, Ordering::Relaxed);
        }
        opened
    }
}
