//! The server as a client sees it.

#![allow(clippy::unwrap_used)]

mod client;
mod fixtures;
