//! The server as a client sees it.

#![allow(clippy::unwrap_used)]

mod client;
mod command;
mod fixtures;
mod http;
mod http_client;
mod http_sessions;
mod parser;
#[cfg(unix)]
mod paths;
mod protocol;
mod state;
mod stdio;
mod tools;
