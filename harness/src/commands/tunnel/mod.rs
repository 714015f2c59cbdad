//! OpenAI's Secure MCP Tunnel: its client's configuration file and command line.

pub(crate) mod client;
pub(crate) mod config;
