//! A server reached over HTTP. Its requests go to no other origin.

mod body;
mod connection;
mod exchange;
mod queue;
mod server;
mod token;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use self::body::Outlet;
use self::connection::{Pool, Unconnected};
use super::arrival::{self, Arrival};
use crate::connect::endpoint::Endpoint;
use crate::connect::process::ServerProcess;
use crate::connect::target::Target;
use crate::spec::http::{Part, Request};
use crate::text::RunError;

/// Parts that wait to be judged. Past this, a server that floods is read no further.
const BACKLOG: usize = 16;
/// How long the request that ends a session may take.
const FAREWELL_TIME: Duration = Duration::from_millis(500);

pub(crate) struct Http {
    pool: Arc<Pool>,
    /// The process behind the URL, if the harness started it.
    pub(super) server: Option<Arc<ServerProcess>>,
    running: HashMap<u64, AbortHandle>,
    arrivals: (mpsc::Sender<Arrival>, mpsc::Receiver<Arrival>),
    /// Sent when the transport stops.
    pub farewell: Option<Request>,
    runtime: Runtime,
}

impl Http {
    /// Starts the server if the target has a command for it and it is not running.
    pub(super) fn new(
        target: &Target,
        endpoint: &Arc<Endpoint>,
        reply_timeout: Duration,
        startup_timeout: Duration,
        descriptors: usize,
    ) -> Result<Self, RunError> {
        if let Some(stop_reason) = target.stop_reason() {
            return Err(RunError::Incomplete(stop_reason.to_owned()));
        }
        let start = || server::running(target, endpoint, startup_timeout);
        let state = Arc::clone(&target.state);
        Ok(Self {
            server: target.starts_server().then(start).transpose()?,
            pool: Arc::new(Pool::new(Arc::clone(endpoint), state, reply_timeout, descriptors)),
            running: HashMap::new(),
            arrivals: mpsc::channel(BACKLOG),
            farewell: None,
            runtime: arrival::runtime()?,
        })
    }

    /// Queues a request. It leaves during [`Self::next`], on a connection of its own.
    pub(crate) fn request(&mut self, serial: u64, request: Arc<Request>, delay: Duration) {
        let pool = Arc::clone(&self.pool);
        let outlet = Outlet { serial, arrivals: self.arrivals.0.clone() };
        let task = self.runtime.spawn(async move {
            if !delay.is_zero() {
                sleep(delay).await;
            }
            match exchange::run(&pool, &request, &outlet).await {
                Ok(()) => {}
                Err(Unconnected::Ours(why)) => outlet.deliver(Part::Unsent(why)).await,
                Err(Unconnected::Server(cause)) => {
                    let how = format!("could not be reached ({cause})");
                    let _ = outlet.arrivals.send(Arrival::Ended(how)).await;
                }
            }
        });
        self.running.insert(serial, task.abort_handle());
    }

    /// From now on, a response that puts a request off arrives like any other.
    pub(crate) fn stop_retrying(&mut self) {
        self.pool.retries.store(false, Ordering::Relaxed);
    }

    /// How many requests can be under way at once.
    pub(crate) fn most_connections(&self) -> usize {
        self.pool.size
    }

    /// Drops the connection that carries this request.
    pub(crate) fn disconnect(&mut self, serial: u64) {
        self.running.remove(&serial).inspect(AbortHandle::abort);
    }

    pub(super) fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        let arrivals = &mut self.arrivals.1;
        let arrival = arrivals.try_recv().ok().or_else(|| {
            self.runtime.block_on(async {
                tokio::select! {
                    biased;
                    arrival = arrivals.recv() => arrival,
                    () = arrival::until(deadline) => None,
                }
            })
        })?;
        match &arrival {
            Arrival::Http(_, Part::Stream(_) | Part::Event(_)) => {}
            Arrival::Http(serial, _) => drop(self.running.remove(serial)),
            _ => {
                let exit = self.server.as_ref().and_then(|server| server.await_ending());
                return Some(exit.map_or(arrival, Arrival::Ended));
            }
        }
        Some(arrival)
    }

    pub(super) fn paused(&self) -> Duration {
        self.pool.queue.paused()
    }

    pub(super) fn stop(&mut self) {
        self.running.drain().for_each(|(_, task)| task.abort());
        let farewell = self.farewell.take();
        self.runtime.block_on(async {
            if let Some(request) = farewell.filter(|_| self.pool.state.stop_reason().is_none()) {
                let unheard = Outlet { serial: 0, arrivals: mpsc::channel(1).0 };
                let ending = exchange::run(&self.pool, &request, &unheard);
                let _ = timeout(FAREWELL_TIME, ending).await;
            }
        });
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        self.stop();
    }
}
