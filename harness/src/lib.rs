//! Conformance and fuzz test harness for MCP servers.

mod revision;

pub use revision::Revision;
