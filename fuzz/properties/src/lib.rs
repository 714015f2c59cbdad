//! One module for each fuzz target. Its `check` panics if an input breaks the module's property.

pub mod agent;
pub mod agreement;
pub mod conversation;
pub mod framing;
pub mod jsonrpc;
pub mod oauth;
#[cfg(unix)]
pub mod paths;
pub mod refusals;
pub mod replies;
pub mod sse;
pub mod state;
pub mod transcript;

mod chunks;
#[cfg(test)]
mod corpus;
