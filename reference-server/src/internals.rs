//! Hooks for this project's fuzz targets, benchmarks and seeded faults.
//!
//! **Unstable**: any release may change or remove anything here.

use std::sync::Arc;
use std::time::Instant;

pub use crate::error::RpcError;
pub use crate::json::{Json, MAX_DEPTH, MAX_MESSAGE_BYTES, Parser, Reason, Unreadable};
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
        Self::with_principal(server, "")
    }

    /// A connection of a client that has proved to be `principal`.
    pub fn with_principal(server: &Server, principal: &str) -> Self {
        Self(Lines::new(server, principal))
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
