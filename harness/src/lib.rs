//! Conformance and fuzz test harness for MCP servers.
//!
//! [`Suite`] runs it under `cargo test`. The `mcp-assay` program does the rest.

// Without the command line, the commands that only it runs are unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;

mod config;
mod endpoint;
mod engine;
mod error;
mod forge;
mod fuzz;
mod gate;
mod generate;
mod host;
mod http;
mod inspect;
mod judge;
mod known;
mod load;
mod pace;
mod plan;
mod port;
mod protocol;
mod report;
mod revision;
mod rules;
mod schema;
mod secrets;
mod servers_file;
mod session;
mod shape;
mod suite;
mod target;
mod text;
mod transcript;
mod transport;
mod tunnel;
mod workspace;

pub use revision::{Revision, UnknownRevision};
pub use suite::Suite;
