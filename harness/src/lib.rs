//! Conformance and fuzz test harness for MCP servers.

#[allow(dead_code, unused_imports)]
mod generate;
mod revision;
#[allow(dead_code)]
mod schema;
#[allow(dead_code)]
mod shape;

pub use revision::Revision;
