//! A server reached over HTTP/1.1. No other origin is contacted, and no proxy is used.

mod body;
mod connection;
mod exchange;
mod host;
mod pinned;
mod queue;
mod throttle;
mod tls;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::runtime::{self, Runtime};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use tokio_rustls::rustls::ClientConfig;
use url::Url;

use self::connection::{Pool, Unconnected};
use self::exchange::Outlet;
use self::host::Host;
use self::throttle::Throttle;
pub(crate) use self::throttle::longest_wait;
use super::{Arrival, Transport, shortage};
use crate::connect::endpoint::Endpoint;
use crate::connect::target::Target;
use crate::connect::workspace::Workspace;
use crate::spec::http::{Part, Request};
use crate::text::RunError;

/// Parts that wait to be judged. Past this, a server that floods is read no further.
const BACKLOG: usize = 16;
/// How long the request that ends a session may take.
const FAREWELL_TIME: Duration = Duration::from_millis(500);

/// What the connections to one endpoint have in common.
#[derive(Debug)]
pub(crate) struct Shared {
    tls: Option<Arc<ClientConfig>>,
    throttle: Throttle,
    /// The process behind the URL, if the harness starts it.
    host: Mutex<Option<Arc<Host>>>,
}

pub(crate) struct Http {
    pool: Arc<Pool>,
    host: Option<Arc<Host>>,
    running: HashMap<u64, AbortHandle>,
    arrivals: (mpsc::Sender<Arrival>, mpsc::Receiver<Arrival>),
    /// Sent when the transport stops.
    pub farewell: Option<Request>,
    runtime: Runtime,
}

impl Shared {
    pub(crate) fn new(url: &Url, ca: Option<&Path>) -> Result<Self, RunError> {
        let tls = (url.scheme() == "https").then(|| tls::config(ca)).transpose()?;
        Ok(Self { tls, throttle: Throttle::default(), host: Mutex::default() })
    }

    /// Stops the process, if there is one, so that the next session starts another.
    pub(crate) fn stop_host(&self) {
        self.host.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|h| h.stop());
    }

    fn running_host(
        &self,
        target: &Target,
        endpoint: &Endpoint,
        timeout: Duration,
    ) -> Result<Arc<Host>, RunError> {
        let mut host = self.host.lock().unwrap_or_else(PoisonError::into_inner);
        let workspace = match &*host {
            Some(host) if host.ending().is_none() => return Ok(Arc::clone(host)),
            Some(ended) => {
                ended.stop();
                Arc::clone(&ended.workspace)
            }
            None => super::fresh_workspace()?,
        };
        Ok(Arc::clone(host.insert(Arc::new(Host::start(target, endpoint, timeout, workspace)?))))
    }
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
        if let Some(stop_reason) = endpoint.stop_reason() {
            return Err(RunError::Incomplete(stop_reason.to_owned()));
        }
        let starts = target.starts_server();
        let host = starts
            .then(|| endpoint.shared.running_host(target, endpoint, startup_timeout))
            .transpose()?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            pool: Arc::new(Pool::new(Arc::clone(endpoint), reply_timeout, descriptors)),
            host,
            running: HashMap::new(),
            arrivals: mpsc::channel(BACKLOG),
            farewell: None,
            runtime: runtime.map_err(|cause| match shortage::explain(&cause) {
                Some(why) => RunError::Shortage(Arc::new(std::io::Error::other(why))),
                None => RunError::cannot("connect", cause),
            })?,
        })
    }

    /// The folder that the server was started with.
    pub(super) fn workspace(&self) -> Option<Arc<Workspace>> {
        self.host.as_ref().map(|host| Arc::clone(&host.workspace))
    }

    /// Queues a request. It leaves during [`Transport::next`], on a connection of its own.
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
}

impl Transport for Http {
    fn http(&mut self) -> Option<&mut Http> {
        Some(self)
    }

    fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        let arrivals = &mut self.arrivals.1;
        let arrival = arrivals.try_recv().ok().or_else(|| {
            self.runtime.block_on(async {
                tokio::select! {
                    biased;
                    arrival = arrivals.recv() => arrival,
                    () = super::until(deadline) => None,
                }
            })
        })?;
        match &arrival {
            Arrival::Http(_, Part::Stream(_) | Part::Event(_)) => {}
            Arrival::Http(serial, _) => drop(self.running.remove(serial)),
            _ => {
                let exit = self.host.as_ref().and_then(|host| host.await_ending());
                return Some(exit.map_or(arrival, Arrival::Ended));
            }
        }
        Some(arrival)
    }

    fn paused(&self) -> Duration {
        self.pool.queue.paused()
    }

    fn stop(&mut self) {
        self.running.drain().for_each(|(_, task)| task.abort());
        let farewell = self.farewell.take();
        self.runtime.block_on(async {
            if let Some(request) = farewell.filter(|_| self.pool.endpoint.stop_reason().is_none()) {
                let unheard = Outlet { serial: 0, arrivals: mpsc::channel(1).0 };
                let ending = exchange::run(&self.pool, &request, &unheard);
                let _ = timeout(FAREWELL_TIME, ending).await;
            }
        });
    }

    fn process_id(&self) -> Option<u32> {
        self.host.as_ref().map(|host| host.process_id())
    }

    fn log_length(&self) -> usize {
        self.host.as_ref().map_or(0, |host| host.log().length())
    }

    fn log_since(&self, length: usize) -> String {
        self.host.as_ref().map(|host| host.log().since(length)).unwrap_or_default()
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        self.stop();
    }
}
