//! Bugs in the author's own tools. `docs/tool-bugs.md` describes them.
//!
//! The probes build on `Prober::relations` and its scenarios, and the observers on a `Trace`. Every
//! probe of these groups also runs at the start of `fuzz`.
#![allow(dead_code)]

mod trace;

use crate::probe::Group;

#[rustfmt::skip]
pub(crate) static GROUPS: &[Group] = &[
];
