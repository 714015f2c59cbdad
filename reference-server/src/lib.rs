//! A reference MCP server for every revision from 2024-11-05 to 2026-07-28, with signed request
//! state and confined paths.
//!
//! ```
//! use mcp_assay_server::{Config, Server};
//!
//! let server = Server::new(Config::new())?;
//! let mut output = Vec::new();
//! server.serve(&br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#[..], &mut output)?;
//! assert_eq!(output, b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use cli::main;
pub use config::{Config, StartError};
pub use server::Server;

#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;

mod bom;
mod call;
mod cli;
mod config;
mod connection;
mod context;
mod error;
mod files;
mod fixtures;
mod http;
mod json;
mod message;
mod methods;
mod paths;
mod prelude;
mod question;
mod request;
mod revision;
mod schema;
mod server;
mod state;
mod stdio;
mod tasks;
mod tools;
