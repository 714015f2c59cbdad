//! Bugs in the author's own tools. `docs/tool-bugs.md` describes them.
//!
//! The probes build on `Prober::relations` and its scenarios, and the observers on a `Trace`. Every
//! probe of these groups also runs at the start of `fuzz`.
#![allow(dead_code)]

pub(crate) mod errors;
mod injection;
mod purpose;
mod secrets;
mod trace;
mod variation;

use crate::probe::Group;

#[rustfmt::skip]
pub(crate) static GROUPS: &[Group] = &[
    errors::GROUP,
    secrets::GROUP,
    injection::GROUP,
];
