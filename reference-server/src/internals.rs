//! Hooks for this project's fuzz targets, benchmarks and seeded faults.
//!
//! **Unstable**: any release may change or remove anything here.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use tokio::sync::oneshot;

use crate::http::{self, Endpoint, Gate, Issuer};
pub use crate::json::{Json, MAX_DEPTH, MAX_MESSAGE_BYTES, Parser, Reason, quote};
pub use crate::message::Message;
pub use crate::paths::{Confiner, ResolveLinks};
pub use crate::state::{Bindings, HmacSealer, Payload, Sealer};
use crate::stdio::Lines;
use crate::{Config, Server};

/// Replaces the way in which request state is issued and verified.
pub fn with_sealer(config: Config, sealer: impl Sealer + 'static) -> Config {
    Config { sealer: Some(Arc::new(sealer)), ..config }
}

/// Replaces the way in which paths are confined.
pub fn with_confiner(config: Config, confiner: impl Confiner + 'static) -> Config {
    Config { confiner: Some(Arc::new(confiner)), ..config }
}

/// The stdio transport without threads or I/O. Each method returns whole lines of output.
pub struct Connection(Lines);

impl Connection {
    pub fn new(server: &Server) -> Self {
        Self(Lines::new(server.0.clone()))
    }

    /// Takes one line, with or without its ending.
    pub fn receive(&mut self, line: &[u8]) -> &[u8] {
        self.output_of(|lines| lines.receive(line))
    }

    /// When a call next needs [`Self::advance`].
    pub fn next_deadline(&self) -> Option<Instant> {
        self.0.connection.next_deadline()
    }

    /// Goes on with the calls that were waiting for `now`, which may lie in the future.
    pub fn advance(&mut self, now: Instant) -> &[u8] {
        self.output_of(|lines| lines.connection.advance(now))
    }

    /// Ends the input.
    pub fn close(&mut self) -> &[u8] {
        self.output_of(|lines| lines.connection.close())
    }

    fn output_of(&mut self, step: impl FnOnce(&mut Lines)) -> &[u8] {
        self.0.connection.outbox.clear();
        step(&mut self.0);
        self.0.connection.outbox.lines.as_bytes()
    }
}

/// A server on a free loopback port, with threads of its own. Dropping it shuts it down.
pub struct HttpServer {
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<io::Result<()>>)>,
}

impl HttpServer {
    /// `tokens` holds entries `NAME=TOKEN`, as a token file does.
    pub fn start(server: &Server, tokens: Option<&str>) -> io::Result<Self> {
        let gate = Gate::new(Vec::new());
        let gate = match tokens {
            Some(tokens) => gate.with_tokens(tokens.as_bytes())?,
            None => gate,
        };
        Self::behind(gate, server)
    }

    /// Demands a JWT of `issuer` that names `resource`, which is the URL of a proxy in front.
    pub fn with_issuer(server: &Server, issuer: String, resource: String) -> io::Result<Self> {
        Self::behind(
            Gate::new(Vec::new()).with_issuer(Issuer::new(issuer, resource, false)),
            server,
        )
    }

    fn behind(gate: Gate, server: &Server) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (url, endpoint) = (http::url(&listener)?, Endpoint::new(server.0.clone(), gate));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            tokio::runtime::Runtime::new()?.block_on(http::serve(endpoint, listener, stopped))
        });
        Ok(Self { url, running: Some((stop, thread)) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
