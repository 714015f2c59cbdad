//! JSON-RPC parsing and framing that lose nothing a conformance test might judge.
//!
//! An ordinary JSON parser drops duplicate keys, rounds large ids and cannot tell an absent id from
//! a null one. This crate keeps all three. It does no I/O, and is an implementation detail of
//! `mcp-assay`: its interface may change in any release.

mod frame;
mod id;
mod lines;
mod sse;

pub use frame::{Envelope, Frame};
pub use id::{Id, IdKind};
pub use lines::{Line, LineSplitter};
pub use sse::{Event, EventSplitter, EventTooLong};
