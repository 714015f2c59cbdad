//! Bugs in the author's own tools. `docs/tool-bugs.md` describes them.
//!
//! The probes build on `Prober::relations` and its scenarios, and the observers on a `Trace`. Every
//! probe of these groups also runs at the start of `fuzz`.

mod annotations;
mod concurrency;
mod data;
pub(crate) mod errors;
mod injection;
mod leaks;
mod purpose;
mod secrets;
mod trace;
mod variation;

use crate::judge::Rule;
use crate::probe::Group;

#[rustfmt::skip]
pub(crate) static GROUPS: &[Group] = &[
    errors::GROUP,
    secrets::GROUP,
    injection::GROUP,
    annotations::GROUP,
    annotations::CLOSED_WORLD,
    concurrency::GROUP,
    concurrency::OTHER_USER,
    leaks::GROUP,
    data::GROUP,
];

pub(crate) fn is_behaviour(rule: &Rule) -> bool {
    GROUPS.iter().flat_map(Group::all_rules).any(|own| own.id == rule.id)
}
