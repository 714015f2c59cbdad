//! Decides which tool to call next and with what, so that calls succeed. It does no I/O and reads
//! no clock: the same seed and the same replies give the same calls.
//!
//! The `agenda` picks a tool, its `search` picks a `draft` of the arguments, and `bind` fills that
//! from the `pool`. The `world` then learns from the reply, and knows what each call depends on.

mod agenda;
mod anatomy;
mod bind;
mod call;
mod draft;
mod edits;
mod explorer;
mod harvest;
mod label;
mod matching;
mod planner;
mod pool;
mod proof;
mod prose;
mod role;
mod search;
mod spare;
mod study;
mod subject;
mod success;
#[cfg(test)]
mod tests;
mod trail;
mod world;

pub(crate) use anatomy::{Anatomy, Part};
pub(crate) use call::{Call, Feed, Link, Outcome, Sequence, Step};
pub(crate) use explorer::Explorer;
#[cfg(feature = "internals")]
pub(crate) use harvest::values_in;
pub(crate) use label::words as words_of;
pub(crate) use role::Role;
pub(crate) use search::kind_of as refusal_kind;
pub(crate) use spare::{is_as_safe, steers};
pub(crate) use subject::{Offer, aims, destroys};
