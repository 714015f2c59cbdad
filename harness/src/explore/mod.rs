//! Decides which tool to call next and with what, so that calls succeed. It does no I/O and reads
//! no clock: the same seed and the same replies give the same calls.
#![allow(dead_code, unused_imports)]

mod call;
mod explorer;

pub(crate) use call::{Call, CallId, Link, Outcome, Place, Sequence, Step};
pub(crate) use explorer::{Explorer, Feed, Offer, Tally};
