//! Conformance and fuzz test harness for MCP servers.
//!
//! [`Suite`] runs it under `cargo test`. The `mcp-assay` program does the rest.

// Much is there only for the command line. The build that has it still finds what nothing uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;

mod commands;
mod connect;
mod explore;
mod hosts;
mod judge;
mod probe;
mod report;
mod rules;
mod session;
mod spec;
mod suite;
mod text;
mod transcript;
mod values;

pub use spec::revision::{Revision, UnknownRevision};
pub use suite::Suite;
